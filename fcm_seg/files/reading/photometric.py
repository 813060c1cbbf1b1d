"""Photometric interpretation, for every format: alpha, no-data, inversion and conversion to sRGB."""

from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.files.reading import colour
from fcm_seg.files.reading.arrange import copy_pixels, strips
from fcm_seg.imaging.source import Block, finite_pixels, valid_in_all
from fcm_seg.threads import run_parallel

_CONVERTED_STRIP = 1 << 20  # pixels; setting up a conversion takes as long as converting a third of these


@dataclass(frozen=True, eq=False)
class Photometric:
    """What a file's samples stand for. Pixels are independent, so a tile equals that part of the whole."""

    # "grey", "rgb", "cmyk", "lab", "ycbcr" or "bands"; "picture" is grey or RGB, with or without alpha.
    space: str = "picture"
    profile: bytes | None = None
    kept: tuple[int, ...] | None = None  # the samples that are neither alpha nor padding; None for all
    alpha: int | None = None
    premultiplied: bool = False
    inverted: bool = False
    white: int | None = None  # where the samples do not span their type
    no_data: float | None = None

    def interpreter(self, samples: int, dtype: np.dtype) -> "Interpreter":
        """For this many samples of this type, which only the decoder knows."""
        photometric = self
        if self.space == "picture":
            colours = 1 if samples < 3 else 3
            space, alpha = "grey" if colours == 1 else "rgb", colours if samples > colours else None
            photometric = replace(self, space=space, kept=tuple(range(colours)), alpha=alpha)
        return Interpreter(photometric, samples, dtype)


class Interpreter:
    """Applies a `Photometric` to blocks of samples, in place where it can."""

    def __init__(self, photometric: Photometric, samples: int, dtype: np.dtype) -> None:
        self._photometric = photometric
        self._samples = samples
        self._kept = photometric.kept or tuple(range(samples))
        self.dtype = dtype
        self._white = photometric.white or colour.full_scale(dtype)
        self.notices: tuple[str, ...] = ()
        try:
            self._convert = colour.converter(photometric.space, photometric.profile, dtype)
        except colour.BadProfile:
            self._convert = colour.converter(photometric.space, None, dtype)
            self.notices = ("The file's colour profile is damaged, so it was not applied.",)
        self.converts = self.is_slow_to_start = self._convert is not None
        self.is_srgb = photometric.space not in ("grey", "bands")
        self.channels = 3 if self.is_srgb else len(self._kept)
        self.white_level = colour.full_scale(dtype) if self.converts else photometric.white

    def tabulate(self) -> None:
        """Convert 8-bit RGB through a table of all colours, which is slow to fill and then quick to use."""
        if self._convert and self._photometric.space == "rgb" and self.dtype == np.uint8:
            self._convert, self.is_slow_to_start = colour.tabulated(self._convert), False

    def __call__(self, block: Block) -> Block:
        samples, photometric = block.pixels, self._photometric
        is_whole = self.channels == self._samples
        changes = not is_whole or photometric.inverted or self.converts
        if not changes and self.dtype.kind != "f" and self._no_data is None:
            return block
        pixels = samples if is_whole else np.empty((*samples.shape[:2], self.channels), self.dtype)

        def interpret(rows: slice) -> np.ndarray | None:
            valid = self._valid(samples[rows])
            if changes:
                self._write(samples[rows], pixels[rows])
            return valid

        pieces = strips(samples, _CONVERTED_STRIP) if self.converts else strips(samples)
        valid = block.valid
        for rows, counted in zip(pieces, run_parallel(interpret, pieces), strict=True):
            if counted is not None:
                valid = np.ones(samples.shape[:2], bool) if valid is None else valid
                valid[rows] &= counted
        return Block(pixels, valid)

    @cached_property
    def _no_data(self) -> np.ndarray | None:
        """The declared value in the samples' own type, unless no sample can equal it."""
        value = self._photometric.no_data
        if value is None:
            return None
        with np.errstate(all="ignore"):
            stored = np.array(value).astype(self.dtype)
        return stored if np.isfinite(stored) and (self.dtype.kind == "f" or stored == value) else None

    def _valid(self, samples: np.ndarray) -> np.ndarray | None:
        tests = [finite_pixels(samples)]
        if self._photometric.alpha is not None:
            tests.append(samples[..., self._photometric.alpha] > 0)
        if self._no_data is not None:
            # Real pixels hold 0, or any 8-bit value, in single bands. One band of -9999 means no data.
            join = np.logical_or if self._no_data == 0 or self.dtype.itemsize == 1 else np.logical_and
            tests.append(join.reduce([samples[..., band] != self._no_data for band in self._kept]))
        return valid_in_all(tests)

    def _write(self, samples: np.ndarray, target: np.ndarray) -> None:
        kept, photometric = self._kept, self._photometric
        values = samples
        if len(kept) < self._samples:
            values = target if len(kept) == self.channels else np.empty_like(samples[..., : len(kept)])
            copy_pixels(samples[..., : len(kept)] if kept[-1] < len(kept) else samples[..., kept], values)
        if photometric.premultiplied and photometric.alpha is not None:
            self._unpremultiply(values, samples[..., photometric.alpha])
        if photometric.inverted:
            # Signed and floating-point data have no white: they are mirrored about zero, which loses nothing.
            mirror = {"u": self._white, "i": -1, "f": 0}[self.dtype.kind]
            np.subtract(mirror, values, out=values)
        if self._convert is not None:
            full = colour.full_scale(self.dtype)
            if self._white != full:
                values = (values * np.float32(full / self._white) + 0.5).clip(0, full).astype(self.dtype)
            target[...] = self._convert(values)

    def _unpremultiply(self, values: np.ndarray, alpha: np.ndarray) -> None:
        """Premultiplied soft edges would become a dark class of their own."""
        soft = (alpha > 0) & (alpha < self._white)
        straight = values[soft] * (self._white / alpha[soft].astype(float))[:, None]
        values[soft] = straight if self.dtype.kind == "f" else np.minimum(straight + 0.5, self._white)


def rescaled(samples: np.ndarray, slope: float, intercept: float) -> np.ndarray:
    """Stored numbers in their real units, in a type that keeps every level."""
    if (slope, intercept) == (1, 0):
        return samples
    is_small = samples.dtype.itemsize <= 2 and abs(intercept) <= 1e6 * abs(slope)
    values: np.ndarray = samples.astype(np.float32 if is_small or samples.dtype.char == "f" else np.float64)
    values *= slope
    values += intercept
    return values
