"""Rendering the image itself. Contrast changes only the picture, never the data."""

from collections.abc import Sequence

import numpy as np

from fcm_seg.display.channels import (
    ChannelLook,
    display_sample,
    filled_in,
    has_channel_looks,
    rgb_of,
    usual_channels,
)
from fcm_seg.display.channels import Contrast as Contrast
from fcm_seg.display.rgba import mixed
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.levels import inferred_white, scaled_planes, stated_white
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

_TILE_SIDE = 384


def contrast_limits(image: Image) -> Contrast:
    """The widest contrast worth offering."""
    sample, automatic = display_sample(image), auto_contrast(image)
    white = stated_white(image.info.dtype, image.info.white_level) or automatic.high
    return Contrast(min(float(sample.min()), automatic.low), max(float(sample.max()), automatic.high, white))


def auto_contrast(image: Image) -> Contrast:
    """Ordinary pictures as any viewer shows them; dim and deep ones stretched to their own range."""
    return image.remember("contrast", lambda: _contrast_of(image))


def _contrast_of(image: Image) -> Contrast:
    info, sample = image.info, display_sample(image)
    low, high = np.quantile(sample, (0.001, 0.999)).tolist()
    white = stated_white(info.dtype, info.white_level)
    if info.is_srgb and low >= 0:
        white = white or inferred_white(sample.astype(info.dtype))
    if white and (info.is_srgb or white <= 255) and low >= 0 and (high >= white / 3 or low == high):
        return Contrast(0, white)
    if low == high:
        low, high = float(sample.min()), float(sample.max())
    return Contrast(low, high) if low < high else Contrast(min(low, 0), max(2 * low, 1))


def render_image(
    image: Image,
    window: Window,
    step: int = 1,
    contrast: Contrast | None = None,
    channels: tuple[int, ...] | None = None,
    preview: bool = False,
    looks: Sequence[ChannelLook] = (),
) -> np.ndarray:
    """A window of the image, `step` times smaller, and clear where there is no data.

    One channel is grey, and several that are not sRGB each have one of the `looks`. A `preview` skips pixels
    where the settled picture averages them.
    """
    channels, contrasts, colours = _layers(image, contrast, channels, looks)
    reduction = 1 if preview else step
    if image.has_reductions:  # which have done most of the averaging
        reduction = image.reductions.to_average(step, preview)
    picture = np.empty((*window.shape(step), 4), np.uint8)

    def fill(tile: Window) -> None:
        block = image.read(tile, step // reduction, preview)
        planes = block_means(_scaled(block, channels, contrasts), reduction)
        alpha: np.ndarray | int = 255
        if block.valid is not None:
            cover = block_means(block.valid[np.newaxis].astype(np.float32), reduction)[0]
            planes /= np.maximum(cover, 1e-6)
            alpha = cover * 255 + 0.5
        target = picture[tile.slices_in(window, step)]
        target[...] = mixed(planes, np.pad(colours * 2.55, ((0, 0), (0, 1))))
        if image.info.is_shown_inverted and image.info.channels == 1:
            np.invert(target, out=target)
        target[..., 3] = alpha

    side = -(-_TILE_SIDE // reduction) * step
    run_parallel(fill, window.split(side, side))
    return picture


def _layers(
    image: Image, contrast: Contrast | None, channels: tuple[int, ...] | None, looks: Sequence[ChannelLook]
) -> tuple[tuple[int, ...], list[Contrast], np.ndarray]:
    """The channels that show, one contrast for all of them or one for each, and their (n, 3) colours."""
    if not has_channel_looks(image.info):
        channels = channels or tuple(range(image.info.channels))
        colours = np.ones((1, 3)) if len(channels) == 1 else np.eye(3)[list(channels)]
        return channels, [contrast or auto_contrast(image)], colours
    if contrast and not looks:
        looks = [ChannelLook(contrast=contrast)] * image.info.channels
    every = filled_in(usual_channels(image, channels), looks)
    shown = {index: each for index, each in enumerate(every) if each.visible}
    if not shown:
        return (0,), [Contrast(0, 1)], np.zeros((1, 3))
    shades, contrasts, _ = zip(*shown.values(), strict=True)
    return tuple(shown), list(contrasts), rgb_of(shades)


def _scaled(block: Block, channels: tuple[int, ...], contrasts: list[Contrast]) -> np.ndarray:
    """(channels, h, w) float32 from 0 to 100. Clipped if each has its own contrast, so none dims another."""
    ends = [(low, high if high > low else low + max(abs(low), 1) * 1e-6) for low, high in contrasts]
    if len(ends) < len(channels):
        return scaled_planes(block, channels, *ends[0])
    block = block._replace(pixels=np.ascontiguousarray(block.pixels))
    planes = [scaled_planes(block, [channel], *own) for channel, own in zip(channels, ends, strict=True)]
    return np.vstack(planes).clip(0, 100)
