"""The command that writes the HTML report."""

from pathlib import Path

from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from ..commands import Commands
from ..files.exporting import Exporter
from ..project.results import Results
from ..session import Session
from .reference import ReferenceDrawer


def add_report_command(
    session: Session,
    commands: Commands,
    exporter: Exporter,
    results: Results,
    reference: ReferenceDrawer,
) -> None:
    def save() -> None:
        # Taken now, on this thread. They hold only if nothing changes before the work starts.
        measured, outcomes, view = session.result, results.outcomes(), session.view
        mask = None if session.has_several else reference.path

        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            from fcm_seg.report.page import write_report

            known = outcomes if result is measured else None
            write_report(
                result, path, reference=mask, overwrite=True, outcomes=known, view=view, progress=progress
            )

        exporter.save_file("_report.html", "Web page (*.html)", write, opens=True, of_all=True)

    commands.add(
        "save_report",
        "Save a &report…",
        "file/export",
        save,
        keys="Ctrl+Shift+P",
        icon="report",
        tip="One page to hand over: overlays, fractions, a chart and the methods",
        when=session.has_result,
    )
