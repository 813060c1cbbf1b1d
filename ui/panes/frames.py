"""One set of pictures for the panes, made on a worker thread."""

from dataclasses import dataclass, replace
from math import ceil, sqrt
from typing import NamedTuple

from PySide6.QtCore import QRectF

from fcm_seg.display.marks import render_marks
from fcm_seg.display.panes import View, render_clusters, render_lighting, render_panes
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.survey import Survey
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .board import MapKey
from .pictures import PlacedImage, as_picture, as_qimage

_QUICK_PIXELS = 600_000
_PREVIEW_PIXELS = 400_000
_FILTERED_AT_ONCE = 2**24  # pixels of a plane beyond memory


def whole_step(result: Segmentation, step: int) -> int:
    """The step at which to render. Beyond memory it is a power of two, as the levels of pyramids are."""
    return 1 << step.bit_length() - 1 if result.image.is_lazy else step


@dataclass(frozen=True)
class Request:
    result: Segmentation
    view: View
    window: Window
    step: int
    maps: tuple[MapKey, ...]
    map_density: float  # screen pixels per image pixel in the membership panes
    survey: Survey | None = None  # of a plane beyond memory
    follows_change: bool = False  # of the result or view, and not just of the zoom or pan

    @property
    def preview_step(self) -> int:
        """Coarser in large panes, so that they follow a control as soon as small ones do."""
        if self.result.image.is_lazy or not self.follows_change:
            return self.step
        return max(self.step, ceil(sqrt(self.window.height * self.window.width / _PREVIEW_PIXELS)))

    @property
    def is_surveyed(self) -> bool:
        """Whether it is so far out that the full-size result comes only with the survey."""
        return self.survey is not None and self.step >= self.survey.step

    @property
    def is_quick(self) -> bool:
        """Whether the settled picture comes about as soon as a preview would."""
        info = self.result.image.info
        if self.is_surveyed:
            return True
        if self.result.cleans_up and self.result.known_labels is None:
            return info.height * info.width < _QUICK_PIXELS
        return self.preview_step == 1 or self.window.height * self.window.width < _QUICK_PIXELS

    def shows_as(self, other: "Request") -> bool:
        return self.result is other.result and self.view == other.view

    def shows_image_as(self, other: "Request") -> bool:
        """Whether both ask for the same picture of the image, whatever their results."""
        mine, theirs = (
            (
                each.result.image,
                each.result.model.settings.channels,
                each.view.contrast,
                each.view.channels,
                each.window,
                each.step,
            )
            for each in (self, other)
        )
        return mine == theirs and not any(
            each.view.contours or each.view.highlight is not None for each in (self, other)
        )

    def covers(self, other: "Request") -> bool:
        """Whether this request's pictures would do for the other."""
        inside = self.window.contains(other.window)
        as_sharp = self.step == other.step and 1 <= self.map_density / other.map_density < 1.5
        return self.shows_as(other) and inside and as_sharp and set(other.maps) <= set(self.maps)

    def overview(self, zoom: float) -> "Request":
        step = max(1, int(self.step * zoom), max(self.result.image.info.window.shape()) // 700)
        step = max(whole_step(self.result, step), self.survey.step) if self.survey else step
        return replace(self, window=self.result.image.info.window, step=step, map_density=1 / step)


class Frame(NamedTuple):
    request: Request
    pictures: dict[object, PlacedImage]  # by the panes' keys, and "marks" and "lighting" where there are any
    preview: bool
    refined: float = 1.0  # the share of the maps that comes from the full-size result


def render_frame(request: Request, preview: bool, progress: Progress) -> Frame:
    result, window, step = request.result, request.window, request.preview_step if preview else request.step
    numbers = [key.number for key in request.maps if key.centre is None]
    survey = request.survey if request.is_surveyed else None
    is_rough = preview or survey is not None
    if not is_rough and result.image.is_lazy and window.height * window.width < _FILTERED_AT_ONCE:
        result = result.within(window)
    refined = survey.share if survey else float(not preview)
    panes = render_panes(result, window, step, request.view, numbers, is_rough, progress, survey)
    maps = {MapKey(number): rgba for number, rgba in panes.memberships.items()}
    for number in {key.number for key in request.maps if key.centre is not None}:
        progress(1.0)
        clusters = render_clusters(result, number, window, step, is_rough)
        maps |= {MapKey(number, centre): rgba for centre, rgba in enumerate(clusters)}
    layers = {
        "image": panes.image,
        "segmentation": panes.segmentation,
        "uncertainty": panes.uncertainty,
        "marks": render_marks(result.document, window, step, result.model.classes),
    }
    pictures: dict[object, PlacedImage] = {
        key: as_picture(rgba, window, step) for key, rgba in layers.items() if rgba is not None
    }
    for key, rgba in maps.items():
        pictures[key] = as_picture(rgba, window, step, request.map_density * step)
    if (lighting := render_lighting(result)) is not None:
        info = result.image.info
        pictures["lighting"] = PlacedImage(as_qimage(lighting), QRectF(0, 0, info.width, info.height))
    return Frame(request, pictures, preview, refined)
