"""Fitted centres, and the distances, memberships and labels that they give to any points.

Points are planar, (d, n) float32, and distances are squared. Everything here runs on the calling thread,
and a point's answer does not depend on its place in the array. `among` picks a run of the points, which
saves copying it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

_NO_CENTRES = np.empty((0, 0), np.float32)
_ALL = slice(None)


@cache
def compiled(module: str = "kernels") -> Any:
    """A module of kernels, imported on first use because it imports Numba."""
    return import_module(f"fcm_seg.clustering.{module}")


def as_float32(values: np.ndarray) -> np.ndarray:
    """The one kind of array that the kernels are compiled for; a copy only if it has to be."""
    values = np.ascontiguousarray(values, np.float32)
    return values if values.flags.writeable else values.copy()


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Centres grouped into classes, with their measure of distance."""

    centres: np.ndarray  # (c, d) float64
    fuzziness: float
    owners: tuple[int, ...]  # each centre's class, from 0; a fit gives every centre its own
    classes: int  # one that owns no centre has membership 0
    method: str = "fcm"
    # For Gustafson-Kessel, (c, d, d) lower triangular: the distance is |shape @ (point - centre)| ** 2.
    shapes: np.ndarray | None = None
    kernel_width: float | None = None  # the kernel method's similarity is exp(-(offset / width) ** 2)
    band: int | None = None  # for DTW, by how many steps a series may be shifted
    noise_distance: float | None = None  # not squared; the noise cluster takes what memberships lack of 1

    @classmethod
    def of(cls, centres: np.ndarray, fuzziness: float = 2.0, **details: Any) -> "Prototypes":
        """(c, d) centres, one class each."""
        count = len(centres)
        return cls(np.array(centres, np.float64), float(fuzziness), tuple(range(count)), count, **details)

    def distances(self, points: np.ndarray, among: slice = _ALL) -> np.ndarray:
        """(classes, n) float32. A class's distance is that of its nearest centre, infinite if it has none."""
        distances = self._per_class(points, among)
        if self.kernel_width:
            width = np.float32(self.kernel_width**2)
            np.multiply(np.expm1(-distances / width), -width, out=distances, where=np.isfinite(distances))
        return distances

    def memberships(self, points: np.ndarray) -> np.ndarray:
        """(classes, n) float32: the FCM formula over the classes."""
        return self.memberships_with_noise(points)[: self.classes]

    def memberships_with_noise(self, points: np.ndarray, among: slice = _ALL) -> np.ndarray:
        """As `memberships`, with one more row if there is a noise cluster."""
        if not (self.kernel_width or self.noise_distance):
            return self._per_class(points, among, float(self.fuzziness))
        distances = self.distances(points, among)
        if self.noise_distance:
            distances = np.vstack([distances, np.full_like(distances[:1], self.noise_distance**2)])
        return memberships_from(distances, self.fuzziness)

    def labels(self, points: np.ndarray, first: int = 0, among: slice = _ALL) -> np.ndarray:
        """(n,) uint8: `first` plus the nearest class, which is the one of the largest membership."""
        if first + self.classes > 256:
            raise ValueError(f"Labels are bytes, too small for {self.classes} classes.")
        if self.method == "dtw":
            return np.asarray(self.distances(points, among).argmin(axis=0) + first, np.uint8)
        centres, shapes, owners = self._by_class()
        return compiled().label(self._checked(points), centres, shapes, as_float32(owners + first), among)

    def nearest_distance(self, points: np.ndarray) -> np.ndarray:
        """(n,) float32: the distance to the nearest centre of any class."""
        return replace(self, owners=(0,) * len(self.centres), classes=1).distances(points)[0]

    def select(self, indices: Sequence[int] | np.ndarray) -> "Prototypes":
        """These centres in this order, one class each."""
        chosen = list(indices)
        return self._with(self.centres[chosen], None if self.shapes is None else self.shapes[chosen])

    def joined(self, other: "Prototypes") -> "Prototypes":
        """The centres of both, one class each. Round clusters stay round beside shaped ones."""
        centres = np.concatenate([self.centres, other.centres])
        if self.shapes is None and other.shapes is None:
            return self._with(centres, None)
        shapes = np.concatenate([self._shapes_or_round(), other._shapes_or_round()])
        return replace(self._with(centres, shapes), method="gustafson-kessel")

    def _with(self, centres: np.ndarray, shapes: np.ndarray | None) -> "Prototypes":
        count = len(centres)
        return replace(self, centres=centres, shapes=shapes, owners=tuple(range(count)), classes=count)

    def _shapes_or_round(self) -> np.ndarray:
        count, features = self.centres.shape
        return np.tile(np.eye(features), (count, 1, 1)) if self.shapes is None else self.shapes

    def _checked(self, points: np.ndarray) -> np.ndarray:
        if points.ndim != 2 or len(points) != self.centres.shape[1]:
            raise ValueError(f"Points must be ({self.centres.shape[1]}, n), not {points.shape}.")
        return as_float32(points)

    def _by_class(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        owners = np.array(self.owners, np.int64)
        order = owners.argsort(kind="stable")
        shapes = None if self.shapes is None else as_float32(self.shapes[order])
        return as_float32(self.centres[order]), shapes, owners[order]

    def _per_class(self, points: np.ndarray, among: slice, fuzziness: float = 0.0) -> np.ndarray:
        points = self._checked(points)
        centres, shapes, owners = self._by_class()
        if self.method == "dtw":
            points = compiled("warping").distances(as_float32(points[:, among]), centres, self.band)
            centres, among = _NO_CENTRES, _ALL
        return compiled().per_class(points, centres, shapes, owners, self.classes, fuzziness, among)


def memberships_from(distances: np.ndarray, fuzziness: float) -> np.ndarray:
    """(classes, n) float32 memberships from (classes, n) squared distances, which may be 0 or infinite."""
    classes = len(distances)
    owners = np.arange(classes, dtype=np.int64)
    return compiled().per_class(as_float32(distances), _NO_CENTRES, None, owners, classes, float(fuzziness))


def entropy(memberships: np.ndarray) -> np.ndarray:
    """(n,) float32 normalised Shannon entropy of (classes, n) memberships: 0 if crisp, 1 if all tie."""
    if len(memberships) < 2:
        return np.zeros(memberships.shape[1], np.float32)
    return compiled("certainty").entropy(as_float32(memberships))


def leaders(memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (classes, ...) memberships: the uint8 argmax, counted from 1, and its margin over the second.

    NumPy's `argmax` down a short axis is many times slower.
    """
    labels, leads = compiled("certainty").leaders(as_float32(memberships).reshape(len(memberships), -1))
    return labels.reshape(memberships.shape[1:]), leads.reshape(memberships.shape[1:])
