"""The matte of one class: its alpha, and the colours on both sides of its edge.

It is solved once for the whole image, on cells if that is large, and then tile by tile at full size. The
tiles lie on a fixed grid, so a window equals the same part of the whole.
"""

from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fcm_seg.display.matte_inputs import (
    Looks,
    brushed_in,
    certain_in,
    colours_in,
    filled,
    has_picks,
    pixel_memberships,
)
from fcm_seg.imaging.window import Window
from fcm_seg.matting.alpha import Hints, estimate_alpha, is_trimap, steeper
from fcm_seg.matting.detail import alpha_along_edge, alpha_from_coarse, is_mixed
from fcm_seg.matting.foreground import refined, unmixed
from fcm_seg.matting.grids import enlarged, grown, reduced
from fcm_seg.matting.neighbours import second_opinion
from fcm_seg.measuring.masks import class_mask, rim_counts
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

TILE = (256, 512)
HALO = 24
_LEVELS = 3  # of a tile's own search for pure colours, as far as the halo allows
_MOST_CELLS, _CELLS_IN_ALL = 750_000, 3_000_000  # for one class, and for all of them together
_FINE = 0.6  # the share of a class that lies along its edge, from which it is a fine mixture
_SURE = 0.9  # a speck smaller than a cell is kept if its membership reaches this
_EDGE_GAIN = 1.1
f16 = np.float16


class Piece(NamedTuple):
    """A window of a matte."""

    alpha: np.ndarray  # (h, w) float32
    front: np.ndarray | None = None  # (3, h, w) colours from 0 to 1; None if no pixel is mixed
    back: np.ndarray | None = None

    def inverted(self) -> "Piece":
        return Piece(1 - self.alpha, self.back, self.front)

    def at(self, slices: tuple[slice, slice]) -> "Piece":
        colours = (None if each is None else each[:, *slices] for each in (self.front, self.back))
        return Piece(self.alpha[slices], *colours)


class Cells(NamedTuple):
    """The matte of a large image, on cells of `side` pixels."""

    side: int
    alpha: np.ndarray
    gains: np.ndarray  # by which alpha is made steeper, once the colours have been unmixed
    shown: np.ndarray  # (6, h, w): the foreground's and the background's colours
    guide: np.ndarray  # (9, h, w): the same in the colours that alpha is solved from, and then those
    has_specks: np.ndarray  # the mask has something there that is too small for a cell

    def preview(self, window: Window, step: int) -> Piece:
        layers = self.alpha, self.gains, self.shown
        alpha, gains, shown = (enlarged(each, self.side, window, step) for each in layers)
        return Piece(steeper(alpha, gains), shown[:3], shown[3:])


Whole = Piece | Cells | None  # None: only a narrow band along the mask is solved, tile by tile
_solved: WeakKeyDictionary[SegmentedPlane, tuple[Lock, dict[int, tuple[Looks, Whole]]]] = WeakKeyDictionary()


def solved_class(result: SegmentedPlane, number: int) -> int:
    """The class whose matte serves. Of two, each is the other's inverse, and the inner one is solved."""
    if len(result.numbers) != 2 or result.image.is_lazy or _has_cutoff(result, *result.numbers):
        return number
    return 1 + int(rim_counts(result)[1:].argmin())


def whole_matte(result: SegmentedPlane, number: int, looks: Looks, progress: Progress = no_progress) -> Whole:
    """Solved once, and kept for as long as the result is and the channels look the same."""
    if result.image.is_lazy or _has_cutoff(result, number):
        return None
    lock, mattes = _solved.setdefault(result, (Lock(), {}))
    with lock:
        if number not in mattes or mattes[number][0] != looks:
            mattes[number] = looks, _solve_whole(result, number, looks, progress)
        return mattes[number][1]


def piece_of(result: SegmentedPlane, number: int, looks: Looks, window: Window) -> Piece:
    """The matte at full size, on a tile and its halo."""
    whole = whole_matte(result, number, looks)
    if isinstance(whole, Piece):
        return whole.at(window.slices())
    if whole:
        return _from_cells(result, number, looks, window, whole)
    return _along_edge(result, number, looks, window)


def _along_edge(result: SegmentedPlane, number: int, looks: Looks, window: Window) -> Piece:
    mask = class_mask(result, number, window)
    if mask.all() or not mask.any():
        return Piece(mask.astype(f32))
    colours, hints = _tile_inputs(result, number, looks, window, mask)
    alpha = alpha_along_edge(colours[:3], hints)
    sides, alpha = unmixed(colours[-3:], alpha, _LEVELS), steeper(alpha, _EDGE_GAIN)
    if _has_cutoff(result, number):  # the user has said where the edge lies
        alpha = np.where(mask, np.maximum(alpha, 0.51), np.minimum(alpha, 0.49))
    return Piece(alpha, sides[:3], sides[3:])


def _from_cells(result: SegmentedPlane, number: int, looks: Looks, window: Window, cells: Cells) -> Piece:
    coarse = enlarged(cells.alpha, cells.side, window)
    mask, specks = coarse > 0.5, enlarged(cells.has_specks, cells.side, window) > 0.3
    if specks.any():
        mask = class_mask(result, number, window)
        specks &= mask != (coarse > 0.5)
    if specks.any():
        specks &= np.abs(result.one_map("memberships", number, window) - ~mask) >= _SURE
    if not (specks.any() or is_mixed(coarse).any()):
        return Piece(coarse.round())
    colours, hints = _tile_inputs(result, number, looks, window, mask)
    gains, shown, guide = (
        enlarged(each, cells.side, window) for each in (cells.gains, cells.shown, cells.guide)
    )
    alpha = alpha_from_coarse(colours[:3], hints, coarse, guide, specks)
    sides = refined(colours[-3:], alpha, shown)
    return Piece(steeper(alpha, gains), sides[:3], sides[3:])


def _tile_inputs(
    result: SegmentedPlane, number: int, looks: Looks, window: Window, mask: np.ndarray
) -> tuple[np.ndarray, Hints]:
    colours, mask = filled(result.annotated.read(window).valid, colours_in(result, looks, window), mask)
    return colours, Hints(mask.astype(f32), *_known(result, number, window))


def _known(result: SegmentedPlane, number: int, window: Window) -> tuple[np.ndarray, ...]:
    marks = certain_in(result, window)
    return marks == number, (marks != number) & (marks > 0), brushed_in(result, window)


def _solve_whole(result: SegmentedPlane, number: int, looks: Looks, progress: Progress) -> Whole:
    whole, labels = result.image.info.window, result.whole_labels(portion(progress, 0, 0.3))
    side = int(np.ceil((labels.size / min(_MOST_CELLS, _CELLS_IN_ALL // len(result.numbers))) ** 0.5))
    strips = whole.split(side * -(-128 // side), whole.width)

    def on_cells(strip: Window) -> np.ndarray:
        own = labels[strip.slices()]
        return reduced(np.stack([own == number, own > 0, *_known(result, number, strip)]), side)

    cover, valid, kept, removed, brushed = np.hstack(
        run_parallel(on_cells, strips, portion(progress, 0.3, 0.4))
    )
    hints = Hints(
        filled(valid == 1, cover)[0], (kept > 0) & (removed == 0), (removed > 0) & (kept == 0), brushed > 0
    )
    is_enclosed = is_trimap(hints.kept, hints.removed)
    if _is_fine(hints.cover) and not is_enclosed:
        return None
    parts = run_parallel(
        lambda strip: reduced(colours_in(result, looks, strip), side), strips, portion(progress, 0.4, 0.5)
    )
    (colours,) = filled(valid == 1, np.hstack(parts))
    if is_enclosed:
        hints = hints._replace(opened=~(hints.kept | hints.removed))
    elif _is_taught_here(result):
        membership = pixel_memberships(result, number, side)
        has_regions = result.model.settings.grouping != "pixels"
        hints = second_opinion(colours[:3], hints, filled(valid == 1, membership)[0], has_regions)
    progress(0.6)
    alpha, gains = estimate_alpha(colours[:3], hints)
    progress(0.9)
    shown = unmixed(colours[-3:], alpha)
    if side == 1:
        return Piece(steeper(alpha, gains), shown[:3], shown[3:])
    guide = np.vstack([shown if len(colours) == 3 else unmixed(colours[:3], alpha), colours[:3]], dtype=f16)
    has_specks = ~grown(is_mixed(alpha), 1) & (cover % 1 > 0) & ((cover > 0.5) == (alpha > 0.5))
    return Cells(side, alpha, gains.astype(f16), shown.astype(f16), guide, has_specks)


def _is_fine(cover: np.ndarray) -> bool:
    """Whether the smaller side is mostly edge, as with pores or one of many colours in a photograph."""
    smaller = cover if cover.mean() < 0.5 else 1 - cover
    return bool(smaller[grown(smaller < 1, 1)].sum() >= _FINE * smaller.sum())


def _is_taught_here(result: SegmentedPlane) -> bool:
    """Whether this plane's strokes alone part an object from its background, with no clean-up after."""
    document = result.document
    return (
        len(result.numbers) == len(document.annotated().marked) == 2
        and sum(bool(entry.marks) for entry in document.listed) == len(document.marks.planes or {0}) == 1
        and not (document.marks_correct_model or result.cleans_up or has_picks(result))
    )


def _has_cutoff(result: SegmentedPlane, *numbers: int) -> bool:
    return any(result.model.classes[number - 1].cutoff is not None for number in numbers)
