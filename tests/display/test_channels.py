import numpy as np
import pytest
import tifffile

from fcm_seg import read_image, run_study
from fcm_seg.display.channels import ChannelLook, Contrast, usual_channels
from fcm_seg.display.picture import render_image
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.source import ArraySource


def stains(count, **facts):
    pixels = np.random.default_rng(0).integers(100, 1000, (1, 40, 50, count), np.uint16)
    return Image(ArraySource(pixels, **facts))


def colours(image):
    return [each.colour for each in usual_channels(image)]


def test_ome_colours_are_signed_rgba(tmp_path):
    metadata = {"axes": "CYX", "Channel": {"Color": [-16776961, 16777215, -1]}}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", np.ones((3, 8, 8), np.uint16), photometric="minisblack", metadata=metadata
    )
    assert colours(read_image(tmp_path / "a.ome.tif")) == ["#ff0000", "#00ffff", "#ffffff"]


def test_dyes_get_their_usual_colours_and_no_two_channels_the_same():
    names = ("mystery", "DAPI", "Hoechst", "mCherry", "Alexa 488")
    image = stains(5, channel_names=names, channel_colours=((255, 255, 255),) * 5)
    assert colours(image) == ["#ff00ff", "#0000ff", "#00ffff", "#ff0000", "#00ff00"]


def test_a_range_in_which_nothing_would_show_is_passed_over():
    ranges = ((0, 2000), (0, 65535), (5000, 6000), (0, 0), (float("nan"), 1), None)
    highs = [each.contrast.high for each in usual_channels(stains(6, channel_ranges=ranges))]
    assert highs[0] == 2000 and all(900 < high < 2000 for high in highs[1:])


def test_of_many_channels_a_few_show_and_any_can():
    image = stains(60)
    shown = [each.colour for each in usual_channels(image) if each.visible]
    assert len(set(shown)) == len(shown) == 6
    looks = [ChannelLook("#00ff00", Contrast(0, 1020), visible=index == 41) for index in range(60)]
    picture = render_image(image, image.info.window, looks=looks)
    np.testing.assert_allclose(picture[..., 1], image.pixels[..., 41] / 4, atol=0.6)
    assert not picture[..., [0, 2]].any()


def test_a_channel_below_its_black_dims_no_other():
    image = stains(2)
    looks = [ChannelLook("#ff0000", Contrast(0, 50)), ChannelLook("#ffff00", Contrast(5000, 5001))]
    assert (render_image(image, image.info.window, looks=looks) == (255, 0, 0, 255)).all()
    hidden = [ChannelLook(visible=False)] * 2
    assert (render_image(image, image.info.window, looks=hidden) == (0, 0, 0, 255)).all()


def test_a_colour_that_is_none_is_refused():
    with pytest.raises(ValueError, match="#rrggbb"):
        ChannelLook("green")


@pytest.mark.parametrize(("kind", "name"), [("figure", "figure.png"), ("cutouts", "cutout_01.png")])
def test_a_studys_pictures_follow_the_looks_and_are_drawn_again_when_those_change(tmp_path, kind, name):
    pixels = np.moveaxis(stains(2).pixels, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "CYX"})
    for colour in ("#12f0f0", "#f01212"):
        looks = [ChannelLook(colour, Contrast(0, 1)), ChannelLook(visible=False)]
        run_study(tmp_path / "a.tif", tmp_path / "out", clusters=2, kinds=kind, looks=looks, overwrite=True)
        picture = read_image(next((tmp_path / "out").rglob(name))).pixels
        assert (picture == list(bytes.fromhex(colour[1:]))).all(axis=2).mean() > 0.05
