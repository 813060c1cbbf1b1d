"""Default exports lie over their source. The tests that ask ITK or GDAL skip where it is not installed."""

import gzip

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from fcm_seg import read_image, run_study, segment
from fcm_seg.display.cutout import cut_out
from fcm_seg.files.kinds import KINDS
from tests.files.helpers import blobs, pixels_of, save, visible
from tests.files.reading.helpers import exif, turned
from tests.files.reading.test_volumes import dicom, item

TURN = nibabel.eulerangles.euler2mat(0.3, 0.2, 2.9)
PLACING = ("dim", "pixdim", "xyzt_units", "toffset", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z")


def spots(*shape):
    """Two levels with no symmetry, so that a turn or a mirror shows."""
    return np.random.default_rng(0).choice(np.array([20, 200], np.uint8), shape)


def exported(path, kinds="masks,labels", **options):
    segment(read_image(path), 2, "plain").export(path.parent / "out", kinds, **options)
    return path.parent / "out"


def assert_same_in_itk(source, mask):
    itk = pytest.importorskip("SimpleITK")
    source, mask = itk.ReadImage(source), itk.ReadImage(mask)
    for ask in ("GetSize", "GetSpacing", "GetOrigin", "GetDirection"):
        np.testing.assert_allclose(getattr(mask, ask)(), getattr(source, ask)(), rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(itk.GetArrayFromImage(mask) > 0, itk.GetArrayFromImage(source) > 100)


def save_nifti(path, shape, codes, kind=nibabel.Nifti1Image):
    volume = kind(spots(*shape), None)
    header = volume.header
    header.set_qform(nibabel.affines.from_matvec(TURN * (0.5, 0.8, -2), (10, -20, 30)), codes[0])
    header.set_sform(nibabel.affines.from_matvec(TURN.T * (0.5, 0.8, 2), (1, 2, 3)), codes[1])
    header.set_xyzt_units("mm", "msec")
    header["pixdim"][4], header["toffset"] = 750, 4
    header["descrip"] = header["aux_file"] = header["intent_name"] = b"Doe"
    header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Doe"))
    volume.to_filename(path)
    return path


@pytest.mark.parametrize("codes", [(1, 2), (2, 1), (0, 0), (1, 0), (0, 4)])
@pytest.mark.parametrize("shape", [(12, 9), (12, 9, 1), (12, 9, 4), (12, 9, 4, 3), (12, 9, 1, 3)])
def test_nifti_keeps_both_forms_and_the_time_step(tmp_path, shape, codes):
    path = save_nifti(tmp_path / "a.nii", shape, codes)
    out = exported(path)
    source, mask = nibabel.load(path), nibabel.load(out / "mask_02.nii.gz")
    for field in PLACING:
        np.testing.assert_array_equal(mask.header[field], source.header[field])
    np.testing.assert_array_equal(mask.get_qform(), source.get_qform())
    np.testing.assert_array_equal(mask.get_fdata() > 0, source.get_fdata() > 100)
    assert (out / "mask_02.png").exists() == (np.prod(shape[2:]) == 1)
    assert b"Doe" not in gzip.decompress((out / "mask_02.nii.gz").read_bytes())
    assert_same_in_itk(path, out / "mask_02.nii.gz")


def test_nifti2_keeps_its_digits_and_classes_are_no_time(tmp_path):
    path = save_nifti(tmp_path / "a.nii", (12, 9, 4), (1, 2), nibabel.Nifti2Image)
    written = nibabel.load(exported(path, "float") / "memberships.nii.gz")
    np.testing.assert_array_equal(written.affine, nibabel.load(path).affine)
    assert written.shape == (12, 9, 4, 2) and written.header.get_zooms()[3] == 1
    assert written.header.get_xyzt_units() == ("mm", "unknown")


def save_dicom(path, places):
    cosines = TURN.T[:2].ravel().round(9).tolist()
    if len(places) == 1:
        data = dicom(spots(9, 12), PixelSpacing=[0.8, 0.5], ImageOrientationPatient=cosines)
        data.SOPClassUID, data.ImagePositionPatient = "1.2.840.10008.5.1.4.1.1.4", places[0]
    else:
        data = dicom(spots(len(places), 9, 12), SOPClassUID="1.2.840.10008.5.1.4.1.1.4.1")
        data.SharedFunctionalGroupsSequence = item(
            PixelMeasuresSequence=item(PixelSpacing=[0.8, 0.5], SpacingBetweenSlices=3),
            PlaneOrientationSequence=item(ImageOrientationPatient=cosines),
        )
        data.PerFrameFunctionalGroupsSequence = [
            item(PlanePositionSequence=item(ImagePositionPatient=place))[0] for place in places
        ]
    data.save_as(path, enforce_file_format=True)
    return path


def along_normal(*distances):
    return [(TURN[:, 2] * distance + (10, -20, 30)).round(6).tolist() for distance in distances]


@pytest.mark.parametrize("distances", [(0,), (0, 3, 6)])
def test_dicom_keeps_its_geometry_and_nothing_of_the_patient(tmp_path, distances):
    path = save_dicom(tmp_path / "a.dcm", along_normal(*distances))
    out = exported(path, KINDS, xlsx=True)
    in_lps = nibabel.affines.from_matvec(TURN * (0.5, 0.8, 3 if distances[1:] else 1), (10, -20, 30))
    mask = nibabel.load(out / "mask_02.nii.gz")
    np.testing.assert_allclose(mask.affine, np.diag([-1, -1, 1, 1]) @ in_lps, atol=1e-5)
    np.testing.assert_array_equal(mask.get_fdata().T > 0, spots(len(distances), 9, 12) > 100)
    assert (out / "mask_02.png").exists() == (len(distances) == 1)
    assert read_image(out / "mask_02.tif").pixel_size == (0.8, 0.5, "mm")
    for file in out.iterdir():
        assert b"Doe^" not in (gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes())
    assert_same_in_itk(path, out / "mask_02.nii.gz")


def test_unevenly_spaced_frames_are_given_no_grid(tmp_path):
    out = exported(save_dicom(tmp_path / "a.dcm", along_normal(0, 3, 9)))
    assert (out / "labels.tif").exists() and not (out / "labels.nii.gz").exists()


def test_a_map_keeps_its_place_and_label_0_is_no_data(tmp_path):
    keys = (1, 1, 0, 2, 1024, 0, 1, 2, 2048, 0, 1, 4326)  # in degrees, so with a place and no scale
    tags = [(33550, "d", 3, (0.1, 0.2, 0)), (33922, "d", 6, (0, 0, 0, 5, 40, 0)), (34735, "H", 12, keys)]
    tifffile.imwrite(tmp_path / "a.tif", spots(9, 12), extratags=tags)
    out = exported(tmp_path / "a.tif")
    no_data = {"labels": "0", "segmentation": "0", "mask_02": None}
    for stem, value in no_data.items():
        np.testing.assert_array_equal(pixels_of(out / f"{stem}.png"), pixels_of(out / f"{stem}.tif"))
        with tifffile.TiffFile(out / f"{stem}.tif") as tiff:
            assert getattr(tiff.pages.first.tags.get(42113), "value", None) == value
            assert tiff.geotiff_metadata["ModelTiepoint"] == [0, 0, 0, 5, 40, 0]
    rasterio = pytest.importorskip("rasterio")
    with rasterio.open(tmp_path / "a.tif") as source, rasterio.open(out / "labels.tif") as labels:
        assert (labels.crs, labels.transform, labels.nodata) == (source.crs, source.transform, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}},
        {"imagej": True, "resolution": (4, 2), "resolutionunit": "inch", "metadata": {"unit": "um"}},
        {
            "imagej": True,
            "resolution": (4e4, 2e4),
            "resolutionunit": "centimeter",
            "metadata": {"unit": "um"},
        },
        {
            "ome": True,
            "resolution": (4e4, 2e4),
            "resolutionunit": "centimeter",
            "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5},
        },
    ],
    ids=["ImageJ", "ImageJ with inches", "Micro-Manager", "Bio-Formats"],
)
def test_a_calibrated_picture_gets_tiff_beside_png_in_a_study_too(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", spots(9, 12), **options)
    run_study(tmp_path / "a.tif", tmp_path / "study", clusters=2, preset="plain")
    out = exported(tmp_path / "a.tif")
    assert visible(out) == visible(tmp_path / "study" / "a")
    np.testing.assert_array_equal(pixels_of(out / "mask_02.png"), pixels_of(out / "mask_02.tif"))
    assert read_image(out / "mask_02.tif").pixel_size == (0.5, 0.25, "µm")
    assert_same_in_itk(tmp_path / "a.tif", out / "mask_02.tif")


def test_both_formats_hold_the_same_cut_outs_and_a_named_format_comes_alone(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", blobs(), imagej=True, metadata={"unit": "um"}, resolution=(2, 2))
    result = segment(read_image(tmp_path / "a.tif"), 3)
    for path in result.export(tmp_path / "both", "cutouts")[:-2]:
        np.testing.assert_array_equal(pixels_of(path), cut_out(result, int(path.stem[-2:])))
    assert len(list((tmp_path / "both").glob("cutout*"))) == 6
    assert ".tif" not in {path.suffix for path in result.export(tmp_path / "png", file_format="png")}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        (
            {"imagej": True, "metadata": {"axes": "TYX", "finterval": 2.5, "tunit": "min", "xorigin": 7.5}},
            {"finterval": 2.5, "tunit": "min", "xorigin": 7.5},
        ),
        (
            {"ome": True, "metadata": {"axes": "TYX", "TimeIncrement": 40, "TimeIncrementUnit": "ms"}},
            {"finterval": 40, "tunit": "ms"},
        ),
    ],
)
def test_a_time_series_keeps_its_interval_and_origin(tmp_path, options, kept):
    tifffile.imwrite(tmp_path / "a.tif", spots(5, 9, 12), **options)
    with tifffile.TiffFile(exported(tmp_path / "a.tif") / "labels.tif") as tiff:
        assert tiff.imagej_metadata.items() >= (kept | {"frames": 5}).items()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.bmp", "exif.jpg", "exif.webp"])
def test_dpi_is_kept_and_is_no_scale(tmp_path, name):
    tags = Image.Exif()
    tags.update({0x011A: 300.0, 0x011B: 150.0, 0x0128: 2})
    path = save(tmp_path / name, blobs((20, 30)), **{"exif": tags} if "exif" in name else {"dpi": (300, 150)})
    out = exported(path, "cutouts,masks")
    assert not list(out.glob("*.tif"))
    exported(path, "cutouts", file_format="tiff")
    for file in ("cutout_01.png", "mask_01.png", "cutout_01.tif"):
        with Image.open(out / file) as picture:
            assert tuple(map(float, picture.info["dpi"])) == pytest.approx((300, 150), abs=0.02)
        assert read_image(out / file).pixel_size is None


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_photograph_gets_a_notice_and_an_upright_copy(tmp_path, orientation):
    path = save(tmp_path / "a.jpg", blobs((20, 30)), exif=exif(orientation), dpi=(300, 150))
    assert ("export the upright image" in "".join(read_image(path).info.notices)) == (orientation > 1)
    with Image.open(exported(path, "upright") / "upright.png") as upright:
        np.testing.assert_array_equal(upright, turned(pixels_of(path), orientation))
        assert not upright.getexif() and round(upright.info["dpi"][0]) == (150 if orientation > 4 else 300)


@pytest.mark.parametrize(
    ("shape", "dtype", "name"),
    [
        ((1, 9, 12, 1), "uint16", "upright.png"),
        ((1, 9, 12, 1), "int16", "upright.tif"),
        ((1, 9, 12, 5), "float32", "upright.tif"),
        ((2, 9, 12, 3), "uint8", "upright.tif"),
    ],
)
def test_the_upright_image_keeps_its_depth_and_channels(tmp_path, shape, dtype, name):
    pixels = spots(*shape).astype(dtype)
    np.save(tmp_path / "a.npy", pixels)
    image = read_image(exported(tmp_path / "a.npy", "upright") / name)
    np.testing.assert_array_equal(image.at(shape[0] - 1).pixels, pixels[-1], strict=True)
