import re

import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from fcm_seg import InputError, load_model, read_image, segment, teach
from fcm_seg.features import exposure
from fcm_seg.segmentation.suitability import exposure_of
from tests.pictures import fractions, micrograph

GREYS, EVEN = (60, 120, 190), (0.3, 0.4, 0.3)
SOIL, PLANT = (120, 90, 60), (70, 140, 50)


@pytest.fixture(scope="module")
def model():
    return segment(micrograph(GREYS, EVEN)[0], 3).model


def same_as_without(model, pixels, fitted, **settings):
    result, without = model.apply(pixels), segment(fitted, exposure="off", **settings).model.apply(pixels)
    return "Exposure" not in result.describe() and np.array_equal(result.labels, without.labels)


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (0.65, 30), (1, -35), (1.25, 0), (1.45, -40)])
@pytest.mark.parametrize("shares", [EVEN, (0.05, 0.15, 0.8), (0.75, 0.2, 0.05)])
def test_gain_and_offset_are_found_whatever_the_composition(model, shares, gain, offset):
    result = model.apply(micrograph(GREYS, shares, 1, gain, offset)[0])
    assert fractions(result) == pytest.approx(shares, abs=0.015)
    (drift,) = exposure_of(result).drifts()
    assert drift.gain == pytest.approx(gain, rel=0.05)
    assert 150 * drift.gain + drift.offset == pytest.approx(150 * gain + offset, abs=3)
    assert f"a gain of {drift.gain:.3g} and an offset of {drift.offset:g}" in result.describe()


@pytest.mark.parametrize(
    "shares", [EVEN, (0.05, 0.15, 0.8), (0.5, 0.5, 0), (0, 0.3, 0.7), (0, 1, 0), (0, 0, 1)]
)
def test_an_image_that_fits_is_left_alone(model, shares):
    assert same_as_without(model, micrograph(GREYS, shares, 2)[0], micrograph(GREYS, EVEN)[0], clusters=3)


@pytest.mark.parametrize(
    ("shares", "gain"), [((0.6, 0.4, 0), 0.8), ((0.6, 0.4, 0), 1.2), ((0, 0.4, 0.6), 0.85)]
)
def test_an_absent_phase_reads_nothing_at_another_exposure(model, shares, gain):
    found = fractions(model.apply(micrograph(GREYS, shares, 3, gain)[0]))
    assert found == pytest.approx(shares, abs=0.01) and found[shares.index(0)] == 0


@pytest.mark.parametrize("mottle", [0, 4])
@pytest.mark.parametrize("ground", [8, 20, 45, 55])
def test_an_empty_control_stays_empty(ground, mottle):
    model = segment(micrograph((20, 110), (0.9, 0.1))[0], 2).model
    assert fractions(model.apply(micrograph((ground, ground + mottle), (0.5, 0.5), 4)[0]))[1] == 0


def test_what_is_clipped_at_black_stays_the_darkest_phase():
    levels, shares = (2, 40, 130), (0.3, 0.2, 0.5)
    model = segment(micrograph(levels, shares, noise=2, grain=9)[0], 3).model
    darker = micrograph(levels, shares, 1, offset=-26, noise=2, grain=9)[0]
    assert fractions(model.apply(darker)) == pytest.approx(shares, abs=0.02)


def test_a_new_material_is_no_change_of_exposure():
    fitted, richer = micrograph(GREYS[:2], (0.5, 0.5))[0], micrograph(GREYS, (0.15, 0.15, 0.7), 1)[0]
    assert same_as_without(segment(fitted, 2).model, richer, fitted, clusters=2)


@pytest.mark.parametrize(
    "settings", [{}, {"colour_space": "hsv"}, {"colour_space": "rgb"}, {"preset": "regions"}]
)
def test_a_photograph_at_half_brightness_keeps_its_plants(settings):
    usual, dim = (micrograph((PLANT, SOIL), (0.25, 0.75), 0, gain, grain=12)[0] for gain in (1, 0.5))
    fitted = segment(usual, 2, position_weight=0, **settings)
    result = fitted.model.apply(dim)
    assert fractions(result) == pytest.approx(fractions(fitted), abs=0.02)
    (drift,) = exposure_of(result).drifts()
    assert drift.gain * 110 + drift.offset == pytest.approx(55, abs=3)
    assert "Exposure was matched" in result.describe()


@pytest.mark.parametrize(("noise", "kept"), [(2.75, 0.98), (5, 0.9)])  # fading with the light, or not
def test_regions_keep_their_greys(noise, kept):
    fitted = segment(micrograph(GREYS, EVEN, grain=14)[0], 3, "regions", position_weight=0)
    dim = micrograph(GREYS, EVEN, 0, 0.55, noise=noise, grain=14)[0]
    assert (fitted.model.apply(dim).labels == fitted.labels).mean() > kept


def test_each_stain_bleaches_at_its_own_rate():
    levels = np.array([(15, 15), (200, 15), (15, 200)])
    model = segment(micrograph(levels, (0.7, 0.2, 0.1), grain=9)[0], 3).model
    usual, bleached = (
        model.apply(micrograph(levels * by, (0.5, 0.2, 0.3), 1, grain=9)[0]) for by in (1, (0.35, 1))
    )
    assert fractions(bleached) == pytest.approx(fractions(usual), abs=0.01)
    assert [each.gain for each in exposure_of(bleached).drifts()] == pytest.approx([0.35, 1], abs=0.03)


def stack(path, frames, axes):
    tifffile.imwrite(path, np.array(frames), imagej=True, metadata={"axes": axes})
    return read_image(path)


def test_a_bleaching_series_keeps_its_areas(tmp_path):
    shares = np.linspace(0.1, 0.3, 12)
    frames = [
        micrograph((20, 200), (1 - share, share), at, 0.88**at, 10, 3)[0] for at, share in enumerate(shares)
    ]
    result = segment(stack(tmp_path / "t.tif", frames, "TYX"), 2)
    assert [fractions(result.at(at))[1] for at in range(12)] == pytest.approx(shares, abs=0.015)


def test_the_slices_of_a_volume_share_one_exposure(tmp_path):
    slices = [micrograph((20, top), (0.8, 0.2), noise=3)[0] for top in (50, 200, 200, 200, 200, 50)]
    result = segment(stack(tmp_path / "z.tif", slices, "ZYX"), 2, tone_curve="off")
    assert [fractions(result.at(at))[1] for at in (0, 2)] == pytest.approx([0, 0.2], abs=0.01)
    dim = result.model.apply(stack(tmp_path / "dim.tif", np.array(slices) // 2, "ZYX"))
    assert [fractions(dim.at(at))[1] for at in (0, 2)] == pytest.approx([0, 0.2], abs=0.01)


def test_ct_numbers_are_rescaled_only_on_request():
    usual, denser = (micrograph(GREYS, EVEN, 0, offset=by)[0].astype(np.int16) * 10 - 1600 for by in (0, 45))
    assert same_as_without(segment(usual, 3).model, denser, usual, clusters=3)
    assert fractions(segment(usual, 3, exposure="on").model.apply(denser)) == pytest.approx(EVEN, abs=0.015)


def test_values_with_a_unit_are_not_rescaled(model, tmp_path):
    pixels = micrograph(GREYS, EVEN, 1, 0.6)[0]
    tifffile.imwrite(tmp_path / "heat.tif", pixels, imagej=True, metadata={"cf": 0, "vunit": "K"})
    assert exposure_of(model.apply(read_image(tmp_path / "heat.tif"))) is None


def test_one_image_is_never_searched(monkeypatch):
    monkeypatch.setattr(exposure, "Matcher", None)
    for preset in "classes", "regions":
        assert "Exposure" not in segment(micrograph(GREYS, EVEN)[0], 3, preset).describe()


def test_it_survives_saving_and_refuses_damage(model, tmp_path):
    dim = micrograph(GREYS, EVEN, 1, 0.6)[0]
    model.save(path := tmp_path / "model.json")
    np.testing.assert_array_equal(load_model(path).apply(dim).membership(1), model.apply(dim).membership(1))
    path.write_text(re.sub(r'"places": "[^"]*"', '"places": ""', path.read_text()))
    with pytest.raises(InputError):
        load_model(path)


def marked(pixels, truth):
    marks = np.zeros(truth.shape, np.uint8)
    marks[::20] = truth[::20]
    return pixels, marks


def test_marks_on_images_of_unlike_exposure_teach_one_model():
    examples = [micrograph(GREYS, EVEN, at, gain) for at, gain in enumerate((0.55, 1, 0.75))]
    model = teach([marked(*each) for each in examples])
    for pixels, truth in [*examples, micrograph(GREYS, (0.1, 0.2, 0.7), 5, 0.65, 15)]:
        assert (model.apply(pixels).labels == truth).mean() > 0.95


def test_marks_keep_two_materials_from_passing_for_two_exposures():
    images = [micrograph((level, level + 25), (0.5, 0.5), at)[0] for at, level in enumerate((80, 140))]
    model = teach([marked(each, np.full(each.shape, number)) for number, each in enumerate(images, 1)])
    assert [fractions(model.apply(each))[at] for at, each in enumerate(images)] == pytest.approx(
        [1, 1], abs=0.01
    )


@pytest.mark.parametrize("gain", [0.45, 0.4, 0.3])
def test_a_faded_sparse_sample_is_not_taken_for_its_background(gain):
    def nuclei(seed, gain):
        rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:256, :256]
        light = np.zeros(rows.shape)
        for row, column in rng.uniform(10, 246, (30, 2)):
            light = np.maximum(light, (np.hypot(rows - row, columns - column) < 8) * rng.uniform(0.7, 1.3))
        photons = rng.poisson((gaussian_filter(light, 1.2) * 900 + 40) * gain)
        return (photons + rng.normal(100, 3, light.shape)).astype(np.uint16)

    model = segment(nuclei(0, 1), 2).model
    fresh, faded = (fractions(model.apply(nuclei(1, each))) for each in (1, gain))
    assert faded == pytest.approx(fresh, abs=0.005)


@pytest.mark.parametrize(
    ("level", "shares", "expected"), [(0, (0.2, 0.8), [1, 0]), (255, (0.8, 0.2), [0, 1])]
)
def test_a_black_or_white_frame_does_not_cross_to_the_far_class(level, shares, expected):
    model = segment(micrograph((100, 150), shares)[0], 2).model
    assert fractions(model.apply(np.full((99, 99), level, np.uint8))).tolist() == expected


@pytest.mark.parametrize(("field", "value"), [("least_lighting", -1), ("least_lighting", 70), ("step", 1e29)])
def test_a_reference_out_of_range_is_refused_on_loading(model, tmp_path, field, value):
    model.save(path := tmp_path / "model.json")
    path.write_text(re.sub(rf'"{field}": [-\d.e]+', f'"{field}": {value}', path.read_text()))
    with pytest.raises(InputError):
        load_model(path)
