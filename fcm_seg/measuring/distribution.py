"""The distribution of a measure over objects, by number."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from fcm_seg.measuring.units import conversion

_MOST_KEPT = 2000


@dataclass(frozen=True)
class Distribution:
    """Percentiles and a sample of the values, small enough to keep for every image of a study."""

    count: int
    d10: float  # a tenth of the objects measure less
    d50: float
    d90: float
    unit: str
    values: tuple[float, ...] = field(repr=False)  # sorted; evenly spaced quantiles if there are very many

    @classmethod
    def of(cls, values: np.ndarray, unit: str = "") -> "Distribution | None":
        """None if there are no values."""
        if not len(values):
            return None
        d10, d50, d90 = np.percentile(values, (10, 50, 90)).tolist()
        kept = min(len(values), _MOST_KEPT)
        ranked = np.sort(values)[((np.arange(kept) + 0.5) * len(values) / kept).astype(int)]
        return cls(len(values), d10, d50, d90, unit, tuple(float(f"{each:.6g}") for each in ranked.tolist()))


def pooled(parts: Sequence[Distribution]) -> dict[str, np.ndarray]:
    """The values of all parts together, by unit. Those that can be converted take the first one's unit."""
    values: dict[str, list[np.ndarray]] = {}
    for part in parts:
        unit = next((each for each in values if conversion(part.unit, each)), part.unit)
        own = np.array(part.values)[np.arange(part.count) * len(part.values) // part.count]
        values.setdefault(unit, []).append(own * (conversion(part.unit, unit) or 1))
    return {unit: np.concatenate(own) for unit, own in values.items()}
