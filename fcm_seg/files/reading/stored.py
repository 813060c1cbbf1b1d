"""What each format's reader returns: a decoder for the stored samples, and the file's metadata."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

Decode = Callable[[int, Window], Block]


class Level(NamedTuple):
    """A reduced copy of all planes, over the same field and with the same samples as the full size."""

    height: int
    width: int
    decode: Decode  # as `Stored.decode`, with windows in this level's own pixels
    tile: tuple[int, int] | None = None  # what decodes in one piece; None for the whole level


@dataclass(frozen=True, eq=False)
class Stored:
    """An opened file, before orientation and interpretation."""

    height: int
    width: int
    # (plane, window) to (h, w, samples), from any thread. The caller may write to what it gets.
    # The window is the whole plane unless `tile` is set.
    decode: Decode
    photometric: Photometric = field(default_factory=Photometric)
    planes: int = 1
    orientation: int = 1  # the EXIF code
    tile: tuple[int, int] | None = None  # what decodes in one piece, for a plane too large for memory
    rereads: bool = False  # whether `decode` goes back to the file
    facts: dict[str, Any] = field(default_factory=dict)  # further fields of `ImageInfo`
    notices: tuple[str, ...] = ()
    levels: tuple[Level, ...] = ()  # the file's pyramid, which is used only if `tile` is set


def left_out(count: int) -> tuple[str, ...]:
    """The notice for images that cannot be planes of the one that was opened."""
    if count == 0:
        return ()
    others = "1 other image" if count == 1 else f"{count} other images"
    return (f"The file also holds {others} of a different size or kind, and only the main one was opened.",)
