"""Separating the touching objects of a mask, in a plane or a volume."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.objects.fragments import Fragments, fragments
from fcm_seg.objects.hollows import hollows
from fcm_seg.objects.merging import merge, typical_size
from fcm_seg.objects.relief import Spacing, depth_map, relief
from fcm_seg.objects.runs import Runs
from fcm_seg.progress import Progress, no_progress, portion

# The (h, W, C) pixels of some rows of a plane, and which of them hold data (None if all do).
Reader = Callable[[int, slice], tuple[np.ndarray, np.ndarray | None]]
_SAMPLED_PLANES, _SAMPLED_PIXELS = 8, 2**16


class Splitter(NamedTuple):
    """All the work on pixels, done once. Any amount of splitting then follows quickly."""

    found: Fragments
    typical: float  # voxels

    def objects(self, splitting: float = 0.5, keeps_specks: bool = False) -> tuple[Runs, int]:
        """The objects, and how many specks were left out."""
        groups, is_speck = merge(self.found, self.typical, splitting)
        is_dropped = is_speck & (not keeps_specks)
        specks = np.count_nonzero((is_dropped & (groups == np.arange(len(groups))))[1:])
        return self.found.runs.grouped(groups * ~is_dropped), int(specks)


def splitter(
    areas: Runs, read: Reader, spacing: Spacing = (1, 1, 1), progress: Progress = no_progress
) -> Splitter | None:
    """From a mask's connected `areas`. None if it has no outline, since it is empty or covers everything."""
    mask = areas.mask()
    if mask.all() or not areas.count:
        return None
    weights, offset = _contrast_axis(mask, read)
    holes, whole = hollows(areas, mask), Window(0, 0, *mask.shape[1:])
    for plane in range(len(mask)):
        holes.paint(plane, whole, mask[plane])
    if mask.all():  # a matrix around round pores
        return None
    shortest = min(spacing if len(mask) > 1 else spacing[1:])
    spacing = (spacing[0] / shortest if len(mask) > 1 else 1.0, spacing[1] / shortest, spacing[2] / shortest)

    def contrast(planes: slice, rows: slice) -> np.ndarray:
        values = np.empty(depth[planes, rows].shape, np.float32)
        for own, plane in zip(values, range(len(depth))[planes], strict=True):
            pixels, valid = read(plane, rows)
            own[:] = -offset
            with np.errstate(all="ignore"):  # pixels without data may hold anything
                for channel, weight in enumerate(weights):
                    own += pixels[..., channel] * weight
            if valid is not None:
                own[~valid] = 0
            holes.paint(plane, Window(rows.start, 0, rows.start + len(own), whole.right), own)  # as an object
        return values

    depth, radius = depth_map(mask, spacing)
    del mask
    found = fragments(relief(depth, radius, contrast, spacing, portion(progress, 0.2, 0.7)), areas)
    progress(0.85)
    return Splitter(found, typical_size(found))


def _contrast_axis(mask: np.ndarray, read: Reader) -> tuple[np.ndarray, np.float32]:
    """The channels' weights and an offset, which take the mean background to 0 and the mean object to 1."""
    inside, outside = list[np.ndarray](), list[np.ndarray]()
    occupied = np.flatnonzero(mask.any(axis=(1, 2)))
    for plane in np.unique(occupied[np.linspace(0, len(occupied) - 1, _SAMPLED_PLANES).astype(int)]).tolist():
        pixels, valid = read(plane, slice(None))
        is_other = ~mask[plane] if valid is None else valid & ~mask[plane]
        for samples, chosen in ((inside, mask[plane]), (outside, is_other)):
            step = max(1, int((np.count_nonzero(chosen) / _SAMPLED_PIXELS) ** 0.5))
            samples.append(pixels[::step, ::step][chosen[::step, ::step]].astype(float))
    own, others = np.concatenate(inside), np.concatenate(outside)
    if not (len(own) and len(others) and (way := own.mean(axis=0) - others.mean(axis=0)).any()):
        return np.zeros(0, np.float32), np.float32(0)
    # A class that is told by its texture has next to no contrast, and noise must not stand in for it.
    length = np.linalg.norm(way)
    weights = way / length / max(length, np.std(others @ way / length))
    return weights.astype(np.float32), np.float32(others.mean(axis=0) @ weights)
