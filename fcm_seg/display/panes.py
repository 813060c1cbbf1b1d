"""What each pane shows for one window of a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fcm_seg.display.channels import ChannelLook
from fcm_seg.display.picture import Contrast, render_image
from fcm_seg.display.rgba import edges, laid_over, mean_colours, mixed, paint, ramp, through_ramp, words
from fcm_seg.imaging.colour import LUMA
from fcm_seg.imaging.window import Window
from fcm_seg.measuring.survey import Survey
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.segmented import Maps, SegmentedPlane
from fcm_seg.threads import run_parallel

STYLES = ("fill", "outlines", "blend")
# The value at the bright end of the ramp. A misfit of 1 is typical, so 4 is far from every class.
UNCERTAINTY_TOPS = {"entropy": 1.0, "misfit": 4.0}
# Lightness rises all the way, so it reads in grey and to colour-blind eyes.
UNCERTAINTY_RAMP = ramp((4, 4, 18), (72, 20, 112), (176, 52, 112), (246, 132, 72), (252, 248, 186))
_LIGHTING_RAMP = ramp((0, 0, 0), (255, 255, 255))
_HIGHLIGHT = (255, 40, 200)


@dataclass(frozen=True)
class View:
    """How a result is shown. Nothing here changes it."""

    style: str = "fill"
    opacity: float = 0.7
    uncertainty: str = "entropy"
    highlight: float | None = None  # on the image, pixels whose entropy is above this
    contours: tuple[float, ...] = ()  # on the image, lines at these memberships
    contrast: Contrast | None = None  # None: automatic
    channels: tuple[ChannelLook, ...] = ()  # one for each stain or band; none: automatic


class Panes(NamedTuple):
    """(h, w, 4) uint8 RGBA pictures, clear where there is no data."""

    image: np.ndarray
    segmentation: np.ndarray
    uncertainty: np.ndarray
    memberships: dict[int, np.ndarray]  # by class number
    maps: Maps


def render_panes(
    result: SegmentedPlane,
    window: Window | None = None,
    step: int = 1,
    view: View | None = None,
    classes: Sequence[int] | None = None,
    preview: bool = False,
    progress: Progress = no_progress,
    survey: Survey | None = None,
) -> Panes:
    """Every pane for a window, `step` times smaller; `classes` are those whose membership maps are wanted.

    See `Segmentation.window` for `preview`. Zoomed out, a settled picture of the whole image also leaves the
    full-size labels in the result, ready for the table. A `survey` improves a preview.
    """
    view, styles = view or View(), result.model.classes
    classes = result.numbers if classes is None else classes
    computed = result.numbers if view.style == "blend" or view.contours else classes
    maps = result.window(
        window,
        step,
        memberships=computed,
        entropy=view.uncertainty == "entropy" or view.highlight is not None,
        misfit=view.uncertainty == "misfit",
        preview=preview,
        progress=progress,
    )
    if survey:
        survey.improve(maps, list(computed))
    picture = _remembered_picture(result, maps, view, preview)
    soft = dict(zip(computed, maps.memberships if len(computed) else (), strict=True))
    counted = maps.labels > 0
    segmentation = laid_over(picture, _class_overlay(result, maps, view.style, preview), view.opacity)
    segmentation[..., 3] *= counted
    values, top = getattr(maps, view.uncertainty), UNCERTAINTY_TOPS[view.uncertainty]
    memberships = run_parallel(
        lambda number: render_membership(soft[number], styles[number - 1], counted), classes
    )
    return Panes(
        _annotated(picture, maps, view, styles),
        segmentation,
        through_ramp(values, top, UNCERTAINTY_RAMP, counted),
        dict(zip(classes, memberships, strict=True)),
        maps,
    )


def membership_ramp(style: ClassInfo) -> np.ndarray:
    """From black to the class's colour, which is lightened where it would be too dark to read."""
    colour = np.array(style.rgb)
    luma = max(float(colour @ LUMA), 1)
    top = colour + (255 - colour) * max(0, 190 - luma) / max(255 - luma, 1)
    return ramp((0, 0, 0), colour * min(1, 95 / luma), top)


def render_membership(values: np.ndarray, style: ClassInfo, counted: np.ndarray) -> np.ndarray:
    """One class's map, from black to its colour. A cut-off shows as the white rim of its mask."""
    picture = through_ramp(values, 1, membership_ramp(style), counted)
    if style.cutoff is not None:
        inside = values >= style.cutoff
        words(picture)[~inside & counted] = words(picture)[~inside & counted] >> 2 & 0x3F3F3F | 0xFF000000
        paint(picture, edges(inside) & inside, (255, 255, 255))
    return picture


def render_clusters(
    result: SegmentedPlane, number: int, window: Window, step: int = 1, preview: bool = False
) -> list[np.ndarray]:
    """A map for each cluster of a class. Together they add up to the class's membership."""
    style, centres = replace(result.model.classes[number - 1], cutoff=None), result.model.centres_of(number)
    if not centres:
        return []
    apart = result.of_centres(centres)
    whole = result.window(window, step, memberships=[number], preview=preview)
    shares = apart.window(window, step, labels=False, memberships=apart.numbers, preview=preview).memberships
    return [render_membership(share * whole.memberships[0], style, whole.labels > 0) for share in shares]


def render_lighting(result: SegmentedPlane) -> np.ndarray | None:
    """A small picture, to stretch over the image, of the lighting that was divided out; mid-grey is even."""
    lighting = result.lighting()
    if lighting is None:
        return None
    reach = max(float(np.abs(lighting - 1).max()), 0.05)
    shifted = np.asarray(lighting - 1 + reach, np.float32)
    return through_ramp(shifted, 2 * reach, _LIGHTING_RAMP, np.ones(lighting.shape, bool))


def class_palette(styles: Sequence[ClassInfo]) -> np.ndarray:
    """(256, 4) uint8 colours by label; clear for label 0 and for hidden classes."""
    palette = np.zeros((256, 4), np.uint8)
    for number, style in enumerate(styles, 1):
        if not style.hidden:
            palette[number] = (*style.rgb, 255)
    return palette


def _remembered_picture(result: SegmentedPlane, maps: Maps, view: View, preview: bool) -> np.ndarray:
    """The image changes less often than the result, so its last settled picture is kept."""
    channels = result.model.settings.channels
    key = (maps.window, maps.step, view.contrast, view.channels, channels)
    last: dict[object, np.ndarray] = result.image.remember("picture", dict)
    picture = last.get(key)
    if picture is None:
        picture = render_image(
            result.image, maps.window, maps.step, view.contrast, channels, preview, view.channels
        )
        if not preview:
            last.clear()
            last[key] = picture
    return picture


def _class_overlay(result: SegmentedPlane, maps: Maps, style: str, preview: bool) -> np.ndarray:
    palette = class_palette(result.model.classes)
    if style == "blend":
        return mixed(maps.memberships, palette[1 : len(result.numbers) + 1])
    labels, step = maps.labels, 1
    if style == "outlines":
        labels = labels * edges(labels)
    elif not preview and maps.step > 1 and not result.image.is_lazy:
        labels, step = result.labels[maps.window.slices()], maps.step
    overlay = np.empty((*maps.labels.shape, 4), np.uint8)
    rows = max(1, 2**20 // (step * labels.shape[1]))
    run_parallel(
        lambda top: mean_colours(
            labels[top * step : (top + rows) * step], palette, step, overlay[top : top + rows]
        ),
        range(0, len(overlay), rows),
    )
    return overlay


def _annotated(picture: np.ndarray, maps: Maps, view: View, styles: Sequence[ClassInfo]) -> np.ndarray:
    picture = picture.copy()
    if view.highlight is not None:
        overlay = np.zeros_like(picture)
        paint(overlay, maps.entropy > view.highlight, _HIGHLIGHT)
        picture = laid_over(picture, overlay, 0.7)
    for level in view.contours:
        for values, style in zip(maps.memberships, styles, strict=True):
            if not style.hidden:
                inside = values >= level
                paint(picture, edges(inside) & inside, style.rgb)
    return picture
