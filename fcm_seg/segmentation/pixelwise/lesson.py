"""The training set of a learned distance: marked pixels and some others, with colour and texture."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.clustering.prototypes import as_float32
from fcm_seg.features.network import NetworkFeatures, Tokens, principal_axes
from fcm_seg.features.pipeline import Pipeline
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.texture import ImageTexture, TextureFilters
from fcm_seg.features.texture_scale import filters_for
from fcm_seg.imaging.sampling import is_in_few_sites
from fcm_seg.network.dinov2 import FEATURES
from fcm_seg.settings import MAX_CLASSES, Settings

CLICK = 45  # the pixels that one click marks
_UNMARKED = 2048
_IMAGE_AREA = 1e6  # pixels, for the weight of examples that were not marked
_MOST_PLANES = 6  # without marks, since each needs its texture


class Examples(NamedTuple):
    """n pixels of a lesson whose class is known."""

    members: np.ndarray  # their indices in it
    numbers: np.ndarray  # their classes
    strokes: np.ndarray  # the number of each one's stroke
    areas: np.ndarray  # how many pixels each stands for
    centralities: np.ndarray  # see `imaging.strokes.centralities`

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(_NO_EXAMPLES, *parts, strict=True)))

    def select(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(each[chosen] for each in self))

    def clickedness(self) -> np.ndarray:
        """By class number: 1 where the marks are no more than a wide click, falling to 0 as they grow."""
        return np.asarray(np.minimum(3 * CLICK / np.bincount(self.numbers, self.areas).clip(1), 1) ** 2)

    def weights(self, trust: np.ndarray | float = 0.0) -> np.ndarray:
        """Each class weighs 1, however much it was painted, and a stroke as the root of its area.

        The rim of a stroke counts only as far as it is trusted.
        """
        weights = self.areas / np.sqrt(np.bincount(self.strokes, self.areas))[self.strokes]
        weights *= self.centralities + (1 - self.centralities) * trust
        return as_float32(weights / np.bincount(self.numbers, weights)[self.numbers])


_NO_EXAMPLES = Examples(*np.empty((5, 0), np.intp))


class Lesson:
    """n pixels of a training sample. The `unmarked` ones come first, and stand for the area of their images.

    Attributes
    ----------
    points : (d, n) float32
    weights, pure_weights : (unmarked,)
        Shares of the area; and the same with blends of two materials weighted down.
    examples : Examples
        The marked pixels.
    """

    def __init__(self, sample: TrainingSample, settings: Settings, has_rest: bool) -> None:
        """`has_rest` says that free clusters take what is not marked. Only then do unmarked planes count."""
        self.sample, self.settings, self.has_rest, self._planes = sample, settings, has_rest, sample.planes
        ends = np.cumsum([len(part.weights) for part in sample.parts])
        indexed = list(zip(sample.parts, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        marked = {part.plane for part in sample.parts if part.number}
        others = [part.plane for part in sample.parts if part.plane not in marked and has_rest]
        taken = marked.union(others[:: len(others) // (_MOST_PLANES + 1) + 1])
        drawn = [(part, own) for part, own in indexed if not part.number and part.plane in taken]
        indices = np.concatenate([own[is_in_few_sites(part.info, *part.pixels[:2])] for part, own in drawn])
        chosen = [indices[:: -(-len(indices) // _UNMARKED)]]
        self.unmarked = slice(0, len(chosen[0]))
        self.weights = as_float32(sample.weights[chosen[0]] / sample.weights[chosen[0]].sum())

        examples, strokes_before = [], 0
        for part, own in (each for each in indexed if each[0].number):
            strokes, areas, centralities = self._planes[part.plane].strokes_at(part.number, *part.pixels[:2])
            members = sum(map(len, chosen)) + np.arange(len(own))
            numbers = np.full(len(own), part.number)
            examples.append(Examples(members, numbers, strokes + strokes_before, areas, centralities))
            strokes_before += strokes.max() + 1
            chosen.append(own)
        self.examples, indices = Examples.joined(examples), np.concatenate(chosen)
        self.points = as_float32(sample.points.take(indices, axis=1))
        self._purity = np.ones(len(indices)) if sample.is_plain else np.take(sample.evidence.purity, indices)
        pure = self.weights * self._purity[self.unmarked]
        self.pure_weights = pure / pure.sum()
        self._places = np.hstack([part.pixels[:2] for part in sample.parts])[:, indices]
        self._plane_indices = np.repeat([part.plane for part in sample.parts], np.diff(ends, prepend=0))[
            indices
        ]

    def pure_weights_of(self, examples: Examples) -> np.ndarray:
        """As their `weights`, but a blend on a blurred edge says little about either side's colour."""
        purity = self._purity[examples.members] + 0.1
        return examples._replace(centralities=examples.centralities * purity).weights()

    def examples_among(self, memberships: np.ndarray, held: int) -> Examples:
        """The unmarked pixels, as examples of the clusters after the `held` ones.

        Their numbers are above those of any class. Only clear members count for much.
        """
        labels = memberships.argmax(axis=0)
        members = np.flatnonzero(labels >= held)
        strokes = labels[members] + self.examples.strokes.max(initial=0) + 1
        clarity = memberships.max(axis=0)[members] ** 8 + 1e-20
        return Examples(
            members, labels[members] + MAX_CLASSES + 1, strokes, self.weights[members] * _IMAGE_AREA, clarity
        )

    @cached_property
    def bank(self) -> TextureFilters:
        plane = int(self._plane_indices[0])
        annotated, colour = self._planes[plane], self.sample.colour_of(plane)
        return annotated.image.remember(
            ("filters", annotated.exclusion_key, colour.key), lambda: filters_for(annotated, colour)
        )

    @cached_property
    def textures(self) -> np.ndarray:
        """(features, n) float32."""
        return self.textures_at(np.zeros((1, 2)))[0][:, 0]

    @cached_property
    def network(self) -> NetworkFeatures | None:
        return (
            NetworkFeatures.of(self._planes[int(self._plane_indices[0])].info)
            if self.settings.network
            else None
        )

    @cached_property
    def tokens(self) -> np.ndarray:
        """(features, n) float32 of the network; no rows without one."""
        values = np.empty((FEATURES if self.network else 0, len(self._plane_indices)), np.float32)
        for plane in np.unique(self._plane_indices).tolist() if self.network else ():
            own = self._plane_indices == plane
            values[:, own] = self._tokens_of(plane).at(*self._places[:, own])
        return values

    def _tokens_of(self, plane: int) -> Tokens:
        assert self.network
        return self.network.tokens(self._planes[plane], self.sample.colour_of(plane))

    def token_axes(self, count: int) -> np.ndarray:
        return principal_axes(self.tokens[:, self.unmarked], self.weights, count)

    def textures_at(self, shifts: np.ndarray, components: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """(features, k, n) at (k, 2) shifts from the pixels, in cells of level 0, and which places count.

        The last features are so many principal `components` of the network's.
        """
        count, axes = (
            len(self.bank.features) + components,
            self.token_axes(components) if components else None,
        )
        textures = np.empty((count, len(shifts), len(self._plane_indices)), np.float32)
        is_valid = np.ones(textures.shape[1:], bool)
        for plane in np.unique(self._plane_indices).tolist():
            annotated, own = self._planes[plane], self._plane_indices == plane
            earlier = Pipeline.over(annotated, self.sample.colour_of(plane), self.sample.steps, self.settings)
            texture = ImageTexture(self.bank, annotated, earlier)
            places = (
                self._places[:, np.newaxis, own] + (shifts.T * texture.scale).astype(np.intp)[..., np.newaxis]
            )
            rows, columns = (
                each.clip(0, side - 1).ravel()
                for each, side in zip(places, annotated.info.window.shape(), strict=True)
            )
            values = texture.at(rows, columns)
            if axes is not None:
                values = np.vstack([values, self._tokens_of(plane).mapped(axes).at(rows, columns)])
            values = values.reshape(*textures.shape[:2], -1)
            if own.all():
                textures = values
            else:
                textures[..., own] = values
            if shifts.any() and (valid := annotated.gather(rows, columns).valid) is not None:
                is_valid[:, own] = valid.reshape(len(shifts), -1)
        return textures, is_valid
