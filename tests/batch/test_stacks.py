import nibabel
import numpy as np
import pytest
import tifffile

from fcm_seg import InputError, read_image, segment
from fcm_seg.batch.planning import run_study
from fcm_seg.files.kinds import KINDS
from tests.files.helpers import table


def cone(planes=6):
    """Bright in 0, 4, 8, ... columns of each plane."""
    truth = np.arange(40) < 4 * np.arange(planes)[:, None, None] * np.ones((30, 1))
    return np.random.default_rng(0).normal(1000 + 2000 * truth, 20).astype(np.uint16), truth


def save_stack(path, pixels, axes="ZYX"):
    metadata = {"axes": axes, "unit": "um", "spacing": 3}
    tifffile.imwrite(path, pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    return path


def test_a_stack_gives_pages_totals_and_planes(tmp_path):
    pixels, truth = cone()
    run_study(save_stack(tmp_path / "z.tif", pixels), tmp_path / "out", clusters=2, kinds=KINDS)
    folder = tmp_path / "out" / "z"
    np.testing.assert_array_equal(tifffile.imread(folder / "labels.tif"), truth + 1)
    np.testing.assert_array_equal(tifffile.imread(folder / "mask_02.tif"), truth * 255)
    np.testing.assert_array_equal(tifffile.imread(folder / "memberships.tif").argmax(axis=1), truth)
    np.testing.assert_array_equal(tifffile.imread(folder / "cutout_02.tif")[..., 3] > 127, truth)
    info = read_image(folder / "labels.tif").info
    assert (info.planes, info.pixel_size, info.plane_spacing) == (6, (0.5, 0.5, "µm"), 3)

    totals, planes = table(tmp_path / "out" / "summary.csv"), table(folder / "planes.csv")
    assert len(totals) == 2 and (float(totals[1]["volume"]), totals[1]["volume_unit"]) == (
        truth.sum() * 0.75,
        "µm³",
    )
    assert [int(row["pixels"]) for row in planes[1::2]] == truth.sum(axis=(1, 2)).tolist()
    for rows in (totals, planes, table(folder / "objects.csv")):
        assert sum(int(row["pixels"]) for row in rows) == truth.size


def test_volumes_are_not_added_up_over_time(tmp_path):
    pixels, truth = cone()
    run_study(
        save_stack(tmp_path / "t.tif", pixels.reshape(2, 3, 30, 40), "TZYX"), tmp_path / "out", clusters=2
    )
    assert table(tmp_path / "out" / "summary.csv")[0]["volume"] == ""
    last = table(tmp_path / "out" / "t" / "planes.csv")[-1]
    assert (last["time"], last["z"], float(last["volume"])) == ("1", "2", truth[-1].sum() * 0.75)
    assert tifffile.imread(tmp_path / "out" / "t" / "labels.tif").shape == (2, 3, 30, 40)


def test_marks_stay_on_their_plane_and_png_is_refused(tmp_path):
    pixels, truth = cone()
    marks = np.zeros((30, 40), np.uint8)
    marks[5, 35] = 2
    image = read_image(save_stack(tmp_path / "z.tif", pixels), plane=2)
    result = segment(image, 2).model.apply(image, marks=marks)
    result.export(tmp_path / "out", "labels")
    truth[2, 5, 35] = True
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "labels.tif"), truth + 1)
    with pytest.raises(InputError, match="cannot hold the 6 planes"):
        result.export(tmp_path / "png", file_format="png")


def test_stacks_are_pooled_over_their_planes(tmp_path):
    pixels, truth = cone()
    paths = [save_stack(tmp_path / f"{planes}.tif", pixels[:planes]) for planes in (2, 6)]
    run_study(paths, tmp_path / "out", clusters=2)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "2" / "labels.tif"), truth[:2] + 1)


def test_a_stack_that_is_damaged_further_in_fails_alone(tmp_path):
    pixels, truth = cone()
    for name in "abc":
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels, compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        start = file.pages[3].dataoffsets[0]
    with (tmp_path / "a.tif").open("r+b") as file:
        file.seek(start)
        file.write(bytes(100))
    study = run_study(tmp_path, tmp_path / "out", clusters=2)
    assert [outcome.status for outcome in study.outcomes.values()] == ["failed", "ok", "ok"]
    assert not (tmp_path / "out" / "a").exists()
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "b" / "labels.tif"), truth + 1)


@pytest.mark.parametrize(
    "turn", [np.eye(3), np.diag([-1, 1, -1]), np.eye(3)[[1, 0, 2]], np.eye(3)[[2, 0, 1]]]
)
@pytest.mark.parametrize("shape", [(40, 30, 6), (40, 30, 3, 2)])
def test_nifti_lies_over_its_source(tmp_path, turn, shape):
    pixels, truth = (each.T.reshape(shape, order="F") for each in cone())
    truth[:, 20:], pixels[:, 20:] = False, 1000
    affine = nibabel.affines.from_matvec(turn * (0.5, 0.8, 2), (10, -20, 30))
    source = nibabel.Nifti1Image(pixels, affine)
    source.header["descrip"] = b"Patient Name"
    source.to_filename(tmp_path / "brain.nii")
    segment(read_image(tmp_path / "brain.nii"), 2).export(tmp_path / "out", "masks,labels,memberships,float")
    volumes = {path.name.split(".")[0]: nibabel.load(path) for path in (tmp_path / "out").glob("*.nii.gz")}
    for volume in volumes.values():
        np.testing.assert_allclose(volume.affine, affine, atol=1e-5)
        np.testing.assert_allclose(volume.header.get_zooms()[:3], (0.5, 0.8, 2), atol=1e-5)
        assert b"Patient" not in volume.header.binaryblock
    np.testing.assert_array_equal(volumes["labels"].get_fdata(), truth + 1)
    np.testing.assert_array_equal(volumes["memberships"].get_fdata().argmax(axis=-1), truth)
    np.testing.assert_allclose(volumes["membership_02"].get_fdata(), truth, atol=0.05)
