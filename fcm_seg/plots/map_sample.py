"""Points with their labels and memberships, and how to draw such a sample from a result's own maps."""

from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.sampling import draw_sample, in_few_sites
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel

SAMPLE_SIZE = 10_000
_CELL = 256  # pixels; the places in one cell are segmented together
_LARGE, _LARGE_SAMPLE_SIZE = 2**23, 3000  # in a larger image, each place is segmented on its own


class LabelledPoints(NamedTuple):
    """Points in a random order, so that the first few of them are a fair sample too."""

    points: np.ndarray  # (d, n) float32
    weights: np.ndarray  # (n,), all positive
    labels: np.ndarray  # (n,), counted from 0
    memberships: np.ndarray  # (classes, n), with one more row for a noise cluster

    def where(self, chosen: np.ndarray) -> "LabelledPoints":
        return LabelledPoints(*(np.ascontiguousarray(each[..., chosen]) for each in self))


def shuffled(indices: np.ndarray) -> np.ndarray:
    """At most `SAMPLE_SIZE` of the indices, in a seeded random order."""
    return np.random.default_rng(0).permutation(indices)[:SAMPLE_SIZE]


def sample_maps(result: SegmentedPlane) -> LabelledPoints | None:
    """Evenly spread pixels, with the values of the full-size maps there. None if no pixel counts."""
    info = result.image.info
    is_sparse = info.height * info.width > _LARGE and not result.image.is_lazy
    sample = draw_sample(result.annotated, _LARGE_SAMPLE_SIZE if is_sparse else SAMPLE_SIZE)
    if result.predictor.halo > _CELL:
        sample = in_few_sites(info, sample)
    rows, columns, side = sample.rows, sample.columns, 1 if is_sparse else _CELL
    if not len(rows):
        return None
    labels, memberships = np.empty(len(rows), np.intp), np.empty((len(result.numbers), len(rows)), np.float32)

    def read(members: np.ndarray) -> None:
        down, across = rows[members], columns[members]
        window = Window.around(down, across)
        tile, top, left = result.tile(window), window.top, window.left
        memberships[:, members] = tile.memberships()[:, down - top, across - left]
        labels[members] = tile.labels()[down - top, across - left]

    cells = rows // side * info.width + columns // side
    order = cells.argsort()
    run_parallel(read, np.split(order, np.flatnonzero(np.diff(cells[order])) + 1))
    if result.cleans_up:
        labels[:] = result.whole_labels()[rows, columns]
    everything = LabelledPoints(
        result.predictor.features_at(sample), np.ones(len(rows)), labels - 1, memberships
    )
    return everything.where(shuffled(np.arange(len(rows))))
