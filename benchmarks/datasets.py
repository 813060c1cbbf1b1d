"""The labelled public images, as the quality and stability benchmarks read them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.strokes import generate_strokes
from fcm_seg import read_image

REAL_MICROGRAPHS = ("monuseg", "nasa_ebc", "nasa_superalloy", "sandstone_ct", "tio2_particles", "uhcs")
REAL_SETS = (*REAL_MICROGRAPHS, "alphamatting", "coffee_leaves", "cwfid", "outex_mosaics")


class Labelled(NamedTuple):
    name: str
    pixels: np.ndarray
    truth: np.ndarray  # classes from 1; 0 is left out of scores

    @property
    def classes(self) -> int:
        """How many classes the image holds, and at least two."""
        return max(2, int(np.count_nonzero(np.bincount(self.truth.ravel())[1:])))


def labelled(data: Path, name: str) -> Iterator[Labelled]:
    """The images of one of the `REAL_SETS`, or of `nuclei` or `wbc`."""
    if name in REAL_SETS:
        for truth in sorted((data / "real" / name).glob("*_truth.png")):
            stem = truth.name.removesuffix("_truth.png")
            pixels = read_image(next(truth.parent.glob(f"{stem}.*"))).pixels
            yield Labelled(stem, pixels, np.array(Image.open(truth)))
    else:
        for path in sorted((data / name).glob("*.png")):
            truth = np.load(path.with_suffix(".npz"))["mask" if name == "nuclei" else "labels"]
            yield Labelled(path.stem, np.array(Image.open(path).convert("RGB")), truth.astype(np.uint8) + 1)


def marks_of(data: Path, name: str, image: Labelled, kind: str = "strokes") -> np.ndarray:
    """The strokes that come with a real set, or generated ones for the others."""
    if name in REAL_SETS:
        return np.array(Image.open(data / "real" / name / f"{image.name}_{kind}.png"))
    return generate_strokes(image.truth, kind)
