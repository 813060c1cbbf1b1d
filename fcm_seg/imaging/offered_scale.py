"""The pixel size that a file's resolution tag suggests, if that is too fine for any printer or screen."""

from fcm_seg.imaging.source import ImageInfo, PixelSize
from fcm_seg.imaging.units import METRES

_COARSEST = 5.0  # µm, which is about 5,000 dpi


def offered_pixel_size(info: ImageInfo) -> PixelSize | None:
    """Never used unasked: cameras also write their sensor's pitch there, whatever the objective."""
    if info.resolution is None or info.pixel_size:
        return None
    height, width = (METRES[info.resolution.unit] * 1e6 / each for each in info.resolution[:2])
    if max(height, width) >= _COARSEST:
        return None
    factor, unit = (1, "µm") if width >= 0.1 else (1000, "nm")
    return PixelSize(float(f"{height * factor:.5g}"), float(f"{width * factor:.5g}"), unit)


def offer_notice(info: ImageInfo) -> str:
    """Empty if there is nothing to offer."""
    if not (info.resolution and (size := offered_pixel_size(info))):
        return ""
    per = "a centimetre" if info.resolution.unit == "cm" else "an inch"
    return (
        f"The file's resolution, {info.resolution.across:,.0f} pixels {per}, suggests a pixel size of "
        f"{size.width:g} {size.unit}. Sizes are in pixels until you set it."
    )
