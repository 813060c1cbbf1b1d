import numpy as np
import pytest

from fcm_seg import segment
from fcm_seg.measuring.profile import line_profile
from fcm_seg.plots.profile import profile_curves, profile_figure, width_text
from fcm_seg.segmentation.edits import restyle
from fcm_seg.segmentation.fitting import solve
from tests.pictures import BLUE, CREAM, blend, edge

PICTURE = blend(edge(16), BLUE, CREAM)


@pytest.fixture(scope="module")
def result():
    return segment(PICTURE, 2)


def test_thinned_curves_are_means_with_gaps_where_nothing_counts():
    include = np.ones(PICTURE.shape[:2], bool)
    include[:, 18:40] = False
    profile = line_profile(segment(PICTURE, 2, include=include), (0, 60), (199, 60))
    curves = profile_curves(profile, 50)
    assert curves.distances[:2].tolist() == [1.5, 5.5]
    assert np.flatnonzero(np.isnan(curves.entropy)).tolist() == [5, 6, 7, 8, 9]
    assert curves.memberships[1][4] > 0.95  # half of this stretch is excluded
    assert curves.entropy[25] == pytest.approx(profile.entropy[100:104].mean())


def test_the_figure_shades_the_width_and_names_every_class(result):
    result = solve(restyle(result, 1, name="_$x^$"))
    profile = line_profile(result, (50, 60), (150, 60))
    figure = profile_figure(profile, result.model)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert axes.get_title("left").endswith(width_text(profile))
    assert axes.patches[0].get_width() == pytest.approx(16, rel=0.1)
    assert [text.get_text().strip() for text in figure.legends[0].texts] == [r"_\$x^\$", "Class 2", "Entropy"]


def test_a_line_outside_the_image_gives_an_empty_figure(result):
    figure = profile_figure(line_profile(result, (-9, -9), (-1, -20)), result.model)
    assert figure.axes[0].get_title("left").startswith("No boundary")
