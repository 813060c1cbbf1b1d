"""A profile as curves and words, and as a figure. Only the figure imports matplotlib."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fcm_seg.measuring.profile import Profile
from fcm_seg.segmentation.model import FittedModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FAINTEST = 0.05  # a class that stays below this all along the line would only crowd the legend


class Curves(NamedTuple):
    """What is plotted, at n stations along the line. Values are NaN where there is no data."""

    distances: np.ndarray  # (n,)
    memberships: dict[int, np.ndarray]  # (n,) by class number, of the classes that the line meets
    entropy: np.ndarray  # (n,)


def profile_curves(profile: Profile, most: int | None = None) -> Curves:
    """The profile's curves; with `most`, as the means over at most that many stretches of the line."""
    count = len(profile.distances)
    if not count:
        return Curves(profile.distances, {}, profile.entropy)
    starts = np.arange(0, count, -(-count // (most or count)))
    counted = np.add.reduceat(profile.labels > 0, starts, dtype=float)
    counted[counted == 0] = np.nan
    met = np.flatnonzero(profile.memberships.max(axis=1) >= _FAINTEST)
    memberships = np.add.reduceat(profile.memberships[met], starts, axis=1) / counted
    return Curves(
        np.add.reduceat(profile.distances, starts) / np.diff(starts, append=count),
        dict(zip((met + 1).tolist(), memberships, strict=True)),
        np.add.reduceat(profile.entropy, starts) / counted,
    )


def width_text(profile: Profile) -> str:
    """The boundary's 10-90% width, such as "3.2 µm (12.8 px)"; empty if the line crosses none."""
    if profile.boundary is None:
        return ""
    return _with_pixels(profile.boundary.width, profile.boundary.width_pixels, profile.unit, 3)


def length_text(profile: Profile) -> str:
    """Such as "Line: 52.5 µm (210 px)"."""
    return f"Line: {_with_pixels(profile.length, profile.length_pixels, profile.unit, 4)}"


def _with_pixels(size: float, in_pixels: float, unit: str, digits: int) -> str:
    real, pixels = (
        np.format_float_positional(each, digits, fractional=False, trim="-") for each in (size, in_pixels)
    )
    return f"{pixels} px" if unit == "px" else f"{real} {unit} ({pixels} px)"


def boundary_text(profile: Profile, model: FittedModel) -> str:
    """What the line crosses, in words."""
    if profile.boundary is None:
        return "No boundary to measure on this line"
    before, after = (model.names[number - 1] for number in profile.boundary.classes)
    return f"10–90% width from {before} to {after}"


def profile_figure(profile: Profile, model: FittedModel, figure: "Figure | None" = None) -> "Figure":
    """Each membership and the entropy along a `line_profile`, with the boundary's 10-90% span shaded.

    `model` gives the classes their names and colours. A `figure` is emptied and used again.
    """
    from matplotlib.patheffects import withStroke

    from fcm_seg.plots.style import blank, finished, ink, literal, titled

    curves, figure = profile_curves(profile), blank(figure)
    axes = figure.subplots()
    rim = [withStroke(linewidth=2.6, foreground=ink(), alpha=0.3)]  # so that pale classes show on white
    for number, values in curves.memberships.items():
        axes.plot(curves.distances, values, color=model.classes[number - 1].colour, path_effects=rim)
    axes.plot(curves.distances, curves.entropy, "--", color=ink(), linewidth=1)
    # A name that began with an underscore would be left out of the legend.
    names = [" " + literal(model.names[number - 1]) for number in curves.memberships]
    figure.legend(
        axes.lines,
        [*names, " Entropy"],
        loc="outside lower center",
        ncols=4,
        frameon=False,
        handletextpad=0.3,
    )
    title = boundary_text(profile, model)
    if profile.boundary:
        axes.axvspan(*profile.boundary.span, color=ink(), alpha=0.1, linewidth=0)
        title += f": {width_text(profile)}"
    titled(
        axes,
        title,
        f"Distance along the line ({profile.unit}). {length_text(profile)}",
        "Membership or entropy",
    )
    axes.set_ylim(-0.02, 1.02)
    axes.margins(x=0)
    return finished(figure)
