"""The sidebar as a whole."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QScrollArea, QWidget

from ..widgets import column, having, rule
from .class_list import ClassList
from .settings import SettingsControls


def sidebar(controls: SettingsControls, classes: ClassList) -> QDockWidget:
    sheet = QWidget()
    parts = (controls.main, rule(), classes, rule(), controls.folded)
    sheet.setLayout(column(*parts, None, spacing=8, margins=(12, 12, 12, 8)))
    scroller = QScrollArea(widgetResizable=True)
    scroller.setWidget(sheet)
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setMinimumWidth(120 + 22 * sheet.fontMetrics().averageCharWidth())
    dock = having(QDockWidget("Side&bar"), objectName="sidebar")
    dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
    dock.setTitleBarWidget(QWidget())
    dock.setWidget(scroller)
    classes.wanted.connect(dock.show)
    return dock
