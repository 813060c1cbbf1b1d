import numpy as np
import pytest
import tifffile
from scipy.ndimage import zoom
from skimage import data

from fcm_seg import run_study
from fcm_seg.segmentation import pool_draw
from tests.pictures import micrograph

GREYS = 60, 120, 190


def usual(count=6):
    shares = np.random.default_rng(0).dirichlet([6, 6, 6], count)
    return {f"{at}": micrograph(GREYS, each, at)[0] for at, each in enumerate(shares)}, shares


def study_of(folder, images, **request):
    folder.mkdir()
    for name, pixels in images.items():
        tifffile.imwrite(folder / f"{name}.tif", pixels)
    return run_study(folder, folder / "out", **request)


def fractions_in(study):
    return {
        job.input.path.stem: [row.fraction for row in each.classes] for job, each in study.outcomes.items()
    }


def test_classes_are_the_phases_and_not_the_exposures(tmp_path):
    shares, offsets = np.linspace(0.4, 0.56, 8), (0, 60, 55, -10, 70, 5, 40, 65)
    images = {
        f"{at}": micrograph((110, 126), (share, 1 - share), at, offset=offset, noise=6)[0]
        for at, (share, offset) in enumerate(zip(shares, offsets, strict=True))
    }
    found = fractions_in(study_of(tmp_path / "in", images, clusters=2))
    assert [each[0] for each in found.values()] == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize(
    "request_", [{}, {"clusters": 2}, {"clusters": 2, "preset": "regions", "position_weight": 0}]
)
def test_one_dim_photograph_keeps_its_plants(tmp_path, request_):
    colours, gains = ((70, 140, 50), (120, 90, 60)), {"a": 1, "b": 1, "c": 0.95, "dim": 0.5}
    images = {
        name: micrograph(colours, (0.25, 0.75), at, gains[name], grain=10)[0] for at, name in enumerate(gains)
    }
    study = study_of(tmp_path / "in", images, **request_)
    for each in fractions_in(study).values():
        assert each == pytest.approx([0.75, 0.25], abs=0.02)
    leaves = [each.classes[1].means[1] for each in study.outcomes.values()]
    assert leaves == pytest.approx([140, 140, 133, 70], abs=4)  # the files' own


ODD = {
    "black": np.zeros((160, 160), np.uint8),
    "white": np.full((160, 160), 255, np.uint8),
    "noise": micrograph((15,), (1,))[0],
    "photograph": data.camera()[::3, ::3],
    "enlarged": zoom(micrograph(GREYS, (0.3, 0.4, 0.3), 9)[0], 3, order=1),
}


@pytest.mark.parametrize("clusters", [None, 3])
@pytest.mark.parametrize("odd", ODD)
def test_one_odd_image_does_not_move_the_others(tmp_path, odd, clusters):
    images, shares = usual()
    alone = fractions_in(study_of(tmp_path / "alone", images, clusters=clusters))
    assert np.array(list(alone.values())) == pytest.approx(shares, abs=0.01)
    beside = fractions_in(study_of(tmp_path / "beside", images | {"odd": ODD[odd]}, clusters=clusters))
    assert {name: beside[name] for name in alone} == alone


def test_a_phase_that_one_image_holds_gets_its_class(tmp_path):
    images = {f"{at}": micrograph(GREYS, (0.5, 0.5, 0), at)[0] for at in range(5)}
    images["rich"] = micrograph(GREYS, (0.3, 0.3, 0.4), 5)[0]
    found = fractions_in(study_of(tmp_path / "in", images, clusters=3))
    assert found["0"] + found["rich"] == pytest.approx([0.5, 0.5, 0, 0.3, 0.3, 0.4], abs=0.01)


def test_one_sample_among_empty_controls_is_found(tmp_path):
    images = {f"{at}": micrograph((20, 23), (0.5, 0.5), at, noise=2)[0] for at in range(5)}
    images["cells"] = micrograph((21, 140), (0.8, 0.2), 5, noise=2)[0]
    found = fractions_in(study_of(tmp_path / "in", images, clusters=2))
    assert [each[1] for each in found.values()] == pytest.approx([0] * 5 + [0.2], abs=0.01)


@pytest.mark.parametrize("preset", ["classes", "regions"])
@pytest.mark.parametrize("most", [4, 64])
def test_the_order_of_the_files_changes_nothing(tmp_path, monkeypatch, preset, most):
    monkeypatch.setattr(pool_draw, "MOST_IMAGES", most)
    images = [ODD["enlarged"], *usual(5)[0].values()]
    forwards, backwards = (
        list(
            fractions_in(study_of(tmp_path / f"{by}", dict(enumerate(images[::by])), preset=preset)).values()
        )
        for by in (1, -1)
    )
    assert forwards == backwards[::-1]


def test_how_a_picture_is_stored_changes_nothing(tmp_path):
    images, _ = usual()
    ways = [
        lambda grey: np.dstack([grey] * 3),
        lambda grey: grey * np.uint16(257),
        lambda grey: grey / np.float32(255),
        lambda grey: grey * np.uint16(257),
        lambda grey: grey.astype(np.float32),
        lambda grey: grey,
    ]
    stored = {name: way(images[name]) for name, way in zip(images, ways, strict=True)}
    plain, mixed = (
        fractions_in(study_of(tmp_path / at, each)) for at, each in (("a", images), ("b", stored))
    )
    assert np.array(list(mixed.values())) == pytest.approx(np.array(list(plain.values())), abs=1e-3)
