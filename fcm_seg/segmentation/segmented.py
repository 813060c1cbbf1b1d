"""A model applied to an image. Nothing per pixel is kept but the labels."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.errors import InputError
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.lazy_arrays import DaskSource
from fcm_seg.imaging.offered_scale import offer_notice
from fcm_seg.imaging.reduction import block_means
from fcm_seg.imaging.sampling import draw_sample, marked_classes
from fcm_seg.imaging.source import NotSample, PixelSize
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.finding import find_doubtful
from fcm_seg.not_sample.sentences import describe_doubtful, describe_not_sample
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.cleanup import clean_up
from fcm_seg.segmentation.description import describe
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.interfaces import Training
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.tile import Tile
from fcm_seg.threads import run_parallel

Answer = TypeVar("Answer")
_TILE_PIXELS = 2**17
_NARROWEST = 512
_MOST_FOR_HALO = 16  # the most that tiles grow by, in area, to make up for a wide halo
_FOOTPRINT_SIDE = 128


class Maps(NamedTuple):
    """The maps of one window. Those that were not asked for are None."""

    window: Window
    step: int
    labels: Any  # (h, w) uint8
    memberships: Any  # (classes asked for, h, w) float32
    entropy: Any  # (h, w) float32
    misfit: Any  # (h, w) float32


class SegmentedPlane:
    """The maps of one image, or of one plane of a stack. Safe to use from several threads.

    Tables, pictures and writers read this; `result.Segmentation` adds `export` on top of them.
    """

    def __init__(self, document: Document, model: FittedModel) -> None:
        self.document = document
        self.model = model
        self.annotated = document.annotated()
        self.found = document.not_sample  # whether or not it has been taken back
        self._doubts = find_doubtful(self.image) if document.settings.sample_only else ()
        recipe: Any = model.recipe
        if document.model is not None:
            sample = draw_sample(self.annotated, 1 if self.image.is_lazy else 4096).pixels
            recipe = replace(recipe, colour=recipe.colour.suited_to(self.image.info, sample))
        self.colour = recipe.colour  # as it suits this image's depth
        if max(self.annotated.marked, default=0) > len(model.classes):
            # Marks on pixels without data say nothing.
            highest = max(marked_classes(self.annotated), default=0)
            if highest > len(model.classes):
                raise InputError(f"The marks name class {highest}, but there are {len(model.classes)}.")
            marks: Any = self.annotated.marks
            self.annotated = replace(self.annotated, marks=marks * (marks <= len(model.classes)))
        if self.image.is_lazy and self.cleans_up:
            raise InputError(
                "Dropping specks and filling holes need the whole image, and this one is too large."
            )
        self._marked = list(self.annotated.marked)  # before any fixes join the marks
        self.predictor = recipe.predictor(self.annotated, model.prototypes, model.settings)
        if document.marks_correct_model and self.annotated.marked:
            self.predictor = self.predictor.corrected()
        self._labels: np.ndarray | None = None
        self._labelling = RLock()

    @property
    def image(self) -> Image:
        return self.document.image

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.document.pixel_size

    @property
    def numbers(self) -> range:
        """The class numbers, 1 to c."""
        return range(1, len(self.model.classes) + 1)

    @property
    def notices(self) -> tuple[str, ...]:
        """What the user should know about the file and the fit, a sentence each."""
        return self.image_notices + self.model.notices + self.predictor.notices()

    @property
    def image_notices(self) -> tuple[str, ...]:
        """Those that hold whatever the model."""
        info = self.image.info
        more = (
            describe_not_sample(self.not_sample, info.window),
            describe_doubtful(self.doubtful, info.window),
            "" if self.pixel_size else offer_notice(info),
        )
        return (*info.notices, *filter(None, more))

    @cached_property
    def not_sample(self) -> tuple[NotSample, ...]:
        """The data bars, labels and padding that were found, and have not been taken back."""
        return tuple(
            each for each in self.found if not self.document.all_excluded or self._is_excluded(each.box)
        )

    @cached_property
    def doubtful(self) -> tuple[NotSample, ...]:
        """What may be padding or a data bar, and is counted unless it is excluded."""
        return tuple(each for each in self._doubts if not self._is_excluded(each.box))

    def _is_excluded(self, box: Window) -> bool:
        excluded: Any = self.annotated.excluded
        return excluded is not None and bool(np.mean(excluded[box.slices(1 + min(box.shape()) // 64)]) > 0.5)

    @property
    def training(self) -> Training | None:
        """The sample and the fit behind the model; None for a model that was read from a file."""
        return self.model.training

    def check_class(self, number: int | None) -> None:
        if number not in self.numbers:
            raise InputError(f"There is no class {number}: the classes are 1 to {len(self.numbers)}.")

    def at(self, plane: int) -> Self:
        """The same model on another plane of the stack."""
        if plane == self.image.plane:
            return self
        return type(self)(replace(self.document.at(plane), model=self.model), self.model)

    def within(self, window: Window) -> Self:
        """This result for one window of an image beyond memory, whose texture is then filtered only once."""
        part = copy(self)
        part.predictor = self.predictor.within(window)
        return part

    def of_centres(self, centres: Sequence[int]) -> Self:
        """The image shared out among some of the model's centres, one class each, without marks or fixes."""
        prototypes, settings = self.model.prototypes.select(centres), self.model.settings
        model = replace(self.model, prototypes=prototypes, classes=completed((), len(centres)))
        model = replace(model, settings=replace(settings, speck_size=0, hole_size=0))
        return type(self)(replace(self.document, marks=Drawing(), fixes=Drawing(), model=model), model)

    @property
    def labels(self) -> np.ndarray:
        """(H, W) uint8, read-only: classes are 1 to c, and 0 is no data or excluded."""
        return self._whole_map("labels")

    def membership(self, number: int) -> np.ndarray:
        """(H, W) float32 for one class. Memberships sum to 1 where the label is not 0."""
        self.check_class(number)
        return self._whole_map("memberships", number)

    def entropy(self) -> np.ndarray:
        """(H, W) float32, from 0 where one class is certain to 1 where all are equally likely."""
        return self._whole_map("entropy")

    def misfit(self) -> np.ndarray:
        """(H, W) float32: the distance to the nearest centre, where 1 is typical for the fit."""
        return self._whole_map("misfit")

    def lighting(self) -> np.ndarray | None:
        """The lighting that was divided out, as a small float32 picture around 1; None if none was."""
        return self.predictor.lighting()

    def describe(self) -> str:
        """What was done to this image and with which values, in sentences fit for a methods section."""
        return " ".join(self.methods().values())

    def methods(self) -> dict[str, str]:
        """The sentences of `describe`, each under the name of the setting that it is mainly about."""
        return describe(self.model, self.predictor.describe(), self._marked, self._left_out())

    def _left_out(self) -> str:
        drawn = self.document.all_excluded
        is_cut = drawn.base is not None or any(stroke.value for stroke in drawn.strokes)
        found = describe_not_sample(self.not_sample, self.image.info.window)
        return f"{found} {'Excluded areas were left out.' * is_cut}".strip()

    @property
    def known_labels(self) -> np.ndarray | None:
        """The labels if they have been computed, without waiting for them."""
        return self._labels

    def whole_labels(self, progress: Progress = no_progress) -> np.ndarray:
        """The labels, computed once."""
        with self._labelling:
            if self._labels is None:
                labels = np.empty(self.image.info.window.shape(), np.uint8)
                self.map_tiles(
                    lambda tile: np.copyto(labels[tile.window.slices()], tile.labels()), progress=progress
                )
                return self._keep_labels(labels)
            return self._labels

    @cached_property
    def footprint(self) -> np.ndarray:
        """A small preview of the labels, by which classes are recognised from one fit to the next."""
        step = max(1, int((self.image.info.height * self.image.info.width) ** 0.5 / _FOOTPRINT_SIDE))
        return self.window(step=step, preview=True).labels

    def window(
        self,
        window: Window | None = None,
        step: int = 1,
        *,
        labels: bool = True,
        memberships: Sequence[int] = (),
        entropy: bool = False,
        misfit: bool = False,
        preview: bool = False,
        progress: Progress = no_progress,
    ) -> Maps:
        """The maps of a window (the whole image by default), `step` times smaller.

        Soft maps are the means of the full-size ones over `step` x `step` blocks, and labels are each
        block's first. `memberships` lists class numbers. A `preview` instead segments only every `step`-th
        pixel and skips clean-up: it is quick at any size, and is never for tables or exports.
        """
        whole = self.image.info.window
        area = Window(*(window or whole))
        if area.is_empty or area.clipped(whole) != area:
            raise InputError(f"The window {tuple(area)} does not lie inside the image.")
        if step < 1:
            raise InputError(f"The step must be 1 or more, not {step}.")
        for number in memberships:
            self.check_class(number)
        rows = slice(None) if list(memberships) == list(self.numbers) else np.array(memberships, int) - 1
        stride, reduction = (step, 1) if preview else (1, step)

        known = None
        if labels and not preview:
            known = self.whole_labels(progress) if self.cleans_up else self._labels
        # A pass over the whole image yields the labels on the way.
        keeps_labels = labels and known is None and not preview and area == whole and not self.image.is_lazy
        found = (
            np.empty(area.shape(1 if keeps_labels else step), np.uint8) if labels and known is None else None
        )
        shape = area.shape(step)
        soft = np.empty((len(memberships), *shape), np.float32) if len(memberships) else None
        entropies = np.empty(shape, np.float32) if entropy else None
        misfits = np.empty(shape, np.float32) if misfit else None

        def fill(tile: Tile) -> None:
            down, across = tile.window.slices_in(area, step)
            if soft is not None:
                soft[:, down, across] = block_means(tile.memberships()[rows], reduction)
            for target, values in ((entropies, tile.entropy), (misfits, tile.misfit)):
                if target is not None:
                    target[down, across] = block_means(values()[np.newaxis], reduction)[0]
            # Last, since labels follow cheaply from memberships.
            if found is not None and keeps_labels:
                found[tile.window.slices()] = tile.labels()
            elif found is not None:
                found[down, across] = tile.labels()[::reduction, ::reduction]

        if any(each is not None for each in (found, soft, entropies, misfits)):
            self.map_tiles(fill, area, stride, reduction, progress)
        if found is not None and keeps_labels:
            known = self._keep_labels(found)
        return Maps(
            area, step, found if known is None else known[area.slices(step)], soft, entropies, misfits
        )

    def map_tiles(
        self,
        work: Callable[[Tile], Answer],
        window: Window | None = None,
        stride: int = 1,
        multiple: int = 1,
        progress: Progress = no_progress,
    ) -> list[Answer]:
        """`work` on each tile of a window, in parallel and answered row by row.

        Tiles hold every `stride`-th pixel, and their sides are multiples of `multiple`.
        """
        window = window or self.image.info.window
        width = window.shape(stride)[1]
        pixels = _TILE_PIXELS // max(1, max(len(self.numbers), self.image.info.channels) // 8)
        # Long rows are read fastest, but a halo or a block of means needs some height.
        halo = self.predictor.halo // stride
        pixels *= min(max(1, (2 * halo) ** 2 * 2 // _TILE_PIXELS), _MOST_FOR_HALO)
        widest = max(_NARROWEST, 4 * halo, pixels // max(32, multiple, 24 * halo))
        width = -(-width // -(-width // widest))
        height = max(1, pixels // width)
        sides = (-(-side // multiple) * multiple * stride for side in (height, width))
        return run_parallel(lambda part: work(self.tile(part, stride)), window.split(*sides), progress)

    def tile(self, window: Window, stride: int = 1) -> Tile:
        """Every `stride`-th pixel of a small window, on the calling thread."""
        marks = None if self.annotated.marks is None else self.annotated.marks[window.slices(stride)]
        return Tile(window, self.predictor.predict(window, stride), marks, self.model.typical_distance)

    @property
    def cleans_up(self) -> bool:
        return max(self.model.settings.speck_size, self.model.settings.hole_size) > 1

    def _keep_labels(self, labels: np.ndarray) -> np.ndarray:
        if self.cleans_up:
            marks = None if self.annotated.marks is None else np.asarray(self.annotated.marks)
            clean_up(labels, self.model.settings.speck_size, self.model.settings.hole_size, marks)
        labels.flags.writeable = False
        self._labels = labels
        return labels

    def one_map(self, name: str, number: int = 0, window: Window | None = None) -> np.ndarray:
        """A window's labels, entropy or misfit, or its memberships of class `number`."""
        asked: dict[str, Any] = {"labels": False, name: [number] if number else True}
        values: np.ndarray = getattr(self.window(window, **asked), name)
        return values[0] if number else values

    def _whole_map(self, name: str, number: int = 0) -> np.ndarray:
        """For a Dask array, it is a Dask array too."""
        if isinstance(self.image.source, DaskSource):
            from fcm_seg.segmentation.lazy_maps import lazy_map

            return lazy_map(self.image.source, self.predictor.halo, name, partial(self.one_map, name, number))
        return self.whole_labels() if name == "labels" else self.one_map(name, number)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker, which needs neither the lock nor the sample behind the fit."""
        return vars(self) | {"_labelling": None, "model": replace(self.model, training=None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _labelling=RLock())
