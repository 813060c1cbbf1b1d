"""Instrument makers' formats for `benchmarks.reading`: how to write each, and its library's bare read."""

import inspect

import czifile
import imagecodecs
import liffile
import mrcfile
import nd2
import numpy as np
import pydicom
import tifffile
import zarr
from pydicom import encaps, uid
from rsciio import digitalmicrograph

from tests.files.reading import makers


def czi(path):
    if "max_workers" not in inspect.signature(czifile.CziFile.asarray).parameters:
        return czifile.imread(path)
    with czifile.CziFile(path) as file:
        return file.asarray(max_workers=2)


def series(folder):
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda each: each.ImagePositionPatient[2])
    return [each.pixel_array for each in slices]


def slide_tiles(path):
    """The tiles, not yet put together. pydicom's own `pixel_array` takes several times as long."""
    data = pydicom.dcmread(path)
    frames = encaps.generate_frames(data.PixelData, number_of_frames=data.NumberOfFrames)
    return np.stack([imagecodecs.jpeg8_decode(frame) for frame in frames])


def slices(folder):
    return [tifffile.imread(path) for path in sorted(folder.iterdir())]


def cases(photo, photo16):
    """Name, suffix, how to write it, and the libraries that decode it in full."""
    grey, planar = photo16[..., 1].copy(), np.moveaxis(photo16, 2, 0).copy()
    height, width = grey.shape
    corners = [(y, x) for y in range(0, height - 511, 512) for x in range(0, width - 511, 512)]
    volume = np.stack([grey[y : y + 512, x : x + 512] for y, x in corners])
    steps = [(y, x) for y in range(0, height, 900) for x in range(0, width, 900)]

    def czi_of(tiles):
        return lambda path: makers.write_czi(path, tiles)

    def mosaic(code):
        return czi_of(
            [
                makers.czi_tile(photo[y : y + 1000, x : x + 1000].copy(), code, Y=y, X=x, M=at)
                for at, (y, x) in enumerate(steps)
            ]
        )

    def numbered(folder):
        folder.mkdir()
        for at, plane in enumerate(volume):
            tifffile.imwrite(folder / f"{at:03}.tif", plane)

    def dm(path):
        return digitalmicrograph.file_reader(str(path))

    def zarr_level(path):
        return zarr.open_group(path, mode="r")["0"][...]

    jpeg = {"syntax": uid.JPEGBaseline8Bit, "PhotometricInterpretation": "YBR_FULL_422"}
    channels = [("a", 1), ("b", 2), ("c", 3)]
    return [
        ("CZI", "czi", czi_of([makers.czi_tile(grey)]), [czi]),
        ("CZI, 3 channels", "czi", czi_of([makers.czi_tile(planar[c], C=c) for c in range(3)]), [czi]),
        ("CZI, colour mosaic", "czi", mosaic(0), [czi]),
        ("ND2, 3 channels", "nd2", lambda path: makers.write_nd2(path, photo16, "", channels), [nd2.imread]),
        ("ND2, stack", "nd2", lambda path: makers.write_nd2(path, volume[..., None], "Z"), [nd2.imread]),
        ("LIF", "lif", lambda path: makers.write_lif(path, {"a": ("YX", grey)}), [liffile.imread]),
        (
            "LIF, 3 channels",
            "lif",
            lambda path: makers.write_lif(path, {"a": ("CYX", planar)}),
            [liffile.imread],
        ),
        ("MRC", "mrc", lambda path: makers.write_mrc(path, grey), [mrcfile.read]),
        ("MRC, volume", "mrc", lambda path: makers.write_mrc(path, volume), [mrcfile.read]),
        ("DM4", "dm4", lambda path: makers.write_dm(path, [makers.dm_image(grey)]), [dm]),
        (
            "OME-Zarr, 3 channels",
            "zarr",
            lambda path: makers.write_zarr(path, planar, "cyx", chunks=(1, 1024, 1024)),
            [zarr_level],
        ),
        (
            "DICOM slide, JPEG",
            "dcm",
            lambda path: makers.write_slide(path, photo, 256, **jpeg),
            [slide_tiles],
        ),
        ("DICOM series", "series", lambda path: makers.write_series(path, volume[:100]), [series]),
        ("numbered TIFF slices", "slices", numbered, [slices]),
    ]


def real_files(data):
    """Small ones, whose time goes on their metadata."""
    folder = data / "instruments"
    return [
        ("CZI, real", folder / "czi/s_1_t_1_c_1_z_1.czi", [czi]),
        ("ND2, real", folder / "nd2/cluster.nd2", [nd2.imread]),
        ("LIF, real", folder / "lif/LeicaLASX_wavelength-sweep_example.lif", [liffile.imread]),
        ("MRC, real", folder / "mrc/HAADFscan.mrc", [mrcfile.read]),
        (
            "DM3, real",
            folder / "gatan/test_dm_image_um_unit.dm3",
            [lambda path: digitalmicrograph.file_reader(str(path))],
        ),
    ]
