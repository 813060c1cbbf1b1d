"""A JPEG opens with all its pixels or not at all, although libjpeg only warns of missing ones."""

from io import BytesIO

import imagecodecs
import pytest
from PIL import Image

from fcm_seg import read_image

from .helpers import assert_pixels, assert_refused, noise

END = b"\xff\xd9"
CODINGS = {
    "usual": {},
    "fine": {"quality": 100, "subsampling": 0},
    "optimised": {"optimize": True},
    "restarts": {"restart_marker_blocks": 1},
    "restarts by row": {"restart_marker_rows": 1},
}


def jpeg(pixels, mode="RGB", **options):
    Image.fromarray(pixels).convert(mode).save(file := BytesIO(), "jpeg", **options)
    return file.getvalue()


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("height", [64, 65, 66])
def test_any_cut_is_refused(tmp_path, coding, mode, height):
    whole = jpeg(noise(height, 400, 3), mode, **CODINGS[coding])
    cuts = [len(whole) - 800, len(whole) - 12]
    if "restarts" in coding:
        cuts.append(whole.rindex(b"\xff\xd2"))
    for cut in cuts:
        for filling in (b"", bytes(len(whole) - cut)):
            (tmp_path / "a.jpg").write_bytes(whole[:cut] + filling)
            assert_refused(tmp_path / "a.jpg", "is cut short")


def test_an_end_marker_does_not_mend_a_cut(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(noise(64, 400, 3))[:-800] + END)
    assert_refused(tmp_path / "a.jpg", "is cut short")


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("corner", [128, 30])
def test_whole_pictures_open_whatever_follows_them(tmp_path, coding, corner):
    pixels = noise(64, 96, 3)
    pixels[24:, 40:] = corner
    whole = jpeg(pixels, comment=b"\xff\xd8a thumbnail" + END, **CODINGS[coding])
    video = b"\0\0\0\x18ftypmp42" + noise(3000, top=256).tobytes()
    second = jpeg(noise(32, 32, 3))
    files = [whole + trailer for trailer in (b"", bytes(500), b"\r\n", video, second, second[:-100])]
    if not whole[:-2].endswith(bytes(2)):  # a flat corner can be coded as zeros, like an interrupted copy
        files += [whole[:-1], whole[:-2]]
    if whole[-3]:
        files.append(whole[:-2] + bytes(500))
    for data in files:
        (tmp_path / "a.jpg").write_bytes(data)
        assert_pixels(read_image(tmp_path / "a.jpg"), imagecodecs.jpeg8_decode(whole))
