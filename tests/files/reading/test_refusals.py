"""Files that cannot be read get one sentence naming the cause."""

import gzip
import struct
from io import BytesIO

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import InputError, read_image

from .helpers import all_planes, assert_refused, heic, noise


def pillow(kind, frames=1, **options):
    first, *rest = map(Image.fromarray, noise(frames, 64, 64, 3))
    if rest:
        options.update(save_all=True, append_images=rest)
    first.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def written(write, *arguments, **options):
    write(file := BytesIO(), *arguments, **options)
    return file.getvalue()


def nifti():
    return nibabel.Nifti1Image(noise(20, 20, 20), np.eye(4)).to_bytes()


WHOLE = {
    **{
        kind: lambda kind=kind: pillow(kind) for kind in ("png", "jpeg", "webp", "avif", "bmp", "gif", "tiff")
    },
    **{
        f"{kind} frames": lambda kind=kind: pillow(kind, 4) for kind in ("png", "webp", "avif", "gif", "tiff")
    },
    "progressive": lambda: pillow("jpeg", progressive=True),
    "jpeg with a thumbnail": lambda: pillow("jpeg", comment=b"\xff\xd8\xff\xd9"),
    "libtiff": lambda: pillow("tiff", 4, compression="tiff_lzw"),
    "tiled": lambda: written(tifffile.imwrite, noise(64, 64, 3), tile=(16, 16), compression="jpeg"),
    "imagej": lambda: written(tifffile.imwrite, noise(5, 64, 64), imagej=True),
    "ome": lambda: written(tifffile.imwrite, noise(5, 64, 64), ome=True),
    "heic": heic,
    "npy": lambda: written(np.save, noise(5, 64, 64)),
    "nifti": nifti,
    "gzipped nifti": lambda: gzip.compress(nifti()),
}


@pytest.mark.parametrize("kind", WHOLE)
@pytest.mark.parametrize("kept", [0.06, 0.3, 0.6, 0.9])
def test_cut_files(tmp_path, kind, kept):
    whole = WHOLE[kind]()
    (tmp_path / "a").write_bytes(whole[: int(kept * len(whole))])
    assert_refused(tmp_path / "a", "cut short")


@pytest.mark.parametrize("kind", WHOLE)
@pytest.mark.parametrize("lost", [1, 5, 20, 200])
def test_a_file_that_has_lost_its_last_bytes_is_whole_or_refused(tmp_path, kind, lost):
    whole = WHOLE[kind]()
    (tmp_path / "whole").write_bytes(whole)
    (tmp_path / "cut").write_bytes(whole[:-lost])
    try:
        planes = all_planes(read_image(tmp_path / "cut"))
    except InputError:
        assert_refused(tmp_path / "cut", "cut short")
    else:
        np.testing.assert_array_equal(planes, all_planes(read_image(tmp_path / "whole")))


def test_a_heic_is_held_to_the_length_that_it_declares(tmp_path):
    whole = heic()
    start = whole.index(b"mdat") - 4
    (tmp_path / "a").write_bytes(
        patched(whole, start, ">I", len(whole) - start + 800)
    )  # as with further tiles
    assert_refused(tmp_path / "a", "is cut short")


def test_a_tiff_that_has_lost_only_its_palette(tmp_path):
    Image.fromarray(noise(64, 64, 3)).quantize().save(tmp_path / "a.tif", compression="tiff_lzw")
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-500])
    assert_refused(tmp_path / "a.tif", "cut short")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"BMW price list for the year", "not an image"),
        (b"<!DOCTYPE html><html></html>", "not an image"),
        (b"%PDF-1.7", "PDF"),
        (gzip.compress(bytes(1000), mtime=0), "gzip archive"),
    ],
)
def test_files_that_are_no_images(tmp_path, content, cause):
    (tmp_path / "a.png").write_bytes(content)
    assert_refused(tmp_path / "a.png", cause)


def test_missing_files_and_folders(tmp_path):
    assert_refused(tmp_path / "a.png", "does not exist")
    assert_refused(tmp_path, "is a folder")


def patched(data, start, layout, *values):
    data = bytearray(data)
    struct.pack_into(layout, data, start, *values)
    return data


def huge_jpeg():
    data = pillow("jpeg")
    return patched(data, data.index(b"\xff\xc0") + 5, ">HH", 60000, 60000)


def huge_tiff(side):
    file = BytesIO(written(tifffile.imwrite, noise(8, 8), compression="zlib", metadata=None))
    with tifffile.TiffFile(file) as tiff:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages.first.tags[name].overwrite(side)
    return file.getvalue()


HUGE = {
    "png": lambda: patched(imagecodecs.png_encode(noise(8, 8)), 16, ">II", 60000, 60000),
    "jpeg": huge_jpeg,
    "gif": lambda: patched(pillow("gif"), 6, "<HH", 60000, 60000),
    "bmp": lambda: patched(pillow("bmp"), 18, "<ii", 60000, 60000),
    "webp": lambda: patched(pillow("webp", 2), 24, "<HxH", 60000, 60000),
    "tiff in one strip": lambda: huge_tiff(60000),
    "tiff": lambda: huge_tiff(4_000_000),
    "nifti": lambda: patched(nifti(), 42, "<hh", 30000, 30000),
    "gzipped nifti": lambda: gzip.compress(patched(nifti(), 42, "<hhh", 3000, 3000, 3000)),
    "npy": lambda: written(
        np.lib.format.write_array_header_1_0,
        {"descr": "|u1", "fortran_order": False, "shape": (60000, 60000)},
    ),
}


@pytest.mark.parametrize("kind", HUGE)
def test_sizes_past_the_limits(tmp_path, kind):
    (tmp_path / "a").write_bytes(HUGE[kind]())
    assert_refused(tmp_path / "a", "too large")
