"""Per-pixel colour arithmetic on planar float32, where 100 is white."""

import numpy as np

from fcm_seg.compiled import inlined, kernel
from fcm_seg.vector_maths import cube_root, exp2, log2

f32 = np.float32


@kernel
def look_up(codes: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """out = table[codes], for one (h, w) channel of unsigned integers with any strides."""
    for row in range(out.shape[0]):
        source, target = codes[row], out[row]
        for column in range(target.size):
            target[column] = table[source[column]]


@kernel
def remove_gamma(values: np.ndarray) -> None:
    """Flat sRGB values to linear light from 0 to 1, in place."""
    for index in range(values.size):
        value = values[index]
        curved = exp2(f32(2.4) * log2(max(value, f32(0)) * f32(0.01 / 1.055) + f32(0.055 / 1.055)))
        values[index] = curved if value > f32(4.045) else value * f32(0.01 / 12.92)


@inlined
def _lab_curve(ratio: f32) -> f32:
    return cube_root(ratio) if ratio > f32(216 / 24389) else ratio * f32(841 / 108) + f32(4 / 29)


@kernel
def linear_to_lab(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    """Flat linear R, G, B to CIELAB (D65) L, a, b, in place."""
    for index in range(first.size):
        green = second[index]
        # Written as departures from green, so that greys have a and b of exactly 0.
        red, blue = first[index] - green, third[index] - green
        x = _lab_curve(green + f32(0.433953) * red + f32(0.189828) * blue)
        y = _lab_curve(green + f32(0.212671) * red + f32(0.072169) * blue)
        z = _lab_curve(green + f32(0.017758) * red + f32(0.872766) * blue)
        first[index] = f32(116) * y - f32(16)
        second[index] = f32(500) * (x - y)
        third[index] = f32(200) * (y - z)


@kernel
def rgb_to_hsv_cylinder(first: np.ndarray, second: np.ndarray, third: np.ndarray) -> None:
    """Flat R, G, B to V, S cos H, S sin H, in place: hue is an angle, so that reds stay together."""
    for index in range(first.size):
        red, green, blue = first[index], second[index], third[index]
        value = max(red, green, blue)
        per_value = f32(100) / max(value, f32(5))  # the hue of near-black is noise
        first[index] = value
        second[index] = (red - f32(0.5) * (green + blue)) * per_value
        third[index] = f32(0.8660254) * (green - blue) * per_value


@kernel
def mix(planes: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """out += matrix @ planes. Unlike BLAS, it rounds the same wherever a pixel lies in the array."""
    for row in range(matrix.shape[0]):
        for column in range(matrix.shape[1]):
            weight, source, target = matrix[row, column], planes[column], out[row]
            if weight != 0:
                for index in range(target.size):
                    target[index] += weight * source[index]
