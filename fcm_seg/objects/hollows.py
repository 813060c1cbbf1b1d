"""The holes of a mask that lie within objects, as opposed to the gaps between objects that touch.

Left open, a hole would put a neck on each side of itself. Gaps have concave sides, so they are not round.
"""

import numpy as np

from fcm_seg.objects.components import find_components
from fcm_seg.objects.fragments import SIZE, TONE, add_moments
from fcm_seg.objects.merging import each_raggedness
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs

_PINHOLE = 0.007  # of the squared mean chord of the mask; a smaller hole may have any shape
_ROUND = 0.15  # less ragged than a square


def hollows(areas: Runs, mask: np.ndarray) -> Runs:
    """The pinholes and round holes in each plane of the (planes, H, W) `mask` of `areas`, all with id 1."""
    (_, height, width), tables = mask.shape, []
    pinhole = _PINHOLE * np.mean(areas.table[:, STOP] - areas.table[:, START]) ** 2
    for plane, own in enumerate(mask):
        table = find_components(own.view(np.uint8), diagonal=False).runs_of(0)
        sums = np.zeros((table[:, ID].max(initial=0) + 1, TONE))
        add_moments(table, height, sums)
        is_hollow = (sums[:, SIZE] < pinhole) | (each_raggedness(sums, 1.0) < _ROUND)
        at_side = (
            np.isin(table[:, LINE], (0, height - 1)) | (table[:, START] == 0) | (table[:, STOP] == width)
        )
        is_hollow[table[at_side, ID]] = False
        table = table[is_hollow[table[:, ID]]]
        table[:, LINE] += plane * height
        table[:, ID] = 1
        tables.append(table)
    return Runs(areas.shape, np.concatenate(tables))
