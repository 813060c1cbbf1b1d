"""TIFF: storage, the meaning of samples, axes and scale."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import PixelSize, read_image

from .helpers import all_planes, assert_pixels, assert_refused, exif, gradient, noise

UTM_KEYS = (1, 1, 0, 3, 1024, 0, 1, 1, 1026, 34737, 6, 0, 3076, 0, 1, 9001)
MAP = [
    (33550, "d", 3, (30.0, 20.0, 0.0), True),
    (33922, "d", 6, (0, 0, 0, 500_000.0, 4_000_000.0, 0), True),
    (34735, "H", 16, UTM_KEYS, True),
    (34737, "s", 0, b" zon\xe9|", True),
]


@pytest.fixture
def saved(tmp_path):
    def write_and_read(data, **options):
        tifffile.imwrite(tmp_path / "a.tif", data, **options)
        return read_image(tmp_path / "a.tif")

    return write_and_read


def no_data(value):
    return [(42113, "s", 0, str(value), True)]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"byteorder": ">", "rowsperstrip": 7},
        {"bigtiff": True, "tile": (16, 32)},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 7, "byteorder": ">"},
        {"compression": "zstd", "tile": (32, 16)},
    ],
)
@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_storage_makes_no_difference(saved, dtype, storage, planar):
    bands = noise(45, 70, 5, dtype=dtype, top=127)
    data = bands if planar == "contig" else np.moveaxis(bands, 2, 0)
    image = saved(data, photometric="minisblack", planarconfig=planar, **storage)
    assert_pixels(image, bands)
    assert not image.info.is_srgb and image.valid is None and image.planes == 1


def test_jpeg_compression(saved):
    assert_pixels(saved(gradient(48, 64), compression="jpeg", tile=(16, 16)), gradient(48, 64), tolerance=10)


@pytest.mark.parametrize("metadata", [None, {}, {"axes": "ZYX"}])
def test_three_grey_planes_are_not_rgb(saved, metadata):
    planes = noise(3, 10, 11)
    image = saved(planes, photometric="minisblack", metadata=metadata)
    np.testing.assert_array_equal(all_planes(image), planes[..., None])


@pytest.mark.parametrize("flavour", [{"imagej": True}, {"ome": True}, {}])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_axes_follow_the_tags(saved, flavour, compression):
    data = noise(2, 4, 3, 10, 11, dtype=np.uint16)
    image = saved(
        data, photometric="minisblack", compression=compression, metadata={"axes": "TZCYX"}, **flavour
    )
    np.testing.assert_array_equal(all_planes(image), np.moveaxis(data, 2, -1).reshape(8, 10, 11, 3))
    assert image.info.plane_axes == (("time", 2), ("z", 4))
    assert not image.info.is_srgb and image.info.notices == ()


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("CZYX", {"photometric": "minisblack", "ome": True}),
        ("ZYXC", {"photometric": "minisblack"}),
        ("ZCYX", {"photometric": "rgb", "planarconfig": "separate"}),
        ("CZYX", {"photometric": "minisblack", "volumetric": True, "tile": (2, 16, 16)}),
    ],
)
def test_axes_in_other_orders(saved, axes, options):
    expected = noise(5, 20, 21, 3)
    image = saved(
        expected.transpose(["ZYXC".index(axis) for axis in axes]), metadata={"axes": axes}, **options
    )
    np.testing.assert_array_equal(all_planes(image), expected)
    assert image.info.plane_axes == (("z", 5),) and not image.info.is_srgb


@pytest.mark.parametrize("channels", [2, 4, 8])
def test_channels_saved_with_no_word_on_axes(saved, channels):
    data = noise(40, 50, channels, dtype=np.uint16, top=4096) - 1
    image = saved(data)
    assert_pixels(image, data)
    assert image.valid is None and not image.info.is_srgb


def test_one_odd_page_among_many_gets_a_notice(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for index in range(12):
            tiff.write(noise(14 if index == 3 else 10, 11), metadata=None)
    image = read_image(tmp_path / "a.tif")
    assert all_planes(image).shape == (11, 10, 11, 1) and "1 other image " in image.info.notices[0]


def test_an_imagej_stack_with_one_header(saved):
    planes = noise(6, 10, 11)
    image = saved(planes, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    np.testing.assert_array_equal(all_planes(image), planes[..., None])


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_plane_saved_out_of_a_stack_with_its_description(saved, compression):
    description = "ImageJ=1.53\nimages=27\nslices=27\n"
    image = saved(noise(10, 11), description=description, metadata=None, compression=compression)
    assert_pixels(image, noise(10, 11))
    assert image.planes == 1 and "27" in image.info.notices[0]


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_written_one_by_one_are_planes(tmp_path, metadata):
    planes = noise(4, 10, 11)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for index, plane in enumerate(planes):
            tiff.write(plane, metadata=metadata, compression="zlib" if index % 2 else None)
    np.testing.assert_array_equal(all_planes(read_image(tmp_path / "a.tif")), planes[..., None])


def test_each_page_keeps_its_own_palette(tmp_path):
    pages = [Image.fromarray(noise(10, 11, 3, seed=seed)).quantize(9) for seed in range(12)]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    expected = [np.array(page.convert("RGB")) for page in pages]
    np.testing.assert_array_equal(all_planes(read_image(tmp_path / "a.tif")), expected)


@pytest.mark.parametrize("ome", [False, True])
def test_pyramids_and_thumbnails_are_passed_over(tmp_path, ome):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=ome) as tiff:
        if not ome:
            tiff.write(gradient()[::3, ::3], subfiletype=1, metadata=None)
        tiff.write(gradient(), subifds=1, tile=(16, 16), metadata={} if ome else None)
        tiff.write(gradient()[::2, ::2], subfiletype=1, tile=(16, 16), metadata=None)
    image = read_image(tmp_path / "a.tif")
    assert_pixels(image, gradient())
    assert (image.planes, image.info.notices) == (1, ())


def test_ome_series_are_positions_and_odd_ones_get_a_notice(tmp_path):
    data = noise(2, 5, 10, 11)
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as tiff:
        for position in data:
            tiff.write(position, metadata={"axes": "ZYX"})
        tiff.write(noise(7, 9))
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(all_planes(image), data.reshape(10, 10, 11, 1))
    assert image.info.plane_axes == (("position", 2), ("z", 5))
    assert "1 other image " in image.info.notices[0]


def test_one_file_of_an_ome_set_gives_its_own_planes(saved):
    planes = "".join(
        f'<TiffData FirstT="{time}" FirstC="{channel}" IFD="{channel}" PlaneCount="1">'
        f'<UUID FileName="t{time}.tif">urn:uuid:{time}</UUID></TiffData>'
        for time in range(3)
        for channel in range(2)
    )
    xml = (
        '<?xml version="1.0"?>'
        '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:1">'
        '<Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="11" SizeY="10" SizeC="2" '
        f'SizeZ="1" SizeT="3">{planes}</Pixels></Image></OME>'
    )
    image = saved(noise(2, 10, 11), description=xml, metadata=None)
    assert_pixels(image, np.moveaxis(noise(2, 10, 11), 0, -1))
    assert image.planes == 1 and "other files" in image.info.notices[0]


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 12, 16])
def test_min_is_white_and_packed_depths(saved, bits):
    stored = (noise(9, 13, dtype=int, top=1 << 16) % 2**bits).astype(np.uint8 if bits <= 8 else np.uint16)
    image = saved(stored, photometric="miniswhite", bitspersample=bits)
    assert_pixels(image, 2**bits - 1 - stored)
    assert image.info.white_level == (None if bits in (8, 16) else 2**bits - 1)


@pytest.mark.parametrize(
    ("top", "stated", "white"), [(4000, 4095, 4095), (9000, 4095, None), (200, 255, None), (900, 900, None)]
)
def test_max_sample_value_counts_where_it_is_a_depth(saved, top, stated, white):
    image = saved(noise(9, 13, dtype=np.uint16, top=top), extratags=[(281, "H", 1, stated, True)])
    assert image.info.white_level == white


def test_grey_palettes_stay_grey(saved):
    ramp = np.tile(np.arange(256, dtype=np.uint16) * 256, (3, 1))
    assert_pixels(saved(noise(9, 13), colormap=ramp), noise(9, 13))
    assert_pixels(saved(noise(9, 13), colormap=ramp[:, ::-1]), 255 - noise(9, 13))


def test_an_imagej_look_up_table_only_tints(saved):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    assert_pixels(saved(noise(9, 13), colormap=green, imagej=True), noise(9, 13))
    assert saved(noise(9, 13), colormap=green).info.is_srgb


def test_premultiplied_alpha_is_undone(saved):
    alpha = np.arange(0, 65536, 257, dtype=np.uint16).reshape(16, 16, 1)
    image = saved(np.dstack([alpha, alpha // 2, alpha // 4, alpha]), extrasamples=["assocalpha"])
    np.testing.assert_array_equal(image.valid, alpha[..., 0] > 0)
    assert np.abs(image.pixels[image.valid] - np.array([65535, 32767, 16383])).max() < 200


def test_a_fourth_sample_is_alpha_a_band_or_padding(saved):
    data = noise(9, 13, 4)
    data[0, 0, 3] = 0
    image = saved(data, extrasamples=["unassalpha"])
    assert_pixels(image, data[..., :3])
    assert image.valid.sum() == 9 * 13 - 1
    image = saved(data, photometric="rgb", extrasamples=["unspecified"])
    assert_pixels(image, data)
    assert image.valid is None and not image.info.is_srgb
    photoshop = [(34377, "B", 4, b"8BIM", True)]
    image = saved(data, photometric="rgb", extrasamples=["unspecified"], extratags=photoshop)
    assert image.info.is_srgb and image.valid is None and "Photoshop" in image.info.notices[0]
    data[..., 3] = 255
    for extra in ("unspecified", "unassalpha"):
        image = saved(data, photometric="rgb", extrasamples=[extra])
        assert image.info.is_srgb and image.valid is None


@pytest.mark.parametrize("gap", [np.nan, np.inf, -np.inf, -3.4e38, -9999])
def test_one_bad_band_spoils_a_pixel(saved, gap):
    data = noise(9, 13, 3, dtype=np.float32)
    data[2, 3, 1] = gap
    valid = saved(data, photometric="rgb", extratags=no_data(-9999)).valid
    assert np.argwhere(~valid).tolist() == [[2, 3]]


def test_zero_is_no_data_only_in_all_bands(saved):
    data = noise(9, 13, 3)
    data[1, 1, 0] = data[2, 3] = 0
    assert np.argwhere(~saved(data, extratags=no_data(0)).valid).tolist() == [[2, 3]]
    assert saved(data, extratags=no_data(-9984)).valid is None


def test_no_data_in_a_palette(saved):
    classes = noise(9, 13, top=4)
    image = saved(classes, colormap=noise(3, 256, dtype=np.uint16, top=65535), extratags=no_data(2))
    np.testing.assert_array_equal(image.valid, classes != 2)


def test_a_mask_page_marks_no_data(tmp_path):
    mask = noise(40, 60) > 30
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(gradient(), metadata=None)
        tiff.write(mask, photometric="mask", subfiletype=4, metadata=None)
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.valid, mask)
    assert (image.planes, image.info.notices) == (1, ())


@pytest.mark.parametrize(
    "unit", ["um", "micron", "microns", "\\u00B5m", "µm".encode("latin-1"), "μm".encode()]
)
def test_imagej_scale(saved, unit):
    unit = unit.encode() if isinstance(unit, str) else unit
    description = b"ImageJ=1.53\nimages=5\nslices=5\nspacing=2.5\nunit=" + unit + b"\n"
    image = saved(noise(5, 9, 13), description=description, metadata=None, resolution=(2, 4))
    assert (image.pixel_size, image.info.plane_spacing) == (PixelSize(0.25, 0.5, "µm"), 2.5)


@pytest.mark.parametrize(
    "options",
    [
        {"resolution": (300, 300), "resolutionunit": "inch"},
        {"resolution": (72, 72), "imagej": True, "metadata": {"unit": "inch"}},
        {"resolution": (2, 2), "imagej": True, "metadata": {"unit": "pixel"}},
        {"imagej": True},
        {"ome": True},
        {"extratags": [MAP[0], (34735, "H", 8, (1, 1, 0, 1, 1024, 0, 1, 2), True)]},  # in degrees
    ],
)
def test_what_is_not_a_scale(saved, options):
    assert saved(noise(9, 13), **options).pixel_size is None


def test_pixel_size_turns_with_the_image(saved):
    sideways = [(274, "H", 1, 6, True)]
    image = saved(noise(9, 13), imagej=True, resolution=(2, 4), metadata={"unit": "nm"}, extratags=sideways)
    assert image.pixels.shape == (13, 9, 1) and image.pixel_size == PixelSize(0.5, 0.25, "nm")


def test_ome_scale_names_and_depth(saved):
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, "SignificantBits": 12}
    metadata |= {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 2}
    info = saved(noise(5, 2, 9, 13, dtype=np.uint16), ome=True, metadata=metadata).info
    assert (info.pixel_size, info.plane_spacing) == (PixelSize(0.25, 0.5, "µm"), 2)
    assert (info.channel_names, info.white_level) == (("DAPI", "GFP"), 4095)


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        (34682, "[Scan]\r\nPixelWidth=2.5e-08\r\nPixelHeight=2.5e-08\r\n"),
        (34118, "0\r\n0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 25.0 nm\r\n"),
    ],
)
def test_electron_microscope_scale(saved, tag, text):
    assert saved(noise(9, 13), extratags=[(tag, "s", 0, text, True)]).pixel_size == PixelSize(25, 25, "nm")


def test_the_georeference_and_nothing_else_can_be_written_back(saved, tmp_path):
    private = [(315, "s", 0, "Ada", True), (42112, "s", 0, "<GDALMetadata>Ada</GDALMetadata>", True)]
    info = saved(noise(9, 13, 3, dtype=np.uint16), extratags=MAP + private).info
    assert info.pixel_size == PixelSize(20, 30, "m") and not info.is_srgb
    again = saved(noise(9, 13), extratags=info.geo_tags).info
    assert again.geo_tags == info.geo_tags and len(info.geo_tags) == len(MAP)
    written = (tmp_path / "a.tif").read_bytes()
    assert b" zon\xe9|" in written and b"Ada" not in written


def test_camera_raw_is_not_passed_off_as_its_preview(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.nef") as tiff:
        tiff.write(gradient(), subifds=1, subfiletype=1, metadata=None)
        tiff.write(noise(80, 120, dtype=np.uint16), photometric="cfa", metadata=None)
    assert_refused(tmp_path / "a.nef", "RAW")


def test_fax(tmp_path):
    bits = noise(21, 37) > 128
    Image.fromarray(bits).save(tmp_path / "a.tif", compression="group4", exif=exif(3))
    assert_pixels(read_image(tmp_path / "a.tif"), bits[::-1, ::-1].astype(np.uint8))
