"""The ways of grouping, by the value of the setting `grouping`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.progress import Progress
from fcm_seg.segmentation.interfaces import Learned
from fcm_seg.segmentation.pixelwise import learning as pixel_learning
from fcm_seg.segmentation.pixelwise.recipe import PixelRecipe
from fcm_seg.segmentation.superpixels import learning as superpixel_learning
from fcm_seg.segmentation.superpixels.recipe import SuperpixelRecipe
from fcm_seg.settings import Settings


class Grouping(NamedTuple):
    learn: Callable[[Sequence[AnnotatedPlane], Settings, Progress], Learned]
    recipe_type: type


GROUPINGS = {
    "pixels": Grouping(pixel_learning.learn, PixelRecipe),
    "patches": Grouping(superpixel_learning.learn, SuperpixelRecipe),
}
