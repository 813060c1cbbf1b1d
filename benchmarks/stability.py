"""How often a harmless change to an image moves over a tenth of its labels, or changes the automatic count.

Classes are first matched one to one, so a change of their order does not count.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import parser, print_table
from benchmarks.datasets import REAL_MICROGRAPHS, labelled
from fcm_seg import read_image, segment

MOVED = 0.1
PHOTOGRAPH_CLASSES = 4
METHODS = {
    "classes": {"preset": "classes"},
    "regions": {"preset": "regions"},
    "textbook": {"preset": "plain", "position_weight": 0},
}


def same(values: np.ndarray) -> np.ndarray:
    return values


def stored_like(values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return values.round().clip(0, np.iinfo(pixels.dtype).max).astype(pixels.dtype)


def with_noise(pixels: np.ndarray) -> np.ndarray:
    """Grey stored as RGB stays grey."""
    shape = pixels.shape if np.ptp(pixels, axis=2).any() else (*pixels.shape[:2], 1)
    return stored_like(pixels + np.random.default_rng(0).normal(size=shape), pixels)


class Change(NamedTuple):
    of_pixels: Callable[[np.ndarray], np.ndarray]
    of_labels: Callable[[np.ndarray], np.ndarray] = same
    seed: int = 0


CHANGES = {
    "mirror": Change(np.fliplr, np.fliplr),
    "crop": Change(lambda pixels: pixels[1:, 1:], lambda labels: labels[1:, 1:]),
    "seed": Change(same, seed=1),
    "exposure": Change(lambda pixels: stored_like(pixels * 0.95, pixels)),
    "noise": Change(with_noise),
}


def share_moved(before: np.ndarray, after: np.ndarray) -> float:
    size = int(max(before.max(), after.max())) + 1
    shared = np.bincount((before.astype(np.intp) * size + after).ravel(), minlength=size**2).reshape(size, -1)
    return 1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / before.size


def flips(pixels: np.ndarray, clusters: int | None, method: str) -> list[bool]:
    """For each change: whether the labels moved or, without `clusters`, whether the count did."""
    before = segment(pixels, clusters, **METHODS[method])
    found = []
    for change in CHANGES.values():
        after = segment(change.of_pixels(pixels), clusters, seed=change.seed, **METHODS[method])
        if clusters:
            found.append(share_moved(change.of_labels(before.labels), after.labels) > MOVED)
        else:
            found.append(before.numbers != after.numbers)
    return found


def images(data: Path, kind: str, split: str) -> Iterator[tuple[np.ndarray, int]]:
    """Pixels, and their number of classes."""
    if kind == "photographs":
        for path in sorted((data / "bsds" / split).glob("*.jpg")):
            yield read_image(path).pixels, PHOTOGRAPH_CLASSES
    else:
        for name in ("nuclei", "wbc", *REAL_MICROGRAPHS):
            yield from ((each.pixels, each.classes) for each in labelled(data, name))


def rows(data: Path, methods: Iterable[str], kinds: Iterable[str], split: str) -> Iterator[list[object]]:
    for kind in kinds:
        cases = list(images(data, kind, split))
        for method in methods:
            for what in "labels", "count":
                found = np.array(
                    [flips(each, count if what == "labels" else None, method) for each, count in cases]
                )
                yield [kind, len(cases), method, what, *found.sum(axis=0), f"{found.mean():.1%}"]


def main() -> None:
    options = parser(__doc__)
    kinds = ("micrographs", "photographs")
    options.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    options.add_argument("--split", choices=("val", "train"), default="val", help="train was tuned on")
    arguments = options.parse_args()
    print_table(
        ["images", "number", "method", "what changes", *CHANGES, "all"],
        rows(arguments.data, arguments.methods, arguments.kinds, arguments.split),
    )


if __name__ == "__main__":
    main()
