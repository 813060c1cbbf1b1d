"""Stacks and huge TIFFs are decoded as they are needed."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import tifffile

from fcm_seg import InputError, Window, read_image
from fcm_seg.files.reading import faults, file_source, tiff

from .helpers import ADOBE_RGB, all_planes, noise


@pytest.fixture
def decoded(monkeypatch):
    """The windows that get decoded."""
    windows, read_pages = [], tiff.read_pages

    def record(path, pages, window, *rest):
        windows.append(window)
        return read_pages(path, pages, window, *rest)

    monkeypatch.setattr(tiff, "read_pages", record)
    return windows


@pytest.fixture
def read_lazily(monkeypatch):
    def read(path):
        monkeypatch.setattr(faults, "MAX_PIXELS", 1000)
        image = read_image(path)
        assert image.is_lazy
        return image

    return read


def rgba(height=700, width=900):
    pixels = noise(height, width, 4)
    pixels[100:300, 200:420, 3] = 0
    return pixels


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (64, 48), "compression": "zstd"},
        {"tile": (128, 128), "iccprofile": ADOBE_RGB, "extrasamples": ["assocalpha"]},
        {"rowsperstrip": 37, "compression": "zstd"},
        {"byteorder": ">"},
        *({"tile": (64, 48), "extratags": [(274, "H", 1, code, True)]} for code in range(2, 9)),
    ],
)
def test_windows_equal_the_whole(tmp_path, read_lazily, options):
    tifffile.imwrite(tmp_path / "a.tif", rgba(), **options)
    whole, lazy = read_image(tmp_path / "a.tif"), read_lazily(tmp_path / "a.tif")
    windows = [whole.info.window, Window(5, 7, 6, 8), *whole.info.window.split(333, 257)]
    with ThreadPoolExecutor(4) as pool:
        for window, block in zip(windows, pool.map(lazy.read, windows), strict=True):
            np.testing.assert_array_equal(block.pixels, whole.pixels[window.slices()])
            assert (whole.valid[window.slices()] == (True if block.valid is None else block.valid)).all()


def test_only_the_tiles_needed_are_decoded_and_only_once(tmp_path, read_lazily, decoded):
    tifffile.imwrite(tmp_path / "a.tif", rgba(), tile=(256, 256))
    image = read_lazily(tmp_path / "a.tif")
    assert image.source.block_shape == (2048, 2048)
    decoded.clear()
    image.read(Window(300, 300, 400, 400))
    assert decoded == [Window(256, 256, 512, 512)]
    bounds = image.info.window
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(image.read, [each.grown(20).clipped(bounds) for each in bounds.split(256, 256)]))
    assert len(decoded) == 3 * 4


def test_tiles_never_written_hold_no_data(tmp_path):
    tiles = iter([noise(16, 16, dtype=np.int16), None])
    no_data = [(42113, "s", 0, "-9999", True)]
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32), dtype="i2", tile=(16, 16), extratags=no_data)
    assert read_image(tmp_path / "a.tif").valid.all(axis=0).tolist() == [True] * 16 + [False] * 16


def test_sources_pickle_by_path(tmp_path, read_lazily, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", rgba(), tile=(64, 64))
    monkeypatch.chdir(tmp_path)
    image = read_lazily("a.tif")
    monkeypatch.chdir(tmp_path.parent)
    expected, sent = image.pixels, pickle.dumps(image)
    assert len(sent) < 2000
    np.testing.assert_array_equal(pickle.loads(sent).pixels, expected)
    assert pickle.loads(sent).source is pickle.loads(sent).source


def test_the_planes_used_last_are_kept(tmp_path, monkeypatch, decoded):
    monkeypatch.setattr(file_source, "CACHE_BYTES", 3 * 10 * 11)
    planes = noise(8, 10, 11)
    tifffile.imwrite(tmp_path / "a.tif", planes)
    image = read_image(tmp_path / "a.tif")
    for plane, decodings in [(0, 1), (5, 2), (6, 3), (0, 3), (7, 4), (0, 4), (5, 5)]:
        np.testing.assert_array_equal(image.at(plane).pixels[..., 0], planes[plane])
        assert len(decoded) == decodings


def test_no_file_stays_open(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 10, 11))
    np.save(tmp_path / "a.npy", noise(8, 10, 11))
    images = [read_image(path) for path in tmp_path.iterdir()]
    np.testing.assert_array_equal(*map(all_planes, images))
    assert not [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))]


def test_planes_of_a_changed_file_are_not_mixed_in(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", noise(8, 10, 11))
    image = read_image(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 10, 11))
    with pytest.raises(InputError, match="has changed"):
        image.at(1).read(image.info.window)
    (tmp_path / "a.tif").unlink()
    with pytest.raises(InputError, match="does not exist"):
        image.at(1).read(image.info.window)
