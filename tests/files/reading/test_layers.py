import numpy as np
import pytest
from PIL import Image, ImageDraw

from fcm_seg import InputError, segment
from fcm_seg.files.reading.layers import read_area, read_marks
from tests.files.helpers import blobs, save

NUMBERS = np.zeros((60, 80), np.uint8)
NUMBERS[5:15, 5:40], NUMBERS[40:50, 30:70] = 1, 2
BLUE, YELLOW = (0, 0, 255), (255, 220, 0)


def coloured(*colours):
    return Image.fromarray(np.array(colours, np.uint8)[NUMBERS])


def indexed(order, *colours):
    picture = Image.fromarray(np.array(order, np.uint8)[NUMBERS])
    picture.putpalette(np.array(colours, np.uint8).tobytes())
    return picture


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(NUMBERS),
        Image.fromarray(NUMBERS.astype(np.uint16)),
        Image.fromarray(NUMBERS).convert("RGB"),
        indexed((0, 1, 2), (0, 0, 0), YELLOW, BLUE),
        indexed((2, 1, 0), YELLOW, BLUE, (255, 255, 255)),
        coloured(0, 128, 255),
        coloured(255, 0, 128),
        coloured((0, 0, 0), BLUE, YELLOW),
        coloured((255, 255, 255), BLUE, YELLOW),
        coloured((255, 255, 255, 0), (0, 0, 0, 255), (*YELLOW, 255)),
        coloured((9, 9, 9, 0), (*BLUE, 100), (*YELLOW, 100)),
    ],
)
def test_marks_as_people_save_them(tmp_path, picture):
    picture.save(tmp_path / "marks.png")
    np.testing.assert_array_equal(read_marks(tmp_path / "marks.png"), NUMBERS)


@pytest.mark.parametrize("paper", [(0, 0, 0, 255), (255, 255, 255, 255), (0, 0, 0, 0)])
@pytest.mark.parametrize("palette", [False, True])
def test_smooth_brushes_make_no_extra_classes(tmp_path, paper, palette):
    picture = Image.new("RGBA", (640, 480), paper)
    ImageDraw.Draw(picture).line([(40, 40), (300, 150)], BLUE, 60)
    ImageDraw.Draw(picture).line([(200, 420), (600, 300)], YELLOW, 60)
    picture = picture.resize((80, 60), Image.Resampling.BILINEAR)
    (picture.quantize(48) if palette else picture).save(tmp_path / "marks.png")
    marks = read_marks(tmp_path / "marks.png")
    assert (marks.max(), marks[12, 21], marks[45, 50], marks[30, 5]) == (2, 1, 2, 0)


def test_our_own_labels_keep_their_numbers(tmp_path):
    for include in (None, np.arange(150 * 200).reshape(150, 200) > 500):
        result = segment(blobs(), 5, include=include)
        result.export(tmp_path, overwrite=True)
        for name in ("labels.png", "segmentation.png"):
            np.testing.assert_array_equal(read_marks(tmp_path / name), result.labels)


def test_marks_that_say_nothing_clear_are_refused(tmp_path):
    (tmp_path / "text.png").write_text("no picture")
    for path, cause in (
        (save(tmp_path / "photo.png", blobs()), "drawn on black, white or a transparent layer"),
        (save(tmp_path / "blank.png", NUMBERS * 0), "holds no marks"),
        (tmp_path / "text.png", "cannot be read"),
        (tmp_path / "absent.png", "no file"),
    ):
        with pytest.raises(InputError, match=cause):
            read_marks(path)


@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(NUMBERS > 0),
        Image.fromarray(NUMBERS),
        Image.fromarray((NUMBERS > 0) * np.uint16(65535)),
        coloured(3, 250, 255),
        coloured((0, 0, 0), (128, 0, 0), YELLOW),
        coloured((255, 255, 255), (255, 0, 0), BLUE),
        coloured((255, 255, 255, 0), (0, 0, 0, 255), (0, 0, 0, 255)),
        coloured((0, 0, 0, 0), (255, 0, 0, 100), (255, 0, 0, 100)),
    ],
)
def test_areas_as_people_save_them(tmp_path, picture):
    picture.save(tmp_path / "area.png")
    np.testing.assert_array_equal(read_area(tmp_path / "area.png"), NUMBERS > 0)


@pytest.mark.parametrize("ink", [(255, 0, 0), (255, 255, 255)])
@pytest.mark.parametrize("background", [blobs(), np.full((150, 200, 3), 128, np.uint8)])
def test_an_area_painted_over_a_photograph_or_on_grey_is_refused(tmp_path, background, ink):
    pixels = background.copy()
    pixels[20:40, 30:90] = ink
    with pytest.raises(InputError, match="must be drawn on black"):
        read_area(save(tmp_path / "a.png", pixels))


@pytest.mark.parametrize("ink", [(255, 0, 0), (255, 255, 255), (200, 200, 200)])
@pytest.mark.parametrize("gap", [0, 3])
def test_an_area_may_cover_all_or_nearly_all(tmp_path, ink, gap):
    pixels = np.full((100, 50, 3), ink, np.uint8)
    pixels[:gap] = 0
    assert read_area(save(tmp_path / "a.png", pixels)).sum() == (100 - gap) * 50


def test_a_mask_may_be_larger_than_pillow_allows(tmp_path, monkeypatch):
    path = save(tmp_path / "a.png", np.full((30, 40), 255, np.uint8))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_area(path).sum() == 1200
