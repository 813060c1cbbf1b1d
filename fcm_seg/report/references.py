"""Comparing results with reference masks: one image's, or a folder of them beside a study."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image as Canvas

from fcm_seg.atomic import atomic_path
from fcm_seg.display.differences import render_differences
from fcm_seg.errors import InputError
from fcm_seg.files.folders import expanded
from fcm_seg.files.reading import read_image
from fcm_seg.files.reading.addresses import stem_and_suffix
from fcm_seg.files.reading.recognition import is_image_file, visible_files
from fcm_seg.files.reading.unread import unread_format
from fcm_seg.imaging.image import Image
from fcm_seg.measuring.comparison import Comparison, compare_labels
from fcm_seg.segmentation.segmented import SegmentedPlane

COLUMNS = ("class", "name", "reference_value", "iou", "dice", "fraction", "reference_fraction")
_MASK_WORDS = re.compile(r"[-_. ](masks?|labels?|truth|gt|ref|reference|seg|segmentation)$", re.IGNORECASE)


def compare(result: SegmentedPlane, reference: Any, *, by_number: bool | None = None) -> Comparison:
    """Score a result against a reference mask of the same size; of a stack, the plane that it is at.

    Parameters
    ----------
    reference : path, Image or array
        One value or colour for each class, or black and white for one class against the rest. 0 is not
        scored, unless the mask is black and white or counts the classes from 0.
    by_number : bool, optional
        Whether its values are the class numbers. Otherwise each is paired with the class that it overlaps
        best. By default numbers are used where the classes were marked or named, and the values fit them.

    Examples
    --------
    >>> comparison = compare(segment(image, 3), "truth.png")
    >>> comparison.mean_iou, [each.iou for each in comparison.classes], comparison.differences()
    """
    is_path = isinstance(reference, str | os.PathLike)
    return compare_labels(result, read_image(expanded(reference)) if is_path else reference, by_number)


def save_differences(image: Image, comparison: Comparison, path: Path, number: int | None = None) -> None:
    """Write the map of the differences over the image, at full size, as a PNG."""
    with atomic_path(path) as scratch:
        picture = Canvas.fromarray(render_differences(image, comparison.differences(number)))
        picture.save(scratch, "PNG", compress_level=1)


def references_for(images: Sequence[Path], reference: Any) -> dict[int, Any]:
    """Masks by the index of their image. In a folder, each is named after its image, perhaps plus `_mask`."""
    place = expanded(reference) if isinstance(reference, str | os.PathLike) else None
    if place is None or not place.is_dir():
        if len(images) > 1:
            raise InputError("For several images, the reference must be a folder with a mask for each.")
        return {0: place or reference}
    masks: dict[str, Path] = {}
    own = {os.path.realpath(path) for path in images}
    files = [path for path in visible_files(place) if os.path.realpath(path) not in own]
    # A mask in a format that cannot be read comes last, so that its refusal is shown if there is no other.
    for path in (*filter(is_image_file, files), *filter(unread_format, files)):
        masks.setdefault(_stem(path), path)
    # a_mask.png beats a.png, which may be a copy of the image.
    masks |= {_MASK_WORDS.sub("", stem): path for stem, path in masks.items() if _MASK_WORDS.search(stem)}
    stems = [_stem(path) for path in images]
    if twice := next((stem for stem in masks if stems.count(stem) > 1), None):
        raise InputError(f"Several images are called {twice}, so it is not clear whose mask is whose.")
    if not (found := {index: masks[stem] for index, stem in enumerate(stems) if stem in masks}):
        raise InputError(f"No mask in {place} is named after an image, as {stems[0]}_mask.png would be.")
    return found


def _stem(path: Path) -> str:
    return stem_and_suffix(path)[0].removesuffix(".ome").casefold()
