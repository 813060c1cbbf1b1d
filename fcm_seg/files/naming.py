"""Names for exported files, made of the image's and the class's, that any file system takes."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from fcm_seg.errors import InputError
from fcm_seg.files.folders import read_record, relative
from fcm_seg.files.reading.addresses import stem_and_suffix
from fcm_seg.segmentation.segmented import SegmentedPlane

# In UTF-8. A name may have 255 bytes, and a whole path on Windows 260 characters.
_IMAGE_BYTES, _CLASS_BYTES = 80, 48


def safe_name(text: str, most_bytes: int) -> str:
    """The letters and digits of any script, with hyphens for the rest; empty if there are none.

    No dot is left, so Windows cannot take a longer name that starts with this one for a device such as CON.
    """
    characters = unicodedata.normalize("NFC", text)
    kept = "".join(
        each if unicodedata.category(each)[0] in "LMN" or each in "_+" else "-" for each in characters
    )
    name = re.sub("-+", "-", kept).strip("-")
    if len(encoded := name.encode()) <= most_bytes:
        return name
    half = (most_bytes - 1) // 2  # the end stays too, since that is where serial numbers are
    return (encoded[:half] + b"-" + encoded[-half:]).decode(errors="ignore")


def class_part(result: SegmentedPlane, number: int) -> str:
    """Such as `_02_Pearlite`. The number keeps classes in order, and apart where their names are alike."""
    name = safe_name(result.model.classes[number - 1].name, _CLASS_BYTES)
    return f"_{number:02}_{name}" if name else f"_{number:02}"


@dataclass(frozen=True)
class Naming:
    """How one image's files are named in a folder. Without a `prefix` they have the fixed names."""

    prefix: str = ""
    owner: bytes | None = None  # tells the image from others of its name, and is noted in its record

    @classmethod
    def choose(cls, result: SegmentedPlane, folder: Path, named: bool | str) -> "Naming":
        """An image keeps the prefix that it has in the folder. Where another has its name, it is numbered."""
        if not named:
            return cls()
        if isinstance(named, str):
            name, owner = named, ascii(named).encode()
        elif path := result.image.info.path:
            name, owner = stem_and_suffix(path)[0], relative(path.resolve(), folder.resolve())
        else:
            raise InputError('This image has no file to be named after; give a name, as in named="sample".')
        name, vacant = safe_name(name, _IMAGE_BYTES) or "image", []
        for number in count(1):
            prefix = name if number == 1 else f"{name}-{number}"
            record = read_record(folder, prefix)
            if bytes(record.note) == msgspec.json.encode(owner):
                return cls(prefix, owner)
            if not any((folder / each).exists() for each in record.files):
                vacant.append(prefix)
            if not record.files:
                break
        return cls(vacant[0], owner)

    def of(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def stem(self, stem: str, result: SegmentedPlane, number: int) -> str:
        """Of the file for a class, or with the number 0 for all of them."""
        if not number:
            return self.of(stem)
        return self.of(stem + (class_part(result, number) if self.prefix else f"_{number:02}"))
