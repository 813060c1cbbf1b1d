"""Quality of the `regions` preset on BSDS500 and on scribbled objects, with the peers beside it."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from sklearn.cluster import KMeans

from benchmarks.common import parser, print_table, seconds
from fcm_seg import read_image, segment

COUNTS = range(2, 7)
LARGE = 12e6
Method = Callable[[np.ndarray], list[np.ndarray]]  # the label images of which the best is scored


def region_scores(labels: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """PRI, covering and VI in bits, each averaged over the annotators."""
    scores = []
    for truth in truths:
        regions = int(truth.max()) + 1
        pairs = labels.astype(np.intp).ravel() * regions + truth.ravel()
        joint = np.bincount(pairs, minlength=(int(labels.max()) + 1) * regions).reshape(-1, regions)
        ours, theirs, total = joint.sum(axis=1), joint.sum(axis=0), labels.size
        disagreements = (ours**2).sum() + (theirs**2).sum() - 2 * (joint**2).sum()
        overlaps = joint / np.maximum(ours[:, np.newaxis] + theirs - joint, 1)
        information = 2 * _bits(joint) - _bits(ours) - _bits(theirs)
        scores.append(
            (1 - disagreements / (total * (total - 1)), overlaps.max(axis=0) @ theirs / total, information)
        )
    return np.mean(scores, axis=0)


def _bits(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return -float(shares @ np.log2(shares))


def enlarged(values: np.ndarray, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    factor = (LARGE / (values.shape[0] * values.shape[1])) ** 0.5
    return cv2.resize(values, None, fx=factor, fy=factor, interpolation=interpolation)


def shrunk(labels: np.ndarray, like: np.ndarray) -> np.ndarray:
    """The labels at the middles of the pixels of `like`, where the truth is known."""
    return cv2.resize(labels, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def k_means(pixels: np.ndarray, count: int) -> np.ndarray:
    points = pixels.reshape(-1, 3).astype(np.float32)
    return KMeans(count, random_state=0).fit(points).labels_.reshape(pixels.shape[:2])


def grab_cut(pixels: np.ndarray, marks: np.ndarray) -> np.ndarray:
    cv2.setRNGSeed(0)
    mask = np.array([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD], np.uint8)[marks]
    cv2.grabCut(pixels.copy(), mask, None, np.zeros((1, 65)), np.zeros((1, 65)), 5, cv2.GC_INIT_WITH_MASK)
    return np.isin(mask, (cv2.GC_FGD, cv2.GC_PR_FGD))


def regions(pixels: np.ndarray, count: int | None = None, marks: np.ndarray | None = None) -> np.ndarray:
    return segment(pixels, count, "regions", marks=marks).labels


def at_every_count(pixels: np.ndarray, large: bool = False) -> list[np.ndarray]:
    first = segment(enlarged(pixels) if large else pixels, COUNTS[0], "regions")
    others = [segment(first.image, count, "regions") for count in COUNTS[1:]]
    return [shrunk(each.labels, pixels) for each in (first, *others)]


def blind_grid(pixels: np.ndarray) -> list[np.ndarray]:
    rows, columns = np.indices(pixels.shape[:2])
    return [rows * 4 // pixels.shape[0] * 4 + columns * 4 // pixels.shape[1]]


def bsds_rows(paths: list[Path], every: int) -> Iterator[tuple[object, ...]]:
    methods: dict[str, tuple[Method, int]] = {
        "blind 4 x 4 grid": (blind_grid, 1),
        "scikit-learn KMeans, best count": (lambda pixels: [k_means(pixels, count) for count in COUNTS], 1),
        "regions, best count": (at_every_count, 1),
        "regions, automatic count": (lambda pixels: [regions(pixels)], 1),
        "regions, best count, a subset": (at_every_count, every),
        "regions, best count, the subset at 12 MP": (lambda pixels: at_every_count(pixels, True), every),
        "regions, automatic count, the subset": (lambda pixels: [regions(pixels)], every),
        "regions, automatic count, the subset at 12 MP": (
            lambda pixels: [shrunk(regions(enlarged(pixels)), pixels)],
            every,
        ),
    }
    for name, (method, stride) in methods.items():
        best = []
        for path in paths[::stride]:
            truths = np.load(path.with_suffix(".npz"))["segs"]
            scores = [region_scores(labels, truths) for labels in method(read_image(path).pixels)]
            best.append(max(scores, key=lambda each: each[0]))
        yield name, len(best), *np.mean(best, axis=0).round(3)


def object_rows(paths: list[Path]) -> Iterator[tuple[object, ...]]:
    for scribbles in "scribbles1", "scribbles2":
        overlaps = []
        for path in paths:
            pixels, truth = read_image(path).pixels, np.load(path.with_suffix(".npz"))
            marks, mask, scored = truth[scribbles], truth["mask"], ~truth["ignore"]
            large = regions(enlarged(pixels), marks=enlarged(marks, cv2.INTER_NEAREST_EXACT))
            found = grab_cut(pixels, marks), regions(pixels, marks=marks) == 2, shrunk(large, pixels) == 2
            overlaps.append([(each & mask)[scored].sum() / (each | mask)[scored].sum() for each in found])
        for part, chosen in ("tuning half", overlaps[::2]), ("other half", overlaps[1::2]), ("all", overlaps):
            peer, ours, large = np.mean(chosen, axis=0)
            yield scribbles, part, len(chosen), *np.round([peer, ours, large, (1 - ours) / (1 - peer)], 3)


def timing_rows(photographs: list[Path], objects: list[Path]) -> Iterator[tuple[object, ...]]:
    def on_photograph(path: Path) -> tuple[float, float]:
        pixels = read_image(path).pixels
        return seconds(lambda: k_means(pixels, 4), 3), seconds(lambda: regions(pixels, 4), 3)

    def on_object(path: Path) -> tuple[float, float]:
        pixels, marks = read_image(path).pixels, np.load(path.with_suffix(".npz"))["scribbles2"]
        peer = seconds(lambda: grab_cut(pixels, marks), 1, warm=False)
        return peer, seconds(lambda: regions(pixels, marks=marks), 3)

    for name, timed, paths in (
        ("BSDS image, 4 clusters, against scikit-learn KMeans", on_photograph, photographs),
        ("scribbles2, against OpenCV GrabCut", on_object, objects),
    ):
        peer, ours = np.mean([timed(path) for path in paths], axis=0)
        yield name, 1000 * peer, 1000 * ours, peer / ours


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--split", choices=("val", "train"), default="val", help="train was tuned on")
    options.add_argument("--images", type=int, help="only the first few images of each set")
    options.add_argument("--tables", nargs="+", choices=("bsds", "objects", "timing"))
    arguments = options.parse_args()
    tables = arguments.tables or ("bsds", "objects", "timing")
    photographs = sorted((arguments.data / "bsds" / arguments.split).glob("*.jpg"))[: arguments.images]
    objects = sorted((arguments.data / "objects").glob("*.[jp][pn]g"))[: arguments.images]
    if "bsds" in tables:
        print_table(
            (f"BSDS500 {arguments.split}", "images", "PRI", "covering", "VI"), bsds_rows(photographs, 2)
        )
    if "objects" in tables:
        columns = "GrabCut IoU", "regions IoU", "regions IoU at 12 MP", "error against GrabCut's"
        print_table(("marks", "part", "images", *columns), object_rows(objects))
    if "timing" in tables:
        columns = "peer, ms", "regions, ms", "times as fast"
        print_table(("array to labels", *columns), timing_rows(photographs[::5], objects))


if __name__ == "__main__":
    main()
