"""The features of single pixels, and the model's verdict on them."""

from dataclasses import dataclass

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.imaging.colour import ColourRecipe
from fcm_seg.imaging.position import POSITION_NAMES, Extent, coordinate
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import Block, ImageInfo
from fcm_seg.imaging.subject import Subject
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.settings import Settings

SAMPLE_SIZE = 2**16


@dataclass(frozen=True, eq=False)
class PixelRecipe:
    colour: ColourRecipe
    extent: Extent | None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.colour.names + (POSITION_NAMES if self.extent else ())

    def features(self, info: ImageInfo, block: Block, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(d, h * w) features of a block whose pixels lie at `rows` and `columns`, which broadcast."""
        planes = self.colour.planes(block, spare=2 if self.extent else 0)
        if self.extent:
            planes[-2] = coordinate(rows, info.height, self.extent[0])
            planes[-1] = coordinate(columns, info.width, self.extent[1])
        return planes.reshape(len(planes), -1)

    def field(self, subject: Subject, prototypes: Prototypes, settings: Settings) -> "PixelField":
        return PixelField(self, subject, prototypes)


@dataclass(frozen=True)
class PixelVerdict:
    features: np.ndarray
    shape: tuple[int, int]
    valid: np.ndarray | None
    prototypes: Prototypes

    def labels(self) -> np.ndarray:
        return self.prototypes.labels(self.features, first=1).reshape(self.shape)

    def memberships(self) -> np.ndarray:
        return self.prototypes.memberships(self.features).reshape(-1, *self.shape)

    def nearest_distance(self) -> np.ndarray:
        return self.prototypes.nearest_distance(self.features).reshape(self.shape)


@dataclass(frozen=True)
class PixelField:
    recipe: PixelRecipe
    subject: Subject
    prototypes: Prototypes
    halo = 0

    def judge(self, window: Window, step: int) -> PixelVerdict:
        block = self.subject.read(window, step)
        rows = np.arange(window.top, window.bottom, step)[:, np.newaxis]
        columns = np.arange(window.left, window.right, step)
        features = self.recipe.features(self.subject.info, block, rows, columns)
        return PixelVerdict(features, window.shape(step), block.valid, self.prototypes)

    def lighting(self) -> np.ndarray | None:
        return None

    def points(self) -> tuple[np.ndarray, np.ndarray | None]:
        rows, columns, pixels = draw_sample(self.subject, SAMPLE_SIZE)
        return self.recipe.features(self.subject.info, Block(pixels[np.newaxis], None), rows, columns), None
