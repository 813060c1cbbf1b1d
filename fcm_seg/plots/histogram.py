"""The histogram of a measure over objects, with its D10, D50 and D90."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fcm_seg.measuring.headings import Measure
from fcm_seg.measuring.units import rounded
from fcm_seg.plots.style import blank, finished, ink, paper, titled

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
    marks = dict(zip((10, 50, 90), np.percentile(values, (10, 50, 90)).tolist(), strict=True))
    for share, value in marks.items():
        axes.axvline(value, color=ink(), linestyle="-" if share == 50 else ":", linewidth=1)
    # Above the chart, since a legend would hide the bars of a small one.
    listed = ",  ".join(f"D{share}\N{NO-BREAK SPACE}{rounded(value, 3)}" for share, value in marks.items())
    titled(axes, f"{title}\n{listed}".strip(), measure.heading, "Objects")
