"""The first step of the pipeline: which channels are clustered, and in which colour space."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.statistics import leading_axes
from fcm_seg.errors import NOTHING_TO_SEGMENT, InputError
from fcm_seg.imaging.colour import LUMA, channel_names, rgb_to_hsv_cylinder, srgb_to_lab
from fcm_seg.imaging.colour_inverse import hsv_cylinder_to_rgb, lab_to_srgb
from fcm_seg.imaging.levels import (
    eight_bit_white,
    inferred_black,
    inferred_white,
    scaled_planes,
    stated_white,
)
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.matrices import mix
from fcm_seg.settings import Settings

_AXES = {
    "lab": ("L*", "a*", "b*"),
    "hsv": ("value", "red-cyan", "green-blue"),
    "rgb": ("red", "green", "blue"),
}
_ANNOTATED = 0.01  # the share of a grey picture that a coloured scale bar or caption may cover


@dataclass(frozen=True, eq=False)
class ColourRecipe:
    """Turns stored pixels into colour features, which are 0 at black and about 100 at white."""

    space: str  # lab, hsv, rgb, grey or raw
    channels: tuple[int, ...]
    names: tuple[str, ...]  # one for each feature
    source_channels: int  # 1 for grey stored as RGB
    source_dtype: str
    white_level: float
    white_is_stated: bool  # by the file or its depth, so that images of other depths can be compared
    black_level: float = 0.0
    mixing: np.ndarray | None = None  # (features, channels): grey, standardising, principal components

    @classmethod
    def choose(
        cls, info: ImageInfo, sample: np.ndarray, settings: Settings, marked: Sequence[np.ndarray] = ()
    ) -> "ColourRecipe":
        """The recipe for an image, given an (n, C) sample of its valid pixels.

        `marked` pixels can reveal colour that the sample missed. They do not set the levels, or each stroke
        would change those.
        """
        sample = sample if len(sample) else np.concatenate([sample, *marked])
        if not len(sample):
            raise InputError(NOTHING_TO_SEGMENT)
        space, channels = settings.colour_space, settings.channels
        if channels and max(channels) >= info.channels:
            raise InputError(
                f"There is no channel {max(channels)}: the channels are 0 to {info.channels - 1}."
            )
        source_channels = max(_distinct_channels(info, each) for each in (sample, *marked))
        channels = channels if channels and source_channels > 1 else tuple(range(source_channels))
        is_colour = info.is_srgb and channels == (0, 1, 2)
        stated = stated_white(info.dtype, info.white_level)
        black = 0.0
        white = settings.white_level or stated
        if white is None:
            chosen = sample[:, channels]
            black = inferred_black(chosen)
            white = float(chosen.max()) if black else inferred_white(chosen)
        if space == "auto":
            is_light = info.dtype.kind in "ub" or (sample.min() > -white / 4 and not black)
            space = "lab" if is_colour and is_light else "raw"
        if len(channels) == 1:
            space = "raw"
        if space in _AXES and len(channels) != 3:
            raise InputError(f"The colour space {space} needs three channels, not {len(channels)}.")
        names = _AXES.get(space) or tuple(map(channel_names(info).__getitem__, channels))
        names = ("grey",) if space == "grey" or (source_channels == 1 and info.is_srgb) else names
        mixing = None
        if space == "grey":
            mixing = np.array([LUMA if is_colour else [1 / len(channels)] * len(channels)])
        is_dark = white == 255 and info.dtype.kind != "f"  # a dim image of more bits can also end at 255
        is_stated = white == stated or (not (stated or is_dark) and white == eight_bit_white(sample))
        recipe = cls(
            space, channels, names, source_channels, info.dtype.name, white, is_stated, black, mixing
        )
        return recipe._rescaled(sample, settings.standardise, settings.components)

    def _rescaled(self, sample: np.ndarray, standardise: bool, components: int | None) -> "ColourRecipe":
        count = len(self.names)
        kept = min(components or count, count)
        if count == 1 or not (standardise or kept < count):
            return self
        features = self.points(sample).astype(np.float64)
        mixing, names = np.eye(count), self.names
        if standardise:
            spreads = features.std(axis=1)
            mixing *= np.divide(spreads.max(), spreads, out=np.ones(count), where=spreads > 0)
        if kept < count:
            axes = leading_axes(np.cov(mixing @ features, bias=True), kept)
            mixing, names = axes @ mixing, tuple(f"component {number + 1}" for number in range(kept))
        return replace(self, mixing=mixing, names=names)

    def suited_to(self, info: ImageInfo, sample: np.ndarray) -> "ColourRecipe":
        """The recipe that reads another image on the same scale, or an `InputError` saying why none does."""
        if self.source_channels not in (info.channels, _distinct_channels(info, sample, _ANNOTATED)):
            raise InputError(
                f"The model was fitted on {self.source_channels}-channel images, "
                f"and this one has {info.channels}."
            )
        stated = stated_white(info.dtype, info.white_level)
        if stated and self.white_is_stated:
            return replace(self, white_level=stated)
        if (
            self.white_is_stated
            and info.dtype.name != self.source_dtype
            and (white := eight_bit_white(sample))
        ):
            return replace(self, white_level=white)
        if info.dtype.name == self.source_dtype or info.dtype.kind == np.dtype(self.source_dtype).kind == "f":
            return self
        raise InputError(
            f"The model was fitted on {self.source_dtype} images, and this one is {info.dtype.name}, "
            "so their brightness cannot be compared."
        )

    @property
    def key(self) -> Hashable:
        """Equal for equal recipes."""
        return tuple(each.tobytes() if isinstance(each, np.ndarray) else each for each in vars(self).values())

    @property
    def has_tints(self) -> bool:
        """Whether the features are lightness and two axes of tint."""
        return self.space in ("lab", "hsv") and self.mixing is None

    def describe(self) -> str:
        spaces = {"lab": "CIELAB", "hsv": "HSV, with hue as an angle", "rgb": "RGB", "grey": "grey"}
        channels = ", ".join(map(str, self.channels)) if len(self.channels) < self.source_channels else ""
        values = (
            f"channel{'s' * (len(self.channels) > 1)} {channels}"
            if channels
            else f"all {self.source_channels} channels"
        )
        values = "grey value" if self.source_channels == 1 else values
        taken = f"converted to {spaces[self.space]}" if self.space in spaces else f"compared by {values}"
        black = f"{self.black_level:.9g} as black and " * bool(self.black_level)
        return f"Pixels were {taken}, with {black}{self.white_level:.9g} as white."

    def planes(self, block: Block, spare: int = 0) -> np.ndarray:
        """(features + spare, h, w) float32, 0 at invalid pixels. The caller fills the spare planes."""
        levels = (self.black_level, self.white_level)
        planes = scaled_planes(block, self.channels, *levels, spare if self.mixing is None else 0)
        flat = planes.reshape(len(planes), -1)
        if self.space == "lab":
            srgb_to_lab(flat)
        elif self.space == "hsv":
            rgb_to_hsv_cylinder(flat[0], flat[1], flat[2])
        if self.mixing is None:
            return planes
        mixed = np.zeros((len(self.mixing) + spare, flat.shape[1]), np.float32)
        mix(flat, np.ascontiguousarray(self.mixing, np.float32), mixed)
        return mixed.reshape(len(mixed), *planes.shape[1:])

    def points(self, pixels: np.ndarray) -> np.ndarray:
        """(features, n) float32 from (n, C) pixels."""
        return self.planes(Block(pixels[np.newaxis], None))[:, 0]

    @property
    def has_own_scale(self) -> bool:
        """Whether the features are those of a colour space, and not the stored values rescaled."""
        return self.space in ("lab", "hsv") and self.names == _AXES[self.space]

    @property
    def unit(self) -> float:
        """The difference of stored values that a feature's 1 stands for; 1 in a colour space."""
        return 1.0 if self.space in ("lab", "hsv") else (self.white_level - self.black_level) / 100

    def unmixed(self, colours: np.ndarray) -> np.ndarray:
        """(n, features) colours before they were standardised. Grey and components cannot be undone."""
        is_standardised = self.mixing is not None and self.mixing.shape[0] == self.mixing.shape[1]
        return colours @ np.linalg.inv(self.mixing).T if is_standardised else colours  # type: ignore[arg-type]

    def values(self, colours: np.ndarray) -> np.ndarray:
        """(n, features) `unmixed` colours as stored values. Principal components are only rescaled."""
        if self.has_own_scale:
            shares = lab_to_srgb(colours) if self.space == "lab" else hsv_cylinder_to_rgb(colours)
            return self.black_level + shares * (self.white_level - self.black_level)
        is_component = (
            self.mixing is not None and self.space != "grey" and len(self.names) < len(self.channels)
        )
        return colours * self.unit + (0 if is_component else self.black_level)

    def lightness(self, centres: np.ndarray) -> np.ndarray:
        """How light each of (c, features or more) centres is, for putting them in order."""
        colours = centres[:, : len(self.names)]
        if self.mixing is not None:
            colours = colours @ np.linalg.pinv(self.mixing).T
        return np.asarray(colours[:, 0] if self.space in ("lab", "hsv") else colours.mean(axis=1))


def _distinct_channels(info: ImageInfo, sample: np.ndarray, coloured_share: float = 0) -> int:
    if info.channels != 3:
        return info.channels
    coloured = np.count_nonzero((sample[:, 0] != sample[:, 1]) | (sample[:, 0] != sample[:, 2]))
    return 1 if coloured <= coloured_share * len(sample) else 3
