"""From files to images: a file may hold several, and the files of a folder may make up one volume."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fcm_seg.batch.configuration import is_project
from fcm_seg.errors import InputError
from fcm_seg.files.reading import list_images
from fcm_seg.files.reading.addresses import Address, Spacing
from fcm_seg.files.reading.formats import files_of
from fcm_seg.files.reading.recognition import is_dicom_file
from fcm_seg.progress import Progress


class Input(NamedTuple):
    path: Path  # absolute
    name: str  # as the user gave it, for tables
    problem: str = ""  # why a folder, a pattern or a file of an unread format yields no image

    def at(self, path: Path) -> "Input":
        """Another image of the same file or folder."""
        given = Path(self.name)
        return self if path == self.path else Input(path, str(given.parent / path.name))


def unpacked(
    files: Sequence[Input], slices: bool, spacing: Spacing | None, progress: Progress
) -> tuple[list[Input], list[str]]:
    """The images in order, each once, and notices. A volume counts only if all its files are given."""
    by_folder: dict[Path, dict[Path, Input]] = defaultdict(dict)
    for each in files:
        if not each.problem and os.path.isfile(each.path):  # noqa: PTH113 (Path.is_file may raise)
            by_folder[each.path.parent][each.path] = each
    replaced: dict[Path, list[Input]] = {}
    notices = []
    for folder, given in by_folder.items():
        progress(0.0)
        for is_numbered in (False, True)[: 1 + slices]:
            for volume, parts in _volumes(folder, given, is_numbered):
                if not is_numbered or replaced.keys().isdisjoint(parts):
                    replaced |= {part: replaced.get(part, []) for part in parts}
                    replaced[parts[0]].append(volume)
        if slices and 0 < len(others := sorted(given.keys() - replaced.keys())) < len(given):
            more = f" and {len(others) - 1} more" * (len(others) > 1)
            notices.append(f"Passed over what is no slice in {folder.name}: {others[0].name}{more}.")
            replaced |= {path: [] for path in others}
    if slices and not replaced:
        raise InputError("There are no numbered slices among the inputs; give the whole folder of them.")
    images: dict[Path, Input] = {}
    for each in files:
        progress(0.0)
        for image in replaced[each.path] if each.path in replaced else _within(each):
            if spacing and not image.problem and not is_project(image.path):
                image = image.at(Address.of(image.path)._replace(spacing=spacing).path)
            images.setdefault(image.path, image)
    return list(images.values()), notices


def _volumes(folder: Path, given: dict[Path, Input], is_numbered: bool) -> Iterator[tuple[Input, list[Path]]]:
    if len(given) < 2 or not (is_numbered or any(map(is_dicom_file, given))):
        return
    named = Path(next(iter(given.values())).name).parent
    whole = Input(folder, str(named) if named.name not in ("", "..") else folder.name)
    with suppress(InputError):
        for volume in list_images(folder, slices=is_numbered):
            if (parts := files_of(volume.path)) and given.keys() >= set(parts):
                yield whole.at(volume.path), parts


def _within(file: Input) -> list[Input]:
    """A file that cannot be listed stays as it is, and says why when it is read."""
    if not file.problem:
        with suppress(InputError):
            return [file.at(each.path) for each in list_images(file.path)]
    return [file]
