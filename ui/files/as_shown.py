"""A pane's picture at full size, exactly as the screen shows it at 100%."""

from pathlib import Path

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.display.panes import View, render_clusters, render_panes
from fcm_seg.errors import InputError
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.result import Segmentation

from ..panes.board import MapKey
from ..panes.pictures import as_png

_STRIP_PIXELS = 2**21


def refuse_beyond_memory(result: Segmentation) -> None:
    whole = result.image.info.window
    if result.image.is_lazy:
        raise InputError(
            f"At {whole.width:,} × {whole.height:,} pixels this image is too large to copy or save as one "
            "picture. Save a figure, or export it, which writes in blocks."
        )


def picture_as_shown(result: Segmentation, view: View, key: object, progress: Progress) -> np.ndarray:
    """(H, W, 4) uint8 RGBA for the pane with this key."""
    refuse_beyond_memory(result)
    whole = result.image.info.window
    picture = np.empty((*whole.shape(), 4), np.uint8)
    for strip in whole.split(max(1, _STRIP_PIXELS // whole.width), whole.width):
        progress(strip.top / whole.height)
        around = strip.grown(1).clipped(whole)  # outlines look at a pixel's neighbours
        if not isinstance(key, MapKey):
            part = getattr(render_panes(result, around, 1, view, ()), str(key))
        elif key.centre is None:
            part = render_panes(result, around, 1, view, [key.number]).memberships[key.number]
        else:
            part = render_clusters(result, key.number, around)[key.centre]
        picture[strip.slices()] = part[strip.slices_in(around)]
    return picture


def save_as_shown(result: Segmentation, view: View, key: object, path: Path, progress: Progress) -> Path:
    if path.suffix.lower() != ".png":
        raise InputError(f"Cannot write {path.name}: its name must end in .png.")
    picture = picture_as_shown(result, view, key, portion(progress, 0, 0.6))
    with atomic_path(path) as scratch:
        scratch.write_bytes(as_png(picture))
        progress(1.0)
    return path
