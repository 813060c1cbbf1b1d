"""A line under the classes that says how well the marks agree, and what to mark next."""

from PySide6.QtCore import Qt, SignalInstance
from PySide6.QtWidgets import QLabel, QPushButton

from fcm_seg.picking.marking import stands_alone
from fcm_seg.segmentation.correcting import is_correction
from fcm_seg.segmentation.pixelwise.agreement import Agreement
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import DECLARATIONS

from ..jobs import JobRunner
from ..session import Session
from ..widgets import having, tooltip
from .network import NetworkSwitch

_GOOD = 0.9
_HOW = (
    "Each stroke is left out in turn, and counts as far as the other strokes give it the class that you did. "
    "Worst (J) leads to the places where another stroke would help most."
)


class AgreementLine(QLabel):
    """`offer` is a button for the network, which shows while the marks disagree."""

    def __init__(
        self, session: Session, jobs: JobRunner, settled: SignalInstance, network: NetworkSwitch
    ) -> None:
        """The marks are judged once the panes have `settled`, so that painting stays quick."""
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setObjectName("marks_agreement")
        self.setProperty("role", "muted")
        self.setAccessibleName("How well the marks agree")
        self.hide()
        self._session, self._jobs = session, jobs
        self._judged: list[object] = []  # the centres and marks that the text is about
        self._agreement: Agreement | None = None
        self._network = network
        self.offer = having(QPushButton("Try a network"), objectName="offer_network", visible=False)
        self.offer.setToolTip(tooltip(DECLARATIONS["network"].help))
        self.offer.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.offer.clicked.connect(lambda: network.turn(True))
        network.changed.connect(lambda: self._show(self._agreement))
        settled.connect(self._judge)

    def _judge(self) -> None:
        result = self._session.result
        if result is None:
            return
        marks = [entry.marks for entry in result.document.listed if entry.marks]
        judged, self._judged = self._judged, [result.model.prototypes, *marks]
        if judged == self._judged:  # only a name can have changed
            self._show(self._agreement)
        elif marks and _is_taught(result):
            self._jobs.submit("agreement", result.agreement, self._show, lambda _: self._show(None))
        else:
            self._jobs.drop("agreement")
            self._show(None)

    def _show(self, agreement: Agreement | None) -> None:
        self._agreement, result = agreement, self._session.result
        self.setVisible(bool(agreement))
        is_poor = bool(agreement and min(agreement.by_class.values(), default=1) < _GOOD)
        can_learn = self._session.settings.learned_distance != "off"
        self.offer.setVisible(is_poor and can_learn and not self._network.is_on)
        if agreement and result:
            names = dict(enumerate(result.model.names, 1))
            self.setText(_sentence(agreement, names))
            shares = (f"{names.get(number)}: {share:.0%}" for number, share in agreement.by_class.items())
            self.setToolTip(tooltip("\n".join([*shares, _HOW])))


def _is_taught(result: Segmentation) -> bool:
    """Whether the marks train the model. Corrections and the outline of a lone object do not."""
    return not (stands_alone(result.document) or is_correction(result.model, result.document))


def _sentence(agreement: Agreement, names: dict[int, str]) -> str:
    if agreement.overall is None:
        return "Draw a second stroke for each class to see how well the marks agree."
    weakest, share = min(agreement.by_class.items(), key=lambda each: each[1])
    total = f"Marks agree {agreement.overall:.0%}."
    if share < _GOOD:
        rival = names.get(agreement.mistaken_for[weakest])
        return f"{total} {names.get(weakest)} is often taken for {rival}: mark more of both."
    if agreement.unjudged:
        return f"{total} {names.get(agreement.unjudged[0])} needs a second stroke to be judged."
    return total
