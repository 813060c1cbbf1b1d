"""The figures and thumbnails of all of a project's images, kept up to date in the background."""

from collections import OrderedDict, deque
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import msgspec
from PySide6.QtCore import QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage

from fcm_seg.batch.inputs import project_inputs
from fcm_seg.batch.job import failure
from fcm_seg.batch.measuring import measure, restyled, shared_fingerprint, thumbnail
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.review import doubts
from fcm_seg.display.channels import ChannelLook
from fcm_seg.errors import Cancelled
from fcm_seg.files.fingerprints import work_fingerprint
from fcm_seg.files.image_file import version_now
from fcm_seg.files.reading.file_source import Version
from fcm_seg.progress import Progress
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.entries import Entry, ImageHandle
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Model
from fcm_seg.threads import thread_count

from ..jobs import JobRunner
from ..panes.pictures import as_qimage
from ..session import Session

_THUMBNAIL = QSize(320, 220)
_KEPT_PICTURES = 160
_REFRESH_MILLISECONDS = 150


Key = tuple[str, str]  # the fingerprints of what all images share, and of one's own work


class _Measured(NamedTuple):
    key: Key
    version: Version | None  # of the image's file
    outcome: Outcome


class Results(QObject):
    """Images are known by their place in the project. An outcome that is out of date is never given out."""

    listChanged = Signal()
    changed = Signal()  # at most a few times a second
    finished = Signal()  # every image has been measured

    def __init__(self, session: Session, jobs: JobRunner) -> None:
        super().__init__(session)
        self.entries: tuple[Entry, ...] = ()
        self.names: list[str] = []
        self.flagged: dict[int, str] = {}  # worth a second look, worst first, and why
        self.model: Model | None = None
        self._session, self._jobs = session, jobs
        self._lanes = [f"measure {number}" for number in range(1 + (thread_count() > 2))]
        self._document: Document | None = None
        self._keys: list[Key] = []
        self._measured: dict[ImageHandle, _Measured] = {}
        self._pictures: OrderedDict[ImageHandle, tuple[object, QImage]] = OrderedDict()
        self._pending: deque[int] = deque()
        self._wanted: dict[int, None] = {}  # those on show that lack a picture, in order
        self._working: dict[str, int] = {}
        self._was_complete, self._awaits_saved = True, False
        self._refresh = QTimer(self, singleShot=True, interval=_REFRESH_MILLISECONDS)
        self._refresh.timeout.connect(self._announce)
        self._after_painting = QTimer(self, singleShot=True, interval=0)
        self._after_painting.timeout.connect(self._go_on)
        session.projectOpened.connect(self._forget)
        session.resultChanged.connect(self._follow)
        session.documentChanged.connect(self._make_way)
        session.viewChanged.connect(self._refresh.start)  # thumbnails follow the channels' looks
        jobs.changed.connect(self._go_on)

    def outcome(self, index: int) -> Outcome | None:
        """None until the image has been measured as the project now stands."""
        known = self._current(index)
        return restyled(known.outcome, self.model) if known and self.model else None

    def outcomes(self) -> dict[int, Outcome]:
        """The outcomes of the measured images. Their classes may still have earlier names."""
        return {index: known.outcome for index in range(len(self.entries)) if (known := self._current(index))}

    def picture(self, index: int) -> tuple[QImage | None, bool]:
        """The image's latest thumbnail, and whether that is up to date. If not, it is made next."""
        file = self.entries[index].file
        shows, picture = self._pictures.get(file, (None, None))
        if picture is not None:
            self._pictures.move_to_end(file)
        if not (is_current := shows == self._look(index)):
            self._wanted[index] = None
            self._after_painting.start()
        return picture, is_current

    def forget_wishes(self) -> None:
        """Clear the queue of thumbnails, before a repaint queues those on show again."""
        self._wanted.clear()

    def recheck(self) -> None:
        """Measure again those whose files have changed, gone or come back."""
        known = dict(self._measured)

        def changed(progress: Progress) -> list[ImageHandle]:
            return [file for file, each in known.items() if version_now(file.path) != each.version]

        def forget(files: list[ImageHandle]) -> None:
            for file in files:
                self._measured.pop(file, None)
                self._pictures.pop(file, None)
            if self._document and self.entries[self._document.index].file in files:
                self._session.reread_image()
            if files:
                self._queue()

        if self.entries:
            self._jobs.submit("recheck", changed, forget)

    def saved(self) -> dict[str, Any]:
        """For the project's file, so that it opens finished."""
        known = [self._current(index) for index in range(len(self.entries))]
        done = [each if each and each.outcome.status == "ok" else None for each in known]
        return {"results": done} if done else {}

    def restore(self, saved: dict[str, Any]) -> None:
        if not self._awaits_saved:
            return
        self._awaits_saved = False
        with suppress(msgspec.ValidationError):  # they are then measured again
            known = msgspec.convert(saved.get("results", []), list[_Measured | None])
            self._measured |= {
                entry.file: each for entry, each in zip(self.entries, known, strict=False) if each
            }
        if self.entries:
            self._queue()
            self.recheck()

    @property
    def _styles(self) -> tuple[ClassInfo, ...]:
        return self.model.classes if self.model else ()

    def _current(self, index: int) -> _Measured | None:
        known = self._measured.get(self.entries[index].file)
        return known if known and known.key == self._keys[index] else None

    def _look(self, index: int) -> object:
        return (
            self._keys[index],
            [(each.colour, each.hidden) for each in self._styles],
            self._session.view.channels,
        )

    def _forget(self) -> None:
        self._measured.clear()
        self._pictures.clear()
        self._stop()
        self._awaits_saved = True
        QTimer.singleShot(0, self, partial(self.restore, {}))  # for a project that comes from no file

    def _make_way(self) -> None:
        if self._session.is_solving:
            self._stop()

    def _stop(self) -> None:
        self._jobs.drop(*self._lanes)
        self._pending.extendleft(self._working.values())
        self._working.clear()

    def _follow(self) -> None:
        result = self._session.result
        assert result
        document, earlier, keys, styles = result.document, self.entries, self._keys, self._styles
        if not (document.entries or earlier):
            return
        self.entries, self.model = (document.listed, result.model) if document.entries else ((), None)
        self._document = document if document.entries else None
        shared = shared_fingerprint(document) if document.entries else ""
        works = {entry: key[1] for entry, key in zip(earlier, keys, strict=True)}
        self._keys = [
            (shared, works[each] if each in works else work_fingerprint(each)) for each in self.entries
        ]
        is_same_list = [each.file for each in earlier] == [each.file for each in self.entries]
        if has_changed := not is_same_list or keys != self._keys or styles != self._styles:
            self._stop()
        if not is_same_list:
            self._wanted.clear()
            self.names = [each.name for each in project_inputs(self.entries)]
            self.flagged = {}
            self.listChanged.emit()
        if self.entries and (known := self._current(document.index)):
            file = self.entries[document.index].file
            if version_now(file.path) != known.version or known.outcome.status != "ok":
                del self._measured[file]
                self._pictures.pop(file, None)
                has_changed = True
                QTimer.singleShot(0, self, self._session.reread_image)
        if has_changed:
            self._queue()

    def _queue(self) -> None:
        """Queue the unmeasured images, starting with the one on show."""
        count, first = len(self.entries), self._document.index if self._document else 0
        order = (*range(first, count), *range(first))
        self._pending = deque(index for index in order if not self._current(index))
        self._announce()
        self._go_on()

    def _go_on(self) -> None:
        document, jobs = self._document, self._jobs
        is_in_the_way = self._session.is_solving or jobs.is_user_waiting
        if not document or self._awaits_saved or is_in_the_way:
            return
        for lane in self._lanes:
            if not jobs.is_busy(lane) and (index := self._next()) is not None:
                self._working[lane] = index
                draws = index in self._wanted or len(self.entries) <= _KEPT_PICTURES
                known, looks = self._current(index), self._session.view.channels
                work = partial(_examine, document, index, self._keys[index], known, draws, looks)
                jobs.submit(lane, work, partial(self._keep, lane, index, self._look(index)))

    def _next(self) -> int | None:
        if wanted := [index for index in self._wanted if index not in self._working.values()]:
            return wanted[0]
        while self._pending:
            index = self._pending.popleft()
            if not self._current(index) and index not in self._working.values():
                return index
        return None

    def _keep(self, lane: str, index: int, look: object, answer: tuple[_Measured, QImage | None]) -> None:
        file = self.entries[index].file
        self._measured[file], picture = answer
        del self._working[lane]
        if picture is not None:
            self._wanted.pop(index, None)
            self._pictures[file] = look, picture
            if len(self._pictures) > _KEPT_PICTURES:
                self._pictures.popitem(last=False)
        while self._pending and self._current(self._pending[0]):
            self._pending.popleft()
        if not self._pending:
            self._announce()
        elif not self._refresh.isActive():
            self._refresh.start()

    def _announce(self) -> None:
        self._refresh.stop()
        outcomes = self.outcomes()
        self.flagged = doubts(outcomes)
        was_complete, self._was_complete = self._was_complete, len(outcomes) == len(self.entries)
        self.changed.emit()
        if self._was_complete and not was_complete:
            self.finished.emit()


def _examine(
    document: Document,
    index: int,
    key: Key,
    known: _Measured | None,
    draws: bool,
    looks: tuple[ChannelLook, ...],
    progress: Progress,
) -> tuple[_Measured, QImage | None]:
    """The picture is None if none was wanted, and null if none can be made."""
    version = version_now(document.entries[index].file.path)
    try:
        result = solve(document.reread() if index == document.index else document.showing(index), progress)
        known = (
            known
            if known and known.version == version
            else _Measured(key, version, measure(result, progress))
        )
        rgba = thumbnail(result, _THUMBNAIL.width(), looks, progress=progress) if draws else None
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does, the others go on
        return _Measured(key, version, failure(error)), QImage()
    if rgba is None:
        return known, None
    picture, smooth = as_qimage(rgba), Qt.TransformationMode.SmoothTransformation
    size = _THUMBNAIL.boundedTo(picture.size())
    return known, picture.scaled(size, Qt.AspectRatioMode.KeepAspectRatio, smooth)
