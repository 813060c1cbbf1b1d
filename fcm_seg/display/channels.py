"""How each channel of a fluorescence or multispectral image is shown. Nothing here changes the data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fcm_seg.display.looks import ChannelLook as ChannelLook
from fcm_seg.display.looks import Contrast as Contrast
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ImageInfo

_RED, _GREEN, _BLUE, _MAGENTA, _CYAN, _YELLOW = _COLOURS = (
    *("#ff0000", "#00ff00", "#0000ff"),
    *("#ff00ff", "#00ffff", "#ffff00"),
)
# The colours in which common dyes are usually shown. The first match counts.
_DYES = (
    (r"cy ?[57]|647|far.?red|draq", _MAGENTA),
    (r"dapi|hoechst|405|\bblue", _BLUE),
    (r"gfp|fitc|488|\bgreen", _GREEN),
    (r"rfp|cherry|tomato|tritc|cy ?3|555|568|594|dsred|texas|\bred\b", _RED),
    (r"cfp", _CYAN),
    (r"yfp", _YELLOW),
    (r"bright.?field|\b(dic|bf|phase)\b", "#ffffff"),
)
_LEAST_SEEN = 0.05  # of a file's display range; a channel that reaches less of it would look empty


class ShownChannel(NamedTuple):
    colour: str
    contrast: Contrast
    visible: bool


def has_channel_looks(info: ImageInfo) -> bool:
    return info.channels > 1 and not info.is_srgb


def display_sample(image: Image) -> np.ndarray:
    """(n, C) float64: the pixels from which contrast is chosen."""

    def draw() -> np.ndarray:
        pixels = draw_sample(AnnotatedPlane(image), 8192).pixels
        return pixels.astype(float) if len(pixels) else np.zeros((1, image.info.channels))

    return image.remember("display sample", draw)


def channel_limits(image: Image) -> list[Contrast]:
    """For each channel, the widest contrast worth offering."""
    sample, usual = display_sample(image), usual_channels(image)
    return [
        Contrast(min(low, 0, each.contrast.low), max(high + (high - low) / 2, each.contrast.high))
        for low, high, each in zip(
            sample.min(axis=0).tolist(), sample.max(axis=0).tolist(), usual, strict=True
        )
    ]


def usual_channels(image: Image, used: tuple[int, ...] | None = None) -> list[ShownChannel]:
    """How each channel is shown until the user says otherwise. Only those `used` by the fit are visible."""
    return image.remember(("channel looks", used), lambda: _usual(image, used))


def filled_in(usual: list[ShownChannel], looks: Sequence[ChannelLook]) -> list[ShownChannel]:
    """The channels under these looks, unless those were made for another number of channels."""
    if len(looks) != len(usual):
        return usual
    return [
        each._replace(**{name: value for name, value in vars(look).items() if value is not None})
        for each, look in zip(usual, looks, strict=True)
    ]


def with_look(looks: Sequence[ChannelLook], channel: int, **values: Any) -> tuple[ChannelLook, ...]:
    return (*looks[:channel], replace(looks[channel], **values), *looks[channel + 1 :])


def rgb_of(colours: Sequence[str]) -> np.ndarray:
    """(n, 3) from 0 to 1."""
    return np.array([list(bytes.fromhex(each[1:])) for each in colours]).reshape(-1, 3) / 255


def _usual(image: Image, used: tuple[int, ...] | None) -> list[ShownChannel]:
    info, sample = image.info, display_sample(image)
    wanted = used or range(info.channels)
    # More colours than these add up to white, so of many channels an even choice is shown.
    places = np.linspace(0, len(wanted) - 1, min(len(wanted), len(_COLOURS))).round().astype(int)
    visible = [wanted[place] for place in places]
    colours = _colours(info, visible)
    # Channels that share a primary are dimmed, or they would burn out together.
    dimming = float(max(1, rgb_of([colours[each] for each in visible]).sum(axis=0).mean())) ** 0.5
    lows, highs = np.quantile(sample, (0.001, 0.999), axis=0).tolist()
    shown = []
    for channel, stated in enumerate(info.channel_ranges or [None] * info.channels):
        low, high = lows[channel], highs[channel]
        if stated and low < stated[1] and high - stated[0] > _LEAST_SEEN * (stated[1] - stated[0]) > 0:
            contrast = Contrast(*map(float, stated))
        else:
            high = high if high > low else float(sample[:, channel].max())
            contrast = Contrast(low, low + ((high - low) * dimming or max(abs(low), 1)))
        shown.append(ShownChannel(colours[channel], contrast, channel in visible))
    return shown


def _colours(info: ImageInfo, visible: list[int]) -> list[str]:
    """The file's own, or else the dye's, or else the next that is free."""
    stated = [f"#{bytes(each).hex()}" if each and any(each) else None for each in info.channel_colours]
    colours: list[str | None]
    colours = stated if len(set(stated)) > 1 else [None] * info.channels  # all alike, they say nothing
    for channel, name in enumerate(info.channel_names):
        dye = next((colour for pattern, colour in _DYES if re.search(pattern, name, re.IGNORECASE)), None)
        colours[channel] = colours[channel] or (dye if dye not in colours else None)
    for channel in visible:
        taken = [colours[each] for each in visible]
        colours[channel] = colours[channel] or next(each for each in _COLOURS if each not in taken)
    return [each or _COLOURS[channel % len(_COLOURS)] for channel, each in enumerate(colours)]
