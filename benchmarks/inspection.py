"""The profile's frame rate in the real window, and the detailed table's time against the labels'.

xvfb-run -s "-screen 0 1920x1080x24" python -m benchmarks.inspection
"""

import math
import tempfile
import time
from collections.abc import Iterator
from statistics import median

import numpy as np
from fcm_seg.ui import MainWindow
from fcm_seg.ui.process import tune_process
from PIL import Image
from PySide6.QtCore import QEvent, QEventLoop, QObject, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from benchmarks.common import parser, print_table
from fcm_seg import segment
from fcm_seg.measuring.table import class_table
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import PRESETS

CLUSTERS = 5
MOUSE_MILLISECONDS = 8  # an ordinary mouse reports 125 times a second
# From the line's start, as shares of the image's width and height.
LINES = {"across one boundary": ((0.5, 0.5), 0.04), "corner to corner": ((0.02, 0.02), 0.93)}


class Frames(QObject):
    """Notes the time whenever the plot paints a profile that it had not painted before."""

    def __init__(self, plot) -> None:
        super().__init__(plot)
        self.times: list[float] = []
        self._last = None
        plot.installEventFilter(self)

    def eventFilter(self, plot, event) -> bool:
        if event.type() == QEvent.Type.Paint and plot.reading is not self._last:
            self._last = plot.reading
            self.times.append(time.perf_counter())
        return False


def run_events(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def settle(window: MainWindow) -> None:
    while window.jobs.is_busy() or not window.renderer.is_settled:
        run_events(0.05)


def drag(window: MainWindow, start: tuple[float, float], reach: float, seconds: float) -> None:
    """Hold the line's far end and circle it with the mouse."""
    canvas, bounds = window.board.image.canvas, window.viewport.bounds
    first, last = (
        canvas.transform.map(
            QPointF((start[0] + share) * bounds.width(), (start[1] + share) * bounds.height())
        ).toPoint()
        for share in (0, reach)
    )

    def move() -> None:
        turn = 12 * time.perf_counter()
        QTest.mouseMove(canvas, last + QPoint(round(8 * math.cos(turn)), round(8 * math.sin(turn))))

    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=first)
    mouse = QTimer(interval=MOUSE_MILLISECONDS, timerType=Qt.TimerType.PreciseTimer)
    mouse.timeout.connect(move)
    mouse.start()
    run_events(seconds)
    mouse.stop()
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=last)
    settle(window)
    window.tools.current.clear()


def frame_rates(pixels: np.ndarray, seconds: float) -> Iterator[tuple[object, ...]]:
    window = MainWindow()
    window.resize(1366, 740)
    window.show()
    frames = Frames(window.findChild(QObject, "profile_drawer").plot)
    for preset in PRESETS:
        window.session.start(segment(pixels, CLUSTERS, preset), window.session.view)
        window.tools.choose("profile")
        settle(window)
        for name, (start, reach) in LINES.items():
            drag(window, start, reach, 0.3)
            frames.times.clear()
            drag(window, start, reach, seconds)
            gaps = np.diff(frames.times)
            yield preset, name, float(1 / gaps.mean()), float(1000 * gaps.max())
    window.close()


def table_times(pixels: np.ndarray, repeats: int) -> Iterator[tuple[object, ...]]:
    for preset in PRESETS:
        runs = []
        for _ in range(1 + repeats):
            marks = [time.perf_counter()]
            result: Segmentation = segment(pixels, CLUSTERS, preset)
            for step in (lambda: None, result.whole_labels, lambda result=result: class_table(result)):
                step()
                marks.append(time.perf_counter())
            runs.append(np.diff(marks))
        fit, labels, table = (median(each) for each in np.transpose(runs[1:]).tolist())
        yield preset, fit, labels, table, table / labels, table / (fit + labels)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--image", help="a photograph; by default the largest in the data's folder large")
    options.add_argument("--megapixels", type=float, default=24, help="the size that it is brought to")
    options.add_argument("--seconds", type=float, default=3, help="of each drag")
    options.add_argument("--repeats", type=int, default=5)
    arguments = options.parse_args()
    photographs = (arguments.data / "large").glob("*.jpg")
    path = arguments.image or max(photographs, key=lambda each: math.prod(Image.open(each).size))
    with Image.open(path) as picture:
        scale = math.sqrt(arguments.megapixels * 1e6 / math.prod(picture.size))
        pixels = np.asarray(picture.convert("RGB").resize([round(side * scale) for side in picture.size]))
    print(f"{path}, {pixels.shape[1]} x {pixels.shape[0]}, {CLUSTERS} clusters")

    tune_process()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as preferences:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, preferences)
        print_table(
            ("preset", "line", "profiles painted a second", "longest wait, ms"),
            frame_rates(pixels, arguments.seconds),
        )
    application.shutdown()
    print_table(
        ("preset", "fit, s", "labels, s", "table, s", "table / labels", "table / (fit + labels)"),
        table_times(pixels, arguments.repeats),
    )


if __name__ == "__main__":
    main()
