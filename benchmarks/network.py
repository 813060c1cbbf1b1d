"""What `network=True` adds: from strokes, across images and without marks. It needs the extra `network`.

Constants were set with the real sets, the first half of the blood cells and BSDS's training images in view.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import parser, print_table, seconds
from benchmarks.datasets import labelled, marks_of
from benchmarks.quality_classes import Case, dice
from benchmarks.quality_regions import COUNTS, region_scores
from benchmarks.scores import matched_accuracy, mean_iou
from benchmarks.studies import SCORING, TUNING, splits, study_of
from benchmarks.teaching import SETS, large_image
from fcm_seg import read_image, segment, teach

_BOTH = False, True


def stroke_rows(data: Path) -> Iterator[tuple[object, ...]]:
    def on_one(name: str, network: bool) -> float:
        scores = [
            mean_iou(segment(x.pixels, marks=marks_of(data, name, x), network=network).labels, x.truth)
            for x in labelled(data, name)
        ]
        return float(np.mean(scores))

    def across(name: str, network: bool) -> float:
        if name not in TUNING + SCORING:
            return np.nan
        few, rest = next(splits(study_of(data, name), 1))
        model = teach([(x.pixels, marks_of(data, name, x)) for x in few], network=network)
        return float(np.mean([mean_iou(model.apply(x.pixels).labels, x.truth) for x in rest]))

    rows = []
    for name in SETS:
        rows.append([score(name, network) for score in (on_one, across) for network in _BOTH])
        yield name, *np.round(rows[-1], 3)
    yield "mean", *np.nanmean(rows, axis=0).round(3)


def unmarked_rows(data: Path) -> Iterator[tuple[object, ...]]:
    def mosaics(network: bool) -> list[float]:
        return [
            matched_accuracy(segment(x.pixels, 5, "textures", network=network).labels, x.truth)
            for x in labelled(data, "outex_mosaics")
        ]

    def cells(network: bool) -> np.ndarray:
        scores = [
            dice(segment(x.pixels, 3, network=network).labels - 1, Case(x.pixels, x.truth - 1), 3).mean()
            for x in labelled(data, "wbc")
        ]
        return np.reshape(scores, (-1, 2))

    def photographs(network: bool) -> Iterator[np.ndarray]:
        for path in sorted((data / "bsds" / "val").glob("*.jpg")):
            image, truths = read_image(path), np.load(path.with_suffix(".npz"))["segs"]
            found = (segment(image, count, "regions", network=network).labels for count in COUNTS)
            yield max((region_scores(labels, truths) for labels in found), key=lambda each: each[0])

    for title, scores in (
        ("outex_mosaics, textures: pixel accuracy", mosaics),
        ("blood cells, classes: Dice of each half", cells),
        ("BSDS, regions, best count: PRI, covering, VI", photographs),
    ):
        yield title, *(np.mean(list(scores(network)), axis=0).round(3) for network in _BOTH)


def time_rows(data: Path) -> Iterator[tuple[object, ...]]:
    def row(megapixels: float) -> tuple[object, ...]:
        pixels, marks = large_image(data, "colour", megapixels)
        # Upside down, or the network's answers would be kept for the run that is timed.
        segment(pixels[::-1], marks=marks[::-1], network=True)
        first = seconds(lambda: segment(pixels, marks=marks, network=True).labels, 1, warm=False)
        image = segment(pixels, marks=marks, network=True).image
        again = (seconds(lambda on=each: segment(image, marks=marks, network=on)) for each in _BOTH)
        return megapixels, first, *(1000 * each for each in again)

    return map(row, (1, 24))


def main() -> None:
    tables = {
        "strokes": (stroke_rows, ("mean IoU", "one image", "network", "taught on three", "network")),
        "unmarked": (unmarked_rows, ("unmarked", "default", "network")),
        "time": (time_rows, ("MP", "marks to labels, s", "a further fit without, ms", "with, ms")),
    }
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", choices=tables, default=tables)
    arguments = options.parse_args()
    for rows, header in map(tables.get, arguments.tables):
        print_table(header, rows(arguments.data))


if __name__ == "__main__":
    main()
