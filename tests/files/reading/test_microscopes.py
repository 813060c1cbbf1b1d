"""Scales, data bars, palettes and values, as electron microscopes and ImageJ write them."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import read_image, run_study, save_project, segment, write_report
from fcm_seg.display.picture import render_image
from fcm_seg.files.kinds import KINDS
from tests.files.reading.helpers import assert_pixels, noise

PIXELS = noise(96, 128)
JEOL = "$CM_FORMAT JEOL-SEM\n$CM_OPERATOR Jo Bloggs\n$CM_FULL_SIZE 128 80\n"
JEOL += "$$SM_MICRON_BAR 100\n$$SM_MICRON_MARKER 1um\n"
HITACHI = "[SemImageFile]\nUserName=Jo Bloggs\nDataSize=128x80\nPixelSize=10.0\n"
TESCAN = "[MAIN]\nUserName=Jo Bloggs\nImageStripSize=16\nPixelSizeX=10.000e-9\nPixelSizeY=10.000e-9\n"


def text_tag(code, text, encoding="latin-1"):
    data = text.replace("\n", "\r\n").encode(encoding)
    return code, "B", len(data), data, True


def fei(image="ResolutionX=128\nResolutionY=80"):
    scan = "[User]\nUser=Jo Bloggs\n[Scan]\nPixelWidth=1e-8\nPixelHeight=1e-8"
    return text_tag(34682, f"{scan}\n[Image]\n{image}\n[PrivateFei]\nDatabarHeight=16\n")


SIGHTX = (
    "<TemReporter><Operator>Jo Bloggs</Operator><ImageFormingSystem><ModeString>{}</ModeString>"
    "<SelectorValue>25400</SelectorValue></ImageFormingSystem></TemReporter>"
)
XL = "[ImageDevice]\nSizeY=96.0\nRatioXY=1.3333333\n[Vector]\nMagnification=100000.0\n"
PHENOM = '<FeiImage><databarHeight>16</databarHeight><pixelWidth unit="nm">10</pixelWidth></FeiImage>'
GATAN = [(65003, "s", 0, "nm"), (65004, "s", 0, "nm"), (65009, "d", 1, 10.0), (65010, "d", 1, 10.0)]
MAKERS = {  # each with pixels of 10 nm, and the row at which its bar starts
    "FEI": ({"extratags": [fei()]}, 80),
    "FEI, cropped": ({"extratags": [fei("ResolutionX=128\nResolutionY=90")]}, None),
    "Philips XL": ({"extratags": [text_tag(34680, XL)]}, None),
    "Phenom": ({"extratags": [text_tag(34683, PHENOM)]}, 80),
    "Tescan": ({"extratags": [text_tag(50431, "\xff\x4f\0\x01thumbnail\n" + TESCAN)]}, 80),
    "Hitachi": ({"extratags": [text_tag(40092, HITACHI, "utf-16-le")]}, 80),
    "older Zeiss": (
        {"extratags": [text_tag(34118, "0\n0\n0\n1.25e-9\nAP_PIXEL_SIZE\nPixel Size = 1.25 nm\n")]},
        None,
    ),
    "Gatan": ({"extratags": GATAN}, None),
    "JEOL": ({"description": SIGHTX.format("MAG"), "resolution": (100, 100), "resolutionunit": "inch"}, None),
}


def assert_scale(image, bar):
    assert image.pixel_size == (pytest.approx(10), pytest.approx(10), "nm")
    assert [each.box for each in image.info.not_sample] == ([(bar, 0, 96, 128)] if bar else [])


@pytest.mark.parametrize("maker", MAKERS)
def test_tags(maker, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, metadata=None, **MAKERS[maker][0])
    assert_scale(read_image(tmp_path / "a.tif"), MAKERS[maker][1])


def test_a_diffraction_pattern_and_garbled_tags_give_no_scale(tmp_path):
    garbled = [
        {"extratags": [text_tag(code, "=\n[\nPixelSizeX=?")]} for code in (34118, 34682, 34683, 40092, 50431)
    ]
    for options in (
        {"description": SIGHTX.format("DIFF")},
        {"extratags": [(65003, "s", 0, "1/nm"), *GATAN[1:]]},
        *garbled,
    ):
        tifffile.imwrite(tmp_path / "a.tif", PIXELS, metadata=None, **options)
        assert read_image(tmp_path / "a.tif").pixel_size is None


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", JEOL),
        ("a.TXT", HITACHI),
        ("a.txt", HITACHI.replace("=10.0", " = 10,0")),
        ("a-png.hdr", TESCAN),
    ],
)
def test_sidecars(name, text, encoding, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert_scale(read_image(tmp_path / "a.png"), 80)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (JEOL.replace("128 80", "256 160"), "256 pixels wide"),
        (JEOL.replace("FULL_SIZE 128 80", "IMAGE_RES 256x160"), "256 pixels wide"),
        (JEOL.replace("1um", "1 furlong"), "no known unit"),
        (HITACHI.replace("10.0", "1,984"), "two ways"),
        (HITACHI.replace("10.0", ""), "no PixelSize"),
        ("My notes. PixelSize=3", ""),
    ],
)
def test_a_sidecar_that_cannot_be_used_says_why(text, cause, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    (tmp_path / "a.txt").write_text(text)
    info = read_image(tmp_path / "a.png").info
    assert info.pixel_size is None and len(info.notices) == bool(cause) and cause in "".join(info.notices)


def test_only_a_microscopes_resolution_is_offered(tmp_path):
    for per_centimetre, is_offered in ((30769, True), (472, False)):
        tifffile.imwrite(
            tmp_path / "a.tif", PIXELS, resolution=[per_centimetre] * 2, resolutionunit="centimeter"
        )
        result = segment(read_image(tmp_path / "a.tif"), 2)
        assert result.pixel_size is None and ("0.325 µm" in "".join(result.notices)) == is_offered


def test_olympus_opens_as_its_data(tmp_path):
    data = noise(96, 128, dtype=np.uint16, top=4000)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(np.dstack([PIXELS] * 3), metadata=None)
        file.write(data, metadata=None, extratags=[(33560, "B", 64, struct.pack("<4s60x", b"SIS0"), True)])
    assert_pixels(image := read_image(tmp_path / "a.tif"), data)
    assert not image.info.notices


def paletted(indices, colours, path):
    palette = np.repeat(np.arange(256, dtype=np.uint8)[:, np.newaxis], 3, axis=1)
    palette[list(colours)] = list(colours.values())
    picture = Image.fromarray(indices)
    picture.putpalette(palette.tobytes())
    picture.save(path, optimize=False)
    return read_image(path)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.bmp", "a.gif"])
def test_reserved_colours_are_no_data_in_a_grey_picture(name, tmp_path):
    image = paletted(PIXELS, {9: (255, 0, 0), 18: (0, 255, 0), 243: (255, 255, 255)}, tmp_path / name)
    assert_pixels(image, np.where(PIXELS == 243, 255, PIXELS).astype(np.uint8))
    assert np.array_equal(image.valid, ~np.isin(PIXELS, (9, 18)))


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_colours_that_warn_of_clipping_count_and_a_mask_keeps_its_own(name, tmp_path):
    clipped = np.where(PIXELS > 240, 255, PIXELS).astype(np.uint8)
    image = paletted(clipped, {0: (0, 0, 255), 255: (255, 0, 0)}, tmp_path / name)
    assert_pixels(image, clipped)
    assert image.valid is None
    assert paletted((PIXELS > 245).view(np.uint8), {1: (128, 0, 0)}, tmp_path / name).info.channels == 3


def imagej(path, pixels, lines="", **options):
    tifffile.imwrite(path, pixels, description=f"ImageJ=1.53t\n{lines}", metadata=None, **options)
    return read_image(path)


@pytest.mark.parametrize(
    ("lines", "at_100"),
    [
        ("cf=0\nc0=-5.0\nc1=0.5", 45),
        ("cf=0\nc0=-500.0\nc1=0.5\nzeroclip=true", 0),
        ("cf=1\nc0=1.0\nc1=2.0\nc2=3.0", 30201),
        ("cf=4\nc0=2.0\nc1=0.01", 2 * np.e),
        ("cf=5\nc0=2.0\nc1=0.5", 20),
        ("cf=7\nc0=0.0\nc1=2.0\nc2=100.0\nc3=8.0", 4),
        ("cf=10\nc0=0.0\nc1=1.0\nc2=3.0\nc3=200.0", 3),
        ("cf=21", np.log10(2.55)),
    ],
)
def test_imagejs_calibrations(lines, at_100, tmp_path):
    image = imagej(tmp_path / "a.tif", np.full((4, 4), 100, np.uint8), lines)
    assert image.pixels == pytest.approx(at_100) and not image.info.notices


def test_imagejs_signed_values_and_an_unknown_calibration(tmp_path):
    values = np.array([[-32768, -1000], [0, 32767]])
    stored = (values + 32768).astype(np.uint16)
    assert_pixels(imagej(tmp_path / "a.tif", stored, "cf=0\nc0=-32768.0\nc1=1.0"), values.astype(np.int16))
    assert_pixels(image := imagej(tmp_path / "a.tif", stored, "cf=22"), stored)
    assert "calibration" in image.info.notices[0]


@pytest.mark.parametrize(
    "options",
    [{"photometric": "miniswhite"}, {"colormap": np.tile(np.arange(256, dtype="u2")[::-1] * 257, (3, 1))}],
)
def test_an_inverting_table_changes_only_the_display(options, tmp_path):
    assert_pixels(image := imagej(tmp_path / "a.tif", PIXELS, **options), PIXELS)
    assert np.array_equal(render_image(image, image.info.window)[..., 0], 255 - PIXELS)


def test_no_operator_reaches_an_export(tmp_path):
    (folder := tmp_path / "in").mkdir()
    for maker, (options, _) in MAKERS.items():
        tags = [*options.get("extratags", ()), (315, "s", 0, "Jo Bloggs", True)]
        tifffile.imwrite(folder / f"{maker}.tif", PIXELS, metadata=None, **options | {"extratags": tags})
    Image.fromarray(PIXELS).save(folder / "sidecar.png")
    (folder / "sidecar.txt").write_text(JEOL)
    study = run_study(folder, out := tmp_path / "out", clusters=2, kinds=list(KINDS))
    assert study.count("ok") == len(MAKERS) + 1
    write_report(study, out / "report.html")
    save_project(segment(read_image(folder / "FEI.tif"), 2), out / "a.fcmseg")
    assert not [
        each
        for each in out.rglob("*")
        if each.is_file() and b"Bloggs" in each.read_bytes().replace(b"\0", b"")
    ]
