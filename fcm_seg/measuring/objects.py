"""The table of objects: the connected areas of each class."""

from collections.abc import Iterator

import numpy as np

from fcm_seg.compiled import kernel
from fcm_seg.errors import InputError
from fcm_seg.imaging.source import PixelSize
from fcm_seg.measuring.table import area_of_pixel, count_labels
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.components import find_components
from fcm_seg.segmentation.segmented import SegmentedPlane

_OBJECTS_AT_ONCE = 2**16


def object_table(result: SegmentedPlane, progress: Progress = no_progress) -> dict[str, np.ndarray]:
    """Columns with a row for each object of each class that is not ignored, by class and then from the top.

    Pixels that share a side or a corner are one object. `centroid_x` and `centroid_y` are in pixels; `area`
    is in `unit`, and the lengths in its root. The axes are those of the ellipse with the same second moments,
    and `angle` runs anticlockwise from the horizontal to its major axis, in degrees.

    >>> pandas.DataFrame(object_table(result)).groupby("name")["area"].median()
    """
    parts = list(object_table_parts(result, progress))
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def object_table_parts(
    result: SegmentedPlane, progress: Progress = no_progress
) -> Iterator[dict[str, np.ndarray]]:
    """`object_table` in one or more runs of rows, since a noisy image has millions."""
    if result.image.is_lazy:
        raise InputError("Measuring objects needs the whole image, and this one is too large.")
    found = find_components(result.whole_labels(portion(progress, 0, 0.3)))
    counts = count_labels(found.labels, len(result.numbers))
    counts *= [False, *(not style.ignored for style in result.model.classes)]
    ends = np.cumsum(counts)
    rows = np.full(len(found.labels), -1, np.int32)
    for number in np.flatnonzero(counts).tolist():
        rows[found.labels == number] = np.arange(ends[number - 1], ends[number], dtype=np.int32)
    for first in range(0, max(ends[-1], 1), _OBJECTS_AT_ONCE):
        progress(0.3 + 0.7 * first / max(ends[-1], 1))
        own = np.arange(first, min(first + _OBJECTS_AT_ONCE, ends[-1]))
        classes, sums = np.searchsorted(ends, own, side="right").astype(np.uint8), np.zeros((len(own), 9))
        _add_moments(found.first_runs, found.stops, found.areas, rows, first, sums)
        names = np.array(result.model.names, object)[classes - 1]
        yield {"class": classes, "name": names, "object": own - ends[classes - 1] + 1} | _shapes(
            sums, result.pixel_size
        )


def _shapes(sums: np.ndarray, pixel_size: PixelSize | None) -> dict[str, np.ndarray]:
    pixels, left, top, edges = sums[:, :4].T
    x, y, xx, yy, xy = sums[:, 4:].T / pixels
    height, width, _ = pixel_size or PixelSize(1, 1, "")
    # Pixels count as filled rectangles, so that a single one has a shape.
    xx, yy, xy = (xx - x * x) * width**2, (yy - y * y + 1 / 12) * height**2, (xy - x * y) * width * height
    middle, reach = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    major, minor = 4 * np.sqrt(middle + reach), 4 * np.sqrt(np.maximum(middle - reach, 0))
    is_round = reach < 1e-9 * middle  # so that rounding gives it no angle
    pixel_area, unit = area_of_pixel(pixel_size)
    count = pixels.astype(np.int32)
    return {
        "pixels": count,
        "area": count * pixel_area,
        "unit": np.full(len(sums), unit, object),
        "centroid_x": left + x,
        "centroid_y": top + y,
        "diameter": np.sqrt(4 / np.pi * pixel_area * pixels),
        "major_axis": major,
        "minor_axis": minor,
        "eccentricity": np.where(is_round, 0, np.sqrt(1 - (minor / major) ** 2)),
        "angle": np.where(is_round, 0, np.degrees(np.arctan2(0.0 - 2 * xy, xx - yy) / 2)),
        "touches_edge": edges > 0,
    }


@kernel
def _add_moments(
    first_runs: np.ndarray,
    stops: np.ndarray,
    areas: np.ndarray,
    rows: np.ndarray,
    first: int,
    sums: np.ndarray,
) -> None:
    """For rows from `first` on: pixels, the first pixel, runs at the edge, and moments about that pixel."""
    height, width = first_runs.size - 1, stops[-1]
    for line in range(height):
        start = 0
        for run in range(first_runs[line], first_runs[line + 1]):
            slot, stop = rows[areas[run]] - first, stops[run]
            if 0 <= slot < len(sums):
                if sums[slot, 0] == 0:
                    sums[slot, 1], sums[slot, 2] = start, line
                length, x, y = (
                    float(stop - start),
                    (start + stop - 1) / 2 - sums[slot, 1],
                    line - sums[slot, 2],
                )
                sums[slot, 0] += length
                sums[slot, 3] += start == 0 or stop == width or line == 0 or line == height - 1
                sums[slot, 4] += length * x
                sums[slot, 5] += length * y
                sums[slot, 6] += length * (x * x + length * length / 12)
                sums[slot, 7] += length * y * y
                sums[slot, 8] += length * x * y
            start = stop
