"""From a colour space back to RGB, where white is 1. For a few (n, 3) colours, such as centres."""

import numpy as np


def lab_to_srgb(colours: np.ndarray) -> np.ndarray:
    """A colour that sRGB cannot show comes to the nearest value in each channel."""
    from skimage.color import lab2rgb

    lightness, a, b = colours.T
    possible_b = np.minimum(b, (lightness + 16) * (199.9 / 116))  # beyond which Z is negative, with a warning
    return np.asarray(lab2rgb(np.column_stack([lightness, a, possible_b])))


def hsv_cylinder_to_rgb(colours: np.ndarray) -> np.ndarray:
    """From V, S cos H and S sin H, which run to 100."""
    value = colours[:, :1]
    chroma = colours[:, 1:] * np.maximum(value, 5) / 100
    tints = chroma @ np.array([[2 / 3, -1 / 3, -1 / 3], [0, 3**-0.5, -(3**-0.5)]])
    return np.asarray(tints - tints.max(axis=1, keepdims=True) + value) / 100
