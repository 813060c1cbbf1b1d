"""Everything that decides a result. An edit makes a new document, undo is a list of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import NotSample, PixelSize
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.finding import find_not_sample
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.entries import Common, Entry, InMemory, OwnWork
from fcm_seg.settings import MAX_CLASSES, Settings

if TYPE_CHECKING:
    from fcm_seg.segmentation.model import FittedModel

MarksUse = Literal["correct", "own"]


@dataclass(frozen=True, eq=False)
class Document(OwnWork):
    """A project, open at one of its images. One picture is a project with no other `entries`."""

    image: Image
    settings: Settings = field(default_factory=Settings)
    # The classes as the user last left them, and a small label picture of where they then lay, by which
    # names and colours find their class again after a refit. Empty until a class is edited.
    classes: tuple[ClassInfo, ...] = ()
    footprint: np.ndarray | None = None
    footprint_plane: int = 0
    model: "FittedModel | None" = None  # used as it is; None asks for a fit
    marks_correct_model: bool = False  # the model came from elsewhere, and marks speak for their image only
    # Every image, if there are several. The work in this image's own entry is out of date: see `listed`.
    entries: tuple[Entry, ...] = ()
    index: int = 0
    common: tuple[Common, ...] = ()
    marks_use: MarksUse | None = None  # as chosen in the window; None takes marks as `segment` does
    uncorrected: "FittedModel | None" = None  # what the marks correct; None asks for a fit without them

    @cached_property
    def listed(self) -> tuple[Entry, ...]:
        """Every image of the project with its work, this one included."""
        file = self.entries[self.index].file if self.entries else InMemory(self.image)
        own = Entry(file, self.image.plane, **self.own_work)
        return (*self.entries[: self.index], own, *self.entries[self.index + 1 :])

    @property
    def painted_classes(self) -> set[int]:
        """Those that were marked in any image, even if they were painted over since."""
        return set().union(*(entry.marks.values for entry in self.listed))

    @property
    def shared(self) -> Common:
        """What this image has in common with the others of its size."""
        shape = self.image.info.window.shape()
        return next((each for each in self.common if each.shape == shape), Common(shape))

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.corrected_pixel_size or self.image.pixel_size or self.shared.pixel_size

    @property
    def all_excluded(self) -> Drawing:
        """The areas that it shares, as its own strokes add to them or take them back."""
        return self.shared.excluded.followed_by(self.excluded)

    @property
    def not_sample(self) -> tuple[NotSample, ...]:
        """What is excluded without being asked. The first look at a plane reads its pixels."""
        return find_not_sample(self.image) if self.settings.sample_only else ()

    @property
    def left_out(self) -> Drawing:
        """What is not sample, as the excluded areas add to it or take it back."""
        drawn, found = self.all_excluded, tuple(rectangle(each.box, 1) for each in self.not_sample)
        return replace(drawn, strokes=found + drawn.strokes) if found else drawn

    def with_settings(self, **values: Any) -> "Document":
        settings = self.settings.changed(**values)
        return replace(self, settings=settings, model=None, uncorrected=None, marks_correct_model=False)

    def with_entries(self, entries: Sequence[Entry]) -> "Document":
        """With another list of images, which has this image's file in it and the work for it."""
        file = self.listed[self.index].file
        index = next(index for index, entry in enumerate(entries) if entry.file is file)
        kept = tuple(entries) if len(entries) > 1 else ()
        return replace(self, entries=kept, index=index, **entries[index].own_work)

    def with_shared(self, **values: Any) -> "Document":
        shared = self.shared._replace(**values)
        others = (each for each in self.common if each.shape != shared.shape)
        return replace(self, common=(*others, *[shared] * bool(shared.excluded or shared.pixel_size)))

    def showing(self, index: int, hold: bool = False) -> "Document":
        """The project open at another image, which is read now."""
        if index == self.index:
            return self
        entry = self.listed[index]
        moved: dict[str, Any] = {
            "image": entry.image(hold),
            "index": index,
            "footprint": None,
            "footprint_plane": 0,
        }
        return replace(self, entries=self.listed, **moved, **entry.own_work)

    def reread(self, hold: bool = False) -> "Document":
        """With the image that its entry gives now, since one that nothing is drawn on follows its file."""
        return replace(self, image=self.listed[self.index].image(hold))

    def at(self, plane: int) -> "Document":
        return replace(self, image=self.image.at(plane))

    def annotated(self) -> AnnotatedPlane:
        marks, excluded = self.marks.over(self.image), self.left_out.over(self.image)
        background = self.marks.background
        if excluded is None:
            return AnnotatedPlane(self.image, marks, background=background)
        key = tuple(filter(None, (self.not_sample, self.shared.excluded, self.excluded)))
        return AnnotatedPlane(self.image, marks, excluded.view(bool), key, background)


def rectangle(box: Window, value: int) -> Stroke:
    """The stroke that covers exactly these pixels."""
    top, left, bottom, right = np.add(box, (0.5, 0.5, -0.5, -0.5)).tolist()
    return Stroke(value, ((left, top), (right, top), (right, bottom), (left, bottom)), filled=True)


def document_for(data: Any, settings: Settings, marks: Any = None, include: Any = None) -> Document:
    """A document from the arguments of `segment`, checked and copied."""
    document = Document(as_image(data), settings)
    shape = document.image.info.window.shape()
    for name, layer in (("marks", marks), ("include", include)):
        if layer is not None and np.shape(layer) != shape:
            raise InputError(
                f"The shape of {name} must be that of the image, {shape}, not {np.shape(layer)}."
            )
    if marks is not None:
        marks = np.asarray(marks)
        if marks.dtype.kind not in "biu" or marks.min() < 0 or marks.max() > MAX_CLASSES:
            raise InputError(
                f"Marks must be whole numbers: 0 where unmarked, and 1 to {MAX_CLASSES} for classes."
            )
        drawing = Drawing(base=marks.astype(np.uint8, order="C"), base_plane=document.image.plane)
        document = replace(document, marks=drawing)
    if include is not None:
        document = replace(document, excluded=Drawing(base=np.logical_not(include, order="C").view(np.uint8)))
    return document
