"""Project files: one saved document, with a reference to its image. Also reads model files."""

import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from fcm_seg.atomic import atomic_path, explained
from fcm_seg.errors import InputError
from fcm_seg.files.folders import file_identity, identities
from fcm_seg.files.reading import read_image
from fcm_seg.files.reading.file_source import Version, file_version
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.sampling import spread_places
from fcm_seg.imaging.source import ArraySource, PixelSize, PixelSource
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.edits import pinned
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.migration import from_format_1
from fcm_seg.segmentation.model_format import MODEL_FORMAT, SavedModel
from fcm_seg.segmentation.plain_data import FORMAT_VERSION, Header, check_version, decode, encode
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.settings import MAX_CLASSES, Settings

PROJECT_SUFFIX = ".fcmseg"
PROJECT_FORMAT = "fcm-seg project"
PathLike = str | os.PathLike[str]
_DIGESTED_PIXELS = 2**28  # of a stack; saved digests depend on it
_plane_digests: WeakKeyDictionary[PixelSource, dict[int, bytes]] = WeakKeyDictionary()
_compared_files: WeakKeyDictionary[PixelSource, tuple[Version, bool]] = WeakKeyDictionary()


class ImageMissing(InputError):
    """The project's image is not where it was. Pass `image_path`."""


class ImageChanged(InputError):
    """The project's image is not the one that it was saved with. Pass `accept_changed` to go on."""


class Project(NamedTuple):
    document: Document
    view: dict[str, Any]  # whatever plain data the window saved


class _Packed(msgspec.Struct):
    """A large array, compressed."""

    dtype: str
    shape: tuple[int, ...]
    deflated: bytes


class _Layer(msgspec.Struct):
    strokes: tuple[Stroke, ...]
    base: _Packed | None
    base_plane: int | None


class _ImageReference(msgspec.Struct):
    height: int
    width: int
    plane: int
    # Relative to the project where it can be, so that they move together and no home folder is named.
    path: str | None = None
    sha256: str | None = None
    digested: tuple[int, ...] | None = None  # the planes in `sha256`, if some could no longer be read
    # An image that no file holds, such as a pasted or deleted one, is kept in the project.
    pixels: _Packed | None = None
    valid: _Packed | None = None
    is_srgb: bool = False
    white_level: float | None = None
    channel_names: tuple[str, ...] = ()
    pixel_size: PixelSize | None = None


class _SavedProject(Header):
    image: _ImageReference
    settings: Settings
    marks: _Layer
    excluded: _Layer
    classes: tuple[ClassInfo, ...]
    footprint: _Packed | None
    footprint_plane: int
    model: SavedModel | None
    pixel_size: PixelSize | None
    marks_correct_model: bool
    view: dict[str, Any]

    def __post_init__(self) -> None:
        if self.pixel_size and not min(self.pixel_size[:2]) > 0:
            raise InputError("The pixel size must be above 0.")


def save_project(work: Segmentation | Document, path: PathLike, view: dict[str, Any] | None = None) -> None:
    """Write a result with its model, or a document as it stands, atomically."""
    document, path = work if isinstance(work, Document) else _with_model(work), Path(path)
    source = document.image.info.path
    if file_identity(path) in identities([source]):
        raise InputError(f"{path.name} is the image itself; choose another name for the project.")
    saved = _SavedProject(
        PROJECT_FORMAT,
        FORMAT_VERSION,
        _reference(document, path),
        document.settings,
        _layer(document.marks),
        _layer(document.excluded),
        document.classes,
        _pack(document.footprint),
        document.footprint_plane,
        SavedModel.of(document.model) if document.model else None,
        document.corrected_pixel_size,
        document.marks_correct_model,
        view or {},
    )
    with atomic_path(path, durable=True) as scratch:
        scratch.write_bytes(encode(saved))


def load_project(
    path: PathLike, image_path: PathLike | None = None, accept_changed: bool = False
) -> Segmentation:
    """The result that a project file holds, from its saved model.

    Raises `ImageMissing` unless the image is found or `image_path` names it, and `ImageChanged` if it differs
    from the one saved with, unless `accept_changed`.
    """
    return solve(read_project(path, image_path, accept_changed).document)


def read_project(path: PathLike, image_path: PathLike | None = None, accept_changed: bool = False) -> Project:
    """A project's document and view; see `load_project`."""
    path = Path(path)
    with _reading(path) as saved:
        if not isinstance(saved, _SavedProject):
            raise InputError(f"{path.name} is a model, not a project, so it names no image.")
        marks, excluded = (
            _drawing(saved.marks, saved.image, MAX_CLASSES),
            _drawing(saved.excluded, saved.image, 1),
        )
        model, footprint = saved.model.model() if saved.model else None, _unpack(saved.footprint)
        if footprint is not None and not _holds_labels(footprint, len(saved.classes)):
            raise ValueError("the places of its classes do not match them")
        used = {saved.image.plane, saved.footprint_plane, *marks.planes}
        document = Document(
            _image(saved.image, used, path, image_path, accept_changed),
            saved.settings,
            marks,
            excluded,
            saved.classes,
            footprint,
            saved.footprint_plane,
            model,
            saved.pixel_size,
            saved.marks_correct_model,
        )
    return Project(document, saved.view)


def with_image(document: Document, image: Image) -> Document:
    """The same work over an image that was read again or found elsewhere. Raises `ImageMissing`."""
    _check_fit(image, document.image.info.window.shape(), _used_planes(document))
    return replace(document, image=image.at(document.image.plane))


class Template(NamedTuple):
    """The parts of a model or project file that apply to other images."""

    model: Model
    excluded: Drawing = Drawing()
    shape: tuple[int, int] | None = None  # of the images that `excluded` suits
    pixel_size: PixelSize | None = None  # as the user corrected it


def load_template(path: PathLike) -> Template:
    """The model and excluded areas of a model or project file. A project's image is not needed."""
    path = Path(path)
    with _reading(path) as saved:
        if isinstance(saved, SavedModel):
            return Template(Model.of(saved.model()))
        if saved.model is None:
            raise InputError(f"{path.name} holds no fitted model; open it in the window and save it again.")
        shape = (saved.image.height, saved.image.width)
        return Template(
            Model.of(saved.model.model()), _drawing(saved.excluded, saved.image, 1), shape, saved.pixel_size
        )


def load_model(path: PathLike) -> Model:
    """The model in a model file or a project file."""
    return load_template(path).model


@contextmanager
def _reading(path: Path) -> Iterator[SavedModel | _SavedProject]:
    with explained("read", path):
        text = path.read_text("utf-8-sig", errors="replace").encode()
    try:
        header = decode(text, Header)
        if header.format not in (MODEL_FORMAT, PROJECT_FORMAT):
            raise msgspec.DecodeError(f"its format is {header.format!r}")
        check_version(header, path.name)
        text = from_format_1(text) if header.version == 1 else text
        yield decode(text, SavedModel) if header.format == MODEL_FORMAT else decode(text, _SavedProject)
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError, zlib.error) as error:
        raise InputError(
            f"{path.name} is damaged, or is not an fcm-seg project or model: {error}."
        ) from error


def _with_model(result: Segmentation) -> Document:
    try:
        return pinned(result)
    except InputError:  # the pixels can no longer be read, to note where the classes lie
        return replace(result.document, model=result.model)


def _used_planes(document: Document) -> set[int]:
    return {document.image.plane, document.footprint_plane, *document.marks.planes}


def _reference(document: Document, project: Path) -> _ImageReference:
    image, info = document.image, document.image.info
    reference = _ImageReference(info.height, info.width, image.plane)
    can_be_kept = not image.is_lazy and image.planes == 1
    if can_be_kept and not _is_in_its_file(image):
        reference.pixels, reference.valid = _pack(image.pixels), _pack(image.valid)
        reference.is_srgb, reference.white_level = info.is_srgb, info.white_level
        reference.channel_names, reference.pixel_size = info.channel_names, info.pixel_size
    if info.path is None:
        if not can_be_kept:
            raise InputError("A project cannot hold a stack or a lazy array; save the image as a file first.")
        return reference
    # An image that is a link is named as the link, which moves with the project.
    place, folder = Path(os.path.realpath(info.path.parent), info.path.name), project.parent.resolve()
    relative = Path(os.path.relpath(place, folder)) if place.drive == folder.drive else place
    wanted, readable = _planes_to_digest(image, _used_planes(document)), []
    for plane in wanted:
        with suppress(InputError):  # a stack goes back to its file, which may have changed or gone
            _plane_digest(image, plane)
            readable.append(plane)
    reference.path, reference.sha256 = relative.as_posix(), _digest(image, readable) if readable else None
    reference.digested = None if readable == wanted else tuple(readable)
    return reference


def _is_in_its_file(image: Image) -> bool:
    """Whether a single picture's file still gives its pixels. Each version of the file is read once."""
    if (path := image.info.path) is None:
        return False
    try:
        version, compared = file_version(path), _compared_files.get(image.source)
        if compared is None or compared[0] != version:
            again = read_image(path)
            is_same = again.info.window == image.info.window and _digest(again, [0]) == _digest(image, [0])
            compared = _compared_files[image.source] = version, is_same
    except (OSError, InputError, MemoryError):
        return False
    return compared[1] and os.access(path, os.R_OK)


def _planes_to_digest(image: Image, used: set[int]) -> list[int]:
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


def _image(
    saved: _ImageReference, used: set[int], project: Path, image_path: PathLike | None, accept_changed: bool
) -> Image:
    is_kept = saved.path is None or saved.pixels is not None
    if min([*used, *(saved.digested or ())]) < 0 or (is_kept and max(used)):
        raise ValueError("it names a plane that does not exist")
    if saved.path is None:
        return _kept_image(saved)
    try:
        image = _found_image(saved.path, project, image_path)
        _check_fit(image, (saved.height, saved.width), used)
        planes = _planes_to_digest(image, used) if saved.digested is None else saved.digested
        if not accept_changed and (
            max(planes, default=0) >= image.planes or _digest(image, planes) != saved.sha256
        ):
            how = "has changed" if saved.sha256 else "may have changed"
            raise ImageChanged(f"{_name(image)} {how} since {project.name} was saved.")
    except InputError:
        if image_path or not is_kept:
            raise
        return _kept_image(saved)
    return image.at(saved.plane)


def _kept_image(saved: _ImageReference) -> Image:
    pixels, valid = _unpack(saved.pixels), _unpack(saved.valid)
    if pixels is None or pixels.shape[:-1] != (saved.height, saved.width):
        raise ValueError("its image is missing")
    if valid is not None and (valid.shape, valid.dtype) != (pixels.shape[:-1], bool):
        raise ValueError("its valid pixels do not match its image")
    facts = {name: getattr(saved, name) for name in ("is_srgb", "white_level", "channel_names", "pixel_size")}
    return Image(ArraySource(pixels[np.newaxis], None if valid is None else valid[np.newaxis], **facts))


def _found_image(saved_path: str, project: Path, image_path: PathLike | None) -> Image:
    folder = project.parent.resolve()
    places = [Path(image_path)] if image_path else [folder / saved_path, folder / Path(saved_path).name]
    found = next(filter(os.path.exists, places), None)
    if found is None:
        raise ImageMissing(
            f"The image of {project.name} is missing: it was at {os.path.normpath(places[0])}."
        )
    try:
        return read_image(found)
    except InputError as error:  # so that a sound copy can be pointed to
        raise ImageMissing(str(error)) from error


def _check_fit(image: Image, shape: tuple[int, int], used: set[int]) -> None:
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


def _layer(drawing: Drawing) -> _Layer:
    return _Layer(drawing.strokes, _pack(drawing.base), drawing.base_plane)


def _drawing(layer: _Layer, image: _ImageReference, highest: int) -> Drawing:
    base = _unpack(layer.base)
    if base is not None and (base.shape != (image.height, image.width) or not _holds_labels(base, highest)):
        raise ValueError("its marks do not match its image")
    if any(stroke.value > highest for stroke in layer.strokes):
        raise ValueError("a stroke's value is out of range")
    return Drawing(layer.strokes, base, layer.base_plane)


def _holds_labels(array: np.ndarray, highest: int) -> bool:
    return array.ndim == 2 and array.dtype == np.uint8 and array.max() <= highest


def _pack(array: np.ndarray | None) -> _Packed | None:
    return None if array is None else _Packed(array.dtype.str, array.shape, zlib.compress(array.tobytes(), 1))


def _unpack(packed: _Packed | None) -> np.ndarray | None:
    if packed is None:
        return None
    if np.dtype(packed.dtype).kind not in "buif":
        raise ValueError(f"{packed.dtype} is not a type of number")
    return np.frombuffer(bytearray(zlib.decompress(packed.deflated)), packed.dtype).reshape(packed.shape)
