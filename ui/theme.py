"""Light and dark looks, and icons that follow them."""

from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, cast

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPalette, QPen, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication

from .preferences import preferences

RESOURCES = Path(str(files("fcm_seg.resources")))
THEMES = ("system", "light", "dark")

# name: (light, dark)
_COLOURS = {
    "surface": ("#ffffff", "#22262e"),
    "backdrop": ("#eceff3", "#15181d"),
    "canvas": ("#f5f6f9", "#1a1d23"),
    "field": ("#ffffff", "#2b303a"),
    "hover": ("#eef1f5", "#323844"),
    "line": ("#dfe3e9", "#323844"),
    "edge": ("#cfd5de", "#434b59"),
    "text": ("#1d2430", "#e6e9ef"),
    "muted": ("#5d6777", "#a0a9b8"),
    "faint": ("#a3abb8", "#69727f"),
    "accent": ("#1f6fd6", "#3680e3"),
    "pressed": ("#1a5db4", "#4f93ee"),
    "tint": ("#dfebfb", "#2a3f5f"),
    "danger": ("#c8372d", "#f0776c"),
}
_ROLES = {
    "Window": "surface",
    "Base": "surface",
    "AlternateBase": "canvas",
    "Button": "field",
    "WindowText": "text",
    "Text": "text",
    "ButtonText": "text",
    "PlaceholderText": "muted",
    "Highlight": "accent",
    "Accent": "accent",
    "Link": "accent",
    "Mid": "line",
}


def _application() -> QApplication:
    return cast(QApplication, QApplication.instance())


def is_dark() -> bool:
    return bool(_application().property("dark"))


def colour(name: str) -> QColor:
    return QColor(_COLOURS[name][is_dark()])


def outlined_pens(width: float) -> tuple[QPen, QPen]:
    """Draw with each in turn for a white line with a dark edge, which shows on any image."""
    return QPen(QColor(0, 0, 0, 170), width + 2), QPen(QColor("white"), width)


def chosen_theme() -> str:
    return str(preferences().value("theme", "system"))


def choose_theme(name: str) -> None:
    preferences().setValue("theme", name)
    apply_theme()


def apply_theme() -> None:
    """Apply the chosen theme to every window."""
    application = _application()
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    dark = {"light": False, "dark": True}.get(chosen_theme(), system_is_dark)
    if application.property("dark") == dark:
        return
    if application.property("dark") is None:
        application.setStyle("Fusion")
        application.setWindowIcon(QIcon(str(RESOURCES / "fcm-seg.svg")))
        application.styleHints().colorSchemeChanged.connect(apply_theme)
    application.setProperty("dark", dark)
    palette = QPalette(colour("field"), colour("surface"))
    for name, shade in _ROLES.items():
        palette.setColor(QPalette.ColorRole[name], colour(shade))
        if shade == "text":
            palette.setColor(QPalette.ColorGroup.Disabled, QPalette.ColorRole[name], colour("faint"))
    palette.setColor(QPalette.ColorRole.HighlightedText, QColor("white"))
    application.setPalette(palette)
    style = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    shades = {name: colour(name).name() for name in _COLOURS}
    application.setStyleSheet(style.substitute(shades, icons=(RESOURCES / "icons").as_posix()))
    for window in application.topLevelWidgets():
        for child in window.findChildren(QObject):
            if isinstance(child, QAction | QAbstractButton) and child.property("themedIcon"):
                set_icon(child, *child.property("themedIcon"))


def set_icon(target: Any, name: str, shade: str = "text") -> None:
    """Give an action or button one of resources/icons, now and after a change of theme."""
    target.setProperty("themedIcon", [name, shade])
    target.setIcon(icon(name, shade))


def icon(name: str, shade: str = "text") -> QIcon:
    """An icon from resources/icons. `shade` is a colour of the theme, or any other that SVG knows."""
    return _drawn(name, colour(shade).name() if shade in _COLOURS else shade, colour("faint").name())


@cache
def _drawn(name: str, normal: str, disabled: str) -> QIcon:
    drawing = (RESOURCES / "icons" / f"{name}.svg").read_bytes()
    made = QIcon()
    for mode, ink in (
        (QIcon.Mode.Normal, normal),
        (QIcon.Mode.Selected, normal),
        (QIcon.Mode.Disabled, disabled),
    ):
        pixmap = QPixmap(64, 64)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(drawing.replace(b"currentColor", ink.encode())).render(painter)
        made.addPixmap(pixmap, mode)
    return made


@lru_cache(maxsize=256)
def swatch(shade: str) -> QIcon:
    """A rounded square of a class's colour."""
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(shade).darker(130))
        painter.setBrush(QColor(shade))
        painter.drawRoundedRect(4, 4, 40, 40, 11, 11)
    made = QIcon(pixmap)
    made.addPixmap(pixmap, QIcon.Mode.Selected)
    return made
