import errno
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

from fcm_seg import InputError, read_image, segment
from fcm_seg.atomic import FileInUse
from fcm_seg.files.export import save_one
from fcm_seg.files.folders import WouldOverwrite
from fcm_seg.files.locking import FolderInUse, FolderLock
from fcm_seg.files.project import save_project
from fcm_seg.files.writing import streaming
from tests.files.helpers import blobs, contents, number_files_zero, rewrite_in_place, save, visible
from tests.open_files import failing_move


@pytest.fixture(scope="module")
def result():
    return segment(blobs(), 2)


@pytest.fixture
def out(tmp_path):
    """A folder with an export of another result."""
    segment(blobs(), 3).export(tmp_path / "out")
    return tmp_path / "out"


@pytest.mark.skipif(os.name == "nt", reason="it tests the imitation of Windows")
def test_an_open_file_cannot_be_moved_here_either(tmp_path):
    held, other = save(tmp_path / "in" / "a.png"), save(tmp_path / "b.png")
    with held.open("rb"):
        for change in (
            held.unlink,
            lambda: held.rename(tmp_path / "c.png"),
            lambda: other.replace(held),
            lambda: held.parent.rename(tmp_path / "elsewhere"),
            lambda: shutil.rmtree(held.parent),
        ):
            with pytest.raises(PermissionError):
                change()
    other.replace(held)


@pytest.mark.parametrize("name", ["mask_01.png", "mask_03.png", "model.json", ".fcm-seg.json"])
def test_an_open_file_leaves_the_export_untouched_and_is_named(out, result, name, tmp_path):
    before = contents(out)
    with (out / name).open("rb"), pytest.raises(FileInUse, match=rf"out.{name} is open in another program"):
        result.export(out, overwrite=True)
    assert contents(out) == before and len(list(out.iterdir())) == len(before)
    result.export(out, overwrite=True)
    result.export(tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_an_open_file_that_stays_is_no_obstacle(tmp_path, result):
    result.export(tmp_path, "masks")
    with (tmp_path / "mask_01.png").open("rb"):
        result.export(tmp_path, "entropy")
    assert {"mask_01.png", "entropy.png"} <= set(visible(tmp_path))


@pytest.mark.parametrize("name", ["mask.png", "objects.csv", "model.json", "work.fcmseg"])
def test_a_single_save_names_the_open_file(tmp_path, result, name):
    path = tmp_path / name
    write = {
        ".png": lambda: save_one(result, "mask", path, 1),
        ".csv": lambda: save_one(result, "objects", path),
        ".json": lambda: result.model.save(path),
        ".fcmseg": lambda: save_project(result, path),
    }[path.suffix]
    path.write_text("earlier")
    with path.open("rb"), pytest.raises(FileInUse, match=f"{name} is open in another program"):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
    write()
    assert path.read_bytes() != b"earlier"


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt()])
def test_a_failure_at_any_move_puts_everything_back(out, result, monkeypatch, error):
    before = contents(out)
    for number in count():
        with monkeypatch.context() as patch:
            failing_move(patch, number, error)
            try:
                result.export(out, overwrite=True)
                break
            except (InputError, KeyboardInterrupt):
                assert contents(out) == before and len(list(out.iterdir())) == len(before)
    assert number == len(visible(out)) + len(before)


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_waited_for(out, result, monkeypatch):
    failing_move(monkeypatch, 3, PermissionError(errno.EACCES, "Access is denied"))
    result.export(out, overwrite=True)
    assert "mask_03.png" not in visible(out)


def test_files_marked_read_only_leave_no_scratch(out, result):
    (out / "mask_01.png").chmod(stat.S_IREAD)
    result.export(out, overwrite=True)
    assert not list(out.glob(".fcm-seg-partial*"))


def test_a_second_thread_is_refused_and_disturbs_nothing(tmp_path, result):
    refusals = []

    def progress(_):
        with ThreadPoolExecutor(1) as other:
            refusals.append(other.submit(result.export, tmp_path, overwrite=True).exception())

    paths = result.export(tmp_path, progress=progress)
    assert {type(each) for each in refusals} == {FolderInUse}
    assert str(refusals[0]).startswith(f"Another run of fcm-seg is writing to {tmp_path};")
    assert visible(tmp_path) == sorted(path.name for path in paths)


def test_a_second_process_is_refused_until_the_first_is_killed(tmp_path, result):
    script = (
        "import os, pathlib, sys; from fcm_seg.files.folders import Delivery;"
        "from fcm_seg.files.locking import FolderLock; folder = pathlib.Path(sys.argv[1])\n"
        "with FolderLock(folder), Delivery(folder, [], '').staged():"
        " print(flush=True); sys.stdin.read(); os._exit(1)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as first:
        assert first.stdout.readline()
        with pytest.raises(FolderInUse):
            result.export(tmp_path)
    assert len(visible(tmp_path)) == 2  # its lock file and its scratch folder
    assert sorted(path.name for path in result.export(tmp_path)) == visible(tmp_path)


def test_a_drive_without_locks_can_be_written_to(tmp_path, result, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    assert sorted(path.name for path in result.export(tmp_path)) == visible(tmp_path)


def test_one_lock_is_held_until_its_last_holder_ends(tmp_path):
    lock = FolderLock(tmp_path)
    with lock:
        with lock:
            pass
        with pytest.raises(FolderInUse), FolderLock(tmp_path):
            pass
    with FolderLock(tmp_path):
        pass
    assert not visible(tmp_path)


def test_files_are_made_with_the_access_that_their_folder_gives(tmp_path, result):
    """Windows hands a private folder's access on to its files, so the scratch folder counts too."""
    usual, modes = save(tmp_path / "usual" / "a.png"), set()

    def progress(_):
        modes.update(path.stat().st_mode for path in (tmp_path / "out").iterdir() if path.is_dir())

    paths = [
        *result.export(tmp_path / "out", progress=progress),
        save_one(result, "labels", tmp_path / "a.png"),
    ]
    assert modes == {usual.parent.stat().st_mode}
    assert {path.stat().st_mode for path in paths} == {usual.stat().st_mode}


def test_a_read_only_folder_is_refused_without_trying_name_after_name(tmp_path, result, monkeypatch):
    """As on Windows, where `os.access` calls every folder writable and `tempfile` believes it."""
    folder = tmp_path / "closed"
    folder.mkdir()

    def refusing(make):
        def checked(path, *arguments, **options):
            if str(path).startswith(f"{folder}{os.sep}"):
                raise PermissionError(errno.EACCES, "Permission denied", path)
            return make(path, *arguments, **options)

        return checked

    for name in ("open", "mkdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    for name in ("TemporaryFile", "mkdtemp", "mkstemp"):
        monkeypatch.setattr(tempfile, name, lambda *_, **__: pytest.fail("it would try for hours"))
    monkeypatch.setattr(streaming, "_SPOOL_IN_MEMORY", 1)
    for write in (
        lambda: result.export(folder),
        lambda: result.export(folder / "below"),
        lambda: save_one(result, "labels", folder / "a.png"),
    ):
        with pytest.raises(InputError, match=r"Cannot write .*permission denied"):
            write()
    assert not visible(folder)


def test_a_drive_that_numbers_no_files_still_tells_inputs_from_outputs(tmp_path, monkeypatch):
    image = save(tmp_path / "labels.png")
    number_files_zero(monkeypatch)
    result = segment(read_image(image), 3)
    for _ in range(2):
        result.export(tmp_path, "masks", overwrite=True)
        save_project(result, tmp_path / "work.fcmseg")
    with pytest.raises(InputError, match="is an input"):
        result.export(tmp_path / ".." / tmp_path.name, "labels", overwrite=True)
    with pytest.raises(InputError, match="is the image itself"):
        save_project(result, image)


def test_kinds_of_an_image_with_other_content_are_not_mixed(tmp_path, result):
    path = save(tmp_path / "a.bmp", blobs())
    result.model.apply(read_image(path)).export(tmp_path / "out", "masks")
    rewrite_in_place(path, np.flipud(blobs()))
    with pytest.raises(WouldOverwrite):
        result.model.apply(read_image(path)).export(tmp_path / "out", "entropy")
