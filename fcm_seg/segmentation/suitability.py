"""How well an image suits a frozen model, and whether a poor fit comes from another bit depth."""

from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.features.exposure import Drift, Exposure, Match
from fcm_seg.features.magnification import Magnification
from fcm_seg.imaging.levels import inferred_white, stated_white
from fcm_seg.imaging.sampling import draw_sample, evenly_spaced, spread_places
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.segmented import SegmentedPlane

POOR_MISFIT = 2.0  # twice as far from the classes as the images that they were fitted on
POOR_RESIDUAL = 0.3
_SIDE = 96
_PLANES = 5
_PATCHES, _PATCH_SIDE = 24, 32
_NARROWLY = 0.15  # the ratio of a pixel's squared distances to its nearest class and the next
_NEARLY_ALL = 0.995


class Misfit(NamedTuple):
    value: float  # root mean square, so that a small patch like no class outweighs a slight drift everywhere
    is_one_class: bool
    contested: float  # the largest share of the pixels that one class holds or misses only narrowly


def sampled_misfit(result: SegmentedPlane) -> Misfit | None:
    """None if the sample holds no pixel that counts."""
    info = result.image.info
    asked: dict[str, Any] = {"memberships": result.numbers, "misfit": True, "preview": True}
    if result.image.is_lazy:  # an even sample would decode the whole file again
        places = zip(*spread_places(info.height, info.width, _PATCHES, seed=0), strict=True)
        corners = [Window(int(row), int(column), int(row), int(column)) for row, column in places]
        patches = [corner.grown(_PATCH_SIDE // 2).clipped(info.window) for corner in corners]
        samples = [result.window(patch, **asked) for patch in patches]
    else:
        step = max(1, int((info.height * info.width) ** 0.5 / _SIDE))
        planes = evenly_spaced(info.planes, min(info.planes, _PLANES))
        samples = [result.at(plane).window(step=step, **asked) for plane in planes]
    counts = np.bincount(np.concatenate([maps.labels.ravel() for maps in samples]))[1:]
    if not counts.any():
        return None
    squares = sum(np.square(maps.misfit, dtype=float).sum() for maps in samples)  # 0 at label 0
    contested = sum(_contested(maps.memberships, result.model.prototypes.fuzziness) for maps in samples)
    return Misfit(
        round(float(squares / counts.sum()) ** 0.5, 3),
        counts.max() > _NEARLY_ALL * counts.sum(),
        round(float(np.max(contested) / counts.sum()), 4),
    )


def _contested(memberships: np.ndarray, fuzziness: float) -> np.ndarray:
    """For each class, the pixels where it is one of two close rivals, whatever the fuzziness."""
    first, second = np.zeros((2, *memberships.shape[1:]), np.float32)
    for plane in memberships:
        np.maximum(second, np.minimum(first, plane), out=second)
        np.maximum(first, plane, out=first)
    is_close = second > first * np.float32(_NARROWLY ** (1 / (fuzziness - 1)))
    return np.array([np.count_nonzero(is_close & (plane >= second)) for plane in memberships])


class Suitability(msgspec.Struct, frozen=True):
    """What a study's table and its flags need to know of one image, beside its misfit."""

    contested: float = 0.0  # see `Misfit`
    drifts: tuple[Drift, ...] = ()  # of a series, those of its middle frame
    residual: float | None = None  # in nats; see `exposure.Change`
    is_blank: bool = False
    magnification: Magnification | None = None


def assess(result: SegmentedPlane, misfit: Misfit | None) -> Suitability:
    plane, contested = result.image.planes // 2, misfit.contested if misfit else 0.0
    magnification = Magnification.of(result.document.at(plane).annotated())
    if not (match := exposure_of(result, plane)):
        return Suitability(contested, magnification=magnification)
    return Suitability(contested, match.drifts(), round(match.residual, 3), match.is_blank, magnification)


def exposure_of(result: SegmentedPlane, plane: int | None = None) -> Match | None:
    """In the result's plane or another; None where exposure is not looked at."""
    recipe: Any = result.model.recipe
    steps = getattr(recipe, "steps", None) or [getattr(recipe, "exposure", None)]
    if not (step := next((each for each in steps if isinstance(each, Exposure)), None)):
        return None
    annotated = (
        result.annotated
        if plane in (None, result.image.plane)
        else result.document.at(plane or 0).annotated()
    )
    return step.measure(annotated, result.colour, result.model.settings)


def is_another_depth(info: ImageInfo, sample: np.ndarray, model: FittedModel) -> bool:
    """Whether an image on its own would get a white level far from the one that the model reads it with."""
    try:
        colour = model.recipe.colour.suited_to(info, sample)
    except InputError:
        return False
    return not 1 / 3 < _own_white(info, sample) / colour.white_level < 3  # cameras' depths are two bits apart


def _own_white(info: ImageInfo, sample: np.ndarray) -> float:
    return stated_white(info.dtype, info.white_level) or (inferred_white(sample) if len(sample) else 1.0)


def check_depth(result: SegmentedPlane, misfit: Misfit | None = None) -> list[str]:
    """Refuse an image that fits the model only on another scale, or return a notice where both would do.

    Files seldom say that they hold 12 bits in 16, and their values alone cannot tell that from a dark field.
    """
    recipe: Any = result.model.recipe
    info, colour = result.image.info, recipe.colour
    stated = stated_white(info.dtype, info.white_level)
    if (stated and colour.white_is_stated) or result.image.is_lazy:
        return []
    sample = draw_sample(result.annotated, 4096).pixels
    if not is_another_depth(info, sample, result.model):
        return []
    misfit, match = misfit or sampled_misfit(result), exposure_of(result)
    is_unmatched = bool(match and match.residual > POOR_RESIDUAL)
    if not misfit or not (misfit.value >= POOR_MISFIT or misfit.is_one_class or is_unmatched):
        return []
    white = _own_white(info, sample)

    def misfit_at(white: float) -> Misfit | None:
        changed = replace(recipe, colour=replace(colour, white_level=white))
        model = replace(result.model, recipe=changed, settings=replace(result.model.settings, exposure="off"))
        return sampled_misfit(SegmentedPlane(replace(result.document, model=model), model))

    misfit, rescaled = misfit_at(colour.white_level) or misfit, misfit_at(white)
    if not rescaled or rescaled.is_one_class or rescaled.value >= max(POOR_MISFIT, misfit.value / 2):
        return []
    cause = f"its values run to {white:g}, and the model's to {colour.white_level:g}"
    if misfit.value >= POOR_MISFIT:
        raise InputError(f"It has another depth than the model's images: {cause}.")
    return [f"It reads as one class, and may have another depth than the model's images: {cause}."]
