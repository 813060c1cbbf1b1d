"""Pictures whose objects are known."""

from dataclasses import replace

import numpy as np
import tifffile
from scipy import ndimage

from fcm_seg import read_image, segment
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.runs import Runs
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve

# A pair, a chain of three and a lone one.
DISCS = [(30, 30), (30, 52), (80, 30), (80, 52), (92, 70), (40, 110)]


def balls(shape, centres, radius=12, spacing=1):
    """The ids of discs or balls, which share what they overlap."""
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    radii = np.broadcast_to(radius, len(centres))
    far = [np.linalg.norm(places - centre, axis=-1) / own for centre, own in zip(centres, radii, strict=True)]
    return ((np.argmin(far, axis=0) + 1) * (np.min(far, axis=0) < 1)).astype(np.int32)


def photographed(ids, noise=3):
    """Bright on dark, a little blurred."""
    grey = 40 + 150 * ndimage.gaussian_filter((ids > 0) * 1.0, 0.6)
    return (grey + np.random.default_rng(0).normal(0, noise, ids.shape)).round().astype(np.uint8)


def discs():
    return segment(photographed(balls((120, 140), DISCS)), 2)


def stack(folder, pixels, axes="ZYX", **scale):
    """A result for planes that ImageJ saved with pixels of 0.5 µm."""
    metadata = {"axes": axes, "unit": "um", **scale}
    tifffile.imwrite(folder / "stack.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    return segment(read_image(folder / "stack.tif"), 2)


def counted(result, number=2, **choices):
    return solve(restyle(result, number, counting=Counting(**choices)))


def drawn_on(result, **work):
    return solve(replace(result.document, model=result.model, **work))


def runs_of(ids):
    return Runs.of(np.ascontiguousarray(ids, np.int32).reshape(-1, *ids.shape[-2:]))


def matches(ids, truth, least=0.8):
    """Whether every true object has its own, which overlaps it by this share of their union."""
    shared = np.zeros((truth.max() + 1, ids.max() + 1))
    np.add.at(shared, (truth.ravel(), ids.ravel()), 1)
    overlaps = shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared)
    return ids.max() == truth.max() and overlaps[1:, 1:].max(axis=1).min() > least
