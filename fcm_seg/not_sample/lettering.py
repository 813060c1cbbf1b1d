"""Telling lettering from a sample: thin, close-set strokes that begin and end together along a line."""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel, read_only
from fcm_seg.imaging.window import Window

_LEAST_CONTRAST = 48  # of 255
_LOWEST_LETTERS = 4  # rows
_PLAIN_GROUND, _EXACT = (
    0.65,
    0.25,
)  # least shares of a panel's pixels that are near its ground, and equal to it
_LEADING = 0.15  # the least share of its rows that lie between lines of text
_NOISELESS, _FEW = 0.8, 16  # the least share of squares away from ink that lack noise, less a few
_SPOTLESS = 0.97  # from this share on, a scale bar needs no lettering
_RINGING = 8  # pixels
_ABRUPT = 0.6  # the least share of a line's strokes that begin or end within three rows
_WORD, _SENTENCE = 3, 12  # strokes that a row crosses
_THICKEST_RULE = 10  # pixels
_PURE = 40  # shades from white or black
_BOLD = 190  # of 255, from which a pixel of a thin stroke counts as ink


class Lettering(NamedTuple):
    box: Window
    is_sentence: bool


def is_lettered(panel: np.ndarray) -> bool:
    """Whether (h, w) shades are lettering or a scale bar on a plain ground, whose shade may differ by row."""
    if len(panel) <= _LOWEST_LETTERS:
        return False
    ink, contrast, plain, clear, noiseless = _ink_of(read_only(panel))
    if contrast < _LEAST_CONTRAST or plain < _PLAIN_GROUND or noiseless < _NOISELESS * clear - _FEW:
        return False
    if np.count_nonzero(ink <= 1) < _EXACT * ink.size:
        return False
    if noiseless >= max(_SPOTLESS * clear, _FEW) and _has_rule(
        panel, contrast, panel.shape[1] // 20, len(panel) // 3
    ):
        return True
    return any(
        strokes >= _SENTENCE * 2 // 3 or _has_rule(panel, contrast, 2 * height, 2 * height)
        for height, strokes in _lines_on_ground(ink, contrast)
    )


def has_sentence(panel: np.ndarray) -> bool:
    """Whether there is a long line of strong lettering, which is evidence enough on a ground with noise."""
    ink, contrast, plain, _, _ = _ink_of(read_only(panel))
    if contrast < 2 * _LEAST_CONTRAST or plain < _PLAIN_GROUND:
        return False
    is_bold = np.count_nonzero(ink > contrast * 0.6) >= 0.25 * np.count_nonzero(ink > contrast // 3)
    lines = _lines_on_ground(ink, contrast, leading=2 * _LEADING)
    return bool(is_bold) and any(strokes >= _SENTENCE * 3 // 2 for _, strokes in lines)


def _lines_on_ground(ink: np.ndarray, contrast: int, leading: float = _LEADING) -> list[tuple[int, int]]:
    """The height of each line of text, and how many strokes cross the rows of its small letters."""
    counts = _strokes(read_only(ink), 0, contrast // 3, contrast // 4, max(16, len(ink) // 2))[:, 0]
    if np.mean(counts <= max(1, counts.max() / 8)) < leading:
        return []
    lines = []
    for top, bottom in _spans(counts >= _WORD):
        around = np.pad(counts, 3)[top : bottom + 6]
        # Letters stand on one line, while specks and textures fade in and out.
        is_abrupt = np.abs(around[3:] - around[:-3]).max() >= _ABRUPT * around.max()
        is_rough_edge = counts[0] >= around.max() / 2 and not top
        if bottom - top >= _LOWEST_LETTERS and is_abrupt and not is_rough_edge:
            lines.append((bottom - top, int(np.sort(around)[-_LOWEST_LETTERS])))
    return lines


def with_rule_above(band: np.ndarray, top: int) -> int:
    """The top, moved up past a scale bar whose lower side was taken for the edge of a black-on-black bar."""
    first = max(top - _THICKEST_RULE - 2, 0)
    part = band[first : top + 2].astype(np.int16)
    ink = read_only(np.abs(part - int(np.median(part[-1]))), np.uint8)
    rules = _rules(ink, 3 * _LEAST_CONTRAST, band.shape[1] // 10, _THICKEST_RULE)
    rules = rules[rules[:, 3] - rules[:, 1] < band.shape[1] * 0.7]  # a longer one is the bar's frame
    return min([top, *(first + int(each[0]) - 1 for each in rules)])


def _has_rule(panel: np.ndarray, contrast: int, shortest: int, thickest: int) -> bool:
    """Whether there is a scale bar: a solid, level stroke."""
    ink = np.abs(panel.astype(np.int16) - int(np.median(panel[:, :: 1 + panel.shape[1] // 64])))
    return len(_rules(read_only(ink, np.uint8), contrast // 3, max(shortest, 20), thickest)) > 0


def bare_lettering(band: np.ndarray) -> list[Lettering]:
    """Lines of white or black text straight on the picture: long ones, and short ones by a scale bar."""
    found = []
    reach = max(14, band.shape[1] // 40)
    for flip in (0, 255):
        strokes = _strokes(band, flip, _BOLD, 150, reach)
        for top, bottom in _lines(strokes[:, 0], 2 * reach):
            rows, ink = strokes[top:bottom][strokes[top:bottom, 0] > 0], band ^ np.uint8(flip)
            line = Window(top, int(np.median(rows[:, 1])), bottom, int(np.median(rows[:, 2])))
            is_sentence = bool(np.median(rows[:, 0]) >= _SENTENCE)
            rule = _rule_beside(ink, line, is_sentence)
            if (is_sentence or rule) and _is_print(ink, line):
                boxes = np.array([line.grown(line.height // 2 + 1), (rule or line).grown(3)])
                box = Window(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())
                found.append(Lettering(box.clipped(Window(0, 0, *band.shape)), is_sentence))
    return found


def _lines(counts: np.ndarray, tallest: int) -> list[tuple[int, int]]:
    """The rows of each line of text. Letters stand on one line, while a texture fades in and out."""
    if counts.max(initial=0) < _WORD:
        return []
    found, padded = [], np.append(counts, [counts[-1]] * 4)
    below = np.maximum(padded[2:-2], padded[3:-1])
    last = len(counts) + 2
    least = (
        _WORD + 4 * np.sort(counts)[len(counts) * 2 // 5]
    )  # well above the strokes in the sample's texture
    for base in np.flatnonzero((counts >= _WORD) & (below <= counts / 3))[::-1].tolist():
        if base < last - 2:
            usual = np.median(counts[max(base - _LOWEST_LETTERS, 0) : base + 1])
            top = 1 + max(np.flatnonzero(counts[:base] < usual / 2), default=-1)
            is_apart = counts[max(2 * top - base, 0) : top].min(initial=int(usual)) <= usual / 4
            if _LOWEST_LETTERS <= base - top <= tallest and usual >= least and is_apart:
                found.append((int(top), base + 1))
                last = int(top)
    return found


def _is_print(picture: np.ndarray, line: Window) -> bool:
    """Print is of one shade, with upright stems and round bowls. Specks and fences do not have all three."""
    ink, below = picture[line.slices()], picture[line.bottom + 1 : line.bottom + 3, line.left : line.right]
    is_ink = ink > _BOLD
    if np.count_nonzero(below > _BOLD) > np.count_nonzero(is_ink[-2:]) / 2:
        return False
    stems = len(_spans(is_ink.sum(axis=0) >= max(len(ink) * 4 // 5, _LOWEST_LETTERS)))
    bowls = len(_spans((is_ink[1:] & ~is_ink[:-1]).sum(axis=0) + is_ink[0] >= 2))
    pure = np.count_nonzero(ink >= 255 - _PURE // 2) / max(int(is_ink.sum()), 1)
    return bool(stems >= 2 and bowls >= 2 and pure >= 0.3)


def _rule_beside(ink: np.ndarray, line: Window, anywhere: bool) -> Window | None:
    """A scale bar near a line of text: a level, solid stroke with nothing along its sides."""
    first, shortest = max(line.top - 3 * line.height, 0), max(24, 3 * line.height)
    near = read_only(ink[first : line.bottom + 2 * line.height])
    for top, left, bottom, right in _rules(near, 255 - _PURE, shortest, line.height).tolist():
        if anywhere or left < (line.left + line.right) // 2 < right:
            return Window(first + top, left, first + bottom, right)
    return None


@kernel
def _rules(shades: np.ndarray, ink: int, shortest: int, thickest: int) -> np.ndarray:
    """(n, 4): the first few boxes of solid ink that are long and thin, and have none above or below."""
    (height, width), found, count = shades.shape, np.zeros((8, 4), np.int64), 0
    for top in range(1, height - 1):
        left = 0
        for right in range(width + 1):
            if right < width and shades[top, right] >= ink:
                continue
            if right - left >= shortest and count < len(found):
                bottom, inked, above = top, right - left, 0
                for x in range(left, right):
                    above += shades[top - 1, x] >= ink
                while bottom < height - 1 and 10 * inked >= 9 * (right - left):
                    bottom, inked = bottom + 1, 0
                    for x in range(left, right):
                        inked += shades[bottom, x] >= ink
                if 5 * max(above, inked) < right - left and bottom - top <= thickest:
                    found[count, 0], found[count, 1], found[count, 2], found[count, 3] = (
                        top,
                        left,
                        bottom,
                        right,
                    )
                    count += 1
            left = right + 1
    return found[:count]


def _spans(flags: np.ndarray) -> list[tuple[int, int]]:
    """Where each run of true values starts and stops."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    ends = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


@kernel
def _ink_of(panel: np.ndarray) -> tuple[np.ndarray, int, float, int, int]:
    """Each pixel's difference from its row's median; the ink's contrast; the share of pixels near the median;
    how many 8 x 8 squares lie away from ink; and how many of those are free of noise.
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
    for row in range(2, (height - 2) // _RINGING + 1):  # not the top row, where JPEG's ringing reaches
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
