"""The list of recently used files."""

from pathlib import Path

from .. import dialogs
from ..preferences import preferences

_MOST_RECENT = 10


def recent_files() -> list[str]:
    return list(preferences().value("recent", [], list))  # type: ignore[call-overload]


def remember_file(path: Path) -> None:
    dialogs.remember_folder(path)
    preferences().setValue("recent", list(dict.fromkeys([str(path), *recent_files()]))[:_MOST_RECENT])
