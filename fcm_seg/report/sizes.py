"""The report's section on objects: each counted class's size distribution, pooled and for each image."""

import base64
import io
from typing import Any

import numpy as np

from fcm_seg.files.writing.figures import MATPLOTLIB
from fcm_seg.measuring.distribution import pooled
from fcm_seg.measuring.headings import Measure, count_text, measures
from fcm_seg.measuring.table import ClassRow
from fcm_seg.measuring.units import conversion
from fcm_seg.progress import Progress
from fcm_seg.report.contents import Contents


def sizes(contents: Contents, progress: Progress) -> dict[str, Any] | None:
    numbers = sorted({row.number for each in contents.done for row in each.outcome.classes if row.sizes})
    return {"classes": [_of_class(contents, number) for number in numbers]} if numbers else None


def _of_class(contents: Contents, number: int) -> dict[str, Any]:
    images = [each for each in contents.done if number <= len(each.outcome.classes)]
    rows = [each.outcome.classes[number - 1] for each in images]
    colour = images[0].outcome.colours[number - 1]
    by_unit = pooled([row.sizes for row in rows if row.sizes])
    shown = [measures({"diameter": values}, unit)["diameter"] for unit, values in by_unit.items()]
    return {
        "name": rows[0].name,
        "colour": colour,
        "total": count_text(
            sum(row.objects or 0 for row in rows), next(row.counted for row in rows if row.sizes)
        ),
        "charts": [_chart(each, colour) for each in shown if contents.shares_classes],
        "rows": [
            (each.name, row.objects, *_percentiles(row, shown))
            for each, row in zip(images, rows, strict=True)
        ],
    }


def _percentiles(row: ClassRow, shown: list[Measure]) -> tuple[list[float | None], str]:
    """In the unit of the histogram that holds them."""
    for each in shown:
        if row.sizes and (factor := conversion(row.sizes.unit, each.unit)):
            return (np.array([row.sizes.d10, row.sizes.d50, row.sizes.d90]) * factor).tolist(), each.unit
    return [None] * 3, ""


def _chart(diameters: Measure, colour: str) -> str:
    """The address of a PNG in the page."""
    with MATPLOTLIB:
        from fcm_seg.plots.histogram import histogram_figure

        histogram_figure([("", diameters, colour)]).savefig(file := io.BytesIO(), format="png", dpi=150)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
