"""Menus and the toolbar. Every action has a menu entry, so every action works from the keyboard."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QHelpEvent, QKeySequence
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QSizePolicy, QToolButton, QToolTip, QWidget

from .theme import set_icon
from .widgets import tooltip
from .words import WHY_NOT

# Each menu's sections, in order. A place is "menu/section".
_MENUS = {
    "&File": ("open", "save", "export", "quit"),
    "&Edit": ("undo", "clipboard", "clear", "image"),
    "&Images": ("add", "step", "share", "review"),
    "&Segment": ("preset", "count", "job"),
    "&Class": ("pick", "style", "group", "use"),
    "&Tools": ("tools", "brush", "inspect"),
    "&View": ("zoom", "panes", "planes", "docks", "theme"),
    "&Help": ("help",),
}
_TOOLBAR = ("file", "undo", "tools", "docks", "export")
# Toolbar labels in the order that they go in a narrow window, the plainest icons first. Any other stays.
_FIRST_TO_SHRINK = (
    *("Save", "Open", "Pan", "Erase", "Export…", "Add", "ROI", "Profile"),
    *("Diagnose", "Measure", "Cut out", "Exclude", "Report…", "Count", "Review", "Fix", "Select", "Mark"),
)
_NO_IMAGE = "Open an image first."
_REASON = "<p><i>"


class Commands(QObject):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self._ends: dict[str, tuple[QMenu, QAction]] = {}
        self._labelled: dict[str, QToolButton] = {}
        self._placed: list[QAction] = []
        self._has_image = False
        self.menus: dict[str, QMenu] = {}
        for title, sections in _MENUS.items():
            name = title[1:].lower()
            self.menus[name] = menu = window.menuBar().addMenu(title)
            self._ends |= {f"{name}/{section}": (menu, menu.addSeparator()) for section in sections}

        self.toolbar = window.addToolBar("Toolbar")
        self.toolbar.setObjectName("toolbar")
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.toolbar.toggleViewAction().setVisible(False)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._toolbar_ends = {
            section: self.toolbar.addWidget(gap) if section == "tools" else self.toolbar.addSeparator()
            for section in _TOOLBAR
        }
        self._toolbar_ends["export"].setVisible(False)

    def add(
        self,
        name: str,
        text: str,
        place: str | QMenu,
        triggered: Callable[[], object] | None = None,
        *,
        keys: str | Sequence[str] = (),
        icon: str = "",
        tip: str = "",
        when: Callable[[], object] | None = None,
        checked: bool | None = None,
    ) -> QAction:
        """An action, found again as `commands[name]`. It is enabled while `when()` holds."""
        action = QAction(text, self)
        action.setObjectName(name)
        action.setShortcuts([QKeySequence(each) for each in ([keys] if isinstance(keys, str) else keys)])
        shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(
            tooltip((tip or action.iconText().rstrip("…")) + (f"  ({shortcut})" if shortcut else ""))
        )
        if icon:
            set_icon(action, icon)
        if checked is not None:
            action.setCheckable(True)
            action.setChecked(checked)
            action.setIconVisibleInMenu(False)
        if triggered:
            action.triggered.connect(lambda: triggered())
        if when:
            self.enable_while(action, when)
        self.place(action, place)
        return action

    def enable_while(self, action: QAction, condition: Callable[[], object]) -> None:
        self._conditions[action] = condition
        action.setEnabled(bool(condition()))

    def __getitem__(self, name: str) -> QAction:
        action = self.findChild(QAction, name)
        if action is None:
            raise KeyError(name)
        return action

    def place(self, action: QAction, place: str | QMenu) -> None:
        menu, end = self._ends[place] if isinstance(place, str) else (place, None)
        menu.insertAction(end, action)  # type: ignore[arg-type]
        menu.installEventFilter(self)
        self._placed.append(action)
        action.enabledChanged.connect(self._explain_sender)

    def submenu(self, title: str, place: str) -> QMenu:
        menu = QMenu(title, self._window)
        self.place(menu.menuAction(), place)
        return menu

    def add_dock(self, dock: QDockWidget, area: Qt.DockWidgetArea, keys: str = "") -> QAction:
        """Add a dock and return the action that shows and hides it. Its objectName keys its saved place."""
        self._window.addDockWidget(area, dock)
        action = dock.toggleViewAction()
        action.setShortcut(keys)
        self.place(action, "view/docks")
        return action

    def group(self, actions: Sequence[QAction]) -> QActionGroup:
        """Make these checkable actions exclude one another."""
        group = QActionGroup(self)
        for action in actions:
            group.addAction(action)
        return group

    def show_in_toolbar(self, action: QAction, section: str, text: str = "") -> QToolButton:
        """Put an action in a section of the toolbar, as an icon with `text` beside it."""
        self.toolbar.insertAction(self._toolbar_ends[section], action)
        button = self.toolbar.widgetForAction(action)
        assert isinstance(button, QToolButton)
        if text:
            action.setIconText(text)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            self._labelled[text] = button
        return button

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A menu shows a tooltip only to say why an entry cannot act."""
        if not (isinstance(event, QHelpEvent) and isinstance(watched, QMenu)):
            return False
        action = watched.actionAt(event.pos())
        has_reason = action and _REASON in action.toolTip()
        QToolTip.showText(event.globalPos(), action.toolTip() if has_reason else "", watched)
        return True

    def _explain_sender(self) -> None:
        self._explain(self.sender())  # type: ignore[arg-type]

    def _explain(self, action: QAction) -> None:
        """End an action's tooltip with why it cannot act, while that is so."""
        reason = WHY_NOT.get(action.objectName()) if self._has_image else _NO_IMAGE
        tip = action.toolTip().partition(_REASON)[0]
        action.setToolTip(f"{tip}{_REASON}{reason}</i></p>" if reason and not action.isEnabled() else tip)

    def fit_toolbar(self) -> None:
        """In a narrow window, drop one label at a time, so that no button is pushed out.

        The buttons that cannot act lose theirs first.
        """
        buttons = sorted((self._labelled[text] for text in _FIRST_TO_SHRINK), key=QToolButton.isEnabled)
        layout = self.toolbar.layout()
        assert layout
        for button in buttons:
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for button in buttons:
            layout.invalidate()  # or the hint is that of the labels before
            if self.toolbar.sizeHint().width() <= self._window.width():
                return
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)

    def refresh(self, has_image: bool) -> None:
        is_another_reason, self._has_image = has_image != self._has_image, has_image
        before = [button.isEnabled() for button in self._labelled.values()]
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))
        if before != [button.isEnabled() for button in self._labelled.values()]:
            self.fit_toolbar()
        for action in self._placed:
            if is_another_reason or not action.isEnabled():
                self._explain(action)
