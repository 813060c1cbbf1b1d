from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fcm_seg import FuzzyCMeans
from fcm_seg.clustering.solver import FitOptions, fit, replay
from tests.clustering import reference

ROWS, _, START = reference.blobs(3, 4, 45, spread=3)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(ROWS))


def plain_steps(count=5, rows=ROWS, start=START, weights=WEIGHTS, **options):
    fitted = fit(
        rows.T,
        len(start),
        FitOptions(tolerance=0, max_iterations=40, **options),
        weights=weights,
        start=start,
    )
    return list(islice(replay(rows.T, fitted, weights), count))


def check(step, centres, squared, m, rows=ROWS, weights=WEIGHTS):
    """Compare a step with the reference's centres and distances, and return the reference's pulls."""
    shares = reference.memberships(squared, m)
    assert_allclose(step.prototypes.centres, centres, atol=1e-4)
    assert_allclose(step.prototypes.memberships(rows.T), shares[: len(centres)], atol=1e-4)
    assert step.objective == pytest.approx((shares**m * weights * squared).sum(), rel=1e-4)
    return (shares**m * weights)[: len(centres)]


@pytest.mark.parametrize("m", [1.5, 2])
def test_gustafson_kessel_follows_its_formulas(m):
    centres, norms = START, np.tile(np.eye(4), (3, 1, 1))
    for step in plain_steps(fuzziness=m, method="gustafson-kessel"):
        offsets = ROWS - centres[:, None]
        pulls = check(step, centres, np.einsum("kni,kij,knj->kn", offsets, norms, offsets), m)
        centres = reference.means(ROWS, pulls)
        offsets = ROWS - centres[:, None]
        scatters = np.einsum("kn,kni,knj->kij", pulls, offsets, offsets)
        norms = np.linalg.inv(scatters) * np.linalg.det(scatters)[:, None, None] ** (1 / 4)


@pytest.mark.parametrize("m", [1.5, 2])
def test_the_kernel_method_follows_its_formulas(m):
    centres = START
    for step in plain_steps(fuzziness=m, method="kernel", kernel_width=8):
        similarities = np.exp(-reference.distances(ROWS, centres) / 64)
        centres = reference.means(ROWS, check(step, centres, 64 * (1 - similarities), m) * similarities)


@pytest.mark.parametrize("m", [1.5, 2])
def test_the_noise_cluster_follows_its_formulas(m):
    centres = START
    for step in plain_steps(fuzziness=m, noise_distance=7):
        squared = np.vstack([reference.distances(ROWS, centres), np.full(len(ROWS), 49)])
        centres = reference.means(ROWS, check(step, centres, squared, m))


@pytest.mark.parametrize("band", [0, 2, 50])
def test_dtw_follows_its_formulas(band):
    rows = np.random.default_rng(band).normal(size=(70, 9)).cumsum(axis=1)
    centres, weights = rows[:2] + 0.1, WEIGHTS[:70]
    for step in plain_steps(3, rows, centres, weights, method="dtw", band=band):
        warps = [[reference.warp(centre, row, band) for row in rows] for centre in centres]
        pulls = check(
            step, centres, np.array([[cost for cost, _ in each] for each in warps]), 2, rows, weights
        )
        sums, masses = np.zeros((2, *centres.shape))
        for k, n in np.ndindex(pulls.shape):
            for i, j in warps[k][n][1]:
                sums[k, i] += pulls[k, n] * rows[n, j]
                masses[k, i] += pulls[k, n]
        centres = sums / masses


def test_annealing_goes_from_one_fuzziness_to_the_other():
    steps = plain_steps(7, fuzziness=1.5, anneal_from=3.5, anneal_iterations=4)
    assert [step.prototypes.fuzziness for step in steps] == [3.5, 3, 2.5, 2, 1.5, 1.5, 1.5]
    squared = reference.distances(ROWS, START)
    assert_allclose(
        steps[1].prototypes.centres, reference.means(ROWS, check(steps[0], START, squared, 3.5)), atol=0.02
    )


@pytest.mark.parametrize(
    "start", [{"anneal_from": 6, "anneal_iter": 60}, {"init": "random"}, {"init": "random", "n_init": 1}]
)
def test_centres_that_start_together_part(start):
    rows, truth, _ = reference.blobs(3, 20, 3000, spread=3)
    assert reference.misplaced(FuzzyCMeans(3, m=1.3, **start).fit_predict(rows), truth) < 5


@pytest.mark.parametrize("seed", range(3))
def test_gustafson_kessel_parts_crossed_ellipses(seed):
    long = np.random.default_rng(seed).normal(size=(1000, 2)) * (10, 0.3)
    truth = np.arange(1000) % 2
    rows = np.where(truth[:, None], long, long[:, ::-1]) @ [[0.8, 0.6], [-0.6, 0.8]]
    model = FuzzyCMeans(2, method="gustafson-kessel").fit(rows)
    assert reference.misplaced(model.labels_, truth) < 50
    assert not model.fit_.centres_coincide
    assert reference.misplaced(FuzzyCMeans(2).fit_predict(rows), truth) > 250


@pytest.mark.parametrize("noise", [0, 3])
@pytest.mark.parametrize("channels", [(1, 1, 1), (1, 0, 0), (1, 1e-9, 300)])
def test_gustafson_kessel_copes_with_flat_directions_and_flat_clusters(channels, noise):
    truth = np.repeat(np.arange(3), 3000)
    grey = np.array([30, 120, 255])[truth] + np.random.default_rng(0).normal(0, noise, 9000) * (truth < 2)
    points = np.outer(channels, grey)
    fitted = fit(points, 3, FitOptions(method="gustafson-kessel"))
    assert fitted.converged and not fitted.notices
    assert reference.misplaced(fitted.prototypes.labels(points), truth) == 0


def test_gustafson_kessel_learns_the_shapes_of_held_centres():
    long = np.random.default_rng(0).normal(size=(2000, 2)) * (10, 0.3)
    truth = np.arange(2000) % 2
    points = (long + truth[:, None] * (6, 3)).T
    prototypes = fit(points, 2, FitOptions(method="gustafson-kessel"), held=[[0, 0], [6, 3]]).prototypes
    assert (prototypes.labels(points) == truth).mean() > 0.99


@pytest.mark.parametrize("variant", [{"method": "kernel"}, {"noise_distance": "auto"}, {"noise_distance": 4}])
@pytest.mark.parametrize(("seed", "each"), [(1, 100), (2, 100), (1, 5000)])
def test_gross_outliers_move_no_centre(variant, seed, each):
    rows, _, centres = reference.blobs(3, 3, each, seed=seed)
    rows = np.vstack([rows, np.random.default_rng(seed).uniform(100, 2000, (each // 4, 3))])
    model = FuzzyCMeans(3, **variant).fit(rows)
    assert reference.worst_miss(model.cluster_centers_, centres) < 0.25
    assert reference.worst_miss(FuzzyCMeans(3).fit(rows).cluster_centers_, centres) > 2
    if "noise_distance" in variant:
        assert ((model.labels_ == -1) == (np.arange(len(rows)) >= 3 * each)).all()
        assert model.memberships_[3 * each :].max() < 0.01


def test_dtw_groups_shifted_series_by_shape():
    random = np.random.default_rng(0)
    truth = np.arange(150) % 3
    times = np.arange(60) - random.uniform(18, 42, (150, 1))
    bump = np.exp(-np.square(times / 3))
    rows = np.choose(truth[:, None], [bump, -bump, bump * times]) + random.normal(0, 0.02, times.shape)
    model = FuzzyCMeans(3, method="dtw", band=25).fit(rows)
    assert model.converged_
    assert reference.misplaced(model.labels_, truth) == 0
    assert reference.misplaced(FuzzyCMeans(3, m=1.1).fit_predict(rows), truth) > 30
