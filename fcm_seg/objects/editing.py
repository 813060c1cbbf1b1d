"""Cutting and joining objects by hand."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from fcm_seg.imaging.window import Window
from fcm_seg.objects.drawn import ObjectEdit
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs

_SLIVER = 0.05  # a cut that overshoots nicks the next object; less than this share of it is no piece


def edited(runs: Runs, edits: Iterable[ObjectEdit]) -> Runs:
    """The objects after each stroke in turn. No pixel is gained or lost."""
    for edit in edits:
        rows, columns = _line(edit, Window(0, 0, *runs.shape[1:]))
        if not (len(rows) and 0 <= edit.plane < runs.shape[0]):
            continue
        box = Window.around(rows, columns)
        under = runs.painted(edit.plane, box)[rows - box.top, columns - box.left]
        touched, groups = np.unique(under[under > 0]), np.arange(runs.count + 1)
        if edit.action == "join":
            groups[touched] = touched[:1]
            runs = runs.grouped(groups)
        elif len(touched):
            is_touched = np.isin(runs.table[:, ID], touched)
            crossed, parts, count = runs.table[is_touched], [runs.table[~is_touched]], runs.count
            for number in touched:
                parts.append(_cut(crossed[crossed[:, ID] == number], runs.shape[1], rows, columns, count))
                count = int(parts[-1][:, ID].max())
            table = np.concatenate(parts)
            order = np.argsort(
                table[:, LINE].astype(np.int64) * runs.shape[2] + table[:, START], kind="stable"
            )
            runs = replace(runs, table=table[order]).grouped(np.arange(count + 1))
    return runs


def is_under(edit: ObjectEdit, mask: np.ndarray, plane: int) -> bool:
    """Whether a stroke passes through an (H, W) mask on a plane."""
    return edit.plane == plane and bool(mask[_line(edit, Window(0, 0, *mask.shape))].any())


def _line(edit: ObjectEdit, whole: Window) -> tuple[np.ndarray, np.ndarray]:
    """A stroke's rows and columns. Each pixel shares a side with the next, so nothing slips through."""
    points = np.array([*edit.points, edit.points[-1]])
    steps = [np.linspace(one, other, int(np.abs(other - one).max()) + 2) for one, other in pairwise(points)]
    x, y = np.floor(np.concatenate(steps)).astype(int).T
    rows, columns = np.r_[y, y[1:]], np.r_[x, x[:-1]]
    is_inside = (rows >= 0) & (rows < whole.bottom) & (columns >= 0) & (columns < whole.right)
    return rows[is_inside], columns[is_inside]


def _cut(table: np.ndarray, height: int, rows: np.ndarray, columns: np.ndarray, count: int) -> np.ndarray:
    """One object's runs in the pieces that a line leaves, numbered on from `count`. It cuts every plane."""
    from scipy import ndimage

    z, y = np.divmod(table[:, LINE], height)
    front, top, left = z.min(), y.min(), table[:, START].min()
    shape = (z.max() + 1 - front, y.max() + 1 - top, table[:, STOP].max() - left)
    moved = np.c_[(z - front) * shape[1] + y - top, table[:, START : STOP + 1] - left, table[:, ID]]
    whole = Runs(shape, moved.astype(np.int32)).mask()
    rest, rows, columns = whole.copy(), rows - top, columns - left
    is_inside = (rows >= 0) & (rows < shape[1]) & (columns >= 0) & (columns < shape[2])
    rest[:, rows[is_inside], columns[is_inside]] = False
    pieces, _ = ndimage.label(rest, np.ones((3, 3, 3)))
    is_piece = np.bincount(pieces[rest], minlength=1) > _SLIVER * np.count_nonzero(whole)
    if np.count_nonzero(is_piece) < 2:
        return np.c_[table[:, :ID], np.full(len(table), count + 1, np.int32)]
    nearest = ndimage.distance_transform_edt(~is_piece[pieces], return_distances=False, return_indices=True)
    table = Runs.of(pieces[tuple(nearest)] * whole).table
    table[:, LINE] = (table[:, LINE] // shape[1] + front) * height + table[:, LINE] % shape[1] + top
    table[:, START : STOP + 1] += left
    table[:, ID] += count
    return table
