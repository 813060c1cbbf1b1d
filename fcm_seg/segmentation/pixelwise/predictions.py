"""What a model says about the pixels of one tile."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes, leaders, memberships_from
from fcm_seg.segmentation.pixelwise.partial_volume import PartialVolume


@dataclass(frozen=True)
class PixelPrediction:
    features: np.ndarray  # (d, h * w)
    shape: tuple[int, int]
    valid: np.ndarray | None
    prototypes: Prototypes
    nearest_distance: Callable[[], np.ndarray]

    def labels(self) -> np.ndarray:
        return self.prototypes.labels(self.features, first=1).reshape(self.shape)

    def memberships(self) -> np.ndarray:
        return self.prototypes.memberships(self.features).reshape(-1, *self.shape)


@dataclass(frozen=True)
class PartialVolumePrediction:
    """A part of a wider prediction, in which a rim belongs only to the classes on its two sides."""

    wider: PixelPrediction
    part: tuple[slice, slice]
    colours: int  # how many of the features are colours
    edges: PartialVolume

    @property
    def valid(self) -> np.ndarray | None:
        return None if self.wider.valid is None else self.wider.valid[self.part]

    def labels(self) -> np.ndarray:
        labels = self.wider.labels()
        places, sides = self._rims(labels, mislabelled=True)
        labels.ravel()[places] = leaders(self._shares(places, sides))[0]
        return labels[self.part].copy()

    def memberships(self) -> np.ndarray:
        memberships = self.wider.memberships()
        places, sides = self._rims(self.wider.labels())
        memberships.reshape(len(memberships), -1)[:, places] = self._shares(places, sides)
        return memberships[:, *self.part].copy()

    def nearest_distance(self) -> np.ndarray:
        return self.wider.nearest_distance()[self.part].copy()

    def _rims(self, labels: np.ndarray, mislabelled: bool = False) -> tuple[np.ndarray, np.ndarray]:
        counted = labels if self.wider.valid is None else labels * self.wider.valid
        return self.edges.find_rims(self.wider.features[: self.colours], counted, mislabelled)

    def _shares(self, places: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """(classes, n): the FCM formula over the two classes on the sides of each place."""
        distances = self.wider.prototypes.distances(self.wider.features.take(places, axis=1))
        numbers = np.arange(1, len(distances) + 1, dtype=np.uint8)[:, np.newaxis]
        distances[(numbers != sides[0]) & (numbers != sides[1])] = np.inf
        return memberships_from(distances, self.wider.prototypes.fuzziness)
