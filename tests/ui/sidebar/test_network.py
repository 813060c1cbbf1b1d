"""The offer of a network, and turning it on."""

import threading

import pytest
from fcm_seg.ui import networks
from PIL import Image
from PySide6.QtWidgets import QApplication

from fcm_seg import read_image, save_project, segment
from fcm_seg.features import network
from fcm_seg.files.image_file import ImageFile
from fcm_seg.network import weights
from fcm_seg.network.catalogue import NetworkMissing
from fcm_seg.segmentation.edits import add_images
from fcm_seg.segmentation.fitting import solve
from tests.features.test_network import patch_statistics, saws
from tests.networks import hide_extra


def mark(app, number, x, y):
    app.press(str(number))
    app.drag((x, y), (x + 25, y))


@pytest.fixture
def offer(app):
    button = app.find("offer_network")
    app.press("Shift+N")
    for stroke in (1, 10, 20), (2, 75, 20), (1, 10, 60), (2, 75, 60):
        mark(app, *stroke)
    app.settle()
    assert not button.isVisible()
    mark(app, 2, 10, 100)
    app.settle()
    assert button.isVisible()
    return button


def test_strokes_are_answered_while_its_features_are_found(app, offer, monkeypatch, qtbot):
    may_finish, session = threading.Event(), app.window.session
    monkeypatch.setattr(weights, "is_ready", lambda _: True)
    monkeypatch.setattr(network, "patch_tokens", lambda each: may_finish.wait(30) and patch_statistics(each))
    offer.click()
    mark(app, 1, 10, 40)
    qtbot.waitUntil(lambda: session.is_current and len(session.result.document.marks.strokes) == 6)
    assert not session.settings.network and not offer.isVisible()
    may_finish.set()
    app.settle()
    assert "DINOv2" in session.result.describe() and len(session.document.marks.strokes) == 6
    app.press("Ctrl+Z")
    app.settle()
    assert "DINOv2" not in session.result.describe() and offer.isVisible()


def test_without_the_extra_nothing_changes(app, offer, monkeypatch):
    questions = []
    hide_extra(monkeypatch)
    monkeypatch.setattr("fcm_seg.ui.dialogs.ask", lambda _, question, answers: questions.append(question))
    offer.click()
    app.settle()
    assert "[network]" in questions[0] and not app.window.session.settings.network and offer.isVisible()


@pytest.fixture
def flaky_hub(monkeypatch, answers):
    """The first download fails, and the second brings the stand-in."""
    tries = []

    def download(wanted, progress):
        tries.append(wanted)
        if len(tries) == 1:
            raise NetworkMissing("The hub could not be reached.", wanted)
        monkeypatch.setattr(network, "patch_tokens", patch_statistics)

    monkeypatch.setattr(networks, "has_extra", lambda: True)
    monkeypatch.setattr("fcm_seg.network.loading.require_extra", lambda _: None)
    monkeypatch.setattr("fcm_seg.network.loading._loaded", {})
    monkeypatch.setattr(weights, "is_ready", lambda _: len(tries) > 1)
    monkeypatch.setattr(weights, "download", download)
    answers.extend([networks.DOWNLOAD] * 2)


def test_a_download_that_is_tried_again_turns_it_on(app, flaky_hub):
    app.window.commands["use_network"].trigger()
    assert not app.settle().window.commands["use_network"].isChecked()
    assert app.take_offer("Get DINOv2…").session.settings.network


@pytest.fixture(params=[0, 1], ids=["one image", "two"])
def project(tmp_path, request):
    """Saved on a computer that has the network."""
    picture, marks, _ = saws()
    Image.fromarray(picture).save(tmp_path / "saws.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, "patch_tokens", patch_statistics)
        result = segment(read_image(tmp_path / "saws.png"), marks=marks, network=True)
        if request.param:
            Image.fromarray(saws(1)[0]).save(tmp_path / "more.png")
            result = solve(add_images(result, [ImageFile(tmp_path / "more.png")]))
        save_project(result, tmp_path / "saws.fcmseg")
    return tmp_path / "saws.fcmseg"


def test_a_project_opens_once_its_network_has_come(new_driver, project, flaky_hub):
    app = new_driver().open(project)
    assert "88 MB" in app.window.messages.text("network")
    assert "reached" in app.take_offer("Get DINOv2…").window.messages.text("network")
    assert "DINOv2" in app.take_offer("Get DINOv2…").session.result.describe()
    assert not app.window.isWindowModified()


def test_without_the_extra_a_project_still_gives_up_its_marks(new_driver, project, monkeypatch):
    hide_extra(monkeypatch)
    app, saved = new_driver().open(project), project.read_bytes()
    app.take_offer(networks.COPY)
    assert "[network]" in QApplication.clipboard().text()
    result = app.open(project).take_offer("Fit again without it").session.result
    assert (result.annotated.marks == saws()[1]).all() and not result.document.settings.network
    assert app.window.isWindowModified() and project.read_bytes() == saved
