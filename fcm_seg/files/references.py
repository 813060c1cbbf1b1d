"""How a project names an image: by its path and a digest of its pixels, or else by the pixels themselves."""

import hashlib
import os
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.files.reading import read_image
from fcm_seg.files.reading.addresses import Address, exists
from fcm_seg.files.reading.file_source import Version, file_version
from fcm_seg.files.reading.format_1 import Format1Source, read_as_format_1
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.sampling import spread_places
from fcm_seg.imaging.source import ArraySource, PixelSize, PixelSource

_DIGESTED_PIXELS = 2**28  # of a stack; saved digests depend on it
_plane_digests: WeakKeyDictionary[PixelSource, dict[int, bytes]] = WeakKeyDictionary()
_compared_files: WeakKeyDictionary[PixelSource, tuple[Version, bool]] = WeakKeyDictionary()


class ImageMissing(InputError):
    """The project's image is not where it was. Pass `image_path`."""


class ImageChanged(InputError):
    """The project's image is not the one that it was saved with. Pass `accept_changed` to go on."""


class Packed(msgspec.Struct):
    """A large array, compressed."""

    dtype: str
    shape: tuple[int, ...]
    deflated: bytes


class ImageReference(msgspec.Struct, omit_defaults=True):
    height: int = 0  # 0 if it is one of several and nothing was drawn on it, so that it may change
    width: int = 0
    plane: int = 0
    # Relative to the project where it can be, so that they move together and no home folder is named.
    path: str | None = None
    sha256: str | None = None
    digested: tuple[int, ...] | None = None  # the planes in `sha256`, if some could no longer be read
    # An image that no file holds, such as a pasted or deleted one, is kept in the project.
    pixels: Packed | None = None
    valid: Packed | None = None
    is_srgb: bool = False
    white_level: float | None = None
    channel_names: tuple[str, ...] = ()
    pixel_size: PixelSize | None = None


def reference_to(image: Image, used: Collection[int] = ()) -> ImageReference:
    """A reference that lacks only its path. Its digest always covers the `used` planes."""
    info = image.info
    reference = ImageReference(info.height, info.width, image.plane)
    can_be_kept = not image.is_lazy and image.planes == 1
    if can_be_kept and not _is_in_its_file(image):
        reference.pixels, reference.valid = pack(image.pixels), pack(image.valid)
        reference.is_srgb, reference.white_level = info.is_srgb, info.white_level
        reference.channel_names, reference.pixel_size = info.channel_names, info.pixel_size
    if info.path is None:
        if not can_be_kept:
            raise InputError("A project cannot hold a stack or a lazy array; save the image as a file first.")
        return reference
    wanted, readable = _planes_to_digest(image, used), []
    for plane in wanted:
        with suppress(InputError):  # a stack goes back to its file, which may have changed or gone
            _plane_digest(image, plane)
            readable.append(plane)
    reference.sha256 = _digest(image, readable) if readable else None
    reference.digested = None if readable == wanted else tuple(readable)
    return reference


def referred_image(
    saved: ImageReference,
    path: Path | None,
    since: str,
    used: Collection[int] = (0,),
    accept_changed: bool = False,
    may_use_kept: bool = True,
) -> Image:
    """The image at `path` if it is the one referred to, or else the pixels that the reference holds."""
    is_kept = path is None or saved.pixels is not None
    if min([*used, *(saved.digested or ())]) < 0 or (is_kept and max(used)):
        raise ValueError("it names a plane that does not exist")
    if path is None:
        return _kept_image(saved)
    try:
        image = found_image(path)
        check_fit(image, (saved.height, saved.width), used)
        if not accept_changed and not _is_as_saved(image, saved, used):
            if _is_as_saved(earlier := read_as_format_1(path), saved, used):
                return earlier
            raise ImageChanged(
                f"{path.name} {'has changed' if saved.sha256 else 'may have changed'} since {since}."
            )
    except InputError:
        if not (may_use_kept and is_kept):
            raise
        return _kept_image(saved)
    return image


def _is_as_saved(image: Image, saved: ImageReference, used: Collection[int]) -> bool:
    planes = _planes_to_digest(image, used) if saved.digested is None else saved.digested
    return max(planes, default=0) < image.planes and _digest(image, planes) == saved.sha256


def found_image(path: Path) -> Image:
    if not exists(path):
        raise ImageMissing(f"{path.name} is missing: it was at {os.path.normpath(path)}.")
    try:
        return read_image(path)
    except InputError as error:  # so that a sound copy can be pointed to
        raise ImageMissing(str(error)) from error


def check_fit(image: Image, shape: tuple[int, int], used: Collection[int]) -> None:
    """Refuse an image on which the marks cannot lie."""
    if image.info.window.shape() != shape:
        raise ImageMissing(
            f"{_name(image)} is not the project's image, which was {shape[1]} × {shape[0]} pixels."
        )
    if max(used) >= image.planes:
        raise ImageMissing(
            f"{_name(image)} is not the project's image, which had more than {max(used)} planes."
        )


def _name(image: Image) -> str:
    return image.info.path.name if image.info.path else "This"


def _is_in_its_file(image: Image) -> bool:
    """Whether a single picture's file still gives its pixels. Each version of the file is read once."""
    if (path := image.info.path) is None:
        return False
    try:
        version, compared = file_version(path), _compared_files.get(image.source)
        if compared is None or compared[0] != version:
            again = (read_as_format_1 if isinstance(image.source, Format1Source) else read_image)(path)
            is_same = again.info.window == image.info.window and _digest(again, [0]) == _digest(image, [0])
            compared = _compared_files[image.source] = version, is_same
    except (OSError, InputError, MemoryError):
        return False
    return compared[1] and os.access(Address.of(path).place, os.R_OK)


def _planes_to_digest(image: Image, used: Collection[int]) -> list[int]:
    """All of them, or of a very large stack evenly spaced ones and those that are `used`."""
    info = image.info
    step = -(-info.planes * info.height * info.width // _DIGESTED_PIXELS)
    return sorted({*range(0, info.planes, step), *used})


def _digest(image: Image, planes: Sequence[int]) -> str:
    """A digest of the pixels as they were read, so that edited metadata is no change."""
    digests = b"".join(_plane_digest(image, plane) for plane in planes)
    return hashlib.sha256(b"%d" % image.planes + digests).hexdigest()


def _plane_digest(image: Image, plane: int) -> bytes:
    info, digests = image.info, _plane_digests.setdefault(image.source, {})
    if plane not in digests:
        if image.is_lazy:
            pixels, valid = image.source.gather(plane, *spread_places(info.height, info.width, 64, 0))
        else:
            pixels, valid = image.source.read(plane, info.window)
        digest = hashlib.sha256(np.ascontiguousarray(pixels).data)
        digest.update(b"" if valid is None else np.packbits(valid).data)
        digests[plane] = digest.digest()
    return digests[plane]


def _kept_image(saved: ImageReference) -> Image:
    pixels, valid = unpack(saved.pixels), unpack(saved.valid)
    if pixels is None or pixels.shape[:-1] != (saved.height, saved.width):
        raise ValueError("its image is missing")
    if valid is not None and (valid.shape, valid.dtype) != (pixels.shape[:-1], bool):
        raise ValueError("its valid pixels do not match its image")
    facts = {name: getattr(saved, name) for name in ("is_srgb", "white_level", "channel_names", "pixel_size")}
    return Image(ArraySource(pixels[np.newaxis], None if valid is None else valid[np.newaxis], **facts))


def pack(array: np.ndarray | None) -> Packed | None:
    return None if array is None else Packed(array.dtype.str, array.shape, zlib.compress(array.tobytes(), 1))


def unpack(packed: Packed | None) -> np.ndarray | None:
    if packed is None:
        return None
    if np.dtype(packed.dtype).kind not in "buif":
        raise ValueError(f"{packed.dtype} is not a type of number")
    return np.frombuffer(bytearray(zlib.decompress(packed.deflated)), packed.dtype).reshape(packed.shape)
