"""AVIF's container, and life without the HEIC decoder."""

import re
import sys

import imagecodecs
import numpy as np
import pillow_heif
import pytest

from fcm_seg import read_image
from fcm_seg.files.reading.avif import _depth_and_colour

from .helpers import assert_pixels, assert_refused, heic, noise


@pytest.mark.parametrize(
    ("platform", "python", "command"),
    [
        ("linux", "/my work/bin/python", "'/my work/bin/python' -m"),
        ("win32", r"C:\O'Neil\pythonw.exe", r"& 'C:\O''Neil\python.exe' -m"),
    ],
)
def test_without_its_decoder_heic_is_refused_with_the_command(
    tmp_path, monkeypatch, platform, python, command
):
    (tmp_path / "a.heic").write_bytes(heic())
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(sys, "executable", python)
    assert_refused(tmp_path / "a.heic", f"HEIC.*{re.escape(command)} pip install pillow-heif")


@pytest.mark.parametrize("bits", [10, 12])
def test_avif_needs_no_heic_decoder(tmp_path, monkeypatch, bits):
    pixels = noise(16, 16, 4, dtype=np.uint16, top=2**bits)
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(pixels, level=100, bitspersample=bits))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    image = read_image(tmp_path / "a.avif")
    assert_pixels(image, pixels[..., :3])
    assert image.info.white_level == 2**bits - 1


@pytest.mark.parametrize("primaries", [4, 5, 6, 7, 8, 9, 10, 11, 12, 22])
def test_avif_colour_codes_mean_what_they_do_to_libheif(primaries):
    data = imagecodecs.avif_encode(noise(16, 16, 4), primaries=primaries, transfer=18, speed=10)
    ours, theirs = _depth_and_colour(memoryview(data)), pillow_heif.open_heif(data).info
    assert ours["bit_depth"] == theirs["bit_depth"]
    codes = ours["nclx_profile"]
    assert codes == pytest.approx({name: theirs["nclx_profile"][name] for name in codes}, abs=0.005)
