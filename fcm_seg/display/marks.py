"""Marks and excluded areas as a layer over the image."""

from collections.abc import Sequence

import numpy as np

from fcm_seg.display.rgba import edges, paint, words
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.classes import ClassInfo, completed
from fcm_seg.segmentation.document import Document

SOFT_EDGE_TINT = (255, 80, 200, 90)
_PICK_OPACITY = 120
# Between the stripes and on them; then the same over a data bar, which should stay legible.
_VEIL = np.array([(20, 20, 24, 150), (235, 235, 240, 150), (0, 0, 0, 0), (90, 150, 235, 110)], np.uint8)


def render_marks(
    document: Document, window: Window, step: int = 1, classes: Sequence[ClassInfo] = ()
) -> np.ndarray | None:
    """Marks in the colours of `classes`, fixes dotted in them, tinted soft edges and hatched excluded areas.

    None if there is none of these.
    """
    annotated = document.annotated()
    fixes = document.fixes.over(document.image)
    soft_edges = document.soft_edges.over(document.image)
    if all(each is None for each in (annotated.marks, annotated.excluded, fixes, soft_edges)):
        return None
    height, width = window.shape(step)
    layer = np.zeros((height, width, 4), np.uint8)
    if soft_edges is not None:
        layer[soft_edges[window.slices(step)] > 0] = SOFT_EDGE_TINT
    for drawn, rim in ((annotated.marks, (16, 16, 16)), (fixes, (255, 255, 255))):
        if drawn is not None:
            values = (
                drawn.reduced(window, step) if isinstance(drawn, RunRaster) else drawn[window.slices(step)]
            )
            styles = completed(classes or document.classes, int(values.max()))
            palette = np.array([(0, 0, 0, 0), *((*style.rgb, 255) for style in styles)], np.uint8)
            np.copyto(words(layer), words(palette)[values], where=values > 0)
            paint(layer, edges(values) & (values == 0), rim)  # since a class resembles its marks
            if drawn is not fixes:
                _see_through_picks(layer, values, document, window, step)
            else:
                paint(
                    layer,
                    (values > 0) & (np.arange(height)[:, np.newaxis] % 4 + np.arange(width) % 4 == 0),
                    rim,
                )
    if annotated.excluded is not None:
        stripes = (np.arange(height)[:, np.newaxis] + np.arange(width)) % 10 < 2
        shades = stripes.view(np.uint8)
        for kind, box in document.not_sample:
            if kind != "padding" and not (part := box.clipped(window)).is_empty:
                shades[part.slices_in(window, step)] |= 2
        np.copyto(words(layer), words(_VEIL)[shades], where=annotated.excluded[window.slices(step)])
    return layer


def _see_through_picks(
    layer: np.ndarray, values: np.ndarray, document: Document, window: Window, step: int
) -> None:
    """Make the marks of picked objects translucent, so that the objects stay visible."""
    for stroke in document.marks.strokes:
        if stroke.stencil and stroke.plane in (None, document.image.plane):
            part = stroke.bounds.aligned_within(window, step)
            if not part.is_empty:
                cells = part.slices_in(window, step)
                is_own = stroke.stencilled(part, step) & (values[cells] == stroke.value)
                layer[cells][..., 3][is_own] = _PICK_OPACITY
