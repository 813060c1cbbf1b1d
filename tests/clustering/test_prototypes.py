from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fcm_seg.clustering.prototypes import Prototypes, entropy, memberships_from
from tests.clustering import reference


def case(features=3, clusters=4, count=1000):
    random = np.random.default_rng(features * clusters)
    return random.random((features, count), np.float32), random.random(
        (clusters, features), np.float32
    ).astype(float)


@pytest.mark.parametrize("m", [1.01, 1.5, 2, 3, 10])
@pytest.mark.parametrize(
    ("features", "clusters", "count"), [(1, 2, 1), (3, 5, 63), (5, 20, 64), (9, 64, 333)]
)
def test_answers_equal_the_formulas(features, clusters, count, m):
    points, centres = case(features, clusters, count)
    prototypes = Prototypes.of(centres, m)
    squared = reference.distances(points.T.astype(float), centres)
    expected = reference.memberships(squared, m)
    assert_allclose(prototypes.distances(points), squared, rtol=1e-5)
    assert_allclose(prototypes.nearest_distance(points), squared.min(axis=0), rtol=1e-5)
    assert_allclose(prototypes.memberships(points), expected, atol=2e-5)
    assert_allclose(memberships_from(squared, m), expected, atol=2e-5)
    assert_array_equal(prototypes.labels(points, first=1), squared.argmin(axis=0) + 1)
    bits = -(expected * np.log(np.maximum(expected, 1e-300))).sum(axis=0) / np.log(clusters)
    assert_allclose(entropy(expected), bits, atol=2e-6)


@pytest.mark.parametrize("m", [1.3, 2, 10])
def test_labels_are_the_argmax_even_at_near_ties(m):
    prototypes = replace(Prototypes.of([[-1.0], [1.0], [2.5]], m), owners=(1, 0, 2))
    points = np.linspace(-1e-6, 1e-6, 2001, dtype=np.float32)[None]
    labels = prototypes.labels(points)
    assert set(labels) == {0, 1}
    assert_array_equal(labels, prototypes.memberships(points).argmax(axis=0))


@pytest.mark.parametrize("m", [1.7, 2])
def test_an_answer_does_not_depend_on_its_place(m):
    points, centres = case()
    prototypes = Prototypes.of(centres, m)
    whole = prototypes.memberships(points)
    for part in slice(1, 2), slice(37, 500), slice(5, None, 3), slice(0, 0):
        assert_array_equal(prototypes.memberships(points[:, part]), whole[:, part])
        assert_array_equal(entropy(whole[:, part]), entropy(whole)[part])


@pytest.mark.parametrize("m", [2, 10])
def test_a_class_is_as_near_as_its_nearest_centre_and_may_have_none(m):
    points, centres = case()
    grouped = replace(Prototypes.of(centres, m), owners=(2, 0, 2, 0), classes=3)
    squared = reference.distances(points.T, centres)
    by_class = np.array([squared[[1, 3]].min(axis=0), np.full(1000, np.inf), squared[[0, 2]].min(axis=0)])
    assert_allclose(grouped.distances(points), by_class, rtol=1e-5)
    assert_allclose(grouped.memberships(points), reference.memberships(by_class, m), atol=1e-6)
    assert not grouped.memberships(points)[1].any()
    assert_array_equal(grouped.labels(points), by_class.argmin(axis=0))


@pytest.mark.parametrize("m", [1.01, 2, 4])
def test_a_point_on_a_centre_belongs_to_it(m):
    _, centres = case()
    prototypes = Prototypes.of(centres, m)
    assert_allclose(prototypes.memberships(centres.T), np.eye(4), atol=1e-7)
    assert not prototypes.nearest_distance(centres.T).any()
    assert_array_equal(memberships_from(np.array([[0.0], [0.0], [1.0]]), m).round(6).ravel(), [0.5, 0.5, 0])


def test_entropy_runs_from_0_to_1():
    assert_allclose(entropy(np.array([[1, 0.5, 0], [0, 0.5, 0]])), [0, 1, 0])
    assert not entropy(np.ones((1, 5))).any()


def test_shapes_follow_their_centres():
    points, centres = case()
    shapes = np.tril(np.random.default_rng(0).random((4, 3, 3)))
    shaped = Prototypes.of(centres, method="gustafson-kessel", shapes=shapes)
    expected = np.square(shapes @ (points - centres[:, :, None])).sum(axis=1)
    assert_allclose(shaped.select([3, 1]).distances(points), expected[[3, 1]], atol=1e-6)
    assert_allclose(replace(shaped, owners=(3, 2, 1, 0)).distances(points), expected[::-1], atol=1e-6)
    plain = Prototypes.of(centres[:1])
    assert_allclose(plain.joined(shaped).distances(points), [*plain.distances(points), *expected], atol=1e-6)


def test_points_with_other_features_are_refused():
    points, centres = case()
    with pytest.raises(ValueError, match=r"\(3, n\)"):
        Prototypes.of(centres).labels(points[:2])
