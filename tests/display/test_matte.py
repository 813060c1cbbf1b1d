from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.ndimage import binary_erosion, gaussian_filter

from fcm_seg import InputError, Window, load_project, segment
from fcm_seg.display import matte
from fcm_seg.display.channels import ChannelLook, Contrast
from fcm_seg.display.cutout import cut_out
from fcm_seg.files.fingerprints import result_fingerprint
from fcm_seg.files.project import save_project
from fcm_seg.imaging.stencil import Stencil
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.drawing import Drawing, Stroke
from fcm_seg.segmentation.fitting import solve
from fcm_seg.threads import thread_limit
from tests.pictures import disc

SHAPE, MIDDLE, FUR = (300, 560), (150, 440), (200, 110, 40)


def furry(length=12):
    """A ball with hairs before a sky, which crosses the tiles' seams; its alpha; and two strokes."""
    random, hairs = np.random.default_rng(0), Image.new("L", (4 * SHAPE[1], 4 * SHAPE[0]))
    for angle in random.uniform(0, 2 * np.pi, 300):
        ends = [
            MIDDLE[::-1] + radius * np.array([np.cos(angle), np.sin(angle)]) for radius in (70, 80 + length)
        ]
        ImageDraw.Draw(hairs).line((4 * np.ravel(ends)).tolist(), 255, 2)
    alpha = np.maximum(gaussian_filter(np.array(hairs.reduce(4)) / 255, 0.5), disc(SHAPE, MIDDLE, 80, 0.7))
    sky = np.add((60, 120, 200), np.indices(SHAPE)[0, ..., np.newaxis] / 10)
    pixels = sky + (FUR - sky) * alpha[..., np.newaxis] + random.normal(0, 0.7, (*SHAPE, 3))
    marks = np.zeros(SHAPE, np.uint8)
    marks[20:280, 100:103], marks[120:180, 440:443] = 1, 2
    return pixels.round().astype(np.uint8), alpha, marks


def error(result, alpha):
    """As a share of that of a perfect hard mask."""
    return np.abs(cut_out(result, 2)[..., 3] / 255 - alpha).sum() / np.abs(alpha.round() - alpha).sum()


@pytest.fixture(params=["whole", "on cells"])
def any_size(request, monkeypatch):
    if request.param == "on cells":
        monkeypatch.setattr(matte, "_MOST_CELLS", 20_000)


@pytest.mark.parametrize("preset", ["classes", "regions"])
def test_fur_beats_a_perfect_hard_mask_and_has_its_own_colour(any_size, preset):
    pixels, alpha, marks = furry()
    result = segment(pixels, preset=preset, marks=marks)
    assert error(result, alpha) < 0.5
    assert np.abs(cut_out(result, 2)[(alpha > 0.3) & (alpha < 0.7), :3] - np.array(FUR)).mean() < 15


@pytest.mark.parametrize(
    "stored",
    [
        lambda pixels: pixels[..., 0],
        lambda pixels: pixels[..., 0].astype(np.uint16) * 9 + 400,
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels[..., :2] / 255,
        lambda pixels: (pixels @ np.random.default_rng(0).random((3, 9)) * 20).astype(np.uint16),
    ],
)
def test_any_depth_and_number_of_channels(any_size, stored):
    pixels, alpha, marks = furry()
    assert error(segment(stored(pixels), marks=marks), alpha) < 0.6


def test_a_trimap_is_certain_and_its_gap_is_solved(any_size):
    pixels, alpha, _ = furry(35)
    marks = np.select([disc(SHAPE, MIDDLE, 120) == 0, disc(SHAPE, MIDDLE, 70) == 1], [1, 2]).astype(np.uint8)
    result = segment(pixels, marks=marks)
    assert error(result, alpha) < 0.4
    for softness in (0.5, 1):
        assert (cut_out(result, 2, softness)[marks > 0, 3] == 255 * (marks[marks > 0] - 1)).all()


def test_windows_and_threads_change_nothing_and_two_classes_add_up(any_size):
    pixels, _, marks = furry()
    result, window = segment(pixels, marks=marks), Window(201, 470, 290, 553)
    whole = cut_out(result, 2)
    np.testing.assert_array_equal(cut_out(result, 2, window=window), whole[window.slices()])
    assert np.abs(255 - whole[..., 3].astype(int) - cut_out(result, 1)[..., 3]).max() <= 1
    assert (
        np.abs(
            cut_out(result, 2, window=window, step=2)[..., 3].astype(int) - whole[window.slices(2)][..., 3]
        ).max()
        <= 1
    )
    with thread_limit(1):
        np.testing.assert_array_equal(cut_out(segment(pixels, marks=marks), 2), whole)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_tiles_leave_no_seam(is_lazy, monkeypatch):
    monkeypatch.setattr(matte, "_MOST_CELLS", 20_000)
    pixels = furry()[0]
    result = segment(da.from_array(pixels, (128, 128, 3)) if is_lazy else pixels, 2, "plain")
    number = matte.solved_class(result, 2)
    tiled = cut_out(result, number)[..., 3]
    in_one = matte.piece_of(result, number, (), Window(0, 0, *SHAPE)).alpha
    assert np.count_nonzero(tiled % 255) > 500 and np.abs(tiled - 255 * in_one).max() <= 2


def test_a_crisp_edge_stays_crisp_and_the_inside_opaque(any_size):
    grain = gaussian_filter(np.random.default_rng(0).normal(0, 25, (*SHAPE, 3)), (1, 1, 0))
    mask = disc(SHAPE, MIDDLE, 80) > 0.5
    pixels = (np.where(mask[..., np.newaxis], FUR, (60, 120, 90)) + grain).astype(np.uint8)
    alpha = cut_out(segment(pixels, preset="regions", marks=furry()[2]), 2)[..., 3]
    assert (alpha[binary_erosion(mask, iterations=3)] > 240).all()
    assert (alpha[binary_erosion(~mask, iterations=3)] < 15).all()


def test_specks_smaller_than_a_cell_stay(monkeypatch):
    monkeypatch.setattr(matte, "_MOST_CELLS", 8000)
    pixels = 40 + 180 * disc(SHAPE, MIDDLE, 100, 1)
    pixels[21:280:40, 51:53] = 220
    assert (cut_out(segment(pixels.astype(np.uint8), 2, "plain"), 2)[21:280:40, 51:53, 3] > 200).all()


def test_an_excluded_area_is_clear_and_its_rim_is_no_soft_edge(any_size):
    pixels, _, marks = furry()
    include = np.indices(SHAPE)[1] < 470
    cutout = cut_out(segment(pixels, marks=marks, include=include), 2)
    assert not cutout[~include].any() and (cutout[120:180, 469, 3] == 255).all()


@pytest.mark.parametrize("shape", [(1, 2), (2, 40), (40, 1), (5, 5), (9, 300)])
@pytest.mark.parametrize("with_marks", [False, True])
def test_tiny_images(shape, with_marks):
    mask = np.arange(np.prod(shape)).reshape(shape) >= np.prod(shape) // 2
    marks = np.zeros(shape, np.uint8)
    marks.flat[[0, -1]] = 1, 2
    result = segment(mask.astype(np.uint8) * 200, 2, "plain", marks=marks if with_marks else None)
    np.testing.assert_array_equal(cut_out(result, 2)[..., 3] > 127, mask)


def test_a_pick_does_not_shave_the_fur():
    pixels, alpha, _ = furry()
    corners, ball = ((0, 0), SHAPE[::-1]), lambda radius: disc(SHAPE, MIDDLE, radius) > 0.5
    ring = Stroke(1, corners, stencil=Stencil.of(ball(90) & ~ball(83)))
    body = Stroke(2, corners, filled=True, stencil=Stencil.of(ball(78)))
    document = replace(segment(pixels, 2, "regions").document, marks=Drawing((ring, body)))
    assert error(solve(document), alpha) < 0.5


def test_the_brush_finds_a_far_wisp_and_is_saved(tmp_path):
    pixels, _, marks = furry()
    pixels[150, 200:350] = 0.6 * pixels[150, 200:350] + 0.4 * np.array(FUR)
    plain = segment(pixels, preset="regions", marks=marks)
    brushed = solve(edits.soften(plain.document, Stroke(1, ((200, 150), (350, 150)), 10)))
    assert not cut_out(plain, 2)[150, 210:260, 3].any()
    np.testing.assert_allclose(cut_out(brushed, 2)[150, 210:260, 3] / 255, 0.4, atol=0.12)
    np.testing.assert_array_equal(brushed.labels, plain.labels)
    assert result_fingerprint(brushed) != result_fingerprint(plain)

    save_project(brushed, tmp_path / "wisp.fcmseg")
    np.testing.assert_array_equal(cut_out(load_project(tmp_path / "wisp.fcmseg"), 2), cut_out(brushed, 2))
    assert not edits.erase(brushed.document, Stroke(0, ((200, 150), (350, 150)), 20), brushed).soft_edges
    with pytest.raises(InputError, match="value 1"):
        edits.soften(plain.document, Stroke(2, ((5, 5),)))


def test_the_channels_looks_colour_the_fur_and_leave_its_alpha(any_size):
    pixels, alpha, marks = furry()
    result = segment(pixels[..., ::2].astype(np.uint16) * 10, marks=marks)
    usual = cut_out(result, 2)
    looks = ChannelLook("#00ffff", Contrast(0, 2550)), ChannelLook(visible=False)
    cutout = cut_out(result, 2, looks=looks)
    np.testing.assert_array_equal(cutout[..., 3], usual[..., 3])
    for part in (alpha == 1, (alpha > 0.3) & (alpha < 0.7)):
        assert np.abs(cutout[part, :3] - np.array((0, FUR[0], FUR[0]))).mean() < 15
    np.testing.assert_array_equal(cut_out(result, 2), usual)
