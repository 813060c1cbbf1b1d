"""What was done to an image, in sentences fit for a methods section."""

from functools import cache
from importlib.metadata import version

from fcm_seg.clustering.counting import CountEstimate
from fcm_seg.segmentation.interfaces import Learned
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.settings import PRESET_NAMES, Settings

ONE_CLASS = "This image holds only one even colour and noise, so it has one class."
_METHODS = {"fcm": "fuzzy c-means", "gustafson-kessel": "Gustafson-Kessel fuzzy clustering"}
_AFTER_THE_FIT = ("partial_volume", "spreading")


def describe(model: FittedModel, steps: dict[str, str], marked: list[int], left_out: str) -> dict[str, str]:
    """Sentences in the order of the work, each under the name of the setting that it is mainly about.

    `steps` are those of the predictor, and `marked` the classes that are marked in this image.
    """
    settings, count = model.settings, len(model.classes)
    colour, prototypes = model.recipe.colour, model.prototypes
    kept, is_mixed = len(colour.names), colour.mixing is not None and colour.space != "grey"
    sentences = {
        "preset": (
            f"The image was divided into {_some(count, 'class', 'classes')} with fcm-seg {_version()}, "
            f"from its preset “{PRESET_NAMES[settings.preset]}” ({settings.preset})."
        ),
        "excluded": left_out,
        "colour_space": colour.describe(),
        "standardise": "Channels were standardised." * (settings.standardise and is_mixed),
        "components": f"They were reduced to {_some(kept, 'principal component', 'principal components')}."
        * bool(settings.components and kept < len(colour.channels) and is_mixed),
        **{name: sentence for name, sentence in steps.items() if name not in _AFTER_THE_FIT},
        "fuzziness": (
            f"Memberships were found by {_METHODS[prototypes.method]} with m = {prototypes.fuzziness:g} "
            f"and {_some(len(prototypes.owners), 'centre', 'centres')}."
        ),
        **model.fit_description,
        **{name: sentence for name, sentence in steps.items() if name in _AFTER_THE_FIT},
        "marks": f"Marked pixels kept their class ({', '.join(map(str, marked))})." * bool(marked),
        "speck_size": f"Islands of under {settings.speck_size} pixels were dropped."
        * (settings.speck_size > 1),
        "hole_size": f"Holes of under {settings.hole_size} pixels were filled." * (settings.hole_size > 1),
        "cutoff": " ".join(
            f"The mask of class {number} is where its membership reaches {each.cutoff:g}."
            for number, each in enumerate(model.classes, 1)
            if each.cutoff
        ),
    }
    return {name: sentence for name, sentence in sentences.items() if sentence}


def describe_fit(learned: Learned, settings: Settings, planes: int) -> dict[str, str]:
    """What only the fit itself can tell, to be frozen in the model."""
    training, held = learned.training, sum(map(bool, learned.marked))
    sentences = {"clusters": _describe_count(training.count)} if training.count else {}
    if not training.fit.converged:
        sentences["max_iterations"] = f"The fit was stopped after {training.fit.iterations} iterations."
    pooled = f" of {planes} planes or images" * (planes > 1)
    if held < len(learned.marked):
        sentences["seed"] = (
            f"{'The other centres' if held else 'The centres'} were fitted to {learned.fitted_to}"
            f"{pooled}, from {_some(settings.restarts, 'start', 'starts')} "
            f"with seed {settings.seed}."
        )
    if held:
        sentences = {
            "held": f"When the model was fitted, marks fixed {_some(held, 'centre', 'centres')}."
        } | sentences
    return sentences | learned.sentences


def count_notices(count: CountEstimate | None) -> tuple[str, ...]:
    notices = []
    if count and count.classes == 1:
        notices.append(ONE_CLASS)
    if count and count.rival:
        notices.append(
            f"The number of classes was a close call between {count.classes} and {count.rival}; compare them."
        )
    return tuple(notices)


def _describe_count(count: CountEstimate) -> str:
    if count.groups:
        reason = "the most groups of colour that are tight and parted by gaps in their density"
    elif count.classes == 1:
        reason = "the image holds nothing but noise"
    else:
        reason = "a fixed handful, since the colours do not fall into tight, distinct groups"
    rival = f" It was a close call against {count.rival}." if count.rival else ""
    return f"The number of classes was chosen automatically as {count.classes}: {reason}.{rival}"


def _some(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


@cache
def _version() -> str:
    return version("fcm-seg")
