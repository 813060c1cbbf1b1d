"""Comparing values of the fuzziness."""

import re

import pytest
from fcm_seg.ui.sidebar.fuzziness import FuzzinessChooser
from PySide6.QtWidgets import QToolButton, QWidget

from tests.ui.inspection.driving import click_button


def test_thumbnails_soften_as_m_grows_and_a_click_takes_one(app):
    click_button(app, "compare_fuzziness")
    dialog = app.settle().window.findChild(FuzzinessChooser)
    low, current, high = (dialog.findChild(QWidget, f"fuzziness_{m}") for m in (1.1, 2, 5))
    assert current.isChecked() and not dialog.findChild(QWidget, "fuzziness_scores").pixmap().isNull()
    crisp, soft = (float(re.search(r"coefficient (\S+)", each.toolTip())[1]) for each in (low, high))
    assert crisp > 0.99 > 0.8 > soft
    assert low.icon().pixmap(64).toImage() != high.icon().pixmap(64).toImage()
    app.click(high)
    assert app.settle().session.result.model.prototypes.fuzziness == 5
    app.window.commands["undo"].trigger()
    assert app.settle().session.settings.fuzziness == 2 and not app.error


def test_closing_it_at_once_leaves_no_work_and_no_change(app):
    click_button(app, "compare_fuzziness")
    app.window.findChild(FuzzinessChooser).reject()
    assert app.settle().session.settings.fuzziness == 2 and not app.error


@pytest.mark.parametrize("keys", [(), ("Shift+N",), ("Shift+N", "Alt+2")], ids=("correct", "own", "regions"))
def test_every_m_can_be_compared_after_marks(app, keys):
    app.press(*keys, "B")
    for key, x in (("1", 30), ("2", 150)):
        app.settle().press(key)
        app.drag((x, 40), (x, 80))
    assert app.settle().session.document.marks
    app.window.commands["compare_fuzziness"].trigger()
    dialog = app.settle().window.findChild(FuzzinessChooser)
    assert all(each.isEnabled() and each.toolTip() for each in dialog.findChildren(QToolButton))
    assert not app.error
    dialog.reject()
