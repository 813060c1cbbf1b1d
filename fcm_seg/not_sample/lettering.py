"""Telling lettering from a sample: thin, close-set strokes that begin and end together along a line."""

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.window import Window

_LEAST_CONTRAST = 48  # of 255
_LOWEST_LETTERS = 4  # rows
_PLAIN_GROUND = 0.6  # of a panel's pixels
_NOISELESS, _FEW = 0.6, 10  # of the squares that are clear of the ringing around letters, but for a few
_RINGING = 8  # pixels
_ABRUPT = 0.6  # of a line's strokes, which begin or end within three rows
_WORD, _SENTENCE = 3, 12  # strokes that a row crosses
_PURE = 40  # shades from white or black


def is_lettered(panel: np.ndarray) -> bool:
    """Whether (h, w) shades are lettering on a plain ground, whose shade may differ from row to row."""
    if len(panel) <= _LOWEST_LETTERS:
        return False
    ink, contrast, plain, clear, noiseless = _ink_of(read_only(panel))
    if contrast < _LEAST_CONTRAST or plain < _PLAIN_GROUND or noiseless < _NOISELESS * clear - _FEW:
        return False
    counts = _strokes(read_only(ink), 0, contrast // 3, contrast // 4, max(16, len(panel) // 2))[:, 0]
    for top, bottom in _spans(counts >= _WORD):
        # Letters stand on one line, while specks and textures fade in and out.
        around = np.pad(counts, 3)[top : bottom + 6]
        if (
            bottom - top >= _LOWEST_LETTERS
            and np.abs(around[3:] - around[:-3]).max() >= _ABRUPT * around.max()
        ):
            is_sentence = np.count_nonzero(around >= _SENTENCE * 2 // 3) >= _LOWEST_LETTERS
            if is_sentence or _has_rule(ink >= contrast // 2, bottom - top):
                return True
    return False


def _has_rule(is_ink: np.ndarray, letters: int) -> bool:
    """Whether there is a scale bar: a level stroke much longer than the letters are high."""
    length = max(2 * letters, 20)
    sums = np.cumsum(is_ink, axis=1, dtype=np.int32)
    runs = sums[:, length:] - sums[:, :-length]
    return bool(((runs[2:] == length) & (runs[:-2] <= length // 8)).any())


def bare_lettering(band: np.ndarray) -> list[Window]:
    """Lines of white or black text straight on the picture: long ones, and short ones by a scale bar."""
    found = []
    reach = max(12, band.shape[1] // 40)
    for flip in (0, 255):
        strokes = _strokes(band, flip, 255 - _PURE, 150, reach)
        counts = strokes[:, 0]
        for top, bottom in _spans(counts >= _WORD):
            usual = np.sort(counts[top:bottom])[(bottom - top) * 3 // 4]
            # Letters stand on one line and reach one height, while a texture fades in and out.
            body = top + np.flatnonzero(counts[top:bottom] >= usual / 2)
            top, bottom = int(body[0]), int(body[-1]) + 1
            if not _LOWEST_LETTERS < len(body) >= 0.8 * (bottom - top) or bottom - top > 2 * reach:
                continue
            if counts[bottom + 1 : bottom + 3].max(initial=0) > usual / 3:
                continue
            line = Window(top, int(strokes[body, 1].min()), bottom, int(strokes[body, 2].max()))
            ink = band ^ np.uint8(flip)
            if _is_print(ink[line.slices()]) and ((rule := _rule_beside(ink, line)) or usual >= _SENTENCE):
                boxes = np.array([line.grown(line.height // 2 + 1), (rule or line).grown(2)])
                box = Window(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())
                found.append(box.clipped(Window(0, 0, *band.shape)))
    return found


def _is_print(ink: np.ndarray) -> bool:
    """Print has upright stems and level strokes, which blobs and fences do not have both of."""
    is_ink, tall = ink > 170, max(len(ink) * 4 // 5, _LOWEST_LETTERS)
    columns = is_ink.sum(axis=0)
    stems = len(_spans(columns >= tall))
    crossings = (is_ink[1:] & ~is_ink[:-1]).sum(axis=0) + is_ink[0]
    bowls = len(_spans(crossings >= 2))
    pure = np.count_nonzero(ink >= 255 - _PURE // 2) / np.count_nonzero(is_ink)
    return stems >= 2 and bowls >= 2 and pure >= 0.4


def _rule_beside(ink: np.ndarray, line: Window) -> Window | None:
    """A scale bar just above or below a line of text: a level, solid stroke with nothing along its sides."""
    first = max(line.top - 2 * line.height, 0)
    near = ink[first : line.bottom + 2 * line.height] >= 255 - _PURE
    middle, shortest = (line.left + line.right) // 2, max(20, 2 * line.height)
    for top, bottom in _spans(near[:, max(middle - shortest // 2, 0) : middle + shortest // 2].all(axis=1)):
        if top == 0 or bottom == len(near) or bottom - top > line.height:
            continue
        left, right = next(span for span in _spans(near[top:bottom].all(axis=0)) if span[1] > middle)
        if near[[top - 1, bottom], left:right].mean() < 0.2:
            return Window(first + top, left, first + bottom, right)
    return None


def _spans(flags: np.ndarray) -> list[tuple[int, int]]:
    """Where each run of true values starts and stops."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    ends = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


@kernel
def _ink_of(panel: np.ndarray) -> tuple[np.ndarray, int, float, int, int]:
    """Each pixel's difference from its row's median, that of the ink, and the share of small ones.

    Then how many squares are clear of ink, and how many of those are free of noise.
    """
    height, width = panel.shape
    ink, counts, inks = np.empty((height, width), np.uint8), np.zeros(256, np.int64), np.zeros(256, np.int64)
    tops = np.zeros((height // _RINGING + 3, width // _RINGING + 3), np.int64)
    for y in range(height):
        counts[:] = 0
        for x in range(width):
            counts[panel[y, x]] += 1
        ground, below = 0, counts[0]
        while 2 * below < width:
            ground += 1
            below += counts[ground]
        for shade in range(256):
            inks[abs(shade - ground)] += counts[shade]
        for x in range(width):
            ink[y, x] = abs(panel[y, x] - ground)
            row, column = y // _RINGING + 1, x // _RINGING + 1
            tops[row, column] = max(tops[row, column], ink[y, x])
    contrast, above = 255, inks[255]
    while above < 12:
        contrast -= 1
        above += inks[contrast]
    clear, noiseless = 0, 0
    for row in range(2, (height - 2) // _RINGING + 1):  # the sample rings too
        for column in range(1, width // _RINGING + 1):
            if tops[row - 1 : row + 2, column - 1 : column + 2].max() < contrast // 3:
                clear += 1
                noiseless += tops[row, column] <= 2
    return ink, contrast, inks[: contrast // 7 + 1].sum() / ink.size, clear, noiseless


@kernel
def _strokes(shades: np.ndarray, flip: int, ink: int, ground: int, reach: int) -> np.ndarray:
    """For each row: how many thin, sharp strokes closely follow another, and where they start and stop."""
    found = np.zeros((shades.shape[0], 3), np.int64)
    for y in range(shades.shape[0]):
        row, inked = shades[y], 0
        for x in range(row.size):
            inked += (row[x] ^ flip) >= ink
        last, x = -2 * reach, 2
        while inked and x < row.size - 2:
            start = x
            while x < row.size - 2 and (row[x] ^ flip) >= ink:
                x += 1
            if 0 < x - start <= reach // 2:
                before = min(row[start - 1] ^ flip, row[start - 2] ^ flip)
                after = min(row[x] ^ flip, row[x + 1] ^ flip)
                if max(before, after) <= max(ground, ink * 2 // 3):
                    if start - last <= reach:
                        found[y, 1] = found[y, 1] if found[y, 0] else last
                        found[y, 0], found[y, 2] = found[y, 0] + 1, x
                    last = start
            x += 1
    return found
