"""Window tests run offscreen, and are left out on a machine that lacks Qt's system libraries."""

import os

from tests.open_files import windows_rules  # noqa: F401 (a fixture of every test)

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
missing_library = None
try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    if os.environ.get("CI"):
        raise
    missing_library = str(error)
    collect_ignore = ["ui"]
else:
    pytest_plugins = ["pytestqt.plugin"]


def pytest_terminal_summary(terminalreporter):
    if missing_library:
        terminalreporter.write_line(f"The window was not tested, because Qt cannot load: {missing_library}")
