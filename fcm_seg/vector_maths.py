"""float32 functions in plain arithmetic, because a call into libm stops a loop from vectorising."""

import numpy as np

from fcm_seg.compiled import inlined

f32 = np.float32
i32 = np.int32


@inlined
def log2(x: f32) -> f32:
    """Within 2e-7 plus rounding for normal x > 0; 0 gives -127."""
    # Split x into 2**exponent times a mantissa in [sqrt(1/2), sqrt(2)), then sum the series of atanh.
    bits = f32(x).view(i32)
    exponent = i32(bits - i32(0x3F3504F3)) >> i32(23)
    mantissa = i32(bits - (exponent << i32(23))).view(f32)
    t = (mantissa - f32(1)) / (mantissa + f32(1))
    square = t * t
    series = f32(2.88539008) + square * (
        f32(0.96180076) + square * (f32(0.57658454) + square * f32(0.43425594))
    )
    return f32(i32(exponent)) + t * series


@inlined
def exp2(x: f32) -> f32:
    """Within a relative 2e-7; exactly 0 below -126.5, and saturating above 127."""
    x = x if x > f32(-127) else f32(-127)
    x = x if x < f32(127) else f32(127)
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits.
    shifted = f32(x + f32(12582912))
    rest = x - (shifted - f32(12582912))
    high = f32(0.00961843736) + rest * (f32(0.00133988744) + rest * f32(0.000153533619))
    series = f32(0.693147203) + rest * (f32(0.240226479) + rest * (f32(0.0555033247) + rest * high))
    return (f32(1) + rest * series) * i32((shifted.view(i32) + i32(127)) << i32(23)).view(f32)


@inlined
def cube_root(x: f32) -> f32:
    """Within a relative 1e-6 for normal x > 0."""
    # A guess at x ** (-1/3) from the exponent's bits, refined by two steps that need no division.
    root = i32(i32(0x54A21D2A) - i32(f32(f32(x).view(i32)) * f32(1 / 3))).view(f32)
    error = f32(1) - x * root * root * root
    root += root * error * (f32(1 / 3) + error * f32(2 / 9))
    error = f32(1) - x * root * root * root
    root += root * error * f32(1 / 3)
    return x * root * root
