"""Diagnostics describe the maps that the user gets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter

from fcm_seg import InputError, load_model, segment
from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.clustering.validity import validity
from fcm_seg.files.replay import save_replay
from fcm_seg.measuring.table import class_table
from fcm_seg.plots import map_sample
from fcm_seg.plots.diagnostics import advice, convergence, count_scores, diagnose
from tests.plots.test_diagnostics import texts


def phases():
    """10, 17 and 72% of the area, with blurred edges."""
    field = gaussian_filter(np.random.default_rng(0).normal(size=(300, 400)), 8)
    levels = np.array([30.0, 120, 210])[np.digitize(field, np.quantile(field, (0.1, 0.275)))]
    levels[:, :40] = np.where(levels[:, :40] > 150, 210, 30)
    return (gaussian_filter(levels, 1.5) + np.random.default_rng(1).normal(0, 5, field.shape)).astype(
        np.uint8
    )


PHASES = phases()
MARKS = np.zeros(PHASES.shape, np.uint8)
MARKS[20:60, 20:120], MARKS[200:240, 250:350] = 1, 2
CASES = {
    "classes": {"clusters": 3},
    "partial volume": {"clusters": 3, "partial_volume": "on"},
    "cleaned up": {"clusters": 3, "speck_size": 600},
    "marked": {"clusters": 3, "marks": MARKS},
    "regions": {"clusters": 3, "preset": "regions"},
    "walker": {"preset": "regions", "marks": MARKS},
}


@pytest.mark.parametrize("is_reopened", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_shares_and_indices_are_those_of_the_maps(case, is_reopened, tmp_path):
    result = segment(PHASES, **CASES[case])
    if is_reopened:
        result.model.save(tmp_path / "model.json")
        result = load_model(tmp_path / "model.json").apply(PHASES, marks=CASES[case].get("marks"))
    diagnosis = diagnose(result)
    fractions = [row.fraction for row in class_table(result)]
    assert_allclose(diagnosis.comparison().table.sum(axis=1), fractions, atol=0.006)
    memberships = np.array([result.membership(number) for number in result.numbers])
    assert diagnosis.mean_largest_membership() == pytest.approx(memberships.max(axis=0).mean(), abs=0.003)
    coefficient = np.square(memberships).sum(axis=0).mean()
    assert diagnosis.validity().partition_coefficient == pytest.approx(coefficient, abs=0.003)


def test_the_indices_are_the_textbook_ones_where_the_maps_follow_the_formula():
    diagnosis = diagnose(segment(PHASES, 3, "plain"))
    assert_allclose(diagnosis.validity(), validity(diagnosis.sample().points, diagnosis.final), rtol=1e-3)


def test_a_large_image_is_read_only_at_the_sampled_places(monkeypatch):
    result, read = segment(PHASES, 3, partial_volume="on"), []
    fractions, tile = [row.fraction for row in class_table(result)], result.tile
    monkeypatch.setattr(map_sample, "_LARGE", 1000)
    monkeypatch.setattr(result, "tile", lambda window: read.append(window.shape()) or tile(window))
    labels = diagnose(result).sample().labels
    assert set(read) == {(1, 1)} and len(read) == len(labels) < PHASES.size / 20
    assert_allclose(np.bincount(labels) / len(labels), fractions, atol=0.015)


def test_a_random_walker_has_no_convergence(tmp_path):
    result = segment(PHASES, preset="regions", marks=MARKS, max_iterations=1)
    assert result.predictor.uses_walker
    assert "random walker" in texts(convergence(result)) and "onverged" not in " ".join(advice(result))
    with pytest.raises(InputError, match="random walker"):
        save_replay(result, tmp_path / "fit.gif")


def test_both_curves_of_a_weighted_fit_end_at_its_objective():
    result = segment(PHASES, 3)
    assert not np.allclose(result.training.fit_weights, result.training.weights)
    for line in convergence(result).axes[0].lines:
        assert line.get_ydata()[-1] == pytest.approx(result.training.fit.objective, rel=1e-3)


def test_the_count_figure_shows_the_scores_the_choice_and_a_close_call():
    shown = texts(count_scores(CountEstimate(3, {2: 41.0, 3: 1.05, 4: 0.2}, 2, None)))
    assert all(each in shown for each in ("41.00", "1.05", "0.20", "no gap", "3\nchosen", "2\nclose call"))
