"""The commands that add optional parts to this very installation."""

import shlex
import sys
from pathlib import Path


def pip_command(*arguments: str) -> str:
    """`pip install`, written for PowerShell on Windows and for a POSIX shell elsewhere."""
    if sys.platform != "win32":
        return shlex.join([sys.executable, "-m", "pip", "install", *arguments])

    def quoted(word: str) -> str:
        return "'{}'".format(word.replace("'", "''"))

    words = [word if word.replace("-", "").isalnum() else quoted(word) for word in arguments]
    return f"& {quoted(sys.executable.replace('pythonw.exe', 'python.exe'))} -m pip install {' '.join(words)}"


def extra_command(extra: str) -> str:
    """Installs an extra of the project's folder, or else of the installed wheel."""
    folder = Path(__file__).parents[1]
    if (folder / "pyproject.toml").is_file() and (folder / "ui").is_dir():
        return pip_command("--prefer-binary", "-e", f"{folder}[{extra}]")
    return pip_command("--prefer-binary", f"fcm-seg[{extra}]")
