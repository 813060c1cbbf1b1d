"""Each feature through Python, the command line and the window, and how its cost grows.

Python and the window start from an open image with its two-class result; the command starts from the file.
The pictures come with scikit-image. They are mirrored out to size, and the cat is enlarged.

    xvfb-run -a python -m benchmarks.features
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fcm_seg.ui import MainWindow, dialogs
from fcm_seg.ui.process import tune_process
from PIL import Image
from PySide6.QtCore import QPointF, QSettings, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from skimage import data

from benchmarks.common import print_table, seconds
from benchmarks.window import Stalls, settle
from fcm_seg import Segmentation, Settings, pick, read_image, run_study, segment, write_report
from fcm_seg.display.cutout import cut_out
from fcm_seg.measuring.objects import object_table
from fcm_seg.measuring.profile import line_profile
from fcm_seg.measuring.rois import roi_table
from fcm_seg.measuring.table import class_table
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.drawn import Roi
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve

_STROKES = {1: (0.1, 0.4), 2: (0.6, 0.9)}  # each class's, from and to these shares of the width


@cache
def picture(folder: Path, kind: str, megapixels: float) -> Path:
    width = round((megapixels * 1.5e6) ** 0.5)
    height = width * 2 // 3

    def mirrored(pixels: np.ndarray, columns: int) -> np.ndarray:
        return np.pad(pixels, [(0, height), (0, columns)], "symmetric")[:height, :columns]

    if kind == "cat":
        image = Image.fromarray(data.chelsea()).resize((width, height))
    elif kind == "coins":
        image = Image.fromarray(mirrored(data.coins(), width))
    else:
        image = Image.fromarray(np.hstack([mirrored(x, width // 2) for x in (data.grass(), data.gravel())]))
    image.save(path := folder / f"{kind}-{megapixels}.jpg", quality=92)
    Image.fromarray(marks_for(image.height, image.width)).save(path.with_suffix(".png"))
    return path


def marks_for(height: int, width: int) -> np.ndarray:
    marks = np.zeros((height, width), np.uint8)
    for number, (left, right) in _STROKES.items():
        marks[height // 2 - 2 : height // 2 + 3, int(left * width) : int(right * width)] = number
    return marks


def drag(window: MainWindow, tool: str, *shares: tuple[float, float]) -> None:
    window.commands[tool].trigger()
    canvas, bounds = window.board.image.canvas, window.viewport.bounds
    places = [
        canvas.transform.map(QPointF(bounds.width() * x, bounds.height() * y)).toPoint() for x, y in shares
    ]
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=places[0])
    QTest.mouseMove(canvas, places[-1])
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=places[-1])


def teach_in(window: MainWindow) -> None:
    window.commands["marks_own"].trigger()
    for number, (left, right) in _STROKES.items():
        drag(window, f"class_{number}", (left, 0.5), (right, 0.5))


def count(result: Segmentation) -> object:
    return object_table(solve(restyle(result, 2, counting=Counting(split=True))))


def corners(result: Segmentation) -> tuple[tuple[float, float], tuple[float, float]]:
    height, width = result.labels.shape
    return (0.2 * width, 0.2 * height), (0.8 * width, 0.8 * height)


def command(name: str) -> Callable[[MainWindow], object]:
    return lambda window: window.findChild(QAction, name).trigger()


class Feature(NamedTuple):
    picture: str
    python: Callable[[Segmentation], object]
    options: str | None  # of the command, if it has the feature
    window: Callable[[MainWindow], object]


FEATURES = {
    "20 classes": Feature(
        "cat",
        lambda result: segment(result.image, 20).labels,
        "--clusters 20",
        lambda window: window.session.change_settings("count", clusters=20),
    ),
    "textures": Feature(
        "textures",
        lambda result: segment(result.image, 2, "textures").labels,
        "--preset textures",
        command("preset_textures"),
    ),
    "teaching by two strokes": Feature(
        "textures",
        lambda result: segment(result.image, marks=marks_for(*result.labels.shape)).labels,
        "--marks {marks}",
        teach_in,
    ),
    "class table": Feature("coins", class_table, "", command("show_table")),
    "counting": Feature("coins", count, "--split 2", command("show_count")),
    "region of interest": Feature(
        "coins",
        lambda result: roi_table(result, [Roi("middle", "ellipse", corners(result))]),
        None,
        lambda window: drag(window, "ellipse_region", (0.2, 0.2), (0.8, 0.8)),
    ),
    "profile": Feature(
        "coins",
        lambda result: line_profile(result, *corners(result)),
        None,
        lambda window: drag(window, "profile", (0.2, 0.2), (0.8, 0.8)),
    ),
    "a first pick": Feature(
        "cat",
        lambda result: pick(result.image, [(*corners(result)[0], True)]),
        None,
        lambda window: drag(window, "select", (0.2, 0.2)),
    ),
    "cut-out": Feature("cat", lambda result: cut_out(result, 2), "--export cutouts", command("show_cutout")),
    "report": Feature(
        "coins",
        lambda result: write_report(result, result.image.info.path.with_suffix(".html")),
        "--report",
        command("save_report"),
    ),
}


def in_python(feature: Feature, path: Path) -> float:
    result = segment(read_image(path), 2)
    result.whole_labels()
    return seconds(partial(feature.python, result), 1, warm=False)


def by_command(feature: Feature, path: Path) -> float:
    assert feature.options is not None
    options = [each.format(marks=path.with_suffix(".png")) for each in feature.options.split()]
    with tempfile.TemporaryDirectory() as output:
        start = [sys.executable, "-m", "fcm_seg", "segment", path, "--quiet", "--clusters=2", "-o", output]
        return seconds(partial(subprocess.check_call, [*start, *options]), 1, warm=False)


def in_window(feature: Feature, path: Path) -> tuple[float, float]:
    """Seconds until all is settled, and the longest stall in milliseconds."""

    def use() -> None:
        feature.window(window)
        QApplication.processEvents()
        settle(window)

    with tempfile.TemporaryDirectory() as scratch:  # so that no dock is remembered
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        dialogs.file_to_save = lambda *_: Path(scratch, "report.html")
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        window.opener.open_document(Document(read_image(path), Settings.of(clusters=2)))
        settle(window)
        QTest.qWait(100)
        settle(window)
        began = time.perf_counter()
        stall = Stalls().during(use)
        taken = time.perf_counter() - began
        assert not window.messages.text("error")
        window.close()
        window.deleteLater()
    return taken, stall


def interfaces(folder: Path, names: list[str], megapixels: float) -> Iterator[tuple[object, ...]]:
    for name in names:
        feature = FEATURES[name]
        path, small = (picture(folder, feature.picture, size) for size in (megapixels, 0.04))
        in_python(feature, small), in_window(feature, small)  # loads the kernels
        python = min(in_python(feature, path) for _ in range(2))
        whole = "" if feature.options is None else min(by_command(feature, path) for _ in range(2))
        shown, stall = np.min([in_window(feature, path) for _ in range(2)], axis=0)
        yield name, round(1000 * python), whole, round(1000 * shown), round(stall)


def growth(folder: Path, names: list[str], megapixels: float) -> Iterator[tuple[object, ...]]:
    def cost(work: Callable[[], object]) -> np.ndarray:
        taken = seconds(work, 3)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([taken, peak])

    def from_file(feature: Feature, size: float) -> np.ndarray:
        return cost(lambda: feature.python(segment(read_image(picture(folder, feature.picture, size)), 2)))

    def study(images: int) -> np.ndarray:
        paths = [folder / f"field {images}-{index}.png" for index in range(images)]
        for index, path in enumerate(paths):
            Image.fromarray(np.roll(data.immunohistochemistry(), index, axis=0)).save(path, compress_level=1)
        return cost(lambda: run_study(paths, tempfile.mkdtemp(dir=folder), clusters=3))

    for name in names:
        yield name, *(from_file(FEATURES[name], megapixels) / from_file(FEATURES[name], megapixels / 10))
    yield "a study of 200 images", *(study(200) / study(20))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    options.add_argument("--megapixels", nargs="+", type=float, default=(0.05, 2, 24))
    options.add_argument("--no-growth", action="store_true")
    asked = options.parse_args()
    tune_process()
    application = QApplication([])
    dialogs.ask = lambda *_: "Discard"
    with tempfile.TemporaryDirectory() as name:
        for size in asked.megapixels:
            header = f"{size:g} MP", "Python, ms", "command, s", "window settled, ms", "longest stall, ms"
            print_table(header, interfaces(Path(name), asked.features, size))
        if not asked.no_growth:
            header = "ten times the input", "times the time", "times the memory"
            print_table(header, growth(Path(name), asked.features, asked.megapixels[-1]))
    application.quit()


if __name__ == "__main__":
    main()
