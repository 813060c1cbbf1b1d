"""Centres come back in the values that the image holds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fcm_seg import load_model, segment
from fcm_seg.measuring.centres import centre_table
from tests.files.helpers import table

COLOURS = np.array([(30, 40, 90), (60, 160, 70), (240, 220, 190)])
RGB = ("red", "green", "blue")


def striped(levels, noise=1.0, dtype=np.uint8):
    levels = np.asarray(levels, float)
    pixels = np.repeat(levels, 60, axis=0) + np.random.default_rng(0).normal(
        0, noise, (90, 180, *levels.shape[1:])
    )
    return (pixels if np.dtype(dtype).kind == "f" else pixels.round()).astype(dtype)


def columns(result, names):
    return np.array([[row[name] for name in names] for row in centre_table(result)])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "plain"},
        {"preset": "regions"},
        {"colour_space": "hsv"},
        {"colour_space": "rgb"},
        {"standardise": True},
        {"colour_balance": "on"},
        {"position_weight": 0.2},
    ],
    ids=str,
)
def test_colours(settings):
    found = columns(segment(striped(COLOURS), 3, **settings), RGB)
    assert_allclose(found[found.sum(axis=1).argsort()], COLOURS, atol=4)


@pytest.mark.parametrize(
    ("levels", "noise", "dtype"),
    [
        ((40, 200), 1, np.uint8),
        ((900, 3000), 5, np.uint16),
        ((1e6, 1e6 + 50), 0.2, float),
        ((-0.4, 0.7), 0.004, float),
    ],
)
@pytest.mark.parametrize("tone_curve", ["off", "on"])
def test_grey_values_of_any_depth(levels, noise, dtype, tone_curve):
    rows = centre_table(segment(striped(np.repeat(levels, (1, 2)), noise, dtype), 2, tone_curve=tone_curve))
    assert [list(row.values())[2:] for row in rows] == [[pytest.approx(each, abs=noise)] for each in levels]


def test_components_and_grey_keep_their_own_names():
    assert list(centre_table(segment(striped(COLOURS), 3, components=1))[0])[2:] == ["component 1"]
    grey = columns(segment(striped([(20,) * 3, (90, 91, 90), (200,) * 3]), 3, colour_space="grey"), ["grey"])
    assert_allclose(grey[:, 0], (20, 90.6, 200), atol=1)


def test_the_export_and_a_saved_model_give_the_same_table(tmp_path):
    result = segment(striped(COLOURS), 3)
    result.export(tmp_path, "centres")
    rows = table(tmp_path / "centres.csv")
    assert list(rows[0]) == ["class", "name", *RGB, "L*", "a*", "b*"]
    assert_allclose([[float(row[name]) for name in RGB] for row in rows], columns(result, RGB), rtol=1e-5)
    assert centre_table(load_model(tmp_path / "model.json").apply(striped(COLOURS))) == centre_table(result)


def test_a_model_gives_its_centres_at_the_depth_of_the_image_that_it_is_applied_to():
    model = segment(striped(COLOURS), 3).model
    deep = model.apply(striped(COLOURS).astype(np.uint16) * 257)
    assert_allclose(columns(deep, RGB), COLOURS * 257, atol=2 * 257)
