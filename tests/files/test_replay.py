import numpy as np
import pytest
from PIL import Image, ImageSequence

from fcm_seg import FuzzyCMeans, load_model, segment
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.files.replay import result_at_step, save_replay, steps_to_show
from fcm_seg.plots.model_view import diagnose
from tests.pictures import BLUE, CREAM, blend, edge

PICTURE = blend(edge(16), BLUE, CREAM)


@pytest.fixture(scope="module")
def result():
    return segment(PICTURE, 2)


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
