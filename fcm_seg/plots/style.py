"""What all figures share. None uses pyplot, so they can be drawn on any thread and leak nothing."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from fcm_seg.atomic import atomic_path
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.errors import InputError

FORMATS = ("png", "svg", "pdf")
ACCENT, CONTRAST = "#2b8ccc", "#e08a00"  # both show on light and on dark paper
# matplotlib's own font has no Chinese, Japanese or Korean, and it does not look for one that has.
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Droid Sans Fallback", "WenQuanYi Zen Hei"),
    *("Microsoft YaHei", "Malgun Gothic", "Hiragino Sans GB", "Arial Unicode MS"),
)


def theme(paper: str, ink: str) -> dict[Any, str]:
    """Settings for `matplotlib.rc_context`, for figures in these two colours."""
    inked = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color", "grid.color")
    return dict.fromkeys(("figure.facecolor", "axes.facecolor"), paper) | dict.fromkeys(inked, ink)


def ink() -> Any:
    """The colour of text in the current style."""
    return rcParams["text.color"]


def paper() -> Any:
    """The colour behind the data in the current style."""
    return rcParams["axes.facecolor"]


def literal(text: str) -> str:
    """Text that matplotlib shows as typed, and not as a formula."""
    return text.replace("$", r"\$")


def blank(figure: Figure | None = None) -> Figure:
    """The given figure, emptied, or a new one, in the current style."""
    figure = Figure(figsize=(7, 4.4)) if figure is None else figure
    figure.clear()
    figure.set_facecolor(rcParams["figure.facecolor"])
    figure.set_layout_engine("constrained")
    return figure


def c_and_m(prototypes: Prototypes) -> str:
    """The number of centres and the fuzziness, such as “c = 3, m = 2”."""
    centres, classes = len(prototypes.centres), prototypes.classes
    shared = f" in {classes} classes" if centres != classes else ""
    return f"c = {centres}{shared}, m = {prototypes.fuzziness:g}"


def stamped(figure: Figure, prototypes: Prototypes) -> Figure:
    figure.suptitle(c_and_m(prototypes), x=0.99, ha="right", fontsize="medium")
    return figure


def sheet_for(prototypes: Prototypes, figure: Figure | None) -> Figure:
    """As `blank`. A new figure will be seen apart from its settings, so it states c and m."""
    return stamped(blank(), prototypes) if figure is None else blank(figure)


def titled(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    """Label a chart with literal text, and leave it only the two lines that carry scales."""
    axes.set_title(literal(title), loc="left", fontsize="medium", wrap=True)
    axes.set(xlabel=literal(x), ylabel=literal(y))
    axes.spines[["top", "right"]].set_visible(False)


@cache
def _wide_fonts() -> list[str]:
    installed = font_manager.get_font_names()
    return [name for name in _WIDE_FONTS if name in installed]


def finished(figure: Figure) -> Figure:
    """The figure, with fonts to fall back on for the scripts that its own lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily([*rcParams["font.family"], *_wide_fonts()])
    return figure


def save_figure(figure: Figure, path: str | os.PathLike[str], dpi: float = 200) -> None:
    """Write a figure whole or not at all, as PNG, SVG or PDF according to the name."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"A figure's name must end in .png, .svg or .pdf, and {Path(path).name} does not.")
    # The usual level of compression takes as long as drawing does.
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}
    with atomic_path(path) as scratch:
        figure.savefig(scratch, format=kind, dpi=dpi, **options)
