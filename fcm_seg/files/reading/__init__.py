"""Reading image files as a viewer shows them: upright, at full depth, in sRGB or as raw channels.

`recognition` tells the format by content. That format's reader describes the file as a `Stored`, or lists its
`Member` images, and `file_source` decodes one, applies its `Photometric` interpretation and turns it upright.
"""

import operator
import os
from pathlib import Path

from fcm_seg.errors import InputError
from fcm_seg.files.reading.addresses import SLICES, Address, GivenSpacing, Spacing
from fcm_seg.files.reading.formats import Listed, images_at, open_source
from fcm_seg.files.reading.members import plain_name
from fcm_seg.files.reading.recognition import IMAGE_SUFFIXES as IMAGE_SUFFIXES
from fcm_seg.imaging.image import Image


def read_image(
    path: str | os.PathLike[str],
    plane: int = 0,
    *,
    image: int | str | None = None,
    slices: bool = False,
    spacing: GivenSpacing | None = None,
) -> Image:
    """Open an image file, whatever its name ends in, or a folder that is an image.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, WebP, AVIF, HEIC, BMP, GIF, TIFF, CZI, ND2, LIF, MRC, DM3, DM4, DICOM, NIfTI or `.npy`
        file, an OME-Zarr folder, or a folder with a DICOM series.
    plane : int
        Which plane of a stack, or frame of an animation, counted from 0.
    image : int or str, optional
        Which of several images in the file: its name, or its index in `list_images(path)`. The default is
        the first, with a notice.
    slices : bool
        Take the numbered files in a folder as one volume.
    spacing : str or (float, str), optional
        The distance between planes, such as "0.5um" or (0.5, "µm"), in place of what the file states.
        "0.2x0.2x0.5um" also gives a pixel's width and height.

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
    address = _address(path, slices)
    if isinstance(image, str):
        address = address._replace(name=plain_name(image))
    elif image is not None:
        found = images_at(address.path)
        if not 0 <= operator.index(image) < len(found):
            raise InputError(f"There is no image {image}: {address.place.name} holds 0 to {len(found) - 1}.")
        address = Address.of(found[image].path)
    if spacing is not None:
        address = address._replace(spacing=Spacing.of(spacing))
    return Image(open_source(address.path), operator.index(plane))


def list_images(path: str | os.PathLike[str], *, slices: bool = False) -> list[Listed]:
    """The images that a file, an OME-Zarr plate or a folder of DICOM series holds. No pixels are read.

    Each has a `name`, a `summary` of its size, and a `path` that `read_image` and `run_study` take.
    With `slices`, they are the runs of numbered files in a folder.
    """
    return images_at(_address(path, slices).path)


def _address(path: str | os.PathLike[str], slices: bool) -> Address:
    place = Path(path).absolute()
    address = Address.of(Path(os.path.realpath(place)) if place.name == ".." else place)
    if slices and not address.place.is_dir():
        raise InputError(f"{address.place.name} is not a folder of slices.")
    return address._replace(name=SLICES) if slices and not address.wants_slices else address
