"""A project of 2,000 images in the window: how long it takes to open, and whether memory stays level.

Run it with a display, or under xvfb-run: python -m benchmarks.project
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
from fcm_seg.ui import MainWindow, dialogs
from fcm_seg.ui.process import tune_process
from PIL import Image
from PySide6.QtCore import QEventLoop, QSettings
from PySide6.QtWidgets import QApplication
from skimage import data

from benchmarks.common import parser, print_table

_SIDE, _DIFFERENT = 384, 50


def make_images(folder: Path, count: int) -> None:
    """Crops of one micrograph. Most are hard links, to spare the disk."""
    folder.mkdir()
    pixels = data.immunohistochemistry()
    for index in range(count):
        path = folder / f"field {index}.png"
        if index < _DIFFERENT:
            Image.fromarray(pixels[2 * index :, index:][:_SIDE, :_SIDE]).save(path)
        else:
            os.link(folder / f"field {index % _DIFFERENT}.png", path)


def run(work: Path, count: int) -> Iterator[tuple[object, ...]]:
    def step(name: str, act: Callable[[], object], is_done: Callable[[], object]) -> tuple[object, ...]:
        began, cpu = time.perf_counter(), time.process_time()
        act()
        while not is_done():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        megabytes = psutil.Process().memory_info().rss // 2**20
        return name, time.perf_counter() - began, time.process_time() - cpu, megabytes

    def is_idle() -> bool:
        return window.session.is_current and not window.jobs.is_busy()

    def visit(places: range) -> None:
        for place in places:
            step("", lambda: window.images.show(place), lambda: is_idle() and window.renderer.is_settled)  # noqa: B023

    window = MainWindow()
    window.show()
    yield step("open one image", lambda: window.open(work / "images" / "field 0.png"), is_idle)
    yield step("open the folder", lambda: window.open(work / "images"), lambda: window.session.has_several)
    for share in (4, 2, 1):
        yield step(f"measure up to {count // share}", int, lambda: window.results.outcome(count // share - 1))  # noqa: B023
    for start in range(0, min(count - 101, 400), 100):
        yield step("step through 100", lambda: visit(range(start + 1, start + 101)), is_idle)  # noqa: B023
    dialogs.file_to_save = lambda *_: work / "all.fcmseg"  # type: ignore[assignment]
    window.review.action.setChecked(True)
    yield step("save", window.saver.save, lambda: not window.saver.is_saving)
    window.close()
    window = MainWindow()
    window.show()
    yield step(
        "open the project, finished",
        lambda: window.open(work / "all.fcmseg"),
        lambda: len(window.results.outcomes()) == count,
    )
    window.close()


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--images", type=int, default=2000)
    count = options.parse_args().images
    tune_process()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as work:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, work)
        make_images(Path(work) / "images", count)
        print_table(("step", "seconds", "CPU seconds", "memory after, MB"), run(Path(work), count))
    application.quit()


if __name__ == "__main__":
    main()
