"""The full-size result of a plane beyond memory, gathered block by block and kept small.

It stands in for the label image that other planes keep: zoomed-out panes and fractions improve as it goes,
and are exact when it is complete.
"""

from math import gcd

import numpy as np

from fcm_seg.imaging.overview import overview_step
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.table import count_labels
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.segmented import Maps, SegmentedPlane
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel, thread_count

_BLOCK = 2048
_MISFIT_LEVELS = 32  # of a byte, to a misfit of 1


class Survey:
    """One thread may `advance` it while others read it."""

    def __init__(self, result: SegmentedPlane) -> None:
        self._result, info, classes = result, result.image.info, len(result.numbers)
        self.step = max(overview_step(info), overview_step(info, classes + 4))
        shape, side = info.window.shape(self.step), max(_BLOCK, self.step)
        self._waiting = _spread_out(info.window.split(side, side))
        self._blocks = len(self._waiting)
        self._is_known = np.zeros(shape, bool)
        self._labels = np.zeros(shape, np.uint8)  # of each cell's first pixel
        self._soft = np.zeros((classes + 2, *shape), np.uint8)  # mean memberships, entropy and misfit
        self._previewed: np.ndarray | None = None
        self._counted = np.zeros(classes + 1, np.int64)

    @property
    def share(self) -> float:
        """How much is done."""
        return 1 - len(self._waiting) / self._blocks

    @property
    def is_complete(self) -> bool:
        return not self._waiting

    def suits(self, result: SegmentedPlane) -> bool:
        """Whether another result has the same maps, as after a class has been renamed."""

        def basis(each: SegmentedPlane) -> tuple[object, ...]:
            model, document = each.model, each.document
            drawn = document.marks, document.fixes, document.excluded, document.common
            return each.image.source, model.recipe, model.prototypes, *drawn

        is_same = all(one is other for one, other in zip(basis(self._result), basis(result), strict=True))
        return is_same and result.image.plane == self._result.image.plane

    def advance(self, progress: Progress = no_progress) -> None:
        """Segment a few more blocks at full size. Nothing is lost if `progress` stops that."""
        if self._previewed is None:
            self._previewed = self._result.window(step=self.step, preview=True, progress=progress).labels
        blocks = self._waiting[: 2 * thread_count()]
        counts = run_parallel(self._segment, blocks, progress)
        for block in blocks:
            self._is_known[block.slices_in(self._result.image.info.window, self.step)] = True
        self._counted, self._waiting = self._counted + sum(counts), self._waiting[len(blocks) :]

    def pixels(self) -> np.ndarray:
        """How many pixels have each label, from 0; an estimate until the survey is complete.

        A preview is biased, since its pixels are averages. The blocks that are done show what each of its
        labels turns out to be, and so correct it in the others (post-stratification).
        """
        if self.is_complete or self._previewed is None:
            return self._counted
        size, known = len(self._counted), self._is_known
        pairs = self._previewed[known].astype(np.intp) * size + self._labels[known]
        turns_out = np.bincount(pairs, minlength=size**2).reshape(size, size) + np.eye(size)
        turns_out /= turns_out.sum(axis=1, keepdims=True)
        rest = np.bincount(self._previewed[~known], minlength=size) @ turns_out * self.step**2
        return np.asarray(self._counted + rest.round().astype(np.int64))

    def improve(self, maps: Maps, numbers: list[int]) -> None:
        """Overwrite a preview where the survey knows better. `numbers` are the classes of its memberships.

        Its step is a multiple of the survey's, and its window lies on the grid of that.
        """
        factor, cells = (
            maps.step // self.step,
            maps.window.slices_in(self._result.image.info.window, self.step),
        )
        is_known = self._is_known[cells][::factor, ::factor].copy()
        if not is_known.any():
            return
        np.copyto(maps.labels, self._labels[cells][::factor, ::factor], where=is_known)
        layers = [(maps.memberships[place], number - 1, 255) for place, number in enumerate(numbers)]
        for target, layer, levels in (*layers, (maps.entropy, -2, 255), (maps.misfit, -1, _MISFIT_LEVELS)):
            if target is not None:
                (means,) = block_means(self._soft[layer][cells].astype(np.float32)[np.newaxis], factor)
                np.copyto(target, means / np.float32(levels), where=is_known)

    def _segment(self, block: Window) -> np.ndarray:
        whole, step = self._result.image.info.window, self.step

        def keep(tile: Tile) -> np.ndarray:
            cells = tile.window.slices_in(whole, step)
            shares = [block_means(each, step) * 255 for each in (tile.memberships(), tile.entropy()[None])]
            misfit = block_means(tile.misfit()[None], step) * _MISFIT_LEVELS
            self._soft[:, *cells] = (np.vstack([*shares, misfit]) + 0.5).clip(0, 255)
            labels = tile.labels()
            self._labels[cells] = labels[::step, ::step]
            return count_labels(labels, len(self._counted) - 1)

        return np.sum(self._result.within(block).map_tiles(keep, block, multiple=step), axis=0)


def _spread_out(blocks: list[Window]) -> list[Window]:
    """In an order whose every beginning is spread over the plane."""
    stride = next(
        each for each in range(int(0.618 * len(blocks)), len(blocks) + 1) if gcd(each, len(blocks)) == 1
    )
    return [blocks[index * stride % len(blocks)] for index in range(len(blocks))]
