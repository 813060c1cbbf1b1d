"""The images of a project, each with what was drawn on it. None of this holds pixels for long."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.objects.drawn import ObjectEdit, Roi
from fcm_seg.segmentation.drawing import Drawing

UNNAMED = "Pasted image"


class ImageHandle(Protocol):
    """Gives an image when it is needed. One that `is_drawn` on must be as it was when it was drawn on."""

    @property
    def path(self) -> Path | None: ...

    def read(self, is_drawn: bool) -> Image:
        """The image that is held, or else one that lasts only while the caller keeps it."""

    def hold(self, is_drawn: bool) -> Image:
        """The image, which stays in memory with all that it remembers."""

    def release(self, is_drawn: bool) -> None:
        """Give up the memory. Whoever still has the image can go on using it."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """The handle of an image that is never let go."""

    image: Image

    @property
    def path(self) -> Path | None:
        return self.image.info.path

    def read(self, is_drawn: bool) -> Image:
        return self.image

    hold = read

    def release(self, is_drawn: bool) -> None:
        pass


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnWork:
    """What the user has done on one image."""

    marks: Drawing = field(default_factory=Drawing)  # they teach the model of every image
    fixes: Drawing = field(default_factory=Drawing)  # painted over the result; they teach nothing
    excluded: Drawing = field(default_factory=Drawing)
    corrected_pixel_size: PixelSize | None = None
    object_edits: tuple[ObjectEdit, ...] = ()
    rois: tuple[Roi, ...] = ()
    # Where cut-outs are solved, however far from the mask.
    soft_edges: Drawing = field(default_factory=Drawing)

    @property
    def own_work(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _OWN_WORK}

    @property
    def has_own_work(self) -> bool:
        return any(self.own_work.values())

    @property
    def is_drawn(self) -> bool:
        """Whether some of the work lies on the pixels."""
        return bool(self.marks or self.is_fixed or self.rois or self.soft_edges)

    @property
    def is_fixed(self) -> bool:
        return bool(self.fixes or self.excluded or self.object_edits)


_OWN_WORK = tuple(each.name for each in fields(OwnWork))


@dataclass(frozen=True, eq=False)
class Entry(OwnWork):
    file: ImageHandle
    plane: int = 0  # that was last on show

    @property
    def name(self) -> str:
        return self.file.path.name if self.file.path else UNNAMED

    def renumbered(self, numbers: list[int]) -> "Entry":
        """Class `k` of its marks and fixes becomes `numbers[k]`."""
        return replace(self, marks=self.marks.renumbered(numbers), fixes=self.fixes.renumbered(numbers))

    def image(self, hold: bool = False) -> Image:
        image = (self.file.hold if hold else self.file.read)(self.is_drawn)
        return image.at(min(self.plane, image.planes - 1))


class Common(NamedTuple):
    """What holds for all of a project's images of one size, which are taken to come from one instrument."""

    shape: tuple[int, int]
    excluded: Drawing = Drawing()
    pixel_size: PixelSize | None = None  # for those that state none
