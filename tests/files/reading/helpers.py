"""Inputs for the reading tests."""

import base64

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from fcm_seg import InputError, read_image

ADOBE_RGB = imagecodecs.cms_profile("adobergb")


def noise(*shape, dtype=np.uint8, top=250, seed=0):
    return np.random.default_rng(seed).integers(1, top, shape).astype(dtype)


def gradient(height=40, width=60):
    """Smooth colour with no symmetry, which lossy formats keep well."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([40 + 170 * x / width, 40 + 170 * y / height, 200 - 80 * x / width]).astype(np.uint8)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def turned(pixels, orientation):
    """What Pillow makes of these stored pixels."""
    picture = Image.fromarray(pixels)
    picture.getexif()[0x0112] = orientation
    return np.atleast_3d(ImageOps.exif_transpose(picture))


def all_planes(image):
    return np.stack([image.at(plane).pixels for plane in range(image.planes)])


def assert_pixels(image, expected, tolerance=0):
    pixels, expected = image.pixels, np.atleast_3d(expected)
    assert pixels.shape == expected.shape == (image.info.height, image.info.width, image.info.channels)
    assert pixels.dtype == expected.dtype == image.info.dtype
    assert pixels.flags.c_contiguous and pixels.flags.writeable
    np.testing.assert_allclose(pixels.astype(float), expected.astype(float), rtol=0, atol=tolerance)


def assert_refused(path, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_image(path)
    message = str(refusal.value)
    assert message.startswith(path.name) and message.endswith(".") and "\n" not in message


def heic():
    """96 by 64: a third red, then blue. It is spelled out, so that tests need no encoder."""
    return base64.b64decode(
        "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAT9tZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAA"
        "AAAAAA5waXRtAAAAAAABAAAAImlsb2MAAAAAREAAAQABAAAAAAFjAAEAAAAAAAAALgAAACNpaW5mAAAAAAABAAAAFWluZmUC"
        "AAAAAAEAAGh2YzEAAAAAv2lwcnAAAAChaXBjbwAAAHVodmNDAQNwAAAAAAAAAAAAHvAA/P34+AAADwMgAAEAGEABDAH//wNw"
        "AAADAJAAAAMAAAMAHroCQCEAAQAoQgEBA3AAAAMAkAAAAwAAAwAeoDCBBZbqSSmubAgAAAMACAAAAwAIQCIAAQAHRAHBcrAi"
        "QAAAABRpc3BlAAAAAAAAAGAAAABAAAAAEHBpeGkAAAAAAwgICAAAABZpcG1hAAAAAAAAAAEAAQOBAoMAAAA2bWRhdAAAACoo"
        "Aa8TgOUzwJ//7EqP/2588Pu7EKr/9yddH83D7/8Q+tykV//SgqbH9cA="
    )
