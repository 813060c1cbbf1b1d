"""`fcm_seg.pick`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.arrays import as_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.window import Window
from fcm_seg.network.catalogue import has_extra
from fcm_seg.network.sam import INPUT_SIDE
from fcm_seg.picking.picker import Picker
from fcm_seg.picking.selection import Selection
from fcm_seg.progress import Progress, no_progress

_MOST_CLICKS = 100
_CONTEXT = 2  # an object's own size, on each side of it, in a closer look
_WORTH_A_LOOK = 2.5  # times closer


def pick(
    image: Any,
    clicks: Iterable[Sequence[Any]] = (),
    box: Sequence[float] | None = None,
    *,
    window: Sequence[int] | None = None,
    network: bool | None = None,
    progress: Progress = no_progress,
) -> np.ndarray:
    """The object under some clicks, or in a box, as an (H, W) bool mask.

    Parameters
    ----------
    image : Image or (H, W) or (H, W, C) array
        Of any depth. Of a stack, the current plane is used.
    clicks : sequence of (x, y, inside)
        Columns and rows, with True on the object and False off it. The first says what to pick, and each
        further one corrects the result so far.
    box : (left, top, right, bottom), optional
        Around the object.
    window : Window, optional
        Look only at this part of the image, which helps with small things in a large one.
    network : bool, optional
        Whether to use SAM 2.1 or superpixels. By default SAM is used if the extra `network` is installed.
        Its weights are downloaded at the first use.
    progress : callable, optional
        Called with the fraction done. It may raise to stop.

    Examples
    --------
    >>> cup = pick(photo, [(290, 150, True), (300, 330, False)])
    """
    image = as_image(image)
    whole = image.info.window
    view = whole if window is None else _checked_window(window, whole)
    points, corners = _checked_clicks(clicks, view), None if box is None else _checked_box(box, view)
    if corners is None and not any(is_inside for *_, is_inside in points):
        raise InputError("Give a box, or at least one click on the object, such as (x, y, True).")
    network = has_extra() if network is None else network

    def look(view: Window) -> Selection:
        picker, rest = Picker.of(image, view, network, progress=progress), list(points)
        if corners is None:
            found = picker.at(*rest.pop([each[2] for each in rest].index(True))[:2])
        else:
            found = picker.boxed(*corners)
        for point in rest:
            found = picker.corrected(found, *point)
        return found.selection

    selection = look(view)
    if closer := _closer_view(selection, points, view):
        selection = look(closer)
    return _painted(selection, image, view, points)


def _closer_view(
    selection: Selection, points: list[tuple[float, float, bool]], view: Window
) -> Window | None:
    """Around an object that is small in a large view, where its outline is coarser than the pixels."""
    found = selection.bounds
    if found.is_empty:
        return None
    xs, ys = (
        [found.left, found.right, *(p[0] for p in points)],
        [found.top, found.bottom, *(p[1] for p in points)],
    )
    around = Window.around(np.array(ys), np.array(xs))
    side = max(around.shape())
    closer = around.grown(max(_CONTEXT * side, (INPUT_SIDE // 2 - side) // 2)).clipped(view)
    return closer if _WORTH_A_LOOK * max(closer.shape()) < max(view.shape()) else None


def _painted(
    selection: Selection, image: Image, view: Window, points: list[tuple[float, float, bool]]
) -> np.ndarray:
    mask = np.zeros(image.info.window.shape(), bool)
    for tile in selection.bounds.clipped(view).split(2048, 2048):
        valid = image.read(tile).valid
        mask[tile.slices()] = selection.mask(tile) if valid is None else selection.mask(tile) & valid
    for x, y, is_inside in points:  # two clicks may lie within one cell of the field
        spot = Window(int(y), int(x), int(y) + 1, int(x) + 1)
        valid = image.read(spot).valid
        mask[spot.slices()] = is_inside and (valid is None or valid.all())
    return mask


def _numbers(values: Any, count: int, expected: str) -> list[float]:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise InputError(f"{expected}, not {values!r}.")
    return list(numbers.tolist())


def _checked_clicks(clicks: Iterable[Sequence[Any]], view: Window) -> list[tuple[float, float, bool]]:
    """At the middles of their pixels."""
    points = []
    for click in clicks:
        x, y, is_inside = _numbers(click, 3, "A click is (x, y, True) or (x, y, False)")
        if not (view.left <= x < view.right and view.top <= y < view.bottom):
            raise InputError(
                f"The click at x {x:g}, y {y:g} lies outside the picture, where x runs from {view.left} to "
                f"{view.right - 1} and y from {view.top} to {view.bottom - 1}."
            )
        points.append((int(x) + 0.5, int(y) + 0.5, is_inside > 0))
        if len(points) > _MOST_CLICKS:
            raise InputError(
                f"A pick takes at most {_MOST_CLICKS} clicks; for more, give marks to segment()."
            )
    return points


def _checked_box(box: Sequence[float], view: Window) -> list[float]:
    corners = np.sort(np.reshape(_numbers(box, 4, "A box is (left, top, right, bottom)"), (2, 2)), axis=0)
    corners = corners.clip((view.left, view.top), (view.right, view.bottom))
    if (corners[1] - corners[0]).min() < 1:
        raise InputError(f"The box {tuple(box)} holds no pixel of the picture.")
    return list(corners.ravel().tolist())


def _checked_window(window: Sequence[int], whole: Window) -> Window:
    view = Window(*map(int, _numbers(window, 4, "A window is (top, left, bottom, right)"))).clipped(whole)
    if view.is_empty:
        raise InputError(f"The window {tuple(window)} holds no pixel of the image.")
    return view
