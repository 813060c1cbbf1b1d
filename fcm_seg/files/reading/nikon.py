"""Nikon ND2, read by nd2: each stage position is an image."""

from contextlib import suppress
from functools import partial
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import nd2
import numpy as np

from fcm_seg.files.reading.arrange import packed
from fcm_seg.files.reading.faults import CutShort, Refusal, check_size
from fcm_seg.files.reading.members import Member, summary
from fcm_seg.files.reading.planes import hex_colour, indices, microscopic_scale, stored_planes
from fcm_seg.files.reading.scale import interval, length
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window

_AXES = {"TimeLoop": "time", "NETimeLoop": "time", "ZStackLoop": "z", "XYPosLoop": "position"}
_END = b"ND2 CHUNK MAP SIGNATURE 0000001!"


def nd2_members(path: Path) -> list[Member]:
    with nd2.ND2File(path) as file:
        if not file.is_legacy and not _has_its_end(path):
            raise CutShort
        recording = _Recording(file)
    return [
        Member(name or f"Position {at + 1}", partial(recording.open, at), recording.summary(at))
        for at, name in enumerate(recording.positions)
    ]


def _has_its_end(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-len(_END) - 8, 2)
        return file.read(len(_END)) == _END


class _Recording:
    """Keeps the file's parsed structure, and opens the file itself only while a frame is read."""

    def __init__(self, file: Any) -> None:
        self._file, self._lock = file, Lock()
        stated = self._stated = file.attributes
        self._dtype = file.dtype
        self._channels = stated.channelCount or 1
        self._shape = stated.heightPx, stated.widthPx, stated.componentCount
        self._loops = [(_AXES.get(loop.type, "frame"), loop.count) for loop in file.experiment]
        planned = prod(size for _, size in self._loops)
        check_size(*self._shape, self._dtype, planned, lazy=True)
        points: list[Any] = next(
            (each.parameters.points for each in file.experiment if each.type == "XYPosLoop"), []
        )
        names = [point.name for point in points]
        self.positions = (names + [""] * (count := dict(self._loops).get("position", 1)))[:count]
        self._recorded = planned if file.is_legacy else stated.sequenceCount
        self._facts: dict[str, Any] = {}
        with suppress(Exception):  # metadata that the library trips over never keeps the pixels from opening
            self._facts = _facts(file)

    def summary(self, position: int) -> str:
        return summary(*self._shape, self._frames(position)[0])

    def open(self, position: int) -> Stored:
        axes, frames, planned = self._frames(position)
        if not frames.size:
            raise Refusal("was never recorded: the acquisition stopped before this position")
        if self._stated.compressionType == "lossy":
            raise Refusal("is compressed in a way that cannot be read (lossy ND2): export it as OME-TIFF")
        is_colour = self._shape[2] == 3 * self._channels

        def decode(plane: int, window: Window) -> Block:
            with self._lock, self._file as file:
                frame = file.read_frame(frames[indices(plane, axes)])
                # For a frame that the file lacks, nd2 makes up zeros. Those that it reads are read-only.
                is_missing = frame.flags.writeable and not (file.is_legacy or frame.any())
                frame = frame.reshape(self._channels, *self._shape[:2], -1).transpose(1, 2, 0, 3)
                # Colour cameras' samples are stored blue first.
                view = (frame[..., ::-1] if is_colour else frame).reshape(self._shape)[window.slices()]
                view.flags.writeable = False  # so that it is copied out of the mapped file
                pixels = packed(view)
                del frame, view
            return Block(pixels, np.zeros(window.shape(), bool) if is_missing else None)

        stopped = f"The acquisition stopped early: {frames.size:,} of {planned:,} planes were opened."
        return stored_planes(
            self._shape,
            self._dtype,
            axes,
            decode,
            self._facts,
            tile=None if self._stated.compressionType or self._file.is_legacy else (512, 512),
            is_rgb=is_colour and self._channels == 1,
            bits=self._stated.bitsPerComponentSignificant,
            notices=[stopped] * (frames.size < planned),
        )

    def _frames(self, position: int) -> tuple[list[tuple[str, int]], np.ndarray, int]:
        """The axes and frame numbers of what was recorded in full at a position, and how many were meant."""
        names, sizes = [name for name, _ in self._loops], [size for _, size in self._loops]
        frames = np.arange(prod(sizes)).reshape(sizes)
        if "position" in names:
            frames = np.asarray(frames.take(position, names.index("position")))
            names.remove("position")
        planned = frames.size
        if frames.max() >= self._recorded:
            runs = np.atleast_1d(frames)
            frames = runs[runs.reshape(len(runs), -1).max(axis=1) < self._recorded]
        return list(zip(names, frames.shape, strict=False)), frames, planned


def _facts(file: Any) -> dict[str, Any]:
    channels = file.metadata.channels
    volume = channels[0].volume
    sizes = zip(volume.axesCalibration, volume.axesCalibrated, volume.axesInterpretation, strict=True)
    width, height, depth = (
        length(size * (known and kind == "distance"), "µm") for size, known, kind in sizes
    )
    timing = [each.parameters for each in file.experiment if _AXES.get(each.type) == "time"]
    periods = {each.periodMs or each.periodDiff.avg for t in timing for each in getattr(t, "periods", [t])}
    return microscopic_scale(height, height and width, depth) | {
        "channel_names": tuple(each.channel.name for each in channels),
        "channel_colours": tuple(hex_colour(each.channel.color.as_hex()) for each in channels),
        "frame_interval": interval(periods.pop(), "ms") if len(periods) == 1 else None,
    }
