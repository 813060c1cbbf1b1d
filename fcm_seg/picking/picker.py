"""Picking objects in one view of an image."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.display.panes import View
from fcm_seg.display.picture import render_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.recent import RecentPictures
from fcm_seg.imaging.window import Window
from fcm_seg.network import sam
from fcm_seg.picking.by_network import NetworkProposer
from fcm_seg.picking.by_superpixels import SuperpixelProposer
from fcm_seg.picking.choice import cues_of, scores
from fcm_seg.picking.proposals import Box, Click, Prompt, Proposals, Proposer
from fcm_seg.picking.selection import Selection, tidied
from fcm_seg.progress import Progress, no_progress

_MOST_READINGS = 4
_SAME_READING = 0.8  # an IoU

_proposers = RecentPictures[Proposer](4)  # so that a further click on an array costs little


@dataclass(frozen=True, eq=False)
class Pick:
    """The answer to a prompt: one of the proposals, with the others to step through."""

    prompt: Prompt
    extent: Window
    proposals: Proposals
    cues: dict[str, np.ndarray]
    scores: np.ndarray
    chosen: int

    @cached_property
    def selection(self) -> Selection:
        return Selection(tidied(self.proposals.field(self.chosen), self.prompt), self.extent)

    @cached_property
    def readings(self) -> list[int]:
        """The indices of the best few proposals that clearly differ, from the smallest to the largest."""
        masks, defied, kept = self.proposals.masks, self.cues["defied"], list[int]()
        for index in np.argsort(-self.scores, kind="stable").tolist():
            is_wanted = len(kept) < _MOST_READINGS and defied[index] == defied.min()
            if is_wanted and all(_iou(masks[index], masks[other]) < _SAME_READING for other in kept):
                kept.append(index)
        return sorted(kept, key=lambda index: self.cues["share"][index])

    def stepped(self, steps: int) -> "Pick":
        """A larger reading, or a smaller. After the largest comes the smallest."""
        place = self.readings.index(self.chosen) + steps
        return replace(self, chosen=self.readings[place % len(self.readings)])

    def sized_like(self, other: "Pick") -> "Pick":
        gaps = np.abs(self.cues["size"][self.readings] - other.cues["size"][other.chosen])
        return replace(self, chosen=self.readings[gaps.argmin()])


@dataclass(frozen=True, eq=False)
class Picker:
    """Places are the image's own: pixel (column, row) has its middle at (column + 0.5, row + 0.5)."""

    proposer: Proposer
    extent: Window

    @staticmethod
    def of(
        image: Image,
        window: Window,
        network: bool,
        view: View | None = None,
        progress: Progress = no_progress,
    ) -> "Picker":
        """Looks at a window as the Image pane shows it, so depth and channels do not matter."""
        step = max(1, max(window.shape()) // sam.INPUT_SIDE)
        view = view or View()
        rgba = render_image(image, window, step, view.contrast, looks=view.channels)
        picture = rgba[..., :3] * (rgba[..., 3:] > 0)
        proposer = _proposers.answer(picture, partial(_proposer, picture, network, progress), network)
        height, width = (length * step for length in picture.shape[:2])
        extent = Window(window.top, window.left, window.top + height, window.left + width)
        return Picker(proposer, extent)

    def at(self, x: float, y: float) -> Pick:
        return self._answer(Prompt((Click(*self._within(x, y)),)), None)

    def boxed(self, left: float, top: float, right: float, bottom: float) -> Pick:
        return self._answer(Prompt(box=Box(*self._within(left, top), *self._within(right, bottom))), None)

    def corrected(self, earlier: Pick, x: float, y: float, is_inside: bool) -> Pick:
        prompt = earlier.prompt.followed_by(Click(*self._within(x, y), is_inside))
        return self._answer(prompt, earlier.selection.field)

    def _within(self, x: float, y: float) -> tuple[float, float]:
        extent = self.extent
        across, down = (x - extent.left) / extent.width, (y - extent.top) / extent.height
        return min(max(across, 0.0), 1.0), min(max(down, 0.0), 1.0)

    def _answer(self, prompt: Prompt, earlier: np.ndarray | None) -> Pick:
        proposals = self.proposer.propose(prompt, earlier)
        if earlier is not None:
            proposals = proposals.with_unchanged(earlier)
        cues = cues_of(proposals, prompt, earlier, self.extent.width / self.extent.height)
        scored = scores(cues, self.proposer.weights[prompt.stage])
        return Pick(prompt, self.extent, proposals, cues, scored, int(scored.argmax()))


def _proposer(picture: np.ndarray, network: bool, progress: Progress) -> Proposer:
    return NetworkProposer(sam.encode(picture, progress)) if network else SuperpixelProposer(picture)


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.count_nonzero(one & other) / (np.count_nonzero(one | other) or 1))
