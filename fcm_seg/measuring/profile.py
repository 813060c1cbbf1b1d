"""Memberships and entropy along a line."""

from dataclasses import dataclass

import numpy as np

from fcm_seg.clustering.prototypes import entropy
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.boundary import Boundary, find_boundary
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel

Point = tuple[float, float]
_PIECE = 160  # pixels of the line that are segmented at once


@dataclass(frozen=True, eq=False)
class Profile:
    """One value for each of the n pixels on a line, from the full-size result."""

    distances: np.ndarray  # (n,) from the start, in `unit`
    unit: str  # "px" where the pixel size is unknown
    memberships: np.ndarray  # (classes, n)
    entropy: np.ndarray  # (n,)
    labels: np.ndarray  # (n,), before clean-up
    boundary: Boundary | None  # the one nearest to the middle of the line
    length: float  # of the whole line, in `unit`
    length_pixels: float


def line_profile(result: SegmentedPlane, start: Point, end: Point) -> Profile:
    """The profile between two (x, y) points. Parts of the line outside the image are left out."""
    info = result.image.info
    first, last = np.floor([start, end])
    places = np.linspace(first, last, int(np.abs(last - first).max()) + 1)
    places = places[((places > -0.5) & (places < (info.width - 0.5, info.height - 0.5))).all(axis=1)]
    columns, rows = places.round().astype(int).T
    memberships = np.empty((len(result.numbers), len(places)), np.float32)
    piece = max(_PIECE, 2 * result.predictor.halo)

    def fill(at: int) -> None:
        y, x = rows[at : at + piece], columns[at : at + piece]
        window = Window.around(y, x)
        memberships[:, at : at + piece] = result.tile(window).memberships()[
            :, y - window.top, x - window.left
        ]

    run_parallel(fill, range(0, len(places), piece))
    labels = ((memberships.argmax(axis=0) + 1) * memberships.any(axis=0)).astype(np.uint8)
    height, width, unit = result.pixel_size or (1, 1, "px")
    distances = np.hypot(*((places - first) * (width, height)).T)
    boundary = find_boundary(result, places, distances, labels)
    way = np.subtract(end, start)
    lengths = float(np.hypot(*way * (width, height))), float(np.hypot(*way))
    return Profile(distances, unit, memberships, entropy(memberships), labels, boundary, *lengths)
