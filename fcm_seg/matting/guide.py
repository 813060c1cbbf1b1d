"""The three colours from which alpha is solved, for an image of any depth and any number of channels."""

from typing import NamedTuple

import numpy as np

from fcm_seg.imaging.levels import scaled_planes
from fcm_seg.imaging.source import Block
from fcm_seg.vector_maths import f32

# Lightness and two colour differences as red, green and blue.
_AXES = np.array([(1, 1, 1), (1.22, -1.22, 0), (0.71, 0.71, -1.41)]).T
_SPREAD = 0.15  # of the first principal component, about as in a photograph


class Guide(NamedTuple):
    """Values from `black` to `white` become 0 to 1, and a (3, channels + 1) `mixing` is applied if given."""

    black: float
    white: float
    mixing: np.ndarray | None = None

    @classmethod
    def of_channels(cls, sample: np.ndarray, black: float, white: float) -> "Guide":
        """The leading principal components of (n, channels) pixels, each channel counting alike."""
        values = (sample - black) / (white - black)
        means, spreads = values.mean(axis=0), values.std(axis=0)
        gains = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        _, sizes, axes = np.linalg.svd((values - means) * gains / len(values) ** 0.5, full_matrices=False)
        axes = axes[:3] * np.where(axes[:3].sum(axis=1, keepdims=True) < 0, -1, 1)
        mixing = _AXES[:, : len(axes)] @ axes * gains * (_SPREAD / max(sizes[0], 1e-6))
        return cls(black, white, np.c_[mixing, 0.5 - mixing @ means].astype(f32))

    def colours(self, block: Block) -> np.ndarray:
        """(3, h, w) float32."""
        channels = range(block.pixels.shape[2])
        planes = scaled_planes(block, channels, self.black, self.black + 100 * (self.white - self.black))
        if len(channels) == 1:
            planes = planes.repeat(3, axis=0)
        elif self.mixing is not None:
            planes = np.einsum("ck,khw->chw", self.mixing[:, :-1], planes) + self.mixing[:, -1:, np.newaxis]
        return np.asarray(planes.clip(-1, 2, out=planes))  # a hot pixel must not swamp its neighbours
