"""Windows' rules for open files, on every system.

An open file cannot be replaced, renamed or deleted, and a folder that holds one cannot be renamed. So a test
that opens a file plays another program, and code that moves a file which it has not closed fails.
"""

import errno
import os
from pathlib import Path

import psutil
import pytest

from fcm_seg import atomic


@pytest.fixture(autouse=True)
def windows_rules(request, monkeypatch):
    if os.name == "nt" or "tmp_path" not in request.fixturenames:
        return
    root = request.getfixturevalue("tmp_path").resolve()

    def is_held(path, folder):
        path = Path(os.fsdecode(path))
        if folder is not None:  # `shutil.rmtree` names files from an open folder
            files = [Path(each.path) for each in psutil.Process().open_files()]
            return any(
                file.name == path.name and os.path.samestat(file.parent.stat(), os.fstat(folder))
                for file in files
                if file.is_relative_to(root)
            )
        path = path.parent.resolve() / path.name
        # `tempfile` deletes its files while they are open, but not on Windows.
        if not path.is_relative_to(root) or path.name.startswith("tmp") or not path.exists():
            return False
        return any(Path(each.path).is_relative_to(path) for each in psutil.Process().open_files())

    def guarded(change):
        def checked(*paths, **options):
            if any(is_held(path, options.get("dir_fd")) for path in paths):
                raise PermissionError(errno.EACCES, "The file is being used by another process", paths[0])
            return change(*paths, **options)

        return checked

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(atomic, "_PAUSES", (0.001,))


def failing_move(monkeypatch, number, error):
    """Make the move of that number, from 0, raise. The list that is returned gains each move's source."""
    replace, seen = os.replace, []

    def counted(source, target):
        seen.append(source)
        if len(seen) - 1 == number:
            raise error
        replace(source, target)

    monkeypatch.setattr(os, "replace", counted)
    return seen
