"""The undo history, a list of immutable documents."""

import time
from typing import NamedTuple

from fcm_seg.segmentation.document import Document

_DEPTH = 200
_GESTURE_SECONDS = 1.0


class _State(NamedTuple):
    document: Document
    label: str
    revision: object  # the same as long as the work is, whichever image is on show


class History:
    def __init__(self, document: Document) -> None:
        self._entries = [_State(document, "", object())]
        self._place = 0
        self._gesture: tuple[str, float] = ("", 0.0)

    @property
    def current(self) -> Document:
        return self._entries[self._place].document

    @property
    def revision(self) -> object:
        return self._entries[self._place].revision

    @property
    def undo_label(self) -> str:
        return self._entries[self._place].label if self._place else ""

    @property
    def redo_label(self) -> str:
        return self._entries[self._place + 1].label if self._place + 1 < len(self._entries) else ""

    def push(self, document: Document, label: str, gesture: bool = False) -> None:
        """Steps of one `gesture`, such as a slider's drag, are undone together."""
        now = time.monotonic()
        continues = gesture and self._gesture[0] == label and now - self._gesture[1] < _GESTURE_SECONDS
        self._gesture = (label if gesture else "", now)
        kept = self._entries[: self._place + (not continues)]
        self._entries = [*kept[-_DEPTH:], _State(document, label, object())]
        self._place = len(self._entries) - 1

    def amend(self, document: Document) -> None:
        """Put another document in the place of the current one."""
        self._entries[self._place] = self._entries[self._place]._replace(document=document)

    def step(self, by: int) -> None:
        self._gesture = ("", 0.0)
        self._place = min(max(self._place + by, 0), len(self._entries) - 1)

    def return_to(self, document: Document) -> None:
        """Go back to a document that worked. What came after it can be redone."""
        places = [place for place, entry in enumerate(self._entries) if entry.document is document]
        if places:
            self.step(places[-1] - self._place)
        else:  # a gesture has replaced it
            self.amend(document)
