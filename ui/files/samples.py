"""A sample for each job: pictures from scikit-image's wheel, with the settings and marks that do the job."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from fcm_seg.files.reading import read_image
from fcm_seg.imaging.arrays import as_image
from fcm_seg.objects.counting import Counting
from fcm_seg.objects.drawn import Points, Roi
from fcm_seg.segmentation.classes import ClassInfo, default_colour
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.settings import Settings

_PACKAGES = ("skimage", "_skimage2")  # scikit-image 0.27 moved its pictures to the second
_BRUSH_RADIUS = 2


@dataclass(frozen=True, eq=False)
class SampleImage:
    name: str
    job: str
    subject: str
    advice: str
    files: tuple[str, ...]  # a strip of each, side by side, if there are several
    settings: Settings
    marks: dict[str, tuple[Points, ...]] = field(default_factory=dict)  # the strokes of each named class
    counted: str = ""  # the name of a class
    rois: tuple[Roi, ...] = ()
    drawer: str = ""  # the name of the dock in which the job ends
    folder: Path = Path()

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def document(self) -> Document:
        """As if the user had opened the picture and drawn on it. Nothing is fitted yet."""
        image, *others = images = [read_image(path) for path in self.paths]
        if others:
            image = as_image(np.hstack([each.pixels[:, each.info.width // 2 :] for each in images]))
        strokes = tuple(
            Stroke(number, points, _BRUSH_RADIUS, plane=0)
            for number, lines in enumerate(self.marks.values(), 1)
            for points in lines
        )
        classes = tuple(
            ClassInfo(default_colour(number), name, counting=Counting() if name == self.counted else None)
            for number, name in enumerate(self.marks, 1)
        )
        return Document(image, self.settings, classes, marks=Drawing(strokes), rois=self.rois)


_SAMPLES = (
    SampleImage(
        "parts",
        "Parts of a photo",
        "One stroke for each",
        "Five strokes made these classes. Press N and mark the dark corner to add one.",
        ("coffee.png",),
        Settings.of("regions", learned_distance="off"),  # which the first launch would have to compile
        {
            "Table": (((470, 40), (540, 180), (520, 350)),),
            "Red china": (
                ((205, 200), (140, 150), (115, 230), (150, 310), (250, 355), (380, 345), (445, 270)),
            ),
            "White china": (((200, 85), (235, 50), (295, 38), (355, 60)),),
            "Coffee": (((240, 145), (290, 162), (335, 148)),),
            "Spoon": (((410, 76), (414, 105), (408, 145), (392, 190), (378, 235), (365, 290)),),
        },
    ),
    SampleImage(
        "phases",
        "Phase fractions",
        "Mortar between bricks",
        "The table has each phase's share. Open a folder to measure many images.",
        ("brick.png",),
        Settings(),
        {
            "Brick": (((275, 210), (276, 280)), ((238, 275), (238, 370))),
            "Mortar": (((220, 240), (220, 340)), ((334, 330), (337, 380))),
        },
        drawer="table",
    ),
    SampleImage(
        "objects",
        "Count objects",
        "Coins and their sizes",
        "Every coin is outlined and measured. Click one to find it in the table.",
        ("coins.png",),
        Settings(hole_size=100),
        {
            "Background": (
                ((15, 20), (120, 12)),
                ((170, 12), (280, 15)),
                ((15, 88), (130, 88)),
                ((230, 228), (370, 232)),
            ),
            "Coins": (
                ((35, 52), (55, 56)),
                ((148, 50), (165, 52)),
                ((325, 45), (345, 42)),
                ((230, 262), (258, 266)),
            ),
        },
        counted="Coins",
        drawer="count",
    ),
    SampleImage(
        "stain",
        "Stained share",
        "Tissue, within outlines",
        "The table has the stained share of each outline. Draw another to measure it.",
        ("ihc.png",),
        Settings(learned_distance="off"),
        {
            "Unstained": (((205, 345), (185, 420), (215, 460)), ((430, 330), (450, 470))),
            "Stained": (((90, 150), (160, 190), (230, 170)), ((400, 130), (410, 220))),
        },
        rois=(
            Roi("Gland", "ellipse", ((250, 305), (385, 508))),
            Roi("Stroma", "rectangle", ((130, 265), (250, 335))),
        ),
        drawer="regions",
    ),
    SampleImage(
        "textures",
        "Textures",
        "Three patterns, one grey",
        "Grass, brick and gravel are told apart by their patterns, with no marks.",
        ("grass.png", "brick.png", "gravel.png"),
        Settings.of("textures", clusters=3),
    ),
    SampleImage(
        "fcm",
        "Learn FCM",
        "The textbook method",
        "Plain fuzzy c-means. Move Fuzziness, replay the fit, or save the figure.",
        ("camera.png",),
        Settings.of("plain", clusters=3, position_weight=0),
        drawer="diagnostics",
    ),
    SampleImage(
        "cutout",
        "Cut out",
        "A portrait, with its hair",
        "One stroke keeps, and one removes.",
        ("astronaut.png",),
        Settings.of("regions"),
        {
            "Astronaut": (((215, 40), (225, 200), (140, 185), (55, 400), (70, 500), (500, 500), (440, 380)),),
            "Background": (((12, 300), (40, 30), (290, 8), (335, 210), (420, 60), (415, 280), (495, 335)),),
        },
        drawer="cutout",
    ),
)


def samples() -> list[SampleImage]:
    """The installed samples, found without importing scikit-image, which is slow."""
    packages = filter(None, map(find_spec, _PACKAGES))
    folders = [Path(package.origin).with_name("data") for package in packages if package.origin]
    placed = (replace(sample, folder=folder) for sample in _SAMPLES for folder in folders)
    return [sample for sample in placed if all(path.exists() for path in sample.paths)]
