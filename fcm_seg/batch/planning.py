"""Checking a request for a study, and running it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from fcm_seg.batch.configuration import StudyConfiguration, is_project
from fcm_seg.batch.inputs import Found, find_inputs, project_inputs
from fcm_seg.batch.study import Study, Watch, unwatched
from fcm_seg.display.looks import ChannelLook
from fcm_seg.errors import InputError
from fcm_seg.files.folders import expanded
from fcm_seg.files.image_file import detached, is_plain_file
from fcm_seg.files.kinds import DEFAULT_KINDS, ExportOptions
from fcm_seg.files.project import PathLike, Template, holds_several, load_template, read_project
from fcm_seg.files.reading.addresses import GivenSpacing, Spacing
from fcm_seg.files.reading.layers import read_area, read_marks
from fcm_seg.imaging.source import PixelSize
from fcm_seg.objects.counting import Counting
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.entries import Entry
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.settings import Settings

_UNFROZEN = {"speck_size", "hole_size", "sample_only"}  # may differ from a frozen model's
_MOST_PROBLEMS = 20


def run_study(
    inputs: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    watch: Watch = unwatched,
    **request: Any,
) -> Study:
    """Segment many images into the same classes, and write their files and one `summary.csv`.

    A file that fails does not stop the rest. Calling this again goes on where an interrupted run ended.

    Parameters
    ----------
    inputs : path, or several
        Images, projects, folders and patterns. A project of several images must be the only one.
    overwrite : bool
        Whether results of other settings may be replaced. Inputs never are.
    scheduler : str, optional
        The address of a `dask.distributed` cluster whose workers see the same files.
    watch : callable, optional
        Called often with a `Status`. It may raise to stop the run.
    **request
        The arguments of `plan_study`, such as `model`, `kinds`, or any setting.

    Examples
    --------
    >>> study = run_study("micrographs", "results", clusters=3)
    >>> study.model, [(each.status, each.classes, each.misfit) for each in study.outcomes.values()]
    """
    study = plan_study(inputs, folder, **request)
    if scheduler is None:
        study.run(overwrite, watch)
    else:
        from fcm_seg.batch.distributed import connected

        with connected(scheduler) as runner:
            study.run(overwrite, watch, runner)
    return study


def plan_study(
    inputs: PathLike | Iterable[PathLike] | Segmentation,
    folder: PathLike,
    *,
    model: Model | Segmentation | PathLike | None = None,
    each: bool = False,
    recursive: bool = False,
    slices: bool = False,
    spacing: GivenSpacing | None = None,
    kinds: str | Iterable[str] = DEFAULT_KINDS,
    file_format: str = "auto",
    xlsx: bool = False,
    softness: float | None = None,
    looks: Sequence[ChannelLook] = (),
    marks: Any = None,
    include: Any = None,
    exclude: Any = None,
    pixel_size: PixelSize | None = None,
    counting: Mapping[int | str, Counting] | None = None,
    named_from: Path | None = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> Study:
    """Check a request and find its images. Nothing is written yet.

    Parameters
    ----------
    model : Model, Segmentation, or the path of a model or project, optional
        A result or a project also hands on its excluded areas to images of its size, and its own images
        keep their marks and fixes. With no model, one is fitted on a sample pooled from all the images.
    each : bool
        Fit every image on its own instead; class 2 then need not mean the same in all.
    recursive : bool
        Also search the folders within folders.
    slices, spacing
        As in `read_image`: take each folder's numbered files as a volume, and the distance between planes.
    kinds, file_format, xlsx, softness
        As in `Segmentation.export`.
    looks : sequence of fcm_seg.display.channels.ChannelLook
        One for each channel of a fluorescence image, for the figures and the cut-outs.
    marks, include, exclude : (H, W) array or the path of a picture, optional
        Marks are for a single image. Areas apply to every image of their size.
    pixel_size : PixelSize, optional
        In place of what the files state.
    counting : dict, optional
        How to count some classes, by number or name, such as `{2: Counting(split=True)}`. It adds `objects`
        to the kinds. Other classes are counted as the model says.
    named_from : Path, optional
        The summary names the files within this folder from there. Others stand as they were given.
    **settings
        As in `segment`.
    """
    Settings.of(**settings)
    if not os.fspath(folder):
        raise InputError("The folder for the results has no name.")
    options = ExportOptions.of(kinds, file_format, softness, xlsx)
    if counting:
        options = ExportOptions.of((*options.kinds, "objects"), file_format, softness, xlsx)
    if {"figure", "cutouts"} & {*options.kinds}:
        options = replace(options, looks=tuple(looks))
    configuration = StudyConfiguration(
        settings,
        pixel_size=_checked(pixel_size),
        options=options,
        counting=dict(counting or {}),
    )
    given: list[Any] = [inputs] if isinstance(inputs, str | os.PathLike | Segmentation) else list(inputs)
    project = given[0] if len(given) == 1 and _is_whole_project(given[0]) else None
    own = _own_template(project, {} if model is not None else settings, progress) if project else None
    if own and (slices or spacing):
        raise InputError("A project's images keep the slices and the spacing that they were saved with.")
    if own and each:
        raise InputError("A project's images share one model, so they cannot be fitted each on its own.")
    if model is not None:
        if each:
            raise InputError("Images are either fitted each on its own or given a model, not both.")
        configuration = _with_template(configuration, _template(model))
    if own:
        configuration = _of_project(configuration, own)
    if configuration.model:
        configuration = replace(configuration, model=configuration.counted(configuration.model))
    if marks is not None:
        configuration = replace(
            configuration, marks=read_marks(expanded(marks)) if _is_path(marks) else np.asarray(marks)
        )
    if include is not None or exclude is not None:
        configuration = _with_areas(configuration, include, exclude)

    other_inputs = [expanded(each) for each in (model, marks, include, exclude, project) if _is_path(each)]
    if own:
        found = Found(project_inputs(own.entries), [])
    else:
        between = None if spacing is None else Spacing.of(spacing)
        found = find_inputs(given, recursive, other_inputs, progress, slices, between)
    if all(each.problem for each in found.inputs):
        problems = [each.problem for each in found.inputs[:_MOST_PROBLEMS]]
        raise InputError(" ".join([*(problems or ["There are no images among the inputs."]), *found.notices]))
    if len(found.inputs) > 1 and marks is not None:
        raise InputError("Marks belong to one image: segment it first, then apply its model to the others.")
    if len(found.inputs) == 1 and (include is not None or exclude is not None):
        configuration = replace(configuration, must_suit=True)
    named = [each._replace(name=_within(named_from, each.name)) for each in found.inputs]
    place = Path(os.path.realpath(expanded(folder)))
    return Study(named, place, configuration, each=each, other_inputs=other_inputs, notices=found.notices)


def _within(folder: Path | None, name: str) -> str:
    return str(Path(name).relative_to(folder)) if folder and folder in Path(name).parents else name


def _is_path(value: Any) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _checked(size: PixelSize | None) -> PixelSize | None:
    if size is None:
        return None
    height, width, unit = size
    if not (0 < height < np.inf and 0 < width < np.inf):
        raise InputError("A pixel's height and width must be above 0.")
    return PixelSize(float(height), float(width), unit)


def _template(source: Model | Segmentation | PathLike) -> Template:
    if isinstance(source, Segmentation):
        document = source.document
        shared = {"common": document.common, "marks_correct_model": document.marks_correct_model}
        return Template.of(source.model, document.listed, source.image.info.window.shape(), **shared)
    return Template(source) if isinstance(source, Model) else load_template(expanded(source))


def _with_template(configuration: StudyConfiguration, template: Template) -> StudyConfiguration:
    model = template.model
    for name, value in configuration.changes.items():
        same = len(model.classes) if name == "clusters" else getattr(model.settings, name)
        if name not in _UNFROZEN and value not in (same, getattr(model.settings, name)):
            raise InputError(f"A model is frozen, so its setting {name} cannot be changed.")
    changes = {name: value for name, value in configuration.changes.items() if name in _UNFROZEN}
    return replace(
        configuration,
        changes={},
        model=replace(model, settings=replace(model.settings, **changes), training=None),
        excluded=template.excluded,
        shape=template.shape if template.excluded or template.pixel_size else None,
        usual_pixel_size=template.pixel_size,
        entries=_by_path(template.entries, keeps_pixels=False),
        common=template.common,
        marks_correct_model=template.marks_correct_model,
    )


def _is_whole_project(given: Segmentation | PathLike) -> bool:
    return isinstance(given, Segmentation) or (is_project(expanded(given)) and holds_several(expanded(given)))


def _own_template(project: Segmentation | PathLike, changes: dict[str, Any], progress: Progress) -> Template:
    """Of a project that is the input. It is fitted again if a setting is asked for."""
    if changes:
        document = (
            project.document
            if isinstance(project, Segmentation)
            else read_project(expanded(project), any_image=True).document
        )
        project = solve(document.with_settings(**changes), progress)
    return _template(project)


def _of_project(configuration: StudyConfiguration, own: Template) -> StudyConfiguration:
    """Under another model than its own, a project's marks and fixes name the wrong classes."""
    entries, common = own.entries, own.common
    if configuration.model is None:
        configuration = _with_template(replace(configuration, changes={}), own)
    else:
        entries = tuple(replace(each, marks=Drawing(), fixes=Drawing()) for each in entries)
    by_path = _by_path(entries, keeps_pixels=True)
    return replace(configuration, entries=by_path, common=common, is_of_project=True)


def _by_path(entries: Sequence[Entry], keeps_pixels: bool) -> dict[Path, Entry]:
    """The entries that have work or pixels of their own, by their inputs' paths."""
    return {
        place.path: detached(entry, keeps_pixels)
        for place, entry in zip(project_inputs(entries), entries, strict=True)
        if (entry.has_own_work and entry.file.path) or (keeps_pixels and not is_plain_file(entry))
    }


def _with_areas(configuration: StudyConfiguration, include: Any, exclude: Any) -> StudyConfiguration:
    """The given areas replace a project's excluded ones."""
    areas = [
        (read_area(expanded(area)) if _is_path(area) else np.asarray(area, bool)) != is_kept
        for area, is_kept in ((include, True), (exclude, False))
        if area is not None
    ]
    if areas[0].ndim != 2 or areas[0].shape != areas[-1].shape:
        raise InputError("The included and excluded areas must be pictures of one size.")
    excluded = np.ascontiguousarray(areas[0] | areas[-1])
    usual = configuration.usual_pixel_size if configuration.shape == excluded.shape else None
    return replace(
        configuration,
        excluded=Drawing(base=excluded.view(np.uint8)),
        shape=excluded.shape,
        usual_pixel_size=usual,
    )
