"""How coarse an image's detail is, and which images of a set are magnified unlike the rest."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
import numpy as np

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample, mirrored
from fcm_seg.imaging.units import METRES

Key = TypeVar("Key")
_PLACES, _LAGS = 768, 2 ** np.arange(7)
_LEAST_STRUCTURE = 0.35  # of the variance
# An image is odd if its stated pixel size, or else its measured detail, is so many octaves off the median.
# Measured detail must also be off by so many median deviations.
_STATED, _MEASURED, _DEVIATIONS = 0.5, 0.85, 5.0


class Magnification(msgspec.Struct, frozen=True):
    detail: float  # log2 of a correlation length in pixels, from the variogram
    pixel_width: float | None = None
    unit: str = ""

    @classmethod
    def of(cls, annotated: AnnotatedPlane) -> "Magnification | None":
        """None for an image without detail, and for one too large to sample again."""
        if annotated.image.is_lazy:
            return None
        rows, columns, pixels = draw_sample(annotated, _PLACES)
        is_down = np.arange(len(rows)) % 2
        down, across = (
            mirrored(places + np.outer(_LAGS, is_along), length)
            for places, length, is_along in zip(
                (rows, columns), annotated.info.window.shape(), (is_down, 1 - is_down), strict=True
            )
        )
        others, valid = annotated.gather(down.ravel(), across.ravel())
        counts = np.ones(down.shape, bool) if valid is None else valid.reshape(down.shape)
        with np.errstate(invalid="ignore", over="ignore"):  # pixels without data
            steps = np.subtract(others.reshape(*down.shape, others.shape[1]), pixels, dtype=float)
            differences = np.einsum("knc->kn", np.abs(steps, out=steps))
        roots = differences.sum(axis=1, where=counts) / counts.sum(axis=1).clip(1)
        variogram = np.maximum.accumulate(roots) ** 2
        structure = variogram - max(2 * roots[0] - roots[1], 0) ** 2  # less the nugget, which is noise
        if not structure[-1] > _LEAST_STRUCTURE * variogram[-1]:
            return None
        size = annotated.info.pixel_size
        detail = round(float((1 - structure.clip(0) / structure[-1]).sum()), 2)
        return cls(detail, size.width, size.unit) if size else cls(detail)


def odd_magnifications(images: Mapping[Key, Magnification | None]) -> dict[Key, float]:
    """For each image unlike most, how many times larger it shows things; measured if sizes are not stated."""
    known = {key: each for key, each in images.items() if each}
    if len(known) < 3:
        return {}
    details = np.array([each.detail for each in known.values()])
    octaves = details - np.median(details)
    is_odd = np.abs(octaves) > max(_MEASURED, _DEVIATIONS * np.median(np.abs(octaves)))
    widths = np.log2([each.pixel_width or np.nan for each in known.values()])
    widths += [np.log2(METRES.get(each.unit, np.nan)) for each in known.values()]
    if (is_stated := np.isfinite(widths)).sum() > len(known) / 2:
        stated = np.median(widths[is_stated]) - widths
        is_rescaled = np.abs(stated) > _STATED
        octaves, is_odd = np.where(is_stated, stated, octaves), np.where(is_stated, is_rescaled, is_odd)
    return {key: float(2**each) for key, each, odd in zip(known, octaves, is_odd, strict=True) if odd}
