"""Writing the report: one HTML file that needs no other, and runs no script."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fcm_seg.atomic import atomic_path
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.study import Study
from fcm_seg.display.panes import View
from fcm_seg.errors import InputError
from fcm_seg.files.folders import WouldOverwrite, expanded, identities, refuse_unwritable
from fcm_seg.progress import Progress, in_turn, no_progress, portion
from fcm_seg.report.contents import Contents
from fcm_seg.report.sections import SECTIONS
from fcm_seg.segmentation.result import Segmentation

REPORT_NAME = "report.html"
_SIGNATURE = b'<meta name="generator" content="fcm-seg'


def write_report(
    source: Study | Segmentation,
    path: str | os.PathLike[str],
    *,
    reference: Any = None,
    overwrite: bool = False,
    outcomes: Mapping[int, Outcome] | None = None,
    view: View | None = None,
    progress: Progress = no_progress,
) -> Path:
    """Write a self-contained HTML report, with overlays, fractions, a chart and the methods.

    Parameters
    ----------
    source : Study or Segmentation
        From `run_study`; or the result of one image, or of a project, which stands for all its images.
    reference : path, Image or array, optional
        A mask to compare one image with, as in `compare`, or a folder of masks named after the images.
    overwrite : bool
        Whether to replace a file that is no report. An image never is replaced.
    outcomes : dict, optional
        Those of a project's images, by their place, that need not be measured again.
    view : View, optional
        Its `channels` give a fluorescence image's colours and contrast in the pictures.

    Examples
    --------
    >>> write_report(run_study("micrographs", "results", clusters=3), "results/report.html")
    """
    path = expanded(path)
    if not overwrite and path.is_file():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(1024):
                raise WouldOverwrite([path])
    if isinstance(source, Study):
        contents = Contents.of_study(source)
    else:
        contents = Contents.of_result(source, outcomes or {}, portion(progress, 0, 0.5))
    if not contents.done:
        raise InputError(f"There is nothing to report. {contents.images[0].outcome.message}")
    contents = replace(contents.with_references(reference), looks=view.channels if view else ())
    inputs = [place for each in contents.images for place in (each.path, each.reference)]
    refuse_unwritable(path, identities(each for each in inputs if isinstance(each, Path)))
    with atomic_path(path) as scratch:
        # A file's name need not be valid Unicode.
        scratch.write_text(_page(contents, portion(progress, 0.5, 1)), "utf-8", "replace")
    return path


def _page(contents: Contents, progress: Progress) -> str:
    templates = Environment(
        loader=PackageLoader("fcm_seg.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"percent": _percent, "amount": _amount, "without_folders": contents.without_folders}
    templates.globals |= {"contents": contents}
    sections = [
        templates.get_template(f"{section.__name__}.html").render(values)
        for section, report in in_turn(SECTIONS, progress)
        if (values := section(contents, report)) is not None
    ]
    page = templates.get_template("page.html")
    return page.render(sections=sections, version=version("fcm-seg"), today=date.today().isoformat())


def _percent(fraction: float | None) -> str:
    """A small fraction keeps two digits, so that it is not taken for none."""
    if fraction is None:
        return "–"
    return f"{100 * fraction:.1f}%" if fraction >= 0.01 or not fraction else f"{100 * fraction:.2g}%"


def _amount(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
