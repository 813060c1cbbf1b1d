"""A class as a mask, and how much of the image's border each class has."""

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.segmented import SegmentedPlane


def class_mask(
    result: SegmentedPlane, number: int, window: Window | None = None, cutoff: float | None = None
) -> np.ndarray:
    """(h, w) bool: the pixels labelled `number`, or with a cut-off those whose membership reaches it.

    The cut-off is the class's own unless one is given. It changes neither the labels nor the table.
    """
    result.check_class(number)
    cutoff = result.model.classes[number - 1].cutoff if cutoff is None else cutoff
    if cutoff is None:
        return np.asarray(result.window(window).labels == number)
    if not 0 <= cutoff <= 1:
        raise InputError(f"The cut-off must be from 0 to 1, not {cutoff}.")
    window = window or result.image.info.window
    mask = np.empty(window.shape(), bool)
    least = max(np.float32(cutoff), np.finfo(np.float32).tiny)  # pixels without data are in no mask
    result.map_tiles(
        lambda tile: np.greater_equal(
            tile.memberships()[number - 1], least, out=mask[tile.window.slices_in(window)]
        ),
        window,
    )
    return mask


def rim_counts(result: SegmentedPlane) -> np.ndarray:
    """How many pixels along the image's border have each label, in a small copy of the labels."""
    labels = result.footprint
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    return np.bincount(rim, minlength=len(result.numbers) + 1)
