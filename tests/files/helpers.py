"""Making inputs and reading outputs with other libraries than those that wrote them."""

import csv
import os

import numpy as np
from PIL import Image

from tests.pictures import bands


def pixels_of(path):
    with Image.open(path) as picture:
        return np.asarray(picture)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, pixels=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(bands()[0] if pixels is None else pixels).save(path, **options)
    return path


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".fcm-seg.json")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def blobs(shape=(150, 200), seed=0, noise=12):
    """Three colours in irregular areas, with noise."""
    from scipy.ndimage import gaussian_filter

    random = np.random.default_rng(seed)
    height = gaussian_filter(random.normal(size=shape), 6)
    truth = np.digitize(height, np.quantile(height, (0.3, 0.7)))
    pixels = np.array([(30, 40, 120), (190, 60, 50), (230, 225, 190)])[truth] + random.normal(
        0, noise, (*shape, 3)
    )
    return pixels.clip(0, 255).astype(np.uint8)


def sheets(path):
    import openpyxl

    return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]


def rewrite_in_place(path, pixels):
    """Other pixels in an uncompressed file, whose size and time of modification stay."""
    before = path.stat()
    save(path, pixels)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def number_files_zero(monkeypatch):
    """As WebDAV drives do."""

    def zeroed(look):
        def status(*arguments, **options):
            kind, (values, named) = look(*arguments, **options).__reduce__()
            return kind((values[0], 0, *values[2:]), named)

        return status

    for name in ("stat", "lstat", "fstat"):
        monkeypatch.setattr(os, name, zeroed(getattr(os, name)))
