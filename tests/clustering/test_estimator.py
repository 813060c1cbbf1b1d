import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fcm_seg import FuzzyCMeans, InputError
from tests.clustering import reference

IRIS, SPECIES = load_iris(return_X_y=True)
IRIS_CENTRES = [
    (5.003966, 3.414089, 1.482816, 0.253546),
    (5.888932, 2.761069, 4.363952, 1.397315),
    (6.775011, 3.052382, 5.646782, 2.053547),
]


def test_iris_gives_the_values_of_ppclust():
    model = FuzzyCMeans(3).fit(IRIS)
    indices = model.validity()
    assert_allclose(reference.in_order(model.cluster_centers_), IRIS_CENTRES, atol=1e-4)
    assert (model.objective_, indices.objective, -model.score(IRIS)) == pytest.approx(
        [60.50571] * 3, abs=1e-5
    )
    assert indices.partition_coefficient == pytest.approx(0.7833975, abs=1e-6)
    assert indices.partition_entropy == pytest.approx(0.3954916, abs=1e-6)
    assert indices.xie_beni == pytest.approx(0.136908, abs=2e-6)
    assert sorted(np.bincount(model.labels_)) == [40, 50, 60]
    assert reference.misplaced(model.labels_, SPECIES) == 16
    assert reference.misplaced(FuzzyCMeans(3, method="gustafson-kessel").fit_predict(IRIS), SPECIES) == 15


@pytest.mark.parametrize(
    ("method", "centres", "objective"),
    [
        ("fcm", [(4.2023, 11.2805), (12.2859, 5.3691)], 28.757),
        ("gustafson-kessel", [(4.2228, 11.3276), (12.2661, 5.3877)], 25.645),
    ],
)
def test_the_six_points_of_yen_and_langari(method, centres, objective):
    model = FuzzyCMeans(2, method=method).fit([(2, 12), (4, 9), (7, 13), (11, 5), (12, 7), (14, 4)])
    assert_allclose(reference.in_order(model.cluster_centers_), centres, atol=2e-4)
    assert model.objective_ == pytest.approx(objective, abs=1e-3)


@pytest.mark.parametrize("m", [1.3, 2, 3])
def test_it_agrees_with_scikit_fuzzy_from_the_same_start(m):
    skfuzzy = pytest.importorskip("skfuzzy")
    rows, _, start = reference.blobs(4, 3, 2000, spread=3)
    first = reference.memberships(reference.distances(rows, start), m)
    centres, memberships, _, _, objectives, _, _ = skfuzzy.cmeans(rows.T, 4, m, 1e-7, 1000, init=first)
    model = FuzzyCMeans(4, m, init=start).fit(rows)
    assert_allclose(model.cluster_centers_, centres, atol=2e-4)
    assert_allclose(model.memberships_, memberships.T, atol=1e-4)
    assert model.objective_ == pytest.approx(objectives[-1], rel=1e-6)


@parametrize_with_checks(
    [FuzzyCMeans(), FuzzyCMeans(method="gustafson-kessel", noise_distance="auto"), FuzzyCMeans(method="dtw")],
    # KMeans is excused from this too: a random start differs between weighted and repeated rows.
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": "random start"},
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_data_frame_through_a_pipeline():
    frame = pd.DataFrame(IRIS, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), FuzzyCMeans()).set_output(transform="pandas").fit(frame)
    model = pipeline[-1]
    assert list(model.feature_names_in_) == list("abcd")
    assert_array_equal(pipeline.predict_proba(frame), model.memberships_)
    assert_array_equal(pipeline.predict(frame), model.memberships_.argmax(axis=1))
    assert_allclose(
        model.entropy_, -(model.memberships_ * np.log(model.memberships_)).sum(axis=1) / np.log(3), atol=1e-6
    )


@pytest.mark.parametrize("method", ["fcm", "gustafson-kessel", "kernel", "dtw"])
@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-30), (-1e40, 1e35)])
def test_offset_and_scale_cost_no_accuracy(offset, scale, method):
    plain = FuzzyCMeans(method=method, init=IRIS[::50]).fit(IRIS)
    moved = FuzzyCMeans(method=method, init=IRIS[::50] * scale + offset).fit(IRIS * scale + offset)
    assert_allclose((moved.cluster_centers_ - offset) / scale, plain.cluster_centers_, atol=1e-3)
    assert moved.objective_ / scale**2 == pytest.approx(plain.objective_, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-50, 1, 1e50])
def test_sample_weights_of_any_size_equal_repeats(unit):
    repeats = np.arange(150) % 4
    weighted = FuzzyCMeans().fit(IRIS, sample_weight=repeats * unit)
    repeated = FuzzyCMeans().fit(IRIS.repeat(repeats, axis=0))
    assert reference.worst_miss(weighted.cluster_centers_, repeated.cluster_centers_) < 1e-4
    assert_allclose(weighted.validity().in_units(1 / unit), repeated.validity(), rtol=1e-4)


def test_feature_weights_scale_squared_differences():
    weights = np.array([4, 0, 1, 0.25])
    model = FuzzyCMeans(feature_weights=weights).fit(IRIS)
    squared = reference.distances(IRIS * weights**0.5, model.cluster_centers_ * weights**0.5)
    pulls = reference.memberships(squared, 2) ** 2
    assert_allclose(model.cluster_centers_, reference.means(IRIS, pulls), atol=1e-4)
    assert model.objective_ == pytest.approx((pulls * squared).sum(), rel=1e-5)


def test_the_other_indices_follow_their_definitions():
    model = FuzzyCMeans(4, m=1.6).fit(IRIS)
    shares, centres, indices = model.memberships_.T.astype(float), model.cluster_centers_, model.validity()
    to_mean = reference.distances(IRIS.mean(axis=0)[None], centres)
    expected = (shares**1.6 * (reference.distances(IRIS, centres) - to_mean)).sum()
    assert indices.fukuyama_sugeno == pytest.approx(expected, rel=1e-5)
    assert indices.modified_partition_coefficient == pytest.approx(1 - 4 / 3 * (1 - (shares**2).sum() / 150))
    assert model.silhouette() == pytest.approx(silhouette_score(IRIS, model.labels_), abs=1e-6)


@pytest.mark.parametrize(
    "variant",
    [{"method": "gustafson-kessel"}, {"method": "kernel"}, {"method": "dtw"}, {"noise_distance": 2}],
)
def test_validity_measures_with_each_variants_distance(variant):
    model = FuzzyCMeans(**variant).fit(IRIS)
    assert model.validity().objective == pytest.approx(model.objective_, rel=1e-5)
    assert np.isfinite(model.validity()).all()


def test_a_sweep_points_to_the_true_count_and_stops_at_the_distinct_rows():
    scores = FuzzyCMeans().fit(reference.blobs(4, 5, 100)[0]).sweep(range(2, 9))
    assert min(scores, key=lambda count: scores[count].xie_beni) == 4
    assert list(FuzzyCMeans(2).fit(np.eye(3).repeat(5, axis=0)).sweep()) == [2, 3]


def test_more_clusters_than_a_byte_counts():
    rows = np.arange(300.0).repeat(2)[:, None]
    model = FuzzyCMeans(300, n_init=1).fit(rows)
    assert_allclose(model.cluster_centers_[model.labels_], rows, atol=1e-3)


def test_doubts_are_warnings():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert FuzzyCMeans(max_iter=2).fit(IRIS).n_iter_ == 2
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        assert FuzzyCMeans().fit([[0], [1], [1]]).memberships_.shape == (3, 2)


@pytest.mark.parametrize(
    ("parameters", "value", "words"),
    [
        ({"m": 1}, 1, "above 1"),
        ({"n_clusters": 0}, 1, "number of clusters"),
        ({"init": [[1, 2]]}, 1, r"shape \(3, 4\)"),
        ({"feature_weights": [1, 2]}, 1, "4 finite numbers"),
        ({"feature_weights": [1, 1, 1, 1], "method": "dtw"}, 1, "DTW"),
        ({}, np.nan, "NaN"),
        ({}, -3.4e38, "no data"),
    ],
)
def test_bad_input_is_refused_in_plain_words(parameters, value, words):
    rows = IRIS.copy()
    rows[7, 1] = value
    with pytest.raises(InputError, match=words):
        FuzzyCMeans(**parameters).fit(rows)


def test_a_pickle_predicts_but_keeps_no_rows():
    model = FuzzyCMeans().fit(IRIS)
    pickled = pickle.dumps(model)
    assert model.training()[0][0].tobytes() not in pickled
    loaded = pickle.loads(pickled)
    assert loaded.validity(IRIS) == model.validity()
    with pytest.raises(InputError, match="pass them as X"):
        loaded.validity()


def test_columns_that_are_not_numbers_are_named():
    frame = pd.DataFrame({"size": IRIS[:, 0], "large": IRIS[:, 2] > 3, "count": pd.array(SPECIES, "Int64")})
    assert_array_equal(FuzzyCMeans().fit_predict(frame), FuzzyCMeans().fit_predict(frame.to_numpy(float)))
    with pytest.raises(InputError, match="drop or encode: name, day"):
        FuzzyCMeans().fit(frame.assign(name="iris", day=pd.date_range("2020", periods=150)))


def test_values_that_are_mostly_next_to_nothing():
    rows = np.r_[10.0 ** -np.arange(20, 80), [0.49, 0.5, 0.51, 0.99, 1, 1.01]][:, None]
    assert_allclose(np.sort(FuzzyCMeans().fit(rows).cluster_centers_.ravel()), [0, 0.5, 1], atol=1e-4)


@pytest.mark.parametrize("variant", [{"noise_distance": 1e30}, {"method": "kernel", "kernel_width": 1e30}])
def test_a_boundless_noise_distance_or_kernel_is_plain_fcm(variant):
    model = FuzzyCMeans(**variant).fit(IRIS)
    assert (model.objective_, model.validity().objective) == pytest.approx([60.50571] * 2, abs=1e-4)


@pytest.mark.parametrize("extra", [np.ones((150, 3)), IRIS[:, :2], IRIS.sum(axis=1)])
def test_redundant_features_change_nothing_for_gustafson_kessel(extra):
    plain = FuzzyCMeans(method="gustafson-kessel").fit(IRIS)
    padded = FuzzyCMeans(method="gustafson-kessel").fit(np.c_[IRIS, extra])
    assert reference.worst_miss(padded.cluster_centers_[:, :4], plain.cluster_centers_) < 1e-3
    assert padded.n_iter_ < 2 * plain.n_iter_


@pytest.mark.filterwarnings("ignore:Some cluster centres coincide")
def test_a_high_fuzziness_does_not_leave_centres_where_they_started():
    skfuzzy = pytest.importorskip("skfuzzy")
    objective = skfuzzy.cmeans(IRIS.T, 8, 8, 1e-6, 500, seed=0)[4][-1]
    assert FuzzyCMeans(8, m=8).fit(IRIS).objective_ < objective * 1.002


@pytest.mark.parametrize("features", [3, 20])
def test_the_layout_in_memory_changes_nothing(features):
    rows = reference.blobs(3, features, 101)[0]
    assert_array_equal(
        FuzzyCMeans().fit(pd.DataFrame(rows)).memberships_, FuzzyCMeans().fit(rows).memberships_
    )
    rows[-1, -1] = np.inf
    for table in rows, np.asfortranarray(rows):
        with pytest.raises(InputError, match="infinity"):
            FuzzyCMeans().fit(table)
