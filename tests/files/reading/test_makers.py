"""Instrument makers' formats give their pixels, channels, planes and scale."""

import gzip
import json
import pickle
import shutil
import struct
import subprocess
import sys
from itertools import product

import imagecodecs
import numpy as np
import pytest
import tifffile
from pydicom import uid

from fcm_seg import InputError, PixelSize, Window, list_images, read_image
from fcm_seg.files.reading import czi, faults
from fcm_seg.files.reading.planes import interleaved

from . import makers
from .helpers import all_planes, assert_pixels, assert_refused, gradient, noise
from .makers import (
    czi_tile,
    dm_image,
    write_czi,
    write_dm,
    write_lif,
    write_mrc,
    write_nd2,
    write_slide,
    write_zarr,
)

HALF_MICRON = PixelSize(0.5, 0.5, "µm")
FILM = noise(2, 3, 20, 30, 2, dtype=np.uint16, top=4000)  # time, z, y, x, channel
GREEN, MAGENTA = (0, 255, 0), (255, 0, 255)


def czi_film(path, compression=0):
    tiles = [czi_tile(FILM[t, z, ..., c], compression, T=t, Z=z, C=c) for t, z, c in np.ndindex(2, 3, 2)]
    return write_czi(path, tiles[::-1], [("Green", "#FF00FF00"), ("Magenta", "#FF00FF")])


def zarr_film(path, version, **options):
    channels = [("Green", "00FF00"), ("Magenta", "ff00ff")]
    return write_zarr(path, np.moveaxis(FILM, 4, 1), "tczyx", version, 2, channels, **options)


def nd2_film(path, **options):
    return write_nd2(path, FILM, "TZ", [("Green", 0x00FF00), ("Magenta", 0xFF00FF)], **options)


FILMS = {
    "czi": czi_film,
    "czi, zstd": lambda path: czi_film(path, 5),
    "czi, zstd of split bytes": lambda path: czi_film(path, 6),
    "czi, jpeg xr": lambda path: czi_film(path, 4),
    "lif": lambda path: write_lif(path, {"a": ("TZCYX", np.moveaxis(FILM, 4, 2).copy())}),
    "lif, by channel": lambda path: write_lif(path, {"a": ("TCZYX", np.moveaxis(FILM, 4, 1).copy())}),
    "nd2": nd2_film,
    "nd2, compressed": lambda path: nd2_film(path, compressed=True),
    "zarr 0.4": lambda path: zarr_film(path, "0.4", chunks=(1, 1, 2, 16, 16)),
    "zarr 0.5, sharded": lambda path: zarr_film(
        path, "0.5", chunks=(1, 1, 1, 8, 8), shards=(1, 1, 3, 16, 16)
    ),
}
FILES = {
    **{kind: write for kind, write in FILMS.items() if "zarr" not in kind},
    "mrc": lambda path: write_mrc(path, FILM[0, ..., 0]),
    "dm3": lambda path: write_dm(path, [dm_image(FILM[0, ..., 0])], 3),
    "dm4": lambda path: write_dm(path, [dm_image(FILM[0, ..., 0])]),
    "slide": lambda path: write_slide(path, noise(40, 60, 3)),
    "jpeg slide": lambda path: write_slide(path, noise(40, 60, 3), syntax=uid.JPEGBaseline8Bit),
}


@pytest.mark.parametrize("kind", FILMS)
def test_channels_planes_and_scale(tmp_path, kind):
    image = read_image(FILMS[kind](tmp_path / "a"))
    info = image.info
    np.testing.assert_array_equal(all_planes(image), FILM.reshape(6, 20, 30, 2))
    assert_pixels(image.at(4), FILM[1, 1])
    assert info.plane_axes == (("time", 2), ("z", 3)) and (info.pixel_size, info.plane_spacing) == (
        HALF_MICRON,
        2,
    )
    assert (info.channel_names, info.channel_colours) == (("Green", "Magenta"), (GREEN, MAGENTA))
    assert image.valid is None and not info.is_srgb and not info.notices and info.path == tmp_path / "a"
    copy = pickle.loads(pickle.dumps(image.source))
    np.testing.assert_array_equal(copy.read(5, info.window).pixels, FILM[1, 2])


@pytest.mark.parametrize("kind", [kind for kind in {**FILMS, **FILES} if kind != "nd2, compressed"])
def test_planes_beyond_memory_are_read_by_windows(tmp_path, monkeypatch, kind):
    path = {**FILMS, **FILES}[kind](tmp_path / "a")
    whole = read_image(path)
    monkeypatch.setattr(faults, "MAX_PIXELS", 300)
    lazy, window = read_image(path).at(whole.planes - 1), Window(3, 7, 19, 28)
    assert lazy.is_lazy
    np.testing.assert_array_equal(lazy.read(window).pixels, whole.at(lazy.plane).pixels[window.slices()])


@pytest.mark.parametrize(("kind", "kept"), [*product(FILES, [0.06, 0.3, 0.6, 0.9])])
@pytest.mark.filterwarnings("ignore:End of file")
def test_cut_files(tmp_path, kind, kept):
    whole = FILES[kind](tmp_path / "a").read_bytes()
    (tmp_path / "b").write_bytes(whole[: int(kept * len(whole))])
    assert_refused(tmp_path / "b", "cut short")


@pytest.mark.parametrize(
    "write",
    [
        lambda path, rgb: write_czi(path, [czi_tile(rgb)]),
        lambda path, rgb: write_czi(path, [czi_tile(rgb, 4)]),
        lambda path, rgb: write_lif(path, {"a": ("YXS", rgb[..., ::-1].copy())}),
        lambda path, rgb: write_nd2(path, rgb[..., ::-1].copy()),
        lambda path, rgb: write_dm(
            path, [dm_image(rgb[..., [2, 1, 0, 0]].copy().view("u4")[..., 0], code=23)]
        ),
    ],
)
def test_colour_cameras(tmp_path, write):
    image = read_image(write(tmp_path / "a", gradient()))
    assert_pixels(image, gradient())
    assert image.info.is_srgb and image.valid is None


def mosaic(path):
    """Three tiles of four that overlap, and a level of half the size."""
    whole = noise(36, 36)
    corners = [(0, 0), (0, 16), (16, 0)]
    tiles = [
        czi_tile(whole[y : y + 20, x : x + 20].copy(), Y=y - 500, X=x + 70, M=m)
        for m, (y, x) in enumerate(corners)
    ]
    tiles[0][0][16:] = tiles[0][0][:, 16:] = 0  # hidden under the later ones
    level = czi_tile(whole[::2, ::2], size=(36, 36), Y=-500, X=70)
    return write_czi(path, [level, *tiles[::-1]]), whole


def test_a_mosaic_has_no_data_where_it_has_no_tile(tmp_path):
    path, whole = mosaic(tmp_path / "a.czi")
    image, expected = read_image(path), np.ones((36, 36), bool)
    expected[20:, 20:] = False
    np.testing.assert_array_equal(image.valid, expected)
    np.testing.assert_array_equal(image.pixels[expected, 0], whole[expected])


def test_pyramids_are_offered(tmp_path, monkeypatch):
    czi, whole = mosaic(tmp_path / "a.czi")
    write_slide(tmp_path / "slide" / "small", whole[::2, ::2, None].repeat(3, 2))
    write_slide(tmp_path / "slide" / "label", noise(20, 20, 3), kind="LABEL")
    slide = write_slide(tmp_path / "slide" / "full", whole[..., None].repeat(3, 2))
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    for path in (czi, slide, slide.parent, write_zarr(tmp_path / "a.zarr", whole, "yx", levels=2)):
        (level,) = read_image(path).source.pyramid()
        np.testing.assert_array_equal(level.read(0, level.info.window).pixels[..., 0], whole[::2, ::2])


def plate(folder, version="0.4"):
    wells = {"B/03": FILM[0, :2], "C/10": FILM[0, 2:]}
    makers.zarr_group(folder, {"plate": {"wells": [{"path": well} for well in wells]}}, version)
    for well, fields in wells.items():
        makers.zarr_group(
            folder / well, {"well": {"images": [{"path": str(at)} for at in range(len(fields))]}}, version
        )
        for at, field in enumerate(fields):
            write_zarr(folder / well / str(at), np.moveaxis(field, 2, 0), "cyx", version)
    return folder


def converted(folder):
    for at in range(3):
        write_zarr(folder / str(at), np.moveaxis(FILM[0, at], 2, 0), "cyx")
    return makers.zarr_group(folder, {"bioformats2raw.layout": 3})


def czi_scenes(path):
    tiles = [czi_tile(FILM[0, s, ..., c], X=900 * s, S=s, C=c) for s, c in np.ndindex(3, 2)]
    return write_czi(path, tiles, scenes=["P1", "P1", "a/b:c"])


@pytest.mark.parametrize(
    ("write", "names"),
    [
        (czi_scenes, ["P1 (1)", "P1 (2)", "a - b c"]),
        (lambda path: write_nd2(path, FILM[0], "P", [("a", 1), ("b", 2)]), ["Well 1", "Well 2", "Well 3"]),
        (
            lambda path: write_lif(path, {"7": ("YXC", FILM[0, 0]), "Scan": ("MYXC", FILM[0, 1:])}),
            ["Image 7", "Scan tile 1", "Scan tile 2"],
        ),
        (plate, ["B03 field 1", "B03 field 2", "C10"]),
        (lambda path: plate(path, "0.5"), ["B03 field 1", "B03 field 2", "C10"]),
        (converted, ["Image 1", "Image 2", "Image 3"]),
    ],
)
def test_choosing_among_several_images(tmp_path, write, names):
    path = write(tmp_path / "a")
    listed = list_images(path)
    assert [each.name for each in listed] == names
    for index, each in enumerate(listed):
        ways = read_image(each.path), read_image(path, image=index), read_image(path, image=each.name.upper())
        for image in (*ways, read_image(f"{path}#{index + 1}")):
            assert_pixels(image, FILM[0, index])
            assert image.info.path == each.path and not image.info.notices
    first = read_image(path)
    assert first.info.path == listed[0].path and "one of 3 images" in first.info.notices[0]
    assert_refused(tmp_path / "a#other", "choose among")
    with pytest.raises(InputError, match="no image 3"):
        read_image(path, image=3)


def test_a_file_may_have_the_mark_in_its_name(tmp_path):
    czi_film(tmp_path / "a")
    assert read_image(write_mrc(tmp_path / "a#1", FILM[0, 0, ..., 0])).planes == 1


def test_an_acquisition_that_was_stopped(tmp_path):
    frames = noise(3, 2, 4, 8, 8, 1)
    image = read_image(write_nd2(tmp_path / "a.nd2", frames, "TPZ", recorded=22), image=1)
    np.testing.assert_array_equal(all_planes(image), frames[:2, 1].reshape(8, 8, 8, 1))
    assert "8 of 12 planes" in image.info.notices[0] and image.info.frame_interval == (250, "ms")


def test_lif_channels_are_named_after_their_dyes(tmp_path):
    settings = "".join(
        f'<ATLConfocalSettingDefinition><DetectorList><Detector Channel="{at}" IsActive="1"/>'
        f'<Detector Channel="3" IsActive="0"/></DetectorList><Spectro><MultiBand Channel="{at}" '
        f'DyeName="Leica/{dye}"/></Spectro></ATLConfocalSettingDefinition>'
        for at, dye in ((2, "EGFP"), (1, "DAPI"))
    )
    extra = f"<LDM_Block_Sequential_List>{settings}</LDM_Block_Sequential_List>"
    info = read_image(write_lif(tmp_path / "a.lif", {"a": ("YXC", FILM[0, 0])}, extra)).info
    assert info.channel_names == ("EGFP", "DAPI") and info.white_level == 4095


def test_mrc_volumes_and_stacks(tmp_path):
    values = noise(4, 6, 8, dtype=np.float32)
    volume = read_image(write_mrc(tmp_path / "a.mrc", values.astype(">f4"), voxel=(20, 30, 50)))
    np.testing.assert_array_equal(all_planes(volume)[..., 0], values)
    assert (volume.pixel_size, volume.info.plane_spacing) == (PixelSize(3, 2, "nm"), 5)
    tilts = read_image(write_mrc(tmp_path / "b.mrc", values, voxel=1, is_stack=True)).info
    assert (tilts.plane_axes, tilts.pixel_size, tilts.plane_spacing) == ((("frame", 4),), None, None)


@pytest.mark.parametrize(("flags", "expected"), [(0, 200), (1, -56), (None, -56)])
def test_imod_says_whether_its_bytes_are_signed(tmp_path, flags, expected):
    data = bytearray(write_mrc(tmp_path / "a.rec", np.full((4, 4), -56, np.int8)).read_bytes())
    if flags is not None:
        struct.pack_into("<ii", data, 152, 1146047817, flags)
    (tmp_path / "a.rec").write_bytes(data)
    assert read_image(tmp_path / "a.rec").pixels.max() == expected


@pytest.mark.parametrize("version", [3, 4])
def test_gatan_images(tmp_path, version):
    values = noise(3, 6, 8, dtype=np.int16)
    images = [
        dm_image(values, [(2.0, "nm"), (2.0, "nm"), (0.01, "µm")], "Slices"),
        dm_image(values[0], [(0.1, "1/nm")] * 2, "Diffraction"),
    ]
    volume = read_image(path := write_dm(tmp_path / "a", images, version), image="Slices")
    np.testing.assert_array_equal(all_planes(volume)[..., 0], values)
    assert (volume.pixel_size, volume.info.plane_spacing) == (PixelSize(2, 2, "nm"), 10)
    assert read_image(path, image=1).pixel_size is None


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_a_gatan_time_series_is_no_volume(tmp_path, unit):
    film = dm_image(noise(3, 6, 8, dtype=np.int16), [(2.0, "nm"), (2.0, "nm"), (40.0, unit)])
    info = read_image(write_dm(tmp_path / "a", [film])).info
    assert (info.plane_axes, info.plane_spacing, info.frame_interval) == ((("time", 3),), None, (40, unit))


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: write_mrc(path, np.ones((4, 4), np.complex64)), "complex"),
        (lambda path: write_czi(path, [czi_tile(noise(4, 4))], pixel_type=10), "complex"),
        (lambda path: write_czi(path, [czi_tile(noise(4, 4), 100)]), "compressed in a way"),
        (lambda path: write_zarr(path, np.ones((4, 4), np.complex64), "yx"), "complex"),
        (lambda path: makers.zarr_group(path, {}), "holds no OME-Zarr image"),
        (lambda path: write_dm(path, [dm_image(np.ones((4, 4), np.complex64))]), "complex"),
        (lambda path: write_dm(path, [dm_image(noise(9), [(1.0, "eV")])]), "a spectrum"),
        (lambda path: write_dm(path, [dm_image(noise(4, 4, 4, 4))]), "4D-STEM"),
        (
            lambda path: write_dm(
                path, [dm_image(noise(9, 4, 4), **{"Meta Data": {"Format": "Spectrum image"}})]
            ),
            "a spectrum image",
        ),
    ],
)
def test_data_that_is_no_image_is_refused_by_name(tmp_path, write, cause):
    assert_refused(write(tmp_path / "a"), cause)


def test_sizes_past_the_limits(tmp_path):
    far = write_czi(tmp_path / "a.czi", [czi_tile(noise(4, 4), X=at, Y=at, M=at) for at in (0, 10**6)])
    many = write_czi(tmp_path / "b.czi", [czi_tile(noise(1, 1), C=at) for at in range(1025)])
    mrc = write_mrc(tmp_path / "a.mrc", noise(4, 4))
    mrc.write_bytes(struct.pack("<3i", 4, 4, 2 * 10**6) + mrc.read_bytes()[12:])
    zarr = write_zarr(tmp_path / "a.zarr", noise(4, 4), "yx")
    described = json.loads((zarr / "0/.zarray").read_text())
    (zarr / "0/.zarray").write_text(json.dumps(described | {"shape": [10**6, 10**6]}))
    slide = write_slide(tmp_path / "a.dcm", noise(16, 16, 3))
    slide.write_bytes(slide.read_bytes().replace(b"UL\4\0\x10\0\0\0", b"UL\4\0\0\0\0\x10"))
    for path in (far, many, mrc, zarr, slide):
        assert_refused(path, "too large")


def test_damaged_zarr_folders(tmp_path):
    folder = write_zarr(tmp_path / "a.zarr", noise(40, 40), "yx")
    (folder / "0/0.0").write_bytes((folder / "0/0.0").read_bytes()[:50])
    assert_refused(folder, "damaged or cut short")
    shutil.rmtree(folder / "0")
    assert_refused(folder, "its array 0 is missing")
    assert_refused(
        makers.zarr_group(tmp_path / "b", {"plate": {"wells": [{"path": "../a.zarr"}]}}), "outside"
    )


def test_a_refusal_names_the_extra(tmp_path, monkeypatch):
    paths = {
        "zarr": write_zarr(tmp_path / "a.zarr", noise(4, 4), "yx"),
        "gatan": FILES["dm4"](tmp_path / "a"),
    }
    for module in ("zarr", "rsciio.digitalmicrograph._api"):
        monkeypatch.setitem(sys.modules, module, None)
    for extra, path in paths.items():
        assert_refused(path, rf"pip install .*\[{extra}\]")


def test_a_format_imports_only_its_own_library(tmp_path):
    FILES["mrc"](tmp_path / "a.mrc")
    code = (
        "import sys; from fcm_seg import read_image; read_image('a.mrc');"
        "print({'czifile', 'liffile', 'mrcfile', 'nd2', 'pydicom', 'rsciio', 'zarr'} & set(sys.modules))"
    )
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.strip(), run.stderr) == ("{'mrcfile'}", "")


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({}, 0),
        ({"syntax": uid.JPEG2000Lossless}, 0),
        ({"syntax": uid.JPEGBaseline8Bit, "PhotometricInterpretation": "YBR_FULL_422"}, 6),
    ],
)
def test_a_slide_is_one_picture_without_its_padding(tmp_path, options, tolerance):
    image = read_image(write_slide(tmp_path / "a.dcm", gradient(), **options))
    assert_pixels(image, gradient(), tolerance)
    assert (image.planes, image.valid, image.pixel_size, image.info.is_srgb) == (1, None, HALF_MICRON, True)


def test_a_sparse_slide_has_no_data_where_it_was_not_scanned(tmp_path):
    image = read_image(write_slide(tmp_path / "a.dcm", gradient(), skipped=[(16, 32)]))
    assert not image.valid[16:32, 32:48].any() and image.valid.sum() == 40 * 60 - 256
    np.testing.assert_array_equal(image.pixels[image.valid], gradient()[image.valid])


def test_a_slide_of_optical_paths_and_focal_planes(tmp_path):
    tiles = noise(2, 3, 2, 8, 8)  # path, focus, tile
    layout = {"TotalPixelMatrixRows": 8, "TotalPixelMatrixColumns": 16, "TotalPixelMatrixFocalPlanes": 3}
    image = read_image(
        makers.write_dicom(tmp_path / "a", tiles.reshape(12, 8, 8), NumberOfOpticalPaths=2, **layout)
    )
    np.testing.assert_array_equal(all_planes(image), tiles.transpose(1, 3, 2, 4, 0).reshape(3, 8, 16, 2))


def test_a_slide_that_is_spread_over_files(tmp_path):
    tiles = noise(4, 8, 8)
    layout = {"TotalPixelMatrixRows": 32, "TotalPixelMatrixColumns": 8, "ConcatenationUID": "1.2"}
    for name, start in (("b", 0), ("a", 2)):
        makers.write_dicom(
            tmp_path / name, tiles[start : start + 2], ConcatenationFrameOffsetNumber=start, **layout
        )
    assert_pixels(read_image(tmp_path / "a"), tiles.reshape(32, 8))
    assert_pixels(read_image(tmp_path), tiles.reshape(32, 8))
    (tmp_path / "b").unlink()
    assert_refused(tmp_path / "a", "only 2 of its slide's 4 tiles")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.oib", b"\xd0\xcf\x11\xe0", "Olympus FluoView"),
        ("a.ims", b"\x89HDF", "Imaris"),
        ("a", b"\x89HDF", "HDF5"),
        ("a", b"NRRD0004", "NRRD"),
        ("a.vsi", b"II*\0", "Olympus VSI"),
        ("a.mrxs", b"\xff\xd8\xff", "MIRAX"),
        ("a.zarr.zip", b"PK\3\4", "zipped OME-Zarr"),
    ],
)
def test_formats_that_are_not_read_are_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content + bytes(500))
    assert_refused(tmp_path / name, f"{cause}.* cannot be opened")


@pytest.mark.parametrize("dtype", ["u2", ">u2", "f4"])
def test_large_planes_are_interleaved_alike(dtype):
    channels = noise(3, 1200, 1201, dtype=dtype)
    np.testing.assert_array_equal(interleaved(list(channels)), np.moveaxis(channels, 0, 2))


def test_each_series_of_an_ome_tiff_is_an_image(tmp_path):
    images = {"C:\\Users\\me\\A1": noise(3, 20, 30), "A2": noise(3, 20, 30, seed=1), "Close": noise(1, 4, 5)}
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for at, (name, pixels) in enumerate((images | {"label image": noise(1, 9, 9)}).items()):
            metadata = {"Name": name, "axes": "ZYX", "PhysicalSizeX": 1 + at // 2}
            tiff.write(pixels, photometric="minisblack", metadata=metadata)
    listed = list_images(path)
    assert [each.name for each in listed] == ["A1", "A2", "Close"] and listed[
        0
    ].summary == "30 × 20, 3 slices"
    for each, pixels, width in zip(listed, images.values(), (1, 1, 2), strict=True):
        np.testing.assert_array_equal(all_planes(image := read_image(each.path))[..., 0], pixels)
        assert image.pixel_size.width == width
    assert read_image(path).info.plane_axes == (("position", 2), ("z", 3))


def test_pages_of_other_sizes_are_images_unless_they_are_previews(tmp_path):
    for pixels in (noise(60, 90), noise(40, 60, 3), noise(60, 90), noise(6, 7)):
        tifffile.imwrite(path := tmp_path / "a.tif", pixels, append=True, metadata=None)
    assert [each.path for each in list_images(path)] == [path]
    tifffile.imwrite(path, noise(50, 50), append=True, metadata=None)
    assert [each.summary for each in list_images(path)] == ["90 × 60, 2 planes", "50 × 50"]
    assert_pixels(read_image(path, image=1), noise(50, 50))


@pytest.mark.parametrize("name", ["well#4.png", "well#3@home.png", ".#a.png"])
def test_a_missing_file_is_no_image_of_the_folder_beside_it(tmp_path, name):
    (tmp_path / "well").mkdir()
    assert_refused(tmp_path / name, "does not exist in")


@pytest.mark.parametrize("name", ["Day 1/Series001", "#3 @ 37 °C", "a: " + "long name " * 9])
def test_an_image_is_found_by_the_name_that_its_maker_shows(tmp_path, name):
    tiles = [czi_tile(FILM[0, at, ..., 0], S=at) for at in range(2)]
    path = write_czi(tmp_path / "run#2@lab.czi", tiles, scenes=["first", name])
    image = read_image(path, image=name)
    np.testing.assert_array_equal(image.pixels, FILM[0, 1, ..., :1])
    assert image.info.path == list_images(path)[1].path


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("stamp", [bytes(8), b"MAP DA\0\0", b"MAP \x11\x11\0\0"])
def test_mrc_with_any_machine_stamp(tmp_path, order, stamp):
    values = FILM[0, ..., 0].astype(f"{order}i2")
    data = bytearray(write_mrc(tmp_path / "a.mrc", values).read_bytes())
    data[208:216] = stamp
    (tmp_path / "a.mrc").write_bytes(data)
    np.testing.assert_array_equal(all_planes(read_image(tmp_path / "a.mrc"))[..., 0], values)


def test_mrc_that_is_packed_or_has_a_wrong_extended_header(tmp_path):
    data = write_mrc(tmp_path / "a.mrc", FILM[0, ..., 0]).read_bytes()
    (tmp_path / "a.map.gz").write_bytes(gzip.compress(data))
    assert_refused(tmp_path / "a.map.gz", "compressed MRC")
    for size, cause in ((-8, "damaged"), (2**31 - 1, "cut short")):
        (path := tmp_path / f"{size}.mrc").write_bytes(data[:92] + struct.pack("<i", size) + data[96:])
        assert_refused(path, cause)


@pytest.mark.parametrize("inner", ["", "<Scaling><Items>wrong</Items></Scaling>"])
def test_czi_settings_do_not_stand_in_for_its_scale(tmp_path, monkeypatch, inner):
    read = czi.read_directory

    def with_settings(path):
        subblocks, xml, notices = read(path)
        return subblocks, xml.replace("<Metadata>", f"<Metadata><Experiment>{inner}</Experiment>"), notices

    monkeypatch.setattr(czi, "read_directory", with_settings)
    image = read_image(czi_film(tmp_path / "a.czi"))
    assert image.pixel_size == HALF_MICRON and not image.info.notices


def test_czi_decodes_no_tile_that_another_hides(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    pixels, decode, decoded = noise(8, 1100), imagecodecs.zstd_decode, []
    tiles = [czi_tile(pixels[:, left : left + 600], 5, X=left, M=left) for left in (0, 500)]
    image = read_image(write_czi(tmp_path / "a.czi", tiles))
    stored = czi.czi_members(image.info.path)[0].open()
    monkeypatch.setattr(imagecodecs, "zstd_decode", lambda *a, **k: decoded.append(1) or decode(*a, **k))
    np.testing.assert_array_equal(
        stored.decode(0, Window(0, 512, 8, 1024)).pixels[..., 0], pixels[:, 512:1024]
    )
    assert len(decoded) == 1


@pytest.mark.parametrize("compressed", [False, True])
def test_a_frame_that_an_nd2_lacks_is_no_data_and_a_black_one_counts(tmp_path, compressed):
    frames = FILM[0, ..., :1].copy()
    frames[2] = 0
    path = write_nd2(tmp_path / "a.nd2", frames, "Z", compressed=compressed)
    path.write_bytes(path.read_bytes().replace(b"ImageDataSeq|1!", b"OtherDataSeq|1!"))
    image = read_image(path)
    assert image.valid is None and not image.at(1).valid.any() and image.at(2).valid is None
