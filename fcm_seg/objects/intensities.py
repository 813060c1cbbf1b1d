"""The values of an image within each object, added up plane by plane."""

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs


class Intensities:
    def __init__(self, runs: Runs, channels: int) -> None:
        self._runs = runs
        # Sums about each object's first value, which keep their digits where the values are large and alike.
        self._sums = np.zeros((runs.count, channels, 4))

    def add(self, plane: int, pixels: np.ndarray) -> None:
        """A plane's (H, W, C) pixels."""
        is_usual = pixels.dtype in (np.uint8, np.uint16)  # each further type would be compiled too
        _add_values(self._runs.on_plane(plane), read_only(pixels, None if is_usual else float), self._sums)

    def totals(self) -> np.ndarray:
        """(C, objects)."""
        count, first, total, _ = self._sums.T
        return np.asarray(first * count + total)

    def statistics(self) -> dict[str, np.ndarray]:
        """The (C, objects) mean, total and standard deviation."""
        count, first, total, squares = self._sums.T
        spread = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        return {"mean": first + total / count, "total": self.totals(), "sd": spread}


@kernel
def _add_values(table: np.ndarray, pixels: np.ndarray, sums: np.ndarray) -> None:
    for run in range(len(table)):
        values = pixels[table[run, LINE] % len(pixels), table[run, START] : table[run, STOP]]
        for channel in range(pixels.shape[2]):
            own = sums[table[run, ID] - 1, channel]
            first = own[1] if own[0] else float(values[0, channel])
            total = squares = 0.0
            for column in range(len(values)):
                value = values[column, channel] - first
                total, squares = total + value, squares + value * value
            own[0], own[1], own[2], own[3] = own[0] + len(values), first, own[2] + total, own[3] + squares
