"""What the diagnostics say in words and numbers: advice, and the validity indices."""

import math
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea, QWidget

from fcm_seg.plots.model_view import Diagnosis, advice

from ..number_boxes import number_text
from ..widgets import column, having, label, tooltip

_INDICES = {
    "partition_coefficient": ("Partition coefficient", "From 1 / classes to 1. Higher is crisper."),
    "modified_partition_coefficient": ("Modified coefficient", "The partition coefficient, from 0 to 1."),
    "partition_entropy": ("Partition entropy", "Lower is crisper."),
    "xie_beni": ("Xie-Beni", "Spread within classes over the gap between them. Lower is better."),
    "fukuyama_sugeno": ("Fukuyama-Sugeno", "Spread within classes less that between them. Lower is better."),
    "silhouette": ("Silhouette", "Of the hard labels, from -1 to 1. Higher is better."),
}


class Findings(NamedTuple):
    sentences: list[str]
    indices: dict[str, float]


def findings_of(diagnosis: Diagnosis) -> Findings:
    """The advice and validity indices of a fit. Slow at first, since it imports scikit-learn."""
    indices = diagnosis.validity()._asdict()
    indices["silhouette"] = diagnosis.comparison().silhouette
    sentences = advice(diagnosis)
    if diagnosis.fit is None:
        sentences.insert(0, diagnosis.why_no_steps)
    elif not sentences:
        sentences = [f"Converged at iteration {diagnosis.fit.iterations}, with no sign of trouble."]
    return Findings(sentences, indices)


class FindingsPanel(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.advice = label(wrap=True)
        self.advice.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.refit = having(QPushButton("Fit again"), objectName="refit_button")
        self.refit.setToolTip("Fit anew, to record the iterations. This can be undone.")
        self.refit.hide()
        self.values = {name: label() for name in _INDICES}
        grid = having(QGridLayout(), verticalSpacing=3)
        for place, (name, (text, tip)) in enumerate(_INDICES.items()):
            heading = label(text, "muted")
            heading.setToolTip(tooltip(tip))
            self.values[name].setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            grid.addWidget(heading, place, 0)
            grid.addWidget(self.values[name], place, 1, Qt.AlignmentFlag.AlignRight)
        sheet, layout = QWidget(), column(self.advice, self.refit, None, spacing=10, margins=(6, 4, 6, 0))
        layout.insertLayout(2, grid)
        sheet.setLayout(layout)
        self.setWidget(sheet)
        self.setAccessibleName("Advice and validity indices")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("Modified coefficient  -0.000e+00") + 80)

    def show_findings(self, findings: Findings | None) -> None:
        """Show the findings, or with None that they are being computed."""
        self.advice.setText("\n\n".join(findings.sentences) if findings else "Checking the fit…")
        for name, value in self.values.items():
            number = findings.indices[name] if findings else math.nan
            value.setText(number_text(number, 3) if math.isfinite(number) else "–")
