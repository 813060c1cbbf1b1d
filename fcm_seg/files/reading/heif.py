"""HEIC and AVIF, which share a container."""

from io import BytesIO
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pi_heif

from fcm_seg.files.reading.colour import video_profile
from fcm_seg.files.reading.exif import exif_orientation
from fcm_seg.files.reading.faults import check_size
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.pictures import animation, still
from fcm_seg.files.reading.stored import Stored, left_out
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window
from fcm_seg.threads import thread_count


def open_heic(path: Path) -> Stored:
    """libheif turns and crops as the container says, so the EXIF orientation must not be applied again."""
    data = path.read_bytes()
    container = _container(data)
    main = container[container.primary_index]
    alike = [index for index, image in enumerate(container) if _looks(image) == _looks(main)]
    alike.sort(key=lambda index: index != container.primary_index)
    width, height = main.size
    check_size(height, width, 4, np.uint16, len(alike))

    def decode(plane: int, window: Window) -> Block:
        # Opened afresh, because a container keeps every image that it has decoded.
        image = _container(data)[alike[plane]]
        return Block(np.array(image), None)  # a copy: the image frees its pixels even while they are viewed

    photometric = _photometric(main.info, main.premultiplied_alpha)
    return Stored(
        height, width, decode, photometric, len(alike), notices=left_out(len(container) - len(alike))
    )


def open_avif(path: Path) -> Stored:
    """Pillow tells the orientation, libheif the depth and colour codes, and imagecodecs keeps that depth."""
    from PIL.AvifImagePlugin import AvifImageFile

    data = path.read_bytes()
    picture = AvifImageFile(BytesIO(data))
    orientation = exif_orientation(picture.info.get("exif"))
    if picture.n_frames > 1:
        return animation(lambda: AvifImageFile(BytesIO(data)), picture.info.get("icc_profile"), orientation)
    photometric = _photometric(_container(data).info)
    return still(
        picture, lambda: imagecodecs.avif_decode(data, numthreads=thread_count()), photometric, orientation
    )


def _container(data: bytes) -> Any:
    return pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _looks(image: Any) -> tuple[Any, ...]:
    return image.size, image.mode, image.info.get("icc_profile"), image.info.get("nclx_profile")


def _photometric(info: dict[str, Any], premultiplied: bool = False) -> Photometric:
    bits = info["bit_depth"]
    return Photometric(
        profile=info.get("icc_profile") or video_profile(info.get("nclx_profile")),
        premultiplied=premultiplied,
        white=2**bits - 1 if bits > 8 else None,
    )
