"""What strokes teach, beside ilastik's recipe: accuracy on the real sets, speed and memory.

The window's table needs a display, or xvfb-run: python -m benchmarks.teaching
"""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import tifffile

from benchmarks.common import parser, print_table, seconds
from benchmarks.datasets import REAL_SETS, labelled, marks_of
from benchmarks.forest import filter_responses, forest_labels, segment_by_forest, train_forest
from benchmarks.scores import matched_accuracy, mean_iou
from benchmarks.strokes import HANDS
from fcm_seg import segment

SETS = tuple(sorted(set(REAL_SETS) - {"alphamatting"}))
_OTHER_SETS = "alphamatting", "nuclei", "wbc"
_SCORED = 60_000  # evenly spaced pixels of each image, since the forest is slow
_LARGE = {"grey": "uhcs", "colour": "monuseg"}


def set_scores(data: Path, name: str) -> np.ndarray:
    """(kinds of strokes, 3): the mean IoU of colour alone, of the forest and of the default."""
    scores = []
    for image in labelled(data, name):
        step = max(1, round((image.truth.size / _SCORED) ** 0.5))
        responses, some = filter_responses(image.pixels), np.s_[..., ::step, ::step]
        for kind in HANDS:
            marks = marks_of(data, name, image, kind)
            forest = forest_labels(train_forest([(responses, marks)]), responses[some])
            count = None if len(np.unique(marks)) > 2 else 2
            alone, ours = (
                segment(image.pixels, count, marks=marks, learned_distance=each).labels[some]
                for each in ("off", "auto")
            )
            found = alone, np.where(marks[some] > 0, marks[some], forest), ours
            scores.append([mean_iou(labels, image.truth[some]) for labels in found])
    return np.reshape(scores, (-1, len(HANDS), 3)).mean(axis=0)


def quality_rows(data: Path, names: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
    scores = []
    for name in names:
        scores.append(set_scores(data, name))
        yield name, *(" / ".join(f"{each:.3f}" for each in row) for row in scores[-1])
    means = np.mean(scores, axis=0)
    yield "mean", *(" / ".join(f"{each:.3f}" for each in row) for row in means)
    yield "error over the forest's", *(f"{(1 - ours) / (1 - forest):.2f}" for _, forest, ours in means)


def texture_rows(data: Path) -> Iterator[tuple[object, ...]]:
    for preset in "textures", "regions", "classes":
        found = (
            (segment(each.pixels, 5, preset).labels, each.truth) for each in labelled(data, "outex_mosaics")
        )
        accuracies = [matched_accuracy(*pair) for pair in found]
        yield preset, np.mean(accuracies).round(3), np.min(accuracies).round(3)


def large_image(data: Path, kind: str, megapixels: float) -> tuple[np.ndarray, np.ndarray]:
    """A real image mirrored out to this size, with its own strokes in the corner."""
    image = list(labelled(data, _LARGE[kind]))[2]
    marks, side = marks_of(data, _LARGE[kind], image, "strokes"), round((megapixels * 1e6) ** 0.5)
    margins = [(0, max(0, side - length)) for length in marks.shape]
    pixels = np.pad(image.pixels, [*margins, (0, 0)], "symmetric")
    return pixels[:side, :side].copy(), np.pad(marks, margins)[:side, :side].copy()


def speed_rows(data: Path, sizes: list[float]) -> Iterator[tuple[object, ...]]:
    def row(kind: str, megapixels: float) -> tuple[object, ...]:
        pixels, marks = large_image(data, kind, megapixels)
        assert "A distance was learned" in segment(pixels, marks=marks).describe()
        forest = seconds(lambda: segment_by_forest(pixels, marks), 3 if megapixels < 2 else 1, warm=False)
        ours = seconds(lambda: segment(pixels, marks=marks).labels, 9)
        tracemalloc.start()
        segment(pixels, marks=marks).whole_labels()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return kind, megapixels, forest, 1000 * ours, round(forest / ours), round(peak / marks.size, 1)

    return (row(kind, megapixels) for megapixels in sizes for kind in _LARGE)


def interface_rows(data: Path, sizes: list[float], folder: Path) -> Iterator[tuple[object, ...]]:
    from fcm_seg.ui import MainWindow, dialogs
    from fcm_seg.ui.process import tune_process
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from benchmarks.window import response, stroke

    tune_process()
    application = QApplication([])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    dialogs.ask = lambda *_: "Discard"

    def row(kind: str, megapixels: float) -> tuple[object, ...]:
        pixels, marks = large_image(data, kind, megapixels)
        tifffile.imwrite(path := folder / f"{kind}-{megapixels}.tif", pixels.squeeze())
        segment(pixels, marks=marks).model.save(folder / "model.json")
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        response(window, lambda: window.open(path))
        window.commands["marks_own"].trigger()
        # The second stroke is the first that teaches, and makes the features.
        _, first, *later = (stroke(window, 1 + turn % 2, 0.1 + turn / 10)[0] for turn in range(8))
        assert "A distance was learned" in window.session.result.describe()
        window.close()
        command = [sys.executable, "-m", "fcm_seg", "segment", path, "--model", folder / "model.json"]
        runs = ([*command, "-o", tempfile.mkdtemp(dir=folder)] for _ in range(3))  # or it would resume
        whole = seconds(lambda: subprocess.run(next(runs), check=True, capture_output=True), 2)
        return kind, megapixels, first, median(later), whole

    row("colour", 1)  # loads the kernels
    yield from (row(kind, megapixels) for megapixels in sizes for kind in _LARGE)
    application.quit()


def main() -> None:
    tables = "quality", "other-sets", "textures", "speed", "interfaces"
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", choices=tables, default=tables)
    options.add_argument("--megapixels", nargs="+", type=float, default=[1, 12, 24])
    arguments = options.parse_args()
    data, sizes = arguments.data, arguments.megapixels
    for table, names in ("quality", SETS), ("other-sets", _OTHER_SETS):
        if table in arguments.tables:
            print_table(("mean IoU: colour alone / forest / fcm-seg", *HANDS), quality_rows(data, names))
    if "textures" in arguments.tables:
        print_table(("outex_mosaics, unmarked", "pixel accuracy", "worst image"), texture_rows(data))
    if "speed" in arguments.tables:
        columns = "image", "MP", "forest, s", "marks to labels, ms", "times as fast", "bytes a pixel"
        print_table(columns, speed_rows(data, sizes))
    if "interfaces" in arguments.tables:
        columns = "image", "MP", "first taught result, ms", "stroke to panes, ms", "command with the model, s"
        with tempfile.TemporaryDirectory() as folder:
            print_table(columns, interface_rows(data, sizes, Path(folder)))


if __name__ == "__main__":
    main()
