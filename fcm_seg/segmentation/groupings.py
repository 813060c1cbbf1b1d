"""The ways of grouping, by the value of the setting `grouping`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fcm_seg.imaging.subject import Subject
from fcm_seg.progress import Progress
from fcm_seg.segmentation.grouping import Learned
from fcm_seg.segmentation.patches import learning as patch_learning
from fcm_seg.segmentation.patches.recipe import PatchRecipe
from fcm_seg.segmentation.pixels import learning as pixel_learning
from fcm_seg.segmentation.pixels.recipe import PixelRecipe
from fcm_seg.segmentation.settings import Settings


class Grouping(NamedTuple):
    learn: Callable[[Sequence[Subject], Settings, Progress], Learned]
    recipe_type: type


GROUPINGS = {
    "pixels": Grouping(pixel_learning.learn, PixelRecipe),
    "patches": Grouping(patch_learning.learn, PatchRecipe),
}
