"""A tone curve that moves the boundary between two classes to where their spreads put it.

FCM draws the boundary halfway between the centres. That loses faint cells to an even ground whenever there
are bright ones too, and gives the tail of a grainy matrix to a few even particles. Compressing distances from
the even class's colour moves the boundary towards it, but only as far as the other class reaches, so that
things of one strength keep their edges at half their contrast.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from fcm_seg.clustering.groups import fit_groups
from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.statistics import ramp, squared_lengths, weighted_quantiles
from fcm_seg.features.sample import TrainingSample, slopes
from fcm_seg.features.step import FeatureBlock, Step
from fcm_seg.settings import Settings

# Places on the line between the centres run from 0 at the even class, the ground, to 1 at the other.
_NEAREST = 0.32  # the boundary moves no nearer than this for faint objects
_VALLEY = 0.22  # where it moves to for a long tail
_LEAST_FORCED = 0.4  # and where at least, if the setting is on
_CLEAR, _DEVIATIONS = 0.12, 2.8  # the ground reaches to this place, or to this many of its own deviations
_FLAT = 0.72  # a top is flat below this share of the slope of a typical edge as high as it
_LOST = 0.022  # the share of the smaller class that may be fainter than the boundary
_VARIED = 0.68, 0.55  # the ratios of weak tops to strong ones that give no shift, and the full one
_PALED = 0.05  # the shift that makes up for heavy denoising
_ALIKE = 0.6  # a nearby pixel may differ from a top by this share of its height


class ToneCurve(Step, frozen=True, tag="tone_curve"):
    """A colour at distance r from the `ground` moves to r * (1 + bend) / (1 + bend * r / reach)."""

    setting: ClassVar[str] = "tone_curve"
    ground: np.ndarray  # (colours,)
    reach: float  # the distance that stays as it is
    bend: float

    def __post_init__(self) -> None:
        if not (
            self.reach > 0 and self.bend >= 0 and np.isfinite([*self.ground, self.reach, self.bend]).all()
        ):
            raise ValueError("The tone curve is out of range.")

    @classmethod
    def estimate(cls, sample: TrainingSample, settings: Settings) -> "ToneCurve | None":
        is_forced, colours = settings.tone_curve == "on", sample.colours
        if not (is_forced or sample.classes == 2):
            return None
        grouped = fit_groups(sample.evidence, colours, sample.weights, 2, FitOptions(restarts=4))
        centres = grouped.fit.prototypes.centres
        if not (reach := float(np.linalg.norm(centres[-1] - centres[0]))):
            return None
        axis, (distant, _) = (centres[1] - centres[0]) / reach**2, sample.distant
        places = (
            np.einsum("d,dkn->kn", axis, np.hstack([colours[:, np.newaxis], distant[:, :2]]))
            - axis @ centres[0]
        )
        bulges = np.sqrt(squared_lengths(sample.adjacent.mean(axis=1) - colours))
        steepness = np.maximum(slopes(colours, sample.adjacent), bulges) / reach
        valley = sample.evidence.best_split(np.flatnonzero(grouped.is_kept)).valley
        weights, pure = (each * grouped.is_kept for each in (sample.weights, sample.evidence.pure_weights))
        one, other = (
            _Line(each, steepness, weights, pure, sample.noise / reach).shift(valley)
            for each in (places, 1 - places)
        )
        boundary = min(0.5 - abs(one - other), _LEAST_FORCED if is_forced else 0.5)
        return cls(centres[int(one < other)], reach, 1 / boundary - 2) if boundary < 0.495 else None

    def apply(self, block: FeatureBlock, measured: Any) -> None:
        colours, ground = block.colours, self.ground.astype(np.float32)[:, np.newaxis]
        colours -= ground
        scale = np.abs(colours[0]) if len(colours) == 1 else np.sqrt(sum(plane * plane for plane in colours))
        scale *= np.float32(self.bend / self.reach / (1 + self.bend))
        scale += np.float32(1 / (1 + self.bend))
        colours /= scale
        colours += ground

    def undone(self, colours: np.ndarray) -> np.ndarray:
        offsets = colours - self.ground
        shares = np.linalg.norm(offsets, axis=1, keepdims=True) / self.reach
        return np.asarray(self.ground + offsets / np.maximum(1 + self.bend * (1 - shares), 1e-3))

    def describe(self, measured: Any) -> str:
        return (
            "A tone curve moved the boundary between the two main groups from halfway to "
            f"{1 / (2 + self.bend):.0%} of the way from the more even one."
        )


class _Line(NamedTuple):
    """The sample along the line from one class, the ground, to the other."""

    places: np.ndarray  # (3, n): each pixel's, and those of two pixels near it
    steepness: np.ndarray
    weights: np.ndarray
    pure_weights: np.ndarray
    noise: float

    def shift(self, valley: float) -> float:
        """How far the boundary has to move from halfway towards the ground, to keep the other class whole."""
        ground = self.weights * (self.places[0] < 0.5)
        share = float(ground.sum() / self.weights.sum())
        if not 0 < share < 1:
            return 0.0
        low, quartile = weighted_quantiles(self.places[0], ground, (0.05, 0.25))
        spread = _DEVIATIONS * float(quartile - low)  # from the side on which nothing mixes with it
        faint = min(self._for_faint_objects(share, spread), 0.5 - _NEAREST) * ramp(share, 0.999, 0.996)
        tail = self._for_a_tail() * ramp(share, 0.14, 0.09) * ramp(valley, 1.2, 2.2)
        # Heavy denoising pales small things, unless they are so few that stray pixels make up for it.
        paled = _PALED * ramp(self.noise, 0.35, 0.5) * ramp(share, 0.998, 0.99) * ramp(share, 0.5, 0.8)
        return max(paled, min(0.5 - spread, max(faint, tail)))

    def _for_faint_objects(self, share: float, spread: float) -> float:
        """The shift that keeps the faintest objects, where objects have many strengths."""
        # Only flat tops of some width show an object's strength: edges run through all, and specks are paled.
        own, nearby = self.places[0].clip(0.01), self.places[1:].max(axis=0)
        is_top = (own > max(_CLEAR, spread)) & (np.abs(nearby - own) < _ALIKE * own + self.noise / 2)
        (edge,) = weighted_quantiles(
            self.steepness, self.weights * (np.abs(own - 0.5) < 0.2) * self.steepness, (0.5,)
        )
        tops = self.weights * is_top / (1 + (self.steepness / (_FLAT * own * max(float(edge), 1e-3))) ** 4)
        faintest, weak, strong = weighted_quantiles(
            own, tops, (_LOST * min(1, share / (1 - share)), 0.15, 0.9)
        )
        # Small objects keep much of their noise after denoising, which must not pass for faintness.
        return (
            (0.5 - float(faintest) - self.noise * share) * ramp(float(weak / strong), *_VARIED) * tops.any()
        )

    def _for_a_tail(self) -> float:
        """Where a large class thins out beyond halfway, the boundary belongs in the valley further on."""
        halfway, nearer = (
            self.pure_weights @ (np.abs(self.places[0] - each) < 0.09) for each in (0.5, _VALLEY)
        )
        return ramp(float((halfway + 1e-3) / (nearer + 1e-3)), 1.8, 3) * (0.5 - _VALLEY)
