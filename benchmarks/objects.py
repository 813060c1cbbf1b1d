"""Counting objects: how well touching ones are separated, how fast, and in how much memory.

python -m benchmarks.objects --tables quality speed memory
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage, sparse
from skimage.measure import regionprops_table
from skimage.morphology import local_maxima
from skimage.segmentation import watershed

from benchmarks.common import parser, print_table
from benchmarks.datasets import labelled
from benchmarks.strokes import generate_strokes
from fcm_seg import Segmentation, segment
from fcm_seg.measuring.objects import object_table
from fcm_seg.objects.counting import Counting
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve

SETS = ("nuclei", "tio2_particles", "monuseg")
BASIC = ("area", "centroid", "axis_major_length", "axis_minor_length", "orientation", "intensity_mean")
FURTHER = ("perimeter_crofton", "solidity", "feret_diameter_max", "intensity_std")
# Its own high-water mark, since ru_maxrss starts from the parent's.
IN_A_NEW_PROCESS = """
import pathlib, sys, time
from fcm_seg import read_image, segment
start = time.perf_counter()
count = segment(read_image(sys.argv[1]), 2).objects(2, split=True).max()
status = pathlib.Path("/proc/self/status").read_text()
print(count, time.perf_counter() - start, status.split("VmHWM:")[1].split()[0])
"""


def taught(data: Path, name: str) -> Iterator[tuple[Segmentation, np.ndarray]]:
    """Each image's result from eight strokes a class, and its true objects."""
    for each in labelled(data, name):
        if name == "nuclei":
            truth, marks = (
                np.load(data / name / f"{each.name}.npz")["instances"],
                generate_strokes(each.truth),
            )
        else:
            paths = (data / "real" / name / f"{each.name}_{kind}.png" for kind in ("objects", "strokes"))
            truth, marks = (np.array(Image.open(path)) for path in paths)
        yield segment(each.pixels, marks=marks), truth


def distance_watershed(mask: np.ndarray) -> np.ndarray:
    """The usual recipe with SciPy and scikit-image: a basin for each peak of the smoothed distance map."""
    heights = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 2)
    return watershed(-heights, ndimage.label(local_maxima(heights) & mask, np.ones((3, 3)))[0], mask=mask)


def scores(ids: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """F1, where a match overlaps by over half of the union; the errors of the count and median diameter."""
    found, true = np.bincount(ids.ravel()), np.bincount(truth.ravel())
    both = (ids > 0) & (truth > 0)
    shared = sparse.csr_array(
        (np.ones(both.sum()), (ids[both], truth[both])), (len(found), len(true))
    ).tocoo()
    matches = np.count_nonzero(3 * shared.data > found[shared.row] + true[shared.col])
    found, true = (sizes[1:][sizes[1:] > 0] for sizes in (found, true))
    diameter = np.median(found**0.5) / np.median(true**0.5) if len(found) else 0
    return 2 * matches / (len(found) + len(true)), abs(len(found) / len(true) - 1), abs(diameter - 1)


def quality(data: Path) -> Iterator[tuple[object, ...]]:
    methods: dict[str, Callable[[Segmentation], np.ndarray]] = {
        "connected": lambda result: result.objects(2),
        "distance watershed": lambda result: distance_watershed(result.labels == 2),
        "split": lambda result: result.objects(2, split=True),
    }
    for name in SETS:
        found = [
            [scores(each(result), truth) for each in methods.values()] for result, truth in taught(data, name)
        ]
        for method, own in zip(methods, np.swapaxes(found, 0, 1), strict=True):
            f1 = (f"{part.mean():.3f}" for part in (own[:, 0], own[1::2, 0]))
            yield name, method, *f1, *(f"{error:.1%}" for error in np.median(own[:, 1:], axis=0))


def particles(shape: tuple[int, ...], gap: float) -> np.ndarray:
    """Noisy discs or balls on a shaken grid, of which many touch."""
    random, mask = np.random.default_rng(0), np.zeros(shape, bool)
    for place in np.ndindex(*(int(side / gap) for side in shape)):
        centre = (np.array(place) + 0.5 + random.uniform(-0.2, 0.2, len(shape))) * gap
        radius = random.uniform(0.32, 0.46) * gap
        ends = zip((centre - radius).astype(int), (centre + radius + 1).astype(int), shape, strict=True)
        box = tuple(slice(max(low, 0), min(high, side)) for low, high, side in ends)
        mask[box] |= sum((axis - at) ** 2 for axis, at in zip(np.ogrid[box], centre, strict=True)) < radius**2
    pixels = mask.view(np.uint8)
    for part in np.array_split(pixels, 16):
        part[:] = part * 120 + random.normal(60, 8, part.shape)
    return pixels


def speed() -> Iterator[tuple[object, ...]]:
    """From known labels to the table."""
    pixels = particles((3000, 4000), 34.4)
    model = solve(restyle(segment(pixels, 2), 2, counting=Counting())).model

    def theirs(properties: tuple[str, ...]) -> Callable[[Segmentation], int]:
        return lambda result: len(
            regionprops_table(distance_watershed(result.labels == 2), pixels, properties)["area"]
        )

    for name, count, repeats in (
        ("fcm-seg", lambda result: len(object_table(result)["area"]), 4),
        ("scikit-image, the same measures", theirs(BASIC + FURTHER), 1),
        ("scikit-image, moments and mean only", theirs(BASIC), 1),
    ):
        times = []
        for _ in range(repeats):
            result = model.apply(pixels)  # a new image, of which nothing is remembered
            result.whole_labels()
            start = np.array([time.perf_counter(), time.process_time()])
            objects = count(result)
            times.append((time.perf_counter(), time.process_time()) - start)
        yield name, objects, *np.min(times, axis=0).tolist()


def memory() -> Iterator[tuple[object, ...]]:
    """From the file to the array of ids, on Linux."""
    pixels = particles((512, 512, 512), 24)
    with tempfile.TemporaryDirectory() as folder:
        for dtype in ("uint8", "uint16"):
            path = Path(folder, f"{dtype}.tif")
            tifffile.imwrite(path, pixels.astype(dtype), imagej=True, metadata={"axes": "ZYX"})
            count, taken, peak = subprocess.check_output(
                [sys.executable, "-c", IN_A_NEW_PROCESS, path]
            ).split()
            yield dtype, (512 // 24) ** 3, int(count), float(taken), int(peak) * 1024 / 1e9


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--tables", nargs="+", choices=("quality", "speed", "memory"))
    arguments = options.parse_args()
    tables = arguments.tables or ("quality", "speed", "memory")
    if "quality" in tables:
        header = ("set", "objects", "F1", "F1, held-out half", "count error", "median diameter error")
        print_table(header, quality(arguments.data))
    if "speed" in tables:
        print_table(("12 MP", "objects", "seconds", "CPU seconds"), speed())
    if "memory" in tables:
        print_table(("512³", "balls", "objects", "seconds", "peak GB"), memory())


if __name__ == "__main__":
    main()
