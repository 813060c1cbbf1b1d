"""Where the window keeps what it remembers between launches."""

import secrets
from pathlib import Path

from PySide6.QtCore import QSettings

from fcm_seg.files.project import PROJECT_SUFFIX


def preferences() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "fcm-seg", "fcm-seg")


def recovery_folder() -> Path:
    return Path(preferences().fileName()).with_name("recovery")


def new_recovery_path() -> Path:
    return recovery_folder() / f"unsaved-{secrets.token_hex(4)}{PROJECT_SUFFIX}"
