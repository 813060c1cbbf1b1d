"""Hashes of inputs and results, which tell whether files written earlier are current or stale."""

import hashlib
from collections.abc import Iterable
from dataclasses import astuple

import numpy as np

from fcm_seg.files.versions import signature, version_of
from fcm_seg.imaging.sampling import spread_places
from fcm_seg.segmentation.drawing import Drawing
from fcm_seg.segmentation.entries import Common, OwnWork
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


def drawing_fingerprint(drawing: Drawing) -> str:
    """It is saved in corrections and records, so it must stay the same in later versions."""
    strokes = [
        (int(each.value), each.points, float(each.radius), bool(each.filled), each.plane)
        + (astuple(each.stencil) if each.stencil else ())
        for each in drawing.strokes
    ]
    return fingerprint(strokes, drawing.base, drawing.base_plane)


def result_fingerprint(result: SegmentedPlane) -> str:
    info, document, is_lazy = result.image.info, result.document, result.image.is_lazy
    origin: object = info.path and (signature(info.path) if is_lazy else version_of(info.path).content)
    if not origin:  # an array, which is identified by a sample of its pixels
        places = spread_places(info.height, info.width, 1 if is_lazy else _SAMPLED_PIXELS, seed=0)
        origin = result.image.source.gather(0, *places).pixels
    drawings = map(drawing_fingerprint, (document.marks, document.all_excluded))
    later = _later_work(document)
    return fingerprint(origin, info.window, encode_model(result.model), *drawings, result.pixel_size, *later)


def work_fingerprint(work: OwnWork) -> str:
    """Empty if nothing was done on the image."""
    if not work.has_own_work:
        return ""
    drawings = map(drawing_fingerprint, (work.marks, work.excluded))
    return fingerprint(*drawings, work.corrected_pixel_size, *_later_work(work))


def common_fingerprint(common: Iterable[Common]) -> list[object]:
    return [(each.shape, drawing_fingerprint(each.excluded), each.pixel_size) for each in common]


def _later_work(work: OwnWork) -> list[object]:
    """Kinds of work that version 0.1 lacked. Empty ones are left out, so its fingerprints still match."""
    soft_edges = work.soft_edges and ("soft edges", drawing_fingerprint(work.soft_edges))
    fixes = work.fixes and drawing_fingerprint(work.fixes)
    return list(filter(None, (fixes, work.object_edits, work.rois, soft_edges)))
