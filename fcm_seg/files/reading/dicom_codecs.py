"""A pydicom plugin that decodes with imagecodecs, which has the lossless JPEGs that hospitals use."""

from threading import Lock
from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

from fcm_seg.files.reading.faults import Refusal
from fcm_seg.threads import thread_count

_LABEL = "fcm-seg"
_CODECS = {
    uid.JPEGLossless: "jpeg",
    uid.JPEGLosslessSV1: "jpeg",
    uid.JPEGExtended12Bit: "jpeg",
    uid.JPEGLSLossless: "jpegls",
    uid.JPEGLSNearLossless: "jpegls",
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k"),
}
_lock = Lock()


def decoder_for(syntax: uid.UID) -> tuple[Any, str]:
    """pydicom's decoder of a transfer syntax, and the plugin to ask it for: ours, or "" for any."""
    try:
        decoder = get_decoder(syntax)
    except NotImplementedError:
        raise Refusal(f"is compressed in a way that cannot be read ({syntax.name})") from None
    if not is_available(syntax):
        return decoder, ""
    with _lock:
        if _LABEL not in decoder.available_plugins:
            decoder.add_plugin(_LABEL, (__name__, decode_frame.__name__))
    return decoder, _LABEL


def is_available(syntax: str) -> bool:
    """pydicom looks for this name in a plugin's module."""
    return syntax in _CODECS


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    codec = _CODECS[runner.transfer_syntax]
    options: dict[str, Any] = {"numthreads": thread_count()} if codec == "jpeg2k" else {}
    if codec == "jpeg" and runner.samples_per_pixel == 3:  # as stored: pydicom converts YBR itself
        options = {"colorspace": "RGB", "outcolorspace": "RGB"}
    samples = getattr(imagecodecs, f"{codec}_decode")(encoded, **options)
    runner.set_option("planar_configuration", 0)
    return bytes(samples.astype(f"<{samples.dtype.kind}{runner.bits_allocated // 8}", copy=False).data)
