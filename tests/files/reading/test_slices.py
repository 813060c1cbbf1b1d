"""A folder of slices is a volume."""

import shutil

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile

from fcm_seg import InputError, PixelSize, list_images, read_image, run_study, segment

from .helpers import all_planes, assert_refused, noise
from .makers import write_dicom, write_series

VOLUME = noise(12, 10, 14, dtype=np.uint16)


def numbered(folder, volume=VOLUME, pattern="s{}.tif"):
    folder.mkdir(exist_ok=True)
    for at, pixels in enumerate(volume):
        tifffile.imwrite(folder / pattern.format(at), pixels)
    return folder


def test_a_series_is_ordered_by_position(tmp_path):
    write_series(tmp_path, VOLUME)
    shutil.copy(tmp_path / "IM10", tmp_path / "IM10 copy")
    (tmp_path / "notes.txt").write_text("scanned on Monday")
    image = read_image(tmp_path)
    np.testing.assert_array_equal(all_planes(image)[..., 0], VOLUME)
    assert (image.pixel_size, image.info.plane_spacing) == (PixelSize(0.5, 0.5, "mm"), 2)
    assert image.info.plane_axes == (("z", 12),) and not image.info.notices
    assert read_image(tmp_path / "IM10").planes == 1


def test_masks_lie_over_a_tilted_series(tmp_path):
    volume = np.zeros((4, 10, 14), np.uint16)
    volume[2, 1:6, 2:9] = 1000
    across, down = np.array([0, 0.6, 0.8]), np.array([0, -0.8, 0.6])
    for at, pixels in enumerate(volume):
        place = {"ImagePositionPatient": [7 + 3 * at, 1, 2], "ImageOrientationPatient": [*across, *down]}
        write_dicom(tmp_path / "ct" / f"{9 - at}.dcm", pixels, PixelSpacing=[0.5, 0.25], **place)
    segment(read_image(tmp_path / "ct"), 2, "plain").export(tmp_path / "out", "labels")
    labels = nibabel.load(tmp_path / "out/labels.nii.gz")
    voxel = np.argwhere(np.asarray(labels.dataobj) == 2).mean(axis=0)
    expected = np.array([13, 1, 2]) + 5 * 0.25 * across + 3 * 0.5 * down
    np.testing.assert_allclose((labels.affine @ [*voxel, 1])[:3], expected * [-1, -1, 1], atol=1e-4)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/labels.tif") == 2, volume > 0)


def test_each_slice_has_its_own_rescaling(tmp_path):
    write_series(tmp_path, VOLUME[:1])
    write_series(tmp_path, VOLUME[1:2], depths=[2], start=1, RescaleSlope=0.5, RescaleIntercept=-9)
    np.testing.assert_array_equal(all_planes(read_image(tmp_path))[..., 0], [VOLUME[0], VOLUME[1] / 2 - 9])


def test_several_series_in_a_folder(tmp_path):
    write_series(tmp_path, VOLUME[:3], series=7)
    write_series(tmp_path, VOLUME[3:], series=2)
    write_series(
        tmp_path, VOLUME[:1], series=2, start=50, ImageOrientationPatient=[0, 1, 0, 0, 0, 1]
    )  # a scout
    assert [each.name for each in list_images(tmp_path)] == ["Series 2", "Series 7"]
    np.testing.assert_array_equal(all_planes(read_image(tmp_path, image="Series 2"))[..., 0], VOLUME[3:])


def test_repeated_positions_are_time_points(tmp_path):
    for time in (1, 0):
        write_series(tmp_path, VOLUME[6 * time : 6 * time + 6], start=10 * time, TriggerTime=40 * time)
    image = read_image(tmp_path)
    np.testing.assert_array_equal(all_planes(image)[..., 0], VOLUME)
    assert image.info.plane_axes == (("time", 2), ("z", 6))


def test_a_gap_in_a_series_gives_no_false_spacing(tmp_path):
    info = read_image(write_series(tmp_path, VOLUME[:4], depths=[0, 2, 6, 8])).info
    assert info.plane_spacing is info.affine is None and "some may be missing" in info.notices[0]
    assert read_image(tmp_path, spacing="2500um").info.plane_spacing == 2.5


def test_rounded_positions_are_even(tmp_path):
    info = read_image(write_series(tmp_path, VOLUME[:9], depths=(0.625 * np.arange(9)).round(1))).info
    assert info.plane_spacing == 0.625 and info.affine is not None and not info.notices


def test_radiographs_of_one_series_are_no_volume(tmp_path):
    for at in range(3):
        write_dicom(tmp_path / f"{at}.dcm", VOLUME[at], Modality="DX", InstanceNumber=at)
    assert_refused(tmp_path, "holds no OME-Zarr image or DICOM series")


@pytest.mark.parametrize("pattern", ["s{}.tif", "3155_D_4_{:04}.tif", "z{0}_at_15{0}7.tif"])
def test_numbered_slices_on_request(tmp_path, pattern):
    folder = numbered(tmp_path / "bone", pattern=pattern)
    tifffile.imwrite(folder / "preview.tif", noise(5, 5))
    assert_refused(folder, "is a folder")
    image = read_image(folder, slices=True)
    np.testing.assert_array_equal(all_planes(image)[..., 0], VOLUME)
    assert image.info.plane_axes == (("z", 12),) and not image.info.notices


def test_each_run_of_numbers_is_a_volume(tmp_path):
    for channel in range(3):
        numbered(tmp_path, VOLUME[2 * channel : 2 * channel + 2], f"a_z{{}}_ch{channel}.tif")
    listed = list_images(tmp_path, slices=True)
    assert [each.name for each in listed] == [f"slices a_zN_ch{channel}.tif" for channel in range(3)]
    np.testing.assert_array_equal(all_planes(read_image(tmp_path, slices=True, image=1))[..., 0], VOLUME[2:4])
    assert "one of 3" in read_image(tmp_path, slices=True).info.notices[0]


@pytest.mark.parametrize("spacing", ["2um", "0.002 mm", (2000, "nm"), (2e-6, "m")])
def test_the_spacing_joins_a_pixel_size_that_is_given_later(tmp_path, spacing):
    request = {"slices": True, "spacing": spacing, "pixel_size": PixelSize(0.5, 0.5, "µm"), "clusters": 2}
    (outcome,) = run_study(numbered(tmp_path / "a"), tmp_path / "out", **request).outcomes.values()
    assert outcome.thickness == pytest.approx(2) and outcome.planes == 12


def test_a_whole_voxel_can_be_given(tmp_path):
    image = read_image(numbered(tmp_path), slices=True, spacing="0.5x0.25x2um")
    for each in (image, read_image(image.info.path)):
        assert (each.pixel_size, each.info.plane_spacing) == (PixelSize(0.25, 0.5, "µm"), 2)


@pytest.mark.parametrize("spacing", ["2", "0um", "-1mm", "2 parsecs", (0, "mm"), 2.0])
def test_a_spacing_that_is_no_length(tmp_path, spacing):
    with pytest.raises(InputError, match="above 0"):
        read_image(numbered(tmp_path), slices=True, spacing=spacing)


def test_a_bad_slice_is_named(tmp_path):
    numbered(tmp_path)
    (tmp_path / "s1.tif").unlink()
    tifffile.imwrite(tmp_path / "s3.tif", noise(5, 5))
    tifffile.imwrite(tmp_path / "s4.tif", noise(10, 14))
    (tmp_path / "s5.tif").write_bytes((tmp_path / "s5.tif").read_bytes()[:-40])
    image = read_image(tmp_path, slices=True)
    tifffile.imwrite(tmp_path / "s6.tif", VOLUME[:2])
    assert "missing, first after s0.tif" in image.info.notices[0]
    for number, cause in {3: "not of the size", 4: "differs", 5: "cut short", 6: "has changed"}.items():
        with pytest.raises(InputError, match=f"^s{number}.tif .*{cause}"):
            image.at(number - 1).pixels  # noqa: B018


def test_slices_keep_their_scale_and_their_data_bar(tmp_path):
    tags = "[Scan]\nPixelWidth=2e-9\nPixelHeight=2e-9\n[Image]\nResolutionX=14\nResolutionY=8\n"
    for at in range(2):
        tifffile.imwrite(tmp_path / f"{at}.tif", VOLUME[at], extratags=[(34682, "s", 0, tags)])
    info = read_image(tmp_path, slices=True).info
    assert info.pixel_size == PixelSize(2, 2, "nm")
    assert [each.box for each in info.not_sample] == [(8, 0, 10, 14)]


@pytest.mark.parametrize("kept", [140, 300, 420])
def test_a_damaged_slice_at_the_end_of_a_series_is_named(tmp_path, kept):
    write_series(tmp_path, VOLUME)
    outlines = pydicom.dcmread(tmp_path / "IM10")
    outlines.SOPClassUID = outlines.file_meta.MediaStorageSOPClassUID = pydicom.uid.RTStructureSetStorage
    del outlines.Rows, outlines.PixelData
    outlines.save_as(tmp_path / "outlines.dcm")
    assert not read_image(tmp_path).info.notices
    (tmp_path / "IM10").write_bytes((tmp_path / "IM10").read_bytes()[:kept])
    image = read_image(tmp_path)
    assert image.planes == 11
    assert image.info.notices == ("Left out as damaged, so slices may be missing: IM10.",)


def test_a_sidecar_holds_beside_a_given_spacing(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", VOLUME, photometric="minisblack")
    (tmp_path / "a.txt").write_text("$CM_FORMAT JEOL-SEM\n$$SM_MICRON_BAR 10\n$$SM_MICRON_MARKER 5um\n")
    assert read_image(tmp_path / "a.tif", spacing="0.5um").pixel_size == PixelSize(0.5, 0.5, "µm")
