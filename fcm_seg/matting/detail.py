"""Alpha for one tile of an image, from what lies close by, so that tiles join without a seam."""

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.matting.alpha import Hints
from fcm_seg.matting.grids import grown
from fcm_seg.matting.laplacian import Laplacian
from fcm_seg.vector_maths import f32

_REACH = 3  # pixels each way from a mask's edge
_MASK, _OPENED = 0.02, 0.002  # how strongly the mask holds alpha, by itself and under the brush
_GUESS, _UNSURE = 0.06, 0.02  # a guess's weight: what contrast adds at most, and the least
_CONTRAST = 0.08  # between the two sides' colours, below which they say little
_NOISE = 3e-5
_ROUNDS = 12


def is_mixed(coarse: np.ndarray) -> np.ndarray:
    """Where a coarse alpha is far enough from 0 and 1 to be solved again."""
    return (coarse > 0.02) & (coarse < 0.98)


def alpha_along_edge(colours: np.ndarray, hints: Hints) -> np.ndarray:
    """(h, w) float32 in a narrow band along the edge of the mask, and wherever the band was opened."""
    mask = hints.cover > 0.5
    band = grown(mask, _REACH) & grown(~mask, _REACH) | hints.opened
    weights = np.where(hints.opened, f32(_OPENED), f32(_MASK))
    return _solved(colours, hints, band, hints.cover, weights, _ROUNDS * (5 if hints.opened.any() else 2))


def alpha_from_coarse(
    colours: np.ndarray, hints: Hints, coarse: np.ndarray, sides: np.ndarray, specks: np.ndarray
) -> np.ndarray:
    """(h, w) float32 from an enlarged `coarse` alpha, and the enlarged (9, h, w) `sides` that go with it.

    Those are its foreground, its background and its colours. What a pixel has over the last, in the direction
    from the second to the first, is the alpha that was lost to the coarseness. The mask decides the `specks`.
    """
    near_specks = grown(specks, 2)
    band = grown(is_mixed(coarse), 1) | near_specks
    guess, weights = coarse.round(), np.empty_like(coarse)
    _guess_from_sides(np.ascontiguousarray(colours, f32), coarse, sides, band, guess, weights)
    np.copyto(guess, hints.cover, where=specks)
    return _solved(colours, hints, band, guess, weights, _ROUNDS)


@kernel
def _guess_from_sides(
    colours: np.ndarray,
    coarse: np.ndarray,
    sides: np.ndarray,
    band: np.ndarray,
    guess: np.ndarray,
    weights: np.ndarray,
) -> None:
    for y in range(band.shape[0]):
        for x in range(band.shape[1]):
            if band[y, x]:
                contrast = gained = f32(0)
                for channel in range(3):
                    apart = sides[channel, y, x] - sides[channel + 3, y, x]
                    contrast += apart * apart
                    gained += (colours[channel, y, x] - sides[channel + 6, y, x]) * apart
                gained /= contrast + f32(_CONTRAST**2 / 4)
                guess[y, x] = min(max(coarse[y, x] + gained, f32(0)), f32(1))
                weights[y, x] = f32(_UNSURE) + f32(_GUESS) * contrast / (contrast + f32(_CONTRAST**2))


def _solved(
    colours: np.ndarray, hints: Hints, band: np.ndarray, guess: np.ndarray, weights: np.ndarray, rounds: int
) -> np.ndarray:
    is_marked = hints.kept | hints.removed
    band, start = band & ~is_marked, np.where(is_marked, hints.kept, guess)
    return Laplacian(colours, band, _NOISE).solve(start, guess[band], weights[band], rounds)
