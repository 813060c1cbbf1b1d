"""Matching exposure: each image's gain and offset against the fitted images are found and undone."""

from collections.abc import Hashable, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.exposure_fit import BINS, SPANNED, Matcher, Mixture, Trial, bulk
from fcm_seg.features.exposure_sample import Band, ExposureSample, Tones, bands_of, sampled_planes
from fcm_seg.features.pixel_scale import scaled_grain
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.source import PixelSource
from fcm_seg.settings import Settings

_POINTS = 1024  # in the reference of one image; that of several has twice as many
_PER_BIN = 5  # the steps to a bin in which they are stored
# A correction must lower the logarithm of the residual by the first, plus the second times its penalty.
_EVIDENT, _PER_PENALTY = 0.15, 3.0
_SAMPLING = 0.01  # nats: the residual that sampling alone leaves
_ODDNESS = 0.5  # how much it favours a correction that it also restores the usual composition
# `Trial.jump` for colours that move by a third of a component's width, by two widths and by six.
_SLIGHT_JUMP, _SHORT_JUMP, _LONG_JUMP = 0.001, 0.04, 0.25
_AT_THE_END = 0.3  # per cent of white: an image that comes so near to black or white is clipped there
_UNCLIPPED = 1e30
_MOST_REMEMBERED, _MOST_SEARCHES = 2**16, 2**11
_SEVERAL = 4  # images
_CLIPPED_RAMP = 1.0  # per cent of white, over which a denoised value stops counting as clipped
_NEGATIVE = 0.1  # values below 0 by this share of the highest are no amounts of light


class Reference(msgspec.Struct, frozen=True):
    """Equally weighted colours of one band of the fitted images. Their mixture is fitted on first use."""

    origins: tuple[float, ...]
    step: float
    noise: float
    places: bytes  # (features, n) uint8, in fifths of a step from the origins
    pure: int  # the first this many are pure colours, and the rest are blends from edges

    def __post_init__(self) -> None:
        is_whole = len(self.origins) in (1, 3) and self.places and not len(self.places) % len(self.origins)
        if not (is_whole and self.step > 1e-30 and max(self.step, *map(abs, self.origins)) < 1e24):
            raise ValueError("The reference for exposure is out of range.")

    @classmethod
    def of(cls, images: Sequence[Tones]) -> "Reference":
        count = _POINTS * min(len(images), 2)
        totals = np.concatenate([each.weights for each in images]).cumsum()
        chosen = totals.searchsorted((np.arange(count) + 0.5) * (totals[-1] / count))
        is_blend = np.concatenate([each.is_blend for each in images])[chosen]
        points = np.hstack([each.points for each in images]).take(
            chosen[is_blend.argsort(kind="stable")], axis=1
        )
        low, high = np.transpose([bulk(row) for row in points])
        if len(images) >= _SEVERAL:  # what one image alone has, such as a pit, must not coarsen the bins
            ends = np.sort([[bulk(row) for row in each.points] for each in images], axis=0)
            low, high = np.maximum(low, ends[1, :, 0]), np.minimum(high, ends[-2, :, 1])
        noise = sorted(each.noise for each in images)[len(images) // 2]
        step = float(max((high - low).max() / SPANNED, noise / 2, 1e-5 * np.abs(high).max(), 1e-12))
        origins = (low + high) / 2 - step * (BINS - 1) / 2
        places = ((points - origins[:, np.newaxis]) * (_PER_BIN / step) + 0.5).clip(0, BINS * _PER_BIN)
        return cls(
            tuple(origins.tolist()),
            step,
            noise,
            places.astype(np.uint8).tobytes(),
            int(count - is_blend.sum()),
        )

    @property
    def bins(self) -> np.ndarray:
        return np.frombuffer(self.places, np.uint8).reshape(len(self.origins), -1) / _PER_BIN

    @property
    def points(self) -> np.ndarray:
        return np.asarray(self.bins * self.step + np.array(self.origins)[:, np.newaxis])

    def mixture(self) -> Mixture:
        return Mixture.of(self.bins, self.pure, np.array(self.origins), self.step)

    def residual_in(self, other: "Reference") -> float:
        """How badly the other's materials account for these colours, as they are."""
        points = self.points
        weights = np.full(points.shape[1], 1 / points.shape[1])
        return Matcher(
            other.mixture(), points, weights, np.arange(len(weights)) >= self.pure
        ).as_it_is.residual


_mixture = lru_cache(32)(Reference.mixture)


class Change(msgspec.Struct, frozen=True):
    """What one band of an image needs: its lightness x becomes `scale * x + shift`."""

    scale: float = 1.0
    shift: float = 0.0
    residual: float = 0.0  # in nats: what no mixture of the reference's materials accounts for after that
    fine_scale: float = 1.0  # for the finest detail, of which some is noise that does not fade with the light
    # Clipped values lay somewhere beyond black or white, so they move this much further out.
    below: float = 0.0
    above: float = 0.0

    def __post_init__(self) -> None:
        if not (
            1e-3 < self.scale < 1e3
            and 1e-3 < self.fine_scale < 1e3
            and abs(self.shift) + abs(self.below) + abs(self.above) < 1e30
        ):
            raise ValueError("The change of exposure is out of range.")

    @property
    def is_needed(self) -> bool:
        return (self.scale, self.shift) != (1, 0)

    def shifts(self, lightness: np.ndarray) -> np.ndarray | np.float32:
        """What is added to each of these values once it is scaled."""
        shifts: np.ndarray | np.float32 = np.float32(self.shift)
        for beyond, end, inwards in (-self.below, 0, 1), (self.above, 100, -1):
            if beyond:
                shifts = shifts + beyond * (1 - (lightness - end) * (inwards / _CLIPPED_RAMP)).clip(0, 1)
        return shifts

    def applied_to(self, tones: Tones) -> Tones:
        points = tones.points * self.scale
        points[0] += self.shifts(tones.points[0])
        return tones._replace(points=points, noise=tones.noise * self.scale)


class Drift(NamedTuple):
    """An image's stored values are about `gain` times those of the fitted images, plus `offset`."""

    channel: str  # empty where all share it
    gain: float
    offset: float

    @property
    def is_change(self) -> bool:
        return (self.gain, self.offset) != (1, 0)


class Match(NamedTuple):
    """What exposure found in one image."""

    colour: ColourRecipe
    changes: tuple[Change, ...]  # for each band
    is_blank: bool = False  # the image is nothing but noise

    @property
    def is_needed(self) -> bool:
        return any(change.is_needed for change in self.changes)

    @property
    def residual(self) -> float:
        return max(change.residual for change in self.changes)

    def correct(self, colours: np.ndarray) -> None:
        """Change (d, ...) colour features in place."""
        for band, change in zip(bands_of(self.colour), self.changes, strict=True):
            if change.is_needed:
                shifts = change.shifts(colours[band.grey.argmax()])
                for feature in np.flatnonzero(band.scaled):
                    colours[feature] *= np.float32(change.scale)
                    if band.grey[feature]:
                        colours[feature] += shifts * np.float32(band.grey[feature])

    def drifts(self) -> tuple[Drift, ...]:
        colour, drifts = self.colour, []
        names = colour.names if len(self.changes) > 1 else ("",)
        for name, change in zip(names, self.changes, strict=True):
            usual = np.array([30.0, 70.0])
            usual, seen = (
                _stored_grey(each, colour) for each in (usual, (usual - change.shift) / change.scale)
            )
            gain = float(np.ptp(seen) / np.ptp(usual))
            offset = float(seen[0] - gain * usual[0]) * change.is_needed
            drifts.append(Drift(name, round(gain, 3), float(f"{offset:.3g}") + 0.0))
        return tuple(drifts)

    def describe(self) -> str | None:
        undone = "; ".join(
            f"a gain of {each.gain:.3g} and an offset of {each.offset:g}"
            + f" in {each.channel}" * bool(each.channel)
            for each in self.drifts()
            if each.is_change
        )
        return (
            f"Exposure was matched to that of the fitted images by undoing {undone}, which best fitted a "
            "mixture of their colours in free proportions. Measured intensities are the file's own."
            if undone
            else None
        )


class Exposure(Step, frozen=True, tag="exposure"):
    """Brings each image to the exposure of the fitted ones, whatever the shares of its materials."""

    setting: ClassVar[str] = "exposure"
    references: tuple[Reference, ...]  # for each band
    # Changes that the fit decided, by `ExposureSample.digest`: of a single fitted image, or of marked ones.
    settled: dict[int, tuple[Change, ...]] = msgspec.field(default_factory=dict)
    least_lighting: float = 0.0  # `Lighting.least_strength`, since exposure is judged after that step
    is_unsteady: bool = False  # the fitted images differed in exposure, so a small change needs no proof
    pixel_metres: float | None = None  # of the fitted images, so that squares cover as much in any other

    def __post_init__(self) -> None:
        if not self.references or any(len(each) != len(self.references) for each in self.settled.values()):
            raise ValueError("The changes of exposure do not match their references.")
        if not 0 <= self.least_lighting <= 1:
            raise ValueError("The lighting of the reference is out of range.")

    def suits(self, colour: ColourRecipe) -> bool:
        return [len(each.origins) for each in self.references] == [
            len(each.axes) for each in bands_of(colour)
        ]

    def measure(self, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> Match | None:
        if settings.exposure == "off":
            return None
        if not self.suits(colour):
            raise InputError("The model is damaged: its reference for exposure does not match its colours.")
        step, known = _found.get(annotated.image.source, (None, {}))
        if step is not self or len(known) > _MOST_REMEMBERED:
            _, known = _found[annotated.image.source] = self, {}
        key = sampled_planes(annotated), annotated.exclusion_key, colour.white_level, settings
        if key not in known:
            known[key] = self._measure(annotated, colour, settings)
        return known[key]

    def _measure(self, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> Match | None:
        sample = ExposureSample.of(annotated, settings, self.least_lighting)
        if sample.digest in self.settled:
            return Match(colour, self.settled[sample.digest])
        if not sample.layers or (settings.exposure == "auto" and is_calibrated(sample, colour)):
            return None
        if (grain := scaled_grain(1, self.pixel_metres, annotated.info.pixel_size)) > 1:
            sample = ExposureSample.of(annotated, settings, self.least_lighting, grain)
        return self.match(sample.tones(colour), colour, settings.exposure == "on")

    def match(self, tones: Sequence[Tones], colour: ColourRecipe, is_forced: bool = False) -> Match:
        bands = zip(self.references, tones, bands_of(colour), strict=True)
        changes = tuple(_change(*each, is_forced, self.is_unsteady) for each in bands)
        return Match(colour, changes, all(each.is_blank for each in tones))

    def apply(self, block: FeatureBlock, measured: Match | None) -> None:
        if measured and measured.is_needed:
            measured.correct(block.values)

    def describe(self, measured: Match | None) -> str | None:
        return measured.describe() if measured else None


# The last model's matches of a source's planes, so that the table of a long series need not read it again.
_found: WeakKeyDictionary[PixelSource, tuple[Exposure, dict[Hashable, Match | None]]] = WeakKeyDictionary()
_searched: dict[Hashable, tuple[Trial, Trial]] = {}


def is_calibrated(sample: ExposureSample, colour: ColourRecipe) -> bool:
    """Whether values are quantities, such as CT numbers or heights, and not amounts of light."""
    info = sample.info
    if info.is_calibrated or colour.black_level or (info.geo_tags and info.dtype.itemsize > 1):
        return True
    if info.dtype.kind in "ub":
        return False
    # Means, which the noise about a subtracted background hardly takes below 0.
    low, high = bulk(
        np.concatenate([layer.pixels.mean(axis=1, dtype=float).ravel() for layer in sample.layers])
    )
    return low < -_NEGATIVE * abs(high)


def _clipped(tones: Tones, band: Band) -> tuple[float, float]:
    """The lightness at which the image is cut off at each end, or one that is out of reach."""
    low, high = bulk(tones.points[0])
    floor = 0 if band.is_bounded and 0 <= low < _AT_THE_END else -_UNCLIPPED
    return floor, 100 if band.is_bounded and abs(high - 100) < _AT_THE_END else _UNCLIPPED


def _trials(reference: Reference, tones: Tones, band: Band) -> tuple[Trial, Trial]:
    """The trials without a change and with the best one. Cached, since a study pools and then segments."""
    key = reference, blake2b(tones.points.tobytes() + tones.weights.tobytes()).digest(), band[3:]
    if not (trials := _searched.get(key)):
        matcher = Matcher(
            _mixture(reference),
            tones.points,
            tones.weights,
            tones.is_blend,
            _clipped(tones, band),
            band.black,
            tones.is_blank,
        )
        if len(_searched) > _MOST_SEARCHES:
            _searched.clear()
        trials = _searched[key] = matcher.as_it_is, matcher.best()
    return trials


def _change(reference: Reference, tones: Tones, band: Band, is_forced: bool, is_unsteady: bool) -> Change:
    before, after = _trials(reference, tones, band)
    if tones.is_blank and _clipped(tones, band) != (-_UNCLIPPED, _UNCLIPPED):
        return Change(residual=before.residual)  # all black or all white, which says nothing of its exposure
    is_small = _SLIGHT_JUMP < after.jump < _SHORT_JUMP and after.residual < before.residual + _SAMPLING
    is_needed = is_forced or (is_unsteady and is_small)
    if not is_needed and _is_evident(before, after):
        # An image that shows all the reference's colours where they were has only gained a new material.
        is_needed = after.jump < _LONG_JUMP or reference.residual_in(Reference.of([tones])) > after.residual
    if is_needed:
        fine_scale = np.median([1, after.scale, reference.noise / (tones.noise or 1e-30)])
        usual = reference.points[0]
        floor, ceiling = np.multiply(_clipped(tones, band), after.scale) + after.shift
        below, above = (
            float(np.median(each[each > 0])) if (each > 0).any() else 0.0
            for each in (floor - usual, usual - ceiling)
        )
        return Change(after.scale, after.shift, after.residual, float(fine_scale), below, above)
    return Change(residual=before.residual)


def _is_evident(before: Trial, after: Trial) -> bool:
    """Whether a change lowers the residual enough. A restored composition helps, but never suffices."""
    gained = np.log((max(before.residual, 0) + _SAMPLING) / (max(after.residual, 0) + _SAMPLING))
    oddness = 1 + _ODDNESS * max(before.recomposition - after.recomposition, 0)
    is_worth_it = (before.residual - after.residual) * oddness > after.jump > _SLIGHT_JUMP
    return bool(is_worth_it and gained > _EVIDENT + _PER_PENALTY * after.penalty)


def _stored_grey(lightness: np.ndarray, colour: ColourRecipe) -> np.ndarray:
    """The stored values of greys of this lightness."""
    if colour.space == "lab":
        lightness = 105.5 * ((lightness + 16).clip(1) / 116) ** 1.25 - 5.5
    return colour.black_level + lightness * (colour.white_level - colour.black_level) / 100
