"""Over-segmentation of a mask into pieces, with the statistics of each piece and of each border.

The pieces are the watershed basins of the `Relief`, found by steepest ascent, which needs no queue.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.objects.holes import filled
from fcm_seg.objects.relief import NEIGHBOURS, Relief
from fcm_seg.objects.runs import ID, LINE, START, STOP, Runs

# Columns of `Fragments.pieces`. Those before PEAK are sums, and the others maxima.
SIZE, Z, Y, X, ZZ, YY, XX, ZY, ZX, YX, TONE, EDGE, PEAK, AT_EDGE = range(14)
# Columns of `Fragments.borders`: sums, and then the greatest depth along the border.
LENGTH, BORDER_TONE, BORDER_EDGE, PASS = range(4)


class Fragments(NamedTuple):
    runs: Runs
    pieces: np.ndarray  # (count + 1, 14) float64, by id
    pairs: np.ndarray  # (borders, 2) int32: the ids on both sides
    borders: np.ndarray  # (borders, 4) float32
    clumps: np.ndarray  # the size and moments of each connected area with its holes filled, by id
    clump_ids: np.ndarray  # each piece's clump


def fragments(maps: Relief, areas: Runs) -> Fragments:
    """The pieces of a mask's connected `areas`. Holes that `maps` fill count in the sums, but get no runs.

    Each large array is let go as soon as it can be.
    """
    (depth, tone, edge, uphill), (_, height, width) = maps, areas.shape
    del maps
    offsets = NEIGHBOURS @ np.array([height * width, width, 1])
    ids = np.zeros(depth.shape, np.int32)
    count = _climb(depth.reshape(-1), uphill.reshape(-1), offsets, ids.reshape(-1))
    del uphill
    pairs, borders = _borders(ids, count, depth, tone, edge)
    runs, pieces = Runs.of(ids), np.zeros((count + 1, AT_EDGE + 1))
    del ids
    clumps, clump_ids = np.zeros((areas.count + 1, TONE)), np.zeros(count + 1, np.int32)
    add_moments(runs.table, height, pieces)
    add_moments(filled(areas)[0], height, clumps)
    _add_up_maps(runs.table, depth, tone, edge, pieces)
    clump_ids[runs.table[:, ID]] = areas.ids_at(runs.table)
    return Fragments(runs.within(areas), pieces, pairs, borders, clumps, clump_ids)


def _borders(
    ids: np.ndarray, count: int, depth: np.ndarray, tone: np.ndarray, edge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # Each piece has a linked list of its borders with earlier pieces: both ids, and the next border.
    heads, links = np.full(count + 1, -1, np.int32), np.empty((0, 3), np.int32)
    borders, line, used = np.empty((0, 4), np.float32), 0, 0
    while line < ids.shape[0] * ids.shape[1]:
        room = ((0, 2 * count + 4 * ids.shape[2]), (0, 0))
        links, borders = np.pad(links, room), np.pad(borders, room)
        line, used = _add_up_borders(ids, depth, tone, edge, line, used, heads, links, borders)
    return links[:used, :2].copy(), borders[:used].copy()


@kernel
def _climb(depth: np.ndarray, uphill: np.ndarray, offsets: np.ndarray, ids: np.ndarray) -> int:
    """Give each voxel the number of the summit above it."""
    count = 0
    for start in range(len(ids)):
        if depth[start] and not ids[start]:
            at = start
            while not ids[at]:
                ids[at] = -1
                at += offsets[uphill[at]]
            number = ids[at]
            if number < 0:
                count += 1
                number = count
            at = start
            while ids[at] < 0:
                ids[at] = number
                at += offsets[uphill[at]]
    return count


@kernel
def add_moments(runs: np.ndarray, height: int, pieces: np.ndarray) -> None:
    """Add each run to the columns SIZE to YX of its id's row."""
    for run in range(len(runs)):
        (z, y), start, stop = divmod(runs[run, LINE], height), runs[run, START], runs[run, STOP]
        piece, size, x = pieces[runs[run, ID]], float(stop - start), (start + stop - 1) / 2
        # Voxels count as filled boxes, so that a single one has a shape.
        moments = (1.0, float(z), float(y), x, z * z + 1 / 12, y * y + 1 / 12, x * x + size * size / 12)
        for column, value in enumerate((*moments, float(z * y), z * x, y * x)):
            piece[column] += size * value


@kernel
def _add_up_maps(
    runs: np.ndarray, depth: np.ndarray, tone: np.ndarray, edge: np.ndarray, pieces: np.ndarray
) -> None:
    planes, height, width = depth.shape
    for run in range(len(runs)):
        (z, y), start, stop = divmod(runs[run, LINE], height), runs[run, START], runs[run, STOP]
        piece = pieces[runs[run, ID]]
        tones = edges = peak = 0
        for column in range(start, stop):
            tones += tone[z, y, column]
            edges += edge[z, y, column]
            peak = max(peak, depth[z, y, column])
        piece[TONE] += tones
        piece[EDGE] += edges
        piece[PEAK] = max(piece[PEAK], peak)
        if start == 0 or stop == width or y == 0 or y == height - 1 or (planes > 1 and z % (planes - 1) == 0):
            piece[AT_EDGE] = 1


@inlined
def _border(one: int, other: int, used: int, heads: np.ndarray, links: np.ndarray) -> int:
    """The row of the border between two pieces, which is `used` if it is new."""
    early, late = min(one, other), max(one, other)
    row = heads[late]
    while row >= 0 and links[row, 0] != early:
        row = links[row, 2]
    if row < 0:
        links[used, 0], links[used, 1], links[used, 2] = early, late, heads[late]
        row = heads[late] = used
    return row


@kernel
def _add_up_borders(
    ids: np.ndarray,
    depth: np.ndarray,
    tone: np.ndarray,
    edge: np.ndarray,
    first_line: int,
    used: int,
    heads: np.ndarray,
    links: np.ndarray,
    borders: np.ndarray,
) -> tuple[int, int]:
    """Goes on while the borders have room, and returns the next line and the rows used."""
    planes, height, width = ids.shape
    for line in range(first_line, planes * height):
        if used + 3 * width > len(borders):
            return line, used
        z, y = divmod(line, height)
        for near_z, near_y, shift in ((z, y, 1), (z, y - 1, 0), (z - 1, y, 0)):
            if near_z < 0 or near_y < 0:
                continue
            own, near = ids[z, y], ids[near_z, near_y, shift:]
            for x in range(len(near)):
                if (own[x] != near[x]) & (own[x] != 0) & (near[x] != 0):
                    row = _border(own[x], near[x], used, heads, links)
                    used += row == used
                    here, there = (z, y, x), (near_z, near_y, x + shift)
                    borders[row, LENGTH] += 1
                    borders[row, BORDER_TONE] += min(tone[here], tone[there])
                    borders[row, BORDER_EDGE] += max(edge[here], edge[there])
                    borders[row, PASS] = max(borders[row, PASS], min(depth[here], depth[there]))
    return planes * height, used
