"""NumPy's `.npy` files, and any array of samples whose axes are known."""

from collections.abc import Callable
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.files.reading.arrange import packed
from fcm_seg.files.reading.faults import CutShort, Refusal, check_size
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.stored import Decode, Stored
from fcm_seg.imaging.source import Block, is_alpha
from fcm_seg.imaging.window import Window


def open_npy(path: Path) -> Stored:
    with path.open("rb") as file:
        is_old = np.lib.format.read_magic(file) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        offset = file.tell()
    if not 2 <= len(shape) <= 4:
        raise Refusal(f"holds an array of shape {shape}, and an image needs 2 to 4 axes")
    has_channels = len(shape) == 4 or (len(shape) == 3 and (shape[2] <= 4 or shape[2] < min(shape[:2])))
    full_shape = (1, *shape, *(() if has_channels else (1,)))[-4:]
    planes, height, width, channels = full_shape
    check_size(height, width, channels, dtype, planes)
    samples = mapped(path, offset, full_shape, dtype, "F" if is_fortran else "C")
    step = max(min(height, width) // 128, 1)
    is_picture = channels == 3 or (channels == 4 and is_alpha(samples()[0, ::step, ::step, 3]))
    notices: tuple[str, ...] = ()
    if len(shape) == 3 and shape[2] > 4:
        reading = f"{channels} channels" if has_channels else "planes along its first axis"
        notices = (f"The array of shape {shape} was read as {reading}.",)

    def read_plane(plane: int, window: Window) -> Block:
        """Quicker than copying it out of the mapped file."""
        count = height * width * channels
        values = np.fromfile(path, dtype, count, offset=offset + plane * count * dtype.itemsize)
        return Block(values.reshape(height, width, channels), None)

    return Stored(
        height,
        width,
        plane_decoder(samples) if is_fortran else read_plane,
        Photometric("picture" if is_picture else "bands", white=1 if dtype.kind == "b" else None),
        planes,
        rereads=True,
        notices=notices,
    )


def mapped(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, order: Any
) -> Callable[[], np.ndarray]:
    """A function that memory-maps an array in a file. Each call maps it anew, so no file is left open."""
    if path.stat().st_size < offset + prod(shape) * dtype.itemsize:
        raise CutShort
    return lambda: np.asarray(np.memmap(path, dtype, "r", offset, shape, order))


def plane_decoder(samples: Callable[[], np.ndarray]) -> Decode:
    """Copies planes out of (plane axes..., h, w, C) samples."""

    def decode(plane: int, window: Window) -> Block:
        stack = samples()
        view = stack[np.unravel_index(plane, stack.shape[:-3])].view()
        view.flags.writeable = False
        return Block(packed(view), None)

    return decode
