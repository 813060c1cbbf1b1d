"""Scaling a table's rows into the solver's points, and back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fcm_seg.clustering.options import FitOptions, checked_weights
from fcm_seg.compiled import inlined, kernel
from fcm_seg.errors import InputError
from fcm_seg.threads import run_parallel

_BLOCK_VALUES = 300_000
_TILE = 128
_CACHE_LINE = 64
_SAMPLE = 250
_NEXT_TO_NOTHING = 1e-9
_FURTHEST = 1e18  # float32 can still square it


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Ranges of rows to share among threads."""
    size = max(_BLOCK_VALUES // columns, 64)
    return [slice(first, min(first + size, rows)) for first in range(0, rows, size)]


@inlined
def _scaled(value: float, offset: float, factor: float) -> tuple[np.float32, bool]:
    """The value in a point, and whether it is too large for float32 to square, or not a number."""
    scaled = np.float32((value - offset) * factor)
    return scaled, not abs(scaled) < np.float32(1e16)


@kernel
def _convert(
    rows: np.ndarray, first: int, stop: int, offsets: np.ndarray, factors: np.ndarray, points: np.ndarray
) -> bool:
    """Transpose and scale a range of rows, and say whether float32 can square them all."""
    features, refused = len(points), 0
    if rows.strides[0] <= _CACHE_LINE:  # short rows, or the columns of a DataFrame
        for j in range(features):
            offset, factor = offsets[j], factors[j]
            for row in range(np.uint64(first), np.uint64(stop)):
                points[j, row], bad = _scaled(rows[row, j], offset, factor)
                refused += bad
        return refused == 0
    tile = np.empty((_TILE, features), np.float32)  # so that both arrays are gone through in order
    for start in range(first, stop, _TILE):
        count = min(_TILE, stop - start)
        for i in range(count):
            for j in range(features):
                tile[i, j], bad = _scaled(rows[np.uint64(start + i), j], offsets[j], factors[j])
                refused += bad
        for j in range(features):
            for i in range(count):
                points[j, np.uint64(start + i)] = tile[i, j]
    return refused == 0


@dataclass(frozen=True, eq=False)
class Scaling:
    """`point = (row - offsets) * factors`, which brings data of any offset and size into float32's range."""

    offsets: np.ndarray
    factors: np.ndarray
    unit: float = 1.0  # the distance between weighted rows whose points are 1 apart
    weight_unit: float = 1.0  # the weight of a row whose point has weight 1

    @classmethod
    @np.errstate(all="ignore")  # `points` refuses what is not finite
    def of(
        cls, rows: np.ndarray, weights: np.ndarray | None, feature_weights: ArrayLike | None, series: bool
    ) -> "Scaling":
        """For (n, d) rows. The steps of `series` are compared with one another, so they are scaled alike."""
        features = rows.shape[1]
        importance = checked_weights(feature_weights, features, "feature weights")
        if series and importance is not None:
            raise InputError("Feature weights cannot be used with DTW, which shifts the features.")
        factors = np.ones(features) if importance is None else np.sqrt(importance)
        counted = rows if weights is None or weights.all() else rows[weights > 0]
        sample = counted[:: len(counted) // _SAMPLE + 1].astype(np.float64)
        middles = np.sort(sample, axis=0)[len(sample) // 2]
        offsets = np.full(features, middles.mean()) if series else middles
        typical = np.sort(np.abs((sample - offsets) * factors).max(axis=1))[len(sample) // 2]
        # Most values may be 0 in all but name, as p-values are; the others must then still fit.
        reach = typical if typical > _NEXT_TO_NOTHING else np.abs((counted - offsets) * factors).max()
        unit = 2.0 ** np.frexp(reach)[1]  # dividing by a power of 2 rounds nothing
        return cls(offsets, factors / unit, float(unit), 1.0 if weights is None else float(weights.max()))

    @property
    def objective_unit(self) -> float:
        """Turns an objective of the points into that of the rows."""
        return self.unit * self.unit * self.weight_unit

    def points(self, rows: np.ndarray) -> np.ndarray:
        """(d, n) float32 from (n, d) float rows, which must be finite."""
        points = np.empty(rows.shape[::-1], np.float32)
        rows = rows.view()
        rows.flags.writeable = False  # as from pandas, so that one compilation serves both

        def convert(block: slice) -> bool:
            return _convert(rows, block.start, block.stop, self.offsets, self.factors, points)

        if not all(run_parallel(convert, row_blocks(*rows.shape))):
            if np.isfinite(rows).all():
                raise InputError("Some values are too far from the rest; remove any that mean no data.")
            raise InputError("The data holds NaN or infinity: drop those rows or fill them in first.")
        return points

    def weights(self, weights: np.ndarray | None) -> np.ndarray | None:
        """(n,) float32 from the rows' weights."""
        return None if weights is None else (weights / self.weight_unit).astype(np.float32)

    def rows(self, places: np.ndarray) -> np.ndarray:
        """(..., d) float64 from (..., d) places among the points. A feature of no weight gets its offset."""
        return self.offsets + places / np.where(self.factors > 0, self.factors, np.inf)

    def options(self, options: FitOptions) -> FitOptions:
        """The options with their lengths measured between points."""
        noise, width = options.noise_distance, options.kernel_width
        return replace(
            options,
            noise_distance=noise
            if noise is None or isinstance(noise, str)
            else min(noise / self.unit, _FURTHEST),
            kernel_width=width and min(width / self.unit, _FURTHEST),
        )
