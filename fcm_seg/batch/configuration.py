"""A study's configuration: the model or settings, areas, scale and exports that all its images share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.cached import cached_property
from fcm_seg.errors import InputError
from fcm_seg.files.fingerprints import common_fingerprint, drawing_fingerprint, fingerprint
from fcm_seg.files.kinds import ExportOptions
from fcm_seg.files.project import PROJECT_SUFFIX, ImageChanged, ImageMissing, read_project
from fcm_seg.files.reading import read_image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.objects.counting import Counting
from fcm_seg.segmentation.document import Document, document_for
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.entries import Common, Entry
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Model
from fcm_seg.settings import Settings


def is_project(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


@dataclass(frozen=True, eq=False)
class StudyConfiguration:
    """With a `model`, every image is segmented by it. Without one, each is fitted on its own."""

    changes: dict[str, Any] = field(default_factory=dict)  # the settings that were asked for
    model: Model | None = None
    marks: np.ndarray | None = None
    excluded: Drawing = field(default_factory=Drawing)
    shape: tuple[int, int] | None = None  # of the images that `excluded` and `usual_pixel_size` suit
    must_suit: bool = False  # whether an image of another shape is refused
    usual_pixel_size: PixelSize | None = None  # for those that state none
    pixel_size: PixelSize | None = None  # in place of whatever they state
    options: ExportOptions = field(default_factory=ExportOptions)
    # From a project: the work on its own images, by their inputs' paths, and what they share.
    entries: Mapping[Path, Entry] = field(default_factory=dict)
    common: tuple[Common, ...] = ()
    marks_correct_model: bool = False
    is_of_project: bool = False  # whether the inputs are the project's images
    counting: Mapping[int | str, Counting] = field(default_factory=dict)  # by a class's number or name

    @cached_property
    def settings(self) -> Settings:
        return self.model.settings if self.model else Settings.of(**self.changes)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides a result. Which kinds are exported does not."""
        return fingerprint(self.model and encode_model(self.model), self.settings, self.setup)

    @cached_property
    def setup(self) -> str:
        """The same without the model and the settings, whose hashes may change with an upgrade."""
        sizes = [size and tuple(size) for size in (self.usual_pixel_size, self.pixel_size)]
        drawn = (self.marks, drawing_fingerprint(self.excluded), *common_fingerprint(self.common))
        counting = sorted(map(repr, self.counting.items()))
        return fingerprint(self.model is None, *drawn, self.shape, sizes, self.options.softness, *counting)

    def counted(self, model: Model) -> Model:
        """The model with `counting` set on the classes that it names."""
        classes = list(model.classes)
        for key, counting in self.counting.items():
            number = model.names.index(key) + 1 if key in model.names else key
            if not isinstance(number, int) or not 1 <= number <= len(classes):
                raise InputError(
                    f"There is no class {key} to count: the classes are {', '.join(model.names)}."
                )
            classes[number - 1] = replace(classes[number - 1], counting=counting)
        return replace(model, classes=tuple(classes))

    def document(self, path: Path) -> tuple[Document, list[str]]:
        """Read an image or a project, and say what could not be carried over to it."""
        document, notices = (self._project(path), []) if is_project(path) else self._image(path)
        shape = document.image.info.window.shape()
        if self.marks is not None:
            if self.marks.shape != shape:
                raise InputError(f"The marks are {_size(self.marks.shape)}, and the image is {_size(shape)}.")
            marks = document_for(document.image, self.settings, self.marks).marks
            document = replace(document, marks=marks, model=self.model, marks_correct_model=bool(self.model))
        if self.shape == shape:
            size = document.corrected_pixel_size or (None if document.pixel_size else self.usual_pixel_size)
            document = replace(
                document, excluded=self.excluded or document.excluded, corrected_pixel_size=size
            )
        elif self.excluded and self.shape:
            cause = f"area is drawn for images of {_size(self.shape)}, and this one is {_size(shape)}."
            if self.must_suit:
                raise InputError(f"The included or excluded {cause}")
            notices.append(f"Nothing was excluded: the {cause}")
        if self.pixel_size:
            document = replace(document, corrected_pixel_size=self.pixel_size)
        if document.image.info.given_spacing and not document.pixel_size:
            notices.append("It states no pixel size, so give one with the spacing to get volumes in units.")
        return document, notices

    def _project(self, path: Path) -> Document:
        document = read_project(path).document
        if document.entries:
            raise InputError(f"{path.name} holds several images, so it must be the only input.")
        if self.model:  # the project's marks name the project's classes
            return replace(
                document, settings=self.settings, marks=Drawing(), fixes=Drawing(), model=self.model
            )
        return document.with_settings(**self.changes) if self.changes else document

    def _image(self, path: Path) -> tuple[Document, list[str]]:
        document = partial(Document, settings=self.settings, model=self.model, common=self.common)
        notices = []
        if entry := self.entries.get(path):
            try:
                return document(
                    entry.image(), marks_correct_model=self.marks_correct_model, **entry.own_work
                ), []
            except (ImageChanged, ImageMissing):
                if self.is_of_project:
                    raise
                notices = ["What was drawn on it in the project was left out, because the image has changed."]
        return document(read_image(path)), notices


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} × {shape[0]} pixels"
