"""Where the window keeps what it remembers between launches."""

from pathlib import Path

from PySide6.QtCore import QSettings


def preferences() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "fcm-seg", "fcm-seg")


def recovery_folder() -> Path:
    return Path(preferences().fileName()).with_name("recovery")
