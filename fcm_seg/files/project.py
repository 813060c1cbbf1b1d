"""Project files: one saved document, with a reference to each of its images. Also reads model files."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fcm_seg.atomic import atomic_path, explained
from fcm_seg.errors import InputError
from fcm_seg.files.folders import file_identity, identities
from fcm_seg.files.image_file import ImageFile, accepted, detached, first_readable, handle_reference, relinked
from fcm_seg.files.reading.addresses import exists, found_at
from fcm_seg.files.references import ImageChanged as ImageChanged
from fcm_seg.files.references import ImageMissing as ImageMissing
from fcm_seg.files.references import (
    ImageReference,
    Packed,
    check_fit,
    pack,
    reference_to,
    referred_image,
    unpack,
)
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSize
from fcm_seg.objects.drawn import ObjectEdit, Roi
from fcm_seg.segmentation.classes import ClassInfo
from fcm_seg.segmentation.document import Document, MarksUse
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.edits import pinned
from fcm_seg.segmentation.entries import Common, Entry, InMemory, OwnWork
from fcm_seg.segmentation.fitting import solve
from fcm_seg.segmentation.migration import from_format_1
from fcm_seg.segmentation.model import FittedModel
from fcm_seg.segmentation.model_format import MODEL_FORMAT, SavedModel
from fcm_seg.segmentation.plain_data import FORMAT_VERSION, Header, check_version, decode, encode
from fcm_seg.segmentation.result import Model, Segmentation
from fcm_seg.settings import MAX_CLASSES, Settings

PROJECT_SUFFIX = ".fcmseg"
PROJECT_FORMAT = "fcm-seg project"
PathLike = str | os.PathLike[str]


class Project(NamedTuple):
    document: Document
    view: dict[str, Any]  # whatever plain data the window saved


class _Layer(msgspec.Struct, frozen=True):
    strokes: tuple[Stroke, ...]
    base: Packed | None
    base_plane: int | None


_BLANK = _Layer((), None, None)


class _SavedEntry(msgspec.Struct, kw_only=True, omit_defaults=True):
    image: ImageReference
    marks: _Layer = _BLANK
    fixes: _Layer = _BLANK
    excluded: _Layer = _BLANK
    pixel_size: PixelSize | None = None
    object_edits: tuple[ObjectEdit, ...] = ()
    rois: tuple[Roi, ...] = ()
    soft_edges: _Layer = _BLANK

    def __post_init__(self) -> None:
        _check_size(self.pixel_size)

    @staticmethod
    def of(entry: Entry, image: ImageReference) -> "_SavedEntry":
        return _SavedEntry(
            image=msgspec.structs.replace(image, plane=entry.plane),
            marks=_layer(entry.marks),
            fixes=_layer(entry.fixes),
            excluded=_layer(entry.excluded),
            pixel_size=entry.corrected_pixel_size,
            object_edits=entry.object_edits,
            rois=entry.rois,
            soft_edges=_layer(entry.soft_edges),
        )

    def entry(self, path: Path | None) -> Entry:
        return Entry(ImageFile(path, self.image), self.image.plane, **self.work().own_work)

    def work(self) -> OwnWork:
        shape = self.image.height, self.image.width
        return OwnWork(
            marks=_drawing(self.marks, shape, MAX_CLASSES),
            fixes=_drawing(self.fixes, shape, MAX_CLASSES),
            excluded=_drawing(self.excluded, shape, 1),
            corrected_pixel_size=self.pixel_size,
            object_edits=self.object_edits,
            rois=self.rois,
            soft_edges=_drawing(self.soft_edges, shape, 1),
        )


class _SavedCommon(msgspec.Struct):
    shape: tuple[int, int]
    excluded: _Layer
    pixel_size: PixelSize | None

    def __post_init__(self) -> None:
        _check_size(self.pixel_size)

    @staticmethod
    def of(common: Common) -> "_SavedCommon":
        return _SavedCommon(common.shape, _layer(common.excluded), common.pixel_size)

    def common(self) -> Common:
        return Common(self.shape, _drawing(self.excluded, self.shape, 1), self.pixel_size)


class SavedWork(msgspec.Struct):
    """What was drawn on a study's images, for its record. It holds none of their pixels."""

    entries: dict[str, _SavedEntry] = {}  # by the name of the image's folder
    common: tuple[_SavedCommon, ...] = ()
    marks_correct_model: bool = False

    @staticmethod
    def of(entries: Mapping[str, Entry], common: Iterable[Common], marks_correct_model: bool) -> "SavedWork":
        bare = {name: detached(each, keeps_pixels=False) for name, each in entries.items() if each.file.path}
        saved = {
            name: _SavedEntry.of(each, handle_reference(each.file, each.is_drawn))
            for name, each in bare.items()
        }
        return SavedWork(saved, tuple(map(_SavedCommon.of, common)), marks_correct_model)


class _SavedProject(_SavedEntry, omit_defaults=False):
    """The image on show is at the top, as in a project of one, and belongs at `index` among the `others`."""

    format: str
    version: int
    settings: Settings
    classes: tuple[ClassInfo, ...]
    footprint: Packed | None
    footprint_plane: int
    model: SavedModel | None
    marks_correct_model: bool
    view: dict[str, Any]
    others: tuple[_SavedEntry, ...] = ()
    index: int = 0
    common: tuple[_SavedCommon, ...] = ()
    marks_use: MarksUse | None = None
    uncorrected: SavedModel | None = None

    def shared(self) -> tuple[Common, ...]:
        return tuple(each.common() for each in self.common)

    def entries(self, project: Path) -> list[Entry]:
        if not 0 <= self.index <= len(self.others):
            raise ValueError("the image on show is not among its images")
        folder, entries = project.parent.resolve(), []
        for each in (*self.others[: self.index], self, *self.others[self.index :]):
            image = each.image
            if image.plane < 0 or (image.path is None and image.pixels is None):
                raise ValueError("one of its images is missing")
            path = None if image.path is None else Path(os.path.normpath(folder / image.path))
            entries.append(each.entry(path))
        return entries


def save_project(work: Segmentation | Document, path: PathLike, view: dict[str, Any] | None = None) -> None:
    """Write a result with its model, or a document as it stands, atomically."""
    document, path = work if isinstance(work, Document) else _with_model(work), Path(path)
    listed, identity = document.listed, file_identity(path)
    if identity and identity in identities(each.file.path for each in listed):
        raise InputError(f"{path.name} is the image itself; choose another name for the project.")
    if document.entries:
        references = [handle_reference(each.file, each.is_drawn) for each in listed]
    else:
        references = [reference_to(document.image, _used_planes(document))]
    name = _namer(path.parent.resolve())
    entries = [
        _SavedEntry.of(each, msgspec.structs.replace(reference, path=name(each.file.path)))
        for each, reference in zip(listed, references, strict=True)
    ]
    shown = entries.pop(document.index)
    saved = _SavedProject(
        PROJECT_FORMAT,
        FORMAT_VERSION,
        document.settings,
        document.classes,
        pack(document.footprint),
        document.footprint_plane,
        SavedModel.of(document.model) if document.model else None,
        document.marks_correct_model,
        view or {},
        tuple(entries),
        document.index,
        tuple(map(_SavedCommon.of, document.common)),
        document.marks_use,
        SavedModel.of(document.uncorrected) if document.uncorrected else None,
        **msgspec.structs.asdict(shown),
    )
    with atomic_path(path, durable=True) as scratch:
        scratch.write_bytes(encode(saved))


def load_project(
    path: PathLike, image_path: PathLike | None = None, accept_changed: bool = False
) -> Segmentation:
    """The result that a project file holds, from its saved model. Of several images, it is the one on show.

    Raises `ImageMissing` unless the image is found or `image_path` names it, and `ImageChanged` if it differs
    from the one saved with, unless `accept_changed`. Other images are looked for beside `image_path` too.
    """
    return solve(read_project(path, image_path, accept_changed).document)


def read_project(
    path: PathLike, image_path: PathLike | None = None, accept_changed: bool = False, any_image: bool = False
) -> Project:
    """A project's document and view; see `load_project`. With `any_image`, any readable image will do."""
    path, found = Path(path), Path(image_path).absolute() if image_path else None
    with _reading(path) as saved:
        if not isinstance(saved, _SavedProject):
            raise InputError(f"{path.name} is a model, not a project, so it names no image.")
        model, footprint = saved.model.model() if saved.model else None, unpack(saved.footprint)
        if footprint is not None and not _holds_labels(footprint, len(saved.classes)):
            raise ValueError("the places of its classes do not match them")
        entries, index = saved.entries(path), saved.index
        own = entries[index]
        place = own.file.path and (
            found_at(own.file.path, found) if found else _place_of(own.file.path, path)
        )
        if saved.others:
            if own.file.path and place and place != own.file.path:
                entries = relinked(entries, own.file.path, place)
            if accept_changed:
                entries[index] = accepted(entries[index])
            index, image = first_readable(entries, index, any_image)
        else:
            used = {own.plane, saved.footprint_plane, *own.marks.planes}
            since = f"{path.name} was saved"
            image = referred_image(saved.image, place, since, used, accept_changed, not found).at(own.plane)
        is_as_saved = index == saved.index
        document = Document(
            image,
            saved.settings,
            saved.classes,
            footprint if is_as_saved else None,
            saved.footprint_plane if is_as_saved else 0,
            model,
            saved.marks_correct_model,
            tuple(entries) if saved.others else (),
            index,
            saved.shared(),
            saved.marks_use,
            saved.uncorrected.model() if saved.uncorrected else None,
            **entries[index].own_work,
        )
    return Project(document, saved.view)


def with_image(document: Document, image: Image) -> Document:
    """The same work over an image that was read again or found elsewhere. Raises `ImageMissing`."""
    check_fit(image, document.image.info.window.shape(), _used_planes(document))
    entries = list(document.entries)
    if entries:
        entries[document.index] = Entry(InMemory(image))
    return replace(document, image=image.at(document.image.plane), entries=tuple(entries))


class Template(NamedTuple):
    """What a study takes from a model, a project or a result."""

    model: Model
    excluded: Drawing = Drawing()  # of a single picture, for every image of its `shape`
    shape: tuple[int, int] | None = None
    pixel_size: PixelSize | None = None  # likewise, as the user corrected it
    entries: tuple[Entry, ...] = ()  # the project's own images
    common: tuple[Common, ...] = ()
    marks_correct_model: bool = False

    @classmethod
    def of(
        cls, model: FittedModel, entries: Sequence[Entry], shape: tuple[int, int], **shared: Any
    ) -> "Template":
        """`shape` is that of the image, if there is only one."""
        whole = cls(Model.of(model), entries=tuple(entries), **shared)
        if len(entries) > 1:
            return whole
        common = next((each for each in whole.common if each.shape == shape), Common(shape))
        excluded = common.excluded.followed_by(entries[0].excluded)
        size, own = (
            entries[0].corrected_pixel_size or common.pixel_size,
            replace(entries[0], excluded=Drawing()),
        )
        return whole._replace(excluded=excluded, shape=shape, pixel_size=size, entries=(own,), common=())


def load_template(path: PathLike) -> Template:
    """Of a model or project file. No image is read."""
    path = Path(path)
    with _reading(path) as saved:
        if isinstance(saved, SavedModel):
            return Template(Model.of(saved.model()))
        if saved.model is None:
            raise InputError(f"{path.name} holds no fitted model; open it in the window and save it again.")
        return Template.of(
            saved.model.model(),
            saved.entries(path),
            (saved.image.height, saved.image.width),
            common=saved.shared(),
            marks_correct_model=saved.marks_correct_model,
        )


def holds_several(path: Path) -> bool:
    """Whether a file is a project of several images."""
    with suppress(InputError), _reading(path) as saved:
        return isinstance(saved, _SavedProject) and bool(saved.others)
    return False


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


def _namer(folder: Path) -> Callable[[Path | None], str | None]:
    """Paths from a folder, where they can be. A link is named as the link, which moves with the project."""

    @cache
    def from_folder(parent: Path) -> Path:
        real = Path(os.path.realpath(parent))
        return Path(os.path.relpath(real, folder)) if real.drive == folder.drive else real

    return lambda path: (from_folder(path.parent) / path.name).as_posix() if path else None


def _place_of(image: Path, project: Path) -> Path:
    """Where it was, or else beside the project."""
    return next(filter(exists, (image, project.parent.resolve() / image.name)), image)


def _check_size(size: PixelSize | None) -> None:
    if size and not min(size[:2]) > 0:
        raise InputError("The pixel size must be above 0.")


def _layer(drawing: Drawing) -> _Layer:
    return _Layer(drawing.strokes, pack(drawing.base), drawing.base_plane) if drawing else _BLANK


def _drawing(layer: _Layer, shape: tuple[int, int], highest: int) -> Drawing:
    base = unpack(layer.base)
    if base is not None and (base.shape != shape or not _holds_labels(base, highest)):
        raise ValueError("its marks do not match its image")
    if any(stroke.value > highest for stroke in layer.strokes):
        raise ValueError("a stroke's value is out of range")
    return Drawing(layer.strokes, base, layer.base_plane)


def _holds_labels(array: np.ndarray, highest: int) -> bool:
    return array.ndim == 2 and array.dtype == np.uint8 and array.max() <= highest
