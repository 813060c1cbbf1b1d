"""Whether a first pick means one thing, as in a photograph, or an example of a material."""

import numpy as np
from PIL import Image as Canvas

from fcm_seg.display.picture import render_image
from fcm_seg.imaging.image import Image
from fcm_seg.picking.selection import Selection
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.fitting import model_of
from fcm_seg.settings import Settings

_SIDE, _PARTS = 256, 8
_LEAST_COARSENESS = 0.22  # the share of the variance that lies between the parts; less in a fine mixture
_LEAST_SHARE = 0.015  # of the image
_LEAST_CHROMA = 2  # of 255


def is_thing_in_photograph(selection: Selection, image: Image) -> bool:
    """In a picture of large areas, two of three signs: colour, a large object, and no distinct materials."""
    whole = image.info.window
    picture = Canvas.fromarray(render_image(image, whole, max(1, max(whole.shape()) // _SIDE))[..., :3])
    fine, coarse = (
        np.asarray(picture.resize((side, side), Canvas.Resampling.BOX)) for side in (_SIDE, _PARTS)
    )
    if coarse.var(axis=(0, 1)).sum() <= _LEAST_COARSENESS * fine.var(axis=(0, 1)).sum():
        return False
    has_colour = bool(image.info.is_srgb and np.ptp(fine, axis=2).mean() > _LEAST_CHROMA)
    is_large = selection.share * np.prod(selection.extent.shape()) >= _LEAST_SHARE * np.prod(whole.shape())
    if has_colour == is_large:
        return has_colour
    training = model_of(Document(image, Settings())).training
    return bool(training and training.count and not training.count.groups)
