"""The colours and display ranges that ImageJ and Zeiss's LSM give a TIFF's channels."""

from contextlib import suppress
from typing import Any

import numpy as np


def channel_facts(tiff: Any) -> dict[str, Any]:
    """Fields of `ImageInfo`. Garbled metadata gives none."""
    facts, imagej = {}, tiff.imagej_metadata or {}
    with suppress(LookupError, TypeError, ValueError):
        if tiff.is_lsm:
            colours = tiff.lsm_metadata["ChannelColors"]["Colors"]
        else:  # a look-up table's last entry is the channel's full colour
            colours = np.reshape(imagej["LUTs"], (-1, 3, 256))[..., -1]
        facts["channel_colours"] = tuple(tuple(bytes(list(each[:3]))) for each in colours)
    with suppress(LookupError, TypeError, ValueError):
        facts["channel_ranges"] = tuple(map(tuple, np.reshape(imagej["Ranges"], (-1, 2)).tolist()))
    return facts
