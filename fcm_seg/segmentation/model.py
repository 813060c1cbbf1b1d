"""What a fit yields, as plain data. `result.Model` adds `apply` and `save`."""

from dataclasses import dataclass, field

from fcm_seg.cached import cached_property
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.interfaces import Recipe, Training
from fcm_seg.settings import Settings


@dataclass(frozen=True, eq=False)
class FittedModel:
    settings: Settings
    classes: tuple[ClassInfo, ...]
    recipe: Recipe
    prototypes: Prototypes
    typical_distance: float  # squared, from a training point to its nearest centre
    notices: tuple[str, ...] = ()
    fit_description: dict[str, str] = field(default_factory=dict)  # sentences, by setting
    training: Training | None = field(default=None, repr=False)  # only where it was just fitted
    is_format_1: bool = False  # it expects a few kinds of file as they were read then

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name or f"Class {number}" for number, each in enumerate(self.classes, 1))

    def centres_of(self, number: int) -> list[int]:
        """The indices of the centres that a class owns."""
        return [index for index, owner in enumerate(self.prototypes.owners) if owner == number - 1]
