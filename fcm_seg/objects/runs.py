"""Numbered objects, run-length encoded. A volume's objects then take a small part of its memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.compiled import kernel
from fcm_seg.imaging.window import Window

Shape = tuple[int, int, int]  # planes, height, width
LINE, START, STOP, ID = range(4)


@dataclass(frozen=True, eq=False)
class Runs:
    """Stretches of one object within a row, in image order. Objects are numbered from 1 without gaps."""

    shape: Shape
    table: np.ndarray  # (runs, 4) int32: plane * height + row, first column, last column + 1, id

    @classmethod
    def of(cls, ids: np.ndarray) -> "Runs":
        """From (planes, H, W) int32 ids, with 0 outside all objects."""
        lines = ids.reshape(-1, ids.shape[2])
        table = np.empty((_list_runs(lines, np.empty((0, 4), np.int32)), 4), np.int32)
        _list_runs(lines, table)
        return cls((ids.shape[0], ids.shape[1], ids.shape[2]), table)

    @classmethod
    def stacked(cls, parts: Sequence["Runs"], planes: Sequence[Sequence[int]]) -> "Runs":
        """One stack from parts that each fill some of its planes. Their numbers run on."""
        if len(parts) == 1:
            return parts[0]
        (_, height, width), tables, count = parts[0].shape, [], 0
        for part, own in zip(parts, planes, strict=True):
            table = part.table.copy()
            table[:, LINE] = np.array(own)[table[:, LINE] // height] * height + table[:, LINE] % height
            table[:, ID] += count
            tables.append(table)
            count += part.count
        table = np.concatenate(tables)
        return cls((sum(map(len, planes)), height, width), table[np.argsort(table[:, LINE], kind="stable")])

    @cached_property
    def count(self) -> int:
        return int(self.table[:, ID].max(initial=0))

    @cached_property
    def by_object(self) -> tuple[np.ndarray, np.ndarray]:
        """The table ordered by id, and (count + 1,) places: object i + 1 has rows places[i]:places[i + 1]."""
        places = np.cumsum(np.bincount(self.table[:, ID], minlength=self.count + 1))
        ordered = np.empty_like(self.table)
        _sort_by_id(self.table, places.copy(), ordered)
        return ordered, places

    def on_plane(self, plane: int, window: Window | None = None) -> np.ndarray:
        """The rows of the table that lie on a plane, or on the rows of a window in it."""
        top, bottom = (window.top, window.bottom) if window else (0, self.shape[1])
        first, last = self.line_starts[[plane * self.shape[1] + top, plane * self.shape[1] + bottom]]
        return self.table[first:last]

    def ids_on(self, plane: int) -> np.ndarray:
        """The objects that a plane passes through."""
        return np.flatnonzero(np.bincount(self.on_plane(plane)[:, ID]))

    def ids_at(self, table: np.ndarray) -> np.ndarray:
        """The ids where other runs start, or of the run before where there is none."""
        own, other = (
            each[:, LINE] * np.int64(self.shape[2]) + each[:, START] for each in (self.table, table)
        )
        return np.asarray(self.table[np.searchsorted(own, other, side="right") - 1, ID])

    def painted(self, plane: int, window: Window | None = None) -> np.ndarray:
        """(h, w) int32 ids."""
        window = window or Window(0, 0, *self.shape[1:])
        ids = np.zeros(window.shape(), np.int32)
        self.paint(plane, window, ids)
        return ids

    def paint(self, plane: int, window: Window, onto: np.ndarray) -> None:
        """Write the ids over an (h, w) array."""
        _paint(self.on_plane(plane, window), plane * self.shape[1] + window.top, window.left, onto)

    def array(self) -> np.ndarray:
        """(planes, H, W) int32 ids."""
        ids = np.zeros(self.shape, np.int32)
        _paint(self.table, 0, 0, ids.reshape(-1, self.shape[2]))
        return ids

    def mask(self) -> np.ndarray:
        """(planes, H, W) bool."""
        mask = np.zeros(self.shape, bool)
        _paint(self.table, 0, 0, mask.reshape(-1, self.shape[2]))
        return mask

    def sizes(self) -> np.ndarray:
        """Each object's voxels."""
        lengths = self.table[:, STOP] - self.table[:, START]
        return np.bincount(self.table[:, ID], lengths, self.count + 1)[1:].astype(np.int64)

    def first_planes(self) -> np.ndarray:
        """The plane on which each object begins."""
        table, places = self.by_object
        return np.asarray(table[places[:-1], LINE] // self.shape[1])

    def grouped(self, groups: np.ndarray) -> "Runs":
        """Objects with the same `groups[id]` become one, and group 0 is left out. Numbered from the top."""
        table, numbers = np.empty_like(self.table), np.zeros(groups.max(initial=0) + 1, np.int32)
        used = _group(self.table, groups.astype(np.int32), numbers, table)
        return replace(self, table=table[:used].copy())

    def selected(self, is_kept: np.ndarray) -> "Runs":
        """Those for which (count,) `is_kept` is true, in the same order."""
        table = self.table[is_kept[self.table[:, ID] - 1]]
        table[:, ID] = np.cumsum(is_kept)[table[:, ID] - 1]
        return replace(self, table=table)

    def within(self, other: "Runs") -> "Runs":
        """Only what `other` covers too. The ids stay, so some may be left unused."""
        table = np.empty((len(self.table) + len(other.table), 4), np.int32)
        return replace(self, table=table[: _overlap(self.table, other.table, table)].copy())

    @cached_property
    def line_starts(self) -> np.ndarray:
        return np.searchsorted(self.table[:, LINE], np.arange(self.shape[0] * self.shape[1] + 1))


@kernel
def _list_runs(lines: np.ndarray, table: np.ndarray) -> int:
    """Fills the table as far as it has room, and returns the rows needed."""
    count, width = 0, lines.shape[1]
    for index in range(len(lines)):
        line, start = lines[index], 0
        for column in range(1, width + 1):
            if column == width or line[column] != line[column - 1]:
                if line[start]:
                    if count < len(table):
                        table[count, LINE], table[count, START] = index, start
                        table[count, STOP], table[count, ID] = column, line[start]
                    count += 1
                start = column
    return count


@kernel
def _sort_by_id(table: np.ndarray, free: np.ndarray, ordered: np.ndarray) -> None:
    for run in range(len(table)):
        for column in range(4):
            ordered[free[table[run, ID] - 1], column] = table[run, column]
        free[table[run, ID] - 1] += 1


@kernel
def _paint(table: np.ndarray, first_line: int, left: int, ids: np.ndarray) -> None:
    for run in range(len(table)):
        line, number = ids[table[run, LINE] - first_line], table[run, ID]
        for column in range(max(table[run, START] - left, 0), min(table[run, STOP] - left, len(line))):
            line[column] = number


@kernel
def _group(table: np.ndarray, groups: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> int:
    last, count = -1, 0
    for run in range(len(table)):
        group, line, start = groups[table[run, ID]], table[run, LINE], table[run, START]
        if not group:
            continue
        if not numbers[group]:
            count += 1
            numbers[group] = count
        number = numbers[group]
        if last < 0 or out[last, ID] != number or out[last, LINE] != line or out[last, STOP] != start:
            last += 1
            out[last, LINE], out[last, START], out[last, ID] = line, start, number
        out[last, STOP] = table[run, STOP]
    return last + 1


@kernel
def _overlap(table: np.ndarray, others: np.ndarray, out: np.ndarray) -> int:
    run = other = used = 0
    while run < len(table) and other < len(others):
        one, two = table[run], others[other]
        start, stop = max(one[START], two[START]), min(one[STOP], two[STOP])
        if one[LINE] == two[LINE] and start < stop:
            out[used, LINE], out[used, START], out[used, STOP] = one[LINE], start, stop
            out[used, ID] = one[ID]
            used += 1
        if (one[LINE], one[STOP]) < (two[LINE], two[STOP]):
            run += 1
        else:
            other += 1
    return used
