"""What a report is about: the images of a study, of a project or one alone, each with its outcome."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from fcm_seg.batch.inputs import project_inputs
from fcm_seg.batch.job import Job, failure
from fcm_seg.batch.measuring import measure, restyled
from fcm_seg.batch.outcome import Outcome
from fcm_seg.batch.review import doubts
from fcm_seg.batch.study import Study
from fcm_seg.cached import cached_property
from fcm_seg.display.channels import ChannelLook
from fcm_seg.errors import InputError
from fcm_seg.files.export import MODEL_NAME
from fcm_seg.files.project import load_model
from fcm_seg.progress import Progress, in_turn
from fcm_seg.report.references import references_for
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.result import Model, Segmentation


@dataclass(frozen=True, eq=False)
class ReportedImage:
    name: str
    path: Path
    outcome: Outcome
    result: Callable[[], Segmentation]  # which reads the image again
    doubt: str = ""  # why it is worth a second look
    reference: Any = None  # a mask to compare it with


@dataclass(frozen=True, eq=False)
class Contents:
    images: list[ReportedImage]
    shares_classes: bool = True  # whether a number means the same class in all of them
    notices: list[str] = field(default_factory=list)
    looks: tuple[ChannelLook, ...] = ()  # of the channels in its pictures

    @property
    def done(self) -> list[ReportedImage]:
        return [each for each in self.images if each.outcome.status == "ok"]

    def with_references(self, reference: Any) -> "Contents":
        """With the mask for each image that has one. `reference` is as in `write_report`."""
        if reference is None:
            return self
        found = references_for([each.path for each in self.images], reference)
        images = [replace(each, reference=found.get(index)) for index, each in enumerate(self.images)]
        return replace(self, images=images)

    def without_folders(self, message: str) -> str:
        """A message may name a file by its whole path, which a page that is handed over must not show."""
        for folder in self._folders:
            message = message.replace(folder + os.sep, "").replace(folder, "its folder")
        return message

    @cached_property
    def _folders(self) -> list[str]:
        """Every folder above an image or a mask, longest first."""
        places = (place for each in self.images for place in (each.path, each.reference))
        parents = {place.parent for place in places if isinstance(place, Path)}
        wholes = (Path(form(parent)) for parent in parents for form in (os.path.abspath, os.path.realpath))
        folders = {str(each) for whole in wholes for each in (whole, *whole.parents) if each.name}
        return sorted(folders, key=len, reverse=True)

    @classmethod
    def of_study(cls, study: Study) -> "Contents":
        # Named from the folder that they share, since a page that is handed over should not show its path.
        names = _names_from_root([job.input.path for job in study.outcomes])
        images = [
            ReportedImage(name, job.input.path, outcome, partial(_result_of, job))
            for name, (job, outcome) in zip(names, study.outcomes.items(), strict=True)
        ]
        is_shared = len(images) == 1 or all(job.configuration.model for job in study.outcomes)
        return cls(_with_doubts(images), is_shared, study.notices)

    @classmethod
    def of_result(cls, result: Segmentation, known: Mapping[int, Outcome], progress: Progress) -> "Contents":
        """One image, or every image of its project. Those whose outcome is not `known` are measured."""
        document, images = replace(result.document, model=result.model), []

        def result_at(index: int) -> Segmentation:
            return result if index == document.index else solve(document.showing(index))

        inputs = project_inputs(document.listed)
        for index, (each, part) in enumerate(in_turn(inputs, progress)):
            try:
                outcome = known.get(index) or measure(result_at(index), part)
            except InputError as error:
                outcome = failure(error)
            outcome = restyled(outcome, result.model)
            images.append(ReportedImage(each.name, each.path, outcome, partial(result_at, index)))
        return cls(_with_doubts(images), notices=list(result.model.notices))


def _names_from_root(paths: list[Path]) -> list[str]:
    shared = len(os.path.commonprefix([path.parent.parts for path in paths]))  # noqa: RUF071 (of parts)
    return [str(Path(*path.parts[shared:])) for path in paths]


def _result_of(job: Job) -> Segmentation:
    document, _, _ = job.document()
    model = Model.of(document.model or load_model(job.folder / MODEL_NAME))
    return solve(replace(document, model=job.configuration.counted(model)))


def _with_doubts(images: list[ReportedImage]) -> list[ReportedImage]:
    reasons = doubts({index: each.outcome for index, each in enumerate(images)})
    return [replace(each, doubt=reasons.get(index, "")) for index, each in enumerate(images)]
