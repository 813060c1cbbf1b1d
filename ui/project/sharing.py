"""Telling the user how far an edit reaches, and offering to carry an area or a scale to every image."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject

from fcm_seg.segmentation import edits
from fcm_seg.segmentation.document import Document

from ..commands import Commands
from ..messages import Messages
from ..session import Session


class Sharing(QObject):
    def __init__(self, session: Session, commands: Commands, messages: Messages) -> None:
        super().__init__(session)
        self._session, self._messages = session, messages
        self._before: Document | None = None
        commands.add(
            "share_excluded",
            "&Exclude the same from every image",
            "images/share",
            partial(session.change, "sharing the excluded area", edits.share_excluded),
            tip="Leave this image's excluded areas out of every image of its size",
            when=lambda: session.has_several and session.document and session.document.excluded,
        )
        self._scale = commands.add(
            "share_pixel_size",
            "Use this pixel &size for every image",
            "images/share",
            partial(session.change, "sharing the pixel size", _with_shared_scale),
            tip="Give this pixel size to every image of the same size that states none",
            when=lambda: session.has_several and session.document and session.document.corrected_pixel_size,
        )
        session.documentChanged.connect(self._tell)

    def _tell(self) -> None:
        before, document = self._before, self._session.document
        self._before = document
        if document is before:
            return
        self._messages.dismiss("reach")
        if not (before and document and before.image.source is document.image.source):
            return
        if len(document.marks.strokes) > len(before.marks.strokes) and (
            numbers := edits.untaught_classes(document)
        ):
            assert document.model
            names = ", ".join(document.model.names[number - 1] for number in numbers)
            text = f"The applied model stays until you also mark {names}. So far, marks correct one image."
            self._messages.show("reach", text, [("&Fit to my marks now", self._session.refit)])
        elif document.entries and (new := len(document.excluded.strokes) - len(before.excluded.strokes)) > 0:
            share = partial(
                self._session.change, "sharing the excluded area", partial(edits.share_excluded, latest=new)
            )
            what = "Excluded from" if document.excluded.strokes[-1].value else "Taken back on"
            self._messages.show(
                "reach", f"{what} this image only.", [("On &every image of this size", share)]
            )
        elif document.entries and document.corrected_pixel_size not in (None, before.corrected_pixel_size):
            offer = ("For &every image of this size", self._scale.trigger)
            self._messages.show("reach", "The pixel size holds for this image only.", [offer])


def _with_shared_scale(document: Document) -> Document:
    own = document.corrected_pixel_size
    kept = own if document.image.pixel_size else None  # so that a later change for all reaches it too
    return replace(document, corrected_pixel_size=kept).with_shared(pixel_size=own)
