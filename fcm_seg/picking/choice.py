"""Which of the proposed masks the user means.

The score is a weighted sum of cues: the source's own, the mask's shape, and how well it explains the clicks.
People click well inside what they want, and correct the largest error first.
"""

from collections.abc import Mapping

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.picking.proposals import Box, Click, Prompt, Proposals, frame_of

_DEPTH_CELLS = 48  # across the area in which depths are measured
_DEFIANCE = 100.0  # the cost of each click that a mask misses by more than a cell; more than all else
_EVERYTHING = 0.98  # a mask that covers more of the view is no object
# Masks whose predicted IoU is below this are penalised: among crowded cells, SAM proposes the whole field.
_HOPELESS = 0.05


def scores(cues: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    faults = cues["defied"] + 0.5 * (cues.get("quality", 1) < _HOPELESS)
    return np.asarray(sum((weight * cues[name] for name, weight in weights.items()), -_DEFIANCE * faults))


def cues_of(
    proposals: Proposals, prompt: Prompt, earlier: np.ndarray | None, aspect: float
) -> dict[str, np.ndarray]:
    """(n,) values of each cue. `aspect` is the picture's width over its height."""
    before = None if earlier is None else earlier > 0
    rows = [_shape_cues(mask) | _prompt_cues(mask, prompt, before, aspect) for mask in proposals.masks]
    return proposals.cues | {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _shape_cues(mask: np.ndarray) -> dict[str, float]:
    area = np.count_nonzero(mask)
    outline = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    frame = np.count_nonzero(frame_of(mask))
    size = np.log((area + 1) / mask.size)
    return {
        "size": size,
        "size squared": size**2 / 10,
        "share": area / mask.size,
        "frame": frame / (2 * sum(mask.shape)),
        "raggedness": np.log((outline + frame + 4) / (4 * np.sqrt(area + 1))),
    }


def _prompt_cues(
    mask: np.ndarray, prompt: Prompt, before: np.ndarray | None, aspect: float
) -> dict[str, float]:
    defied = sum(not (mask[click.around(mask.shape)] == click.is_inside).any() for click in prompt.clicks)
    is_void = not mask.any() or (not prompt.box and mask.mean() > _EVERYTHING)
    cues = {"defied": float(defied + is_void)}
    if prompt.box:
        cues["box"] = _box_overlap(mask, prompt.box)
    if not prompt.clicks:
        return cues
    click = prompt.clicks[-1]
    changed = mask if before is None else mask != before
    cues["centrality"] = centrality = _centrality(changed, click, aspect)
    cues["centrality cubed"] = centrality**3
    if before is not None:
        either = np.count_nonzero(mask | before) + 1
        asked = np.count_nonzero(changed & (mask == click.is_inside))
        cues["asked change"] = (asked / either) ** 0.5
        cues["central change"] = cues["asked change"] * centrality
        cues["other change"] = ((np.count_nonzero(changed) - asked) / either) ** 0.5
    return cues


def _bounds(mask: np.ndarray) -> Window:
    return Window.around(np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0)))


def _box_overlap(mask: np.ndarray, box: Box) -> float:
    """The IoU of a box with that around the mask."""
    if not mask.any():
        return 0.0
    boxes = np.array([np.reshape(_bounds(mask), (2, 2)) / mask.shape, np.reshape(box, (2, 2))[:, ::-1]])
    common = (boxes[:, 1].min(axis=0) - boxes[:, 0].max(axis=0)).clip(0).prod()
    return float(common / (np.diff(boxes, axis=1).prod(axis=2).sum() - common))


def _centrality(area: np.ndarray, click: Click, aspect: float) -> float:
    """How deep the click lies in an area, as a share of its greatest depth."""
    from scipy.ndimage import distance_transform_edt

    row, column = click.cell(area.shape)
    if not area[row, column]:
        return 0.0
    top, left, bottom, right = _bounds(area)
    step = -(-max(bottom - top, right - left) // _DEPTH_CELLS)
    (down, top), (across, left) = (
        ((at - start) // step, start + (at - start) % step) for at, start in ((row, top), (column, left))
    )
    cells = area[top:bottom:step, left:right:step]
    padded = np.zeros(np.add(cells.shape, 2), bool)
    padded[1:-1, 1:-1] = cells
    depths = distance_transform_edt(padded, (1 / area.shape[0], aspect / area.shape[1]))
    return float(depths[down + 1, across + 1] / depths.max())
