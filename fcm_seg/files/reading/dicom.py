"""DICOM, with one frame or many. Nothing about the patient is kept."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options

from fcm_seg.files.reading.arrange import look_up
from fcm_seg.files.reading.dicom_codecs import decoder_for
from fcm_seg.files.reading.dicom_slide import open_slide
from fcm_seg.files.reading.faults import CutShort, Refusal, check_bytes, check_size
from fcm_seg.files.reading.photometric import Photometric, rescaled
from fcm_seg.files.reading.scale import interval, length, scale_facts
from fcm_seg.files.reading.stored import Stored
from fcm_seg.imaging.source import Block, PixelSize
from fcm_seg.imaging.window import Window

_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_QUANTITATIVE = ("CT", "PT", "RTDOSE")


def open_dicom(path: Path) -> Stored:
    data = _header(path)
    if data.get("TotalPixelMatrixRows"):
        return open_slide(path, data)
    stored = _frames(path, data)
    group, frames = "PlanePositionSequence", range(stored.planes)
    places = [_frame_value(data, frame, group, "ImagePositionPatient") for frame in frames]
    return replace(stored, facts=stored.facts | geometry(data, places))


def open_frames(path: Path, as_float: bool) -> Stored:
    """A file's frames without their geometry. `as_float` lets them stack with rescaled ones."""
    return _frames(path, _header(path), as_float)


def _header(path: Path) -> Any:
    # Large values, and so the pixels, are left in the file until the size has been checked.
    data = pydicom.dcmread(path, force=True, defer_size=1 << 16)
    if "Rows" not in data:
        raise Refusal("is a DICOM file that holds no image, or is cut short")
    return data


def _frames(path: Path, data: Any, as_float: bool = False) -> Stored:
    height, width, frames = data.Rows, data.Columns, int(data.get("NumberOfFrames") or 1)
    sample_type = np.dtype(f"u{max(data.BitsAllocated // 8, 1)}")
    check_size(height, width, data.get("SamplesPerPixel", 1), sample_type, frames)
    check_bytes(path.stat().st_size)
    decode_frame = _frame_decoder(data, frames)

    stated = data.PhotometricInterpretation
    is_grey = stated.startswith("MONOCHROME")
    rescales = _rescales(data, frames) if is_grey else [(1.0, 0.0)] * frames
    is_rescaled = as_float or any(rescale != (1, 0) for rescale in rescales)
    palette = _palette(data) if stated == "PALETTE COLOR" else None
    has_table = is_grey and bool(data.get("ModalityLUTSequence"))
    padding = _padding(data) if is_grey else None

    def decode(plane: int, window: Window) -> Block:
        samples = decode_frame(plane)
        valid = None if padding is None else (samples < padding[0]) | (samples > padding[1])
        if palette is not None:
            samples = look_up(samples, palette)
        elif has_table:
            samples = apply_modality_lut(samples, data)
        elif is_rescaled:  # all frames get one type, even one whose own slope is 1
            samples = rescaled(samples.astype(np.result_type(samples, np.float32)), *rescales[plane])
        return Block(samples, valid)

    bits = data.get("BitsStored")
    is_as_stored = palette is None and not (has_table or is_rescaled)
    states_white = is_as_stored and data.get("PixelRepresentation") == 0 and bits not in (None, 8, 16, 32)
    photometric = Photometric(
        profile=data.get("ICCProfile"),
        inverted=stated == "MONOCHROME1",
        white=2**bits - 1 if states_white else None,
    )
    facts = {"is_calibrated": data.get("Modality") in _QUANTITATIVE}
    return Stored(height, width, decode, photometric, frames, facts=facts)


def _frame_decoder(data: Any, frames: int) -> Any:
    """A function from a frame's number to its stored values, with YBR turned into RGB."""
    syntax = data.file_meta.get("TransferSyntaxUID")
    if not syntax:  # a bare data set, as old scanners write
        is_implicit, is_little = data.original_encoding
        explicit = uid.ExplicitVRLittleEndian if is_little else uid.ExplicitVRBigEndian
        syntax = uid.ImplicitVRLittleEndian if is_implicit else explicit
    decoder, plugin = decoder_for(syntax)
    keyword = next((name for name in _PIXEL_ELEMENTS if name in data), None)
    if keyword is None:
        raise CutShort
    pixels, options = data[keyword].value, as_pixel_options(data, pixel_keyword=keyword)
    if not syntax.is_encapsulated:
        samples = 2 if data.PhotometricInterpretation == "YBR_FULL_422" else data.SamplesPerPixel
        if len(pixels) * 8 < data.Rows * data.Columns * frames * samples * data.BitsAllocated:
            raise CutShort
    options.update(pixel_vr=data[keyword].VR, decoding_plugin=plugin)
    return lambda frame: decoder.as_array(pixels, index=frame, **options)[0]


def _frame_value(data: Any, frame: int, group: str, keyword: str) -> Any:
    """Enhanced files keep a value with each frame, or once for all; classic ones at the top."""
    for sequence, index in (
        ("PerFrameFunctionalGroupsSequence", frame),
        ("SharedFunctionalGroupsSequence", 0),
    ):
        with suppress(AttributeError, IndexError):
            return getattr(getattr(getattr(data, sequence)[index], group)[0], keyword)
    return data.get(keyword)


def _rescales(data: Any, frames: int) -> list[tuple[float, float]]:
    group = "PixelValueTransformationSequence"
    return [
        (
            float(_frame_value(data, frame, group, "RescaleSlope") or 1),
            float(_frame_value(data, frame, group, "RescaleIntercept") or 0),
        )
        for frame in range(frames)
    ]


def _palette(data: Any) -> np.ndarray:
    palette: np.ndarray = apply_color_lut(np.arange(2**data.BitsStored, dtype=np.uint16), data)
    return palette


def _padding(data: Any) -> tuple[int, int] | None:
    """The range of stored values that fill the frame outside the scanned field."""
    ends = [data.get("PixelPaddingValue"), data.get("PixelPaddingRangeLimit")]
    if not isinstance(ends[0], int):
        return None
    # Scanners often write a negative value as though it were unsigned.
    is_signed = data.get("PixelRepresentation") == 1
    values = [end - 65536 if is_signed and end > 32767 else end for end in ends if isinstance(end, int)]
    return min(values), max(values)


def geometry(data: Any, places: list[Any]) -> dict[str, Any]:
    """Fields of `ImageInfo` for frames at these positions."""
    group, frames = "PixelMeasuresSequence", len(places)
    sizes = _frame_value(data, 0, group, "PixelSpacing") or data.get("ImagerPixelSpacing")
    height, width = sizes if isinstance(sizes, pydicom.multival.MultiValue) and len(sizes) == 2 else (0, 0)
    spacing, axis = None, "plane"
    if frames > 1:
        steps = (
            np.linalg.norm(np.diff(np.array(places, float), axis=0), axis=1) if all(places) else np.zeros(1)
        )
        if "FrameTime" in data or "FrameTimeVector" in data:
            axis = "time"
        elif not steps.any():
            spacing = _frame_value(data, 0, group, "SpacingBetweenSlices")
        elif np.ptp(steps) < 0.01 * steps.mean():
            spacing = round(steps.mean(), 6)
    facts = scale_facts(length(height, "mm"), length(width, "mm"), length(spacing, "mm"))
    with suppress(TypeError, ValueError):  # garbled geometry never keeps the pixels from opening
        facts["affine"] = _affine(data, facts.get("pixel_size"), places)
    return facts | {
        "plane_axes": (("z" if spacing else axis, frames),) if frames > 1 else (),
        "frame_interval": interval(data.get("FrameTime"), "ms"),
    }


def _affine(data: Any, pixel: PixelSize | None, places: list[Any]) -> np.ndarray | None:
    """From (column, row, frame) to RAS; None where nothing is stated, or the frames lie on no even grid."""
    if not pixel and not all(places):
        return None
    positions = np.array(places, float).reshape(len(places), 3) if all(places) else np.zeros((1, 3))
    cosines = _frame_value(data, 0, "PlaneOrientationSequence", "ImageOrientationPatient")
    across, down = np.array(cosines or np.eye(2, 3), float).reshape(2, 3)
    step = (positions[-1] - positions[0]) / max(len(positions) - 1, 1)
    if np.abs(np.diff(positions, axis=0) - step).max(initial=0) > 0.01 * np.linalg.norm(step):
        return None
    if not step.any():
        spacing = length(_frame_value(data, 0, "PixelMeasuresSequence", "SpacingBetweenSlices"), "mm")
        step = np.cross(across, down) * (spacing.value if spacing else 1)
    height, width, _ = pixel or (1, 1, "mm")
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * width, down * height, step, positions[0]])
    affine[:2] *= -1  # DICOM's axes run to the left and the back
    return affine if np.isfinite(affine).all() and np.linalg.det(affine) else None
