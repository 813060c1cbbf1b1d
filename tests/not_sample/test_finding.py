"""What is found to be not sample, and what is left alone."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFont

from fcm_seg import read_image
from fcm_seg.files.reading import faults
from fcm_seg.imaging.arrays import as_image
from fcm_seg.not_sample.finding import find_doubtful, find_not_sample
from tests.not_sample.pictures import BAR, micrograph, saved, with_bar

STYLES = {
    "black": {},
    "white": {"ground": 255, "ink": 0, "framed": True},
    "as grey as the sample": {"ground": 160, "ink": 0},
    "blue": {"ground": (20, 40, 170), "ink": (255, 255, 0)},
}


def left_out(image):
    image = as_image(image)
    mask = np.zeros(image.info.window.shape(), bool)
    for each in find_not_sample(image):
        mask[each.box.slices()] = True
    return mask


def assert_covers(found, truth, spare=0.01):
    assert found[truth].all() and (found & ~truth).mean() <= spare


def bottom_rows(shape, rows=BAR):
    return np.indices(shape[:2])[0] >= shape[0] - rows


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("style", STYLES)
def test_a_bar_at_the_bottom_or_the_top(style, name, tmp_path):
    pixels = with_bar(micrograph(), **STYLES[style])
    truth = bottom_rows(pixels.shape)
    assert_covers(left_out(read_image(saved(pixels, tmp_path / name))), truth)
    assert_covers(left_out(read_image(saved(np.roll(pixels, BAR, 0), tmp_path / name))), truth[::-1])


@pytest.mark.parametrize("turns", [1, 3])
@pytest.mark.parametrize("style", STYLES)
def test_a_bar_at_a_side(style, turns, tmp_path):
    pixels = with_bar(micrograph(), **STYLES[style])
    image = read_image(saved(np.rot90(pixels, turns), tmp_path / "a.jpg", quality=90))
    assert_covers(left_out(image), np.rot90(bottom_rows(pixels.shape), turns))


def test_a_panel_of_upright_text_beside_the_picture():
    pen = ImageDraw.Draw(panel := Image.new("L", (130, 300)))
    pen.multiline_text((8, 20), "HV 15.0 kV\nWD 10.2 mm\nMag 5,000", 255, ImageFont.load_default(14))
    found = left_out(np.hstack([micrograph(), panel]))
    assert_covers(found, np.indices(found.shape)[1] >= 400)


@pytest.mark.parametrize(
    "convert", [lambda v: v * np.uint16(257), lambda v: v / 255, lambda v: v - np.int16(99)]
)
def test_a_bar_at_any_depth(convert):
    assert np.array_equal(left_out(convert(with_bar(micrograph()))), bottom_rows((340, 400)))


@pytest.mark.parametrize("factor", [0.75, 2, 8])
def test_a_resized_bar_takes_its_blur_along(factor):
    pixels = np.array(Image.fromarray(with_bar(micrograph())).resize((int(400 * factor), int(340 * factor))))
    assert_covers(left_out(pixels), bottom_rows(pixels.shape, int(BAR * factor)))


@pytest.mark.parametrize("width", [480, 600])
def test_a_box_leaves_the_sample_beside_it(width):
    pixels, truth = micrograph(shape=(400, width)), np.zeros((400, width), bool)
    pixels[350:390, 20:420], truth[350:390, 20:420] = with_bar(micrograph())[-BAR:], True
    assert_covers(left_out(pixels), truth)


def test_lettering_straight_on_the_picture():
    pixels = with_bar(micrograph() // 2, ground=None)
    assert_covers(left_out(pixels), pixels > 150, spare=0.15)


@pytest.mark.parametrize("fill", [0, 255])
@pytest.mark.parametrize(
    "places",
    [
        [np.s_[100:200, 133:266]],
        [np.s_[:100, :133], np.s_[200:, 266:]],
        [np.s_[149:151, :], np.s_[:, 199:201]],
        [np.s_[260:, :], np.s_[:, 350:]],
    ],
    ids=["a tile", "corners", "seams", "margins"],
)
def test_padding(places, fill, tmp_path):
    pixels, truth = micrograph(), np.zeros((300, 400), bool)
    for place in places:
        pixels[place], truth[place] = fill, True
    assert np.array_equal(left_out(pixels), truth)
    assert_covers(left_out(read_image(saved(pixels, tmp_path / "a.jpg", quality=90))), truth)


def test_flat_parts_of_the_sample_stay(tmp_path):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((300, 400))
    pictures = {
        "a coating": np.where(rows > 240, rng.normal(220, 2, rows.shape), micrograph()),
        "a sky": np.where(rows < 80, 210, micrograph()),
        "a blown-out sky": np.where(rows < 70 + 9 * np.sin(columns / 30), 255, micrograph()),
        "fluorescence": np.where(micrograph(pores=0.03) < 100, 250, 0),
        "a scan's circle": np.where(np.hypot(rows - 150, columns - 200) < 140, micrograph(), 0),
        "a drawing": np.where((rows > 100) & (columns > 150), 0, 200),
    }
    for name, values in pictures.items():
        pixels = values.astype(np.uint8)
        assert not left_out(pixels).any(), name
        assert not left_out(read_image(saved(pixels, tmp_path / "a.jpg"))).any(), name


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_pictures_of_plain_shapes_have_no_padding(name, tmp_path):
    noise, (rows, columns) = np.random.default_rng(0).normal(0, 10, (300, 400)), np.indices((300, 400))
    is_inside = (abs(rows - 150) < 110) & (abs(columns - 200) < 160)
    pictures = {
        "clipped bands": np.choose(columns // 134, [-60, 128, 320]) + noise,
        "a block on black": np.where(is_inside, 150 + noise, 0),
        "a block on grey": np.where(is_inside, 150 + noise, 60),
        "a white block": np.where(is_inside, 255, 100 + noise),
        "a ramp on white": np.where(is_inside, columns / 2, 255),
    }
    for kind, values in pictures.items():
        image = read_image(saved(values.clip(0, 255).astype(np.uint8), tmp_path / name))
        assert not find_not_sample(image) and not find_doubtful(image), kind


@pytest.mark.parametrize("fill", [0, 255])
@pytest.mark.parametrize("place", [np.s_[:60], np.s_[130:170], np.s_[:, 300:]], ids=["top", "middle", "side"])
def test_a_clipped_layer_is_counted_and_in_doubt(place, fill):
    pixels = micrograph()
    pixels[place] = fill
    (doubt,) = find_doubtful(as_image(pixels))
    assert not left_out(pixels).any() and doubt.box.shape() == pixels[place].shape


def test_equal_margins_are_padding_and_a_wide_ground_is_not():
    assert left_out(np.pad(micrograph(), ((40, 40), (0, 0)))).sum() == 80 * 400
    assert left_out(np.pad(micrograph(), 30)).sum() == 360 * 460 - 300 * 400
    assert not left_out(np.pad(micrograph(), 150, constant_values=255)).any()


def test_a_page_of_text_has_no_data_bar():
    pen = ImageDraw.Draw(page := Image.new("L", (500, 600), 255))
    for top in range(30, 570, 30):
        pen.text(
            (20, top), "Grain size against the temperature of the furnace", 0, ImageFont.load_default(18)
        )
    assert not left_out(np.array(page)).any() and find_doubtful(as_image(np.array(page)))


def test_pixels_without_data_are_not_reported_again():
    pixels = micrograph().astype(np.float32)
    pixels[200:, 300:], pixels[:9, :9] = np.nan, -3.4e38
    assert not left_out(pixels).any()


@pytest.mark.parametrize("kind", ["pyramid", "no pyramid", "unwritten tiles"])
def test_the_padding_of_a_slide_beyond_memory(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
    pixels, truth = micrograph(shape=(640, 768)), np.ones((640, 768), bool)
    truth[:512, :640] = False
    pixels[truth] = 0
    tiles = (
        None if truth[y, x] and kind == "unwritten tiles" else pixels[y : y + 128, x : x + 128]
        for y in range(0, 640, 128)
        for x in range(0, 768, 128)
    )
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        options = {"tile": (128, 128), "compression": "zlib", "metadata": None}
        file.write(tiles, shape=pixels.shape, dtype=np.uint8, **options)
        if kind == "pyramid":
            file.write(np.array(Image.fromarray(pixels).reduce(2)), subfiletype=1, **options)
    image = read_image(tmp_path / "a.tif")
    assert image.is_lazy and bool(image.info.not_sample) == (kind == "unwritten tiles")
    assert_covers(left_out(image), truth)


def test_a_bar_with_only_a_scale_bar_on_it():
    bar = np.full((BAR, 400), 90, np.uint8)
    bar[12:18, 300:380] = 255
    assert np.array_equal(left_out(np.vstack([micrograph(), bar])), bottom_rows((340, 400)))


def test_a_bar_with_noise():
    pixels = with_bar(micrograph(), 30, 170) + np.random.default_rng(0).normal(0, 4, (340, 400))
    assert_covers(left_out(pixels.clip(0, 255).astype(np.uint8)), bottom_rows((340, 400)))


def test_a_box_whose_ground_compression_has_roughened():
    pixels, truth = micrograph(shape=(400, 600)), np.zeros((400, 600), bool)
    box = with_bar(micrograph())[-BAR:] | np.random.default_rng(0).integers(0, 12, (BAR, 400), np.uint8)
    pixels[350:390, 20:420], truth[350:390, 20:420] = box, True
    assert_covers(left_out(pixels), truth)
