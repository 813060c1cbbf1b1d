"""The sidebar as a whole: the settings and classes on one tab, and what was done on the other."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QMoveEvent
from PySide6.QtWidgets import QDockWidget, QLayout, QScrollArea, QStackedWidget, QTabBar, QWidget

from ..commands import Commands
from ..widgets import column, having, rule
from .agreement import AgreementLine
from .class_list import ClassList
from .settings import SettingsControls
from .steps import StepList


def sidebar(
    controls: SettingsControls,
    classes: ClassList,
    agreement: AgreementLine,
    steps: StepList,
    commands: Commands,
) -> QDockWidget:
    tabs, pages, sheet = having(QTabBar(), objectName="sidebar_tabs"), QStackedWidget(), QWidget()
    for title, parts in (
        ("Settings", (controls.main, rule(), classes, agreement, agreement.offer, rule(), controls.folded)),
        ("What was done", (steps,)),
    ):
        tabs.addTab(title)
        pages.addWidget(_page(*parts))
    tabs.currentChanged.connect(pages.setCurrentIndex)
    tabs.setToolTip("Switch between the settings and the steps that made this result  (W)")
    tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    sheet.setLayout(column(tabs, pages, spacing=0))  # a QTabWidget's frame would narrow the panes
    dock = having(QDockWidget("Side&bar"), objectName="sidebar")
    dock.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
    dock.setTitleBarWidget(QWidget())
    dock.setWidget(sheet)

    def show(tab: int) -> None:
        tabs.setCurrentIndex(tab)
        dock.show()

    classes.wanted.connect(lambda: show(0))
    commands.add(
        "show_steps", "&What was done", "segment/job", lambda: show(0 if steps.isVisible() else 1), keys="W"
    )
    return dock


class _Anchor(QObject):
    """Scrolls to keep a part under the pointer, when a click in it changes the length of the class list."""

    def __init__(self, scroller: QScrollArea) -> None:
        super().__init__(scroller)
        self._bar = scroller.verticalScrollBar()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QMoveEvent) and isinstance(watched, QWidget) and watched.underMouse():
            place = self._bar.value() + event.pos().y() - event.oldPos().y()
            QTimer.singleShot(0, self, partial(self._bar.setValue, place))  # once its range has followed
        return False


def _page(*parts: QWidget) -> QScrollArea:
    sheet = QWidget()
    layout = column(*parts, None, spacing=8, margins=(12, 10, 12, 8))
    # It grows at once with the list of classes. Waiting for the scroller would squeeze it for a frame.
    layout.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
    sheet.setLayout(layout)
    scroller = QScrollArea(widgetResizable=True)
    scroller.setWidget(sheet)
    parts[-1].installEventFilter(_Anchor(scroller))
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setMinimumWidth(120 + 22 * sheet.fontMetrics().averageCharWidth())
    return scroller
