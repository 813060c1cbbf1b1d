"""The interface of a step of the feature pipeline."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.source import ImageInfo, PixelSize
from fcm_seg.settings import Settings

# Stands for a pixel that does not count: so far from any real value that it is never averaged with one, yet
# its square is finite.
ABSENT = np.float32(1e18)


@dataclass
class FeatureBlock:
    """The features of some pixels of one image, be they a tile or a sample.

    Attributes
    ----------
    values : (features, ...) float32, contiguous
        The colours, and then the features that steps add. A step with a halo gets (colours, h, w) planes.
    rows, columns : arrays of int
        Where the pixels lie. They broadcast to the shape of one feature.
    spacing : int
        The distance in the image between neighbours in the planes.
    """

    values: np.ndarray
    colour: ColourRecipe
    info: ImageInfo
    rows: np.ndarray
    columns: np.ndarray
    spacing: int = 1

    @property
    def colours(self) -> np.ndarray:
        """A (colours, n) view."""
        return self.values.reshape(len(self.values), -1)[: len(self.colour.names)]


class Step(msgspec.Struct, frozen=True, eq=False, tag=True, tag_field="step"):
    """One transformation of the features: estimated once from a sample, and then frozen in the model.

    Its fields are plain data, and are saved. It reads only its own setting, and never another step.
    """

    setting: ClassVar[str]

    @classmethod
    def estimate(cls, sample: Any, settings: Settings) -> Self | None:
        """The step for a `TrainingSample` that the earlier steps have been applied to; None if not needed."""
        raise NotImplementedError

    @classmethod
    def survey(cls, annotated: AnnotatedPlane, settings: Settings) -> Any:
        """What `measure` finds in an image that is about to be fitted, if the estimate needs it."""
        return None

    def measure(self, annotated: AnnotatedPlane, colour: ColourRecipe, settings: Settings) -> Any:
        """What has to be found again for each image, if anything. It is handed to the methods below."""
        return None

    def measure_after(self, annotated: AnnotatedPlane, earlier: Any, settings: Settings) -> Any:
        """As `measure`, given the `Pipeline` of the steps before this one."""
        return self.measure(annotated, earlier.colour, settings)

    def scaled_to(self, size: PixelSize | None) -> Self:
        """The step for an image with pixels of this size, so that it works at the same physical scale."""
        return self

    @property
    def added_features(self) -> tuple[str, ...]:
        """The names of the features that it puts after those of the earlier steps."""
        return ()

    def can_follow(self, colours: int, features: int) -> bool:
        """Whether it can follow steps that make so many features, the first of which are colours."""
        arrays = (getattr(self, name) for name in self.__struct_fields__)
        return all(side == colours for each in arrays if isinstance(each, np.ndarray) for side in each.shape)

    @property
    def halo(self) -> int:
        """How many pixels around it a pixel's answer depends on."""
        return 0

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        """Change or replace `block.values`. A pixel's answer must not depend on its place in the block."""
        raise NotImplementedError

    def undone(self, colours: np.ndarray) -> np.ndarray:
        """The (n, colours) colours that the step turns into these, as far as that is the same everywhere."""
        return colours

    def describe(self, measured: Any) -> str | None:
        """A sentence on what was done and with which values; None if the image was left as it was."""
        raise NotImplementedError

    def notice(self, measured: Any) -> str | None:
        """What the user should be told without asking."""
        return None


def with_gaps(planes: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """The planes themselves, made `ABSENT` where they are not valid."""
    if valid is not None:
        np.copyto(planes, ABSENT, where=~valid)
    return planes
