"""Where a result differs from a reference, as a picture."""

import numpy as np

from fcm_seg.display.picture import render_image
from fcm_seg.imaging.colour import LUMA
from fcm_seg.imaging.image import Image

# By the codes of `Comparison.differences`. Orange and blue stay apart to colour-blind eyes.
EXTRA_COLOUR, MISSED_COLOUR = "#ff8a00", "#29a8ff"
_PALETTE = np.frombuffer(
    bytes.fromhex(f"5b3a9ca000000000{EXTRA_COLOUR[1:]}ff{MISSED_COLOUR[1:]}ff"), np.uint8
)


def difference_overlay(codes: np.ndarray) -> np.ndarray:
    """(h, w, 4) RGBA: clear where they agree, and violet where nothing was scored."""
    return _PALETTE.reshape(4, 4)[codes]


def render_differences(image: Image, codes: np.ndarray, step: int = 1) -> np.ndarray:
    """(h, w, 3) uint8: the overlay on the image in grey, `step` times smaller."""
    grey = render_image(image, image.info.window, step)[..., :3] @ np.array(LUMA, np.float32) * 0.7
    overlay = difference_overlay(codes[::step, ::step])
    cover = overlay[..., 3:] / np.float32(255)
    return np.asarray(grey[..., np.newaxis] * (1 - cover) + overlay[..., :3] * cover, np.uint8)
