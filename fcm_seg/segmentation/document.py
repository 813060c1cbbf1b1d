"""Everything that decides a result. An edit makes a new document, undo is a list of them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.settings import MAX_CLASSES, Settings

if TYPE_CHECKING:
    from fcm_seg.segmentation.model import FittedModel


@dataclass(frozen=True, eq=False)
class Document:
    image: Image
    settings: Settings = field(default_factory=Settings)
    marks: Drawing = field(default_factory=Drawing)
    excluded: Drawing = field(default_factory=Drawing)
    # The classes as the user last left them, and a small label picture of where they then lay, by which
    # names and colours find their class again after a refit. Empty until a class is edited.
    classes: tuple[ClassInfo, ...] = ()
    footprint: np.ndarray | None = None
    footprint_plane: int = 0
    model: "FittedModel | None" = None  # used as it is; None asks for a fit
    corrected_pixel_size: PixelSize | None = None
    marks_correct_model: bool = False  # they came after the model, and speak for this image only

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.corrected_pixel_size or self.image.pixel_size

    def with_settings(self, **values: Any) -> "Document":
        return replace(self, settings=self.settings.changed(**values), model=None, marks_correct_model=False)

    def at(self, plane: int) -> "Document":
        return replace(self, image=self.image.at(plane))

    def annotated(self) -> AnnotatedPlane:
        whole, plane = self.image.info.window, self.image.plane
        marks, excluded = self.marks.raster(whole, plane), self.excluded.raster(whole, plane)
        if excluded is None:
            return AnnotatedPlane(self.image, marks)
        return AnnotatedPlane(self.image, marks, excluded.view(bool), self.excluded)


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
