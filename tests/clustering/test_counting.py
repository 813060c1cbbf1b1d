import numpy as np
import pytest

from fcm_seg.clustering.counting import HANDFUL, count_groups
from fcm_seg.clustering.evidence import Evidence
from fcm_seg.clustering.gaps import deepest_gap

RANDOM = np.random.default_rng(0)
WEIGHTS = np.full(8000, 1 / 8000, np.float32)


def counted(points):
    points = np.atleast_2d(points).astype(np.float32)
    return count_groups(Evidence(points, WEIGHTS, float(np.linalg.norm(np.ptp(points, axis=1)))))


@pytest.mark.parametrize(
    "values", [RANDOM.normal(size=8000), RANDOM.random(8000), RANDOM.exponential(size=8000)]
)
def test_one_population_has_no_gap(values):
    assert deepest_gap(values.astype(np.float32), WEIGHTS, WEIGHTS, 0.0, (-np.inf, np.inf)).depth < 0.5
    assert counted(values).classes == HANDFUL


def test_a_gap_lies_between_two_populations():
    values = (RANDOM.normal(size=8000) + 12 * (np.arange(8000) < 800)).astype(np.float32)
    gap = deepest_gap(values, WEIGHTS, WEIGHTS, 0.0, (-np.inf, np.inf))
    assert 3 < gap.place < 9
    assert gap.sureness == 1


@pytest.mark.parametrize(("groups", "features"), [(2, 1), (5, 1), (12, 1), (4, 3), (9, 3), (6, 10)])
def test_distinct_groups_are_counted(groups, features):
    random = np.random.default_rng(groups)
    means = random.normal(0, 30, (features, groups)) * (features > 1) + np.eye(features, 1) * 20 * np.arange(
        groups
    )
    estimate = counted(means[:, np.arange(8000) % groups] + random.normal(size=(features, 8000)))
    assert (estimate.classes, estimate.rival) == (groups, None)
    assert max(count for count, score in estimate.scores.items() if score > 1) == groups


def test_a_close_call_is_known_on_both_sides_of_it():
    noise = np.random.default_rng(1).normal(size=8000)
    estimates = [counted(noise + gap * (np.arange(8000) % 2)) for gap in (4, 4.7, 5.1, 7)]
    assert [(each.classes, each.rival) for each in estimates] == [(6, None), (6, 2), (2, 6), (2, None)]
