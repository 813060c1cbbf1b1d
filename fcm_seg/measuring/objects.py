"""The table of objects: the connected areas of each class."""

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.source import PixelSize
from fcm_seg.measuring.table import area_of_pixel
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.components import find_components
from fcm_seg.segmentation.result import Segmentation


def object_table(result: Segmentation, progress: Progress = no_progress) -> dict[str, np.ndarray]:
    """Columns with a row for each object of each class that is not ignored, by class and then from the top.

    Pixels that share a side or a corner are one object. `centroid_x` and `centroid_y` are in pixels; `area`
    is in `unit`, and the lengths in its root. The axes are those of the ellipse with the same second moments,
    and `angle` runs anticlockwise from the horizontal to its major axis, in degrees.
    """
    if result.image.is_lazy:
        raise InputError("Measuring objects needs the whole image, and this one is too large.")
    labels = result.whole_labels(progress)
    found = find_components(labels)
    starts, stops = found.starts, found.stops
    rows = np.repeat(np.arange(len(labels), dtype=np.int32), np.diff(found.first_runs))
    lengths = (stops - starts).astype(float)
    pixels = found.sizes()

    def mean(of_runs: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(found.areas, of_runs * lengths) / pixels)

    middles = (starts + stops - 1) / 2
    x, y = mean(middles), mean(rows)
    across, down = middles - x[found.areas], rows - y[found.areas]
    height, width, _ = result.pixel_size or PixelSize(1, 1, "")
    # Pixels count as filled rectangles, so that a single one has a shape.
    xx = mean(across**2 + lengths**2 / 12) * width**2
    yy = (mean(down**2) + 1 / 12) * height**2
    xy = mean(across * down) * width * height
    middle, reach = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    major, minor = 4 * np.sqrt(middle + reach), 4 * np.sqrt(np.maximum(middle - reach, 0))
    at_edge = (starts == 0) | (stops == labels.shape[1]) | (rows == 0) | (rows == len(labels) - 1)

    counted = np.array([False, *(not style.ignored for style in result.model.classes)])
    order = np.flatnonzero(counted[found.labels])
    order = order[np.argsort(found.labels[order], kind="stable")]
    classes = found.labels[order]
    pixel_area, unit = area_of_pixel(result.pixel_size)
    area = pixels[order] * pixel_area
    return {
        "class": classes,
        "name": np.array(result.model.names, object)[classes - 1],
        "object": np.arange(len(order)) - np.searchsorted(classes, classes) + 1,
        "pixels": pixels[order],
        "area": area,
        "unit": np.full(len(order), unit, object),
        "centroid_x": x[order],
        "centroid_y": y[order],
        "diameter": np.sqrt(4 / np.pi * area),
        "major_axis": major[order],
        "minor_axis": minor[order],
        "eccentricity": np.sqrt(1 - (minor / major) ** 2)[order],
        "angle": np.degrees(np.arctan2(-2 * xy, xx - yy) / 2)[order] + 0.0,
        "touches_edge": np.bincount(found.areas, at_edge)[order] > 0,
    }
