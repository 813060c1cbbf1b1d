"""Reading image files as a viewer shows them: upright, at full depth, in sRGB or as raw channels.

`formats` tells the format by content. That format's reader describes the file as a `Stored`, and
`file_source` decodes it, applies its `Photometric` interpretation and turns it upright.
"""

import operator
import os
from pathlib import Path

from fcm_seg.imaging.image import Image

IMAGE_SUFFIXES = (
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".gif", ".bmp"),
    *(".avif", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".btf", ".tf8", ".svs", ".lsm", ".stk"),
    *(".dcm", ".dicom", ".ima", ".nii", ".nii.gz", ".npy"),
)


def read_image(path: str | os.PathLike[str], plane: int = 0) -> Image:
    """Open an image file, whatever its name ends in.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, WebP, AVIF, HEIC, BMP, GIF, TIFF, DICOM, NIfTI or `.npy` file.
    plane : int
        Which plane of a stack, or frame of an animation, counted from 0.

    Returns
    -------
    Image
        Its `pixels` are (H, W, C), upright, at the file's own depth and without alpha; `valid` is (H, W)
        bool, or None when every pixel counts. `at(plane)` gives other planes, decoded on demand.
        `info.notices` tells of anything in the file that was left out.

    Raises
    ------
    InputError
        If the file is missing, damaged, cut short, too large or no image.
    """
    from fcm_seg.files.reading.formats import open_source

    return Image(open_source(Path(path).absolute()), operator.index(plane))
