"""What `resist_outliers` adds to the textbook fit: weights, a second start, and a warp of the colours."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fcm_seg.clustering.record import continued
from fcm_seg.clustering.solver import Fit, FitOptions, fit
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.pixelwise.phases import Digest, best_fit, distinct_phases
from fcm_seg.segmentation.pixelwise.recipe import PixelRecipe
from fcm_seg.segmentation.pixelwise.rims import stride_for
from fcm_seg.segmentation.pixelwise.stretch import Stretch, choose_stretch
from fcm_seg.segmentation.pixelwise.survey import Survey
from fcm_seg.segmentation.pixelwise.tone import Tone, choose_tone
from fcm_seg.segmentation.pixelwise.weights import Weighting
from fcm_seg.segmentation.settings import Settings

Weigh = Callable[[np.ndarray], np.ndarray]
_SMALL_CLASS = 0.1  # of an equal share
_CRISP = 0.14  # see `Split.is_tight`
_HIDES_LAYERS = 0.2  # in noise of this share of the least gap between phases, a thin layer passes for a rim
_MOST_STRETCHED = 8  # with more classes than this, every hue gets one anyway


@dataclass(frozen=True, eq=False)
class Guards:
    survey: Survey
    weighting: Weighting
    weights: np.ndarray  # of the survey's colours
    tone: Tone | None
    stretch: Stretch | None
    rim_stride: int

    def fit(
        self,
        recipe: PixelRecipe,
        points: np.ndarray,
        clusters: int,
        options: FitOptions,
        held: np.ndarray | None,
        progress: Progress,
    ) -> tuple[Fit, np.ndarray, Weigh]:
        """The fit of the survey's (d, n) features, their weights in it, and how to weigh any others."""
        digest = Digest.of(points, self.weights, len(self.survey.colours), self.survey.extent)
        rough, split = best_fit(
            points, self.weights, digest, clusters, options, held, portion(progress, 0, 0.7)
        )
        # Every point pulls a little on every centre, which would drag a small class's towards a large one.
        balance = (split.shares * clusters / _SMALL_CLASS).clip(2e-3, 1).astype(np.float32) ** -0.5
        weights = self.weights * balance.take(split.labels)

        def weigh(features: np.ndarray) -> np.ndarray:
            colours = recipe.colours_of(features.T).T.astype(np.float32)
            return np.asarray(self.weighting(colours) * balance.take(rough.prototypes.labels(features)))

        if rough.prototypes.classes < clusters:
            return rough, weights, weigh
        options = replace(options, max_iterations=max(1, options.max_iterations - rough.iterations))
        start, progress = rough.prototypes.centres, portion(progress, 0.7, 1)
        fitted = fit(points, clusters, options, weights=weights, held=held, start=start, progress=progress)
        # In heavy noise a small class's centre can still slide into a large one, and halve it.
        shares = digest.split(fitted.prototypes).shares
        if (
            len(shares) == clusters
            and ((balance > 1) & (shares > np.maximum(10 * split.shares, 0.5 / clusters))).any()
        ):
            return rough, weights, weigh
        return replace(fitted, history=continued(rough.history, fitted.history)), weights, weigh


def choose_guards(survey: Survey, classes: int, settings: Settings) -> Guards:
    colours, colour, usable = survey.colours, survey.recipe.colour, ~survey.is_spike
    is_marked = any(part.number for part in survey.parts)
    tone = _tone(survey) if classes == 2 else None
    # Where the phases are plain to see, the rare tints are those of their blurred rims.
    phases = (
        None
        if tone or (is_marked and classes == 2)
        else distinct_phases(survey.pure_digest, colours, classes)
    )
    is_crisp = bool(phases and not is_marked and phases.is_tight(_CRISP))
    by_tint = colour.space in ("lab", "hsv") and colour.mixing is None and not is_crisp
    weighting = Weighting.of(colours, usable, survey.noise, by_tint)
    weights = weighting(colours) * usable * (survey.purity if is_crisp else 1)
    stretch = None
    # A colour space or a method that the user chose is left as it is.
    is_default = (settings.colour_space, settings.method) == ("auto", "fcm")
    if by_tint and is_default and not is_marked and 2 < classes <= _MOST_STRETCHED:
        few = slice(None, None, len(weights) // 8192 | 1)
        commonness = survey.weights[few] ** 2 / np.maximum(weights[few], 1e-20)
        stretch = choose_stretch(np.ascontiguousarray(colours[:, few]), weights[few], commonness, classes)
    rim_stride = 0
    is_clear = phases and survey.noise**2 < _HIDES_LAYERS**2 * phases.gaps.min()
    if is_clear and classes > 2 and settings.smoothing and survey.blending is not None:
        rim_stride = stride_for(survey.blending / survey.recipe.denoiser.grain, survey.extent)
    return Guards(survey, weighting, weights, tone, stretch, rim_stride)


def _tone(survey: Survey) -> Tone | None:
    colours = survey.colours
    _, halves = best_fit(colours, survey.weights, survey.digest(), 2, FitOptions(restarts=4))
    return choose_tone(colours, survey.weights * survey.purity**3, halves.labels, halves.means, survey.noise)
