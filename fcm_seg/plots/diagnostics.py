"""Figures that show whether a fit can be trusted.

Each takes a `FuzzyCMeans`, a result of `segment` or a `Diagnosis`, and returns a new matplotlib figure or
refills the one given. With `step`, it shows that step of the replay in place of the finished fit.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.clustering.validity import Validity
from fcm_seg.plots.feature_space import feature_space
from fcm_seg.plots.fuzziness import fuzziness_values
from fcm_seg.plots.model_view import advice, diagnose
from fcm_seg.plots.style import (
    ACCENT,
    CONTRAST,
    blank,
    finished,
    ink,
    literal,
    paper,
    save_figure,
    sheet_for,
    stamped,
    titled,
)

__all__ = [
    "FIGURES",
    "advice",
    "against_kmeans",
    "cluster_counts",
    "convergence",
    "count_scores",
    "dendrogram",
    "diagnose",
    "feature_space",
    "fuzziness_values",
    "largest_membership",
    "membership_matrix",
    "save_figure",
    "validity_curves",
]

_MATRIX_COLUMNS = 1000
_MOST_CELLS_WRITTEN = 10
_MOST_NAMES = 32
_TALLEST_SCORE = 3  # a clean image scores hundreds, which would hide the bar of 1
_FAILED = "#8c8c8c"


def _only_text(figure: Figure, text: str) -> Figure:
    figure.text(0.5, 0.5, text, ha="center", va="center", wrap=True)
    return figure


def _name_size(count: int) -> float:
    return float(np.clip(130 / count, 4, 9))


def _name_rows(axes: Axes, rows: Sequence[int], names: list[str]) -> None:
    """Name each row, or every few where they would overlap."""
    every = -(-len(rows) // _MOST_NAMES)
    axes.set_yticks(rows[::every], map(literal, names[: len(rows) : every]), fontsize=_name_size(len(rows)))


def convergence(model: Any, figure: Figure | None = None, *, step: int | None = None) -> Figure:
    """The objective at each iteration, of the fit and of plain steps from the same start."""
    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    fit, unit = diagnosis.fit, diagnosis.scaling.objective_unit
    if fit is None:
        return _only_text(figure, diagnosis.why_no_steps)
    plain = np.array([each.objective for each in diagnosis.steps]) * unit
    history = diagnosis.objectives() * unit
    axes = figure.subplots()
    axes.plot(plain, ".-", color=CONTRAST, label="Plain steps from the same start")
    axes.plot(history, ".-", color=ACCENT, label="This fit, with extrapolated steps")
    if step is not None:
        diagnosis.prototypes(step)  # refuses a step that there is not
        axes.plot(step, plain[step], "o", color=ink(), fillstyle="none", markersize=11, label=f"Step {step}")
    verdict = "Converged at" if fit.converged else "Not converged: stopped at"
    measure = "Objective" if diagnosis.fit_weights is diagnosis.weights else "Weighted objective"
    titled(axes, f"{verdict} iteration {fit.iterations}", "Iteration", measure)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, fontsize="small")
    return figure


def membership_matrix(model: Any, figure: Figure | None = None, *, step: int | None = None) -> Figure:
    """A heat map of the memberships of a sample, in the order of the finished fit's labels and certainty."""
    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    sample = diagnosis.sample()
    final, labels = sample.memberships[:, :_MATRIX_COLUMNS], sample.labels[:_MATRIX_COLUMNS]
    order = np.lexsort((-final.max(axis=0), labels))
    axes = figure.subplots()
    image = axes.imshow(
        diagnosis.sample(step).memberships[:, order],
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        cmap="viridis",
    )
    _name_rows(axes, range(len(final)), diagnosis.short_names)
    titled(
        axes,
        f"Memberships: bright blocks on the diagonal are clear {diagnosis.plural}",
        "Points, by label and then certainty",
    )
    figure.colorbar(image, label="Membership")
    return finished(figure)


def largest_membership(model: Any, figure: Figure | None = None, *, step: int | None = None) -> Figure:
    """A histogram of each point's largest membership, in the colours of the classes."""
    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    _, weights, labels, memberships = diagnosis.sample(step)
    classes = len(memberships)
    least = 0 if classes == 1 else 1 / classes
    largest = memberships.max(axis=0).astype(float).clip(least, 1)
    edges = np.linspace(least, 1, 26)
    axes = figure.subplots()
    below = np.zeros(len(edges) - 1)
    for label, colour in enumerate(diagnosis.palette):
        shares = np.histogram(largest, edges, weights=weights * (labels == label))[0] / weights.sum()
        axes.stairs(below + shares, edges, baseline=below, fill=True, color=colour, linewidth=0)
        below = below + shares
    mean = diagnosis.mean_largest_membership(step)
    axes.axvline(mean, color=ink(), linestyle="--", linewidth=1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    titled(axes, f"The largest membership averages {mean:.2f}", "Largest membership", "Share of points")
    return figure


def dendrogram(model: Any, figure: Figure | None = None, *, step: int | None = None) -> Figure:
    """The centres, joined by average linkage. Those that join early are candidates for merging."""
    from scipy.cluster import hierarchy

    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    prototypes = diagnosis.prototypes(step)
    if len(prototypes.centres) < 2:
        return _only_text(figure, "There is only one centre.")
    links = hierarchy.linkage(prototypes.centres * diagnosis.distance_unit, "average")
    tree = hierarchy.dendrogram(links, no_plot=True)
    axes = figure.subplots()
    axes.plot(np.transpose(tree["dcoord"]), np.transpose(tree["icoord"]), color=ink(), linewidth=1.2)
    owners = [prototypes.owners[leaf] for leaf in tree["leaves"]]
    rows = range(5, 10 * len(owners), 10)  # where SciPy puts the leaves
    axes.scatter(
        np.zeros(len(rows)),
        rows,
        c=[diagnosis.colours[owner] for owner in owners],
        edgecolors=ink(),
        zorder=3,
    )
    _name_rows(axes, rows, [diagnosis.short_names[owner] for owner in owners])
    titled(axes, "Centres that join early are alike", "Distance between centres")
    return finished(figure)


def against_kmeans(model: Any, figure: Figure | None = None, *, step: int | None = None) -> Figure:
    """A cross-table of the hard labels against those of k-means, with the silhouettes of both."""
    diagnosis = diagnose(model)
    figure = sheet_for(diagnosis.final, figure)
    comparison = diagnosis.comparison(step)
    table, classes = comparison.table, len(comparison.table)
    axes, bars = figure.subplots(1, 2, width_ratios=(3, 1))
    # The root keeps small disagreements visible.
    axes.imshow(
        np.sqrt(table), vmin=0, aspect="auto", cmap=LinearSegmentedColormap.from_list("", [paper(), ACCENT])
    )
    if classes <= _MOST_CELLS_WRITTEN:
        for row, column in np.argwhere(table >= 0.0005):
            axes.text(
                column,
                row,
                f"{table[row, column]:.1%}",
                ha="center",
                va="center",
                fontsize=_name_size(2 * classes),
            )
    axes.set_xticks([])
    _name_rows(axes, range(classes), diagnosis.short_names)
    titled(
        axes,
        f"{comparison.differing:.1%} of points differ from k-means",
        f"{diagnosis.plural.title()} of k-means, matched in the same order",
        "This fit",
    )
    scores = [comparison.silhouette, comparison.kmeans_silhouette]
    columns = bars.bar(["This fit", "k-means"], np.nan_to_num(scores), color=[ACCENT, CONTRAST])
    bars.bar_label(columns, ["none" if np.isnan(score) else f"{score:.2f}" for score in scores])
    bars.set_ylim(min(0, *np.nan_to_num(scores) * 1.3), 1.1)
    bars.tick_params(labelsize="small")
    titled(bars, "Silhouette")
    return finished(figure)


def count_scores(estimate: CountEstimate, figure: Figure | None = None) -> Figure:
    """The criterion of the automatic count: each count's score, against the bar of 1 that it must pass."""
    figure = blank(figure)
    counts = range(2, max([10, *estimate.scores]) + 1)
    scores = np.array([estimate.scores.get(count, 0.0) for count in counts])
    heights = scores.clip(0, _TALLEST_SCORE)
    axes = figure.subplots()
    bars = axes.bar(counts, heights, 0.6, color=[ACCENT if score > 1 else _FAILED for score in scores])
    texts = [f"{estimate.scores[count]:.2f}" if count in estimate.scores else "no gap" for count in counts]
    axes.bar_label(bars, texts, padding=2, bbox={"color": paper(), "pad": 0}, zorder=3)
    axes.axhline(1, color=CONTRAST, linestyle="--", linewidth=1.2)
    roles = {estimate.rival: "\nclose call", estimate.classes: "\nchosen"}
    axes.set_xticks(counts, [f"{count}{roles.get(count, '')}" for count in counts])
    axes.set(ylim=(0, 1.2 * max(heights.max(), 1.1)), yticks=(0, 1))
    rule = "the largest count above the line is chosen" if scores.max() > 1 else "no count passes the line"
    titled(axes, f"How tight and distinct the groups are: {rule}", "", "Score")
    return figure


def validity_curves(
    scores: Mapping[int, Validity],
    figure: Figure | None = None,
    *,
    current: int | None = None,
    counted: str = "clusters",
) -> Figure:
    """Four indices against the cluster count, with the best of each ringed and the `current` count ruled."""
    figure = blank(figure)
    if not scores:
        return _only_text(figure, "There are too few distinct points to compare counts.")
    counts = np.array(sorted(scores))
    curves: tuple[tuple[str, str, Callable[[np.ndarray], Any]], ...] = (
        ("xie_beni", "Xie-Beni: lower is better", np.argmin),
        ("partition_coefficient", "Partition coefficient: higher", np.argmax),
        ("partition_entropy", "Partition entropy: lower", np.argmin),
        ("objective", "Objective: the elbow", lambda values: _elbow(counts, values)),
    )
    for axes, (name, title, best) in zip(figure.subplots(2, 2, sharex=True).flat, curves, strict=True):
        values = np.array([getattr(scores[count], name) for count in counts])
        axes.plot(counts, values, ".-", color=ACCENT)
        axes.plot(
            counts[best(values)], values[best(values)], "o", color=CONTRAST, fillstyle="none", markersize=11
        )
        if current in scores:
            axes.axvline(current, color=ink(), linestyle=":", linewidth=1)
        if name == "xie_beni" and 0 < 50 * values.min() < values.max():  # as where centres coincide
            axes.set_yscale("log")
        titled(axes, title, counted.title() if axes.get_subplotspec().is_last_row() else "")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.margins(0.06, 0.12)
    return figure


def _elbow(counts: np.ndarray, values: np.ndarray) -> np.intp:
    """The index at which a falling curve lies furthest below the straight line between its ends."""
    return np.argmax(np.interp(counts, counts[[0, -1]], values[[0, -1]]) - values)


def cluster_counts(
    model: Any,
    figure: Figure | None = None,
    *,
    step: int | None = None,
    counts: range | tuple[int, ...] = range(2, 11),
) -> Figure:
    """The `validity_curves` of new fits to the model's points. They are the same at every step."""
    diagnosis = diagnose(model)
    scores, current = diagnosis.validity_by_count(counts), len(diagnosis.final.centres)
    drawn = validity_curves(scores, figure, current=current, counted=diagnosis.plural)
    return drawn if figure else stamped(drawn, diagnosis.final)


class Diagnostic(NamedTuple):
    title: str
    draw: Callable[..., Figure]


FIGURES = {
    draw.__name__: Diagnostic(title, draw)
    for title, draw in (
        ("Convergence", convergence),
        ("Feature space", feature_space),
        ("Membership matrix", membership_matrix),
        ("Largest membership", largest_membership),
        ("Dendrogram", dendrogram),
        ("Against k-means", against_kmeans),
        ("Number of classes", cluster_counts),
        ("Fuzziness", fuzziness_values),
    )
}
