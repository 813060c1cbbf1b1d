"""What is asked of a source of masks, and what it answers. Places run from 0 to 1 across the picture."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Click(NamedTuple):
    x: float
    y: float
    is_inside: bool = True

    def cell(self, shape: Sequence[int]) -> tuple[int, int]:
        """The (row, column) under it, in a grid over the picture."""
        return min(int(self.y * shape[0]), shape[0] - 1), min(int(self.x * shape[1]), shape[1] - 1)

    def around(self, shape: Sequence[int]) -> tuple[slice, slice]:
        """That cell and its neighbours."""
        row, column = self.cell(shape)
        return slice(max(row - 1, 0), row + 2), slice(max(column - 1, 0), column + 2)


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def cells(self, shape: Sequence[int]) -> tuple[slice, slice]:
        """Those that it touches, in a grid over the picture."""
        top, left = Click(self.left, self.top).cell(shape)
        bottom, right = Click(self.right - 1e-9, self.bottom - 1e-9).cell(shape)
        return slice(top, bottom + 1), slice(left, right + 1)


class Prompt(NamedTuple):
    """A box or a first click, and then corrections in the order in which they were made."""

    clicks: tuple[Click, ...] = ()
    box: Box | None = None

    @property
    def stage(self) -> str:
        if len(self.clicks) + bool(self.box) > 1:
            return "correction"
        return "box" if self.box else "click"

    def followed_by(self, click: Click) -> "Prompt":
        return Prompt((*self.clicks, click), self.box)


class Proposals(NamedTuple):
    masks: np.ndarray  # (n, h, w) bool, on a grid over the picture
    cues: dict[str, np.ndarray]  # (n,) each: what the source itself knows of them
    field: Callable[[int], np.ndarray]  # of one: (h, w) float32, above 0 inside and smooth at its edge

    def with_unchanged(self, earlier: np.ndarray) -> "Proposals":
        """With the earlier field as one more, since a click on a sliver of error asks for nothing else."""
        count = len(self.masks)
        cues = {name: np.append(values, values.mean()) for name, values in self.cues.items()}
        return Proposals(
            np.concatenate([self.masks, [earlier > 0]]),
            cues | {"unchanged": np.arange(count + 1) == count},
            lambda index: earlier if index == count else self.field(index),
        )


class Proposer(Protocol):
    weights: dict[str, dict[str, float]]  # for each stage, that of each cue

    def propose(self, prompt: Prompt, earlier: np.ndarray | None) -> Proposals:
        """`earlier` is the field that the prompt's last click corrects."""


def frame_of(cells: np.ndarray) -> np.ndarray:
    """The values along the four sides of a grid."""
    return np.concatenate([cells[[0, -1]].ravel(), cells[:, [0, -1]].ravel()])
