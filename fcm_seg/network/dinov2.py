"""DINOv2 (Oquab et al., 2024): a description of each patch of a picture, in the light of the whole."""

import numpy as np

from fcm_seg.network.catalogue import DINOV2
from fcm_seg.network.loading import as_input, load

PATCH, FEATURES = 14, 384


def patch_tokens(picture: np.ndarray) -> np.ndarray:
    """(FEATURES, h, w) float32 from the last layer, for a (PATCH * h, PATCH * w, 3) uint8 picture."""
    module = load(DINOV2)
    import torch

    with torch.inference_mode():
        tokens = module(as_input(module, picture[np.newaxis])).last_hidden_state[0, 1:]
    return np.asarray(tokens.T.float().cpu().numpy().reshape(FEATURES, len(picture) // PATCH, -1))
