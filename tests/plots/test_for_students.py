"""Figures that a class on FCM can read as they stand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from skimage import data

from fcm_seg import FuzzyCMeans, InputError, segment
from fcm_seg.plots.diagnostics import (
    FIGURES,
    convergence,
    dendrogram,
    diagnose,
    feature_space,
    fuzziness_values,
)
from fcm_seg.plots.panes import panes_figure
from tests.measuring.test_centres import COLOURS, striped
from tests.plots.test_diagnostics import texts

GREY = striped((40, 120, 220), noise=6)


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "plain"}, {"method": "gustafson-kessel"}, {"preset": "regions"}], ids=str
)
def test_both_curves_start_from_one_value(settings):
    plain, fitted = convergence(segment(data.coffee(), 4, **settings)).axes[0].lines
    assert plain.get_ydata()[0] == fitted.get_ydata()[0] > fitted.get_ydata()[-1]


def test_the_fitted_curve_is_the_textbook_objective_of_its_centres():
    rows = np.random.default_rng(0).normal(size=(20_000, 2)) * (3, 1)
    diagnosis = diagnose(FuzzyCMeans(3, random_state=0).fit(rows))
    squared = np.square(
        rows - np.array([diagnosis.rows(each) for each in diagnosis.paths()])[:, :, None]
    ).sum(axis=3)
    with np.errstate(divide="ignore"):
        expected = (1 / (1 / squared).sum(axis=1)).sum(axis=1)
    assert_allclose(convergence(diagnosis).axes[0].lines[1].get_ydata(), expected, rtol=1e-3)


def test_axes_are_in_the_values_of_the_image():
    result = segment(GREY, 3)
    crosses = [
        line.get_xdata()[0] for line in feature_space(result).axes[0].lines if line.get_marker() == "X"
    ]
    assert_allclose(sorted(crosses), (40, 120, 220), atol=2)
    assert max(line.get_xdata().max() for line in dendrogram(result).axes[0].lines) == pytest.approx(
        140, abs=3
    )
    axes = feature_space(segment(striped(COLOURS), 3), view=("red", "blue")).axes[0]
    crosses = [line.get_xydata()[0] for line in axes.lines if line.get_marker() == "X"]
    assert_allclose(sorted(map(tuple, crosses)), COLOURS[:, ::2], atol=2)


def test_memberships_soften_as_m_grows():
    diagnosis = diagnose(segment(GREY, 3))
    crispness, places = fuzziness_values(diagnosis, values=(4, 1.1, 2)).axes
    coefficients = crispness.lines[0].get_ydata()
    assert coefficients[0] > 0.999 > coefficients[1] > coefficients[2] > 1 / 3
    assert_allclose(sorted(line.get_ydata()[1] for line in places.lines[:3]), (40, 120, 220), atol=2)
    for values in ((), (1, 2)):
        with pytest.raises(InputError):
            fuzziness_values(diagnosis, values=values)


def test_the_centres_of_a_grey_image_keep_their_order_at_every_m():
    lines = fuzziness_values(segment(data.camera(), 6)).axes[1].lines[:6]
    orders = np.argsort([line.get_ydata() for line in lines], axis=0)
    assert (orders == orders[:, :1]).all()


def test_saved_figures_state_c_and_m():
    result = segment(GREY, 3, fuzziness=1.5)
    diagnosis = diagnose(result)
    for figure in (panes_figure(result), *(each.draw(diagnosis) for each in FIGURES.values())):
        assert "c = 3, m = 1.5" in texts(figure)
