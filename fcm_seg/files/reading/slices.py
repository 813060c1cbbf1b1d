"""Files of one slice each as a volume, and finding the runs of numbered ones in a folder."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from fcm_seg.files.reading.addresses import SLICES
from fcm_seg.files.reading.faults import Refusal, check_planes, explained
from fcm_seg.files.reading.file_source import file_version
from fcm_seg.files.reading.members import Member
from fcm_seg.files.reading.recognition import format_of, imported, is_image_file, visible_files
from fcm_seg.files.reading.sidecars import with_sidecar
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_NUMBER = re.compile(r"(\d+)")
_DEPTH = re.compile(r"(?<![a-z])(z|slice|section)[\W_]?$", re.IGNORECASE)
_SLICE_FACTS = (
    *("pixel_size", "resolution", "channel_names", "channel_colours"),
    *("is_calibrated", "is_shown_inverted", "not_sample"),
)


def stacked(files: Sequence[Path], open_slice: Callable[[Path], Stored]) -> Stored:
    """The first file's `Stored`, with each file as a plane. The others are opened when they are wanted."""
    check_planes(len(files))
    versions = list(map(file_version, files))
    opened = lru_cache(2)(open_slice)
    with explained(files[0]):
        first = opened(files[0])
    kinds = set()

    def decode(plane: int, window: Window) -> Block:
        with explained(files[plane]):
            if file_version(files[plane]) != versions[plane]:
                raise Refusal("has changed since it was opened, so open the volume again")
            stored = opened(files[plane])
            if stored.planes > 1:
                raise Refusal(f"holds {stored.planes:,} planes, so it is not a single slice")
            if (stored.height, stored.width, stored.orientation) != (
                first.height,
                first.width,
                first.orientation,
            ):
                raise Refusal(f"is not of the size of {files[0].name}, so they make no volume")
            block = stored.decode(0, window)
            kind = (
                block.pixels.dtype.str[1:],
                np.atleast_3d(block.pixels).shape[2],
                stored.photometric.inverted,
            )
            if not plane:
                kinds.add(kind)
            if kind not in kinds:
                raise Refusal(f"differs from {files[0].name} in depth or channels, so they make no volume")
        return block

    return replace(first, decode=decode, planes=len(files), rereads=False, levels=())


def numbered_members(folder: Path) -> list[Member]:
    runs = numbered_runs(filter(is_image_file, visible_files(folder)))
    if not runs:
        raise Refusal("holds no numbered slices, such as slice_001.tif and slice_002.tif")
    return [
        Member(
            SLICES if len(runs) == 1 else f"{SLICES} {pattern}",
            partial(_open_numbered, run),
            f"{len(run):,} slices",
            partial(list, run.values()),
        )
        for pattern, run in runs.items()
    ]


def numbered_runs(files: Iterable[Path]) -> dict[str, dict[int, Path]]:
    """Series of numbered files, longest first, such as {"slice_N.tif": {1: path, 2: path}}."""
    alike: dict[tuple[str, ...], dict[Path, list[str]]] = defaultdict(dict)
    for file in files:
        parts = _NUMBER.split(file.name)
        alike[tuple(parts[::2])][file] = parts
    runs: dict[str, dict[int, Path]] = defaultdict(dict)
    for words, names in alike.items():
        places = range(1, 2 * len(words) - 1, 2)
        counts = {at: len({int(parts[at]) for parts in names.values()}) for at in places}
        if not (varying := [at for at in places if counts[at] > 1]):
            continue
        # A number that says it is the depth, or else the one that takes the most values.
        at = max(varying, key=lambda at: (bool(_DEPTH.search(words[at // 2])), counts[at], -at))
        # If that number alone tells the files apart, any others, such as time stamps, do not split the run.
        shared = next(iter(names.values())) if counts[at] == len(names) else None
        for file, parts in names.items():
            named = shared or parts
            runs["".join([*named[:at], "N", *named[at + 1 :]])][int(parts[at])] = file
    ordered = sorted(runs.items(), key=lambda item: (-len(item[1]), item[0]))
    return {pattern: dict(sorted(run.items())) for pattern, run in ordered if len(run) > 1}


def _open_numbered(run: dict[int, Path]) -> Stored:
    files = list(run.values())
    stored = with_sidecar(stacked(files, _open_slice), files[0])
    facts = {name: stored.facts[name] for name in _SLICE_FACTS if name in stored.facts}
    numbers, notices = list(run), stored.notices
    steps = np.diff(numbers)
    if gaps := np.flatnonzero(steps > steps.min()).tolist():
        after = run[numbers[gaps[0]]].name
        notices += (f"Slices are missing, first after {after}, so the volume is shorter than the sample.",)
    return replace(stored, facts=facts | {"plane_axes": (("z", len(run)),)}, notices=notices)


def _open_slice(path: Path) -> Stored:
    form = format_of(path)
    stored: Stored = imported(form.reader)(path) if form.reader else imported(form.lister)(path)[0].open()
    return stored
