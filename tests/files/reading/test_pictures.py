"""Photographs and drawings: PNG, JPEG, WebP, AVIF, HEIC, BMP and GIF."""

import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from fcm_seg import InputError, read_image

from .helpers import all_planes, assert_pixels, exif, gradient, heic, noise, turned

EXACT = {"png": {}, "webp": {"lossless": True, "exact": True}, "tiff": {}}


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "avif", "bmp", "tiff"])
def test_the_name_makes_no_difference(tmp_path, kind):
    path = tmp_path / "样品 ü 1.GIF"
    Image.fromarray(gradient()).save(path, kind, **({} if kind == "tiff" else {"quality": 95}))
    image = read_image(str(path))
    assert_pixels(image, gradient(), tolerance=0 if kind in ("png", "bmp", "tiff") else 10)
    assert image.info.is_srgb and image.info.path == path
    assert (image.valid, image.pixel_size, image.planes, image.info.notices) == (None, None, 1, ())


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", EXACT)
def test_pixels_and_validity_are_turned_upright(tmp_path, kind, orientation):
    stored = noise(270, 530, 4, top=4) * 80 - 80
    Image.fromarray(stored).save(tmp_path / "a", kind, exif=exif(orientation), **EXACT[kind])
    image, expected = read_image(tmp_path / "a"), turned(stored, orientation)
    assert_pixels(image, expected[..., :3])
    np.testing.assert_array_equal(image.valid, expected[..., 3] > 0)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["jpeg", "avif"])
def test_photographs_are_turned_upright(tmp_path, kind, orientation):
    Image.fromarray(gradient(40, 60)).save(tmp_path / "a", kind, exif=exif(orientation), quality=95)
    assert_pixels(read_image(tmp_path / "a"), turned(gradient(40, 60), orientation), tolerance=10)


@pytest.mark.parametrize("tags", [b"Exif\0\0", b"Exif\0\0II*\0\xff\xff\xff\xff", exif(0), exif(9)])
def test_garbled_exif_is_upright(tmp_path, tags):
    Image.fromarray(gradient()).save(tmp_path / "a.jpg", exif=tags, quality=95)
    assert_pixels(read_image(tmp_path / "a.jpg"), gradient(), tolerance=10)


def test_png_orientation_may_follow_the_pixels(tmp_path):
    data, chunk = imagecodecs.png_encode(gradient()), b"eXIf" + exif(6).tobytes()[6:]
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(data[:-12] + chunk + data[-12:])
    assert_pixels(read_image(tmp_path / "a.png"), turned(gradient(), 6))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_level_of_a_16_bit_png_survives(tmp_path, channels):
    stored = (1000 + np.arange(256 * channels, dtype=np.uint16)).reshape(16, 16, channels)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    image = read_image(tmp_path / "a.png")
    assert_pixels(image, stored[..., : 1 if channels < 3 else 3])
    assert image.valid is None and image.info.white_level is None


@pytest.mark.parametrize("kind", ["png", "gif", "bmp", "tiff"])
def test_palettes_become_colours(tmp_path, kind):
    picture = Image.fromarray(gradient()).quantize(13)
    picture.save(tmp_path / "a", kind)
    assert_pixels(read_image(tmp_path / "a"), np.array(picture.convert("RGB")))


@pytest.mark.parametrize("mode", ["L", "P"])
@pytest.mark.parametrize("kind", ["png", "gif"])
def test_a_transparent_value_is_no_data(tmp_path, kind, mode):
    indices = noise(20, 30, top=5)
    picture = Image.fromarray(indices)
    if mode == "P":
        picture.putpalette(noise(15).tobytes())
    picture.save(tmp_path / "a", kind, transparency=2)
    np.testing.assert_array_equal(read_image(tmp_path / "a").valid, indices != 2)


@pytest.mark.parametrize("kind", ["png", "gif", "bmp", "tiff"])
def test_one_bit_pictures_are_white_where_set(tmp_path, kind):
    bits = noise(21, 37) > 128
    Image.fromarray(bits).save(tmp_path / "a", kind)
    image = read_image(tmp_path / "a")
    np.testing.assert_array_equal(image.pixels[..., 0] / (image.info.white_level or 255), bits)


def test_a_bitmap_with_an_unfilled_alpha_is_opaque(tmp_path):
    (tmp_path / "a.bmp").write_bytes(imagecodecs.bmp_encode(np.dstack([gradient(), 0 * gradient()[..., 0]])))
    image = read_image(tmp_path / "a.bmp")
    assert_pixels(image, gradient())
    assert image.valid is None


@pytest.mark.parametrize("kind", ["gif", "png", "webp", "avif"])
def test_frames_are_planes_in_any_order(tmp_path, kind):
    frames = np.full((4, 32, 48, 3), 60, np.uint8)
    for index in range(4):
        frames[index:, 8:24, 12 * index : 12 * index + 12] = 200  # stored as changes to the frame before
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a", kind, save_all=True, append_images=rest, quality=100, **EXACT.get(kind, {}))
    image = read_image(tmp_path / "a", plane=3)
    assert image.info.plane_axes == (("time", 4),)
    for plane in (3, 1, 2, 0):
        assert_pixels(image.at(plane), frames[plane], tolerance=4 if kind == "avif" else 0)
    assert len(all_planes(image)) == 4
    with pytest.raises(InputError, match="no plane 4"):
        read_image(tmp_path / "a", plane=4)


def test_a_gain_map_is_not_a_plane_and_a_second_view_gets_a_notice(tmp_path):
    photo = Image.fromarray(gradient())
    photo.save(tmp_path / "phone", "mpo", save_all=True, append_images=[photo.convert("L").reduce(2)])
    photo.copy().save(tmp_path / "stereo", "mpo", save_all=True, append_images=[photo.rotate(5)])
    phone, stereo = read_image(tmp_path / "phone"), read_image(tmp_path / "stereo")
    assert (phone.planes, phone.info.notices) == (1, ())
    assert "2 views" in stereo.info.notices[0]


def test_a_jpeg_that_lacks_only_its_end_marker_opens(tmp_path):
    data = imagecodecs.jpeg8_encode(gradient(), level=95)
    (tmp_path / "a.jpg").write_bytes(data[:-2])
    assert_pixels(read_image(tmp_path / "a.jpg"), imagecodecs.jpeg8_decode(data))


def test_deep_jpeg_and_avif_keep_their_depth(tmp_path):
    ramp = np.arange(1024, dtype=np.uint16).reshape(32, 32)
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(ramp * 4, level=100, bitspersample=12))
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(ramp, level=100, bitspersample=10))
    jpeg, avif = read_image(tmp_path / "a.jpg"), read_image(tmp_path / "a.avif")
    assert_pixels(jpeg, ramp * 4, tolerance=2)
    assert_pixels(avif, ramp)
    assert (jpeg.info.white_level, avif.info.white_level) == (4095, 1023)


def test_heic(tmp_path):
    (tmp_path / "a.jpg").write_bytes(heic())
    pixels = read_image(tmp_path / "a.jpg").pixels
    assert pixels.shape == (64, 96, 3)
    np.testing.assert_allclose(pixels[30, [5, 90]], [(200, 40, 40), (40, 40, 200)], atol=6)


def test_a_photograph_imports_no_other_format(tmp_path):
    for name in ("a.jpg", "a.png"):
        Image.fromarray(gradient()).save(tmp_path / name, exif=exif(6))
    code = (
        "import sys; from fcm_seg import read_image; read_image('a.jpg'); read_image('a.png');"
        "print({'tifffile', 'pydicom', 'nibabel', 'numba', 'pillow_heif', 'PIL'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == ("set()", "")
