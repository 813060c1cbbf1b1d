"""The images of a file or folder that can hold several, and choosing among them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from fcm_seg.files.reading.faults import Refusal
from fcm_seg.files.reading.stored import Stored

_LONGEST_NAME = 60
_MOST_NAMED = 6
Axes = Sequence[tuple[str, int]]


class Member(NamedTuple):
    name: str
    open: Callable[[], Stored]
    summary: str = ""  # shown when choosing an image, and never exported
    files: Callable[[], list[Path]] = list  # that hold it, if it lies in a folder


def summary(height: int, width: int, channels: int = 1, axes: Axes = ()) -> str:
    words = {"z": "slices", "time": "time points"}
    counts = [(channels, "channels"), *((size, words.get(axis, f"{axis}s")) for axis, size in axes)]
    return ", ".join([f"{width:,} × {height:,}", *(f"{size:,} {word}" for size, word in counts if size > 1)])


def plain_name(name: str) -> str:
    """Without the characters that are special in paths and addresses."""
    name = re.sub(r"[\W_]*[\\/][\W_]*", " - ", name)
    return re.sub(r'[\s\0-\x1f#@:*?"<>|]+', " ", name).strip(". ")


def distinctly_named(members: Sequence[Member]) -> list[Member]:
    """With names that differ, that are no mere numbers, and that any file system takes."""
    names = [plain_name(each.name)[-_LONGEST_NAME:].strip(". ") for each in members]
    names = [
        f"Image {name or number}" if not name or name.isdecimal() else name
        for number, name in enumerate(names, 1)
    ]
    while len(uses := Counter(name.casefold() for name in names)) < len(names):
        names = [f"{name} ({at})" if uses[name.casefold()] > 1 else name for at, name in enumerate(names, 1)]
    return [each._replace(name=name) for each, name in zip(members, names, strict=True)]


def member_called(members: Sequence[Member], name: str) -> Member:
    """By its name, or by its number from 1."""
    if name.isdecimal() and 1 <= int(name) <= len(members):
        return members[int(name) - 1]
    for member in members:
        if member.name.casefold() in (name.casefold(), name[-_LONGEST_NAME:].strip(". ").casefold()):
            return member
    raise Refusal(f"does not exist: choose among {listed(members)}")


def listed(members: Sequence[Member]) -> str:
    names = ", ".join(each.name for each in members[:_MOST_NAMED])
    return names + (f" and {len(members) - _MOST_NAMED:,} more" if len(members) > _MOST_NAMED else "")
