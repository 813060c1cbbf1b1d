"""Every file under FCM_SEG_FORMATS against another reader, and through `segment`."""

import os
from io import BytesIO
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pillow_heif
import pydicom
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from fcm_seg import InputError, read_image, segment
from fcm_seg.files.reading import IMAGE_SUFFIXES
from fcm_seg.files.reading.nifti import to_voxel_order

from .helpers import all_planes

FOLDER = os.environ.get("FCM_SEG_FORMATS")
FILES = sorted(Path(FOLDER).rglob("*")) if FOLDER else []
FILES = [path for path in FILES if path.name.lower().endswith(IMAGE_SUFFIXES)]
pytestmark = [
    pytest.mark.skipif(not FOLDER, reason="FCM_SEG_FORMATS names no folder"),
    pytest.mark.parametrize("path", FILES, ids=lambda path: path.name),
]


def test_equals_another_reader(path):
    image = read_image(path)
    is_photograph = image.info.is_srgb and image.info.dtype == np.uint8
    if ".nii" in path.suffixes:
        volume = nibabel.load(path)
        voxels = to_voxel_order(all_planes(image)[..., 0], image.info)
        np.testing.assert_allclose(voxels, volume.get_fdata(), rtol=1e-6)
        np.testing.assert_allclose(image.info.affine, volume.affine)
    elif path.suffix == ".dcm":
        check_dicom(path, image)
    elif path.suffix.startswith(".tif") and (not is_photograph or image.info.geo_tags):
        check_with_libtiff(path, image)
    else:
        check_with_pillow(path, image)


def test_segments(path):
    image = read_image(path)
    valid = np.ones(image.pixels.shape[:2], bool) if image.valid is None else image.valid
    if not valid.any():
        with pytest.raises(InputError):
            segment(image, 3)
    else:
        np.testing.assert_array_equal(segment(image, 3).labels > 0, valid)


def check_dicom(path, image):
    data = pydicom.dcmread(path)
    expected = pydicom.pixels.apply_modality_lut(data.pixel_array, data)
    if data.PhotometricInterpretation == "PALETTE COLOR":
        expected = pydicom.pixels.apply_color_lut(expected, data)
    if data.PhotometricInterpretation == "MONOCHROME1":
        expected = 2**data.BitsStored - 1 - expected
    np.testing.assert_array_equal(all_planes(image).squeeze(), expected)


def check_with_libtiff(path, image):
    """The pixels come from libtiff; only their arrangement is taken from tifffile."""
    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        count = series.size // page.size
    pages = [imagecodecs.tiff_decode(path.read_bytes(), index=index) for index in range(count)]
    expected = np.stack(pages)[..., : page.samplesperpixel] if page.photometric == 6 else np.stack(pages)
    channel_axes = [index for index, axis in enumerate(series.axes) if axis in "CS"]
    expected = np.moveaxis(expected.reshape(series.shape), channel_axes, range(-len(channel_axes), 0))
    expected = expected.reshape(image.planes, *image.pixels.shape[:2], -1).astype(float)
    valid = (np.abs(expected[0]) < 3e38).all(axis=-1)
    if 42113 in page.tags:
        valid &= (expected[0] != float(page.tags[42113].value)).any(axis=-1)
    if any(page.extrasamples):
        expected, alpha = expected[..., :-1], expected[..., -1:]
        valid &= alpha[0, ..., 0] > 0
        if page.extrasamples[-1] == 1:
            expected = np.minimum(expected * 65535 / np.maximum(alpha, 1), 65535)
    if page.tags.valueof(262) == 0:
        expected = (image.info.white_level or 0) - expected
    has_mask_page = len(tiff.series) > 1
    if not has_mask_page:
        np.testing.assert_array_equal(valid, True if image.valid is None else image.valid)
    np.testing.assert_allclose(
        all_planes(image)[:, valid], expected[:, valid], rtol=0, atol=0.5 if page.extrasamples else 0
    )


def check_with_pillow(path, image):
    pillow_heif.register_heif_opener()
    with Image.open(BytesIO(path.read_bytes())) as picture:
        if picture.format in ("GIF", "WEBP", "PNG"):
            assert image.planes == picture.n_frames
        for plane in range(image.planes):
            if plane:
                picture.seek(plane)
            expected = as_pillow_shows(picture)
            shown = image.at(plane)
            full = shown.info.white_level or np.iinfo(shown.info.dtype).max
            pixels = np.broadcast_to(shown.pixels * (255 / full), (*shown.pixels.shape[:2], 3))
            assert pixels.shape[:2] == expected.shape[:2]
            valid = np.ones(pixels.shape[:2], bool) if shown.valid is None else shown.valid
            # Pillow rounds 16-bit alpha, and misses the transparent value of grey and 16-bit files.
            if picture.format == "PNG" and "transparency" in picture.info and picture.mode != "P":
                assert not valid.all()
            else:
                assert valid[expected[..., 3] > 0].all()
                assert full == 65535 or not valid[expected[..., 3] == 0].any()
            ours, theirs = pixels[valid], expected[..., :3][valid]
            if picture.format == "AVIF" and full == 65535:  # Pillow shows high dynamic range untreated
                assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.9
            else:
                is_lossy = picture.format in ("AVIF", "HEIF") or picture.mode == "LAB"
                assert np.abs(ours - theirs).max() <= 1.5 or (is_lossy and np.abs(ours - theirs).mean() < 1)


def as_pillow_shows(picture):
    profile = picture.info.get("icc_profile")
    picture = ImageOps.exif_transpose(picture)
    if picture.mode == "I;16":
        return np.asarray(Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8)).convert("RGBA"))
    if picture.mode == "LAB":
        picture = picture.convert("RGB")
    picture = picture.convert("RGBA")
    if profile:
        picture = ImageCms.profileToProfile(picture, BytesIO(profile), ImageCms.createProfile("sRGB"))
    return np.asarray(picture)
