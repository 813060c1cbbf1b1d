"""The pixels of exported rasters, one window at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from fcm_seg.display.cutout import Finish, cut_outs
from fcm_seg.files.kinds import Raster
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.masks import class_mask
from fcm_seg.measuring.table import measure_tile
from fcm_seg.objects.runs import Runs
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.tile import Tile


class RasterBlock:
    """Several rasters in one window, and its class totals if `measures`, from one pass of the model."""

    def __init__(
        self,
        result: SegmentedPlane,
        rasters: Sequence[Raster],
        window: Window,
        finish: Finish,
        measures: bool,
        ids: Mapping[int, Runs],
    ) -> None:
        self._result, self._window, self._ids = result, window, ids
        self._soft = {
            each: np.empty((each.layers(result), *window.shape()), each.dtype)
            for each in rasters
            if each.soft
        }
        known = result.labels if result.cleans_up else result.known_labels
        self.labels = np.empty(window.shape(), np.uint8) if known is None else known[window.slices()]

        def fill(tile: Tile) -> np.ndarray | int:
            where = tile.window.slices_in(window)
            for raster, target in self._soft.items():
                assert raster.soft
                target[:, *where] = _quantised(raster.soft(tile, raster.number), raster.levels)
            # Last, since labels follow cheaply from memberships.
            labels, totals = measure_tile(result, known, tile) if measures else (tile.labels(), 0)
            if known is None:
                self.labels[where] = labels
            return totals

        self.totals = sum(result.map_tiles(fill, window)) if measures or self._soft or known is None else 0
        numbers = [each.number for each in rasters if each.shows == "cutout"]
        self._cutouts = cut_outs(result, numbers, finish, window)

    def pixels(self, raster: Raster) -> np.ndarray:
        """(layers, h, w), or (1, h, w, C) in colour. Ask for each raster once, in their order."""
        if raster.soft:
            return self._soft[raster]
        if raster.shows == "image":
            pixels = self._result.image.read(self._window).pixels
            return pixels[np.newaxis] if raster.samples > 1 else np.moveaxis(pixels, 2, 0)
        if raster.shows == "ids":
            return self._ids[raster.number].painted(self._result.image.plane, self._window)[np.newaxis]
        if raster.shows == "mask":
            return np.negative(self._mask(raster.number).view(np.uint8))[np.newaxis]  # True becomes 255
        return (next(self._cutouts) if raster.shows == "cutout" else self.labels)[np.newaxis]

    def _mask(self, number: int) -> np.ndarray:
        if self._result.model.classes[number - 1].cutoff is None:
            return self.labels == number
        return class_mask(self._result, number, self._window)


def _quantised(values: np.ndarray, levels: int) -> np.ndarray:
    """Ready to be truncated to 16 bits, unless `levels` is 0."""
    if not levels:
        return values
    scaled = values * np.float32(levels)
    scaled += np.float32(0.5)
    return np.minimum(scaled, np.float32(65535), out=scaled)


def palette(result: SegmentedPlane) -> np.ndarray:
    """(classes + 1, 3) uint8, indexed by label."""
    return np.array([(0, 0, 0), *(each.rgb for each in result.model.classes)], np.uint8)
