import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import ellipse, polygon
from skimage.measure import label

from fcm_seg.objects import relief
from fcm_seg.objects.splitting import splitter
from fcm_seg.threads import thread_limit
from tests.objects.pictures import DISCS, balls, matches, photographed, runs_of


def split(truth, pixels=None, spacing=(1, 1, 1), splitting=0.5):
    pixels = (photographed(truth) if pixels is None else pixels).reshape(-1, *truth.shape[-2:], 1)
    made = splitter(runs_of(label(truth > 0)), lambda plane, rows: (pixels[plane, rows], None), spacing)
    return made.objects(splitting)[0].array().reshape(truth.shape)


@pytest.mark.parametrize("scale", [0.4, 1, 6])
def test_touching_discs_come_apart_at_any_size_and_lose_no_pixel(scale):
    truth = balls((int(120 * scale), int(140 * scale)), np.array(DISCS) * scale, 12 * scale)
    ids = split(truth)
    assert matches(ids, truth)
    np.testing.assert_array_equal(ids > 0, truth > 0)


def test_the_outline_alone_is_enough():
    truth = balls((120, 140), DISCS)
    assert matches(split(truth, np.zeros(truth.shape)), truth)


def test_edges_in_the_image_part_what_the_outline_does_not():
    truth = np.pad(np.kron(np.arange(1, 13).reshape(3, 4), np.ones((24, 24), int)), 10)
    pixels = np.array([20, 120, 200, 150, 220, 210, 140, 230, 130, 125, 205, 145, 215])[truth]
    assert matches(split(truth, pixels + np.random.default_rng(0).normal(0, 3, truth.shape)), truth, 0.7)


def test_long_objects_rings_and_squares_stay_whole():
    truth = np.zeros((160, 200), int)
    truth[ellipse(40, 50, 9, 36, rotation=0.5)] = 1
    truth[ellipse(110, 50, 20, 20)] = 2
    truth[ellipse(110, 50, 7, 7)] = 0
    truth[20:52, 130:162] = 3
    truth[100:112, 100:180] = 4
    assert matches(split(truth), truth, 0.99)


@pytest.mark.parametrize("aspect", [6, 12, 16])
def test_a_field_of_rods_stays_whole(aspect):
    truth = np.zeros((300, 450), int)
    for number, (row, column) in enumerate(np.ndindex(2, 3), 1):
        along = 60 * np.array([np.cos(number * 0.45), np.sin(number * 0.45)])
        across = along[::-1] * (-1, 1) / aspect
        corners = np.array([along + across, along - across, -along - across, across - along])
        truth[polygon(*(corners + 75 + 150 * np.array([row, column])).T)] = number
    assert matches(split(truth), truth, 0.99)


@pytest.mark.parametrize("holes", ["round", "pinholes"])
def test_touching_objects_with_holes_come_apart_and_keep_the_holes(holes):
    centres = np.array(DISCS) * 2
    is_hole = balls((240, 280), centres, 14) > 0
    if holes == "pinholes":
        is_hole = np.random.default_rng(0).random(is_hole.shape) < 0.01
    truth = balls((240, 280), centres, 24) * ~is_hole
    ids = split(truth)
    assert matches(ids, truth, 0.9) and not ids[is_hole].any()


def test_hollow_balls_come_apart():
    centres = [(20, 20, 20), (20, 20, 48)]
    truth = balls((40, 40, 70), centres, 15) * (balls((40, 40, 70), centres, 9) == 0)
    assert matches(split(truth), truth, 0.9)


def test_small_round_objects_among_large_ones_are_no_specks():
    truth = balls((80, 400), [(40, x) for x in range(40, 400, 80)], [32, 6, 6, 32, 6])
    assert matches(split(truth), truth, 0.99)


def test_round_objects_with_a_pattern_stay_whole():
    truth = balls((150, 200), [(y, x) for y in (25, 75, 125) for x in (25, 75, 125, 175)], 21)
    pattern = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=truth.shape), 1.5)
    pixels = (truth > 0) * (1 + 0.25 * pattern / pattern.std())
    assert matches(split(truth * (pixels > 0.5), pixels), truth, 0.9)


def test_close_packed_discs_come_apart_although_their_heap_is_round():
    cells = [(row, column) for row in range(-3, 4) for column in range(-3, 4) if abs(row + column) <= 3]
    truth = balls((180, 180), [(90 + 20.2 * row, 90 + 23.3 * (column + row / 2)) for row, column in cells])
    assert matches(split(truth), truth)


def test_specks_go_and_small_objects_beside_a_huge_one_stay():
    small = [(15 + 25 * row, 215 + 25 * column) for row in range(7) for column in range(6)]
    truth = balls((200, 380), [(100, 100), *small], [80] + [7] * 42)
    specked = truth.copy()
    specked[190:198:3, 200:370:3] = 99
    assert matches(split(specked), truth, 0.99)


def test_the_slider_goes_from_fewer_objects_to_more():
    truth = balls((60, 400), [(30, x) for x in np.cumsum([20, *range(8, 24)])], 13)
    counts = [split(truth, splitting=amount).max() for amount in (0, 0.25, 0.5, 0.75, 1)]
    assert counts == sorted(counts) and counts[0] < counts[2] < counts[4]


def test_neither_mirror_exposure_nor_polarity_matters():
    truth = balls((120, 140), DISCS)
    pixels, ids = photographed(truth), split(truth)
    assert matches(split(truth[:, ::-1], pixels[:, ::-1])[:, ::-1], ids, 0.97)
    assert matches(split(truth, 60000 - 200.0 * pixels), ids, 0.99)


def test_balls_come_apart_along_z_with_the_planes_spacing():
    truth = balls((22, 40, 64), [(20, 20, 18), (42, 20, 18), (30, 20, 48)], spacing=(3, 1, 1))
    assert ndimage.label(truth)[1] == 2
    assert matches(split(truth, spacing=(0.6, 0.2, 0.2)), truth)


@pytest.mark.parametrize("shape", [(90, 70), (30, 40, 30)])
def test_blocks_and_threads_leave_no_trace(shape, monkeypatch):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 2.5)
    whole = split(field > 0, field)
    monkeypatch.setattr(relief, "_BLOCK_ROWS", 1)
    monkeypatch.setattr(relief, "_BLOCK_PLANES", 1)
    with thread_limit(1):
        np.testing.assert_array_equal(split(field > 0, field), whole)


def test_a_mask_without_an_outline_has_nothing_to_split():
    assert splitter(runs_of(np.zeros((5, 5))), None) is splitter(runs_of(np.ones((5, 5))), None) is None
    assert (
        splitter(runs_of(balls((40, 40), [(20, 20)]) == 0), lambda *_: (np.ones((40, 40, 1)), None)) is None
    )
