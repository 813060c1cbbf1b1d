"""Choosing the images that one fit learns from, and bringing them to one exposure.

Nothing here depends on the order of the images: they are sorted by what they show.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from fcm_seg.errors import NOTHING_TO_SEGMENT, InputError
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.features.exposure import Change, Exposure, Match, Reference, is_calibrated
from fcm_seg.features.exposure_sample import ExposureSample, Tones, bands_of
from fcm_seg.features.magnification import Magnification, odd_magnifications
from fcm_seg.features.pixel_scale import metres_of
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.settings import Settings

Stored = TypeVar("Stored", "_Candidate", "_Member")
_QUANTILES = np.array([0.02, 0.25, 0.5, 0.75, 0.98])
_FOREIGN, _BEYOND_USUAL = 0.4, 3.0  # an outlier's least residual, in nats and in medians
_FEW = 1 / 3  # if a greater share of the images are outliers, the fit covers them too
_STEADY = 1 / 4  # exposure is unsteady if a greater share of the images need a change
_MORE_CLIPPED = 0.02  # of the pixels
_MARKS_READ = 256


class Pool(NamedTuple):
    colours: dict[int, ColourRecipe]  # of the planes to fit, by index, in the order to take them
    marked: dict[int, tuple[int, ...]]  # the classes that are marked in each of those
    matches: dict[int, Match]
    exposure: Exposure | None

    @property
    def colour(self) -> ColourRecipe:
        return next(iter(self.colours.values()))

    @classmethod
    def of_one(cls, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> "Pool":
        """An image is its own reference."""
        sample = None if settings.exposure == "off" else ExposureSample.of(annotated, settings)
        if not (sample and sample.layers) or (settings.exposure == "auto" and is_calibrated(sample, colour)):
            return cls({0: colour}, {0: tuple(annotated.marked)}, {}, None)
        own = _own_reference(sample.digest, sample.tones(colour))
        exposure = replace(own, pixel_metres=metres_of(annotated.info.pixel_size))
        return cls({0: colour}, {0: tuple(annotated.marked)}, {}, exposure)

    @classmethod
    def of(cls, planes: Sequence[AnnotatedPlane], settings: Settings) -> "Pool":
        """All marked planes, and the others unless they are blank, stored incompatibly, or outliers.

        Everything is estimated again without those that are left out, so they have no effect.
        """
        candidates = [_Candidate.of(index, annotated, settings) for index, annotated in enumerate(planes)]
        if not any(each.sample.layers for each in candidates):
            raise InputError(NOTHING_TO_SEGMENT)
        members = _members([each for each in candidates if each.sample.layers], settings)
        not_blank = [
            each for each in members if each.marks or not all(tones.is_blank for tones in each.tones)
        ]
        if 0 < len(not_blank) < len(members):
            members = _members([each.candidate for each in not_blank], settings)
        changes, is_unsteady = {each.digest: (Change(),) * len(each.tones) for each in members}, False
        if len(changes) > 1 and not_blank:
            members, changes, is_unsteady = _at_one_exposure(members, settings)
        calibrated = sum(is_calibrated(each.candidate.sample, each.colour) for each in members)
        is_fixed = settings.exposure == "off" or (
            settings.exposure == "auto" and 2 * calibrated >= len(members)
        )
        kind = _commonest(members).kind
        members.sort(key=lambda each: each.kind != kind)  # the first gives the model its colours
        colours = {each.candidate.plane: each.colour for each in members}
        marked = {each.candidate.plane: tuple(each.marks) for each in members}
        if is_fixed:
            return cls(colours, marked, {}, None)

        distinct = {each.digest: each for each in members}.values()
        evened = [map(Change.applied_to, changes[each.digest], each.tones) for each in distinct]
        is_settled = len(distinct) == 1 or not not_blank
        settled = {each.digest: changes[each.digest] for each in members if is_settled or each.marks}
        exposure = Exposure(
            tuple(map(Reference.of, zip(*evened, strict=True))),
            settled,
            is_unsteady=is_unsteady,
            pixel_metres=metres_of(members[0].candidate.sample.info.pixel_size),
        )
        matches = _matches(exposure, members, settings)
        return cls(
            colours, marked, {each.candidate.plane: matches[each.digest] for each in members}, exposure
        )


@dataclass(frozen=True, eq=False)
class _Candidate:
    plane: int
    sample: ExposureSample
    magnification: Magnification | None
    marks: dict[int, np.ndarray]  # (n, C) stored pixels, by class

    @classmethod
    def of(cls, plane: int, annotated: AnnotatedPlane, settings: Settings) -> "_Candidate":
        marks = {number: each.pixels for number, each in draw_marks(annotated, _MARKS_READ).items()}
        return cls(plane, ExposureSample.of(annotated, settings), Magnification.of(annotated), marks)

    @property
    def kind(self) -> tuple[int, str, bool, float]:
        info = self.sample.info
        return info.channels, info.dtype.name, info.is_srgb, info.white_level or 0


@dataclass(frozen=True, eq=False)
class _Member:
    candidate: _Candidate
    colour: ColourRecipe
    tones: list[Tones]

    @property
    def digest(self) -> int:
        return self.candidate.sample.digest

    @property
    def marks(self) -> dict[int, np.ndarray]:
        return self.candidate.marks

    @property
    def kind(self) -> tuple[int, str, bool, float]:
        return self.candidate.kind


def _own_reference(digest: int, bands: Sequence[Tones]) -> Exposure:
    """The step that matches other images to one, which itself needs no change."""
    return Exposure(tuple(Reference.of([tones]) for tones in bands), {digest: (Change(),) * len(bands)})


def _commonest(images: Sequence[Stored]) -> Stored:
    """An image of the commonest channels and depth, among the marked ones if there are any."""
    voters = [each for each in images if each.marks] or images
    counts = Counter(each.kind for each in voters)
    return max(voters, key=lambda each: (counts[each.kind], each.kind))


def _members(candidates: list[_Candidate], settings: Settings) -> list[_Member]:
    """Those that can be read on the scale of the commonest kind."""
    usual = _commonest(candidates)
    alike = sorted(
        (each.sample for each in candidates if each.kind == usual.kind), key=lambda each: each.digest
    )
    colour = ColourRecipe.choose(usual.sample.info, np.concatenate([each.pixels for each in alike]), settings)
    members = []
    for each in candidates:
        try:
            own = (
                colour if each.kind == usual.kind else colour.suited_to(each.sample.info, each.sample.pixels)
            )
        except InputError:
            if each.marks:
                raise
        else:
            members.append(_Member(each, own, each.sample.tones(own)))
    # By colour first, so that the same picture stored otherwise takes the same place.
    return sorted(members, key=lambda each: (round(each.tones[0].points[0].mean(), 3), each.digest))


def _at_one_exposure(
    members: list[_Member], settings: Settings
) -> tuple[list[_Member], dict[int, tuple[Change, ...]], bool]:
    """The members without outliers, their changes towards the medoid, and whether exposure is unsteady."""
    medoid, first, matches = _roughly_matched(members, settings)
    if len(usual := _without_outliers(members, matches, first)) < len(members):
        members = _members([each.candidate for each in usual], settings)
        medoid, first, matches = _roughly_matched(members, settings)
    changes = _as_marks_allow(members, matches, medoid)
    moved = sum(any(change.is_needed for change in each) for each in changes.values())
    if is_unsteady := moved > _STEADY * len(changes):
        matches = _matches(replace(first, is_unsteady=True), members, settings)
        changes = _as_marks_allow(members, matches, medoid)
    # The first sets the grain of the noise.
    return sorted(members, key=lambda each: each is not medoid), changes, is_unsteady


def _roughly_matched(
    members: list[_Member], settings: Settings
) -> tuple[_Member, Exposure, dict[int, Match]]:
    medoid = _medoid([each for each in members if each.marks] or members)
    exposure = _own_reference(medoid.digest, medoid.tones)
    return medoid, exposure, _matches(exposure, members, settings)


def _medoid(members: list[_Member]) -> _Member:
    """Among the images that are clipped least, the medoid by quantiles of lightness."""
    lightness = [each.tones[0].points[0] for each in members]
    clipped = np.array([np.mean((np.abs(each) < 0.05) | (np.abs(each - 100) < 0.05)) for each in lightness])
    members = list(compress(members, clipped <= np.quantile(clipped, 0.25) + _MORE_CLIPPED))

    def quantiles(tones: Tones) -> np.ndarray:
        order = tones.points[0].argsort()
        return np.asarray(np.interp(_QUANTILES, tones.weights[order].cumsum(), tones.points[0, order]))

    table = np.array([np.concatenate([quantiles(tones) for tones in each.tones]) for each in members])
    distances = np.abs(table[:, np.newaxis] - table).sum(axis=(1, 2))
    return members[len(members) - 1 - int(distances.round(3)[::-1].argmin())]  # of two, the brighter


def _matches(exposure: Exposure, members: list[_Member], settings: Settings) -> dict[int, Match]:
    return {
        digest: Match(each.colour, exposure.settled[digest])
        if digest in exposure.settled
        else exposure.match(each.tones, each.colour, settings.exposure == "on")
        for digest, each in {each.digest: each for each in members}.items()
    }


def _without_outliers(members: list[_Member], matches: dict[int, Match], medoid: Exposure) -> list[_Member]:
    bar = max(_FOREIGN, _BEYOND_USUAL * float(np.median([each.residual for each in matches.values()])))

    def is_foreign(member: _Member) -> bool:
        """An image that holds the usual materials and one more is no outlier."""
        bands = zip(matches[member.digest].changes, member.tones, medoid.references, strict=True)
        return any(
            change.residual > bar and usual.residual_in(Reference.of([change.applied_to(tones)])) > bar / 2
            for change, tones, usual in bands
        )

    def is_outlier(member: _Member) -> bool:
        is_known = matches[member.digest].residual <= bar
        return not member.marks and (member.candidate.plane in rescaled if is_known else is_foreign(member))

    is_stack = all(each.candidate.sample.info is members[0].candidate.sample.info for each in members)
    rescaled = (
        {}
        if is_stack
        else odd_magnifications({each.candidate.plane: each.candidate.magnification for each in members})
    )
    usual = [each for each in members if not is_outlier(each)]
    return usual if len(usual) >= (1 - _FEW) * len(members) else members


def _as_marks_allow(
    members: list[_Member], matches: dict[int, Match], medoid: _Member
) -> dict[int, tuple[Change, ...]]:
    """A marked image keeps a change only if that brings its classes nearer to their marks in the others.

    Two images that each show one material look like one material at two exposures, but for their marks.
    """
    changes = {digest: match.changes for digest, match in matches.items()}
    marked = [each for each in members if each.marks]
    known = [_marked_lightness(medoid)]
    for member in sorted(marked, key=lambda each: -len(each.marks)):
        own, allowed = _marked_lightness(member), []
        pairs = np.array(
            [(own[number], other[number]) for other in known for number in own if number in other]
        )
        for band, change in enumerate(changes[member.digest]):
            seen, usual = pairs[..., band].T if len(pairs) else np.zeros((2, 0))
            is_nearer = (
                np.square(change.scale * seen + change.shift - usual).sum() < np.square(seen - usual).sum()
            )
            allowed.append(change if is_nearer else Change())
        changes[member.digest] = tuple(allowed)
        scales, shifts = np.transpose([(change.scale, change.shift) for change in allowed])
        known += [{number: scales * each + shifts for number, each in own.items()}] * (member is not medoid)
    return changes


def _marked_lightness(member: _Member) -> dict[int, np.ndarray]:
    """For each marked class, its median lightness in each band."""
    axes = np.array([band.axes[0] for band in bands_of(member.colour)])
    marks = member.marks.items()
    return {number: np.median(axes @ member.colour.points(pixels), axis=1) for number, pixels in marks}
