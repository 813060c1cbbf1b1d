"""What a matte is solved from: a result's colours, its certain pixels and its brushed soft edges."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fcm_seg.display.channels import ChannelLook, display_sample, has_channel_looks
from fcm_seg.display.picture import Contrast, auto_contrast, render_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.levels import stated_white
from fcm_seg.imaging.window import Window
from fcm_seg.matting.guide import Guide
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.superpixels.recipe import SuperpixelPredictor
from fcm_seg.threads import run_parallel
from fcm_seg.vector_maths import f32

Looks = tuple[ChannelLook, ...]


def shown_picture(result: SegmentedPlane, looks: Looks, window: Window, step: int = 1) -> np.ndarray:
    """A cut-out's RGBA colours: stains as the panes show them, or the file's own if it has a white level."""
    image = result.image
    if has_channel_looks(image.info):
        return render_image(image, window, step, None, result.model.settings.channels, True, looks)
    white = stated_white(image.info.dtype, image.info.white_level)
    contrast = Contrast(0, white) if white and (image.info.is_srgb or white <= 255) else None
    return render_image(image, window, step, contrast, preview=True)


def colours_in(result: SegmentedPlane, looks: Looks, window: Window) -> np.ndarray:
    """(3 or 6, h, w) from 0 to 1. Alpha is solved from the first three, and the last three are shown."""
    image = result.image
    guide = image.remember("matting guide", lambda: _guide(image))
    colours = guide.colours(image.read(window))
    if image.info.is_srgb and guide == (0, stated_white(image.info.dtype, image.info.white_level), None):
        return colours
    shown = shown_picture(result, looks, window)[..., :3]
    return np.vstack([colours, np.moveaxis(shown, 2, 0) * f32(1 / 255)])


def _guide(image: Image) -> Guide:
    black, white = auto_contrast(image)
    if image.info.is_srgb or image.info.channels == 1:
        return Guide(black, white)
    return Guide.of_channels(display_sample(image), black, white)


def certain_in(result: SegmentedPlane, window: Window, step: int = 1) -> np.ndarray:
    """The class of each marked or fixed pixel, and 0 elsewhere.

    A pick is not certain: its outline is a guess, and would shave the hair that the band is there to find.
    """
    marks = _values(result.annotated.marks, window, step)
    if has_picks(result):
        layers = _without_picks(result.document.marks), result.document.fixes
        drawn, fixed = (_values(each.over(result.image), window, step) for each in layers)
        marks = marks * ((drawn | fixed) > 0)
    return marks


def has_picks(result: SegmentedPlane) -> bool:
    return any(stroke.stencil for stroke in result.document.marks.strokes)


@lru_cache(2)
def _without_picks(marks: Drawing) -> Drawing:
    return replace(
        marks, strokes=tuple(replace(each, value=0) if each.stencil else each for each in marks.strokes)
    )


def brushed_in(result: SegmentedPlane, window: Window) -> np.ndarray:
    return _values(result.document.soft_edges.over(result.image), window) > 0


def _values(raster: Any, window: Window, step: int = 1) -> np.ndarray:
    return (
        np.zeros(window.shape(step), np.uint8) if raster is None else np.asarray(raster[window.slices(step)])
    )


def pixel_memberships(result: SegmentedPlane, number: int, step: int) -> np.ndarray:
    """A class's membership at every `step`-th pixel from its own features, ignoring superpixels."""
    own = result.predictor
    predictor = (own.by_pixel if isinstance(own, SuperpixelPredictor) else None) or own
    whole = result.image.info.window
    strips = whole.split(128 * step, whole.width)
    return np.vstack(
        run_parallel(lambda strip: predictor.predict(strip, step).memberships()[number - 1], strips)
    )


def filled(valid: np.ndarray | None, *layers: np.ndarray) -> tuple[np.ndarray, ...]:
    """Pixels without data, and excluded ones, copy the nearest with some, so that their rim is no edge."""
    if valid is None or valid.all() or not valid.any():
        return layers
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return tuple(np.ascontiguousarray(each[..., rows, columns]) for each in layers)
