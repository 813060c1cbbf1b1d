"""Cut-outs against measured alpha, beside pymatting's closed-form matting, and at 24 megapixels."""

import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import parser, print_table
from fcm_seg import segment

PRESETS = "classes", "regions"


def exported(pixels: np.ndarray, marks: np.ndarray, preset: str) -> tuple[np.ndarray, np.ndarray, float]:
    """Class 2's alpha and mask, and the seconds from the pixels to every class's cut-out on disk."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = segment(pixels, preset=preset, marks=marks)
        result.export(folder, "cutouts", file_format="png")
        seconds = time.perf_counter() - start
        return np.array(Image.open(Path(folder) / "cutout_02.png"))[..., 3] / 255, result.labels == 2, seconds


def alphamatting(data: Path) -> Iterator[Callable[[str], np.ndarray]]:
    """For each image, a reader of its files by their suffixes."""
    for path in sorted((data / "real" / "alphamatting").glob("GT??.png")):
        yield lambda suffix, path=path: np.array(Image.open(path.with_stem(path.stem + suffix)))


def halves(rows: list[tuple[float, ...]]) -> Iterator[tuple[str, np.ndarray]]:
    """Column sums. The constants were set on every second image, from the first on."""
    for name, part in (("tuned on", rows[::2]), ("held out", rows[1::2]), ("all", rows)):
        yield name, np.sum(part, axis=0)


def from_trimaps(data: Path) -> Iterator[tuple[object, ...]]:
    from pymatting import estimate_alpha_cf

    rows: dict[str, list[tuple[float, ...]]] = {preset: [] for preset in PRESETS}
    for index, read in enumerate(alphamatting(data)):
        pixels, trimap, truth = read(""), read("_trimap"), read("_alpha") / 255
        marks = np.select([trimap == 0, trimap == 255], [1, 2]).astype(np.uint8)
        for _ in range(2 if index == 0 else 1):  # the first run loads the compiled code
            start = time.perf_counter()
            peer = np.abs(estimate_alpha_cf(pixels / 255, trimap / 255) - truth).sum()
            peer_seconds = time.perf_counter() - start
            own = {preset: exported(pixels, marks, preset) for preset in PRESETS}
        for preset, (alpha, _, seconds) in own.items():
            rows[preset].append((np.abs(alpha - truth).sum(), peer, seconds, peer_seconds))
    for preset in PRESETS:
        for name, (error, peer, seconds, peer_seconds) in halves(rows[preset]):
            yield (
                preset,
                name,
                error / 1e3,
                peer / 1e3,
                error / peer,
                seconds,
                peer_seconds,
                peer_seconds / seconds,
            )


def from_strokes(data: Path) -> Iterator[tuple[object, ...]]:
    for marks, preset in product(("strokes", "few"), PRESETS):
        rows = []
        for read in alphamatting(data):
            alpha, mask, _ = exported(read(""), read(f"_{marks}"), preset)
            rows.append(tuple(np.abs(each - read("_alpha") / 255).sum() / 1e3 for each in (alpha, mask)))
        for name, (error, hard) in halves(rows):
            yield marks, preset, name, error, hard, error / hard


def crisp_objects(data: Path) -> Iterator[tuple[object, ...]]:
    for scribbles in ("scribbles1", "scribbles2"):
        rows = []
        for path in sorted((data / "objects").glob("*.[jp][pn]g")):
            known = np.load(path.with_suffix(".npz"))
            alpha, mask, _ = exported(np.array(Image.open(path).convert("RGB")), known[scribbles], "regions")
            errors = (np.abs(1.0 * each - known["mask"]) for each in (alpha, alpha > 0.5, mask))
            rows.append(tuple(each[~known["ignore"]].sum() / 1e3 for each in errors))
        for name, sums in halves(rows):
            yield scribbles, name, *sums


def enlarged(data: Path) -> Iterator[tuple[object, ...]]:
    read = list(alphamatting(data))[1]  # a doll's hair
    for size in ((2192, 2740), (4384, 5480)):
        pixels = np.array(Image.fromarray(read("")).resize(size, Image.Resampling.BICUBIC))
        marks = np.array(Image.fromarray(read("_strokes")).resize(size, Image.Resampling.NEAREST))
        seconds = min(exported(pixels, marks, "regions")[2] for _ in range(2))
        with tempfile.TemporaryDirectory() as folder:
            result = segment(pixels, preset="regions", marks=marks)
            tracemalloc.start()
            result.export(folder, "cutouts", file_format="png")
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        yield marks.size / 1e6, seconds, peak / 1e6


TABLES = {
    "trimaps": (
        from_trimaps,
        (
            "preset",
            "images",
            "error",
            "closed form",
            "ratio (target 0.9)",
            "s",
            "closed form, s",
            "speed (5x)",
        ),
    ),
    "strokes": (from_strokes, ("marks", "preset", "images", "error", "the hard mask's", "ratio")),
    "objects": (crisp_objects, ("marks", "images", "error", "alpha above 0.5", "the hard mask")),
    "large": (enlarged, ("megapixels", "s", "peak MB")),
}

if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    arguments = options.parse_args()
    print("Errors are summed absolute differences of alpha, in thousands of pixels.")
    for rows_of, header in map(TABLES.__getitem__, arguments.tables):
        print_table(header, rows_of(arguments.data))
