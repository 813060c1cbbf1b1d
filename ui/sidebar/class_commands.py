"""What can be done to the chosen class."""

from functools import partial
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import MAX_CLASSES

from .. import dialogs, theme
from ..commands import Commands
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import menu_text


class ClassCommands(QObject):
    def __init__(self, parent: QWidget, session: Session, commands: Commands, tools: Toolbox) -> None:
        super().__init__(parent)
        self._parent, self._session, self._commands, self._tools = parent, session, commands, tools
        self._add_picking()
        self._add_editing()
        for signal in (self._session.classPicked, self._session.resultChanged, self._session.viewChanged):
            signal.connect(self._show_state)

    def restyle(self, label: str, number: int, **changes: Any) -> None:
        self._session.edit(label, partial(edits.restyle, number=number, **changes))

    @property
    def _count(self) -> int:
        return len(self._session.result.numbers) if self._session.result else 0

    def _style(self) -> ClassInfo | None:
        result, number = self._session.result, self._session.picked
        return result.model.classes[number - 1] if result and number <= self._count else None

    def _add_picking(self) -> None:
        session = self._session
        add = partial(self._commands.add, when=self._session.has_result)
        menu = self._commands.submenu("Mar&k as", "class/pick")
        for number in range(1, 11):
            add(
                f"class_{number}",
                f"Class {number}",
                menu,
                partial(self._mark_as, number),
                keys=str(number % 10),
            )
        add(
            "next_class",
            "Ne&xt class",
            "class/pick",
            lambda: session.pick(session.picked % self._count + 1),
            keys="Ctrl+]",
        )
        add(
            "previous_class",
            "&Previous class",
            "class/pick",
            lambda: session.pick((session.picked - 2) % self._count + 1),
            keys="Ctrl+[",
        )
        add(
            "new_class",
            "&New class",
            "class/pick",
            lambda: self._mark_as(self._new_number()),
            keys="N",
            icon="add",
            tip="Add a class by marking an example of it",
            when=lambda: 0 < self._count < MAX_CLASSES,
        )

    def _add_editing(self) -> None:
        session, add = self._session, partial(self._commands.add, when=self._style)
        add("rename_class", "&Rename", "class/style", keys="F2")
        add("recolour_class", "&Colour…", "class/style", self._recolour)
        add(
            "hide_class",
            "&Hide",
            "class/style",
            partial(self._toggle, "hidden"),
            tip="On screen only",
            checked=False,
        )
        add(
            "ignore_class",
            "&Ignore in fractions",
            "class/style",
            partial(self._toggle, "ignored"),
            checked=False,
        )
        self.merge_menu = self._commands.submenu("&Merge into", "class/group")
        self.merge_menu.menuAction().setObjectName("merge_class")
        self.merge_menu.aboutToShow.connect(self._offer_merges)
        theme.set_icon(self.merge_menu.menuAction(), "merge")
        add(
            "split_class",
            "&Split",
            "class/group",
            lambda: session.edit("split", partial(edits.split, number=session.picked)),
            icon="split",
            tip="Split the chosen class in two",
        )
        add(
            "expand_class",
            "Show &each part",
            "class/group",
            lambda: session.expand(session.picked, session.picked not in session.expanded),
            checked=False,
            when=lambda: session.result and len(session.result.model.centres_of(session.picked)) > 1,
        )
        self._show_state()

    def _new_number(self) -> int:
        """A class that only stands for the unmarked rest is taken first, or it would be left empty."""
        session, document = self._session, self._session.draft
        if not (document and document.marks_use == "own" and document.settings.clusters is None):
            return MAX_CLASSES
        taken = document.painted_classes | {n for n, each in enumerate(document.classes, 1) if each.name}
        if session.is_editing:  # a pick on its way is not in the draft
            taken.add(session.picked)
        return min(set(range(1, MAX_CLASSES)) - taken, default=MAX_CLASSES)

    def _mark_as(self, number: int) -> None:
        self._session.pick(number)
        tool = self._tools.current
        is_fixing = tool.name == "fix" and number <= self._count  # or a fix would teach unasked
        if not (is_fixing or tool.takes_class):
            self._tools.choose("mark")

    def _toggle(self, flag: str) -> None:
        number = self._session.picked

        def toggled(result: Segmentation) -> Document:
            result.check_class(number)
            return edits.restyle(
                result, number, **{flag: not getattr(result.model.classes[number - 1], flag)}
            )

        self._session.edit({"hidden": "hiding", "ignored": "ignoring"}[flag], toggled)

    def _recolour(self) -> None:
        number, style = self._session.picked, self._style()
        if style and (colour := dialogs.choose_colour(self._parent, style.colour)):
            self.restyle("colour", number, colour=colour)

    def _offer_merges(self) -> None:
        self.merge_menu.clear()
        assert self._session.result
        model = self._session.result.model
        # The button above the list is only an icon, so the menu says what a click will do.
        heading = f"Merge {model.names[self._session.picked - 1]} into"
        self.merge_menu.addAction(menu_text(heading)).setEnabled(False)
        for number, (name, style) in enumerate(zip(model.names, model.classes, strict=True), 1):
            if number != self._session.picked:
                action = self.merge_menu.addAction(theme.swatch(style.colour), menu_text(name))
                action.triggered.connect(lambda _=False, kept=number: self._merge_into(kept))

    def _merge_into(self, kept: int) -> None:
        absorbed = self._session.picked
        self._session.edit("merge", partial(edits.merge, kept=kept, absorbed=absorbed))
        self._session.pick(kept - (kept > absorbed))

    def _show_state(self) -> None:
        style, session = self._style(), self._session
        self._commands["hide_class"].setChecked(bool(style and style.hidden))
        self._commands["ignore_class"].setChecked(bool(style and style.ignored))
        self._commands["expand_class"].setChecked(session.picked in session.expanded)
        self.merge_menu.menuAction().setEnabled(bool(style) and self._count > 2)
