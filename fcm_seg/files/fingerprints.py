"""Hashes of inputs and results, which tell whether files written earlier are current or stale."""

import hashlib
from pathlib import Path

import numpy as np

from fcm_seg.imaging.sampling import spread_places
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.model_format import encode_model
from fcm_seg.segmentation.segmented import SegmentedPlane

_SAMPLED_PIXELS = 2**14


def fingerprint(*parts: object) -> str:
    """A SHA-256 prefix of bytes, arrays, or plain values with a complete `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(part if isinstance(part, bytes) else ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:24]


def file_fingerprint(path: Path) -> str:
    """Changes when the file does, and stays when its folder is moved. Empty for a missing file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return fingerprint(path.name, status.st_size, status.st_mtime_ns)


def drawing_fingerprint(drawing: Drawing) -> str:
    return fingerprint(drawing.strokes, drawing.base, drawing.base_plane)


def result_fingerprint(result: SegmentedPlane) -> str:
    info, document = result.image.info, result.document
    origin: object = info.path and file_fingerprint(info.path)
    if not origin:  # an array, which a sample tells from others
        places = spread_places(
            info.height, info.width, 1 if result.image.is_lazy else _SAMPLED_PIXELS, seed=0
        )
        origin = result.image.source.gather(0, *places).pixels
    drawings = map(drawing_fingerprint, (document.marks, document.excluded))
    return fingerprint(origin, info.window, encode_model(result.model), *drawings, result.pixel_size)
