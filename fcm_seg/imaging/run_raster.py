"""Marks and exclusions on a plane beyond memory, where a full-size array of them would not fit either."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.window import Window


class RunRaster(NDArrayOperatorsMixin):
    """An (H, W) uint8 or bool array, run-length encoded.

    Slices and lists of places give NumPy arrays. Operators, `np.where` and `np.isin` give another of these.
    """

    def __init__(self, shape: tuple[int, int], starts: np.ndarray, values: np.ndarray) -> None:
        """Each value holds from its flat index, in ascending order from 0, up to the next."""
        is_kept = np.diff(starts, append=shape[0] * shape[1]) > 0
        starts, values = starts[is_kept], values[is_kept]
        is_new = np.append(True, values[1:] != values[:-1])
        self.shape, self.starts, self.values = shape, starts[is_new].astype(np.int64), values[is_new]

    @classmethod
    def of_runs(cls, shape: tuple[int, int], starts: np.ndarray, stops: np.ndarray) -> "RunRaster":
        """True from each of the flat `starts` to its stop. The runs may overlap, and come in any order."""
        order = np.argsort(edges := np.concatenate([[0], starts, stops]), kind="stable")
        depths = np.repeat([0, 1, -1], [1, len(starts), len(stops)])[order].cumsum()
        return cls(shape, edges[order], depths > 0)

    @classmethod
    def of(cls, array: "Raster") -> "RunRaster":
        if isinstance(array, RunRaster):
            return array
        flat = array.ravel()
        starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
        return cls((array.shape[0], array.shape[1]), starts, flat[starts])

    def __getitem__(self, where: tuple[Any, Any]) -> np.ndarray:
        """By two slices, or by arrays of rows and columns."""
        rows, columns = where
        if not isinstance(rows, slice):
            return self._at(rows.astype(np.int64) * self.shape[1] + columns)
        down, across = range(*rows.indices(self.shape[0])), range(*columns.indices(self.shape[1]))
        part = np.zeros((len(down), len(across)), self.values.dtype)
        firsts = np.array(down, np.int64) * self.shape[1] + across.start
        _fill(self.starts, self.values.view(np.uint8), firsts, across.step, part.view(np.uint8))
        return part

    def any(self) -> bool:
        return bool(self.values.any())

    def view(self, dtype: type) -> "RunRaster":
        return RunRaster(self.shape, self.starts, self.values.view(dtype))

    def runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The flat starts and stops of the runs that are not 0, cut at the ends of rows, and their values."""
        height, width = self.shape
        starts = np.union1d(self.starts, np.arange(height) * width)
        values = self._at(starts)
        is_set = values > 0
        return starts[is_set], np.append(starts[1:], height * width)[is_set], values[is_set]

    def grown(self, margin: int) -> "RunRaster":
        """True wherever a value other than 0 lies within `margin` rows and columns."""
        height, width = self.shape
        starts, stops, _ = self.runs()
        rows, lefts = np.divmod(starts, width)
        rights = np.minimum(lefts + stops - starts + margin, width)
        lines = np.add.outer(np.arange(-margin, margin + 1), rows).clip(0, height - 1) * width
        return self.of_runs(self.shape, (lines + (lefts - margin).clip(0)).ravel(), (lines + rights).ravel())

    def reduced(self, window: Window, step: int) -> np.ndarray:
        """A window, `step` times smaller. A block takes any value above 0 in it, so thin strokes survive."""
        part = np.zeros(window.shape(step), self.values.dtype)
        starts, stops, values = self.runs()
        rows, lefts = np.divmod(starts, self.shape[1])
        lefts, rights = (each.clip(window.left, window.right) for each in (lefts, lefts + stops - starts))
        seen = (window.top <= rows) & (rows < window.bottom) & (lefts < rights)
        cells = np.array([rows - window.top, lefts - window.left, rights - window.left + step - 1]) // step
        _paint(read_only(cells[:, seen]), values[seen].view(np.uint8), part.view(np.uint8))
        return part

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self._combined(ufunc, inputs) if method == "__call__" and not options else NotImplemented

    def __array_function__(self, function: Any, types: Any, inputs: tuple[Any, ...], options: Any) -> Any:
        return self._combined(function, inputs) if function in (np.where, np.isin) else NotImplemented

    def _combined(self, function: Callable[..., np.ndarray], inputs: tuple[Any, ...]) -> "RunRaster":
        given = [self.of(each) if getattr(each, "shape", ()) == self.shape else each for each in inputs]
        starts = np.unique(np.concatenate([each.starts for each in given if isinstance(each, RunRaster)]))
        values = function(*(each._at(starts) if isinstance(each, RunRaster) else each for each in given))
        return RunRaster(self.shape, starts, values if values.dtype == bool else values.astype(np.uint8))

    def _at(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self.values[self.starts.searchsorted(places, side="right") - 1])


Raster = np.ndarray | RunRaster


@kernel
def _fill(starts: np.ndarray, values: np.ndarray, firsts: np.ndarray, step: int, part: np.ndarray) -> None:
    """Each row of `part`, which holds 0, gets every `step`-th value from its first flat index on."""
    for row in range(len(firsts)):
        run, column = np.searchsorted(starts, firsts[row], side="right") - 1, 0
        while column < part.shape[1]:
            end = part.shape[1]
            if run + 1 < len(starts):
                end = min(end, (starts[run + 1] - firsts[row] + step - 1) // step)
            if values[run]:
                part[row, column:end] = values[run]
            run, column = run + 1, end


@kernel
def _paint(cells: np.ndarray, values: np.ndarray, part: np.ndarray) -> None:
    for run in range(len(values)):
        part[cells[0, run], cells[1, run] : cells[2, run]] = values[run]
