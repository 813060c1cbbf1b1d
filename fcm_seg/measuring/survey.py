"""The full-size result of a plane beyond memory, gathered block by block and kept small.

It stands in for the label image that other planes keep: zoomed-out panes and fractions improve as it goes,
and are exact when it is complete. Until then, what is left is expected to turn out as the finished parts
of the same zoomed-out colour did (post-stratification).
"""

from math import gcd
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.overview import overview_step
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.table import count_labels
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.segmented import Maps, SegmentedPlane
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel, thread_count

_BLOCK = 1024  # twice that where texture gives each a wide halo
_WIDE_HALO = 128
_PIXELS_AT_ONCE = 2**22  # for each thread
_MISFIT_LEVELS = 32  # the byte that stores a misfit of 1
_STRATA, _STRATUM_CELLS, _STRATUM_CHANNELS = 64, 4, 8
_GROUPS, _STUDENT = 16, 2.13  # the jackknife's groups of blocks, and Student's t at 95% for so many


class Estimate(NamedTuple):
    """The estimated number of pixels of each label, from 0."""

    pixels: np.ndarray
    margins: np.ndarray  # half the width of a 95% interval, in pixels


class Survey:
    """One thread may `advance` it while others read it."""

    def __init__(self, result: SegmentedPlane) -> None:
        self._result, info, classes = result, result.image.info, len(result.numbers)
        self._whole, self._has_texture = info.window, result.predictor.halo > _WIDE_HALO
        self.step = max(overview_step(info), overview_step(info, classes + 4))
        self._side, shape = max(_BLOCK << self._has_texture, self.step), info.window.shape(self.step)
        self._blocks: list[Window] | None = None
        self._done = 0
        self._is_known = np.zeros(shape, bool)
        self._labels = np.zeros(shape, np.uint8)  # of each cell's first pixel
        self._soft = np.zeros((classes + 2, *shape), np.uint8)  # mean memberships, entropy and misfit
        self._counted = np.zeros(classes + 1, np.int64)
        self._strata = np.zeros(shape, np.uint8)  # 0 where nothing counts
        self._left = np.zeros(_STRATA + 1)  # cells of each stratum
        self._outcomes = np.zeros((_GROUPS, _STRATA + 1, classes + 1))  # cells by stratum and label
        self._soft_sums = np.zeros((classes + 2, _STRATA + 1))

    @property
    def share(self) -> float:
        """How much is done."""
        return self._done / len(self._blocks) if self._blocks else float(self.is_complete)

    @property
    def is_complete(self) -> bool:
        return self._blocks is not None and self._done == len(self._blocks)

    def suits(self, result: SegmentedPlane) -> bool:
        """Whether another result has the same maps, as after a class has been renamed."""

        def basis(each: SegmentedPlane) -> tuple[object, ...]:
            model, document = each.model, each.document
            return each.image.source, model.recipe, model.prototypes, document.marks, document.fixes

        planes = [(each.image.plane, each.annotated.exclusion_key) for each in (self._result, result)]
        pairs = zip(basis(self._result), basis(result), strict=True)
        return planes[0] == planes[1] and all(one is other for one, other in pairs)

    def advance(self, progress: Progress = no_progress) -> None:
        """Segment a few more blocks at full size. Nothing is lost if `progress` stops that."""
        if self._blocks is None:
            self._blocks = self._plan()
        # The threads share one block's texture, since each block's own would take much memory.
        count = 1 if self._has_texture else thread_count() * max(1, _PIXELS_AT_ONCE // self._side**2)
        blocks = self._blocks[self._done : self._done + count]
        for block, counts in zip(blocks, run_parallel(self._segment, blocks, progress), strict=True):
            cells = block.slices_in(self._whole, self.step)
            strata, table = self._strata[cells].ravel().astype(np.intp), self._outcomes[self._done % _GROUPS]
            pairs = np.bincount(strata * len(counts) + self._labels[cells].ravel(), minlength=table.size)
            table += pairs.reshape(table.shape)
            self._left -= np.bincount(strata, minlength=_STRATA + 1)
            self._soft_sums += [np.bincount(strata, each[cells].ravel(), _STRATA + 1) for each in self._soft]
            self._is_known[cells] = True
            self._counted += counts
            self._done += 1

    def estimate(self) -> Estimate | None:
        """Exact once the survey is complete; None until enough is done to say how far off it may be."""
        if self.is_complete:
            return Estimate(self._counted, np.zeros(len(self._counted)))
        if self._done < _GROUPS:
            return None
        total = self._outcomes.sum(axis=0)
        others = np.array([self._rest(total - group) for group in self._outcomes])  # the jackknife
        errors = others.std(axis=0) * ((_GROUPS - 1) / (1 - self.share)) ** 0.5
        return Estimate(self._counted + self._rest(total).round().astype(np.int64), _STUDENT * errors)

    def improve(self, maps: Maps, numbers: list[int]) -> None:
        """Overwrite a preview where the survey knows better. `numbers` are the classes of its memberships.

        Its step is a multiple of the survey's, and its window lies on the grid of that.
        """
        factor, cells = maps.step // self.step, maps.window.slices_in(self._whole, self.step)
        is_known = self._is_known[cells][::factor, ::factor].copy()
        strata, outcomes = self._strata[cells][::factor, ::factor], self._outcomes.sum(axis=0)
        # A preview has no texture, so the surveyed parts of its colour are the better guess.
        is_seen = outcomes[:, 1:].any(axis=1) & self._has_texture
        is_guessed = is_seen[strata] & (strata > 0) & (maps.labels > 0) & ~is_known
        if not (is_known.any() or is_guessed.any()):
            return
        np.copyto(maps.labels, self._labels[cells][::factor, ::factor], where=is_known)
        maps.labels[is_guessed] = outcomes[:, 1:].argmax(axis=1)[strata[is_guessed]] + 1
        guesses = self._soft_sums / outcomes.sum(axis=1).clip(1)
        layers = [(maps.memberships[place], number - 1, 255) for place, number in enumerate(numbers)]
        for target, layer, levels in (*layers, (maps.entropy, -2, 255), (maps.misfit, -1, _MISFIT_LEVELS)):
            if target is not None:
                (means,) = block_means(self._soft[layer][cells].astype(np.float32)[np.newaxis], factor)
                np.copyto(target, means / np.float32(levels), where=is_known)
                target[is_guessed] = guesses[layer, strata[is_guessed]] / levels

    def _plan(self) -> list[Window]:
        """The blocks that are not wholly excluded, in golden-ratio order so that the first few spread out."""
        image, excluded = self._result.image, self._result.annotated.excluded
        key = self.step, image.reductions.is_sharp  # a blurred overview serves too, with wider intervals
        self._strata = image.remember(key, lambda: _strata_of(image, self.step), "strata")
        blocks = self._whole.split(self._side, self._side)
        if excluded is not None:
            self._strata = self._strata * ~excluded[self._whole.slices(self.step)]
            is_free = (~RunRaster.of(excluded)).reduced(self._whole, self._side).ravel()
            blocks = [block for block, counts in zip(blocks, is_free, strict=True) if counts]
        self._left = np.bincount(self._strata.ravel(), minlength=_STRATA + 1).astype(float)
        count = len(blocks)
        stride = next(each for each in range(int(0.618 * count), count + 2) if gcd(each, count) == 1)
        return [blocks[index * stride % count] for index in range(count)]

    def _rest(self, outcomes: np.ndarray) -> np.ndarray:
        """The pixels of each label in the cells that are left. An unseen stratum is taken to be average."""
        usual = outcomes[1:].sum(axis=0) + 1e-9
        shares = outcomes[1:] + usual / usual.sum()
        return np.asarray(self._left[1:] @ (shares / shares.sum(axis=1, keepdims=True)) * self.step**2)

    def _segment(self, block: Window) -> np.ndarray:
        step = self.step

        def keep(tile: Tile) -> np.ndarray:
            cells = tile.window.slices_in(self._whole, step)
            shares = [block_means(each, step) * 255 for each in (tile.memberships(), tile.entropy()[None])]
            misfit = block_means(tile.misfit()[None], step) * _MISFIT_LEVELS
            self._soft[:, *cells] = (np.vstack([*shares, misfit]) + 0.5).clip(0, 255)
            labels = tile.labels()
            self._labels[cells] = labels[::step, ::step]
            return count_labels(labels, len(self._counted) - 1)

        return np.sum(self._result.within(block).map_tiles(keep, block, multiple=step), axis=0)


def _strata_of(image: Image, step: int) -> np.ndarray:
    """For each cell, from 1: which of a few zoomed-out colours is nearest to that around it."""
    pixels, valid = image.read(image.info.window, step)
    valid = np.ones(pixels.shape[:2], bool) if valid is None else valid
    channels = np.moveaxis(pixels, 2, 0)[:: -(-image.info.channels // _STRATUM_CHANNELS)]
    layers = (np.where(valid, each, 0).astype(np.float32)[np.newaxis] for each in channels)
    colours = np.vstack([block_means(each, _STRATUM_CELLS) for each in layers])
    points = colours.reshape(len(colours), -1)
    landmarks = points[:, np.random.default_rng(0).integers(points.shape[1], size=_STRATA)]
    strata = Prototypes.of(landmarks.T).labels(points, 1).reshape(colours.shape[1:])
    enlarged = strata.repeat(_STRATUM_CELLS, axis=0).repeat(_STRATUM_CELLS, axis=1)
    return np.asarray(enlarged[: valid.shape[0], : valid.shape[1]] * valid)
