"""The colours of the foreground and the background where a pixel mixes them, so that no rim shows.

References
----------
Germer, Uelwer, Conrad and Harmeling, "Fast multi-level foreground estimation", ICPR 2020.
"""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.imaging.window import Window
from fcm_seg.matting.grids import enlarged, reduced
from fcm_seg.vector_maths import f32

_EVEN = 2e-3  # how alike neighbours' colours are kept where alpha is level; a step of alpha adds its height
_SWEEPS = 4


def unmixed(colours: np.ndarray, alpha: np.ndarray, levels: int = 12) -> np.ndarray:
    """(6, h, w) float32: the foreground's three colours and then the background's, at every pixel.

    A colour is carried about 2 ** `levels` pixels from where it can be seen.
    """
    if not levels or max(alpha.shape) <= 2:
        return refined(colours, alpha, np.vstack([colours, colours]), everywhere=True)
    coarse = unmixed(reduced(colours, 2), reduced(alpha, 2), levels - 1)
    return refined(colours, alpha, enlarged(coarse, 2, Window(0, 0, *alpha.shape)))


def refined(
    colours: np.ndarray, alpha: np.ndarray, sides: np.ndarray, everywhere: bool = False
) -> np.ndarray:
    """A guess at the (6, h, w) `sides`, changed in place so that they mix to the colours."""
    _sweep(np.ascontiguousarray(colours, f32), np.ascontiguousarray(alpha, f32), everywhere, sides)
    return sides


@kernel
def _sweep(colours: np.ndarray, alpha: np.ndarray, everywhere: bool, sides: np.ndarray) -> None:
    """A pure pixel shows its own side. A mixed one solves for both, near those of its four neighbours."""
    height, width = alpha.shape
    for channel in range(3):
        for y in range(height):
            line, shares, front, back = (
                colours[channel, y],
                alpha[y],
                sides[channel, y],
                sides[channel + 3, y],
            )
            for x in range(width):
                front[x] = line[x] if shares[x] >= 1 else front[x]
                back[x] = line[x] if shares[x] <= 0 else back[x]
    flat, planes, shown = alpha.ravel(), sides.reshape(6, -1), colours.reshape(3, -1)
    places, count = np.empty(flat.size, np.uint32), 0
    for place in range(flat.size):
        places[count] = place
        count += everywhere | ((flat[place] > 0) & (flat[place] < 1))
    for sweep in range(_SWEEPS):
        for index in range(count):
            at = places[count - 1 - index if sweep % 2 else index]
            y, x = divmod(at, np.uint32(width))
            left, right = np.uint32(at - (x > 0)), np.uint32(at + (x < width - 1))
            above, below = np.uint32(at - width * (y > 0)), np.uint32(at + width * (y < height - 1))
            own, rest = flat[at], f32(1) - flat[at]
            one, two = f32(_EVEN) + abs(own - flat[left]), f32(_EVEN) + abs(own - flat[right])
            three, four = f32(_EVEN) + abs(own - flat[above]), f32(_EVEN) + abs(own - flat[below])
            total = one + two + three + four
            each, gain = f32(1) / total, f32(1) / (total + own * own + rest * rest)
            for channel in range(3):
                near, far = planes[channel], planes[channel + 3]
                kept = each * (
                    one * near[left] + two * near[right] + three * near[above] + four * near[below]
                )
                gone = each * (one * far[left] + two * far[right] + three * far[above] + four * far[below])
                missing = gain * (shown[channel, at] - own * kept - rest * gone)
                near[at] = min(max(kept + own * missing, f32(0)), f32(1))
                far[at] = min(max(gone + rest * missing, f32(0)), f32(1))
