"""DICOM, NIfTI and NumPy files."""

import imagecodecs
import nibabel
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from fcm_seg import PixelSize, read_image
from fcm_seg.files.reading.nifti import to_voxel_order

from .helpers import all_planes, assert_pixels, assert_refused, gradient, noise


def dicom(pixels, photometric="MONOCHROME2", bits=None, **elements):
    data = Dataset()
    data.SOPClassUID, data.PatientName = uid.SecondaryCaptureImageStorage, "Doe^Jane"
    data.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    data.update(elements)
    return data


def item(**elements):
    data = Dataset()
    data.update(elements)
    return [data]


@pytest.fixture
def saved(tmp_path):
    def write_and_read(data):
        data.save_as(tmp_path / "IM0001", enforce_file_format=True)
        return read_image(tmp_path / "IM0001")

    return write_and_read


def test_dicom_rescale_padding_and_scale(saved):
    stored = noise(9, 13, dtype=np.int16, top=3000)
    stored[0, :2] = -2000, -1990
    data = dicom(stored, RescaleSlope=0.5, RescaleIntercept=-1024, PixelSpacing=[0.5, 0.25])
    data.add_new("PixelPaddingValue", "SS", -2000)
    data.add_new("PixelPaddingRangeLimit", "SS", -1980)
    image = saved(data)
    assert_pixels(image, stored.astype(np.float32) / 2 - 1024)
    np.testing.assert_array_equal(image.valid, stored > 0)
    assert image.pixel_size == PixelSize(0.5, 0.25, "mm") and "Doe" not in repr(image.info)


def test_dicom_monochrome1(saved):
    stored = noise(9, 13, dtype=np.uint16, top=4096)
    image = saved(dicom(stored, "MONOCHROME1", 12))
    assert_pixels(image, 4095 - stored)
    assert image.info.white_level == 4095


def test_dicom_ybr(saved):
    image = saved(dicom(np.array(Image.fromarray(gradient()).convert("YCbCr")), "YBR_FULL"))
    assert_pixels(image, gradient(), tolerance=3)
    assert image.info.is_srgb


def test_dicom_palette(saved):
    palette = noise(256, 3, dtype=np.uint16, top=65535)
    data = dicom(noise(9, 13), "PALETTE COLOR")
    for name, column in zip(("Red", "Green", "Blue"), palette.T, strict=True):
        data.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(f"{name}PaletteColorLookupTableData", "OW", column.tobytes())
    assert_pixels(saved(data), palette[noise(9, 13)])


def test_dicom_frames_have_their_own_rescale_and_places(saved):
    stored = noise(3, 9, 13, dtype=np.uint16)
    data = dicom(stored, SharedFunctionalGroupsSequence=item(PixelMeasuresSequence=item(PixelSpacing=[2, 2])))
    data.PerFrameFunctionalGroupsSequence = [
        item(
            PixelValueTransformationSequence=item(RescaleSlope=frame + 1, RescaleIntercept=0),
            PlanePositionSequence=item(ImagePositionPatient=[0, 0, 1.5 * frame]),
        )[0]
        for frame in range(3)
    ]
    image = saved(data)
    for frame in range(3):
        assert_pixels(image.at(frame), stored[frame] * np.float32(frame + 1))
    assert (image.info.plane_axes, image.info.plane_spacing) == ((("z", 3),), 1.5)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLosslessSV1, lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=16)),
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEG2000Lossless, lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k")),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint16, np.int16])
def test_compressed_dicom(saved, syntax, encode, dtype):
    stored = noise(2, 40, 50, dtype=dtype, top=60000)
    data = dicom(stored)
    data.PixelData = encapsulate([bytes(encode(frame.view(np.uint16))) for frame in stored])
    data["PixelData"].VR, data.file_meta.TransferSyntaxUID = "OB", syntax
    np.testing.assert_array_equal(all_planes(saved(data)), stored[..., None])


@pytest.mark.parametrize("implicit", [True, False])
def test_dicom_without_preamble(tmp_path, implicit):
    data = dicom(noise(9, 13))
    del data.file_meta
    data.save_as(tmp_path / "a", implicit_vr=implicit, little_endian=True)
    assert b"DICM" not in (tmp_path / "a").read_bytes()
    assert_pixels(read_image(tmp_path / "a"), noise(9, 13))


@pytest.mark.filterwarnings("ignore:End of file")
@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("kept", [0.002, 0.5, 0.95])
def test_cut_dicom_is_refused(tmp_path, saved, compress, kept):
    data = dicom(noise(4, 200, 200))
    if compress:
        data.compress(uid.RLELossless)
    saved(data)
    whole = (tmp_path / "IM0001").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(kept * len(whole))])
    assert_refused(tmp_path / "cut", "cut short")


@pytest.mark.parametrize("shape", [(7, 9, 5), (7, 9, 5, 2), (7, 9, 1, 4), (7, 9, 1), (7, 9, 5, 2, 3)])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_nifti_goes_back_to_its_voxels(tmp_path, shape, name, kind):
    voxels = noise(*shape, dtype=np.int16)
    affine = np.array([[0, -2, 0, 5], [3, 0, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1.0]])
    kind(voxels, affine).to_filename(tmp_path / name)
    image = read_image((tmp_path / name).rename(tmp_path / "renamed.png"))
    planes = all_planes(image)
    np.testing.assert_array_equal(
        to_voxel_order(planes if len(shape) == 5 else planes[..., 0], image.info), voxels
    )
    np.testing.assert_array_equal(image.info.affine, affine)
    assert image.pixel_size == PixelSize(3, 2, "mm")
    assert image.info.plane_spacing == (4 if shape[2] > 1 else None)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
@pytest.mark.parametrize("senses", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_a_head_looks_the_same_however_it_is_stored(tmp_path, axes, senses):
    voxels = noise(7, 9, 5)  # right, anterior, superior
    volume = nibabel.Nifti1Image(voxels, np.eye(4)).as_reoriented(
        np.array([*zip(axes, senses, strict=True), (2, 1)])
    )
    volume.to_filename(tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii", plane=2)
    assert_pixels(image, voxels[::-1, ::-1, 2].T)
    np.testing.assert_array_equal(to_voxel_order(all_planes(image)[..., 0], image.info), volume.dataobj)


def test_nifti_scaling_byte_order_and_colour(tmp_path):
    voxels = noise(7, 9, 5) / 7
    nibabel.Nifti1Image(voxels, None, nibabel.Nifti1Header(endianness=">"), dtype="i2").to_filename(
        tmp_path / "a.nii"
    )
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_allclose(to_voxel_order(all_planes(image)[..., 0], image.info), voxels, atol=1e-3)
    assert image.pixel_size is None
    colours = noise(7, 9, 5, 3)
    records = colours.view([("R", "u1"), ("G", "u1"), ("B", "u1")])[..., 0]
    nibabel.Nifti1Image(records, None).to_filename(tmp_path / "b.nii")
    image = read_image(tmp_path / "b.nii")
    assert_pixels(image, np.rot90(colours[:, :, 0]))
    assert image.info.is_srgb


@pytest.mark.parametrize(
    ("shape", "read_as"),
    [
        ((20, 30), (1, 20, 30, 1)),
        ((20, 30, 3), (1, 20, 30, 3)),
        ((20, 30, 4), (1, 20, 30, 4)),
        ((20, 30, 8), (1, 20, 30, 8)),
        ((8, 20, 30), (8, 20, 30, 1)),
        ((5, 20, 30, 2), (5, 20, 30, 2)),
    ],
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(tmp_path, shape, read_as, order):
    array = noise(*shape, dtype=">f4")
    np.save(tmp_path / "a.npy", np.asarray(array, order=order))
    image = read_image(tmp_path / "a.npy")
    np.testing.assert_array_equal(all_planes(image), array.reshape(read_as))
    assert image.pixels.dtype.isnative and image.info.is_srgb == (read_as[3] == 3)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.empty((2, 2), object), "Python objects"),
        (np.ones((2, 2), complex), "complex"),
        (np.full((2, 2), "a"), "not pixel values"),
        (np.ones(5), "2 to 4 axes"),
        (np.ones((0, 5)), "no pixels"),
    ],
)
def test_arrays_that_are_no_images(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    assert_refused(tmp_path / "a.npy", cause)
