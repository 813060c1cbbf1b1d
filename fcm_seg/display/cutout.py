"""Cut-outs: one class as an RGBA picture with straight alpha."""

from collections.abc import Iterator, Sequence

import numpy as np

from fcm_seg.clustering.prototypes import leaders
from fcm_seg.compiled import kernel
from fcm_seg.display.edge_colour import EDGE_HALO, with_object_colour
from fcm_seg.display.picture import Contrast, render_image
from fcm_seg.display.rgba import words
from fcm_seg.errors import InputError
from fcm_seg.imaging.levels import stated_white
from fcm_seg.imaging.window import Window
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

DEFAULT_SOFTNESS = 0.5
_STRIP_ROWS = 768


def cut_out(
    result: SegmentedPlane,
    number: int,
    softness: float = DEFAULT_SOFTNESS,
    window: Window | None = None,
    step: int = 1,
    progress: Progress = no_progress,
) -> np.ndarray:
    """One class as (h, w, 4) uint8 RGBA, whose edge pixels have the object's colour and not the background's.

    At `softness` 0, alpha is the class's mask; at 1, between two classes, it is the membership. A `step`
    above 1 is a preview.

    >>> PIL.Image.fromarray(cut_out(result, 2)).save("object.png")
    """
    whole = window or result.image.info.window
    if result.cleans_up and step == 1:
        result.whole_labels(progress)
    strips = whole.split(_STRIP_ROWS * step, whole.width)
    return np.vstack(
        run_parallel(lambda strip: next(cut_outs(result, [number], softness, strip, step)), strips, progress)
    )


def cut_outs(
    result: SegmentedPlane, numbers: Sequence[int], softness: float, window: Window, step: int = 1
) -> Iterator[np.ndarray]:
    """The cut-outs of several classes in turn, from one pass over the memberships."""
    for number in numbers:
        result.check_class(number)
    if not 0 <= softness <= 1:
        raise InputError(f"The softness must be from 0 to 1, not {softness}.")
    info = result.image.info
    outer = window.grown(EDGE_HALO * step).clipped_on_grid(info.window, step)
    white = stated_white(info.dtype, info.white_level)
    contrast = Contrast(0, white) if white and (info.is_srgb or white <= 255) else None
    source = render_image(result.image, outer, step, contrast, preview=True)
    for alpha in _alphas(result, numbers, softness, outer, step):
        picture = with_object_colour(source, alpha)
        _set_alpha(alpha.ravel(), words(picture).ravel())
        yield picture[window.slices_in(outer, step)]


def _alphas(
    result: SegmentedPlane, numbers: Sequence[int], softness: float, window: Window, step: int
) -> np.ndarray:
    """(numbers, h, w) uint8: 128 and above exactly on each class's mask."""
    cleaned = result.labels if result.cleans_up and step == 1 else None
    alphas = np.empty((len(numbers), *window.shape(step)), np.uint8)
    gain = np.float32(127 / softness if softness else np.inf)

    def fill(tile: Tile) -> None:
        memberships = tile.memberships()
        labels, leads = leaders(memberships)
        flat, values = (labels.ravel(), memberships.max(axis=0).ravel(), leads.ravel()), np.empty_like(labels)
        for alpha, number in zip(alphas, numbers, strict=True):
            cutoff = result.model.classes[number - 1].cutoff
            _opacity(
                memberships[number - 1].ravel(), *flat, number, np.float32(cutoff or 0), gain, values.ravel()
            )
            if cleaned is not None and cutoff is None:
                kept = cleaned[tile.window.slices()] == number
                np.copyto(values, kept * np.uint8(255), where=kept != (values >= 128))
            alpha[tile.window.slices_in(window, step)] = values

    result.map_tiles(fill, window, step)
    return alphas


@kernel
def _opacity(
    own: np.ndarray,
    labels: np.ndarray,
    tops: np.ndarray,
    leads: np.ndarray,
    number: int,
    cutoff: f32,
    gain: f32,
    alpha: np.ndarray,
) -> None:
    """Alpha grows with the class's share against its nearest rival, or its lead over a cut-off above 0."""
    for index in range(alpha.size):
        value, top, lead = own[index], tops[index], leads[index]
        inside = labels[index] == np.uint8(number)
        margin = lead / (top + top - lead) if inside else (top - value) / (top + value)
        if cutoff > 0:
            inside = value >= cutoff
            margin = f32(1) - ((f32(1) - value) / (f32(1) - cutoff + f32(1e-9)) if inside else value / cutoff)
        size = margin * gain
        size = size if size < f32(127) else f32(127)
        level = f32(128.5) + size if inside else f32(127.5) - size
        alpha[index] = np.int32(level if top > 0 else f32(0))


@kernel
def _set_alpha(alpha: np.ndarray, picture: np.ndarray) -> None:
    """What is clear keeps no colour, or the file would still hold the background."""
    for index in range(alpha.size):
        picture[index] = (picture[index] & 0xFFFFFF | np.uint32(alpha[index]) << 24) * (alpha[index] > 0)
