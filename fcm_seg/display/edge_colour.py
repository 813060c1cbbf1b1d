"""Colour decontamination for cut-outs: a soft edge takes the object's colour, so no background shows."""

import numpy as np

from fcm_seg.compiled import inlined, kernel

_DEEPEST = 32  # how far an edge is followed, each way
_BEYOND = 2  # how far past the end of an edge its colour is spread
_FACING = 3  # the radius from which a boundary's direction is taken
EDGE_HALO = 2 * _DEEPEST + _BEYOND + _FACING
_UNCLAIMED = 2**62
# What is noted of the edge at each boundary pixel. The last two are colours.
_DOWN, _ACROSS, _DEPTH, _OWN, _CONTRAST, _NOTES = 0, 1, 2, 3, 6, 9

Colour = tuple[float, float, float]


def with_object_colour(picture: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """A copy of an RGBA picture, recoloured around the object on which the (h, w) `alpha` is 128 or more."""
    inside = np.pad(alpha >= 128, 1, mode="edge")
    enclosed = inside[:-2, 1:-1] & inside[2:, 1:-1] & inside[1:-1, :-2] & inside[1:-1, 2:]
    rows, columns = np.divmod(np.flatnonzero(inside[1:-1, 1:-1] > enclosed), alpha.shape[1])
    edges, claims = np.empty((len(rows), _NOTES), np.float32), np.full(alpha.shape, _UNCLAIMED)
    _follow_edges(picture, alpha, rows, columns, edges, claims)
    recoloured = picture.copy()
    _mend(alpha, rows, columns, edges, claims, recoloured)
    return recoloured


@inlined
def _rounded(value: float) -> int:
    """For values above -1024."""
    return int(value + 1024.5) - 1024


@inlined
def _clamped(value: int, length: int) -> np.uint64:
    return np.uint64(min(max(value, 0), length - 1))


@inlined
def _colour(picture: np.ndarray, y: int, x: int) -> Colour:
    row, column = _clamped(y, picture.shape[0]), _clamped(x, picture.shape[1])
    return float(picture[row, column, 0]), float(picture[row, column, 1]), float(picture[row, column, 2])


@inlined
def _band(picture: np.ndarray, y: int, x: int, down: float, across: float) -> Colour:
    """The sum of a few colours along the boundary, so that noise does not end a wide edge early."""
    red = green = blue = 0.0
    for aside in range(-2, 3):
        colour = _colour(picture, y + _rounded(aside * across), x - _rounded(aside * down))
        red, green, blue = red + colour[0], green + colour[1], blue + colour[2]
    return red, green, blue


@inlined
def _is_inside(alpha: np.ndarray, y: int, x: int) -> bool:
    return bool(alpha[_clamped(y, alpha.shape[0]), _clamped(x, alpha.shape[1])] >= 128)


@inlined
def _inwards(alpha: np.ndarray, y: int, x: int) -> tuple[float, float]:
    down = across = 0
    for dy in range(-_FACING, _FACING + 1):
        for dx in range(-_FACING, _FACING + 1):
            if dy * dy + dx * dx <= _FACING**2 + 1:
                counts = _is_inside(alpha, y + dy, x + dx)
                down, across = down + dy * counts, across + dx * counts
    length = np.sqrt(down * down + across * across + 1e-18)
    return down / length, across / length


@inlined
def _extent(
    picture: np.ndarray, alpha: np.ndarray, y: int, x: int, down: float, across: float
) -> tuple[int, int]:
    """The depths, outside and inside a boundary pixel, between which the colour keeps changing one way.

    Blur reaches equally far on both sides, so a change that goes on only inside is the object's own shading.
    """
    inner = _band(picture, y + _rounded(down), x + _rounded(across), down, across)
    outer = _band(picture, y + _rounded(-2 * down), x + _rounded(-2 * across), down, across)
    red, green, blue = inner[0] - outer[0], inner[1] - outer[1], inner[2] - outer[2]
    steepest, outside, reached = (red * red + green * green + blue * blue) / 3, 0, 0
    for way in range(-1, 2, 2):
        furthest = _DEEPEST if way < 0 else min(-outside * 3 // 2 + 1, _DEEPEST)
        reached, level, ahead = 0, 0.0, 0.0
        for distance in range(furthest + 1):
            dy, dx = _rounded(way * distance * down), _rounded(way * distance * across)
            advance = way * (dy * down + dx * across) - ahead
            if distance and advance < 0.5:  # this pixel lies more to the side than ahead
                continue
            if way > 0 and not _is_inside(alpha, y + dy, x + dx):
                break
            band = _band(picture, y + dy, x + dx, down, across)
            next_level = way * (band[0] * red + band[1] * green + band[2] * blue)
            rise = (next_level - level) / advance if distance else 0.0
            if not distance or rise > (0.1 if way < 0 else 0.02) * steepest:
                reached, level, ahead, steepest = distance, next_level, ahead + advance, max(steepest, rise)
            elif distance - reached > reached // 2:  # the wider the edge, the longer it may pause
                break
        outside = -max(reached, 1) if way < 0 else outside
    return outside, reached


@kernel
def _follow_edges(
    picture: np.ndarray,
    alpha: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    claims: np.ndarray,
) -> None:
    """Note each boundary pixel's edge, and claim the pixels around: squared distance above, index below."""
    height, width = alpha.shape
    for index in range(rows.size):
        y, x = rows[index], columns[index]
        down, across = _inwards(alpha, y, x)
        outside, depth = _extent(picture, alpha, y, x, down, across)
        own = _colour(picture, y + _rounded(depth * down), x + _rounded(depth * across))
        ground = _colour(picture, y + _rounded(outside * down), x + _rounded(outside * across))
        edges[index, _DOWN], edges[index, _ACROSS], edges[index, _DEPTH] = down, across, depth
        for channel in range(3):
            edges[index, _OWN + channel] = own[channel]
            edges[index, _CONTRAST + channel] = own[channel] - ground[channel]
        reach = max(depth, -outside) + _BEYOND
        left = max(x - reach, 0)
        for row in range(max(y - reach, 0), min(y + reach + 1, height)):
            line, in_line = claims[row, left : min(x + reach + 1, width)], ((row - y) ** 2 << 32) + index
            for column in range(line.size):
                line[column] = min(line[column], in_line + ((left + column - x) ** 2 << 32))


@kernel
def _mend(
    alpha: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    edges: np.ndarray,
    claims: np.ndarray,
    picture: np.ndarray,
) -> None:
    """Outside, a pixel takes the object's colour. Inside it only loses the background's share."""
    for y in range(alpha.shape[0]):
        for x in range(alpha.shape[1]):
            if claims[y, x] == _UNCLAIMED or alpha[y, x] == 0:
                continue
            squared, index = claims[y, x] >> 32, claims[y, x] & 0xFFFFFFFF
            if alpha[y, x] < 128:
                for channel in range(3):
                    picture[y, x, channel] = int(edges[index, _OWN + channel])
                continue
            deep = (y - rows[index]) * edges[index, _DOWN] + (x - columns[index]) * edges[index, _ACROSS]
            if -0.5 < deep < edges[index, _DEPTH] and squared <= 1.5 * deep * deep + 1:
                lost, whole = 0.0, 1.0
                for channel in range(3):
                    contrast = edges[index, _CONTRAST + channel]
                    lost += (edges[index, _OWN + channel] - picture[y, x, channel]) * contrast
                    whole += contrast * contrast
                share = min(max(lost / whole, 0.0), 1.0)
                for channel in range(3):
                    mended = picture[y, x, channel] + share * edges[index, _CONTRAST + channel]
                    picture[y, x, channel] = _clamped(_rounded(mended), 256)
