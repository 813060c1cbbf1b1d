"""Profiles and colour spaces become sRGB, once."""

from io import BytesIO

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from skimage.color import rgb2lab

from fcm_seg import read_image

from .helpers import ADOBE_RGB, assert_pixels, gradient, noise

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))


def from_adobe_rgb(pixels):
    return np.array(ImageCms.profileToProfile(Image.fromarray(pixels), BytesIO(ADOBE_RGB), SRGB))


def srgb_of(light):
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize("kind", ["png", "jpeg", "webp", "avif", "tiff"])
def test_profiles_are_applied(tmp_path, kind):
    Image.fromarray(gradient()).save(tmp_path / "plain", kind)
    Image.fromarray(gradient()).save(tmp_path / "wide", kind, icc_profile=ADOBE_RGB)
    stored = read_image(tmp_path / "plain").pixels
    assert np.abs(from_adobe_rgb(stored).astype(int) - stored).max() > 20
    assert_pixels(read_image(tmp_path / "wide"), from_adobe_rgb(stored), tolerance=1)


def test_a_profile_in_many_jpeg_segments_is_joined(tmp_path):
    Image.fromarray(gradient()).save(tmp_path / "short.jpg", icc_profile=ADOBE_RGB)
    Image.fromarray(gradient()).save(tmp_path / "long.jpg", icc_profile=ADOBE_RGB + bytes(200_000))
    assert_pixels(read_image(tmp_path / "long.jpg"), read_image(tmp_path / "short.jpg").pixels)


@pytest.mark.parametrize("profile", [SRGB.tobytes(), imagecodecs.cms_profile("gray", gamma=1.0)])
def test_srgb_and_mismatched_profiles_change_nothing(tmp_path, profile):
    stored = noise(30, 40, 3, dtype=np.uint16, top=65535)
    tifffile.imwrite(tmp_path / "a.tif", stored, iccprofile=profile)
    assert_pixels(read_image(tmp_path / "a.tif"), stored)


def test_a_damaged_profile_gets_a_notice(tmp_path):
    Image.fromarray(gradient()).save(tmp_path / "a.png", icc_profile=ADOBE_RGB[:100])
    image = read_image(tmp_path / "a.png")
    assert_pixels(image, gradient())
    assert "profile" in image.info.notices[0]


@pytest.mark.parametrize(("dtype", "full"), [(np.uint16, 65535), (np.float32, 1)])
def test_deep_pictures_convert_like_8_bit_ones(tmp_path, dtype, full):
    stored = (gradient() / 255 * full).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", iccprofile=ADOBE_RGB)
    pixels = read_image(tmp_path / "a.tif").pixels
    assert pixels.dtype == dtype
    assert np.abs(pixels.clip(0, full) / full * 255 - from_adobe_rgb(gradient())).mean() < 0.6


def test_conversion_keeps_every_level_and_grey_stays_grey(tmp_path):
    stored = (20000 + 4 * np.arange(256, dtype=np.uint16)).repeat(3).reshape(16, 16, 3)
    tifffile.imwrite(tmp_path / "a.tif", stored, iccprofile=ADOBE_RGB)
    pixels = read_image(tmp_path / "a.tif").pixels
    assert len(np.unique(pixels)) == 256
    assert not np.ptp(pixels, axis=-1).any()


def test_a_grey_profile_gives_grey(tmp_path):
    stored = np.arange(0, 65536, 16, dtype=np.uint16).reshape(64, 64)
    tifffile.imwrite(tmp_path / "a.tif", stored, iccprofile=imagecodecs.cms_profile("gray", gamma=1.0))
    expected = (srgb_of(stored / 65535) * 65535).astype(np.uint16)
    assert_pixels(read_image(tmp_path / "a.tif"), expected, tolerance=40)


@pytest.mark.parametrize("kind", ["jpeg", "tiff"])
def test_cmyk(tmp_path, kind):
    inks = np.dstack([gradient(), gradient()[::-1, :, 1] // 2])
    Image.frombytes("CMYK", (60, 40), inks.tobytes()).save(tmp_path / "a", kind)
    with Image.open(tmp_path / "a") as picture:
        assert_pixels(read_image(tmp_path / "a"), np.array(picture.convert("RGB")), tolerance=1)


@pytest.mark.parametrize("bits", [8, 16])
def test_lab(tmp_path, bits):
    greys = np.arange(20, 240, dtype=np.uint8).repeat(3).reshape(1, -1, 3)
    colours = np.concatenate([greys, gradient(1, 220)])
    lab = rgb2lab(colours) * ((2**bits - 1) / 100, 2 ** (bits - 8), 2 ** (bits - 8))
    tifffile.imwrite(
        tmp_path / "a.tif", lab.round().astype(int).astype(f"u{bits // 8}"), photometric="cielab"
    )
    error = np.abs(read_image(tmp_path / "a.tif").pixels / (2**bits - 1) * 255 - colours)
    assert error[0].max() < 2
    assert error[1].mean() < 12  # these Lab values are for D65, and the file's count as D50


def test_uncompressed_ycbcr(tmp_path):
    Image.fromarray(gradient()).convert("YCbCr").save(tmp_path / "a.tif")
    assert_pixels(read_image(tmp_path / "a.tif"), gradient(), tolerance=3)


def test_high_dynamic_range_gets_ordinary_mid_tones_and_keeps_its_highlights(tmp_path):
    power = (np.array([[2, 36.5, 203, 1000, 4000]]).repeat(8, 1).repeat(8, 0) / 10000) ** 0.1593017578125
    signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    stored = np.dstack([(signal * 1023).round().astype(np.uint16)] * 3)
    encoded = imagecodecs.avif_encode(stored, level=100, bitspersample=10, primaries=9, transfer=16)
    (tmp_path / "a.avif").write_bytes(encoded)
    shown = read_image(tmp_path / "a.avif").pixels[4, 4::8, 1] / 65535
    np.testing.assert_allclose(shown[:2], srgb_of(np.array([2, 36.5]) / 203), atol=0.01)
    assert 0.85 < shown[2] < shown[3] < shown[4] < 1
