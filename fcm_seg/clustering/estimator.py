"""Fuzzy c-means for tables of numbers, as a scikit-learn estimator."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from fcm_seg.clustering import solver
from fcm_seg.clustering.options import FitOptions, checked_weights
from fcm_seg.clustering.prototypes import Prototypes, entropy
from fcm_seg.clustering.table import Scaling, row_blocks
from fcm_seg.clustering.validity import Validity, silhouette, sweep, validity
from fcm_seg.errors import InputError
from fcm_seg.threads import run_parallel


class FuzzyCMeans(ClusterMixin, BaseEstimator):
    """Fuzzy c-means and its variants, converged on every row.

    Parameters
    ----------
    n_clusters : int
    m : float
        The fuzziness, above 1. With more than about ten features, use 1.1 to 1.3: at 2, the centres of
        overlapping clusters fall together.
    method : {"fcm", "gustafson-kessel", "kernel", "dtw"}
        Round clusters; long ones of any direction; round ones that ignore far rows; or rows as series.
    init : {"k-means++", "random"} or (n_clusters, n_features) array
        "random" starts from random memberships. Given centres are tried once.
    n_init : int
        How many starts are tried.
    max_iter : int
    tol : float
        The fit has converged once its centres move less than this share of the data's RMS spread.
    random_state : int, RandomState or None
    feature_weights : (n_features,) array, optional
        Each feature's squared differences are multiplied by its weight.
    noise_distance : float or "auto", optional
        Adds Davé's noise cluster, at this distance from every row.
    kernel_width : float, optional
        For "kernel": similarity is `exp(-(distance / kernel_width) ** 2)`. By default it follows the data.
    band : int, optional
        For "dtw": by how many steps a series may be shifted. By default, a tenth of its length.
    anneal_from : float, optional
        The fuzziness of the first iteration, which goes over to `m` in `anneal_iter` iterations.
    anneal_iter : int

    Attributes
    ----------
    cluster_centers_ : (c, n_features) array
        c is `n_clusters`, or less, with a warning, if there are fewer distinct rows.
    labels_ : (n,) array
        From 0; -1 where the noise cluster has the largest membership.
    memberships_ : (n, c) float32 array
        Rows sum to 1, less any membership of the noise cluster.
    entropy_ : (n,) float32 array
        From 0, for a row that one cluster has to itself, to 1. A noise cluster counts as one more.
    objective_ : float
    objective_history_ : (n_iter_ + 1,) array
    n_iter_ : int
    converged_ : bool
    scaling_ : Scaling
        Makes rows into the solver's points.
    fit_ : Fit
        The solver's own record, in terms of those points.

    References
    ----------
    Bezdek, "Pattern Recognition with Fuzzy Objective Function Algorithms", 1981.

    Examples
    --------
    >>> FuzzyCMeans(2).fit([[0], [1], [9], [10]]).predict_proba([[5]])  # about 0.5 for each
    """

    def __init__(
        self,
        n_clusters: int = 3,
        m: float = 2.0,
        method: str = "fcm",
        init: str | ArrayLike = "k-means++",
        n_init: int = 8,
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = 0,
        *,
        feature_weights: ArrayLike | None = None,
        noise_distance: float | str | None = None,
        kernel_width: float | None = None,
        band: int | None = None,
        anneal_from: float | None = None,
        anneal_iter: int = 20,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.feature_weights = feature_weights
        self.noise_distance = noise_distance
        self.kernel_width = kernel_width
        self.band = band
        self.anneal_from = anneal_from
        self.anneal_iter = anneal_iter

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> "FuzzyCMeans":
        """Cluster the (n, n_features) rows of `X`. A row of weight 2 counts as two; `y` is ignored."""
        options = self._options()
        rows = self._rows(X, reset=True)
        weights = checked_weights(sample_weight, len(rows), "sample weights")
        self.scaling_ = scaling = Scaling.of(rows, weights, self.feature_weights, series=self.method == "dtw")
        points, weights = scaling.points(rows), scaling.weights(weights)
        start = None if isinstance(self.init, str) else scaling.points(self._given_centres(rows.shape[1])).T
        fitted = solver.fit(points, self.n_clusters, scaling.options(options), weights=weights, start=start)

        self.fit_, self._training = fitted, (points, weights)
        self.labels_, self.memberships_, self.entropy_ = _assigned(fitted.prototypes, points)
        self.cluster_centers_ = scaling.rows(fitted.prototypes.centres)
        if (
            ignored := scaling.factors == 0
        ).any():  # these were not clustered, but each cluster still has a mean
            pulls = self.memberships_.T.astype(np.float64) ** self.m * (1 if weights is None else weights)
            self.cluster_centers_[:, ignored] = pulls @ rows[:, ignored] / pulls.sum(axis=1, keepdims=True)
        self.objective_history_ = (
            np.array([each.objective for each in fitted.history]) * scaling.objective_unit
        )
        self.objective_ = float(self.objective_history_[-1])
        self.n_iter_, self.converged_ = fitted.iterations, fitted.converged
        unsettled = [] if fitted.converged else [f"The fit had not converged by max_iter={self.max_iter}."]
        for notice in (*fitted.notices, *unsettled):
            warnings.warn(notice, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(n,): each row's cluster, as in `labels_`."""
        points = self._points(X)
        return _assigned(self.fit_.prototypes, points)[0]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, c) float32: each row's memberships, as in `memberships_`."""
        points = self._points(X)
        return _assigned(self.fit_.prototypes, points)[1]

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the objective on these rows, so that higher is better."""
        return -self.validity(X, sample_weight).objective

    def validity(self, X: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Validity:
        """The validity indices on these rows, or by default on those that were fitted."""
        points, weights = self.training(X, sample_weight)
        return validity(points, self.fit_.prototypes, weights).in_units(self.scaling_.objective_unit)

    def silhouette(self, X: ArrayLike | None = None) -> float:
        """The mean silhouette of the hard labels, from -1 to 1, on a sample of at most 2,000 rows."""
        points, _ = self.training(X)
        return silhouette(points, _assigned(self.fit_.prototypes, points)[0])

    def sweep(self, counts: Iterable[int] = range(2, 11), X: ArrayLike | None = None) -> dict[int, Validity]:
        """The validity indices of a new fit for each cluster count, with this model's other parameters."""
        points, weights = self.training(X)
        candidates = sweep(points, counts, self.fit_.options, weights)
        return {each.clusters: each.validity.in_units(self.scaling_.objective_unit) for each in candidates}

    def training(
        self, X: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The solver's (d, n) points and their weights: of `X`, or else of the rows that were fitted."""
        check_is_fitted(self)
        if X is not None:
            points = self._points(X)
            return points, self.scaling_.weights(
                checked_weights(sample_weight, points.shape[1], "sample weights")
            )
        if not hasattr(self, "_training"):
            raise InputError("A pickled or copied model does not keep its rows, so pass them as X.")
        return self._training

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out the training rows, which may be private."""
        return {name: value for name, value in super().__getstate__().items() if name != "_training"}

    def _options(self) -> FitOptions:
        seed = self.random_state
        return FitOptions(
            fuzziness=self.m,
            method=self.method,
            restarts=self.n_init,
            max_iterations=self.max_iter,
            tolerance=self.tol,
            seed=int(seed) if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1),
            init=self.init if isinstance(self.init, str) else "k-means++",
            anneal_from=self.anneal_from,
            anneal_iterations=self.anneal_iter,
            noise_distance=self.noise_distance,
            kernel_width=self.kernel_width,
            band=self.band,
        )

    def _given_centres(self, features: int) -> np.ndarray:
        centres = np.asarray(self.init, np.float64)
        if centres.shape != (self.n_clusters, features):
            raise InputError(
                f"Given centres must have the shape {self.n_clusters, features}, not {centres.shape}."
            )
        return centres

    def _points(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.scaling_.points(self._rows(X, reset=False))

    def _rows(self, X: ArrayLike, reset: bool) -> np.ndarray:
        try:
            # `Scaling` checks for NaN on its way through, which saves a pass.
            return validate_data(
                self, X, dtype=[np.float64, np.float32], ensure_all_finite=False, reset=reset
            )
        except (TypeError, ValueError) as error:
            others = X.select_dtypes(exclude=["number", "bool"]) if hasattr(X, "select_dtypes") else ()
            if names := ", ".join(map(str, others)):
                raise InputError(f"Only numbers can be clustered, so drop or encode: {names}.") from error
            raise


def _assigned(prototypes: Prototypes, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(n,) labels, (n, c) memberships and (n,) entropy."""
    features, count = points.shape
    labels, entropies = np.empty(count, np.int32), np.empty(count, np.float32)
    memberships = np.empty((prototypes.classes, count), np.float32)

    def assign(block: slice) -> None:
        shares = prototypes.memberships_with_noise(points, block)
        memberships[:, block] = own = shares[: prototypes.classes]
        by_bytes = prototypes.classes <= 256 and prototypes.method != "dtw"
        labels[block] = prototypes.labels(points, among=block) if by_bytes else own.argmax(axis=0)
        if prototypes.noise_distance:
            labels[block][shares[-1] > own.max(axis=0)] = -1
        entropies[block] = entropy(shares)

    run_parallel(assign, row_blocks(count, features + prototypes.classes))
    return labels, memberships.T, entropies
