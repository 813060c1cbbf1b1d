"""Data bars along a whole side of the picture."""

from collections.abc import Callable

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.lettering import has_sentence, is_lettered, with_rule_above

_TOLERANCES = (1, 4, 10, 24)  # shades: for a lossless file, and for ever stronger compression
_COLUMNS = 128  # sampled from each row
_DIVIDERS = 0.15  # the share of a bar's first row that may be something else
_STEP = 8  # shades; a larger jump is no compression artefact
_MOST_STEPS = 4
_BLUR = 3  # rows


def bar_top(band: np.ndarray, has_text: Callable[[np.ndarray], bool] = is_lettered) -> int | None:
    """The first row of a bar along the bottom of (h, w) shades: a straight edge with lettering below it."""
    edges, grounds = _edges(band, np.array(_TOLERANCES))
    top = None
    for edge in np.flatnonzero(edges)[::-1].tolist():
        # A bar may have a frame and several tiers. A smooth layer of the sample above it is neither.
        if (top is not None and _adds_to(grounds[edge - 1 :], top - edge)) or has_text(band[edge:top]):
            top = edge
    return None if top is None else with_rule_above(band, _with_blur(top, grounds))


def side_bar_top(band: np.ndarray) -> int | None:
    """As `bar_top`, for a transposed band. Its lettering may run along the bar or across it."""
    top = bar_top(band, lambda panel: is_lettered(panel) or is_lettered(panel.T))
    if top is None or top <= _BLUR:
        return None
    # Such bars are rare, so the upright side of a thing on a plain ground must not pass for one.
    is_other = np.abs(band[top - _BLUR] - np.median(band[top:])) > 1
    return top if is_other.mean() > 0.5 else None


def noisy_bar_top(band: np.ndarray) -> int | None:
    """As `bar_top`, for a bar that is see-through or was scanned, which needs a long line of lettering."""
    steps = _steps(band[:, :: 1 + band.shape[1] // _COLUMNS])
    return next((edge for edge in steps[:_MOST_STEPS] if has_sentence(band[edge:])), None)


def _adds_to(grounds: np.ndarray, rows: int) -> bool:
    """Whether the `rows` above a bar are its frame or more of its ground. `grounds` starts one row higher."""
    sample, strip, bar = grounds[0], grounds[1 : rows + 1], grounds[rows + 1 :]
    if rows <= 3 + len(bar) // 8 and abs(strip[0] - sample) > _STEP:
        return True
    return bool(rows < 3 * len(bar) and abs(np.median(strip) - np.median(bar)) <= _STEP / 2)


def ground_top(band: np.ndarray, line: Window) -> int:
    """The top of a line of text, or of the see-through bar under it."""
    first = max(line.top - 3 * line.height, 0)
    return min([line.top, *(first + edge for edge in _steps(band[first : line.top + line.height // 3 + 1]))])


def _steps(shades: np.ndarray) -> list[int]:
    """The rows at which nearly every column steps one way, as at the edge of a see-through bar."""
    steps = np.diff(shades.astype(np.int16), axis=0)
    balance = np.count_nonzero(steps > _STEP // 2, axis=1) - np.count_nonzero(steps < -_STEP // 2, axis=1)
    return [int(row) + 1 for row in np.flatnonzero(np.abs(balance) > 0.75 * shades.shape[1])]


def _with_blur(top: int, grounds: np.ndarray) -> int:
    """The top, moved up past any rows into which resizing has blurred the bar."""
    sample = grounds[max(top - _BLUR - 1, 0)]
    least = max(abs(grounds[top] - sample) / 6, 10)
    for _ in range(min(_BLUR, top)):
        top -= int(abs(grounds[top - 1] - sample) > least)
    return top


@kernel
def _edges(band: np.ndarray, tolerances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are nearly all one shade, unlike the row above; and each row's median."""
    height, width = band.shape
    edges, grounds = np.zeros(height, np.bool_), np.zeros(height, np.int64)
    step, counts, noiseless = max(width // _COLUMNS, 1), np.zeros(256, np.int32), 0
    columns, last_edge = len(range(0, width - 1, step)), height
    for y in range(height - 1, 0, -1):
        row, above = band[y], band[y - 1]
        counts[:] = 0
        for x in range(0, width - 1, step):
            counts[row[x]] += 1
            noiseless += abs(np.int64(row[x]) - row[x + 1]) <= 1
        ground, below = 0, counts[0]
        while 2 * below < columns:
            ground += 1
            below += counts[ground]
        grounds[y] = ground
        if 5 * noiseless < columns * (height - y):
            if 10 * noiseless < columns * (height - y - 16) and last_edge - y > _BLUR:
                break
            continue
        for tolerance in tolerances:
            odd = columns - counts[max(ground - tolerance, 0) : ground + tolerance + 1].sum()
            if odd <= _DIVIDERS * columns:
                odd_above = 0
                for x in range(0, width - 1, step):
                    odd_above += abs(np.int64(above[x]) - ground) > tolerance + 2
                if odd_above >= 2 * odd + _DIVIDERS * columns:
                    edges[y], last_edge = True, y
    return edges, grounds
