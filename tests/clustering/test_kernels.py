"""The kernels check no bounds, and their code differs with the processor."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcm_seg.clustering import kernels
from fcm_seg.clustering.sums import MASS, MEMBERS, MOMENTS, OBJECTIVE
from tests.clustering import reference

GUARD = 512


@pytest.fixture
def fenced(monkeypatch):
    """Puts arrays and workspaces between NaNs, which spoil an answer if read and must not be written."""
    fences = []

    def between_fences(values):
        memory = np.full(values.size + 2 * GUARD, np.nan, np.float32)
        fences.extend([memory[:GUARD], memory[-GUARD:]])
        memory[GUARD:-GUARD] = values.ravel()
        return memory[GUARD:-GUARD].reshape(values.shape)

    workspace = kernels.workspace
    monkeypatch.setattr(
        kernels, "workspace", lambda *size: between_fences(np.full_like(workspace(*size), np.nan))
    )
    yield between_fences
    assert np.isnan(fences).all()


@pytest.mark.parametrize("shaped", [False, True])
@pytest.mark.parametrize("m", [1.5, 2.0])
@pytest.mark.parametrize(
    ("count", "features", "clusters"), [(1, 1, 1), (63, 4, 2), (64, 5, 5), (65, 6, 6), (4100, 11, 13)]
)
def test_every_size_gives_the_formula_within_bounds(fenced, count, features, clusters, m, shaped):
    random = np.random.default_rng(count)
    points, weights = fenced(random.random((features, count))), fenced(random.random(count))
    centres = fenced(random.random((2, clusters, features)))
    shapes = fenced(np.tril(random.random((2 * clusters, features, features)))) if shaped else None
    last = shapes[clusters:] if shaped else None
    offsets = points.astype(float) - centres[1, :, :, None]
    squared = np.square(last @ offsets if shaped else offsets).sum(axis=1)
    shares = reference.memberships(squared, m)
    pulls = shares**m * weights

    sums = kernels.sum_up(points, weights, (0, count), centres, m, shapes)[1]
    rows, columns = np.tril_indices(features if shaped else 0)
    terms = np.hstack([offsets, offsets[:, rows] * offsets[:, columns]])
    assert sums[0, OBJECTIVE] == pytest.approx((pulls * squared).sum(), rel=1e-5)
    assert_allclose(sums[:, MASS], pulls.sum(axis=1), rtol=1e-5)
    assert_allclose(sums[:, MEMBERS], np.bincount(squared.argmin(axis=0), weights, clusters), rtol=1e-5)
    assert_allclose(sums[:, MOMENTS:], np.einsum("kjn,kn->kj", terms, pulls), rtol=1e-5, atol=1e-5)

    owners = np.arange(clusters, dtype=np.int64)
    assert_allclose(kernels.per_class(points, centres[1], last, owners, clusters, m), shares, atol=1e-5)
    paired = kernels.per_class(points, centres[1], last, owners // 2, (clusters + 1) // 2)
    assert_allclose(paired, np.minimum.reduceat(squared, owners[::2]), rtol=1e-4)
    labels = kernels.label(points, centres[1], last, owners.astype(np.float32))
    assert_array_equal(labels, squared.argmin(axis=0))
    for among in slice(3, 70), slice(count - 1, count + 99):
        assert_array_equal(
            kernels.label(points, centres[1], last, owners.astype(np.float32), among), labels[among]
        )
        some = kernels.per_class(points, centres[1], last, owners, clusters, m, among)
        assert_allclose(some, shares[:, among], atol=1e-5)


def test_points_of_another_width_are_refused():
    with pytest.raises(ValueError, match=r"must be \(2, n\)"):
        kernels.sum_up(np.zeros((9, 5), np.float32), None, (0, 5), np.zeros((1, 3, 2), np.float32), 2.0)


def test_a_processor_without_wide_registers_gives_the_same():
    test = f"{__file__}::{test_every_size_gives_the_formula_within_bounds.__name__}"
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", test]
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    run = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout
