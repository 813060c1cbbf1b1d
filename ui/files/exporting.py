"""Exports: a folder of files, or one pane's picture. All are at full size and made in the background."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QImage
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from fcm_seg.batch.planning import plan_study
from fcm_seg.batch.study import EarlierResults, Study
from fcm_seg.batch.summary import SUMMARY_NAME, WORKBOOK_NAME
from fcm_seg.display.cutout import DEFAULT_SOFTNESS
from fcm_seg.errors import Cancelled
from fcm_seg.files.export import export, save_one
from fcm_seg.files.folders import WouldOverwrite, identities, refuse_unwritable
from fcm_seg.files.kinds import DEFAULT_KINDS
from fcm_seg.files.naming import class_part
from fcm_seg.files.writing.figures import MATPLOTLIB
from fcm_seg.files.writing.tables import Rows, clipboard_text
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs, theme
from ..commands import Commands
from ..jobs import JobRunner
from ..messages import Messages
from ..number_boxes import decimal_mark
from ..panes.board import Board, MapKey
from ..panes.pane import Pane
from ..panes.pictures import as_qimage
from ..session import Session
from .as_shown import picture_as_shown, save_as_shown
from .export_dialog import ExportDialog, remember_names, wants_names
from .saving import Saver

Sheet = tuple[Sequence[str], Rows]
TABLES = "CSV (*.csv);;Excel workbook (*.xlsx)"
_PICTURES = "PNG (*.png);;TIFF (*.tif)"
_FIGURES = "PNG (*.png);;PDF (*.pdf);;SVG (*.svg)"
_LANE = "write "  # followed by the path
_TEXTS = {
    "mask": "Save the &mask…",
    "membership": "Save the m&embership map…",
    "cutout": "Save a c&ut-out…",
    "segmentation": "Save the &segmentation…",
    "labels": "Save the class &numbers…",
    "entropy": "Save the &entropy map…",
    "misfit": "Save the &misfit map…",
    "figure": "Save the panes as a &figure…",
}


class _ClosingGuard(QObject):
    """Asks before the window closes on an export that has not ended."""

    def __init__(self, window: QWidget, session: Session, jobs: JobRunner, saver: Saver) -> None:
        super().__init__(window)
        self.closes = False  # whether to close the window once the exports have ended
        self._window, self._session, self._jobs = window, session, jobs
        jobs.changed.connect(self._go_on)
        saver.scripted.connect(self._stand_down)

    def export(self, submit: Callable[[Segmentation], object]) -> None:
        self._window.installEventFilter(self)
        self._session.with_result(submit, exports=True)

    @property
    def _is_exporting(self) -> bool:
        is_running = any(job.lane.startswith(_LANE) for job in self._jobs.labelled)
        return is_running or self._session.has_exports_waiting

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close or not self._is_exporting:
            return False
        self.closes = False
        answer = dialogs.ask(self._window, "Your export has not finished.", ("Close after it", "Stop it"))
        if answer == "Stop it":
            self._stand_down()
        if answer == "Stop it" or (answer and not self._is_exporting):
            return False
        self.closes = bool(answer)
        event.ignore()
        return True

    def _stand_down(self) -> None:
        self._window.removeEventFilter(self)

    def _go_on(self) -> None:
        if self.closes and not self._is_exporting:
            self.closes = False
            QWidget.close(self._window)


class Exporter(QObject):
    paneMenuFilled = Signal(object, object)  # a pane, and its menu for others to add to
    softnessRestored = Signal(float)

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        messages: Messages,
        board: Board,
        saver: Saver,
    ) -> None:
        super().__init__(parent)
        self.softness = DEFAULT_SOFTNESS  # of cut-outs' edges
        self._parent, self._session, self._jobs = parent, session, jobs
        self._messages, self._saver = messages, saver
        add = partial(commands.add, place="file/export", when=session.has_result)
        self.masks_action = add(
            "export_masks",
            "Export mas&ks…",
            triggered=lambda: self.export(DEFAULT_KINDS),
            keys="Ctrl+E",
            icon="masks",
            tip="Write a mask for each class, and the segmentation, into a folder",
        )
        self.action = add(
            "export",
            "&Export…",
            triggered=self._choose_kinds,
            keys="Ctrl+Shift+E",
            icon="export",
            tip="Choose which files to write",
        )
        add("save_figure", "Save &figure…", triggered=partial(self.save_one, "figure"), keys="Ctrl+Shift+F")
        add(
            "save_pane",
            "Save this &pane…",
            triggered=lambda: self._pop_up(board.pointed),
            keys="Ctrl+P",
        )
        add("save_model", "Sa&ve model…", triggered=self._save_model)
        add(
            "copy_pane",
            "&Copy this pane",
            place="edit/clipboard",
            triggered=lambda: self._copy_pane(board.pointed.key),
            keys="Ctrl+C",
            icon="copy",
        )
        self.pane_menu = QMenu(parent)
        board.saveAsked.connect(self._pop_up)
        self._guard = _ClosingGuard(parent, session, jobs, saver)

    def saved(self) -> dict[str, Any]:
        return {"softness": self.softness}

    def restore(self, saved: dict[str, Any]) -> None:
        """A project brings its own softness, and an image keeps the last."""
        softness = saved.get("softness")
        if isinstance(softness, int | float) and 0 <= softness <= 1:
            self.softness = float(softness)
            self.softnessRestored.emit(self.softness)

    def export(
        self, kinds: tuple[str, ...], file_format: str = "auto", xlsx: bool = False, all_images: bool = True
    ) -> None:
        """A project of several images is exported as a study, unless only the one on show is wanted."""
        is_study = all_images and self._session.has_several
        title = "Export every image into a folder" if is_study else "Export into a folder"
        if folder := dialogs.choose_folder(self._parent, title):
            options: dict[str, Any] = {"file_format": file_format, "xlsx": xlsx, "softness": self.softness}
            view, named = self._session.view, wants_names() and self._name
            options |= {"looks": view.channels} if is_study else {"view": view, "named": named}
            write = self._export_study if is_study else self._export
            self._guard.export(lambda result: write(result, folder, kinds, False, options))

    @property
    def _name(self) -> bool | str:
        """For `named`: an image that no file holds, such as a pasted one, goes by its name in the window."""
        document = self._session.document
        return bool(document and document.image.info.path) or str(self._saver.suggestion(""))

    def save_one(self, what: str, number: int | None = None) -> None:
        """Ask for a name, and write one of the files that `fcm_seg.files.export.save_one` knows."""
        view, softness = self._session.view, self.softness

        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            save_one(result, what, path, number, softness=softness, view=view, progress=progress)

        shown = self._session.result
        ending = f"_{what}{class_part(shown, number) if shown and number else ''}.png"
        self.save_file(ending, _FIGURES if what == "figure" else _PICTURES, write)

    def save_data(self, what: str, ending: str, filters: str = TABLES, number: int | None = None) -> None:
        """As `save_one`, for tables and outlines."""
        self.save_file(
            ending,
            filters,
            lambda result, path, progress: save_one(result, what, path, number, progress=progress),
        )

    def save_file(
        self,
        ending: str,
        filters: str,
        write: Callable[[Segmentation, Path, Progress], object],
        opens: bool = False,
        of_all: bool = False,
    ) -> None:
        """Ask for a name, then `write(result, path, progress)` in the background. `opens` offers the file."""
        path = dialogs.file_to_save(self._parent, "Save", self._saver.suggestion(ending, of_all), filters)

        def work(result: Segmentation, progress: Progress) -> None:
            assert path
            refuse_unwritable(path, identities(each.file.path for each in result.document.listed))
            write(result, path, progress)

        if path:
            self._guard.export(
                lambda result: self._jobs.submit(
                    f"{_LANE}{path}",
                    partial(work, result),
                    lambda _: self._announce(f"Saved {path.name}.", path.parent, path if opens else None),
                    self._fail,
                    label=f"Saving {path.name}",
                )
            )

    def save_plot(self, name: str, make: Callable[[Segmentation], Any]) -> None:
        """Save the figure that `make` returns. It is on white in either theme, to suit a report."""

        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            with MATPLOTLIB:
                from fcm_seg.plots.style import save_figure

                figure = make(result)
                progress(0.5)
                save_figure(figure, path)

        self.save_file(f"_{name}.png", _FIGURES, write)

    def copy(
        self, work: Callable[[Segmentation, Progress], Any], put: Callable[[Any], str], label: str = ""
    ) -> None:
        """Run `work` in the background. `put` places its answer on the clipboard and returns a message."""
        self._session.with_result(
            lambda result: self._jobs.submit(
                "copy", partial(work, result), lambda made: self._messages.done(put(made)), label=label
            )
        )

    def copy_table(
        self, sheet: Callable[[Segmentation, Progress], Sheet], name: str, label: str = ""
    ) -> None:
        """Copy the header and rows that `sheet` returns, for a spreadsheet."""
        mark = decimal_mark()

        def put(text: str) -> str:
            QApplication.clipboard().setText(text)
            return f"Copied {name}."

        self.copy(lambda result, progress: clipboard_text(*sheet(result, progress), mark), put, label)

    def _choose_kinds(self) -> None:
        assert self._session.result
        image, count = self._session.result.image, len(self._session.result.document.listed)
        dialog = ExportDialog(self._parent, image.info, count, image.is_lazy)
        if dialogs.run(dialog):
            self.export(dialog.kinds, dialog.file_format, dialog.xlsx, dialog.all_images)

    def _export(
        self,
        result: Segmentation,
        folder: Path,
        kinds: tuple[str, ...],
        overwrite: bool,
        options: dict[str, Any],
    ) -> None:
        def work(progress: Progress) -> list[Path]:
            return export(result, folder, kinds, overwrite, progress=progress, **options)

        def failed(error: Exception) -> None:
            if not isinstance(error, WouldOverwrite):
                return self._fail(error)
            self._guard.closes = False
            names = [path.name for path in error.paths]
            listed = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
            question, answers = f"{folder.name} already holds {listed}.", ["Replace"]
            if not options["named"]:
                question += " To keep both, files can be named after their image from now on."
                answers.insert(0, "Keep both")
            answer = dialogs.ask(self._parent, question, answers)
            if answer == "Keep both":
                remember_names(True)
                self._export(result, folder, kinds, False, options | {"named": self._name})
            elif answer:
                self._export(result, folder, kinds, True, options)

        def done(paths: list[Path]) -> None:
            self._announce(f"Exported {len(paths)} files to {folder.name}.", folder)

        self._jobs.submit(f"{_LANE}{folder}", work, done, failed, label="Exporting", patient=True)

    def _export_study(
        self,
        result: Segmentation,
        folder: Path,
        kinds: tuple[str, ...],
        overwrite: bool,
        options: dict[str, Any],
    ) -> None:
        def work(progress: Progress) -> Study:
            study = plan_study(result, folder, kinds=kinds, progress=progress, **options)
            study.run(overwrite, lambda status: progress(status.finished / status.total))
            return study

        def failed(error: Exception) -> None:
            if isinstance(error, Cancelled):
                self._messages.done("Stopped. An export to the same folder goes on from here.")
            if not isinstance(error, EarlierResults):
                return self._fail(error)
            self._guard.closes = False
            if dialogs.ask(self._parent, f"{folder.name} already holds {error.cause}.", ("Replace",)):
                self._export_study(result, folder, kinds, True, options)

        def done(study: Study) -> None:
            table = folder / (WORKBOOK_NAME if options["xlsx"] else SUMMARY_NAME)
            offers = [
                ("Open &table", partial(self._show_file, table)),
                ("Show folder", partial(self._show_file, folder)),
            ]
            text = f"Exported {study.count('ok'):,} of {len(study.outcomes):,} images to {folder.name}."
            failure = next(((job, each) for job, each in study.outcomes.items() if each.status != "ok"), None)
            if failure:
                self._guard.closes = False
                text += f" The table says why the rest failed. {failure[0].input.name}: {failure[1].message}"
            self._messages.dismiss("error", "done")
            self._messages.show("error" if failure else "done", text, offers)

        self._jobs.submit(f"{_LANE}{folder}", work, done, failed, label="Exporting every image", patient=True)

    def _show_file(self, path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            self._messages.error(f"No program on this computer offers to open {path}.")

    def _fail(self, error: Exception) -> None:
        self._guard.closes = False
        self._jobs.report(error)

    def _announce(self, text: str, folder: Path, file: Path | None = None) -> None:
        opening = [("&Open", partial(self._show_file, file))] if file else []
        self._messages.done(text, [*opening, ("Show folder", partial(self._show_file, folder))])

    def _save_model(self) -> None:
        self.save_file(
            "_model.json",
            "fcm-seg model (*.json)",
            lambda result, path, _: result.model.save(path),
            of_all=True,
        )

    def _pop_up(self, pane: Pane) -> None:
        menu, key, view = self.pane_menu, pane.key, self._session.view
        files: tuple[str, ...]
        if isinstance(key, MapKey):
            number, files = key.number, ("mask", "membership", "cutout") if key.centre is None else ()
        else:
            own = {"image": ("figure",), "segmentation": ("segmentation", "labels")}
            number, files = 0, own.get(str(key), (view.uncertainty,))
        menu.clear()
        for what in files:
            menu.addAction(_TEXTS[what], partial(self.save_one, what, number or None))
        menu.addSeparator()
        ending = f"_{f'class_{number:02}' if number else key}_as_shown.png"
        menu.addAction(
            "Save &as shown…",
            lambda: self.save_file(
                ending,
                "PNG (*.png)",
                lambda result, path, progress: save_as_shown(result, view, key, path, progress),
            ),
        )
        menu.addAction(theme.icon("copy"), "&Copy as shown", partial(self._copy_pane, key))
        self.paneMenuFilled.emit(pane, menu)
        menu.popup(pane.save_button.mapToGlobal(pane.save_button.rect().bottomLeft()))

    def _copy_pane(self, key: object) -> None:
        view = self._session.view

        def work(result: Segmentation, progress: Progress) -> QImage:
            return as_qimage(picture_as_shown(result, view, key, progress), keep_straight=True)

        def put(picture: QImage) -> str:
            QApplication.clipboard().setImage(picture)
            return "Copied the picture at full size."

        self.copy(work, put, "Copying")
