"""A gigapixel slide in the window: the first result, memory, panning, strokes, and the exact fractions.

Run it with a display, or under xvfb-run: python -m benchmarks.slides
The slides take 260 MB, and are kept in --folder if that is given.
"""

import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.common import parser, print_table
from benchmarks.slide_files import SIDE, SPOTS, slides_in

_HEADER = (
    *("slide", "first result, s (3)", "peak memory, MB (1500)", "first estimate, s", "exact fractions, s"),
    *("longest stall in a pan, ms", "settled at 100%, s", "stroke with texture, s", "peak with texture, MB"),
)


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    """So that each has its own peak of memory, and nothing decoded beforehand."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def in_the_window(path: Path) -> list[object]:
    from fcm_seg.ui import MainWindow
    from fcm_seg.ui.process import tune_process
    from PySide6.QtCore import QEventLoop, QPointF, QTimer
    from PySide6.QtWidgets import QApplication

    from benchmarks.window import Stalls, settle, wait_for
    from fcm_seg.segmentation.drawing import Stroke
    from fcm_seg.segmentation.edits import add_mark

    def until(signal: Any, condition: Callable[[], object] = lambda: True) -> float:
        wait_for(signal, condition)
        return time.perf_counter() - began

    def pan() -> None:
        for density in (1 / 30, 1 / 6, 1):
            window.board.centre_on(SIDE / 2, SIDE / 2, density)
            for _ in range(60):
                window.viewport.look_at(window.viewport.centre + QPointF(9, 4) / density)
                QTimer.singleShot(16, (loop := QEventLoop()).quit)
                loop.exec()

    tune_process()
    _application = QApplication([])
    window = MainWindow()
    window.resize(1500, 900)
    window.show()
    window.opener.open_sample()  # as at any launch
    settle(window)

    began = time.perf_counter()
    window.open(path)
    first, fractions = until(window.resultShown), window.fractions
    estimated = until(fractions.changed, lambda: "±" in fractions.text(1))
    exact, peak = until(fractions.changed, lambda: fractions.rows), peak_megabytes()

    window.session.change_settings("clusters", clusters=3)  # so that a survey runs behind the pan
    wait_for(window.resultShown)
    stall = Stalls().during(pan)
    began = time.perf_counter()
    window.board.centre_on(*SPOTS[1], 1)
    jump = until(window.renderer.settled)

    window.viewport.fit()
    for number, (x, y) in enumerate(SPOTS, 1):
        stroke, began = Stroke(number, ((x - 600, y - 300), (x + 600, y + 300)), 100), time.perf_counter()
        window.session.change("mark", lambda document, stroke=stroke: add_mark(document, stroke))  # type: ignore[misc]
        taught = until(window.resultShown)
    wait_for(fractions.changed, lambda: window.renderer.survey and window.renderer.survey.share > 0.02)
    window.jobs.close()
    return [first, peak, estimated, exact, stall, jump, taught, peak_megabytes()]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--folder", type=Path, help="where the slides are, or are to be made")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_DATA_HOME"] = scratch
        slides = in_new_process(slides_in, arguments.folder or Path(scratch), arguments.data)
        print_table(_HEADER, ([name, *in_new_process(in_the_window, path)] for name, path in slides.items()))


if __name__ == "__main__":
    main()
