"""HEIC, read by the optional pillow-heif. AVIF shares its container."""

from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.extras import pip_command
from fcm_seg.files.reading.boxes import boxes
from fcm_seg.files.reading.colour import video_profile
from fcm_seg.files.reading.faults import Refusal, check_size
from fcm_seg.files.reading.photometric import Photometric
from fcm_seg.files.reading.stored import Stored, left_out
from fcm_seg.imaging.source import Block
from fcm_seg.imaging.window import Window


def open_heic(path: Path) -> Stored:
    """libheif turns and crops as the container says, so the EXIF orientation must not be applied again."""
    data = path.read_bytes()
    list(boxes(memoryview(data)))  # libheif leaves missing tiles blank, where this refuses the file
    container = _container(data)
    main = container[container.primary_index]
    alike = [index for index, image in enumerate(container) if _traits(image) == _traits(main)]
    alike.sort(key=lambda index: index != container.primary_index)
    width, height = main.size
    check_size(height, width, 4, np.uint16, len(alike))

    def decode(plane: int, window: Window) -> Block:
        # Opened afresh, because a container keeps every image that it has decoded.
        image = _container(data)[alike[plane]]
        return Block(np.array(image), None)  # a copy: the image frees its pixels even while they are viewed

    photometric = container_photometric(main.info, main.premultiplied_alpha)
    return Stored(
        height, width, decode, photometric, len(alike), notices=left_out(len(container) - len(alike))
    )


def _container(data: bytes) -> Any:
    try:
        import pillow_heif
    except ImportError as error:
        command = pip_command("pillow-heif")
        raise Refusal(
            f"is a HEIC picture, which needs pillow-heif: run `{command}` and open it again"
        ) from error
    return pillow_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def _traits(image: Any) -> tuple[Any, ...]:
    return image.size, image.mode, image.info.get("icc_profile"), image.info.get("nclx_profile")


def container_photometric(info: dict[str, Any], premultiplied: bool = False) -> Photometric:
    bits = info["bit_depth"]
    return Photometric(
        profile=info.get("icc_profile") or video_profile(info.get("nclx_profile")),
        premultiplied=premultiplied,
        white=2**bits - 1 if bits > 8 else None,
    )
