"""The steps of the pipeline, in their order. A new step is its own file and one entry here."""

from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from fcm_seg.features.balance import ColourBalance
from fcm_seg.features.denoise import Denoiser
from fcm_seg.features.exposure import Exposure
from fcm_seg.features.exposure_pool import Pool
from fcm_seg.features.learned import LearnedDistance
from fcm_seg.features.lighting import Lighting
from fcm_seg.features.network import NetworkFeatures
from fcm_seg.features.position import Position
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.spikes import SpikeRemoval
from fcm_seg.features.tone import ToneCurve
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.settings import Settings

_SampleStep = SpikeRemoval | Denoiser | Lighting | Exposure | ColourBalance | ToneCurve | Position
AnyStep = _SampleStep | NetworkFeatures | LearnedDistance
STEPS = get_args(AnyStep)


def estimate_steps(planes: Sequence[AnnotatedPlane], settings: Settings) -> TrainingSample:
    """A sample of the planes, with each step that is not switched off estimated and applied in turn.

    Exposure is estimated while the planes are pooled, since it also tells which are outliers. A learned
    distance, and the network that serves it, need the classes, so they follow in `segmentation/pixelwise`.
    """
    kinds = [kind for kind in get_args(_SampleStep) if getattr(settings, kind.setting) != "off"]
    pool = Pool.of(planes, settings) if len(planes) > 1 else None
    sample = TrainingSample(planes, settings, kinds, pool.colours if pool else None)
    pool = pool or Pool.of_one(planes[0], sample.colour, settings)
    for part in sample.parts:
        part.measured[Exposure] = pool.matches.get(part.plane)
    for kind in kinds:
        step = _after_lighting(pool.exposure, sample) if kind is Exposure else kind.estimate(sample, settings)
        if step:
            sample.add(step)
    return sample


def _after_lighting(exposure: Exposure | None, sample: TrainingSample) -> Exposure | None:
    least = sum(step.least_strength for step in sample.steps if isinstance(step, Lighting))
    return replace(exposure, least_lighting=float(least)) if exposure else None
