"""Micrographs with and without what is not sample."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

BAR = 40


def micrograph(seed=0, shape=(300, 400), pores=0.1):
    """Dark pores in a bright matrix."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 4)
    values = np.where(field < np.quantile(field, pores), 50, 160) + rng.normal(0, 6, shape)
    return values.clip(0, 255).astype(np.uint8)


def with_bar(pixels, ground=0, ink=255, framed=False):
    """A data bar below the picture, with a scale bar of 100 pixels. A ground of None shows the picture."""
    height, width = pixels.shape
    canvas = Image.fromarray(np.vstack([pixels, pixels[:BAR]])).convert("RGB" if np.ndim(ground) else "L")
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(14)
    if ground is not None:
        pen.rectangle((0, height, width, height + BAR), ground)
    if framed:
        pen.rectangle((0, height, width - 1, height + BAR - 1), None, ink)
    pen.text((8, height + 14), "HV 15.0 kV  WD 10.2 mm  BSE  x5,000", ink, font, stroke_width=0.2)
    pen.rectangle((width - 120, height + 8, width - 21, height + 11), ink)
    pen.text((width - 90, height + 16), "20 um", ink, font)
    return np.array(canvas)


def saved(pixels, path, **options):
    Image.fromarray(pixels).save(path, **options)
    return path
