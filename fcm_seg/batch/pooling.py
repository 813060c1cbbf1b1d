"""One model fitted on a sample pooled from many files, of which only a few are in memory at a time."""

from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock, get_ident
from typing import Any

from fcm_seg.batch.configuration import StudyConfiguration
from fcm_seg.errors import InputError
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import fit_model, solve
from fcm_seg.segmentation.result import Model
from fcm_seg.segmentation.suitability import check_depth, is_another_depth, own_white
from fcm_seg.threads import thread_count

_PLANES_IN_ALL, _FEWEST_PLANES = 32, 3
_READ_AHEAD_BYTES = 2**28


def fit_pooled(paths: Sequence[Path], configuration: StudyConfiguration, progress: Progress) -> Model | None:
    """The model of the commonest kind of image among the files; None if none of them can be read.

    Which files are unreadable or of another kind shows only on reading them all. The fit is then made again
    without them, so that they leave no trace in it.
    """
    with ThreadPoolExecutor(thread_count(), thread_name_prefix="fcm-seg-read") as readers:
        while paths:
            pool = _Pool(paths, configuration, readers, progress)
            if not len(pool):
                return None
            try:
                model = fit_model(pool, configuration.settings, lambda _: progress(pool.fraction))  # noqa: B023
            except InputError as error:
                pool.blame(error)
                if pool.suited() == list(paths):
                    raise
            else:
                if pool.suited() == list(paths) and (odd := pool.at_other_depths(model)):
                    # They are judged without themselves, or they would fit the classes that they took.
                    usual = [path for index, path in enumerate(paths) if index not in odd]
                    of_usual = fit_pooled(usual, configuration, lambda _: progress(pool.fraction))  # noqa: B023
                    pool.blame_depths(odd, of_usual or model)
                    if pool.suited() == usual:
                        return of_usual
                if pool.suited() == list(paths):
                    return replace(model, training=None)
            paths, progress = pool.suited(), portion(progress, pool.fraction, 1)
    return None


class _Pool(Sequence[AnnotatedPlane]):
    """A few planes of each file, decoded when asked for. The first good file stands in for any bad one."""

    def __init__(
        self,
        paths: Sequence[Path],
        configuration: StudyConfiguration,
        readers: ThreadPoolExecutor,
        progress: Progress,
    ) -> None:
        self._paths, self._configuration, self._readers, self._progress = (
            paths,
            configuration,
            readers,
            progress,
        )
        self._kinds: dict[int, Hashable] = {}  # None for a file that cannot be read
        self._whites: dict[int, float] = {}
        self._recent: dict[int, Future[Document | None]] = {}
        self._lock, self._owner = Lock(), get_ident()
        self._last = -1
        self._slots = self._ahead = 0
        self._first = next(filter(None, map(self._document, range(len(paths)))), None)
        if self._first:
            info = self._first.image.info
            self._slots = min(info.planes, max(_FEWEST_PLANES, _PLANES_IN_ALL // len(paths)))
            size = info.height * info.width * info.channels * info.dtype.itemsize
            self._ahead = min(thread_count(), _READ_AHEAD_BYTES // size)

    @property
    def fraction(self) -> float:
        return 0.9 * len(self._kinds) / len(self._paths)

    def suited(self) -> list[Path]:
        """The files that are not known to be unreadable or of a rarer kind."""
        counts = Counter(filter(None, self._kinds.values()))
        commonest = max(counts, key=counts.__getitem__, default="unknown")
        return [
            path for index, path in enumerate(self._paths) if self._kinds.get(index, commonest) == commonest
        ]

    def blame(self, error: InputError) -> None:
        """Mark the file that an error names as unreadable, since a stack may fail only in a later plane."""
        for index in self._kinds:
            if str(error).startswith(f"{self._paths[index].name} "):
                self._kinds[index] = None

    def at_other_depths(self, model: Model) -> list[int]:
        return [index for index, white in self._whites.copy().items() if is_another_depth(white, model)]

    def blame_depths(self, suspects: Sequence[int], model: Model) -> None:
        """Mark images of another bit depth as unsuited: a 12-bit one among 16-bit ones would take a class."""
        for index in suspects:
            document = self._document(index)
            with suppress(InputError):
                if document and not check_depth(solve(replace(document, model=model))):
                    continue
            self._kinds[index] = None

    def __len__(self) -> int:
        return len(self._paths) * self._slots

    def __getitem__(self, index: Any) -> Any:
        file, slot = divmod(range(len(self))[index], self._slots)
        document = self._document(file)
        assert self._first
        if document is None or _kind(document) != _kind(self._first):
            document = self._first
        return document.at((2 * slot + 1) * document.image.planes // (2 * self._slots)).annotated()

    def _document(self, index: int) -> Document | None:
        if get_ident() == self._owner:
            self._progress(self.fraction)
        with self._lock:
            # One thread asks for files at a steady stride, so the next can be decoded meanwhile. Several
            # threads, for each of which the count is 1, keep the cores busy as it is.
            stride, self._last = max(index - self._last, 1), index
            wanted = range(index, len(self._paths), stride)[: 1 + self._ahead * (thread_count() > 1)]
            for each in wanted:
                known = self._recent.pop(each) if each in self._recent else None
                self._recent[each] = known or self._readers.submit(self._read, each)
            future = self._recent[index]
            for oldest in list(self._recent)[: -1 - self._ahead]:
                del self._recent[oldest]
        document = future.result()
        self._kinds[index] = document and _kind(document)
        return document

    def _read(self, index: int) -> Document | None:
        try:
            document = self._configuration.document(self._paths[index])[0]
            if index not in self._whites and not document.image.is_lazy:
                self._whites[index] = own_white(document.annotated())
        except InputError:
            return None
        return document


def _kind(document: Document) -> Hashable:
    info = document.image.info
    return info.channels, info.dtype, info.is_srgb, info.white_level
