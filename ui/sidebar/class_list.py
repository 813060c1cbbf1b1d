"""The list of classes: colour, name, fraction and whether each is shown."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QHeaderView, QToolButton, QTreeWidget, QTreeWidgetItem, QWidget

from fcm_seg.segmentation.classes import ClassInfo, completed

from .. import theme
from ..commands import Commands
from ..fractions import ESTIMATE, Fractions
from ..number_boxes import localised
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import action_button, column, having, icon_button, label, row, tooltip
from .class_commands import ClassCommands
from .marks_use import MarksChoice

_COLOUR, _NAME, _CLUSTERS, _FRACTION, _SHOWN = range(5)
_ROW_HEIGHT = 26
_MOST_ROWS = 7


class ClassList(QWidget):
    wanted = Signal()  # a class is about to be renamed, so the list must be visible

    def __init__(self, session: Session, commands: Commands, tools: Toolbox, fractions: Fractions) -> None:
        super().__init__()
        self._session, self._commands, self._fractions = session, commands, fractions
        self._listed: object = None  # all that the rows depend on
        self._edits = ClassCommands(self, session, commands, tools)
        self._tree = tree = having(QTreeWidget(), objectName="classes", columnCount=5, iconSize=QSize(16, 16))
        tree.setAccessibleName("Classes")
        tree.setHeaderHidden(True)
        tree.setRootIsDecorated(False)
        tree.setAllColumnsShowFocus(True)
        tree.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = tree.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        tree.currentItemChanged.connect(lambda item: self._session.pick(self._number(item)))
        tree.itemClicked.connect(self._click)
        tree.itemDoubleClicked.connect(self._double_click)
        tree.itemChanged.connect(self._rename)
        tree.customContextMenuRequested.connect(self._show_menu)

        commands["rename_class"].triggered.connect(self._begin_renaming)
        merge = action_button(self._edits.merge_menu.menuAction())
        self._edits.merge_menu.menuAction().setToolTip(tooltip("Merge the chosen class into another"))
        more = icon_button("more", "More for the chosen class")
        more.setMenu(commands.menus["class"])
        for button in (merge, more):
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        buttons = (action_button(commands["new_class"]), merge, action_button(commands["split_class"]), more)
        head = row(label("Classes", "heading"), None, *buttons, spacing=1)
        self.setLayout(column(head, MarksChoice(session, commands, tools), tree, spacing=3))
        for signal in (self._session.resultChanged, self._session.classPicked, self._session.viewChanged):
            signal.connect(self.refresh)
        fractions.changed.connect(self._show_fractions)
        tree.setFixedHeight(0)

    def _number(self, item: QTreeWidgetItem) -> int:
        return self._tree.indexOfTopLevelItem(item) + 1

    def refresh(self) -> None:
        result = self._session.result
        if result is None:
            return
        styles = completed(result.model.classes, self._session.picked)
        listed = styles, sorted(result.model.prototypes.owners), len(result.numbers), self._session.expanded
        if (state := (*listed, self._session.picked, theme.is_dark())) != self._listed:
            self._listed = state
            self._list(styles)

    def _list(self, styles: Sequence[ClassInfo]) -> None:
        tree = self._tree
        with QSignalBlocker(tree):
            while tree.topLevelItemCount() > len(styles):
                tree.takeTopLevelItem(len(styles))
            for number, style in enumerate(styles, 1):
                self._fill(tree.topLevelItem(number - 1) or QTreeWidgetItem(tree), number, style)
            tree.setCurrentItem(tree.topLevelItem(self._session.picked - 1))  # type: ignore[arg-type]
        tree.setFixedHeight(round(_ROW_HEIGHT * min(len(styles), _MOST_ROWS + 0.5)) + 2)
        self._show_fractions()

    def _fill(self, item: QTreeWidgetItem, number: int, style: ClassInfo) -> None:
        assert self._session.result
        model = self._session.result.model
        exists, clusters = number <= len(model.classes), len(model.centres_of(number))
        name = model.names[number - 1] if exists else "Mark an example…"
        item.setIcon(_COLOUR, theme.swatch(style.colour))
        item.setText(_COLOUR, str(number))
        item.setToolTip(_COLOUR, "Double-click to change the colour")
        item.setText(_NAME, name)
        item.setToolTip(_NAME, tooltip(f"{name}\nDouble-click to rename"))
        item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        arrow = theme.icon("down" if number in self._session.expanded else "right", "muted")
        item.setIcon(_CLUSTERS, arrow if clusters > 1 else QIcon())
        item.setToolTip(_CLUSTERS, f"Show the maps of its {clusters} parts" if clusters > 1 else "")
        item.setTextAlignment(_FRACTION, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setIcon(
            _SHOWN, theme.icon("hidden" if style.hidden else "shown", "muted") if exists else QIcon()
        )
        item.setToolTip(_SHOWN, "Show this class" if style.hidden else "Hide this class")
        for place in (_COLOUR, _FRACTION):
            item.setForeground(place, theme.colour("muted"))
        item.setForeground(_NAME, theme.colour("text" if exists and not style.hidden else "muted"))

    def _show_fractions(self) -> None:
        fractions, result = self._fractions, self._session.result
        with QSignalBlocker(self._tree):
            for place in range(self._tree.topLevelItemCount()):
                item = self._tree.topLevelItem(place)
                assert item and result
                item.setText(_FRACTION, fractions.text(place + 1) if place < len(result.numbers) else "")
                counted = fractions.rows[place : place + 1]
                areas = [localised(f"{each.area:.6g} ") + each.unit for each in counted if result.pixel_size]
                item.setToolTip(
                    _FRACTION,
                    tooltip("\n".join([*(localised(f"{each.pixels:,} pixels") for each in counted), *areas]))
                    if counted
                    else tooltip(ESTIMATE) * fractions.is_estimate,
                )
        # Once, where a header that fits itself would measure every row again for each cell.
        for place in (_COLOUR, _CLUSTERS, _FRACTION, _SHOWN):
            self._tree.resizeColumnToContents(place)

    def _click(self, item: QTreeWidgetItem, place: int) -> None:
        commands = {_SHOWN: "hide_class", _CLUSTERS: "expand_class"}
        if place in commands:
            self._commands[commands[place]].trigger()

    def _double_click(self, item: QTreeWidgetItem, place: int) -> None:
        commands = {_COLOUR: "recolour_class", _NAME: "rename_class"}
        if place in commands:
            self._commands[commands[place]].trigger()

    def _begin_renaming(self) -> None:
        if item := self._tree.currentItem():
            self.wanted.emit()
            self._tree.setFocus()
            self._tree.editItem(item, _NAME)

    def _rename(self, item: QTreeWidgetItem, place: int) -> None:
        self._listed = None  # the row holds what was typed, whatever becomes of it
        self._edits.restyle("renaming", self._number(item), name=item.text(_NAME).strip())

    def _show_menu(self, position: QPoint) -> None:
        self._commands.menus["class"].popup(self._tree.viewport().mapToGlobal(position))
