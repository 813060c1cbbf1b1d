"""The result on one tile: a prediction, with marks set and invalid pixels blanked."""

from typing import Any

import numpy as np

from fcm_seg.clustering.prototypes import entropy, leaders
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.interfaces import Prediction


class Tile:
    """Each map is computed when asked for. Arrays are (h, w), and 0 where the label is 0."""

    def __init__(
        self, window: Window, prediction: Prediction, marks: np.ndarray | None, typical_distance: float
    ) -> None:
        self.window = window
        self._prediction = prediction
        self._marks = marks if marks is not None and marks.any() else None
        self._typical_distance = typical_distance
        self._memberships: np.ndarray | None = None

    def labels(self) -> np.ndarray:
        """Before clean-up, which needs the whole image."""
        if self._memberships is not None:
            return self._blanked(leaders(self._memberships)[0])
        labels = self._prediction.labels()
        if self._marks is not None:
            np.copyto(labels, self._marks, where=self._marks > 0)
        return self._blanked(labels)

    def memberships(self) -> np.ndarray:
        """(classes, h, w) float32."""
        if self._memberships is None:
            memberships = self._prediction.memberships()
            if self._marks is not None:
                marked = self._marks > 0
                for number, plane in enumerate(memberships, 1):
                    np.copyto(plane, self._marks == number, where=marked)
            self._memberships = self._blanked(memberships)
        return self._memberships

    def entropy(self) -> np.ndarray:
        memberships = self.memberships()
        return entropy(memberships.reshape(len(memberships), -1)).reshape(memberships.shape[1:])

    def misfit(self) -> np.ndarray:
        distances = self._prediction.nearest_distance()
        return self._blanked(np.sqrt(distances, out=distances) * np.float32(self._typical_distance**-0.5))

    def _blanked(self, values: Any) -> np.ndarray:
        if self._prediction.valid is not None:
            values *= self._prediction.valid
        return values
