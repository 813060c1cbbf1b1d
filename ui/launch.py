"""Starting the application."""

import ctypes
import gc
import os
import re
import signal
import sys
from pathlib import Path

from fcm_seg.errors import InputError

from .process import tune_process

_WITHOUT_WINDOW = "to work without a window, use fcm-seg segment"
_ERROR_ICON = 0x10


def main() -> int:
    """`fcm-seg-window [FILE]`, for shortcuts and menus. Windows gives it no console."""
    has_console = sys.stderr is not None
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # libraries write to both without looking
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8", errors="replace"))  # noqa: SIM115
    try:
        return run(sys.argv[1] if sys.argv[1:] else None)
    except InputError as error:
        print(f"fcm-seg: {error}", file=sys.stderr)
        if sys.platform == "win32" and not has_console:  # Qt could not start, so Windows shows it
            ctypes.windll.user32.MessageBoxW(None, str(error), "fcm-seg", _ERROR_ICON)
        return 1


def run(path: str | os.PathLike[str] | None = None) -> int:
    """Show the window on an image, a project or a sample, and return the exit status once it closes."""
    _check_system()
    from PySide6.QtWidgets import QApplication

    from .warm_up import WarmUp
    from .window import MainWindow

    tune_process()
    application = QApplication.instance() or QApplication(["fcm-seg"])
    application.setApplicationName("fcm-seg")
    QApplication.setDesktopFileName("fcm-seg")
    window = MainWindow()
    window.show()
    application.processEvents()
    if path is None:
        window.opener.open_sample()
    else:
        window.open(path)
    window.recovery.offer()
    window.closed.connect(WarmUp(window.jobs, window.renderer.settled).stop)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C
    status = application.exec() if window.isVisible() else 0  # closed already, it would never end
    window.jobs.close()
    gc.freeze()  # so that exit does not walk the heap
    return status


def _check_system() -> None:
    """Raise a clear error for a missing display or library. Qt itself would abort, naming the wrong one."""
    try:
        from PySide6 import QtCore, QtWidgets  # noqa: F401
    except ImportError as error:
        raise _missing_library(error) from error
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if (
        sys.platform != "linux"
        or platform not in ("", "xcb")
        or (not platform and os.environ.get("WAYLAND_DISPLAY"))
    ):
        return
    if not os.environ.get("DISPLAY"):
        raise InputError(f"There is no display to open the window on; {_WITHOUT_WINDOW}.")
    plugins = Path(QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath))
    try:
        ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
        xcb = ctypes.CDLL("libxcb.so.1")
    except OSError as error:
        raise _missing_library(error) from error
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    if xcb.xcb_connection_has_error(connection):
        raise InputError(f"The display {os.environ['DISPLAY']} does not answer; {_WITHOUT_WINDOW}.")
    # The connection stays open, since a server may restart when its last client leaves.


def _missing_library(error: Exception) -> InputError:
    library = re.match(r"\S+\.so[.\d]*(?=: cannot open)", str(error))
    cause = f"the system library {library[0]} is missing" if library else str(error).rstrip(".")
    return InputError(f"The window cannot start, because {cause}; {_WITHOUT_WINDOW}.")


if __name__ == "__main__":
    raise SystemExit(main())
