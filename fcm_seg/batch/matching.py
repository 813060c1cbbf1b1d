"""Whether a saved model or project stands for what a study asks now, whichever version wrote it.

Fingerprints of models and settings change when a version adds a setting, so these compare what is read.
"""

from collections.abc import Collection
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import msgspec

from fcm_seg.errors import InputError
from fcm_seg.files.project import load_model
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.result import Model
from fcm_seg.settings import Settings


class _Stated(msgspec.Struct):
    settings: dict[str, Any]
    is_format_1: bool = False


def readable_model(path: Path) -> Model | None:
    try:
        return load_model(path)
    except InputError:
        return None


def same_labels(first: FittedModel, second: FittedModel) -> bool:
    """Whether two models are equal but for their classes' names and colours."""
    if first.is_format_1 or second.is_format_1:  # that format has no `sample_only`
        first, second = (
            replace(each, settings=replace(each.settings, sample_only=False), is_format_1=False)
            for each in (first, second)
        )
    one, other = (
        msgspec.json.decode(encode_model(replace(model, classes=(), notices=(), fit_description={})))
        for model in (first, second)
    )
    return bool(one == other)


def same_settings(path: Path, saved: Settings, wanted: Settings, asked: Collection[str]) -> bool:
    """Compare the settings read from a file. Those that its version lacked count only if `asked` for."""
    try:
        stated = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Stated)
    except (OSError, ValueError):
        return False
    known = stated.settings.keys() - ({"sample_only"} if stated.is_format_1 else set())
    names = {each.name for each in fields(Settings)} & {*known, *asked}
    return all(getattr(saved, name) == getattr(wanted, name) for name in names)
