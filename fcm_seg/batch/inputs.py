"""Which files a study covers, and the folder that each one's results go into."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fcm_seg.batch.unpacking import Input as Input
from fcm_seg.batch.unpacking import unpacked
from fcm_seg.files.folders import expanded, file_identity, identities, written_files
from fcm_seg.files.project import PROJECT_SUFFIX
from fcm_seg.files.reading.addresses import Spacing, exists, stem_and_suffix
from fcm_seg.files.reading.recognition import ZARR_FILES, is_image_file, is_zarr
from fcm_seg.files.reading.unread import unread_format
from fcm_seg.files.versions import checksum
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.entries import UNNAMED, Entry

_CLUTTER = ("thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", "dicomdir")
_LONGEST_NAME = 200  # bytes; file systems allow 255


class Found(NamedTuple):
    inputs: list[Input]
    notices: list[str]
    has_subfolders: bool = False  # that were left out
    unread: tuple[str, ...] = ()  # those of the notices that name a format


def find_inputs(
    given: Iterable[str | os.PathLike[str]],
    recursive: bool = False,
    passed_over: Collection[Path] = (),
    progress: Progress = no_progress,
    slices: bool = False,
    spacing: Spacing | None = None,
) -> Found:
    """The images among files, folders and patterns, each once, in order.

    Clutter and our own output are left out of folders and patterns. Anything that was asked for and yields
    no image stays in the list, so that the summary accounts for it.
    """
    search = _Search(recursive, passed_over, progress)
    paths = list(map(expanded, given))
    # A shell turns *.png into a list of files, so ours are taken only when nothing else was named.
    for path in [path for path in paths if not search.is_unwanted(path)] or paths:
        search.add(path)
    inputs, notices = unpacked(search.files(), slices, spacing, progress)
    unread = search.unread_notices()
    notices += unread
    if count := search.other_files.total():
        kinds = ", ".join(sorted(search.other_files)[:6])
        notices.append(
            f"Passed over {count} {'files' if count > 1 else 'file'} of no image format ({kinds})."
        )
    if search.unopened_folders:
        notices.append("Subfolders were left out; search them with the recursive option.")
    return Found(inputs, notices, search.unopened_folders, tuple(unread))


def project_inputs(entries: Sequence[Entry]) -> list[Input]:
    """A project's images, each named from the folder that they all lie in."""
    real = cache(lambda folder: Path(os.path.realpath(folder)))
    paths = [real(path.parent) / path.name if (path := each.file.path) else None for each in entries]
    folders = {path.parent for path in paths if path}
    has_root = len({folder.drive for folder in folders}) == 1
    root = Path(os.path.commonpath(folders)) if has_root else None
    prefixes = {folder: folder.relative_to(root) if root else folder for folder in folders}
    return [
        Input(path, str(prefixes[path.parent] / path.name))
        if path
        else Input((root or Path.cwd()) / UNNAMED, UNNAMED)
        for path in paths
    ]


class _Search:
    def __init__(self, recursive: bool, passed_over: Collection[Path], progress: Progress) -> None:
        self.inputs: dict[str, Input] = {}  # by real path
        self.other_files: Counter[str] = Counter()
        self._unread: dict[str, list[Path]] = defaultdict(list)  # passed over without failing, by format
        self.unopened_folders = False
        self._recursive = recursive
        self._progress = progress
        self._passed_over = identities(passed_over)
        self._written = cache(written_files)

    def is_unwanted(self, path: Path) -> bool:
        """Whether a file is our own unedited output, or is the study's model, marks or area."""
        written = self._written(path.parent)
        is_ours = path.name in written and checksum(path) == written[path.name]
        return is_ours or bool(self._passed_over and file_identity(path) in self._passed_over)

    def files(self) -> list[Input]:
        """The inputs. An unreadable format is passed over where its export lies beside it, as with RAW."""
        exported = {(each.path.parent, each.path.stem) for each in self.inputs.values() if not each.problem}
        kept = []
        for each in self.inputs.values():
            if (
                each.problem
                and (each.path.parent, each.path.stem) in exported
                and (unread := unread_format(each.path))
            ):
                self._unread[unread.description].append(each.path)
            else:
                kept.append(each)
        return kept

    def unread_notices(self) -> list[str]:
        return [
            f"Passed over {paths[0].name}, {description}, which cannot be opened"
            + (f", and {len(paths) - 1} more of that format." if len(paths) > 1 else ".")
            for description, paths in self._unread.items()
        ]

    def add(self, path: Path) -> None:
        if path.name in ZARR_FILES or (_is_folder(path) and is_zarr(path)):
            folder = path.parent if path.name in ZARR_FILES else path
            found, problem = [folder if folder.name not in ("", "..") else folder.resolve()], ""
        elif _is_folder(path):
            found = list(self._in_folder(path))
            problem = "" if self._written(path) else f"The folder {path} holds no images."
        elif os.path.lexists(path) or exists(path) or not set(str(path)) & set("*?["):
            found, problem = [] if _is_clutter(path.name) else [path], ""
        else:
            found, problem = list(self._matching(path)), f"No image matches {path}."
        for file in found:
            unread = None if file == path or is_image_file(file) else unread_format(file)
            self._keep(file, f"{file.name} {unread.refusal}." if unread else "")
        if problem and not found:
            self._keep(path, problem)

    def _keep(self, path: Path, problem: str = "") -> None:
        absolute = Path(os.path.realpath(path.parent), path.name)
        self.inputs.setdefault(os.path.realpath(path), Input(absolute, str(path), problem))

    def _matching(self, pattern: Path) -> Iterator[Path]:
        # A folder that exists is meant as it stands, even if it is called "run [2]".
        root = next(filter(_is_folder, pattern.parents), Path(pattern.anchor))
        matches = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        for match in sorted((root / match for match in matches), key=_counting_order):
            if _is_folder(match) and not (_is_clutter(match.name) or is_zarr(match)):
                yield from self._in_folder(match)
            elif match.suffix == pattern.suffix == PROJECT_SUFFIX:
                yield match
            else:
                yield from self._images_at(match, ())

    def _in_folder(self, folder: Path, entered: tuple[object, ...] = ()) -> Iterator[Path]:
        identity = file_identity(folder)
        if identity in entered:  # a link back to a parent
            return
        try:
            paths = sorted(folder.iterdir(), key=_counting_order)
        except OSError as error:
            self._keep(folder, f"Cannot read the folder {folder}: {str(error.strerror).lower()}.")
            return
        for path in paths:
            yield from self._images_at(path, (*entered, identity))

    def _images_at(self, path: Path, entered: tuple[object, ...]) -> Iterator[Path]:
        self._progress(0.0)  # how much is left is not known, but the search can be stopped
        is_ours = path.name in self._written(path.parent)  # even if it was retouched since
        if is_ours or path.name.startswith(".") or _is_clutter(path.name) or self.is_unwanted(path):
            return
        if _is_folder(path):
            if is_zarr(path):
                yield path
            elif self._recursive:
                yield from self._in_folder(path, entered)
            elif not self._written(path):
                self.unopened_folders = True
        elif is_image_file(path):
            yield path
        elif unread := unread_format(path):
            if unread.is_image:
                yield path
            else:
                self._unread[unread.description].append(path)
        elif path.suffix != PROJECT_SUFFIX:
            self.other_files[path.suffix.lower() or "no suffix"] += 1


def _counting_order(path: Path) -> tuple[str, str]:
    """As a file manager lists them: 2 before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path).casefold()), str(path)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where the path cannot be searched)


def _is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or name.startswith("._")


def output_names(paths: Sequence[Path], earlier: Mapping[Path, str], reserved: Iterable[str]) -> list[str]:
    """A folder name for each file: its stem, with its suffix or its folders added where others share that.

    Files keep the `earlier` names, so that a study can grow. Names differ in more than case.
    """
    # By index, since on Windows paths that differ only in case are equal, though some drives tell them apart.
    kept = {earlier[path]: index for index, path in enumerate(paths) if path in earlier}
    names = {index: name for name, index in kept.items()}
    taken = {name.casefold() for name in (*reserved, *names.values())}
    waiting = [index for index in range(len(paths)) if index not in names]
    deepest = max((len(paths[index].parts) for index in waiting), default=0)
    for depth in range(deepest):
        for with_suffix in (False, True):
            wishes = {index: _name(paths[index], depth, with_suffix) for index in waiting}
            demand = Counter(name.casefold() for name in wishes.values())
            for index, name in wishes.items():
                if demand[name.casefold()] == 1 and name.casefold() not in taken:
                    names[index] = name
                    taken.add(name.casefold())
            waiting = [index for index in waiting if index not in names]
    for index in waiting:
        numbered = (f"{_name(paths[index], 0, False)}_{number}" for number in range(1, len(taken) + 2))
        names[index] = next(name for name in numbered if name.casefold() not in taken)
        taken.add(names[index].casefold())
    return [names[index] for index in range(len(paths))]


def _name(path: Path, depth: int, with_suffix: bool) -> str:
    stem, suffix = stem_and_suffix(path)
    parts = [*path.parts[1:-1][-depth:], stem] if depth else [stem]
    name = "_".join([*parts, suffix[1:]] if with_suffix and suffix else parts)
    return os.fsencode(name)[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "image"
