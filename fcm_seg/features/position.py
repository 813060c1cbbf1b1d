"""Position as a feature."""

from typing import Any, ClassVar

import numpy as np

from fcm_seg.clustering.statistics import spread
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.settings import Settings

POSITION_NAMES = ("y", "x")


def position_spread(info: ImageInfo) -> float:
    """The RMS distance of an image's pixels from its middle."""
    return float(np.sqrt((info.height**2 + info.width**2 - 2) / 12))


class Position(Step, frozen=True, tag="position"):
    """Adds y and x, from the image's middle. Any image is `height` by `width` in the units of the colours."""

    setting: ClassVar[str] = "position_weight"
    height: float
    width: float

    def __post_init__(self) -> None:
        if not (0 <= self.height < 1e30 and 0 <= self.width < 1e30):
            raise ValueError("The weight of position is out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "Position | None":
        """The RMS spread of (y, x) becomes `position_weight` times that of the colours."""
        info, few = sample.parts[0].info, slice(None, None, max(1, len(sample.weights) // 16381))
        if not (settings.position_weight and position_spread(info)):
            return None
        colour_spread = spread(sample.colours[:, few], sample.weights[few])
        per_pixel = settings.position_weight * colour_spread / position_spread(info)
        return cls(info.height * per_pixel, info.width * per_pixel) if per_pixel else None

    @property
    def added_features(self) -> tuple[str, ...]:
        return POSITION_NAMES

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        y, x = block.values[len(block.colour.names) :][:2]
        y[:] = _coordinate(block.rows, block.info.height, self.height)
        x[:] = _coordinate(block.columns, block.info.width, self.width)

    def describe(self, measured: Any) -> str:
        return (
            f"Position was added as two features, in which the image measures {self.width:.3g} by "
            f"{self.height:.3g} units of colour."
        )


def _coordinate(indices: np.ndarray, length: int, extent: float) -> np.ndarray:
    return (indices.astype(np.float32) + np.float32(0.5 - length / 2)) * np.float32(extent / length)
