"""The points in two dimensions, with the centres and their paths."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fcm_seg.errors import InputError
from fcm_seg.plots.model_view import Diagnosis, diagnose
from fcm_seg.plots.style import finished, ink, literal, paper, sheet_for, titled

_SHOWN = 3000
_EMBEDDED = 1000  # t-SNE is slow
_MOST_IN_LEGEND = 12


class _View(NamedTuple):
    places: np.ndarray  # (n, 2), of the first n points of the sample
    locate: Callable[[np.ndarray], np.ndarray]  # from (k, d) centres to (k, 2)
    x: str
    y: str


def feature_space(
    model: Any,
    figure: Figure | None = None,
    *,
    step: int | None = None,
    view: str | Sequence[int | str] = "auto",
    blend: bool = False,
) -> Figure:
    """A sample of the points, the centres, and the paths that the centres took.

    Parameters
    ----------
    view : "auto", "pca", "tsne" or a pair of features, by name or index
        "auto" is PCA for more than two features. A single feature is drawn against the largest membership.
        An image's features are in its own values, and its channels can be named as well as L*, a* and b*.
    blend : bool
        Mix the colours by membership, in place of the colour of the hard label.
    """
    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    (_, _, labels, memberships), paths = diagnosis.sample(step), diagnosis.paths(step)
    places, locate, x, y = _view(diagnosis, view, memberships)
    shares = memberships[:, : len(places)].T
    palette = to_rgba_array(diagnosis.palette)[:, :3]
    colours = (shares @ palette).clip(0, 1) if blend else palette[labels[: len(places)]]

    axes = figure.subplots()
    size = np.clip(6000 / len(places), 5, 22)
    axes.scatter(
        places[:, 0], places[:, 1], s=size, c=colours, alpha=0.8, linewidths=0, rasterized=len(places) > 1000
    )
    for index, owner in enumerate(diagnosis.final.owners):
        path = locate(paths[:, index])
        axes.plot(*path.T, ".-", color=ink(), linewidth=0.9, markersize=2.5)
        axes.plot(*path[0], "o", color=ink(), markerfacecolor=paper(), markersize=4)
        axes.plot(
            *path[-1], "X", color=ink(), markerfacecolor=diagnosis.colours[owner], markersize=12, zorder=3
        )
    titled(axes, "Centres, and their paths from the start" if len(paths) > 1 else "Centres", x, y)
    if len(diagnosis.names) <= _MOST_IN_LEGEND:
        keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in diagnosis.palette]
        names = list(map(literal, diagnosis.short_names))
        figure.legend(
            keys, names, loc="outside right center", frameon=False, handletextpad=0.2, fontsize="small"
        )
    return finished(figure)


def _view(diagnosis: Diagnosis, view: str | Sequence[int | str], memberships: np.ndarray) -> _View:
    names, to_rows = diagnosis.axis_names, diagnosis.rows
    points = diagnosis.sample().points[:, :_SHOWN].T.astype(np.float64)
    if isinstance(view, str) and view not in ("auto", "pca", "tsne"):
        raise InputError(f'The view must be "auto", "pca", "tsne" or two features, not {view}.')
    if len(names) == 1:
        places = np.column_stack([to_rows(points), memberships[:, :_SHOWN].max(axis=0)])
        return _View(
            places, lambda centres: np.insert(to_rows(centres), 1, 1, axis=1), names[0], "Largest membership"
        )
    if not isinstance(view, str) or (view == "auto" and len(names) == 2):
        pair = [0, 1] if isinstance(view, str) else _indices(view, names)
        return _View(
            to_rows(points)[:, pair],
            lambda centres: to_rows(centres)[:, pair],
            names[pair[0]],
            names[pair[1]],
        )
    if view == "tsne" and len(points) > 3 and points.std(axis=0).any():
        return diagnosis.remember("t-SNE", lambda: _embedded(points[:_EMBEDDED]))
    return diagnosis.remember("PCA", lambda: _projected(points, diagnosis.distance_unit))


def _indices(features: Sequence[int | str], names: tuple[str, ...]) -> list[int]:
    known: dict[int | str, int] = {key: index for index, name in enumerate(names) for key in (index, name)}
    if len(features) != 2 or not all(feature in known for feature in features):
        raise InputError(f"The view must be two of the features {', '.join(names)}, or their indices.")
    return [known[feature] for feature in features]


def _projected(points: np.ndarray, unit: float) -> _View:
    mean = points.mean(axis=0)
    variances, directions = np.linalg.eigh((points - mean).T @ (points - mean))
    shares = variances[::-1].clip(0) / (variances.sum() or 1)
    directions = directions[:, :-3:-1] * unit
    x, y = (f"Component {index + 1} ({shares[index]:.0%} of variance)" for index in range(2))
    return _View((points - mean) @ directions, lambda centres: (centres - mean) @ directions, x, y)


def _embedded(points: np.ndarray) -> _View:
    from sklearn.manifold import TSNE
    from sklearn.metrics import pairwise_distances_argmin

    places = TSNE(perplexity=min(30, (len(points) - 1) / 3), random_state=0).fit_transform(points)
    # t-SNE cannot place a new point, so a centre is shown on the point nearest to it.
    return _View(
        places, lambda centres: places[pairwise_distances_argmin(centres, points)], "t-SNE 1", "t-SNE 2"
    )
