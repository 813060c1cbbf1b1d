import errno
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fcm_seg import InputError
from fcm_seg.atomic import atomic_path
from fcm_seg.threads import run_parallel

ROOT = Path(__file__).parents[1]


def test_parallel_work_is_answered_in_order_even_when_nested():
    assert run_parallel(lambda n: sum(run_parallel(abs, range(n))), range(40)) == [
        n * (n - 1) // 2 for n in range(40)
    ]


def test_a_failure_on_any_thread_reaches_the_caller():
    for bad in range(20):
        with pytest.raises(ZeroDivisionError):
            run_parallel(lambda n, bad=bad: 1 / (n - bad), range(20))


def test_a_full_disk_keeps_the_earlier_file_and_leaves_nothing_else(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("earlier")
    with pytest.raises(InputError, match=r"a\.txt: no space left"), atomic_path(target) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = [
        each.parent for top in ("fcm_seg", "ui", "resources") for each in (ROOT / top).rglob("__init__.py")
    ]
    # To setuptools, folders of data are packages too.
    folders += [*(ROOT / "docs").glob("**/"), ROOT / "fcm_seg/report/templates", ROOT / "resources/icons"]
    names = {".".join(folder.relative_to(ROOT).parts).removeprefix("fcm_seg") for folder in folders}
    assert {f"fcm_seg.{name.lstrip('.')}".rstrip(".") for name in names} == set(listed)


def test_a_result_needs_neither_qt_nor_the_slow_libraries():
    script = (
        "import sys, numpy, fcm_seg; fcm_seg.segment(numpy.eye(40)).labels;"
        "print(*{'PySide6', 'sklearn', 'matplotlib', 'dask', 'torch', 'pandas'} & set(sys.modules))"
    )
    assert not subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.strip()
