"""The steps of the pipeline, in their order. A new step is its own file and one entry here."""

from collections.abc import Sequence
from typing import get_args

from fcm_seg.features.balance import ColourBalance
from fcm_seg.features.denoise import Denoiser
from fcm_seg.features.lighting import Lighting
from fcm_seg.features.position import Position
from fcm_seg.features.sample import TrainingSample
from fcm_seg.features.spikes import SpikeRemoval
from fcm_seg.features.tone import ToneCurve
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.settings import Settings

AnyStep = SpikeRemoval | Denoiser | Lighting | ColourBalance | ToneCurve | Position
STEPS = get_args(AnyStep)


def estimate_steps(planes: Sequence[AnnotatedPlane], settings: Settings) -> TrainingSample:
    """A sample of the planes, with each step that is not switched off estimated and applied in turn."""
    kinds = [kind for kind in STEPS if getattr(settings, kind.setting) != "off"]
    sample = TrainingSample(planes, settings, kinds)
    for kind in kinds:
        if step := kind.estimate(sample, settings):
            sample.add(step)
    return sample
