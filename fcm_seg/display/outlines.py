"""The outlines of objects, drawn at the screen's own resolution so that they stay thin at any zoom."""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.imaging.window import Window
from fcm_seg.objects.runs import ID, START, STOP, Runs

# Nothing, the shadow around an outline, an outline, and the inside and the outline of the chosen object.
_COLOURS = np.array(
    [(0, 0, 0, 0), (0, 0, 0, 170), (255, 235, 0, 255), (0, 220, 255, 110), (0, 220, 255, 255)], np.uint8
)


def outline_picture(
    runs: Runs, plane: int, corner: tuple[float, float], step: float, shape: tuple[int, int], chosen: int = 0
) -> np.ndarray:
    """(h, w, 4) RGBA whose top left `corner` lies at an (x, y) of the image, with pixels `step` wide."""
    _, height, width = runs.shape
    rows = np.floor(corner[1] + (np.arange(-1, shape[0] + 1) + 0.5) * step).astype(np.int64)
    lines = plane * height + rows.clip(0, height - 1)
    spans = (
        np.c_[runs.line_starts[lines], runs.line_starts[lines + 1]] * ((rows >= 0) & (rows < height))[:, None]
    )
    across = np.ceil((np.arange(width + 1) - corner[0]) / step + 0.5).clip(0, shape[1] + 2).astype(np.int64)
    rgba = np.empty((*shape, 4), np.uint8)
    _draw(runs.table, spans, across, chosen, _COLOURS.view(np.uint32)[:, 0], rgba.view(np.uint32)[..., 0])
    return rgba


class CutoutOutline(NamedTuple):
    """The more opaque half of a cut-out, of which every `step`-th pixel of a `window` is known."""

    runs: Runs
    window: Window
    step: int

    @classmethod
    def of(cls, rgba: np.ndarray, window: Window, step: int) -> "CutoutOutline":
        return cls(Runs.of((rgba[np.newaxis, ..., 3] >= 128).astype(np.int32)), window, step)

    def picture(self, corner: tuple[float, float], step: float, shape: tuple[int, int]) -> np.ndarray:
        """As `outline_picture`."""
        own = (corner[0] - self.window.left) / self.step, (corner[1] - self.window.top) / self.step
        return outline_picture(self.runs, 0, own, step / self.step, shape)


@kernel
def _draw(
    table: np.ndarray,
    spans: np.ndarray,
    across: np.ndarray,
    chosen: int,
    colours: np.ndarray,
    out: np.ndarray,
) -> None:
    """`spans` are the runs under each row, and `across` the place of each column, with a margin of 1."""
    height, width = out.shape
    ids = np.zeros((height + 2, width + 2), np.int32)
    for row in range(height + 2):
        for run in range(spans[row, 0], spans[row, 1]):
            for column in range(across[table[run, START]], across[table[run, STOP]]):
                ids[row, column] = table[run, ID]
    for row in range(height):
        above, line, below = ids[row, 1:], ids[row + 1], ids[row + 2, 1:]
        for x in range(width):
            own = line[x + 1]
            is_rim = (own != line[x]) | (own != line[x + 2]) | (own != above[x]) | (own != below[x])
            out[row, x] = colours[int(is_rim) if own == 0 else 3 + is_rim if own == chosen else 2 * is_rim]
