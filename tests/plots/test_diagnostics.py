import io
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.datasets import load_iris

from fcm_seg import FuzzyCMeans, InputError, load_model, segment
from fcm_seg.plots import diagnostics
from fcm_seg.plots.diagnostics import FIGURES, advice, diagnose, feature_space, save_figure
from fcm_seg.plots.style import blank, theme
from tests.clustering import reference

IRIS = load_iris(as_frame=True).data


@pytest.fixture(scope="module")
def iris():
    return diagnose(FuzzyCMeans().fit(IRIS))


def bands():
    colours = np.array([[30, 30, 90], [40, 160, 60], [230, 220, 200]]).repeat(20, axis=0)
    return (colours + np.random.default_rng(0).normal(0, 4, (40, 60, 3))).astype(np.uint8)


def rendered(figure):
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=40)
    return np.asarray(Image.open(stream).convert("L"))


def texts(figure):
    return " | ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.filterwarnings("error")
def test_a_figure_refills_follows_the_step_and_takes_the_theme(iris, name):
    with matplotlib.rc_context(theme("#202020", "#eeeeee")):
        figure = FIGURES[name].draw(iris, blank())
        final, axes = rendered(figure), len(figure.axes)
        assert FIGURES[name].draw(iris, figure, step=0) is figure
        assert len(figure.axes) == axes
        assert (rendered(figure) != final).any() == (name not in ("cluster_counts", "fuzziness_values"))
    assert final[0, 0] == 0x20
    assert {text.get_color() for text in figure.findobj(Text) if text.get_text()} == {"#eeeeee"}


def saved_and_applied(folder):
    segment(bands(), 3).model.save(folder / "model.json")
    return load_model(folder / "model.json").apply(bands())


def marked_with_a_gap(folder):
    marks = np.zeros((40, 60), np.uint8)
    marks[5:15, 5:35], marks[5:15, 50] = 1, 3
    return segment(bands(), marks=marks)


MODELS = {
    "one pixel": lambda folder: segment(np.zeros((1, 1), np.uint8)),
    "regions": lambda folder: segment(bands(), 3, preset="regions"),
    "from a file": saved_and_applied,
    "marked": marked_with_a_gap,
    "noise": lambda folder: FuzzyCMeans(2, noise_distance=1).fit(
        IRIS.iloc[:, :2], sample_weight=np.arange(150) % 3
    ),
}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.filterwarnings("error")
def test_every_figure_draws_for_unusual_models(kind, tmp_path):
    diagnosis = diagnose(MODELS[kind](tmp_path))
    assert len(diagnosis.feature_names) == len(diagnosis.points)
    for _, draw in FIGURES.values():
        assert rendered(draw(diagnosis)).min() < 200
    assert all(sentence.endswith(".") for sentence in advice(diagnosis))


def test_a_saved_model_keeps_the_names_of_its_features(tmp_path):
    assert diagnose(saved_and_applied(tmp_path)).feature_names == segment(bands(), 3).training.feature_names


def test_the_figures_state_what_was_found(iris):
    assert f"Converged at iteration {iris.fit.iterations}" in texts(diagnostics.convergence(iris))
    assert "1.3% of points differ" in texts(diagnostics.against_kmeans(iris))
    assert "averages 0.86" in texts(diagnostics.largest_membership(iris))
    assert "92% of variance" in texts(feature_space(iris))
    for line in diagnostics.convergence(iris).axes[0].lines:
        assert line.get_ydata()[-1] == pytest.approx(60.5057, abs=1e-3)


def test_feature_space_is_in_the_units_of_the_table():
    model = FuzzyCMeans().fit(IRIS)
    axes = feature_space(model, view=("petal width (cm)", 0), blend=True).axes[0]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("petal width (cm)", "sepal length (cm)")
    crosses = [line.get_xydata()[0] for line in axes.lines if line.get_marker() == "X"]
    assert_allclose(crosses, model.cluster_centers_[:, [3, 0]])
    assert len(np.unique(axes.collections[0].get_facecolors(), axis=0)) > 100
    assert feature_space(model, view="tsne").axes[0].get_xlabel() == "t-SNE 1"


def test_replay_ends_at_the_classes_of_the_result():
    result = segment(bands(), 3, preset="plain")
    diagnosis = diagnose(result)
    assert diagnosis.colours == tuple(each.colour for each in result.model.classes)
    assert_array_equal(
        replace(result.model, prototypes=diagnosis.steps[-1].prototypes).apply(bands()).labels, result.labels
    )


@pytest.mark.parametrize("name", ["feature_space", "membership_matrix", "dendrogram", "against_kmeans"])
@pytest.mark.filterwarnings("ignore:Glyph")  # on a machine without a Chinese font
def test_names_stay_as_typed(iris, name, tmp_path):
    names = (r"$x$ $\nothing$", "孔隙", "_first")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_figure(FIGURES[name].draw(replace(iris, names=names)), tmp_path / "figure.svg")
    assert all(f">{each}<" in (tmp_path / "figure.svg").read_text(encoding="utf-8") for each in names)


@pytest.mark.parametrize(
    ("name", "opening"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.b.pdf", b"%PDF")]
)
def test_saving(iris, name, opening, tmp_path):
    save_figure(diagnostics.dendrogram(iris), tmp_path / name)
    assert [path.read_bytes()[: len(opening)] for path in tmp_path.iterdir()] == [opening]


def test_wrong_requests_are_refused(iris, tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        save_figure(Figure(), tmp_path / "figure.doc")
    with pytest.raises(InputError, match="no step 999"):
        diagnostics.convergence(iris, step=999)
    with pytest.raises(InputError, match="two of the features"):
        feature_space(iris, view=(0, "colour"))
    with pytest.raises(InputError, match="FuzzyCMeans or a result"):
        diagnose(IRIS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_advice_is_given_only_where_it_applies(iris):
    assert advice(iris) == []
    unsettled = FuzzyCMeans(max_iter=3).fit(IRIS)
    assert ["not converged" in sentence for sentence in advice(unsettled)] == [True]
    assert "Not converged" in texts(diagnostics.convergence(unsettled))
    assert "averages only" in advice(FuzzyCMeans(m=6).fit(IRIS))[0]
    assert "coincide" in advice(FuzzyCMeans(4).fit(reference.blobs(4, 40, 100, spread=15)[0]))[0]
    bars = np.random.default_rng(0).normal(size=(400, 2)) * (10, 0.1) + np.arange(400)[:, None] % 2 * (0, 3)
    cross = np.vstack([bars[::2], bars[::2, ::-1]])
    assert "k-means" in advice(FuzzyCMeans(2, method="gustafson-kessel").fit(cross))[0]


def test_outliers_are_shown_as_noise_and_cast_no_doubt_on_the_rest():
    outliers = np.random.default_rng(0).uniform(-20, 30, (12, 4))
    model = FuzzyCMeans(noise_distance="auto").fit(np.vstack([IRIS, outliers]))
    diagnosis = diagnose(model)
    assert advice(diagnosis) == []
    assert diagnosis.comparison().silhouette == pytest.approx(model.silhouette())
    assert model.silhouette() == pytest.approx(0.55, abs=0.01)
    assert "Noise" in texts(feature_space(diagnosis))
    assert "Noise" in texts(diagnostics.membership_matrix(diagnosis))


@pytest.mark.parametrize("name", ["membership_matrix", "dendrogram", "against_kmeans"])
def test_the_names_of_many_clusters_do_not_overlap(name):
    figure = FIGURES[name].draw(FuzzyCMeans(100, n_init=1).fit(reference.blobs(100, 3, 4, spread=0.1)[0]))
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].get_yticklabels()]
    assert len(boxes) > 20 and all(box.count_overlaps(boxes) == 1 for box in boxes)
