"""Cut-outs: one class as an RGBA picture with straight alpha."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.display.looks import ChannelLook, check_softness
from fcm_seg.display.matte import HALO, TILE, Cells, Piece, Whole, piece_of, solved_class, whole_matte
from fcm_seg.display.matte_inputs import Looks, certain_in, shown_picture
from fcm_seg.imaging.window import Window
from fcm_seg.matting.grids import blurred
from fcm_seg.measuring.masks import class_mask, rim_counts
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

DEFAULT_SOFTNESS = 0.5  # the edge as the image shows it
_NARROW = 3  # from this step on, a preview is too coarse to show the band along the edge
_FEATHER = (2.0, 1 / 400, HALO / 4)  # sigma at a softness of 1: the least, by the image's side, and the most


class Finish(NamedTuple):
    """What the user has chosen about cut-outs, as in `cut_out`."""

    softness: float = DEFAULT_SOFTNESS
    looks: Looks = ()

    @classmethod
    def of(cls, softness: float | None, looks: Sequence[ChannelLook]) -> "Finish":
        return cls(DEFAULT_SOFTNESS if softness is None else softness, tuple(looks))


def cut_out(
    result: SegmentedPlane,
    number: int,
    softness: float = DEFAULT_SOFTNESS,
    window: Window | None = None,
    step: int = 1,
    progress: Progress = no_progress,
    looks: Sequence[ChannelLook] = (),
) -> np.ndarray:
    """One class as (h, w, 4) uint8 RGBA, whose edge pixels have the object's colour and not the background's.

    Alpha is solved from the image's colours. A `softness` below 0.5 hardens it, down to the class's mask at
    0, and one above feathers it. A `step` above 1 is a preview. The `looks` colour the channels of a
    fluorescence image, and leave alpha as it is.

    >>> PIL.Image.fromarray(cut_out(result, 2)).save("object.png")
    """
    _check(result, [number], softness)
    finish, window = Finish.of(softness, looks), window or result.image.info.window
    prepare_cut_outs(result, [number], finish, portion(progress, 0, 0.4))
    return next(cut_outs(result, [number], finish, window, step, portion(progress, 0.4, 1)))


def prepare_cut_outs(
    result: SegmentedPlane, numbers: Sequence[int], finish: Finish, progress: Progress = no_progress
) -> None:
    """Do the work on the whole image now, with all threads, and not within whichever window asks first."""
    for number, report in in_turn(numbers, progress):
        whole_matte(result, solved_class(result, number), finish.looks, report)


def cut_outs(
    result: SegmentedPlane,
    numbers: Sequence[int],
    finish: Finish,
    window: Window,
    step: int = 1,
    progress: Progress = no_progress,
) -> Iterator[np.ndarray]:
    """The cut-outs of several classes in turn. Two that are each other's inverse are solved once."""
    _check(result, numbers, finish.softness)
    pictures: dict[int, np.ndarray] = {}
    for number in numbers:
        if number not in pictures:
            solved = solved_class(result, number)
            alike = [each for each in numbers if solved_class(result, each) == solved]
            if step > 1 and step >= _first_step_without_detail(whole_matte(result, solved, finish.looks)):
                pictures = {each: _preview(result, each, solved, finish, window, step) for each in alike}
            else:
                pictures = {each: np.empty((*window.shape(step), 4), np.uint8) for each in alike}
                fill = partial(_fill, result, solved, finish, window, step, pictures)
                corner = window._replace(
                    top=window.top - window.top % TILE[0], left=window.left - window.left % TILE[1]
                )
                run_parallel(fill, corner.split(*TILE), progress)
        yield pictures[number]


def _first_step_without_detail(whole: Whole) -> int:
    """From this step on, a preview would skip whatever the tiles add to the whole."""
    return whole.side if isinstance(whole, Cells) else 1 if whole else _NARROW


def _fill(
    result: SegmentedPlane,
    solved: int,
    finish: Finish,
    window: Window,
    step: int,
    pictures: dict[int, np.ndarray],
    tile: Window,
) -> None:
    """Put one tile into the `pictures`, by class, that hold every `step`-th pixel of the window."""
    part = tile.aligned_within(window, step)
    if part.is_empty:
        return
    outer = (
        Window(tile.top, tile.left, tile.top + TILE[0], tile.left + TILE[1])
        .grown(HALO)
        .clipped(result.image.info.window)
    )
    rows, columns = part.slices_in(outer)
    taken = slice(rows.start, rows.stop, step), slice(columns.start, columns.stop, step)
    piece = _softened(result, piece_of(result, solved, finish.looks, outer), finish.softness, 1).at(taken)
    for number, picture in pictures.items():
        own = piece if number == solved else piece.inverted()
        picture[part.slices_in(window, step)] = _finished(result, number, own, finish, part, step)


def removed_class(result: SegmentedPlane, number: int) -> int:
    """The class to mark as this one's background: of the others, that with most of the image's rim.

    Unmarked regions give way to the marks, so there it is the first other: a later one would leave a gap.
    """
    others = [each for each in result.numbers if each != number] or [number + 1]
    document = result.document
    is_taught = document.marks_correct_model or any(each.marks.values - {number} for each in document.listed)
    if len(others) == 1 or (result.model.settings.grouping != "pixels" and not is_taught):
        return others[0]
    return max(others, key=rim_counts(result).__getitem__)


def _check(result: SegmentedPlane, numbers: Sequence[int], softness: float) -> None:
    for number in numbers:
        result.check_class(number)
    check_softness(softness)


def _preview(
    result: SegmentedPlane, number: int, solved: int, finish: Finish, window: Window, step: int
) -> np.ndarray:
    """A cut-out from the whole image's matte alone, without solving any tile at full size."""
    if whole := whole_matte(result, solved, finish.looks):
        piece = whole.preview(window, step) if isinstance(whole, Cells) else whole.at(window.slices(step))
        piece = piece if number == solved else piece.inverted()
    else:
        piece = Piece(_mask(result, number, window, step).astype(f32))
    return _finished(result, number, _softened(result, piece, finish.softness, step), finish, window, step)


def _mask(result: SegmentedPlane, number: int, window: Window, step: int) -> np.ndarray:
    cutoff = result.model.classes[number - 1].cutoff
    if step == 1:
        return class_mask(result, number, window)
    maps = result.window(window, step, memberships=[number], preview=True)
    return np.asarray(maps.labels == number if cutoff is None else maps.memberships[0] >= cutoff)


def _softened(result: SegmentedPlane, piece: Piece, softness: float, step: int) -> Piece:
    """Steeper below the default softness, and blurred above it."""
    change = softness / DEFAULT_SOFTNESS
    if 0 < change < 1:
        return piece._replace(alpha=((piece.alpha - f32(0.5)) / f32(change) + f32(0.5)).clip(0, 1))
    if change > 1:
        (least, share, most), info = _FEATHER, result.image.info
        sigma = (change - 1) * min(max(least, share * (info.height * info.width) ** 0.5), most)
        return piece._replace(alpha=blurred(piece.alpha, sigma / step))
    return piece


def _finished(
    result: SegmentedPlane, number: int, piece: Piece, finish: Finish, window: Window, step: int
) -> np.ndarray:
    """As RGBA, with marked pixels certain, and clear where there is no data."""
    picture = shown_picture(result, finish.looks, window, step)
    alpha = piece.alpha if finish.softness else _mask(result, number, window, step)
    marks, valid = certain_in(result, window, step), result.annotated.read(window, step).valid
    alpha = np.where(marks > 0, marks == number, alpha).astype(f32, copy=False)
    if valid is not None:
        alpha *= valid
    front = np.empty((0, 0, 0), f32) if piece.front is None else np.ascontiguousarray(piece.front)
    _compose(alpha, front, (piece.alpha > 0) & (marks == 0) & (piece.front is not None), picture)
    return picture


@kernel
def _compose(alpha: np.ndarray, front: np.ndarray, has_front: np.ndarray, picture: np.ndarray) -> None:
    """What is clear keeps no colour, or the file would still hold the background."""
    for y in range(alpha.shape[0]):
        for x in range(alpha.shape[1]):
            level = picture[y, x, 3] = np.uint8(alpha[y, x] * f32(255) + f32(0.5))
            if level == 0:
                picture[y, x, 0] = picture[y, x, 1] = picture[y, x, 2] = 0
            elif has_front[y, x]:
                for channel in range(3):
                    picture[y, x, channel] = np.uint8(front[channel, y, x] * f32(255) + f32(0.5))
