"""The columns of the objects table as people read them: a title, and values in a suitable unit."""

from typing import NamedTuple

import numpy as np

from fcm_seg.measuring.units import raised, suitable_unit
from fcm_seg.objects.shapes import Columns

# Each column's title, and the power of length that it has, in the order shown.
_MEASURES = {
    "diameter": ("Diameter", 1),
    "volume": ("Volume", 3),
    "area": ("Area", 2),
    "perimeter": ("Perimeter", 1),
    "circularity": ("Circularity", 0),
    "solidity": ("Solidity", 0),
    "feret_max": ("Feret max", 1),
    "feret_min": ("Feret min", 1),
    "major_axis": ("Major axis", 1),
    "minor_axis": ("Minor axis", 1),
    "eccentricity": ("Eccentricity", 0),
    "angle": ("Angle (°)", 0),
}
_SIZES = ("diameter", "volume", "area")
_STATISTICS = {"mean": "Mean", "total": "Total", "sd": "SD"}
_PLACES = {
    "centroid_x": "X (px)",
    "centroid_y": "Y (px)",
    "plane": "Plane",
    "time": "Frame",
    "position": "Position",
}


class Measure(NamedTuple):
    title: str
    values: np.ndarray
    unit: str = ""

    @property
    def heading(self) -> str:
        return f"{self.title} ({self.unit})" if self.unit else self.title


def measures(columns: Columns, unit: str) -> dict[str, Measure]:
    """The numbers of one class's table, whose lengths are in `unit`, by their columns' names."""
    diameters, shown = columns["diameter"], {}
    factor, unit = suitable_unit(float(np.median(diameters)), unit) if len(diameters) else (1.0, unit)
    for name, (title, power) in _MEASURES.items():
        if name in columns and not (name == "area" and "volume" in columns):
            shown[name] = Measure(title, columns[name] * factor**power, raised(unit, power) if power else "")
    for name in {"area", "volume"} & shown.keys() if unit == "px" else ():
        shown[name] = shown[name]._replace(values=columns["pixels"])  # as whole numbers
    for name, values in columns.items():
        statistic, _, channel = name.partition("_")
        if statistic in _STATISTICS:
            shown[name] = Measure(f"{_STATISTICS[statistic]} {channel}", values)
    # Means follow the sizes, where a narrow table still shows them.
    first = sorted(shown, key=lambda name: name not in _SIZES and not name.startswith("mean_"))
    shown = {name: shown[name] for name in first}
    return shown | {name: Measure(title, columns[name]) for name, title in _PLACES.items() if name in columns}


def count_text(count: int, method: str | None) -> str:
    """A count that says how it was made, such as "143 separated objects"."""
    return f"{count:,} {'separated object' if method == 'split' else 'connected area'}{'s' * (count != 1)}"
