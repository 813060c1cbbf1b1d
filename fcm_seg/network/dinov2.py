"""DINOv2 (Oquab et al., 2024): a description of each patch of a picture, in the light of the whole."""

import numpy as np

from fcm_seg.imaging.recent import RecentPictures
from fcm_seg.network.catalogue import DINOV2
from fcm_seg.network.loading import as_input, load

PATCH, FEATURES = 14, 384

# A project lets go of the images that are not on show, and segments them again after every stroke.
_tokens = RecentPictures[np.ndarray](128)  # of 1.2 to 1.9 MB


def patch_tokens(picture: np.ndarray) -> np.ndarray:
    """(FEATURES, h, w) float32 from the last layer, for a (PATCH * h, PATCH * w, 3) uint8 picture."""
    return _tokens.answer(picture, lambda: _last_layer(picture).astype(np.float16)).astype(np.float32)


def _last_layer(picture: np.ndarray) -> np.ndarray:
    module = load(DINOV2)
    import torch

    with torch.inference_mode():
        tokens = module(as_input(module, picture[np.newaxis])).last_hidden_state[0, 1:]
    return np.asarray(tokens.T.float().cpu().numpy().reshape(FEATURES, len(picture) // PATCH, -1))
