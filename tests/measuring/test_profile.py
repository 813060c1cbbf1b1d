from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fcm_seg import PixelSize, segment
from fcm_seg.measuring.profile import line_profile
from fcm_seg.segmentation.fitting import solve
from tests.pictures import GREEN, RED, bands, blend, disc, edge


@pytest.mark.parametrize("fuzziness", [1.1, 2, 4])
@pytest.mark.parametrize("width", [2.5, 5, 12.8, 40])
@pytest.mark.parametrize("colours", [(40, 200), (RED, GREEN)])
def test_an_edge_reads_its_width_at_any_fuzziness(fuzziness, width, colours):
    result = segment(blend(edge(width), *colours), 2, fuzziness=fuzziness)
    assert line_profile(result, (30, 60), (170, 60)).boundary.width == pytest.approx(width, rel=0.03)


@pytest.mark.parametrize("preset", ["plain", "classes", "regions"])
@pytest.mark.parametrize(("degrees", "start", "end"), [(0, (60, 20), (140, 100)), (40, (170, 60), (30, 60))])
def test_a_slanting_line_over_a_noisy_edge_reads_the_width_straight_across(preset, degrees, start, end):
    noisy = 40 + 160 * edge(10, degrees) + np.random.default_rng(0).normal(0, 5, (120, 200))
    assert line_profile(segment(noisy, 2, preset), start, end).boundary.width == pytest.approx(10, rel=0.1)


def test_a_straight_ramp_and_a_disc_read_their_widths():
    ramp = np.tile(np.clip((np.arange(200) - 90) / 20, 0, 1), (40, 1))
    assert line_profile(segment(ramp, 2), (50, 20), (150, 20)).boundary.width == pytest.approx(16, rel=0.1)
    round_edge = segment(disc((160, 160), (80, 80), 45, sigma=3), 2)
    assert line_profile(round_edge, (80, 80), (150, 140)).boundary.width == pytest.approx(7.69, rel=0.05)


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize("law", [stats.laplace, stats.expon, stats.logistic, stats.uniform])
def test_lopsided_and_long_tailed_edges_read_their_widths(law, noise):
    rows, columns = np.indices((120, 200))
    depth = (columns - 100) * np.cos(0.3) + (rows - 60) * np.sin(0.3)
    rise = law.cdf(depth / 12.8 * (law.ppf(0.9) - law.ppf(0.1)) + law.median())
    result = segment(40 + 160 * rise + np.random.default_rng(0).normal(0, noise, rise.shape), 2)
    assert line_profile(result, (30, 60), (170, 60)).boundary.width == pytest.approx(12.8, rel=0.07)


def test_grey_classes_within_a_soft_step_do_not_divide_it():
    boundary = line_profile(segment(edge(30), 4, "plain", position_weight=0), (20, 60), (180, 60)).boundary
    assert boundary.classes == (1, 4)
    assert boundary.width == pytest.approx(30, rel=0.03)


def test_of_several_boundaries_the_middle_one_is_measured():
    result = segment(bands((20, 90, 160, 230))[0], 4)
    boundary = line_profile(result, (2, 30), (117, 30)).boundary
    assert boundary.classes == (2, 3)
    assert boundary.width < 1.5
    assert np.mean(boundary.span) == pytest.approx(57.5, abs=1)


@pytest.mark.parametrize(("degrees", "end", "size"), [(0, (170, 60), 0.5), (90, (100, 115), 2)])
def test_width_is_in_real_units_with_oblong_pixels(degrees, end, size):
    result = segment(edge(8, degrees), 2)
    result = solve(replace(result.document, corrected_pixel_size=PixelSize(2, 0.5, "µm")))
    profile = line_profile(result, (200 - end[0], 120 - end[1]), end)
    assert profile.unit == "µm"
    assert profile.boundary.width == pytest.approx(8 * size, rel=0.03)
    assert profile.boundary.width_pixels == pytest.approx(8, rel=0.03)


def test_the_curves_are_those_of_the_full_size_maps():
    result = segment(bands(shape=(400, 400), noise=20)[0], 3)
    profile = line_profile(result, (0, 0), (399, 399))
    np.testing.assert_array_equal(profile.memberships[1], result.membership(2).diagonal())
    np.testing.assert_array_equal(profile.entropy, result.entropy().diagonal())
    assert profile.distances[-1] == pytest.approx(399 * 2**0.5)


@pytest.mark.parametrize(
    ("start", "end", "length"), [((5, 5), (5, 5), 1), ((-9, 5), (9, 5), 10), ((-9, -9), (-1, -5), 0)]
)
def test_short_lines_and_lines_off_the_image_have_no_boundary(start, end, length):
    profile = line_profile(segment(bands()[0], 3), start, end)
    assert (len(profile.distances), profile.boundary) == (length, None)
