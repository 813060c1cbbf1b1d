"""The public `Model` and `Segmentation`. Each leads to the other, and both can write themselves to files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.files.export import export
from fcm_seg.measuring.finding import describe_counting, object_ids
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.document import Document, document_for
from fcm_seg.segmentation.format_1_images import as_read_for
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.pixelwise.agreement import Agreement, cross_validate
from fcm_seg.segmentation.segmented import SegmentedPlane
from fcm_seg.segmentation.suitability import check_depth
from fcm_seg.segmentation.superpixels.pixel_evidence import by_pixel
from fcm_seg.segmentation.teachers import TrainingPlanes

_FIXED = "Some pixels of this image were given their class by hand."


@dataclass(frozen=True, eq=False)
class Model(FittedModel):
    """A frozen model: the same classes in every image."""

    @staticmethod
    def of(fitted: FittedModel) -> "Model":
        return fitted if isinstance(fitted, Model) else Model(**vars(fitted))

    def apply(
        self, image: Any, *, marks: Any = None, include: Any = None, sample_only: bool | None = None
    ) -> "Segmentation":
        """Segment another `Image` or array into these classes, without fitting.

        `marks` and `include` are as in `segment`; marks here correct this image and leave the model alone.
        `sample_only` is by default as the model was fitted.
        """
        if sample_only is not None:
            changed = replace(self, settings=self.settings.changed(sample_only=sample_only))
            return changed.apply(image, marks=marks, include=include)
        document = document_for(image, self.settings, marks, include)
        result = Segmentation(replace(document, model=self, marks_correct_model=True), self)
        if marks is None and (doubts := check_depth(result)):
            result.model = replace(self, notices=(*self.notices, *doubts))
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `load_model` reads."""
        with atomic_path(Path(path)) as scratch:
            scratch.write_bytes(encode_model(self))


class Segmentation(SegmentedPlane):
    """The result for one image, or for one plane of a stack. Safe to use from several threads."""

    model: Model

    def __init__(self, document: Document, model: FittedModel) -> None:
        if (image := as_read_for(model, document.image)) is not document.image:
            document = replace(document, image=image)
        super().__init__(document, Model.of(model))
        # Fixes join the marks only now, so that the predictor learns nothing from them.
        fixes, marks = document.fixes.over(self.image), self.annotated.marks
        if fixes is not None:
            is_fixed = (fixes > 0) & (fixes <= len(model.classes))
            self.annotated = replace(
                self.annotated, marks=np.where(is_fixed, fixes, 0 if marks is None else marks)
            )

    def methods(self) -> dict[str, str]:
        sentences = super().methods() | describe_counting(self)
        return sentences | ({"fixes": _FIXED} if self.document.fixes else {})

    def agreement(self, progress: Progress = no_progress) -> Agreement | None:
        """How well the marks of all images agree, when whole strokes are left out in turn.

        None unless two or more classes are marked.
        """
        return cross_validate(
            TrainingPlanes(self.document, progress), by_pixel(self.document.settings), progress
        )

    export = export  # as a method, with its signature and documentation
    objects = object_ids
