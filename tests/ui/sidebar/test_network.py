"""The offer of a network, and turning it on."""

import threading

import pytest

from fcm_seg.features import network
from fcm_seg.network import weights
from tests.features.test_network import patch_statistics
from tests.networks import hide_extra


def mark(app, number, x, y):
    app.press(str(number))
    app.drag((x, y), (x + 25, y))


@pytest.fixture
def offer(app):
    button = app.find("offer_network")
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
