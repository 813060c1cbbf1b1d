"""Whatever has happened to the cache of compiled kernels, the answer is right."""

import errno
import importlib.util
import os
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.misc.appdirs import AppDirs

SOURCE = "from fcm_seg.compiled import kernel\n\n@kernel\ndef twice(value):\n    return 2 * value\n"
DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "garbage": lambda content: np.random.default_rng(0).bytes(len(content)),
    "a hole in the code": lambda content: content[:900] + bytes(512) + content[1412:],
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(AppDirs, "user_cache_dir", str(tmp_path / "user"))
    (tmp_path / "install/__pycache__").mkdir(parents=True)
    (tmp_path / "install/doubling.py").write_text(SOURCE)
    return tmp_path / "install"


def launch(install, value=21, expected=42):
    """Call the kernel as a new process would, and tell where it came from."""
    spec = importlib.util.spec_from_file_location("doubling", install / "doubling.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.twice(value) == expected
    return "loaded" if module.twice.dispatcher.stats.cache_hits else "compiled"


def refuse_files(monkeypatch, folder):
    """Refuse new files as Windows does, where `os.access` calls every folder writable."""
    real_open, attempts = os.open, []

    def refusing_open(path, *arguments, **options):
        if not Path(path).is_relative_to(folder):
            return real_open(path, *arguments, **options)
        attempts.append(path)
        assert len(attempts) < 20, "a read-only folder is tried again and again"
        # What `tempfile` takes a refusal to mean on Windows: the name is in use, so try another.
        raise (FileExistsError if arguments[0] & os.O_EXCL else PermissionError)(path)

    monkeypatch.setattr(os, "open", refusing_open)
    monkeypatch.setattr("tempfile._O_TMPFILE_WORKS", False, raising=False)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_costs_one_compile(install, damage):
    launch(install)
    (entry,) = install.rglob("*.nb?")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [launch(install), launch(install)] == ["compiled", "loaded"]


def test_code_for_another_signature_is_never_run(install):
    launch(install)
    (for_integers,) = install.rglob("*.nbc")
    launch(install, 0.25, 0.5)
    (for_floats,) = set(install.rglob("*.nbc")) - {for_integers}
    shutil.copyfile(for_integers, for_floats)
    assert [launch(install, 0.25, 0.5), launch(install)] == ["compiled", "loaded"]


def test_an_edited_kernel_is_compiled_again(install):
    launch(install)
    (install / "doubling.py").write_text(SOURCE.replace("2 *", "20 *"))
    assert launch(install, 21, 420) == "compiled"


def test_a_full_disk_costs_a_compile(install, monkeypatch):
    def fill_up(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert [launch(install), launch(install)] == ["compiled", "compiled"]
    assert [launch(install), launch(install)] == ["compiled", "loaded"]


def test_a_read_only_install_caches_in_the_users_folder(install, monkeypatch):
    refuse_files(monkeypatch, install)
    assert [launch(install), launch(install)] == ["compiled", "loaded"]
    assert [path.relative_to(install.parent).parts[0] for path in install.parent.rglob("*.nbc")] == ["user"]


def test_with_no_writable_folder_every_launch_compiles(install, monkeypatch):
    refuse_files(monkeypatch, install.parent)
    assert [launch(install), launch(install)] == ["compiled", "compiled"]
