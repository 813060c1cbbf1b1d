import numpy as np
import pytest
from skimage import data

from fcm_seg import Settings, load_project, save_project
from fcm_seg.display.marks import render_marks
from fcm_seg.display.panes import View
from fcm_seg.picking.selector import Gesture, Selector, Sight
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.document import document_for
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.fitting import solve
from tests.networks import hide_extra
from tests.picking.pictures import BALL, BALLS, SPOT, TWIN, coin, disc, iou


class User:
    def __init__(self, pixels, **settings):
        self.result, self.selector = solve(document_for(pixels, Settings.of(**settings))), Selector()

    def click(self, *place, number=1, removes=False):
        image = self.result.image
        gesture = Gesture(Sight(image, image.info.window, View(), False), number, place, removes)
        self.result = solve(
            self.selector.applied(self.result, self.selector.plan(self.result.document, gesture))
        )
        return self.result.labels

    def regroup(self, alone):
        self.result = solve(self.selector.regrouped(self.result, alone))
        return self.result.labels


@pytest.mark.parametrize("settings", [{}, {"preset": "regions"}, {"preset": "plain", "clusters": 4}])
def test_one_pick_in_a_photograph_segments_that_object_alone(settings):
    user = User(BALLS, **settings)
    assert iou(user.click(185, 60) == 1, TWIN) > 0.95
    assert user.result.model.names[:2] == ("Class 1", "Background")


def test_the_user_can_ask_for_all_like_it_and_go_back():
    user = User(BALLS)
    user.click(185, 60)
    assert iou(user.regroup(alone=False) == 1, (BALL | TWIN) & ~SPOT) > 0.95
    assert user.result.document.settings.preset == "classes" and "Background" not in user.result.model.names
    assert iou(user.regroup(alone=True) == 1, TWIN) > 0.95


def test_a_pick_among_many_small_things_teaches_their_look():
    spots = np.any([disc(x, y, 6) for x in range(15, 240, 30) for y in range(15, 180, 30)], axis=0)
    user = User((40 + 150 * spots + np.random.default_rng(0).normal(0, 4, spots.shape)).astype(np.uint8))
    assert iou(user.click(45, 45) == 1, spots) > 0.95
    assert user.result.document.settings.preset == "classes"


def test_picks_of_two_classes_and_a_stroke_share_the_background():
    user = User(BALLS)
    user.click(185, 60)
    labels = user.click(60, 100, number=3)
    assert iou(labels == 1, TWIN) > 0.95 and iou((labels == 3) | SPOT, BALL) > 0.95
    stroke = Stroke(4, ((80, 80), (90, 80)), 2, plane=0)
    labels = solve(edits.add_mark(user.result.document, stroke, user.result)).labels
    assert labels[80, 85] == 4 and labels[100, 60] == 3 and labels[170, 200] == 2


def test_removing_corrects_a_pick_or_takes_it_back():
    user = User(BALLS)
    assert iou(user.click(20, 40, 120, 140) == 1, BALL) > 0.95
    labels = user.click(85, 80, removes=True)
    assert iou(labels == 1, BALL & ~SPOT) > 0.93 and (labels[SPOT] == 2).mean() > 0.85
    user.click(185, 60)
    assert not (user.click(185, 60, removes=True)[TWIN] == 1).any()
    assert len(user.result.document.marks.strokes) == 2


def test_a_pick_from_an_earlier_day_can_be_removed():
    user = User(BALLS)
    user.click(185, 60)
    user.click(60, 100)
    user.selector = Selector()
    labels = user.click(185, 60, removes=True)
    assert (labels[TWIN] == 2).mean() > 0.98 and labels[100, 60] == 1


def test_a_project_reopens_the_same_without_the_extra(tmp_path, monkeypatch):
    user = User(data.coins(), preset="regions")
    user.click(*coin()[0][:2])
    save_project(user.result, tmp_path / "a.fcmseg")
    hide_extra(monkeypatch)
    again = load_project(tmp_path / "a.fcmseg")
    assert again.document.marks.strokes == user.result.document.marks.strokes
    assert np.array_equal(again.membership(1), user.result.membership(1))


@pytest.mark.parametrize("step", [1, 3])
def test_a_picked_object_shows_through_its_mark(step):
    user = User(BALLS)
    user.click(185, 60)
    window = user.result.image.info.window._replace(top=35, left=160)
    opacity = render_marks(user.result.document, window, step)[..., 3]
    assert 0 < opacity[disc(185, 60, 26)[window.slices(step)]].min() == opacity[25 // step, 25 // step] < 160
    assert opacity[disc(185, 60, 26)[window.slices(step)]].max() < 160


def test_a_split_gives_each_pick_to_the_half_that_it_lies_on():
    user = User(BALLS, clusters=3)
    user.selector._alone = False
    user.click(185, 60)
    user.click(73, 68, 97, 92)
    twin, spot = edits.split(user.result, 1).marks.strokes
    assert {twin.value, spot.value} == {1, 4}
