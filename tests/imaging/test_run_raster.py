import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from fcm_seg.imaging.image import Image
from fcm_seg.imaging.run_raster import RunRaster
from fcm_seg.imaging.sampling import draw_sample
from fcm_seg.imaging.source import Block, ImageInfo, PixelSource
from fcm_seg.imaging.stencil import Stencil
from fcm_seg.imaging.strokes import centralities, marked_pixels
from fcm_seg.imaging.window import Window
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Drawing, Stroke

WHOLE = Window(0, 0, 1300, 1500)


def scribbles(seed):
    random = np.random.default_rng(seed)
    strokes = [
        Stroke(
            int(random.integers(4)),
            tuple(random.uniform(-100, 1600, (random.integers(1, 7), 2))),
            radius=int(random.choice([0, 1, 4, 60])),
            filled=random.random() < 0.2,
        )
        for _ in range(14)
    ]
    return Drawing((Stroke(1, ((-5, 200), (1600, 200), (1600, 260), (-5, 260)), filled=True), *strokes))


@pytest.mark.parametrize("seed", range(6))
def test_runs_hold_the_pixels_that_a_raster_would(seed):
    drawing = scribbles(seed)
    runs, raster = drawing.runs(WHOLE, 0), drawing.raster(WHOLE, 0)
    np.testing.assert_array_equal(np.asarray(runs), raster)
    for step in (1, 3, 64):
        where = Window(17, 333, 1200, 1499).slices(step)
        np.testing.assert_array_equal(runs[where], raster[where])
    for number, marked in marked_pixels(raster).items():
        places = marked.some(200)
        np.testing.assert_array_equal(marked_pixels(runs)[number].some(200), places)
        rows, columns = np.divmod(places, WHOLE.width)
        assert (runs[rows, columns] == number).all()
        np.testing.assert_array_equal(centralities(runs, rows, columns), centralities(raster, rows, columns))


@pytest.mark.parametrize(
    ("points", "rows"),
    [
        (((-3, 0), (9, 4)), [1, 1, 2, 2, 2, 3]),
        (((8, 4), (-4, 1)), [2, 2, 2, 3, 3, 3]),
        (((-9_000_000, -2_999_999), (9_000_000, 3_000_001)), [1, 1, 2, 2, 2, 3]),
    ],
)
def test_a_thin_stroke_keeps_its_pixels_where_it_leaves_the_image(points, rows):
    raster = Drawing((Stroke(1, points),)).raster(Window(0, 0, 6, 6), 0)
    assert np.argwhere(raster.T).tolist() == [list(pixel) for pixel in enumerate(rows)]


def test_strokes_lie_over_an_array_and_follow_a_stencil():
    random = np.random.default_rng(0)
    picked = Stroke(2, ((100, 90), (900, 1000)), stencil=Stencil.of(random.random((20, 30)) < 0.5))
    drawing = Drawing((picked, Stroke(0, ((0, 0), (900, 900)), 9)), scribbles(1).raster(WHOLE, 0))
    np.testing.assert_array_equal(np.asarray(drawing.runs(WHOLE, 0)), drawing.raster(WHOLE, 0))


def test_operators_stay_runs():
    one, two = (scribbles(seed).runs(WHOLE, 0) for seed in (0, 1))
    for work in (
        lambda a, b: np.where((a > 0) & (a <= 2), a, b),
        lambda a, b: np.isin(a, [1, 3]) & ~(b > 1),
        lambda a, b: a * (np.asarray(b) <= 2),
    ):
        assert isinstance(work(one, two), RunRaster)
        np.testing.assert_array_equal(np.asarray(work(one, two)), work(np.asarray(one), np.asarray(two)))
    np.testing.assert_array_equal(np.asarray((one == 2).grown(5)), maximum_filter(np.asarray(one) == 2, 11))


def test_a_thin_stroke_shows_however_far_out_and_costs_no_raster():
    whole = Window(0, 0, 200_000, 300_000)
    drawing = Drawing((Stroke(2, ((150_003, 70_005), (150_003, 70_900))),))
    small = drawing.runs(whole, 0).reduced(whole, 1000)
    assert np.argwhere(small).tolist() == [[70, 150]] and small.max() == 2
    assert not drawing.painted(Stroke(0, drawing.strokes[0].points, 3), whole)


class Endless(PixelSource):
    """A gigapixel plane that notes how much of it is read."""

    info, block_shape, pixels_read = ImageInfo(30_000, 40_000, 1, np.dtype(np.uint8)), (2048, 2048), 0

    def read(self, plane, window):
        self.pixels_read += window.height * window.width
        return Block(np.zeros((*window.shape(), 1), np.uint8), None)


@pytest.mark.parametrize("side", [0, 150, 3000, 20_000])
def test_a_slide_is_sampled_where_it_is_not_excluded_and_little_is_read(side):
    def square(value, first, last):
        return Stroke(value, ((first, first), (last, first), (last, last), (first, last)), filled=True)

    kept = [square(0, 5000, 5000 + side)] * bool(side)
    image = Image(Endless())
    annotated = Document(image, excluded=Drawing((square(1, 0, 40_000), *kept))).annotated()
    assert bool(len(draw_sample(annotated, 1).rows)) == bool(side)
    rows, columns, _ = draw_sample(annotated, 4096)
    assert image.source.pixels_read < 3e7
    if side:
        assert len(rows) >= 2048 and 5000 <= rows.min() <= columns.max() <= 5000 + side
        assert np.allclose([rows.mean(), columns.mean()], 5000 + side / 2, atol=side / 20)
