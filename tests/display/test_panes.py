import numpy as np
import pytest
from skimage import data

from fcm_seg import PixelSize, Window, segment
from fcm_seg.display.marks import render_marks
from fcm_seg.display.panes import UNCERTAINTY_RAMP, View, class_palette, render_clusters, render_panes
from fcm_seg.display.picture import Contrast, render_image
from fcm_seg.display.scale import scale_bar
from fcm_seg.imaging.arrays import as_image
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.fitting import solve
from tests.pictures import bands, edge


def shown(pixels, **options):
    image = as_image(pixels)
    return render_image(image, image.info.window, **options)


def test_a_photograph_is_shown_as_it_is_at_any_depth():
    photo = data.astronaut()
    for pixels in (photo, photo.astype(np.uint16) * 257, photo / 255):
        np.testing.assert_array_equal(shown(pixels)[..., :3], photo)


def test_deep_grey_is_stretched_and_contrast_leaves_the_data_alone():
    image = as_image(np.tile(np.arange(1000, 1256, dtype=np.uint16), (4, 1)))
    np.testing.assert_array_equal(render_image(image, image.info.window)[0, :, 0], np.arange(256))
    assert render_image(image, image.info.window, contrast=Contrast(0, 2000))[0, 200, 0] == 153
    assert image.pixels[0, 200] == 1200


def test_no_data_is_clear_in_every_pane():
    pixels = bands()[0].astype(np.float32)
    pixels[:8, :8] = np.nan
    panes = render_panes(segment(pixels, 3), step=2)
    for picture in (panes.image, panes.segmentation, panes.uncertainty, *panes.memberships.values()):
        assert not picture[:4, :4, 3].any()
        assert (picture[4:, :, 3] == 255).all()


def test_at_full_size_the_panes_show_exactly_the_result():
    result = segment(data.astronaut(), 4, "plain")
    panes = render_panes(result, view=View(opacity=1))
    np.testing.assert_array_equal(panes.segmentation, class_palette(result.model.classes)[result.labels])
    np.testing.assert_array_equal(
        panes.uncertainty, UNCERTAINTY_RAMP[(result.entropy() * 255 + 0.5).astype(int)]
    )


def test_a_thin_line_survives_zooming_out():
    pixels = np.zeros((64, 64), np.uint8)
    pixels[:, 21] = 255
    result = segment(pixels, 2, "plain", position_weight=0)
    panes = render_panes(result, step=4, view=View(opacity=1))
    ground, line = (np.array(style.rgb) for style in result.model.classes)
    np.testing.assert_allclose(panes.segmentation[3, 5, :3], 0.75 * ground + 0.25 * line, atol=1)
    assert panes.image[3, 5, 0] == 64
    assert panes.maps.memberships[1, 3, 5] == pytest.approx(0.25)


def test_outlines_contours_highlights_and_hidden_classes_touch_only_their_pixels():
    result = segment(edge(20), 2)
    plain = render_panes(result)

    def changed_columns(picture):
        return np.flatnonzero((picture != plain.image).any(axis=(0, 2)))

    outline = changed_columns(render_panes(result, view=View("outlines")).segmentation)
    assert len(outline) == 2
    assert abs(outline.mean() - 100) < 1
    assert len(changed_columns(render_panes(result, view=View(contours=(0.9,))).image)) == 2
    highlighted = changed_columns(render_panes(result, view=View(highlight=0.8)).image)
    np.testing.assert_array_equal(highlighted, np.flatnonzero(result.entropy()[0] > 0.8))
    hidden = render_panes(solve(edits.restyle(result, 1, hidden=True))).segmentation
    np.testing.assert_array_equal(changed_columns(hidden), np.flatnonzero(result.labels[0] == 2))


def test_a_merged_class_shows_each_of_its_clusters():
    result = solve(edits.merge(segment(bands()[0], 3), 1, 3))
    maps = render_clusters(result, 1, result.image.info.window)
    lit = sorted((picture[30, [20, 60, 100], :3].sum(axis=1) > 200).tolist() for picture in maps)
    assert lit == [[False, False, True], [True, False, False]]


def test_a_fix_is_not_taken_for_the_number_of_a_cluster():
    merged = solve(edits.merge(segment(bands()[0], 3), 1, 3))
    stroke = Stroke(1, ((20.5, 30.5), (100.5, 30.5)), radius=2)
    fixed = solve(edits.fix(merged.document, stroke))
    before, after = (np.array(render_clusters(each, 1, each.image.info.window)) for each in (merged, fixed))
    np.testing.assert_allclose(after[:, 30, [20, 100]], before[:, 30, [20, 100]], atol=8)


def test_marks_are_drawn_in_their_class_colour():
    result = segment(bands()[0], 3)
    assert render_marks(result.document, Window(0, 0, 60, 120)) is None
    document = edits.add_mark(result.document, Stroke(2, ((60.5, 30.5),), radius=4))
    layer = render_marks(document, Window(20, 40, 60, 120), 2, result.model.classes)
    assert tuple(layer[5, 10]) == (*result.model.classes[1].rgb, 255)
    assert layer[15, 30, 3] == 0


def test_a_scale_bar_has_a_round_length():
    assert scale_bar(PixelSize(1, 0.25, "µm"), 130) == (80, "20 µm")
    assert scale_bar(PixelSize(300, 300, "m"), 200)[1] == "50 km"
    assert scale_bar(PixelSize(1, 1e-4, "mm"), 60)[1] == "5 µm"
    assert scale_bar(PixelSize(1, 30, "ft"), 100)[1] == "2000 ft"
