"""A frozen model: the same classes in every image."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fcm_seg.atomic import atomic_path
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.grouping import Recipe, Training
from fcm_seg.segmentation.settings import Settings

if TYPE_CHECKING:
    from fcm_seg.segmentation.result import Segmentation


@dataclass(frozen=True, eq=False)
class Model:
    settings: Settings
    classes: tuple[ClassInfo, ...]
    recipe: Recipe
    prototypes: Prototypes
    typical_distance: float  # squared, from a training point to its nearest centre
    notices: tuple[str, ...] = ()
    training: Training | None = field(default=None, repr=False)  # only where it was just fitted

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name or f"Class {number}" for number, each in enumerate(self.classes, 1))

    def centres_of(self, number: int) -> list[int]:
        """The indices of the centres that a class owns."""
        return [index for index, owner in enumerate(self.prototypes.owners) if owner == number - 1]

    def apply(self, image: Any, *, marks: Any = None, include: Any = None) -> "Segmentation":
        """Segment another `Image` or array into these classes, without fitting.

        `marks` and `include` are as in `segment`; marks here correct this image and leave the model alone.
        """
        from fcm_seg.segmentation.fitting import document_for, solve
        from fcm_seg.segmentation.suitability import check_depth

        document = document_for(image, self.settings, marks, include)
        result = solve(replace(document, model=self, marks_correct_model=True))
        if marks is None and (doubts := check_depth(result)):
            result.model = replace(self, notices=(*self.notices, *doubts))
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `load_model` reads."""
        from fcm_seg.segmentation.model_format import encode_model

        with atomic_path(Path(path)) as scratch:
            scratch.write_bytes(encode_model(self))
