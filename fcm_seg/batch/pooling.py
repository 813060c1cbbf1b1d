"""One model fitted on a sample pooled from many files, of which only a few are in memory at a time."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock, get_ident
from typing import Any

import numpy as np

from fcm_seg.batch.configuration import StudyConfiguration
from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import ImageInfo
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import fit_model, solve
from fcm_seg.segmentation.pool_draw import MOST_PLANES, Draw, lot
from fcm_seg.segmentation.result import Model
from fcm_seg.segmentation.suitability import check_depth, is_another_depth
from fcm_seg.threads import thread_count

_HELD_BYTES = 2**28  # of decoded files, since a fit goes through them twice


def fit_pooled(paths: Sequence[Path], configuration: StudyConfiguration, progress: Progress) -> Model | None:
    """The model of the files, or of a draw from many; None if none of them can be read.

    The draw goes by the files' contents, so neither their order nor their names matter. Which of them are
    unreadable or do not suit the rest shows only on reading. The fit is then made again without those.
    """
    waiting = sorted(paths, key=lot)
    with ThreadPoolExecutor(thread_count(), thread_name_prefix="fcm-seg-read") as readers:
        while waiting:
            files = _Files(waiting, configuration, readers, progress)
            model = _fit(files, configuration)
            if not files.unsuited:
                return model
            waiting = [path for path in waiting if path not in files.unsuited]
            progress = portion(progress, files.fraction, 1)
    return None


def _fit(files: "_Files", configuration: StudyConfiguration) -> Model | None:
    """A model that is valid only if `files.unsuited` is empty afterwards."""
    if not len(files):
        return None
    try:
        model = fit_model(files, configuration.settings, lambda _: files.report())
    except InputError as error:
        files.reject_named_by(error)
        if not files.unsuited:
            raise
        return None
    files.reject_other_kinds(model)
    if not files.unsuited and (odd := files.at_other_depths(model)):
        # Check them against a model of the others, since they would fit any class that they helped make.
        usual = [path for path in files.paths if path not in odd]
        files.reject_other_depths(odd, fit_pooled(usual, configuration, lambda _: files.report()) or model)
    return replace(model, training=None)


class _Files(Sequence[AnnotatedPlane]):
    """A few planes of each drawn file, decoded on demand. The first readable file stands in for bad ones."""

    def __init__(
        self,
        paths: Sequence[Path],
        configuration: StudyConfiguration,
        readers: ThreadPoolExecutor,
        progress: Progress,
    ) -> None:
        self.paths = paths
        self.unsuited: set[Path] = set()
        self._configuration, self._readers, self._progress = configuration, readers, progress
        self._seen: dict[Path, tuple[ImageInfo, np.ndarray]] = {}  # each with a sample of its pixels
        self._held: dict[int, Future[Document | None]] = {}
        self._lock, self._owner = Lock(), get_ident()
        self._draw, self._ahead, self._kept = Draw(0, 0), 0, 0
        self._first = next(filter(None, map(self._document, range(len(paths)))), None)
        if self._first:
            self._draw = Draw.of(self._first.image.info, len(paths))
            self.paths = paths[: self._draw.images]
            size = _decoded_bytes(self._first.image.info)
            self._ahead = min(thread_count() * (thread_count() > 1), _HELD_BYTES // size)
            self._kept = _HELD_BYTES - size * self._ahead

    @property
    def fraction(self) -> float:
        return 0.9 * min(1, len(self._seen.keys() | self.unsuited) / len(self.paths))

    def report(self) -> None:
        if get_ident() == self._owner:
            self._progress(self.fraction)

    def reject_named_by(self, error: InputError) -> None:
        """Reject the file that an error names. A stack may fail only at a later plane, during the fit."""
        self.unsuited.update(path for path in self.paths if str(error).startswith(f"{path.name} "))

    def reject_other_kinds(self, model: Model) -> None:
        for path, (info, sample) in self._seen.copy().items():
            try:
                model.recipe.colour.suited_to(info, sample)
            except InputError:
                self.unsuited.add(path)

    def at_other_depths(self, model: Model) -> list[Path]:
        seen = self._seen.copy().items()
        return [path for path, each in seen if len(each[1]) > 1 and is_another_depth(*each, model)]

    def reject_other_depths(self, suspects: Sequence[Path], model: Model) -> None:
        """Reject images of another bit depth: a 12-bit one among 16-bit ones would take a class."""
        for path in suspects:
            document = self._document(self.paths.index(path))
            with suppress(InputError):
                if document and not check_depth(solve(replace(document, model=model))):
                    continue
            self.unsuited.add(path)

    def __len__(self) -> int:
        return len(self.paths) * self._draw.slots

    def __getitem__(self, index: Any) -> Any:
        file, slot = divmod(range(len(self))[index], self._draw.slots)
        document = self._document(file) or self._first
        assert document
        return document.at(self._draw.planes(document.image.planes)[slot]).annotated()

    def _document(self, index: int) -> Document | None:
        self.report()
        with self._lock:
            # The first time through, files are asked for in order, so the next can be decoded meanwhile.
            later = range(index + 1, len(self.paths))[: self._ahead]
            wanted = [index, *(each for each in later if self.paths[each] not in self._seen)]
            for each in wanted:
                self._held[each] = self._held.get(each) or self._readers.submit(self._read, self.paths[each])
            future, room = self._held[index], self._kept
            for each in sorted(self._held.keys() - {index, *later}):
                seen = self._seen.get(self.paths[each])
                room -= _decoded_bytes(seen[0]) if seen else 0
                if room < 0:
                    del self._held[each]
        document = future.result()
        if document is None:
            self.unsuited.add(self.paths[index])
        return document

    def _read(self, path: Path) -> Document | None:
        try:
            document = self._configuration.document(path)[0]
            if path not in self._seen:
                sample = draw_sample(document.annotated(), 1 if document.image.is_lazy else 4096)
                self._seen[path] = document.image.info, sample.pixels
        except InputError:
            return None
        return document


def _decoded_bytes(info: ImageInfo) -> int:
    planes = min(info.planes, MOST_PLANES)
    return info.height * info.width * info.channels * info.dtype.itemsize * planes
