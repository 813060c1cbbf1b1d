from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import color, data

from fcm_seg.clustering import starts
from fcm_seg.clustering.solver import FitOptions, fit, refine, replay
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.threads import thread_limit
from tests.clustering import reference


@pytest.fixture(scope="module")
def photograph():
    return color.rgb2lab(data.coffee()[::2, ::2]).reshape(-1, 3).T.astype(np.float32)


@pytest.mark.parametrize("m", [1.05, 1.5, 2, 4])
@pytest.mark.parametrize(
    ("count", "weighted"), [(5, False), (64, True), (130, False), (9001, True), (9001, False)]
)
def test_a_step_equals_the_formula(m, count, weighted):
    random = np.random.default_rng(count)
    rows, start = random.random((count, 4), np.float32).astype(float), random.random((2, 4))
    weights = random.random(count) if weighted else None
    fitted = fit(rows.T, 2, FitOptions(m, max_iterations=1), weights=weights, start=start)
    squared = reference.distances(rows, fitted.start)
    pulls = reference.memberships(squared, m) ** m * (weights if weighted else 1)
    assert fitted.history[0].objective == pytest.approx((pulls * squared).sum(), rel=2e-6)
    assert_allclose(fitted.prototypes.centres, reference.means(rows, pulls), atol=2e-6)


def test_a_photograph_ends_where_float64_steps_do(photograph):
    fitted = fit(photograph, 5)
    rows, centres = photograph.T.astype(float), fitted.prototypes.centres
    for _ in range(40):
        squared = reference.distances(rows, centres)
        pulls = reference.memberships(squared, 2) ** 2
        centres = reference.means(rows, pulls)
    assert fitted.converged
    assert fitted.objective == pytest.approx((pulls * squared).sum(), rel=1e-6)
    assert (fitted.prototypes.labels(photograph) == squared.argmin(axis=0)).mean() > 0.999


def test_every_seed_finds_the_same_optimum_of_a_photograph(photograph):
    objectives = [fit(photograph, 5, FitOptions(seed=seed)).objective for seed in range(10)]
    assert max(objectives) < min(objectives) * 1.001


def test_the_objective_never_rises_and_replay_arrives_by_more_steps(photograph):
    fitted = fit(photograph, 5)
    steps = list(replay(photograph, fitted))
    for record in fitted.history, steps:
        assert all(later.objective <= earlier.objective * (1 + 1e-6) for earlier, later in pairwise(record))
    assert_array_equal(steps[0].prototypes.centres, fitted.start)
    assert steps[-1].objective == pytest.approx(fitted.objective, rel=1e-5)
    assert len(steps) > fit(photograph, 5, start=fitted.start).iterations * 1.5


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel", "kernel"])
def test_threads_change_nothing_and_inputs_are_untouched(method):
    points = reference.blobs(6, 5, 50_001, spread=3)[0].T.astype(np.float32, order="C")
    before, fits = points.copy(), []
    for threads in 1, 2, 5:
        with thread_limit(threads):
            fits.append(fit(points, 6, FitOptions(method=method)))
    assert len({(each.prototypes.centres.tobytes(), each.objective) for each in fits}) == 1
    assert_array_equal(points, before)


def test_weights_equal_repeats():
    rows, _, centres = reference.blobs(3, 2, 40, spread=2)
    repeats = np.random.default_rng(0).integers(0, 4, len(rows))
    weighted = fit(rows.T, 3, weights=repeats, start=centres)
    repeated = fit(rows.repeat(repeats, axis=0).T, 3, start=centres)
    assert_allclose(weighted.prototypes.centres, repeated.prototypes.centres, atol=1e-4)
    assert weighted.objective == pytest.approx(repeated.objective, rel=1e-6)


def test_points_of_no_weight_are_not_there():
    points = np.repeat([0.0, 1.0, 1e6], 4000)[None]
    fitted = fit(points, 3, weights=points[0] < 2)
    assert_allclose(np.sort(fitted.prototypes.centres.ravel()), [0, 1], atol=1e-6)


def test_the_tolerance_means_the_same_at_any_size(photograph):
    small, large = fit(photograph / 2**20, 4), fit(photograph * 2**20, 4)
    assert small.iterations == large.iterations
    assert_allclose(small.prototypes.centres * 2**40, large.prototypes.centres, rtol=1e-5)


def test_it_settles_on_values_that_float32_barely_tells_apart():
    points = 60_000 + np.random.default_rng(0).integers(0, 6, (1, 5000))
    assert fit(points, 2).converged


@pytest.mark.parametrize("cap", [1, 2, 3, 7, 30])
@pytest.mark.parametrize("anneal_from", [None, 3])
def test_the_iteration_cap_holds(photograph, cap, anneal_from):
    fitted = fit(photograph, 8, FitOptions(max_iterations=cap, tolerance=0, anneal_from=anneal_from))
    assert (fitted.iterations, fitted.converged, fitted.prototypes.fuzziness) == (cap, False, 2)


def test_a_ramp_at_fuzziness_near_1():
    ramp = np.arange(256.0)[None]
    prototypes = fit(ramp, 4, FitOptions(1.01)).prototypes
    assert_allclose(prototypes.memberships(ramp).sum(axis=0), 1, atol=1e-6)
    assert_allclose(np.sort(prototypes.centres.ravel()), [31.5, 95.5, 159.5, 223.5], atol=1.5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fuzziness": 1}, "fuzziness must be a number above 1"),
        ({"fuzziness": 0.8}, "fuzziness must be a number above 1"),
        ({"fuzziness": np.nan}, "fuzziness"),
        ({"method": "hard"}, "one of fcm"),
        ({"restarts": 0}, "starts"),
        ({"tolerance": -1}, "tolerance"),
        ({"noise_distance": "far"}, "noise distance"),
        ({"band": 0.1}, "whole number"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        FitOptions(**options)


@pytest.mark.parametrize(
    ("points", "arguments", "words"),
    [
        (np.empty((2, 0)), {}, "no points"),
        ([[0, 1, np.nan]], {}, "finite"),
        ([[0, 1, np.inf]], {}, "finite"),
        ([[0, 1, 2]], {"weights": [1, -1, 1]}, "none negative"),
        ([[0, 1, 2]], {"weights": [0, 0, 0]}, "not all zero"),
        ([[0, 1, 2]], {"start": [[0, 1]]}, "2 rows of 1"),
        ([[0, 1, 2]], {"held": [[0], [1], [2]]}, "at least 3"),
    ],
)
def test_bad_input_is_refused(points, arguments, words):
    with pytest.raises(InputError, match=words), np.errstate(invalid="ignore"):
        fit(np.array(points), 2, **arguments)


@pytest.mark.parametrize("seed", range(5))
def test_25_tight_blobs_are_all_found(seed):
    rows, truth, _ = reference.blobs(25, 8, 40, spread=0.3, seed=seed)
    fitted = fit(rows.T, 25)
    assert reference.misplaced(fitted.prototypes.labels(rows.T), truth) == 0
    assert not fitted.notices


def test_centres_that_coincide_get_a_notice_whose_cure_works():
    points = reference.blobs(4, 40, 300, spread=15)[0].T
    assert "lower fuzziness" in fit(points, 4).notices[0]
    assert not fit(points, 4, FitOptions(1.05)).notices


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel", "kernel", "dtw"])
@pytest.mark.parametrize(("values", "each"), [([0], 1), ([0], 9000), ([0, 255], 10), ([0.1, 0.7], 9000)])
def test_too_few_distinct_points_give_fewer_clusters(values, each, method):
    points = np.tile(np.repeat(values, each), (3, 1))
    fitted = fit(points, 3, FitOptions(method=method))
    assert_allclose(np.sort(fitted.prototypes.centres[:, 0]), values, atol=1e-6)
    assert fitted.converged
    assert "distinct value" in fitted.notices[0]
    assert_allclose(fitted.prototypes.memberships(points).max(axis=0), 1, atol=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_a_tight_cluster_of_half_a_percent_is_found(seed):
    random = np.random.default_rng(seed)
    values = random.choice([160, 220], 65_536) + random.normal(0, 4, 65_536)
    rare = np.arange(328) + random.integers(65_000) if seed % 2 else random.choice(65_536, 328)
    values[rare] = 60
    assert fit(values[None], 3, FitOptions(seed=seed)).prototypes.centres.min() == pytest.approx(60, abs=1)


def test_a_value_that_the_small_part_misses_still_gets_its_cluster():
    values = np.repeat([0, 1e-3, 100], [50_000, 2, 50_000])
    assert_allclose(np.sort(fit(values[None], 3).prototypes.centres.ravel()), [0, 1e-3, 100], atol=1e-6)


def test_a_cluster_without_members_is_seeded_again():
    rows, _, centres = reference.blobs(3, 2, 50, seed=1)
    fitted = fit(rows.T, 3, FitOptions(1.01), start=[*centres[:2], [1e4, 1e4]])
    assert reference.worst_miss(fitted.prototypes.centres, centres) < 0.3


def test_seeding_again_is_bounded(monkeypatch):
    calls, reseeded = [], starts.reseeded
    monkeypatch.setattr(starts, "reseeded", lambda *arguments: calls.append(1) or reseeded(*arguments))
    fitted = fit(np.array([[0, 0.1, 0.3, 5, 9]]), 3)  # five points cannot give three clusters two each
    assert len(calls) == 3
    assert_allclose(np.sort(fitted.prototypes.centres.ravel()), [0.133, 5, 9], atol=0.01)


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
@pytest.mark.parametrize(("clusters", "held_count"), [(3, 1), (3, 3), (9, 2)])
def test_held_centres_never_move(method, clusters, held_count):
    rows, _, centres = reference.blobs(clusters, 4, 100)
    held = centres[:held_count] + 0.3
    found = fit(rows.T, clusters, FitOptions(method=method), held=held).prototypes.centres
    assert_array_equal(found[:held_count], held)
    assert reference.worst_miss(found, centres) < 0.7


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel"])
def test_refining_over_blocks_equals_fitting_them_all(photograph, method):
    options = FitOptions(method=method, tolerance=1e-5)
    rough = fit(photograph[:, ::47], 3, options)
    blocks = [photograph[:, :0], *np.array_split(photograph, 7, axis=1)]
    refined = refine(rough, lambda work: [work(block, None) for block in blocks])
    whole = fit(photograph, 3, options, start=refined.prototypes.centres)
    assert refined.objective == pytest.approx(whole.objective, rel=1e-5)
    assert_array_equal(refined.start, rough.start)


def test_progress_rises_and_can_cancel(photograph):
    fractions = []
    fit(photograph, 8, progress=fractions.append)
    assert fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        fit(photograph, 3, progress=cancel)
