"""The profile's figure and the replay, as Python calls."""

import numpy as np
import pytest
from PIL import Image, ImageSequence

from fcm_seg import FuzzyCMeans, load_model, segment
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.files.replay import result_at_step, save_replay, steps_to_show
from fcm_seg.measuring.profile import line_profile
from fcm_seg.plots.diagnosis import diagnose
from fcm_seg.plots.profile import profile_curves, profile_figure, width_text
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.pictures import BLUE, CREAM, blend, edge

PICTURE = blend(edge(16), BLUE, CREAM)


@pytest.fixture(scope="module")
def result():
    return segment(PICTURE, 2)


def test_thinned_curves_are_means_with_gaps_where_nothing_counts():
    include = np.ones(PICTURE.shape[:2], bool)
    include[:, 18:40] = False
    profile = line_profile(segment(PICTURE, 2, include=include), (0, 60), (199, 60))
    curves = profile_curves(profile, 50)
    assert curves.distances[:2].tolist() == [1.5, 5.5]
    assert np.flatnonzero(np.isnan(curves.entropy)).tolist() == [5, 6, 7, 8, 9]
    assert curves.memberships[1][4] > 0.95  # half of this stretch is excluded
    assert curves.entropy[25] == pytest.approx(profile.entropy[100:104].mean())


def test_the_figure_shades_the_width_and_names_every_class(result):
    result = solve(restyle(result, 1, name="_$x^$"))
    profile = line_profile(result, (50, 60), (150, 60))
    figure = profile_figure(profile, result.model)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert axes.get_title("left").endswith(width_text(profile))
    assert axes.patches[0].get_width() == pytest.approx(16, rel=0.1)
    assert [text.get_text().strip() for text in figure.legends[0].texts] == [r"_\$x^\$", "Class 2", "Entropy"]


def test_a_line_outside_the_image_gives_an_empty_figure(result):
    figure = profile_figure(line_profile(result, (-9, -9), (-1, -20)), result.model)
    assert figure.axes[0].get_title("left").startswith("No boundary")


@pytest.mark.parametrize("count", [1, 2, 30, 31, 76, 301])
def test_the_steps_shown_are_in_order_from_first_to_last(count):
    steps = steps_to_show(count)
    assert steps == sorted(set(steps)) and len(steps) == min(count, 30)
    assert steps[:5] == list(range(min(count, 5))) and steps[-1] == count - 1


@pytest.mark.parametrize("preset", ["classes", "regions", "plain"])
def test_the_last_step_is_the_result(preset):
    result = segment(PICTURE, 3, preset)
    last = result_at_step(result, len(diagnose(result).steps) - 1)
    assert (last.labels == result.labels).mean() > 0.99


def test_the_gif_shows_the_classes_and_changes_from_step_to_step(result, tmp_path):
    with Image.open(save_replay(result, tmp_path / "fit.gif", "convergence")) as film:
        frames = [np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(film)]
    assert len(frames) == len(diagnose(result).steps) and (frames[0] != frames[-1]).any()
    over_cream = 0.7 * np.array(result.model.classes[1].rgb) + 0.3 * np.array(CREAM)
    assert (np.abs(frames[-1] - over_cream).max(axis=2) < 10).sum() > 20_000


def test_a_table_of_numbers_replays_too(tmp_path):
    model = FuzzyCMeans(2).fit([(2, 12), (4, 9), (7, 13), (11, 5), (12, 7), (14, 4)])
    with Image.open(save_replay(model, tmp_path / "fit.gif", blend=True)) as film:
        assert film.n_frames == len(diagnose(model).steps)


def test_a_refused_or_cancelled_replay_writes_nothing(result, tmp_path):
    def cancel(fraction):
        if fraction == 1:
            raise Cancelled

    result.model.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="no record"):
        save_replay(load_model(tmp_path / "model.json").apply(PICTURE), tmp_path / "fit.gif")
    with pytest.raises(InputError, match=r"end in \.gif"):
        save_replay(result, tmp_path / "fit.png")
    with pytest.raises(InputError, match="no figure"):
        save_replay(result, tmp_path / "fit.gif", "pie")
    with pytest.raises(Cancelled):
        save_replay(result, tmp_path / "fit.gif", "dendrogram", progress=cancel)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]
