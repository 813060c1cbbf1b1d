"""The options of those diagnostic figures that have any."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from ..number_boxes import WholeNumberBox
from ..widgets import column, having, label

_VIEWS = {"Automatic": "auto", "Two features": "pair", "PCA": "pca", "t-SNE": "tsne"}


class FigureOptions(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._figure = ""
        self._view = having(QComboBox(), objectName="feature_view", accessibleName="View of feature space")
        self._view.addItems(list(_VIEWS))
        self._view.setToolTip("How the features are flattened into two dimensions")
        self._pair = [
            having(
                QComboBox(), objectName=f"feature_{axis}", accessibleName=f"Feature along {axis}", toolTip=tip
            )
            for axis, tip in (("x", "Across"), ("y", "Up"))
        ]
        self._blend = having(QCheckBox("Blend colours"), objectName="feature_blend")
        self._blend.setToolTip("Mix each point's colour by its memberships")
        self._most = having(WholeNumberBox(), objectName="most_clusters", minimum=3, maximum=30, value=10)
        having(self._most, accessibleName="Most classes", toolTip="Compare every count from 2 to this")
        self._parts: dict[str, list[QWidget]] = {
            "feature_space": [label("View", "muted"), self._view, *self._pair, self._blend],
            "cluster_counts": [label("Most classes", "muted"), self._most],
        }
        self.setLayout(column(*(part for parts in self._parts.values() for part in parts), None))
        self.setFixedWidth(self._blend.sizeHint().width() + 14)
        for box in (self._view, *self._pair):
            box.currentIndexChanged.connect(self._announce)
        self._blend.toggled.connect(self._announce)
        self._most.valueChanged.connect(self._announce)

    @property
    def values(self) -> dict[str, Any]:
        """The keyword arguments of the figure on show."""
        if self._figure == "cluster_counts":
            return {"counts": range(2, self._most.value() + 1)}
        if self._figure != "feature_space":
            return {}
        view: Any = _VIEWS[self._view.currentText()]
        if view == "pair":
            view = tuple(max(box.currentIndex(), 0) for box in self._pair)
        return {"view": view, "blend": self._blend.isChecked()}

    def suit(self, figure: str) -> None:
        self._figure = figure
        self.setVisible(figure in self._parts)
        for name, parts in self._parts.items():
            for part in parts:
                is_unused = part in self._pair and _VIEWS[self._view.currentText()] != "pair"
                part.setVisible(name == figure and not is_unused)

    def offer_features(self, names: Sequence[str]) -> None:
        for place, box in enumerate(self._pair):
            chosen = box.currentText()
            with QSignalBlocker(box):
                box.clear()
                box.addItems(list(names))
                box.setCurrentIndex(names.index(chosen) if chosen in names else min(place, len(names) - 1))

    def _announce(self) -> None:
        self.suit(self._figure)
        self.edited.emit()
