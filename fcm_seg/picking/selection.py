"""A picked object, as a smooth field that gives its mask or its outline at any size."""

from dataclasses import dataclass

import numpy as np
from PIL import Image as Canvas

from fcm_seg.cached import cached_property
from fcm_seg.imaging.window import Window
from fcm_seg.picking.proposals import Prompt, frame_of

_SPECK = 0.02  # of the object's area; smaller islands go, and holes a quarter of that
_FIRM = 2.0  # a value of the field that its neighbours cannot outweigh


@dataclass(frozen=True, eq=False)
class Selection:
    field: np.ndarray  # (h, w) float32, above 0 inside
    extent: Window  # of the image, over which the field is stretched

    @cached_property
    def share(self) -> float:
        """The fraction of the extent that is selected."""
        return np.count_nonzero(self.field > 0) / self.field.size

    @property
    def cell(self) -> np.ndarray:
        """The height and width of one cell of the field, in pixels."""
        return np.divide(self.extent.shape(), self.field.shape)

    @cached_property
    def bounds(self) -> Window:
        """The bounding box of the selection."""
        if not self.share:
            return Window(self.extent.top, self.extent.left, self.extent.top, self.extent.left)
        cells = Window.around(*np.nonzero(self.field > 0)).grown(1)
        corners = np.reshape(cells, (2, 2)) * self.cell + self.extent[:2]
        return Window(*corners.round().astype(int).ravel().tolist()).clipped(self.extent)

    def mask(self, window: Window) -> np.ndarray:
        return self.values(window, window.shape()) > 0

    def values(self, window: Window, shape: tuple[int, int]) -> np.ndarray:
        """The field in a window within the extent, at its own size or another."""
        corners = (np.reshape(window, (2, 2)) - self.extent[:2]) / self.cell
        box = tuple(np.minimum(corners, self.field.shape)[:, ::-1].ravel().tolist())
        return np.asarray(Canvas.fromarray(self.field).resize(shape[::-1], Canvas.Resampling.BILINEAR, box))

    def holds(self, x: float, y: float) -> bool:
        row, column = np.floor((np.array([y, x]) - self.extent[:2]) / self.cell).astype(int)
        height, width = self.field.shape
        return bool(0 <= row < height and 0 <= column < width and self.field[row, column] > 0)

    def touches(self, other: "Selection") -> bool:
        """Whether it overlaps or borders on another of the same extent."""
        from scipy.ndimage import maximum_filter

        return bool((maximum_filter(self.field > 0, 5) & (other.field > 0)).any())

    @cached_property
    def outlines(self) -> list[np.ndarray]:
        """Closed (n, 2) lines of the image's x and y."""
        from contourpy import contour_generator

        padded = np.pad(np.pad(self.field, 1, "edge"), 1, constant_values=-_FIRM)
        corners = np.reshape(self.extent, (2, 2))[:, ::-1]
        lines = contour_generator(z=padded, line_type="Separate").lines(0)
        return [((np.asarray(line) - 1.5) * self.cell[::-1] + corners[0]).clip(*corners) for line in lines]


def tidied(field: np.ndarray, prompt: Prompt) -> np.ndarray:
    """The field without specks and pinholes, and true to every click. A background keeps its holes."""
    from scipy.ndimage import label

    field, least = field.copy(), _SPECK * np.count_nonzero(field > 0)
    is_background = frame_of(field > 0).mean() > 0.5
    for sign, smallest in ((1, least), (-1, 0 if is_background else least / 4)):
        parts = label(field * sign > 0, np.ones((3, 3)))[0]
        areas = np.bincount(parts.ravel())
        is_speck = areas < min(smallest, areas[1:].max(initial=0))
        is_speck[[0, *(parts[click.cell(field.shape)] for click in prompt.clicks)]] = False
        if sign < 0:  # what reaches the frame is no hole
            is_speck[frame_of(parts)] = False
        field[is_speck.take(parts)] = -sign * _FIRM
    for click in prompt.clicks:
        _make_true(field, click.x, click.y, 1 if click.is_inside else -1)
    return field


def _make_true(field: np.ndarray, x: float, y: float, sign: int) -> None:
    """Move the four cells between which a place lies, so that it has this sign."""
    nearest = [
        (np.floor(place * length - 0.5).astype(int) + np.arange(2)).clip(0, length - 1)
        for place, length in zip((y, x), field.shape, strict=True)
    ]
    cells = np.ix_(*nearest)
    field[cells] = sign * np.maximum(sign * field[cells], _FIRM / 8)
