"""Objects to pick from the labelled public images, and a simulated user who clicks on them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from benchmarks.datasets import labelled

SETS = ("objects", "alphamatting", "coffee_leaves", "bsds", "nuclei", "wbc", "tio2_particles")
_MOST_OBJECTS = 3


class Scene(NamedTuple):
    name: str
    pixels: np.ndarray
    objects: list[np.ndarray]  # (H, W) bool each
    counted: np.ndarray  # (H, W) bool: the pixels that are scored


def scenes(data: Path, name: str) -> Iterator[Scene]:
    if name in ("objects", "bsds"):
        shared = {path.stem for path in (data / "objects").glob("*.npz")}
        own = [path for path in sorted((data / "bsds" / "val").glob("*.npz")) if path.stem not in shared]
        for path in sorted((data / name).glob("*.npz")) if name == "objects" else own[::2]:
            picture = next(each for each in path.parent.glob(f"{path.stem}.*") if each != path)
            pixels, truth = np.array(Image.open(picture).convert("RGB")), np.load(path)
            if name == "objects":
                yield Scene(path.stem, pixels, [truth["mask"]], ~truth["ignore"])
            else:
                yield _scene(path.stem, pixels, _some(_inner_regions(truth["segs"]), 0.01))
        return
    for stem, pixels, truth in list(labelled(data, name))[:: {"wbc": 5, "nuclei": 3}.get(name, 1)]:
        if name == "nuclei":
            objects = _some(np.load(data / name / f"{stem}.npz")["instances"], 0.0005)
        elif name == "tio2_particles":
            objects = _some(np.array(Image.open(data / "real" / name / f"{stem}_objects.png")), 0.0005)
        else:  # the whole thing, and a lesion or a nucleus within it
            objects = [truth > 1, *_some(ndimage.label(truth == 3)[0], 0.0005)[:1]]
        yield _scene(stem, pixels, objects)


def _scene(name: str, pixels: np.ndarray, objects: list[np.ndarray]) -> Scene:
    pixels = np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    return Scene(name, pixels, objects, np.ones(pixels.shape[:2], bool))


def _inner_regions(segmentations: np.ndarray) -> np.ndarray:
    """The coarsest person's regions, without those along much of the frame, which are backgrounds."""
    regions = min(segmentations, key=np.max)
    frame = np.concatenate([regions[[0, -1]].ravel(), regions[:, [0, -1]].ravel()])
    return np.where(np.bincount(frame, minlength=regions.max() + 1)[regions] < 0.15 * len(frame), regions, 0)


def _some(ids: np.ndarray, least_share: float) -> list[np.ndarray]:
    large = np.flatnonzero(np.bincount(ids.ravel())[1:] >= least_share * ids.size) + 1
    return [ids == each for each in np.random.default_rng(0).permutation(large)[:_MOST_OBJECTS]]


def next_click(
    picked: np.ndarray, truth: np.ndarray, counted: np.ndarray, rng: np.random.Generator | None = None
) -> tuple[int, int, bool] | None:
    """The middle of the largest error (Xu et al., 2016), or with `rng` any place well inside an error."""
    errors = (picked != truth) & counted
    if not errors.any():
        return None
    box = ndimage.find_objects(errors.view(np.uint8))[0]
    depths = sum(
        ndimage.distance_transform_edt(np.pad(errors[box] & side, 1))[1:-1, 1:-1]
        for side in (truth[box], ~truth[box])
    )
    place = depths.argmax() if rng is None else rng.choice(np.flatnonzero(depths > 0.3 * depths.max()))
    y, x = np.add(np.unravel_index(place, depths.shape), (box[0].start, box[1].start)).tolist()
    return x, y, bool(truth[y, x])


def iou(picked: np.ndarray, truth: np.ndarray, counted: np.ndarray) -> float:
    return np.count_nonzero(picked & truth & counted) / max(np.count_nonzero((picked | truth) & counted), 1)


def drawn_box(truth: np.ndarray, rng: np.random.Generator) -> tuple[float, ...]:
    """(left, top, right, bottom) around an object, each side up to a tenth too wide or slightly too tight."""
    rows, columns = ndimage.find_objects(truth.view(np.uint8))[0]
    corners = np.array([(columns.start, rows.start), (columns.stop, rows.stop)])
    slack = rng.uniform(-0.02, 0.1, (2, 2)) * (corners[1] - corners[0]) * [[-1], [1]]
    return tuple((corners + slack).ravel().tolist())
