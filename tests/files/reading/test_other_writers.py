"""Files as microscopes, GDAL and ImageMagick write them, where a plain reading goes wrong."""

import gzip
import struct

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import PixelSize, read_image

from .helpers import all_planes, assert_pixels, assert_refused, gradient, noise

GREEN_TINT = np.array([[0], [257], [0]], np.uint16) * np.arange(256, dtype=np.uint16)


def test_a_palette_with_alpha(tmp_path):
    picture = Image.fromarray(gradient()).quantize(16).convert("PA")
    picture.putalpha(Image.fromarray(noise(40, 60) > 100))
    picture.save(tmp_path / "a.tif")
    image, expected = read_image(tmp_path / "a.tif"), np.asarray(picture.convert("RGBA"))
    assert_pixels(image, expected[..., :3])
    np.testing.assert_array_equal(image.valid, noise(40, 60) > 100)


def write_lerc(path, values, mask, **options):
    strip = imagecodecs.lerc_encode(values, masks=mask)
    tifffile.imwrite(path, iter([strip]), dtype=values.dtype, compression="lerc", metadata=None, **options)


def test_the_gaps_in_lerc_data_are_not_zeros(tmp_path):
    heights, mask = noise(9, 13, dtype=np.float32), noise(9, 13, seed=1) > 80
    write_lerc(tmp_path / "a.tif", heights, mask, shape=(9, 13))
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.valid, mask)
    np.testing.assert_array_equal(image.pixels[mask, 0], heights[mask])


@pytest.mark.parametrize("level", [0, 80])
def test_lerc_keeps_alpha_as_its_mask(tmp_path, level):
    colours, mask = noise(9, 13, 3), noise(9, 13, seed=1) > level
    write_lerc(tmp_path / "a.tif", colours, mask, shape=(9, 13, 4), photometric="rgb")
    image = read_image(tmp_path / "a.tif")
    assert image.valid is None if mask.all() else (image.valid == mask).all()
    np.testing.assert_array_equal(image.pixels[mask], colours[mask])


def test_rgb_with_a_jpeg_for_each_band(tmp_path):
    bands = [imagecodecs.jpeg_encode(gradient()[..., band].copy(), level=95) for band in range(3)]
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "jpeg", "rowsperstrip": 40}
    tifffile.imwrite(tmp_path / "a.tif", iter(bands), shape=(3, 40, 60), dtype="u1", **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages.first.tags["PhotometricInterpretation"].overwrite(2)
    assert_pixels(read_image(tmp_path / "a.tif"), gradient(), tolerance=3)


@pytest.mark.parametrize(
    ("code", "stated", "size", "unit"),
    [
        *((code, 0, 2, "m") for code in (32633, 2154, 3857, 25832, 27700)),
        (23304, 0, 2 * 1200 / 3937 / 0.3048, "ft"),  # US survey feet
        (2222, 0, 2, "ft"),
        (32767, 9005, 2 * 0.3047972654 / 0.3048, "ft"),  # Clarke's feet
        (32767, 9014, 2 * 1.8288, "m"),  # fathoms
        (32767, 9036, 2, "km"),
        (32767, 0, None, None),
        (32767, 32767, None, None),
        (4326, 0, None, None),  # degrees
    ],
)
def test_the_unit_of_a_map_is_stated_or_left_to_its_projection(tmp_path, code, stated, size, unit):
    keys = (1, 1, 1, 2 + bool(stated), 1024, 0, 1, 1, 3072, 0, 1, code, *(3076, 0, 1, stated) * bool(stated))
    tags = [(33550, "d", 3, (2.0, 2.0, 0.0)), (34735, "H", len(keys), keys)]
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 13), extratags=tags)
    info = read_image(tmp_path / "a.tif").info
    assert info.pixel_size == (unit and (pytest.approx(size, rel=1e-9), pytest.approx(size, rel=1e-9), unit))
    assert ("projection is unknown" in "".join(info.notices)) == (unit is None)


@pytest.mark.parametrize("channels", [1, 3])
def test_zeiss_lsm(tmp_path, channels):
    stack = noise(4, channels, 20, 30)
    header = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    header["MagicNumber"], header["StructureSize"] = 67127628, header.nbytes
    for axis, size in zip(("Z", "Channels", "Y", "X", "Time"), (*stack.shape, 1), strict=True):
        header[f"Dimension{axis}"] = size
    header["VoxelSizeX"], header["VoxelSizeY"], header["VoxelSizeZ"] = 2e-7, 3e-7, 1.5e-6
    options = (
        {"photometric": "rgb", "planarconfig": "separate"} if channels == 3 else {"colormap": GREEN_TINT}
    )
    with tifffile.TiffWriter(tmp_path / "a.lsm") as tiff:
        for index, plane in enumerate(stack):
            tags = [] if index else [(34412, "B", header.nbytes, header.tobytes())]
            tiff.write(plane.squeeze(), metadata=None, extratags=tags, **options)
            tiff.write(noise(8, 8, 3), metadata=None, subfiletype=1)
    image = read_image(tmp_path / "a.lsm")
    np.testing.assert_array_equal(all_planes(image), np.moveaxis(stack, 1, 3))
    assert (image.pixel_size, image.info.plane_spacing) == (PixelSize(0.3, 0.2, "µm"), 1.5)
    assert not image.info.is_srgb and not image.info.notices


def test_metamorph_stk(tmp_path):
    """One page, with the other planes following its pixels."""
    stack, path = noise(3, 20, 30, dtype=np.uint16), tmp_path / "a.stk"
    tags = [(33628, "I", 8, (0,) * 8), (33629, "2I", 9, (3, 2, 2460000, 0, 2460000, 0) * 3)]
    tifffile.imwrite(path, stack[0], metadata=None, extratags=tags)
    with tifffile.TiffFile(path, is_stk=False) as tiff:
        settings, planes = (tiff.pages.first.tags[code] for code in (33628, 33629))
    data = bytearray(path.read_bytes() + stack[1:].tobytes())
    end = len(data)
    data += struct.pack("<5I3s", 1, 4, 1, 2, 3, b"um\0")
    struct.pack_into("<8I", data, settings.valueoffset, 3, 1, 4, end, 5, end + 8, 6, end + 16)
    struct.pack_into("<I", data, settings.offset + 4, 4)  # these two count records, not numbers
    struct.pack_into("<I", data, planes.offset + 4, 3)
    path.write_bytes(data)
    image = read_image(path)
    np.testing.assert_array_equal(all_planes(image)[..., 0], stack)
    assert (image.pixel_size, image.info.plane_spacing) == (PixelSize(0.5, 0.25, "µm"), 1.5)


def test_aperio_svs(tmp_path):
    slide = gradient(256, 384)
    options = {"description": "Aperio Image Library v12\n384x256|AppMag = 20|MPP = 0.499", "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.svs") as tiff:
        tiff.write(slide, tile=(128, 128), compression="jpeg", **options)
        tiff.write(slide[::8, ::8], **options)
        tiff.write(slide[::4, ::4], tile=(32, 32), **options)
        for kind in (1, 9):  # the label, and a photograph of the whole glass
            tiff.write(noise(50, 60 + kind, 3), subfiletype=kind, **options)
    image = read_image(tmp_path / "a.svs")
    assert_pixels(image, slide, tolerance=4)
    assert (image.planes, image.pixel_size, image.info.notices) == (1, PixelSize(0.499, 0.499, "µm"), ())


def test_the_canvas_around_a_cropped_gif_holds_no_data(tmp_path):
    picture, path = Image.fromarray(gradient()).quantize(), tmp_path / "a.gif"
    picture.save(path)
    data = path.read_bytes().replace(
        struct.pack("<c4H", b",", 0, 0, 60, 40), struct.pack("<c4H", b",", 7, 5, 60, 40)
    )
    path.write_bytes(data[:6] + struct.pack("<2H", 80, 50) + data[10:])
    image = read_image(path)
    assert image.valid.sum() == 40 * 60 and image.valid[5:45, 7:67].all()
    np.testing.assert_array_equal(image.pixels[5:45, 7:67], picture.convert("RGB"))


@pytest.mark.parametrize("name", ["a.jpg", "a.nii.gz"])
def test_an_interrupted_download_that_ends_in_zeros(tmp_path, name):
    volume = nibabel.Nifti1Image(np.sort(noise(40, 60, 9), axis=0), np.eye(4))
    data = imagecodecs.jpeg_encode(noise(90, 90, 3)) if name == "a.jpg" else gzip.compress(volume.to_bytes())
    (tmp_path / name).write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    assert_refused(tmp_path / name, "cut short")
