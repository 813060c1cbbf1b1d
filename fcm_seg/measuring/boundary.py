"""The width of a boundary, read from the unsmoothed colour so that fuzziness cannot change it.

The pixels beside the line are projected between the colours of the two classes, and a blurred step is fitted
to them. The fit also finds the boundary's direction, so a line drawn at a slant reads the same width.
The step is Gaussian, unless the pixels clearly show it to be lopsided or long-tailed.
"""

from typing import NamedTuple

import numpy as np

from fcm_seg.segmentation.segmented import SegmentedPlane

_TENTHS = np.array([-1.28155, 1.28155])  # where a normal distribution reaches 10% and 90%
_MOST_STATIONS = 300
_ONE_STEP = 0.002  # the share of a profile's variance, beyond noise, that a single step may leave unexplained
_CLEAN_STEP = 0.25  # a fit that leaves more unexplained may be of two textures, and not of a step
_CLEARLY_BETTER = 0.4  # the share of what a Gaussian step leaves unexplained that a free shape must explain


class Boundary(NamedTuple):
    classes: tuple[int, int]  # before and after it
    width: float  # from 10% to 90%, straight across it, in the profile's unit
    width_pixels: float
    span: tuple[float, float]  # the distances along the line at which 10% and 90% are passed


class _Step(NamedTuple):
    place: float  # in pixels along the line
    sigma: float  # of the Gaussian step that is as wide
    slant: float  # radians between the line and the boundary's normal
    unexplained: float  # the share of the pixels' variance, beyond noise
    scatter: float = 0.0  # the same share, with the noise included


def find_boundary(
    result: SegmentedPlane, places: np.ndarray, distances: np.ndarray, labels: np.ndarray
) -> Boundary | None:
    """The boundary nearest to the middle of a line of evenly spaced (n, 2) x, y places, if it crosses one."""
    runs = _long_runs(labels)
    if len(runs) < 2:
        return None
    along = np.hypot(*(places - places[0]).T)
    direction = (places[-1] - places[0]) / along[-1]

    def measure(first: int, last: int, halves: bool = True) -> _Step | None:
        # A run that has another boundary at its far end is best trusted only to its middle.
        low = sum(runs[first][:2]) // 2 if halves and first > 0 else runs[first][0]
        high = (sum(runs[last][:2]) + 1) // 2 if halves and last < len(runs) - 1 else runs[last][1]
        guess = _Step((along[runs[first][1] - 1] + along[runs[last][0]]) / 2, max(1, (high - low) / 20), 0, 0)
        rough = _fit_step(result, places[0], direction, (along[low], along[high - 1]), guess, 1)
        if rough is None or (last - first > 1 and rough.unexplained > _ONE_STEP):
            return None
        if rough.scatter > _CLEAN_STEP and _share_colour(result, runs[first][2], runs[last][2]):
            return None
        reach = max(6 * rough.sigma, 8)
        near = (max(along[low], rough.place - reach), min(along[high - 1], rough.place + reach))
        beside = int(np.clip(1.5 * rough.sigma, 3, 24))
        return _fit_step(result, places[0], direction, near, rough, beside) or rough

    # A soft step from dark to light passes through the grey classes, and is still one boundary.
    first, last = 0, len(runs) - 1
    step = measure(first, last) if last > 1 and runs[first][2] != runs[last][2] else None
    if step is None:
        first = min(range(len(runs) - 1), key=lambda index: abs(runs[index][1] - len(labels) / 2))
        last = first + 1
        step = measure(first, last) or measure(first, last, halves=False)
    if step is None:
        return None

    pixels = float(np.ptp(_TENTHS)) * step.sigma
    normal = np.cos(step.slant) * direction + np.sin(step.slant) * direction[::-1] * (-1, 1)
    height, width, _ = result.pixel_size or (1, 1, "")
    half = pixels / 2 / np.cos(step.slant)
    low, high = np.interp((step.place - half, step.place + half), along, distances).tolist()
    real = float(pixels / np.hypot(*(normal / (width, height))))
    return Boundary((runs[first][2], runs[last][2]), real, pixels, (low, high))


def _share_colour(result: SegmentedPlane, one: int, other: int) -> bool:
    """Whether two classes' mean colours lie closer than either's spread, as when they differ in texture."""
    points, _ = result.predictor.points()
    labels = result.model.prototypes.labels(points, first=1)
    first, second = (points[: len(result.colour.names), labels == each] for each in (one, other))
    if not (first.size and second.size):
        return False
    apart = first.mean(axis=1) - second.mean(axis=1)
    return bool(apart @ apart <= max((apart @ first).std(), (apart @ second).std()))


def _long_runs(labels: np.ndarray) -> list[tuple[int, int, int]]:
    """(start, stop, label) of each stretch of one class, passing over the flicker that noise causes."""
    stops = [*(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]
    runs: list[tuple[int, int, int]] = []
    for start, stop in zip([0, *stops], stops, strict=False):
        if stop - start < max(2, min(len(labels) // 30, 8)) or not labels[start]:
            continue
        if runs and runs[-1][2] == labels[start]:
            start = runs.pop()[0]
        runs.append((start, stop, int(labels[start])))
    return runs


def _fit_step(
    result: SegmentedPlane,
    origin: np.ndarray,
    direction: np.ndarray,
    span: tuple[float, float],
    guess: _Step,
    beside: int,
) -> _Step | None:
    """Fit the pixels within `beside` of the line. A band of 1 is too narrow to tell the slant."""
    from scipy.optimize import leastsq
    from scipy.special import ndtr

    info, sideways = result.image.info, direction[::-1] * (-1, 1)
    stations = np.linspace(*span, int(np.clip(span[1] - span[0] + 1, 2, _MOST_STATIONS)))
    offsets = np.linspace(-beside, beside, min(2 * beside + 1, 9))
    places = (
        (origin + stations[:, None, None] * direction + offsets[:, None] * sideways).reshape(-1, 2).round()
    )
    places = places[((places >= 0) & (places < (info.width, info.height))).all(axis=1)]
    pixels, valid = result.annotated.gather(places[:, 1].astype(int), places[:, 0].astype(int))
    colours = pixels[:, result.model.recipe.colour.channels].astype(float)
    if valid is not None:
        places, colours = places[valid], colours[valid]
    along, across = (places - origin) @ direction, (places - origin) @ sideways
    after = along > guess.place
    if len(along) < 8 or after.all() or not after.any():
        return None
    shade = colours @ (colours[after].mean(axis=0) - colours[~after].mean(axis=0))
    if not shade.std() > 0:
        return None
    shade = (shade - shade.mean()) / shade.std()

    def residuals(values: np.ndarray) -> np.ndarray:
        slant = np.arctan(values[2]) if beside > 1 else 0
        depth = ((along - guess.place - values[0]) * np.cos(slant) + across * np.sin(slant)) / _sigma(
            values[1]
        )
        if len(values) > 3:  # Jones and Pewsey's sinh-arcsinh family
            skew, tails = _shape(values)
            depth = np.sinh(tails * np.arcsinh(depth) - skew)
        rise = ndtr(depth)
        rise -= rise.mean()
        return np.asarray(shade - rise * (rise @ shade) / (rise @ rise + 1e-12))

    def fitted(*start: float) -> tuple[np.ndarray, np.ndarray]:
        values = leastsq(residuals, start, full_output=True, maxfev=120, ftol=1e-5, epsfcn=1e-8)[0]
        return values, residuals(values)

    values, left = fitted(0.1, guess.sigma, 0.05)
    ends = _TENTHS * _sigma(values[1])
    if beside > 1 and _sigma(values[1]) > 0.6:
        shaped, less = fitted(*values, 0.05, 0.05)
        skew, tails = _shape(shaped)
        wider = np.sinh((np.arcsinh(_TENTHS) + skew) / tails) * _sigma(shaped[1])
        reached = guess.place + shaped[0] + 1.5 * wider
        chance = 12 * less.var() / len(less)
        is_better = left.var() - less.var() > max(chance, _CLEARLY_BETTER * (left.var() - _noise(left)))
        if is_better and span[0] < reached[0] and reached[1] < span[1]:
            values, left, ends = shaped, less, wider
    slant = float(np.arctan(values[2])) if beside > 1 else 0
    place, sigma = guess.place + values[0] + ends.mean() / np.cos(slant), np.ptp(ends) / np.ptp(_TENTHS)
    if not span[0] <= place <= span[1] or sigma > span[1] - span[0]:
        return None
    return _Step(float(place), float(sigma), slant, float(left.var() - 1.3 * _noise(left)), left.var())


def _noise(residuals: np.ndarray) -> float:
    """The variance of the noise, estimated from the differences between neighbouring residuals."""
    return float(np.mean(np.diff(residuals) ** 2) / 2)


def _shape(values: np.ndarray) -> tuple[float, float]:
    """The skew and the lightness of the tails, within bounds. A Gaussian's are 0 and 1."""
    return 1.5 * np.tanh(values[3]), 2 ** np.tanh(values[4])


def _sigma(free: float) -> float:
    """A step's sigma from an unconstrained parameter of the fit. It is at least 0.1 pixels."""
    return float(np.hypot(free, 0.1))
