"""Everything that decides a result. An edit makes a new document, undo is a list of them."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.settings import Settings

if TYPE_CHECKING:
    from fcm_seg.segmentation.model import Model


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
    model: "Model | None" = None  # used as it is; None asks for a fit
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
