"""A cache of what is derived from an image's labels. It lasts as long as they stay the same."""

from collections.abc import Callable
from dataclasses import fields
from threading import RLock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from fcm_seg.imaging.source import PixelSource
from fcm_seg.segmentation.segmented import SegmentedPlane

Value = TypeVar("Value")
# The fields of a document that do not decide its labels. None of the others refers to the pixels, so a
# memory does not keep its own image alive.
_LEAVE_LABELS_ALONE = (
    *("image", "entries", "index", "model", "classes"),
    *("footprint", "footprint_plane", "object_edits", "rois"),
)


class Memory:
    """What was derived from one labelling of an image: the latest value under each name."""

    def __init__(self, labelling: list[Any]) -> None:
        self.labelling, self.lock = labelling, RLock()
        self._values: dict[Any, tuple[Any, Any]] = {}

    def recall(self, name: Any, basis: Any, compute: Callable[[], Value]) -> Value:
        if name not in self._values or self._values[name][0] != basis:
            self._values[name] = basis, compute()
        return self._values[name][1]


_memories: WeakKeyDictionary[PixelSource, Memory] = WeakKeyDictionary()


def memory_of(result: SegmentedPlane) -> Memory:
    model, document = result.model, result.document
    labelling = [model.recipe, model.prototypes, model.settings]
    labelling += [
        getattr(document, each.name) for each in fields(document) if each.name not in _LEAVE_LABELS_ALONE
    ]
    memory = _memories.get(result.image.source)
    if memory is None or any(now is not then for now, then in zip(labelling, memory.labelling, strict=True)):
        memory = _memories[result.image.source] = Memory(labelling)
    return memory
