"""What was done to the image: the sentences of `describe`, with a switch beside each correction."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from fcm_seg.settings import SWITCHES, Settings

from ..commands import Commands
from ..messages import Messages
from ..session import Session
from ..widgets import action_button, column, label, row, rule
from .fields import SettingField

# Sentences that stand under another key than that of the correction which they belong to.
_BELONGS_TO = {"tints": "colour_balance"}


class StepList(QWidget):
    """`switches` holds the field of each correction. Its outcome is the label `<setting>_outcome`."""

    def __init__(
        self, session: Session, commands: Commands, messages: Messages, switches: Mapping[str, SettingField]
    ) -> None:
        super().__init__()
        self._session, self._messages = session, messages
        self._notices, self._others = _paragraph("step_notices"), _paragraph("other_steps")
        self._outcomes = {name: _paragraph(f"{name}_outcome") for name in SWITCHES}
        copy = commands.add(
            "copy_methods",
            "Cop&y what was done",
            "segment/job",
            self._copy,
            icon="copy",
            tip="Copy these steps as a paragraph for a methods section",
            when=session.has_result,
        )
        for name, outcome in self._outcomes.items():
            switches[name].body.addWidget(outcome)
            switches[name].head.itemAt(0).widget().setProperty("role", "title")  # type: ignore[union-attr]
        self.setLayout(
            column(
                row(label("Automatic steps", "heading"), None, action_button(copy, "Copy all")),
                *(switches[name] for name in SWITCHES),
                rule(),
                label("Other steps", "heading"),
                self._others,
                self._notices,
                spacing=8,
            )
        )
        session.resultChanged.connect(self._show)

    def _show(self) -> None:
        result = self._session.result
        assert result
        sentences: dict[str, list[str]] = {}
        for name, sentence in result.methods().items():
            sentences.setdefault(_BELONGS_TO.get(name, name), []).append(sentence)
        for name, outcome in self._outcomes.items():
            done = " ".join(sentences.pop(name, ()))
            outcome.setText(done or _why_not(name, result.model.settings))
            outcome.setProperty("role", "" if done else "muted")
            outcome.style().polish(outcome)
        self._others.setText("\n\n".join(" ".join(each) for each in sentences.values()))
        self._notices.setText("\n\n".join(f"Note: {notice}" for notice in result.notices))
        self._notices.setVisible(bool(result.notices))

    def _copy(self) -> None:
        self._session.with_result(lambda result: QApplication.clipboard().setText(result.describe()))
        self._messages.done("Copied what was done, as one paragraph.")


def applies(correction: str, settings: Settings) -> bool:
    return settings.grouping == "pixels" or correction in ("lighting", "exposure", "learned_distance")


def _why_not(correction: str, settings: Settings) -> str:
    if not applies(correction, settings):
        return "Does not apply to superpixels, as in Parts of a photo."
    if correction == "learned_distance" and settings.learned_distance == "auto":
        return "Not needed: under two classes are marked, or their colours are enough."
    reasons = {"auto": "Not needed here.", "on": "On, but has nothing to act on here.", "off": "Off."}
    return reasons[getattr(settings, correction)]


def _paragraph(name: str) -> QLabel:
    made = label(wrap=True)
    made.setObjectName(name)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made
