"""A quick trial of another preset, on a small copy of the image."""

from dataclasses import replace
from math import ceil

import numpy as np

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource
from fcm_seg.segmentation.document import Document

_PIXELS = 2**18
_QUICK = {"exact": False, "network": False, "sample_only": False, "speck_size": 0, "hole_size": 0}


def trial_document(document: Document, preset: str) -> Document:
    """Every n-th pixel of the plane on show, without marks, and with no data where it is left out."""
    info = document.image.info
    step = ceil((info.height * info.width / _PIXELS) ** 0.5)
    block = document.annotated().read(info.window, step)
    pixels, valid = (None if each is None else np.ascontiguousarray(each)[np.newaxis] for each in block)
    assert pixels is not None
    source = ArraySource(pixels, valid)
    height, width = info.window.shape(step)
    source.info = replace(info, height=height, width=width, planes=1, plane_axes=(), pixel_size=None)
    return Document(Image(source), document.settings.changed(preset=preset, **_QUICK))
