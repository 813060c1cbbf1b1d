"""From the rows of a table to the solver's points, and back."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fcm_seg.clustering.options import FitOptions, checked_weights
from fcm_seg.errors import InputError
from fcm_seg.threads import run_parallel

_BLOCK_VALUES = 160_000  # a block stays in the processor's cache
_SAMPLE = 500


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Ranges of rows to share among threads."""
    size = max(_BLOCK_VALUES // columns, 64)
    return [slice(first, first + size) for first in range(0, rows, size)]


@dataclass(frozen=True, eq=False)
class Scaling:
    """`point = (row - offsets) * factors`, which brings data of any offset and size within reach of float32.

    Attributes
    ----------
    offsets, factors : (d,) float64
    unit : float
        A length of 1 between points is this long between the rows, once their features are weighted.
    weight_unit : float
        A point of weight 1 stands for a row of this weight.
    """

    offsets: np.ndarray
    factors: np.ndarray
    unit: float = 1.0
    weight_unit: float = 1.0

    @classmethod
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
        reach = np.abs((sample - offsets) * factors).max() or np.abs((counted - offsets) * factors).max()
        unit = 2.0 ** np.frexp(reach)[1]  # dividing by a power of 2 rounds nothing
        return cls(offsets, factors / unit, float(unit), 1.0 if weights is None else float(weights.max()))

    @property
    def objective_unit(self) -> float:
        """Turns an objective of the points into that of the rows."""
        return self.unit * self.unit * self.weight_unit

    def points(self, rows: np.ndarray) -> np.ndarray:
        """(d, n) float32 from (n, d) rows."""
        points = np.empty(rows.shape[::-1], np.float32)

        def convert(block: slice) -> None:
            centred = np.subtract(rows[block].T, self.offsets[:, None], order="C")
            np.multiply(centred, self.factors[:, None], out=points[:, block], casting="same_kind")

        run_parallel(convert, row_blocks(*rows.shape))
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
            noise_distance=noise if noise is None or isinstance(noise, str) else noise / self.unit,
            kernel_width=width and width / self.unit,
        )
