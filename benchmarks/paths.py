"""Every preset, depth, variant and export kind through Python, the command line and the window.

Each is set against its floor: decoding the file, one bare FCM pass over every pixel, and encoding what it
writes. The pictures are mirrored tilings of a stained section that nothing was tuned on.

    xvfb-run -a python -m benchmarks.paths
"""

import argparse
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from fcm_seg.ui import MainWindow
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication
from skimage import data, measure

from benchmarks.common import print_table, seconds
from benchmarks.window import ONE_CACHED_CALL, response
from fcm_seg import Segmentation, Settings, read_image, segment
from fcm_seg.clustering.descent import pass_over
from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.files.kinds import KINDS
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.settings import PRESETS
from fcm_seg.threads import run_parallel

# One change at a time from RGB, `classes`, 5 clusters and m = 2.
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "RGB": ("rgb", {}),
    "grey": ("grey", {}),
    "16-bit": ("deep", {}),
    "8 channels": ("eight", {}),
    "2 clusters": ("rgb", {"clusters": 2}),
    "20 clusters": ("rgb", {"clusters": 20}),
    "automatic count": ("rgb", {"clusters": None}),
    "m = 1.5": ("rgb", {"fuzziness": 1.5}),
    "Gustafson-Kessel": ("rgb", {"method": "gustafson-kessel"}),
    "lighting on": ("rgb", {"lighting": "on"}),
    "clean-up": ("rgb", {"speck_size": 20, "hole_size": 20}),
    "plain": ("rgb", {"preset": "plain"}),
    "regions": ("rgb", {"preset": "regions"}),
    "regions, 20 clusters": ("rgb", {"preset": "regions", "clusters": 20}),
}
timed = partial(seconds, repeats=3)


@cache
def picture(folder: Path, kind: str, megapixels: float) -> Path:
    width = round((megapixels * 1.5e6) ** 0.5)
    height = width * 2 // 3
    rgb = np.pad(data.immunohistochemistry(), [(0, height), (0, width), (0, 0)], "symmetric")[:height, :width]
    path = folder / f"{kind}-{megapixels}.{'jpg' if kind in ('rgb', 'grey') else 'tif'}"
    if path.suffix == ".jpg":
        path.write_bytes(
            imagecodecs.jpeg8_encode(np.ascontiguousarray(rgb if kind == "rgb" else rgb[..., 0]))
        )
        return path
    deep = rgb[..., [0] if kind == "deep" else [0, 1, 2, 0, 1, 2, 0, 1]] * np.uint16(15)
    deep += np.random.default_rng(0).integers(60, size=deep.shape, dtype=np.uint16)
    layout = {"photometric": "minisblack", "planarconfig": "contig" if kind == "eight" else None}
    tifffile.imwrite(path, deep.squeeze(), compression="zlib", compressionargs={"level": 1}, **layout)
    return path


def decode(path: Path) -> np.ndarray:
    return tifffile.imread(path) if path.suffix == ".tif" else imagecodecs.jpeg8_decode(path.read_bytes())


def one_pass(result: Segmentation) -> float:
    """Seconds for the solver's own pass, were every pixel's features already in memory."""
    few, prototypes = result.training.points, result.model.prototypes
    options = FitOptions(fuzziness=prototypes.fuzziness, method=prototypes.method, max_iterations=1)
    fitted = fit(few, len(prototypes.centres), options, start=prototypes.centres)
    points = np.tile(few, -(-result.labels.size // few.shape[1]))[:, : result.labels.size].copy()
    return timed(partial(pass_over(fitted.variant, points, None), fitted.last.state, prototypes.fuzziness))


def encoding(folder: Path) -> float:
    """Seconds for libpng and libdeflate, at their fastest and on all cores, to pack a folder's pictures."""
    jobs = [
        partial(imagecodecs.png_encode, imagecodecs.imread(path), level=1) for path in folder.rglob("*.png")
    ]
    for path in folder.rglob("*.tif"):
        jobs += [partial(imagecodecs.deflate_encode, page, level=1) for page in tifffile.imread(path)]
    return seconds(partial(run_parallel, lambda job: job(), jobs), 1, warm=False)


def interfaces(folder: Path, megapixels: float) -> Iterator[tuple[object, ...]]:
    start_up = timed(partial(subprocess.check_output, [sys.executable, "-c", ONE_CACHED_CALL]))
    window = MainWindow()
    window.resize(1366, 768)
    window.show()

    def row(name: str, path: Path, settings: dict[str, Any]) -> tuple[object, ...]:
        floor = timed(partial(decode, path)) + one_pass(segment(read_image(path), **settings))
        python = timed(lambda: segment(read_image(path), **settings).labels)
        options = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items() if value]
        with tempfile.TemporaryDirectory(dir=folder) as outputs:
            command = [sys.executable, "-m", "fcm_seg", "segment", path, "--quiet", *options, "-o"]
            turns = iter(range(9))
            whole = timed(lambda: subprocess.check_call([*command, f"{outputs}/{next(turns)}"]))
            command_floor = start_up + floor + encoding(Path(outputs, "0"))

        def show() -> None:
            response(
                window,
                lambda: window.opener.open_document(Document(read_image(path), Settings.of(**settings))),
            )

        shown = timed(show)
        return (
            name,
            1e3 * floor,
            1e3 * python,
            python / floor,
            whole,
            whole / command_floor,
            1e3 * shown,
            shown / floor,
        )

    for name, (kind, changes) in CASES.items():
        yield row(name, picture(folder, kind, megapixels), {"clusters": 5} | changes)
    window.close()


def exports(folder: Path, megapixels: float) -> Iterator[tuple[object, ...]]:
    result = segment(read_image(picture(folder, "rgb", megapixels)), 5)
    passing = one_pass(result)

    def row(kind: str, target: Path) -> tuple[object, ...]:
        taken = seconds(lambda: result.model.apply(result.image).export(target, [kind], overwrite=True), 1)
        floor = passing + encoding(target)
        if kind == "objects":
            floor += seconds(partial(measure.label, result.labels), 1)
        return kind, 1e3 * floor, 1e3 * taken, taken / floor

    for kind in KINDS:
        with tempfile.TemporaryDirectory(dir=folder) as target:
            yield row(kind, Path(target))


def growth(folder: Path, megapixels: float) -> Iterator[tuple[object, ...]]:
    def cost(size: float, preset: str) -> np.ndarray:
        def work() -> None:
            solve(
                Document(read_image(picture(folder, "rgb", size)), Settings.of(preset, clusters=5))
            ).whole_labels()

        taken = timed(work)
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([taken, peak])

    for preset in PRESETS:
        yield preset, *(cost(megapixels, preset) / cost(megapixels / 10, preset))


PARTS = {
    "interfaces": (
        interfaces,
        ("floor, ms", "Python, ms", "/ floor", "command, s", "/ its floor", "window settled, ms", "/ floor"),
    ),
    "exports": (exports, ("floor, ms", "export, ms", "/ floor")),
    "growth": (growth, ("time / that of a tenth", "memory / that of a tenth")),
}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options.add_argument("--megapixels", nargs="+", type=float, default=(0.05, 2, 24))
    arguments = options.parse_args()
    application = QApplication([])
    with tempfile.TemporaryDirectory() as name:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, name)
        for part in arguments.parts:
            rows, header = PARTS[part]
            for megapixels in arguments.megapixels[-1:] if part == "growth" else arguments.megapixels:
                print_table((f"{megapixels:g} MP", *header), rows(Path(name), megapixels))
    application.quit()


if __name__ == "__main__":
    main()
