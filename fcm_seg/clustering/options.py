"""The options of a fit, and checks of their values."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from fcm_seg.errors import InputError

METHODS = ("fcm", "gustafson-kessel", "kernel", "dtw")
STARTS = ("k-means++", "random")


@dataclass(frozen=True)
class FitOptions:
    """Checked options of a fit. `FuzzyCMeans` documents each under its scikit-learn name."""

    fuzziness: float = 2.0  # the exponent m
    method: str = "fcm"
    restarts: int = 8  # n_init
    max_iterations: int = 300
    tolerance: float = 1e-4  # of a centre's movement, as a share of the points' RMS spread
    seed: int = 0
    init: str = "k-means++"
    anneal_from: float | None = None
    anneal_iterations: int = 20
    noise_distance: float | str | None = None
    kernel_width: float | None = None
    band: int | None = None

    def __post_init__(self) -> None:
        _check_above(1, self.fuzziness, "The fuzziness")
        check_count(1, self.restarts, "The number of starts")
        check_count(1, self.max_iterations, "The iteration cap")
        check_count(1, self.anneal_iterations, "The number of annealing iterations")
        check_count(0, self.seed, "The seed")
        if self.tolerance != 0:
            _check_above(0, self.tolerance, "The tolerance")
        if self.anneal_from is not None:
            _check_above(1, self.anneal_from, "The fuzziness to anneal from")
        if self.noise_distance not in (None, "auto"):
            _check_above(0, self.noise_distance, 'The noise distance, unless it is "auto",')
        if self.kernel_width is not None:
            _check_above(0, self.kernel_width, "The kernel width")
        if self.band is not None:
            check_count(0, self.band, "The warping band")
        for name, value, choices in ("method", self.method, METHODS), ("start", self.init, STARTS):
            if value not in choices:
                raise InputError(f"The {name} must be one of {', '.join(choices)}, not {value}.")

    @property
    def annealing(self) -> int:
        """How many iterations anneal. Half of the cap is kept for the final fuzziness."""
        return 0 if self.anneal_from is None else min(self.anneal_iterations, self.max_iterations // 2)


def _check_above(limit: float, value: object, name: str) -> None:
    if not (isinstance(value, Real) and limit < float(value) < inf):
        raise InputError(f"{name} must be a number above {limit}, not {value}.")


def check_count(least: int, value: object, name: str) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number of at least {least}, not {value}.")


def checked_weights(
    weights: ArrayLike | None, count: int, name: str, dtype: type = np.float64
) -> np.ndarray | None:
    """(count,) weights as a writable array, or an `InputError` that calls them by `name`."""
    if weights is None:
        return None
    checked: np.ndarray = np.array(np.asarray(weights), dtype)
    if not (checked.shape == (count,) and checked.min() >= 0 and 0 < checked.max() < inf):
        raise InputError(f"The {name} must be {count} finite numbers, none negative and not all zero.")
    return checked
