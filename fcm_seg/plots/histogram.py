"""The histogram of a measure over objects, with its D10, D50 and D90."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fcm_seg.measuring.headings import Measure
from fcm_seg.measuring.units import rounded
from fcm_seg.plots.style import blank, finished, ink, literal, paper, titled

_FEWEST_BINS, _MOST_BINS = 8, 60


def histogram_figure(charts: Sequence[tuple[str, Measure, str]], figure: Figure | None = None) -> Figure:
    """A chart for each title, measure and colour, one below the other."""
    if figure is None:
        figure = Figure(figsize=(6.4, 1 + 2.8 * len(charts)))
    figure = blank(figure)
    for axes, chart in zip(figure.subplots(len(charts), squeeze=False)[:, 0], charts, strict=True):
        _draw(axes, *chart)
    return finished(figure)


def _draw(axes: Axes, title: str, measure: Measure, colour: str) -> None:
    values = measure.values[np.isfinite(measure.values)]
    titled(axes, title, measure.heading, "Objects")
    axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if not len(values):
        axes.text(0.5, 0.5, "No objects", ha="center", va="center", transform=axes.transAxes)
        return
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
    bins = int(np.clip(2 * len(values) ** 0.45, _FEWEST_BINS, _MOST_BINS))
    edges = MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    axes.hist(values, list(edges), color=colour, edgecolor=paper(), linewidth=0.5)
    for share, style in ((10, ":"), (50, "-"), (90, "--")):
        value = float(np.percentile(values, share))
        name = literal(f"D{share}  {rounded(value, 3)} {measure.unit}")
        axes.axvline(value, color=ink(), linestyle=style, linewidth=1, label=name)
    axes.set_ylim(top=1.25 * axes.get_ylim()[1])  # room for the legend
    axes.legend(loc="upper right", frameon=True, edgecolor="none", fontsize="small", handlelength=1.4)
