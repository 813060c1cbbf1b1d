"""Opening an address with its format's own reader, which is imported on first use."""

import logging
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.files.reading.addresses import Address, Spacing
from fcm_seg.files.reading.faults import Refusal, explained
from fcm_seg.files.reading.file_source import FileSource, Version, file_version
from fcm_seg.files.reading.members import Member, distinctly_named, listed, member_called
from fcm_seg.files.reading.recognition import NUMBERED, SERIES, Format, format_of, imported
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import ArraySource, PixelSource

# Decoders remark on harmless quirks, and logging prints that on the terminal unless there is a handler.
for _library in ("czifile", "imagecodecs", "liffile", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

_NO_VOLUME = "is a folder that holds no OME-Zarr image or DICOM series: open one of its files, or its slices"


class Listed(NamedTuple):
    path: Path  # which `read_image`, projects and studies take
    name: str
    summary: str  # its size, channels and planes


def open_source(path: Path) -> PixelSource:
    """A single picture is decoded now and lets go of its file; stacks and huge planes go back to it."""
    address = Address.of(path)
    with explained(path):
        version, form = file_version(path), _format_at(address)
    with explained(path, form.kind):
        if form.reader and not address.name:
            stored = imported(form.reader)(address.place)
        else:
            address, stored = _opened_member(address, form, version)
        if address.spacing:
            stored = _with_spacing(stored, address.spacing)
        source = FileSource(address.path, form.kind, version, stored, reopen)
    info = source.info
    if info.planes > 1 or source.block_shape:
        return source
    picture = ArraySource(*source.read(0, info.window).part(np.newaxis))
    picture.info = info
    return picture


@lru_cache(maxsize=1)
def reopen(path: Path, version: Version) -> PixelSource:
    """Unpickle a source. All the tasks of one worker process share it, and so its cache."""
    with explained(path):
        if file_version(path)[0] != version[0]:  # copies on other machines differ in their times
            raise Refusal("is not the same file here as where the work was started")
    return open_source(path)


def images_at(path: Path) -> list[Listed]:
    """All that a file or folder holds, or the one that the path names. No pixels are read."""
    address = Address.of(path)
    with explained(path):
        version, form = file_version(path), _format_at(address)
    with explained(path, form.kind):
        members = _members(address.place, form, version) if form.lister else []
        if not members and not address.name:
            return [Listed(path, path.name, "")]
        wanted = [_named(members, address)] if address.is_chosen else members
    return [Listed(_address_of(each, members, address).path, each.name, each.summary) for each in wanted]


def files_of(path: Path) -> list[Path]:
    """The files that hold an image; none if they cannot be found."""
    with suppress(InputError), explained(path):
        address = Address.of(path)
        if not address.place.is_dir():
            return [address.place]
        members = _members(address.place, _format_at(address), file_version(path))
        return _named(members, address).files()
    return []


def _format_at(address: Address) -> Format:
    return NUMBERED if address.wants_slices else format_of(address.place)


@lru_cache(maxsize=4)
def _members(place: Path, form: Format, version: Version) -> list[Member]:
    """Remembered, since a study comes back to a file for each of its images."""
    members = distinctly_named(imported(form.lister)(place)) if form.lister else []
    if not (members or form.reader):
        raise Refusal(_NO_VOLUME if form is SERIES else "holds no image")
    return members


def _named(members: list[Member], address: Address) -> Member:
    if not members:
        raise Refusal("names no image: leave out the # and what follows it")
    return member_called(members, address.name if address.is_chosen else "1")


def _address_of(member: Member, members: list[Member], given: Address) -> Address:
    return given._replace(name=member.name if len(members) > 1 or given.wants_slices else "")


def _opened_member(address: Address, form: Format, version: Version) -> tuple[Address, Stored]:
    """The one that is named, or else the first that can be read."""
    members = _members(address.place, form, version)
    if address.is_chosen or len(members) == 1:
        member = _named(members, address)
        return _address_of(member, members, address), member.open()
    refusals = []
    for member in members:
        try:
            stored = member.open()
        except Refusal as refusal:
            refusals.append(refusal)
            continue
        notice = f"This is {member.name}, one of {len(members):,} images: {listed(members)}."
        return _address_of(member, members, address), replace(stored, notices=(notice, *stored.notices))
    raise refusals[0]


def _with_spacing(stored: Stored, spacing: Spacing) -> Stored:
    """Planes that are given a spacing are slices, whatever the file takes them for."""
    axes = stored.facts.get("plane_axes", ())
    if stored.planes == 1:
        return stored
    facts: dict[str, object] = {
        "given_spacing": spacing.depth,
        "pixel_size": (pixel := spacing.pixel or stored.facts.get("pixel_size")),
        "plane_axes": axes if len(axes) > 1 else (("z", stored.planes),),
    }
    if pixel:
        facts["plane_spacing"] = spacing.depth.to(pixel.unit).value
    return replace(stored, facts=stored.facts | facts)
