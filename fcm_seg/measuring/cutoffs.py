"""How each class's fraction moves with the membership at which its mask is cut off."""

from typing import NamedTuple

import numpy as np

from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.tile import Tile

_STEPS = 20
CUTOFFS = tuple(step / _STEPS for step in range(1, _STEPS))
LOOSE, STRICT = 0.3, 0.7


class CutoffRange(NamedTuple):
    number: int
    name: str
    fractions: dict[float, float]  # by cut-off: the share of the counted pixels whose membership reaches it

    @property
    def low(self) -> float:
        return self.fractions[STRICT]

    @property
    def high(self) -> float:
        return self.fractions[LOOSE]


def cutoff_ranges(result: SegmentedPlane, progress: Progress = no_progress) -> list[CutoffRange]:
    """For each class that is not ignored, over all planes, and before specks and holes are cleaned up.

    The range shows how much hangs on where a soft boundary is drawn. It is no confidence interval.

    >>> {each.name: (each.low, each.high) for each in cutoff_ranges(segment(image, 3))}
    """
    counts = np.array([False, *(not style.ignored for style in result.model.classes)])
    cutoffs = np.array([0, *CUTOFFS], np.float32)

    def reaching(tile: Tile) -> np.ndarray:
        memberships, counted = tile.memberships()[counts[1:]], counts[tile.labels()]
        memberships = (
            memberships.reshape(len(memberships), counted.size) if counted.all() else memberships[:, counted]
        )
        return np.array([[np.count_nonzero(row >= cutoff) for cutoff in cutoffs] for row in memberships])

    planes = result.image.planes
    totals = sum(
        np.sum(
            result.at(plane).map_tiles(
                reaching, progress=portion(progress, plane / planes, (plane + 1) / planes)
            ),
            axis=0,
        )
        for plane in range(planes)
    )
    return [
        CutoffRange(
            number,
            result.model.names[number - 1],
            dict(zip(CUTOFFS, (row[1:] / max(row[0], 1)).tolist(), strict=True)),
        )
        for number, row in zip(np.flatnonzero(counts).tolist(), np.asarray(totals), strict=True)
    ]
