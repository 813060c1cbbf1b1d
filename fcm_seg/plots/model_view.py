"""One view of any fitted model for the figures to draw, and the advice that follows from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from fcm_seg.clustering.comparison import Comparison, kmeans_labels
from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.prototypes import Prototypes, entropy
from fcm_seg.clustering.solver import Fit, Step, replay
from fcm_seg.clustering.solver import fit as new_fit
from fcm_seg.clustering.table import Scaling
from fcm_seg.clustering.validity import Validity, silhouette, sweep, validity
from fcm_seg.errors import InputError
from fcm_seg.measuring.centres import ImageUnits
from fcm_seg.plots.map_sample import LabelledPoints, sample_maps, shuffled
from fcm_seg.segmentation.classes import default_colour
from fcm_seg.segmentation.interfaces import fit_options
from fcm_seg.threads import run_parallel

Value = TypeVar("Value")

_LONGEST_NAME = 22
_NOISE_GREY = "#8c8c8c"
_VAGUE = 0.6
_UNLIKE_KMEANS = 0.2
_UNRECORDED = "A saved, edited or corrected model has no record of its fit, and so no iterations to show."
_WALKED = "The memberships come from a random walker that ends at the marks, so there is no FCM convergence."


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A fitted model with its points. Make one with `diagnose`; it keeps whatever was slow to work out.

    A `step` counts plain iterations from the winning start, which is step 0. None means the result
    itself: for an image, that is its maps, with marks, smoothing and partial-volume correction.
    """

    points: np.ndarray  # (d, n) float32, those of the fit
    weights: np.ndarray | None
    final: Prototypes
    fit: Fit | None  # None for a model that was read from a file, or where a random walker decides
    options: FitOptions
    scaling: Scaling
    feature_names: tuple[str, ...]
    names: tuple[str, ...]  # of the classes
    colours: tuple[str, ...]
    fit_weights: np.ndarray | None  # those that the fit used; `weights` are proportional to area
    maps: LabelledPoints | None = None  # a sample of an image's own maps
    is_marked: bool = False
    uses_walker: bool = False
    units: ImageUnits | None = None  # of an image's model
    _memory: dict[Any, Any] = field(default_factory=dict, repr=False)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, called once for each key."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    @property
    def short_names(self) -> list[str]:
        """A name for each row of `memberships`, cut to fit beside an axis."""
        names = (*self.names, "Noise") if self.final.noise_distance else self.names
        return [name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…" for name in names]

    @property
    def palette(self) -> tuple[str, ...]:
        """A colour for each row of `memberships`."""
        return (*self.colours, _NOISE_GREY) if self.final.noise_distance else self.colours

    @property
    def axis_names(self) -> tuple[str, ...]:
        """One for each column of `rows`."""
        return self.units.names if self.units else self.feature_names

    def rows(self, points: np.ndarray) -> np.ndarray:
        """(n, d) points in the units of the table or the image."""
        return self.units.rows(points) if self.units else self.scaling.rows(points)

    @property
    def distance_unit(self) -> float:
        return self.units.distance if self.units else self.scaling.unit

    @property
    def plural(self) -> str:
        """An image has classes, and a table clusters."""
        return "classes" if self.units else "clusters"

    @property
    def why_no_steps(self) -> str:
        return _WALKED if self.uses_walker else _UNRECORDED

    def sample(self, step: int | None = None) -> LabelledPoints:
        """The same points at every step, with the labels and memberships of that step."""

        def drawn() -> tuple[np.ndarray, np.ndarray]:
            weights = np.ones(self.points.shape[1]) if self.weights is None else self.weights.astype(float)
            chosen = shuffled(np.flatnonzero(weights))
            return self.points.take(chosen, axis=1), weights[chosen]

        if self.maps and step is None:
            return self.maps
        points, weights = self.maps[:2] if self.maps else self.remember("sample", drawn)
        memberships = self.prototypes(step).memberships_with_noise(points)
        return LabelledPoints(points, weights, memberships.argmax(axis=0), memberships)

    @property
    def steps(self) -> list[Step]:
        """The fit rerun with plain steps, in the model's classes. Without a fit there is none."""

        def rerun() -> list[Step]:
            classes: dict[str, Any] = {"owners": self.final.owners, "classes": self.final.classes}
            steps = replay(self.points, self.fit, self.fit_weights) if self.fit else ()
            return [Step(replace(prototypes, **classes), objective) for prototypes, objective in steps]

        return self.remember("steps", rerun)

    def prototypes(self, step: int | None = None) -> Prototypes:
        if step is None:
            return self.final
        if not 0 <= step < len(self.steps):
            raise InputError(f"There is no step {step}: the replay has {len(self.steps)}, counted from 0.")
        return self.steps[step].prototypes

    def paths(self, step: int | None = None) -> np.ndarray:
        """(iterations + 1, c, d): where the centres have been."""
        if step is not None:
            return np.array([self.prototypes(each).centres for each in range(step + 1)])
        return np.array([each.centres for each in self.fit.history] if self.fit else [self.final.centres])

    def objectives(self) -> np.ndarray:
        """The fit's objective at each iteration, on the points and weights of the replay.

        The fit's own record will not do: it began on a sample of them, and its weights may have changed.
        """
        fit = self.fit
        assert fit

        def at(centres: np.ndarray) -> float:
            return validity(self.points, replace(fit.prototypes, centres=centres), self.fit_weights).objective

        def measured() -> np.ndarray:
            if fit.prototypes.shapes is None and not fit.options.annealing:
                later = [at(each.centres) for each in fit.history[1:]]
            else:  # the record holds neither the shapes nor the fuzziness of each iteration
                scale = at(fit.prototypes.centres) / (fit.objective or 1)
                later = [each.objective * scale for each in fit.history[1:]]
            return np.array([self.steps[0].objective, *later])

        return self.remember("objectives", measured)

    def mean_largest_membership(self, step: int | None = None) -> float:
        sample = self.sample(step)
        return float(np.average(sample.memberships.max(axis=0), weights=sample.weights))

    def comparison(self, step: int | None = None) -> Comparison:
        """The sample's labels against k-means with as many centres, leaving out the noise cluster."""
        return self.remember(("comparison", step), lambda: self._compared(step))

    def _compared(self, step: int | None) -> Comparison:
        from scipy.optimize import linear_sum_assignment

        classes, owners = len(self.names), np.array(self.final.owners)
        kept = self.sample().labels < classes
        points, weights, labels, memberships = self.sample(step).where(kept | ~kept.any())
        labels = np.where(labels < classes, labels, memberships[:classes].argmax(axis=0))
        hard = self.remember("k-means", lambda: kmeans_labels(points, weights, len(owners)))
        shared, table = np.zeros((len(owners), classes)), np.zeros((classes, classes))
        np.add.at(shared, (hard, labels), weights)
        # Hungarian method: each class is matched to as many clusters of k-means as it has centres.
        theirs = owners[linear_sum_assignment(shared[:, owners], maximize=True)[1][hard]]
        np.add.at(table, (labels, theirs), weights / weights.sum())
        return Comparison(table, silhouette(points, labels), silhouette(points, theirs))

    def validity(self) -> Validity:
        """The indices of the result's own memberships, which in an image need not follow the FCM formula."""
        if not self.maps:
            return validity(self.points, self.final, self.weights).in_units(self.scaling.objective_unit)
        points, _, _, memberships = self.maps
        classes, count = memberships.shape
        centres, pulls = self.final.centres, memberships.astype(float) ** self.final.fuzziness
        objective = float((pulls * np.nan_to_num(self.final.distances(points), posinf=0)).sum())
        between = self.final.distances(np.vstack([centres, points.mean(axis=1)]).T).astype(float)
        between[list(self.final.owners), range(len(centres))] = np.inf
        separation = float(between[:, :-1].min())
        coefficient = float(np.square(memberships).sum(dtype=float)) / count
        return Validity(
            objective,
            coefficient,
            (classes * coefficient - 1) / (classes - 1) if classes > 1 else 1.0,
            float(entropy(memberships).mean() * np.log(classes)),
            objective / (count * separation) if 0 < separation < np.inf else np.inf,
            objective - float(pulls.sum(axis=1) @ np.nan_to_num(between[:, -1], posinf=0)),
        )

    def validity_by_count(self, counts: range | tuple[int, ...]) -> dict[int, Validity]:
        """The indices of a new fit with the same options for each count."""
        candidates = self.remember(
            tuple(counts), lambda: sweep(self.points, counts, self.options, self.weights)
        )
        return {each.clusters: each.validity.in_units(self.scaling.objective_unit) for each in candidates}

    def by_fuzziness(self, values: tuple[float, ...]) -> list[tuple[Prototypes, Validity]]:
        """For each fuzziness, a fit that goes on from the model's centres."""
        centres = self.final.centres
        held = centres[: self.fit.variant.held] if self.fit else None

        def refitted(fuzziness: float) -> tuple[Prototypes, Validity]:
            options = replace(self.options, fuzziness=fuzziness)
            found = new_fit(
                self.points, len(centres), options, weights=self.fit_weights, held=held, start=centres
            )
            prototypes = replace(found.prototypes, owners=self.final.owners, classes=self.final.classes)
            return prototypes, validity(self.points, prototypes, self.weights)

        return self.remember(("fuzziness", values), lambda: run_parallel(refitted, values))


def diagnose(model: Any, X: Any = None) -> Diagnosis:
    """The diagnosis of a `FuzzyCMeans` or of a result of `segment`. A diagnosis is returned as it is.

    `X` gives a `FuzzyCMeans` rows in place of those that it was fitted on.
    """
    if isinstance(model, Diagnosis):
        return model
    if hasattr(model, "get_params") and hasattr(model, "training"):
        return _of_estimator(model, X)
    if hasattr(model, "predictor"):
        return _of_segmentation(model)
    raise InputError(f"Diagnostics need a FuzzyCMeans or a result of segment, not a {type(model).__name__}.")


def _of_estimator(estimator: Any, X: Any) -> Diagnosis:
    points, weights = estimator.training(X)
    fit = estimator.fit_
    features = tuple(getattr(estimator, "feature_names_in_", (f"feature {j}" for j in range(len(points)))))
    labels = range(fit.prototypes.classes)
    names, colours = tuple(f"Cluster {k}" for k in labels), tuple(default_colour(k + 1) for k in labels)
    return Diagnosis(
        points,
        weights,
        fit.prototypes,
        fit,
        fit.options,
        estimator.scaling_,
        features,
        names,
        colours,
        weights,
        is_marked=bool(fit.variant.held),
    )


def _of_segmentation(result: Any) -> Diagnosis:
    model, training, maps = result.model, result.training, sample_maps(result)
    if training:
        points, weights = training.points, training.weights
    elif maps:
        points, weights = maps.points, None
    else:
        raise InputError("No pixel of this image counts, so there is nothing to diagnose.")
    uses_walker = result.predictor.uses_walker
    return Diagnosis(
        points,
        weights,
        model.prototypes,
        training.fit if training and not uses_walker else None,
        training.fit.options if training else fit_options(model.settings),
        Scaling(np.zeros(len(points)), np.ones(len(points))),
        model.recipe.feature_names,
        model.names,
        tuple(each.colour for each in model.classes),
        training.fit_weights if training else None,
        maps,
        bool(result.annotated.marked or (training and training.fit.variant.held)),
        uses_walker,
        ImageUnits(model.recipe, result.colour),
    )


def advice(model: Any) -> list[str]:
    """A sentence for each reason to doubt a fitted model, with what to try; empty if there is none."""
    diagnosis = diagnose(model)
    fit, sentences = diagnosis.fit, []
    fewer = f"lower the fuzziness (m) or the number of {diagnosis.plural}"
    if fit and not fit.converged:
        sentences.append(f"The fit had not converged by iteration {fit.iterations}: raise the iteration cap.")
    if fit and fit.centres_coincide:
        sentences.append(f"Some centres coincide: {fewer}.")
    if (largest := diagnosis.mean_largest_membership()) < _VAGUE:
        sentences.append(f"The largest membership averages only {largest:.2f}: {fewer}.")
    # Centres that are held by marks are expected to differ from those of k-means.
    if not diagnosis.is_marked and (share := diagnosis.comparison().differing) > _UNLIKE_KMEANS:
        sentences.append(
            f"k-means puts {share:.0%} of the points elsewhere, so this split depends on the method: "
            f"check it in feature space, or try another number of {diagnosis.plural}."
        )
    return sentences
