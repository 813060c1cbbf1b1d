"""How quickly the window answers, on a 24-megapixel photograph and for every preset.

Run it with a display, or under xvfb-run: python -m benchmarks.window
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from fcm_seg.ui import MainWindow, dialogs
from fcm_seg.ui.process import tune_process
from fcm_seg.ui.widgets import paint_now
from PIL import Image
from PySide6.QtCore import QEventLoop, QPointF, QSettings, Qt, QTimer, SignalInstance
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDoubleSpinBox

from benchmarks.common import parser, print_table, seconds
from fcm_seg import segment
from fcm_seg.settings import PRESETS

_LAUNCH = """
import sys, time
from fcm_seg.ui import MainWindow, launch
show = MainWindow.show
def watched(window):
    from PySide6.QtCore import QTimer
    QTimer.singleShot(0, lambda: print(time.time(), flush=True))
    window.resultShown.connect(lambda: (print(time.time(), flush=True), window.close()))
    show(window)
MainWindow.show = watched
launch.run(None)
"""
ONE_CACHED_CALL = """
import time, numpy
from fcm_seg.measuring.table import count_labels
count_labels(numpy.zeros(1, numpy.uint8), 1)
print(time.time())
"""


def launch_times(script: str, folder: Path, **environment: str) -> list[float]:
    """Seconds from starting a process to each time that it prints."""
    began = time.time()
    environment = os.environ | {"XDG_CONFIG_HOME": str(folder)} | environment
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or every launch would compile the source
    ended = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    return [float(line) - began for line in ended.stdout.split()]


def launches(folder: Path, repeats: int) -> Iterator[tuple[object, ...]]:
    floor = min(launch_times(ONE_CACHED_CALL, folder)[0] for _ in range(repeats + 1))
    shown, result = map(
        median, zip(*(launch_times(_LAUNCH, folder)[:2] for _ in range(repeats)), strict=True)
    )
    yield "launch to window", shown, 1
    yield "launch to first result", result, floor + 1.5
    cache = str(folder / "kernels")
    yield "the same, compiling", launch_times(_LAUNCH, folder, NUMBA_CACHE_DIR=cache)[1], 15


class Stalls:
    """The longest that the event loop kept a timer waiting, in milliseconds."""

    def __init__(self) -> None:
        self._timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def during(self, work: Callable[[], object]) -> float:
        self._last, self._longest = time.perf_counter(), 0.0
        self._timer.start()
        work()
        self._timer.stop()
        return 1000 * self._longest

    def _tick(self) -> None:
        now = time.perf_counter()
        self._last, self._longest = now, max(self._longest, now - self._last)


def wait_for(signal: SignalInstance, condition: Callable[[], object] = lambda: True) -> None:
    loop = QEventLoop()
    connection = signal.connect(lambda: condition() and loop.quit())
    loop.exec()
    loop.disconnect(connection)


def settle(window: MainWindow) -> None:
    def is_idle() -> bool:
        return not window.jobs.is_busy() and window.renderer.is_settled

    if not is_idle():
        wait_for(window.jobs.changed, is_idle)


def response(window: MainWindow, act: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds until every pane is repainted, and from then until pictures and table are settled."""
    began = time.perf_counter()
    act()
    wait_for(window.resultShown)
    paint_now(window)
    shown = time.perf_counter()
    settle(window)
    return 1000 * (shown - began), 1000 * (time.perf_counter() - shown)


def stroke(window: MainWindow, number: int, height: float) -> tuple[float, float]:
    window.commands[f"class_{number}"].trigger()
    canvas, bounds = window.board.image.canvas, window.viewport.bounds
    places = [QPointF(bounds.width() * share / 40, bounds.height() * height) for share in range(10, 30)]
    positions = [canvas.transform.map(place).toPoint() for place in places]
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=positions[0])
    for position in positions:
        QTest.mouseMove(canvas, position)
    settle(window)
    return response(window, lambda: QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=positions[-1]))


def measure(path: Path, preset: str, clusters: int, folder: Path, repeats: int) -> tuple[object, ...]:
    window, stalls = MainWindow(), Stalls()
    window.resize(1366, 768)
    window.show()
    QTest.qWait(200)
    window.session.change_settings("preset", preset=preset, clusters=clusters)
    response(window, lambda: window.open(path))  # loads the kernels
    change = window.session.change_settings
    changes: list[tuple[float, float]] = []
    position = window.findChild(QDoubleSpinBox, "position_weight")

    def use() -> None:
        response(window, lambda: window.open(path))
        response(window, partial(change, "count", clusters=clusters, preset=preset, seed=1))
        for _ in range(repeats):
            changes.append(response(window, lambda: position.setValue(position.value() + 0.05)))
        window.commands["export_masks"].trigger()
        settle(window)

    dialogs.choose_folder = lambda *_: folder / f"{preset}-{clusters}"
    dialogs.ask = lambda *_: "Discard"
    stall = stalls.during(use)
    image, settings = window.session.result.image, window.session.settings
    labelling = 1000 * seconds(
        lambda: segment(image, clusters, preset, position_weight=settings.position_weight).labels, repeats
    )
    strokes = [
        stroke(window, 1 + turn % 2, 0.2 + 0.6 * (turn % 2) + turn / 100)[0] for turn in range(repeats + 2)
    ]
    window.close()
    shown, settled = map(median, zip(*changes, strict=True))
    return preset, clusters, shown, settled, settled / labelling, median(strokes), stall


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--megapixels", type=float, default=24)
    options.add_argument("--clusters", nargs="+", type=int, default=(5, 10, 20))
    options.add_argument("--repeats", type=int, default=5)
    options.add_argument("--no-launches", action="store_true", help="skip the launch times")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tune_process()
        application = QApplication([])
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, name)
        width = round((arguments.megapixels * 1.5e6) ** 0.5)
        with Image.open(min((arguments.data / "large").glob("*.jpg"))) as photograph:
            photograph.resize((width, width * 2 // 3)).save(folder / "photograph.jpg", quality=92)
        print_table(
            (
                "preset",
                "classes",
                "control to panes, ms (50)",
                "then settled, ms",
                "settled / labels (1.3)",
                "stroke to panes, ms (150)",
                "longest stall, ms (50)",
            ),
            (
                measure(folder / "photograph.jpg", preset, clusters, folder, arguments.repeats)
                for clusters in arguments.clusters
                for preset in PRESETS
            ),
        )
        if not arguments.no_launches:
            print_table(("measure", "seconds", "target"), launches(folder, arguments.repeats))
        application.quit()


if __name__ == "__main__":
    main()
