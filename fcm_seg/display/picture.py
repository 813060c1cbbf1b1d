"""Rendering the image itself. Contrast changes only the picture, never the data."""

from typing import NamedTuple

import numpy as np

from fcm_seg.display.rgba import mixed
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.levels import inferred_white, scaled_planes, stated_white
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

_CHANNEL_COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 0)], float)
_TILE_SIDE = 384


class Contrast(NamedTuple):
    """The stored values that are shown as black and as white."""

    low: float
    high: float


def contrast_limits(image: Image) -> Contrast:
    """The widest contrast worth offering."""
    sample, automatic = _sample(image), auto_contrast(image)
    white = stated_white(image.info.dtype, image.info.white_level) or automatic.high
    return Contrast(min(float(sample.min()), automatic.low), max(float(sample.max()), automatic.high, white))


def auto_contrast(image: Image) -> Contrast:
    """Ordinary pictures as any viewer shows them; dim and deep ones stretched to their own range."""
    return image.remember("contrast", lambda: _contrast_of(image))


def _contrast_of(image: Image) -> Contrast:
    info, sample = image.info, _sample(image)
    low, high = np.quantile(sample, (0.001, 0.999)).tolist()
    white = stated_white(info.dtype, info.white_level)
    if info.is_srgb and low >= 0:
        white = white or inferred_white(sample.astype(info.dtype))
    if white and (info.is_srgb or white <= 255) and low >= 0 and (high >= white / 3 or low == high):
        return Contrast(0, white)
    if low == high:
        low, high = float(sample.min()), float(sample.max())
    return Contrast(low, high) if low < high else Contrast(min(low, 0), max(2 * low, 1))


def _sample(image: Image) -> np.ndarray:
    def draw() -> np.ndarray:
        pixels = draw_sample(AnnotatedPlane(image), 8192).pixels
        return pixels.astype(float) if len(pixels) else np.zeros((1, image.info.channels))

    return image.remember("display sample", draw)


def render_image(
    image: Image,
    window: Window,
    step: int = 1,
    contrast: Contrast | None = None,
    channels: tuple[int, ...] | None = None,
    preview: bool = False,
) -> np.ndarray:
    """A window of the image, `step` times smaller, and clear where there is no data.

    One channel is grey, and several that are not sRGB each get a colour. A `preview` skips pixels where the
    settled picture averages them.
    """
    low, high = contrast or auto_contrast(image)
    high = high if high > low else low + max(abs(low), 1) * 1e-6
    channels = channels or tuple(range(image.info.channels))
    colours = _channel_colours(image, channels, low)
    stride, reduction = (step, 1) if preview else (1, step)
    picture = np.empty((*window.shape(step), 4), np.uint8)

    def fill(tile: Window) -> None:
        block = image.read(tile, stride)
        planes = block_means(scaled_planes(block, channels, low, high), reduction)
        alpha: np.ndarray | int = 255
        if block.valid is not None:
            cover = block_means(block.valid[np.newaxis].astype(np.float32), reduction)[0]
            planes /= np.maximum(cover, 1e-6)
            alpha = cover * 255 + 0.5
        target = picture[tile.slices_in(window, step)]
        target[...] = mixed(planes, colours)
        target[..., 3] = alpha

    side = -(-_TILE_SIDE // reduction) * step
    run_parallel(fill, window.split(side, side))
    return picture


def _channel_colours(image: Image, channels: tuple[int, ...], low: float) -> np.ndarray:
    """(channels, 4): what 1% of white in each channel adds to the picture."""
    if len(channels) == 1:
        colours = np.ones((1, 3))
    elif image.info.is_srgb:
        colours = np.eye(3)[list(channels)]
    else:
        # Stains and bands differ in strength by orders of magnitude, so each is brought up to the brightest.
        tops = image.remember("channel tops", lambda: np.quantile(_sample(image), 0.999, axis=0)) - low
        gains = np.divide(tops.max(), tops, out=np.ones(len(tops)), where=tops > 0)
        colours = np.resize(_CHANNEL_COLOURS, (len(channels), 3))
        colours *= gains[list(channels), np.newaxis] / np.maximum(colours.sum(axis=0), 1) ** 0.5
    return np.pad(colours * 2.55, ((0, 0), (0, 1)))
