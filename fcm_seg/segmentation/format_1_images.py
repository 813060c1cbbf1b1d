"""Giving a model of format 1 the pixels that it was fitted on, where files are now read another way."""

from weakref import WeakKeyDictionary

import numpy as np

from fcm_seg.files.reading.format_1 import Format1Source, read_as_format_1
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import PixelSource
from fcm_seg.segmentation.model import FittedModel

_earlier: WeakKeyDictionary[PixelSource, Image] = WeakKeyDictionary()


def as_read_for(model: FittedModel, image: Image) -> Image:
    info, colour = image.info, model.recipe.colour
    if not (model.is_format_1 and info.path) or isinstance(image.source, Format1Source):
        return image
    fitted_on = colour.source_channels, np.dtype(colour.source_dtype)
    if not info.is_shown_inverted and (info.channels, info.dtype) == fitted_on:
        return image
    if image.source not in _earlier:
        _earlier[image.source] = read_as_format_1(info.path)
    earlier = _earlier[image.source]
    is_same = (earlier.info.channels, earlier.info.dtype) == (info.channels, info.dtype)
    fits = (earlier.info.window, earlier.planes) == (info.window, info.planes)
    return earlier.at(image.plane) if fits and (info.is_shown_inverted or not is_same) else image
