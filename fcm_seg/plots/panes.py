"""The window's panes side by side, as one figure for a report."""

import math
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from fcm_seg.display.panes import UNCERTAINTY_RAMP, UNCERTAINTY_TOPS, View, membership_ramp, render_panes
from fcm_seg.display.scale import clear_bottom, scale_bar
from fcm_seg.measuring.table import ClassRow, class_table
from fcm_seg.not_sample.finding import find_not_sample
from fcm_seg.plots.style import c_and_m, finished, literal
from fcm_seg.progress import Progress, no_progress, portion
from fcm_seg.segmentation.segmented import SegmentedPlane

DPI = 160
_WIDTH = 12.0  # inches, as are the three below
_MARGIN, _TITLE, _BAR = 0.14, 0.3, 0.4
_MOST_COLUMNS = 8
_ALL_MAPS_PIXELS = 2**21
_NO_DATA = "#d0d0d0"


def panes_figure(
    result: SegmentedPlane, view: View | None = None, progress: Progress = no_progress
) -> Figure:
    """The image, its segmentation and its uncertainty, above a membership map for each class."""
    view = view or View()
    info, size, count = result.image.info, result.pixel_size, len(result.numbers)
    shape = info.height / info.width * (size.height / size.width if size else 1)
    columns = max(3, math.ceil(count / math.ceil(count / _MOST_COLUMNS)))
    large, small = _Row(3, shape), _Row(columns, shape)
    height = _MARGIN + large.height + math.ceil(count / columns) * small.height
    figure = Figure(figsize=(_WIDTH, height), dpi=DPI, facecolor="white")

    step = max(1, round(info.width / (large.pane_width * DPI)))
    small_step = max(step, math.ceil(math.sqrt(info.height * info.width * count / _ALL_MAPS_PIXELS)))
    at_once = result.numbers if small_step == step else ()
    top = render_panes(result, None, step, view, at_once, progress=portion(progress, 0, 0.4))
    plain = replace(view, style="outlines", highlight=None, contours=())
    maps = top.memberships or (
        render_panes(result, None, small_step, plain, progress=portion(progress, 0.4, 0.8)).memberships
    )
    rows = class_table(result, detailed=False, progress=portion(progress, 0.8, 0.9))

    def pane(row: "_Row", column: int, above: float, picture: np.ndarray, title: str) -> Axes:
        axes = figure.add_axes(row.box(column, above, height), facecolor=_NO_DATA, xticks=[], yticks=[])
        axes.imshow(picture, extent=(0, info.width, info.height, 0), aspect="auto")
        axes.spines[:].set_color("#999999")
        axes.set_title(literal(title), loc="left", fontsize=row.font_size, color="black", pad=4)
        return axes

    image = pane(
        large, 0, 0, top.image, "Image" + (f", plane {result.image.plane}" if info.planes > 1 else "")
    )
    if size:
        length, text = scale_bar(size, info.width / 4)
        font, tall = FontProperties(size=8), 0.3 / large.pane_height * info.height
        bottom = clear_bottom(find_not_sample(result.image), info.width * 0.7, info.width, info.height, tall)
        bar = AnchoredSizeBar(
            image.transData, length, literal(text), "lower right", 0.3, 0.4, 3, fontproperties=font
        )
        bar.set_bbox_to_anchor((info.width, bottom), image.transData)
        image.add_artist(bar)
    made = "from marks" if result.predictor.uses_walker else c_and_m(result.model.prototypes)
    segmentation = pane(large, 1, 0, top.segmentation, f"Segmentation, {made}")
    if count <= _MOST_COLUMNS:
        _legend(segmentation, result)
    uncertainty = pane(large, 2, 0, top.uncertainty, view.uncertainty.capitalize())
    _colour_bar(uncertainty, large, UNCERTAINTY_RAMP, UNCERTAINTY_TOPS[view.uncertainty])
    for index, (row, style) in enumerate(zip(rows, result.model.classes, strict=True)):
        above = large.height + index // columns * small.height
        axes = pane(small, index % columns, above, maps[row.number], _caption(row, small))
        _colour_bar(axes, small, membership_ramp(style), 1)
    return finished(figure)


class _Row:
    """Panes laid out by hand, since their shape is known and a layout engine is slow with dozens."""

    def __init__(self, columns: int, shape: float) -> None:
        self.pitch = (_WIDTH - _MARGIN) / columns
        room = self.pitch - _MARGIN
        self.pane_height = min(max(room * shape, 0.1), 1.6 * room)
        self.pane_width = min(room, max(self.pane_height / shape, 0.1))
        self.height = _TITLE + self.pane_height + _BAR
        self.font_size = 11 if columns <= 5 else 9

    def box(self, column: int, above: float, total: float) -> tuple[float, float, float, float]:
        left, bottom = _MARGIN + column * self.pitch, total - _MARGIN - above - _TITLE - self.pane_height
        return left / _WIDTH, bottom / total, self.pane_width / _WIDTH, self.pane_height / total


def _caption(row: ClassRow, layout: _Row) -> str:
    share = "ignored" if row.fraction is None else f"{row.fraction:.1%}"
    return f"{_shortened(row.name, int(layout.pitch * 115 / layout.font_size) - 7)}  {share}"


def _shortened(name: str, most: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= most else name[: most - 1] + "…"


def _legend(axes: Axes, result: SegmentedPlane) -> None:
    columns = min(len(result.numbers), 4)
    axes.legend(
        [Patch(facecolor=style.colour) for style in result.model.classes],
        [" " + literal(_shortened(name, 44 // columns)) for name in result.model.names],
        loc="upper left",
        bbox_to_anchor=(0, 0),
        ncols=columns,
        frameon=False,
        fontsize=8,
        labelcolor="black",
        handlelength=1,
        handletextpad=0.2,
        columnspacing=1,
        borderaxespad=0.2,
    )


def _colour_bar(axes: Axes, layout: _Row, ramp: np.ndarray, top: float) -> None:
    below = axes.inset_axes((0, -0.13 / layout.pane_height, 1, 0.07 / layout.pane_height))
    colours = ScalarMappable(Normalize(0, top), ListedColormap(ramp / 255))
    bar = axes.figure.colorbar(colours, cax=below, orientation="horizontal", ticks=[0, top], format="%g")
    bar.ax.tick_params(labelsize=7, length=2, pad=1, colors="black")
    bar.ax.spines[:].set_visible(False)
