"""The state of one window: its documents, the newest result and how that is shown."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal

from fcm_seg.display.panes import View
from fcm_seg.errors import InputError
from fcm_seg.progress import Progress
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.classes import completed
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.segmentation.teachers import release_unneeded
from fcm_seg.settings import MAX_CLASSES, Settings
from fcm_seg.threads import stoppable

from .history import History
from .jobs import JobRunner

Change = Callable[[Document], Document]


class _Step(NamedTuple):
    """Something that was asked for, and waits for its turn."""

    run: Callable[[], object]
    needs_result: bool = False
    draft: Change | None = None  # what it does to the document, as far as that is known without a result
    exports: bool = False


class Session(QObject):
    """A window's undo history, result and view. Changes apply in the order asked for, however slow."""

    projectOpened = Signal()
    imageOpened = Signal()  # after that, and whenever another of its images comes on show
    imageRefused = Signal(int, object)  # the place of one that cannot be shown, and the error
    imageAsked = Signal()
    fitted = Signal()
    documentChanged = Signal()  # at once; its result follows
    editAsked = Signal()
    resultChanged = Signal()
    shownChanged = Signal()  # a new result, or a stand-in for it
    viewChanged = Signal()
    classPicked = Signal()
    leftUnfitted = Signal()  # a fit ended early, so the newest strokes are shown with the model before them

    def __init__(self, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self.history: History | None = None
        self.result: Segmentation | None = None
        self.view = View()
        self.plane = 0
        self.picked = 1  # the class that the brush paints; one past the last is a new class
        self.expanded: frozenset[int] = frozenset()  # the classes whose clusters each have a map
        self.wanted_image: int | None = None  # the index of an image that is being opened
        self.fit_seconds: float | None = None
        self._jobs = jobs
        self._first_settings = Settings()
        self._solved: Document | None = None
        self._stand_in: Segmentation | None = None
        self._steps: deque[_Step] = deque()
        self._editing = False
        self._draft: Change | None = None  # of the edit under way
        self._edits_waiting = 0
        self._scrubbing = False
        self._rereads = False  # whether the image on show must be read again from its file
        self._has_new_strokes = False  # whether there are strokes that `result` lacks

    @property
    def document(self) -> Document | None:
        """The newest document, which `result` may not have caught up with."""
        return self.history and self.history.current  # type: ignore[return-value]

    @property
    def revision(self) -> object:
        """Changes with the work, and not with the image on show."""
        return self.history and self.history.revision

    @property
    def has_several(self) -> bool:
        return bool(self.document and self.document.entries)

    @property
    def draft(self) -> Document | None:
        """The document with the strokes that still wait behind a fit, for the crash copy."""
        document = self.document
        for change in (self._draft if self._editing else None, *(step.draft for step in self._steps)):
            if document and change:
                with suppress(InputError):
                    document = change(document)
        return document

    @property
    def settings(self) -> Settings:
        return self.history.current.settings if self.history else self._first_settings

    @property
    def shown(self) -> Segmentation | None:
        return self._stand_in or self.result

    @property
    def is_current(self) -> bool:
        """Whether `result` reflects everything that has been asked for."""
        return self._is_solved and not self._steps and self.wanted_image is None

    @property
    def is_editing(self) -> bool:
        """Whether an edit has yet to reach `document`."""
        return self._edits_waiting > 0

    @property
    def has_exports_waiting(self) -> bool:
        return any(step.exports for step in self._steps)

    @property
    def can_undo(self) -> bool:
        return self.is_editing or bool(self.history and self.history.undo_label)

    @property
    def is_solving(self) -> bool:
        """Whether `result` is behind `document` or `plane`, so that `shownChanged` is sure to follow."""
        return (
            self.result is None or self._solved is not self.document or self.result.image.plane != self.plane
        )

    @property
    def _is_solved(self) -> bool:
        return not (self.is_solving or self._editing)

    def has_result(self) -> bool:
        return self.result is not None

    def start(self, result: Segmentation, view: View) -> None:
        """Replace the project, its history and the view."""
        self._jobs.drop("solve", "edit", "image")
        self._steps.clear()
        self._draft = self.wanted_image = None
        self._editing, self._edits_waiting, self._has_new_strokes = False, 0, False
        self.history, self._solved, self._stand_in = History(result.document), result.document, None
        self.result, self.view, self.fit_seconds = result, view, None
        self.plane, self.picked, self.expanded = result.image.plane, 1, frozenset()
        self.projectOpened.emit()
        for signal in (self.imageOpened, self.documentChanged, self.viewChanged, self.classPicked):
            signal.emit()
        self.resultChanged.emit()
        self.shownChanged.emit()

    def change_settings(self, label: str, gesture: bool = False, **values: Any) -> None:
        def changed(document: Document) -> Document:
            same = document.settings.changed(**values) == document.settings
            return document if same else document.with_settings(**values)

        if self.history:
            self.change(label, changed, gesture)
        else:
            self._first_settings = self._first_settings.changed(**values)
            self.documentChanged.emit()

    def change(self, label: str, change: Change, gesture: bool = False) -> None:
        """An undoable change that needs no result. It runs on the UI thread, so it must be instant."""
        self._queue(_Step(lambda: self._push(change(self.document), label, gesture), draft=change))  # type: ignore[arg-type]
        if self._steps:
            self.editAsked.emit()

    def edit(
        self,
        label: str,
        edit: Callable[[Segmentation], Document],
        gesture: bool = False,
        draft: Change | None = None,
    ) -> None:
        """An undoable change worked out from the result, on a worker thread. `draft` stands in for it."""

        def begin() -> None:
            assert self.result
            self._editing, self._draft, result = True, draft, self.result
            self._jobs.submit("edit", partial(work, result), done, failed)

        def work(result: Segmentation, progress: Progress) -> Document:
            with stoppable(progress):  # a pick may wait for its network, and closing must not
                return edit(result)

        def done(document: Document) -> None:
            self._editing, self._edits_waiting = False, self._edits_waiting - 1
            if self.result and document is not self.result.document:
                self._push(document, label, gesture)
            else:
                self.documentChanged.emit()
                self.shownChanged.emit()
            self._advance()

        def failed(error: Exception) -> None:
            assert self.result
            self._jobs.report(error)
            done(self.result.document)

        if self.history:
            self._edits_waiting += 1
            self._queue(_Step(begin, needs_result=True, draft=draft))
            self.editAsked.emit()

    def with_result(self, use: Callable[[Segmentation], object], exports: bool = False) -> None:
        """Call `use` once the result reflects everything asked for so far."""
        self._queue(_Step(lambda: use(self.result), needs_result=True, exports=exports))  # type: ignore[arg-type]

    def refit(self) -> None:
        self.change("fitting again", lambda document: document.with_settings())

    def undo(self) -> None:
        self._queue(_Step(lambda: self._travel(-1)))

    def redo(self) -> None:
        self._queue(_Step(lambda: self._travel(1)))

    def show_plane(self, plane: int) -> None:
        def show() -> None:
            self.plane = plane
            self._solve()

        self._queue(_Step(show))

    def show_image(self, index: int) -> None:
        """Go to another of the project's images. Strokes until it appears are for the one on show."""
        if self.document and 0 <= index < len(self.document.entries):
            self.wanted_image = index
            self.imageAsked.emit()
            self._advance()

    def reread_image(self) -> None:
        """Show the image as its file now is. One that is drawn on stays as it is."""
        if self.document and self.document.entries and self.wanted_image is None:
            self._rereads = True
            self.show_image(self.document.index)

    def show_instead(self, stand_in: Segmentation | None) -> None:
        """Fill the panes with another result for the same image, until None or the next result."""
        if stand_in is not self._stand_in:
            self._stand_in = stand_in
            self.shownChanged.emit()

    def change_view(self, **values: Any) -> None:
        self.view = replace(self.view, **values)
        self.viewChanged.emit()

    def expand(self, number: int, expanded: bool) -> None:
        self.expanded = self.expanded | {number} if expanded else self.expanded - {number}
        self.viewChanged.emit()

    def pick(self, number: int) -> None:
        """Choose a class. A number past the last, counting classes still being added, means a new class."""
        count = len(self.result.numbers) if self.result else 0
        newest = count if self.is_current else max(count, self.picked)
        self.picked = max(1, min(number, newest + 1, MAX_CLASSES))
        self.classPicked.emit()

    def _queue(self, step: _Step) -> None:
        if self.history:
            self._jobs.drop("image")
            self._steps.append(step)
            self._advance()

    def _advance(self) -> None:
        while self._steps and not self._editing and (self._is_solved or not self._steps[0].needs_result):
            self._steps.popleft().run()
        if self.wanted_image is not None and self._is_solved and not self._steps:
            self._fetch_image(self.wanted_image)

    def _fetch_image(self, index: int) -> None:
        assert self.result and self.document
        document, solved = self.document.at(self.plane), self.document

        def work(progress: Progress) -> Segmentation:
            start = document.reread(hold=True) if index == document.index else document
            result = edits.opened_at(start, index, progress)
            release_unneeded(result.document)
            return result

        def done(result: Segmentation) -> None:
            assert self.history
            if self.document is solved:
                self._rereads = False
                self.wanted_image = None if self.wanted_image == index else self.wanted_image
                self.history.amend(result.document)
                self.plane = result.image.plane
                self._show(result, result.document)

        def failed(error: Exception) -> None:
            if self.wanted_image == index:
                self.wanted_image, self._rereads = None, False
                self.imageRefused.emit(index, error)
                self.shownChanged.emit()

        if (index == document.index and not self._rereads) or index >= len(document.entries):
            self._jobs.drop("image")
            self.wanted_image = None
            self.shownChanged.emit()
        else:
            self._jobs.submit("image", work, done, failed, label=f"Opening {document.entries[index].name}")

    def _push(self, document: Document, label: str, gesture: bool) -> None:
        if self.history and document is not self.document:
            before = self.history.current
            if document.image.source is before.image.source:
                self._has_new_strokes |= document.own_work != before.own_work
            else:
                self.plane = document.image.plane
            if [each.file for each in document.entries] != [each.file for each in before.entries]:
                self.wanted_image = None  # its place in the list may have changed
            self.history.push(document, label, gesture)
            self._solve()

    def _travel(self, by: int) -> None:
        assert self.history
        before = self.history.current
        self.history.step(by)
        self.wanted_image = None
        if self.history.current.image.source is not before.image.source:
            self.plane = self.history.current.image.plane
            return self._solve()
        # A stroke that is undone on another plane should be seen to go.
        if len(before.marks.strokes) != len(self.history.current.marks.strokes):
            for stroke in set(before.marks.strokes) ^ set(self.history.current.marks.strokes):
                self.plane = self.plane if stroke.plane is None else stroke.plane
        if self.document is not before:
            self._solve()

    def _solve(self) -> None:
        assert self.history
        document, plane, earlier = self.history.current, self.plane, self.result
        scrubbing = earlier is not None and self._solved is document

        def work(progress: Progress) -> tuple[Segmentation, float | None]:
            if earlier and scrubbing:
                return earlier.at(plane), None
            began = time.perf_counter()
            result = solve(document.at(plane), progress)
            release_unneeded(result.document, earlier.document.entries if earlier else ())
            return result, None if document.model else time.perf_counter() - began

        def done(answer: tuple[Segmentation, float | None]) -> None:
            assert self.history
            if document is not self.document:
                return
            result, seconds = answer
            if seconds is not None:
                self.fit_seconds = seconds
                self.fitted.emit()
                if document.entries:  # so that going to another image, or back here by undo, fits nothing
                    self.history.amend(result.document)
            self._show(result, self.history.current)

        # Planes that are passed on the way are shown, but a fit for another document is stopped.
        patient, self._scrubbing = scrubbing and self._scrubbing, scrubbing
        label = "" if scrubbing or document.model else "Segmenting"  # only a fit can be cancelled
        self._jobs.submit("solve", work, done, self._give_up, label=label, patient=patient)
        self.documentChanged.emit()

    def _show(self, result: Segmentation, solved: Document) -> None:
        is_another = self.result is not None and self.result.image.source is not result.image.source
        self.result, self._solved, self._stand_in = result, solved, None
        self._has_new_strokes = False
        if is_another:
            self.imageOpened.emit()
            self.documentChanged.emit()
        if self.is_current and self.picked > len(result.numbers) + 1:
            self.pick(self.picked)
        self.resultChanged.emit()
        self.shownChanged.emit()
        self._advance()

    def _give_up(self, error: Exception) -> None:
        """After a failed or cancelled fit, return to the settings and model on show. New strokes stay."""
        assert self.history and self.result and self._solved
        self._jobs.drop("solve")
        self._jobs.report(error)
        self.plane = self.result.image.plane
        is_same_image = self.history.current.image.source is self.result.image.source
        if self._has_new_strokes and is_same_image and self.history.current.model is None:
            self.history.amend(_with_model_of(self.result, self.history.current))
            self._solve()
            self.leftUnfitted.emit()
            return
        self._has_new_strokes = False
        self.history.return_to(self._solved)
        self.documentChanged.emit()
        self.shownChanged.emit()
        self._advance()


def _with_model_of(result: Segmentation, document: Document) -> Document:
    """The document under a result's settings and model. A newly marked class has no centre yet."""
    model, settings = result.model, result.document.settings
    fitted = set(result.document.marks.strokes)
    count = max([len(model.classes), *(each.value for each in document.marks.strokes if each not in fitted)])
    if count > len(model.classes):
        settings = settings.changed(clusters=settings.clusters and count)
        prototypes = replace(model.prototypes, classes=count)
        model = replace(model, classes=completed(model.classes, count), prototypes=prototypes)
    return replace(document, settings=settings, model=model)
