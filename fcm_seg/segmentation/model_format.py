"""A model as it is saved."""

from typing import Annotated, Any

import msgspec
import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.features.colour import ColourRecipe
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.groupings import GROUPINGS
from fcm_seg.segmentation.interfaces import Recipe
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.plain_data import FORMAT_VERSION, Header, decode, encode
from fcm_seg.settings import DECLARATIONS, MAX_CLASSES, Settings

MODEL_FORMAT = "fcm-seg model"


class SavedModel(Header):
    settings: Settings
    classes: Annotated[tuple[ClassInfo, ...], msgspec.Meta(min_length=1, max_length=MAX_CLASSES)]
    recipe: Any  # its type follows from the settings
    prototypes: Prototypes
    typical_distance: Annotated[float, msgspec.Meta(gt=0)]
    notices: tuple[str, ...] = ()
    fit_description: dict[str, str] = msgspec.field(default_factory=dict)
    is_format_1: bool = False

    @classmethod
    def of(cls, model: FittedModel) -> "SavedModel":
        parts = (model.settings, model.classes, model.recipe, model.prototypes)
        told = model.notices, model.fit_description
        return cls(MODEL_FORMAT, FORMAT_VERSION, *parts, model.typical_distance, *told, model.is_format_1)

    def model(self) -> FittedModel:
        """Raises `msgspec.DecodeError` if the parts do not fit together, since kernels check no bounds."""
        recipe: Any = decode(msgspec.json.encode(self.recipe), GROUPINGS[self.settings.grouping].recipe_type)
        if self.prototypes.classes != len(self.classes):
            raise msgspec.DecodeError("its centres do not match its classes and features")
        _check(recipe, self.prototypes)
        if pixel_model := getattr(recipe, "pixel_model", None):
            _check(pixel_model.recipe, pixel_model.prototypes)
        return FittedModel(
            self.settings,
            self.classes,
            recipe,
            self.prototypes,
            self.typical_distance,
            self.notices,
            self.fit_description,
            is_format_1=self.is_format_1,
        )


def _check(recipe: Recipe, prototypes: Prototypes) -> None:
    centres, shapes, owners = prototypes.centres, prototypes.shapes, prototypes.owners
    count, features = len(owners), len(recipe.feature_names)
    if not (
        count
        and centres.shape == (count, features)
        and prototypes.method in DECLARATIONS["method"].choices
        and (shapes is None or shapes.shape == (count, features, features))
        and prototypes.fuzziness > 1
        and set(owners) <= set(range(prototypes.classes))
    ):
        raise msgspec.DecodeError("its centres do not match its classes and features")
    if not _is_sound(recipe.colour):
        raise msgspec.DecodeError("its colours do not match its channels")


def _is_sound(colour: ColourRecipe) -> bool:
    count, features = len(colour.channels), len(colour.names)
    return (
        count > 0
        and all(0 <= channel < colour.source_channels for channel in colour.channels)
        and (colour.space in ("raw", "grey") or (colour.space in ("lab", "hsv", "rgb") and count == 3))
        and (features == count if colour.mixing is None else colour.mixing.shape == (features, count))
        and colour.white_level > colour.black_level
        and np.dtype(colour.source_dtype).kind in "buif"
    )


def encode_model(model: FittedModel) -> bytes:
    return encode(SavedModel.of(model))
