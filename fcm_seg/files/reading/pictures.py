"""WebP, GIF and BMP, and the animations of every format."""

from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any

import imagecodecs
import numpy as np
from PIL.Image import Image as Picture

from fcm_seg.files.reading.arrange import strips
from fcm_seg.files.reading.exif import exif_orientation, exif_resolution
from fcm_seg.files.reading.faults import CutShort, check_size
from fcm_seg.files.reading.palettes import grey_of
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.scale import resolution
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.threads import run_parallel

# Pictures are opened by their plugin's class: `PIL.Image.open` has a size limit of its own, below ours.


def open_webp(path: Path) -> Stored:
    from PIL.WebPImagePlugin import WebPImageFile

    data = path.read_bytes()
    if len(data) < 8 + int.from_bytes(data[4:8], "little"):
        raise CutShort
    is_extended = data[12:16] == b"VP8X"
    if is_extended:  # Pillow sets aside a whole canvas as it opens
        width, height = (int.from_bytes(data[start : start + 3], "little") + 1 for start in (24, 27))
        check_size(height, width, 4, np.uint8)
    picture = WebPImageFile(BytesIO(data))
    profile, orientation = picture.info.get("icc_profile"), exif_orientation(picture.info.get("exif"))
    if is_extended and data[20] & 2:  # animated, if only with one frame that is smaller than the canvas
        return animation(lambda: WebPImageFile(BytesIO(data)), profile, orientation)
    return still(picture, lambda: imagecodecs.webp_decode(data), Photometric(profile=profile), orientation)


def open_gif(path: Path) -> Stored:
    from PIL.GifImagePlugin import GifImageFile

    data = path.read_bytes()
    check_size(int.from_bytes(data[8:10], "little"), int.from_bytes(data[6:8], "little"), 4, np.uint8)
    picture = GifImageFile(BytesIO(data))
    check_size(picture.height, picture.width, 4, np.uint8)  # a frame may reach beyond the canvas
    if not picture.is_animated:
        return Stored(picture.height, picture.width, lambda plane, window: _only_frame(picture))
    stored = animation(lambda: GifImageFile(BytesIO(data)))
    if not data.rstrip(b"\0").endswith(b";"):  # no trailer: the last frame shows whether more is missing
        stored.decode(stored.planes - 1, Window(0, 0, stored.height, stored.width))
    return stored


def open_bmp(path: Path) -> Stored:
    from PIL.BmpImagePlugin import BmpImageFile

    data: Any = np.fromfile(path, np.uint8)  # NumPy's large allocations are filled much faster than `bytes`
    with path.open("rb") as file:
        header = BmpImageFile(file)

    def decode() -> np.ndarray:
        try:
            samples: np.ndarray = imagecodecs.bmp_decode(data)
        except (imagecodecs.BmpError, ValueError, NotImplementedError):  # run-length coding, old headers
            samples = _samples(BmpImageFile(BytesIO(data.tobytes())))
        if samples.shape[2:] == (4,) and not samples[..., 3].any():  # an alpha channel that was never filled
            return samples[..., :3]
        return samples

    stored = still(header, decode, Photometric())
    grey = grey_of(BmpImageFile(BytesIO(data.tobytes()))) if header.mode == "P" else None
    return replace(stored, decode=lambda plane, window: grey) if grey else stored


def still(
    picture: Picture, decode: Callable[[], np.ndarray], photometric: Photometric, orientation: int = 1
) -> Stored:
    """A picture whose header Pillow has read."""
    check_size(picture.height, picture.width, 4, np.uint8)
    across, down = picture.info.get("dpi", (0, 0))
    return Stored(
        picture.height,
        picture.width,
        lambda plane, window: Block(decode(), None),
        photometric,
        1,
        orientation,
        facts={"resolution": resolution(down, across, "in") or exif_resolution(picture.info.get("exif"))},
    )


def animation(start: Callable[[], Picture], profile: bytes | None = None, orientation: int = 1) -> Stored:
    """Frames as a player shows them, each drawn over those before it."""
    picture = start()
    frames = getattr(picture, "n_frames", 1)
    check_size(picture.height, picture.width, 4, np.uint8, frames)
    mode = "LA" if picture.mode in ("1", "L", "LA") and picture.format == "PNG" else "RGBA"
    lock = Lock()

    def decode(plane: int, window: Window) -> Block:
        nonlocal picture
        with lock:
            if plane < picture.tell():  # not every plugin rewinds cleanly
                picture = start()
            picture.seek(plane)
            return Block(np.array(picture if picture.mode == "I;16" else picture.convert(mode)), None)

    facts = {"plane_axes": (("time", frames),)} if frames > 1 else {}
    return Stored(
        picture.height, picture.width, decode, Photometric(profile=profile), frames, orientation, facts=facts
    )


def _samples(picture: Picture) -> np.ndarray:
    """Grey or RGB, with alpha if anything is transparent. Converted in strips, which stay in the cache."""
    picture.load()
    mode = ("L" if picture.mode in ("1", "L") else "RGB") + "A" * picture.has_transparency_data
    samples = np.empty((picture.height, picture.width, len(mode)), np.uint8)

    def convert(rows: slice) -> None:
        strip = picture.crop((0, rows.start, picture.width, min(rows.stop, picture.height)))
        samples[rows] = np.atleast_3d(np.asarray(strip.convert(mode)))

    run_parallel(convert, strips(samples, 1 << 17))
    return samples


def _only_frame(picture: Any) -> Block:
    """A cropped GIF keeps its old canvas, on which nothing is drawn around the frame."""
    left, top, right, bottom = picture.tile[0].extents
    drawn = None
    if (right - left, bottom - top) != picture.size:
        drawn = np.zeros(picture.size[::-1], bool)
        drawn[top:bottom, left:right] = True
    return (drawn is None and grey_of(picture)) or Block(_samples(picture), drawn)
