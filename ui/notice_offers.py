"""What a click does about a notice: include what was left out, exclude what is in doubt, or take a scale."""

from functools import partial

from fcm_seg.imaging.offered_scale import offer_notice, offered_pixel_size
from fcm_seg.not_sample.sentences import describe_doubtful, describe_not_sample
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.correcting import NOT_FOLLOWED
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.result import Segmentation

from .commands import Commands
from .messages import Offer
from .number_boxes import number_text
from .pixel_size import set_pixel_size
from .session import Session


class NoticeOffers:
    def __init__(self, session: Session, commands: Commands) -> None:
        self._session, self._commands = session, commands
        commands.add(
            "count_not_sample",
            "Include the data &bar and padding",
            "edit/clear",
            partial(session.edit, "including what was left out", _taken_back),
            tip="Take back what was left out of this image as not sample",
            when=lambda: session.result and session.result.not_sample,
        )

    def of(self, result: Segmentation) -> dict[str, list[Offer]]:
        """By the notices that they answer."""
        info, offers = result.image.info, dict[str, list[Offer]]()
        if found := result.not_sample:
            offers[describe_not_sample(found, info.window)] = answers = []
            if result.pixel_size is None and any(each.kind != "padding" for each in found):
                answers.append(("Set sca&le", self._commands["set_scale"].trigger))
            answers.append(("Incl&ude it", self._commands["count_not_sample"].trigger))
        if result.doubtful:
            exclude = partial(self._session.edit, "excluding", _without_doubtful)
            offers[describe_doubtful(result.doubtful, info.window)] = [("E&xclude it", exclude)]
        if size := offered_pixel_size(info):
            text = f"&Use {number_text(size.width, 5)} {size.unit}"
            offers[offer_notice(info)] = [(text, partial(set_pixel_size, self._session, size))]
        for notice in result.model.notices:
            if NOT_FOLLOWED in notice and result.document.marks_use == "correct":
                offers[notice] = [("Start my &own classes", self._commands["marks_own"].trigger)]
        return offers


def _taken_back(result: Segmentation) -> Document:
    return edits.with_counted(result.document, result.not_sample, counted=True)


def _without_doubtful(result: Segmentation) -> Document:
    return edits.with_counted(result.document, result.doubtful, counted=False)
