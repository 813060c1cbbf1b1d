"""One view of any fitted model for the figures to draw, and the advice that follows from it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fcm_seg.clustering.comparison import Comparison, compare_with_kmeans, kmeans_labels
from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.solver import Fit, Step, replay
from fcm_seg.clustering.table import Scaling
from fcm_seg.clustering.validity import Validity, sweep
from fcm_seg.errors import InputError
from fcm_seg.segmentation.classes import default_colour
from fcm_seg.segmentation.interfaces import fit_options

Value = TypeVar("Value")

_SAMPLE = 10_000
_LONGEST_NAME = 22
_NOISE_GREY = "#8c8c8c"
_FEWER = "lower the fuzziness (m) or the number of clusters"
_VAGUE = 0.6
_UNLIKE_KMEANS = 0.2


class Sample(NamedTuple):
    """Points in a random order, so that the first few of them are a fair sample too."""

    points: np.ndarray  # (d, n) float32
    weights: np.ndarray  # (n,), all positive


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A fitted model with its points. Make one with `diagnose`; it keeps whatever was slow to work out.

    A `step` counts plain iterations from the winning start, which is step 0. None means the fit itself.
    """

    points: np.ndarray  # (d, n) float32
    weights: np.ndarray | None
    final: Prototypes
    fit: Fit | None  # None for a model that was read from a file
    options: FitOptions
    scaling: Scaling
    feature_names: tuple[str, ...]
    names: tuple[str, ...]  # of the classes
    colours: tuple[str, ...]
    fit_weights: np.ndarray | None  # `weights` go by area, and these by what the fit made of them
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
    def sample(self) -> Sample:
        def drawn() -> Sample:
            weights = np.ones(self.points.shape[1]) if self.weights is None else self.weights.astype(float)
            chosen = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_SAMPLE]
            return Sample(self.points.take(chosen, axis=1), weights[chosen])

        return self.remember("sample", drawn)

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

    def memberships(self, step: int | None = None) -> np.ndarray:
        """(classes, n) of the sample, with one more row for a noise cluster."""
        return self.prototypes(step).memberships_with_noise(self.sample.points)

    def mean_largest_membership(self, step: int | None = None) -> float:
        return float(np.average(self.memberships(step).max(axis=0), weights=self.sample.weights))

    def comparison(self, step: int | None = None) -> Comparison:
        """Of the sample, against k-means with as many centres. Neither is given what the fit calls noise."""
        sample = self.sample
        if self.final.noise_distance and (kept := self.memberships().argmax(axis=0) < len(self.names)).any():
            sample = Sample(sample.points[:, kept], sample.weights[kept])
        hard = self.remember("k-means", lambda: kmeans_labels(*sample, len(self.final.centres)))
        return self.remember(
            ("comparison", step), lambda: compare_with_kmeans(*sample, self.prototypes(step), hard)
        )

    def validity_by_count(self, counts: range | tuple[int, ...]) -> dict[int, Validity]:
        """The indices of a new fit with the same options for each count."""
        candidates = self.remember(
            tuple(counts), lambda: sweep(self.points, counts, self.options, self.weights)
        )
        return {each.clusters: each.validity.in_units(self.scaling.objective_unit) for each in candidates}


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
    )


def _of_segmentation(result: Any) -> Diagnosis:
    model, training = result.model, result.training
    points, weights = (training.points, training.weights) if training else result.predictor.points()
    return Diagnosis(
        points,
        weights,
        model.prototypes,
        training and training.fit,
        training.fit.options if training else fit_options(model.settings),
        Scaling(np.zeros(len(points)), np.ones(len(points))),
        model.recipe.feature_names,
        model.names,
        tuple(each.colour for each in model.classes),
        training.fit_weights if training else None,
    )


def advice(model: Any) -> list[str]:
    """A sentence for each reason to doubt a fitted model, with what to try; empty if there is none."""
    diagnosis = diagnose(model)
    fit, sentences = diagnosis.fit, []
    if fit and not fit.converged:
        sentences.append(f"The fit had not converged by iteration {fit.iterations}: raise the iteration cap.")
    if fit and fit.centres_coincide:
        sentences.append(f"Some centres coincide: {_FEWER}.")
    if (largest := diagnosis.mean_largest_membership()) < _VAGUE:
        sentences.append(f"The largest membership averages only {largest:.2f}: {_FEWER}.")
    # Centres that marks hold are meant to be elsewhere than those of k-means.
    if not (fit and fit.variant.held) and (share := diagnosis.comparison().differing) > _UNLIKE_KMEANS:
        sentences.append(
            f"k-means puts {share:.0%} of the points elsewhere, so this split depends on the method: "
            "check it in feature space, or try another number of clusters."
        )
    return sentences
