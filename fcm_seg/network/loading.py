"""Loading a network onto the best device, and giving it pictures."""

import ctypes
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.errors import InputError
from fcm_seg.network import weights
from fcm_seg.network.catalogue import Network, NetworkMissing, require_extra
from fcm_seg.progress import Progress, no_progress
from fcm_seg.threads import watched

_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

_loaded: dict[Network, Any] = {}
_locks = defaultdict[Network, threading.Lock](threading.Lock)


def load(network: Network, progress: Progress = no_progress) -> Any:
    """The transformers module, ready for inference on its `.device` and in its `.dtype`. Loaded once.

    Weights that are not on this computer are downloaded, except in the window, which asks first.
    """
    require_extra(network)
    with _locks[network]:  # a study's threads ask at once, and one download serves them all
        if network not in _loaded:
            if not weights.is_ready(network):
                if not weights.may_download.get():
                    message = f"This needs the network {network.title}, a download of {network.size_text}."
                    raise NetworkMissing(message, network)
                download_aloud(network, watched(progress))
            weights.check(network)
            _loaded[network] = _read(network)
    return _loaded[network]


def download_aloud(network: Network, progress: Progress = no_progress) -> None:
    """Download for a terminal: the size first, then the progress. Ctrl+C cancels."""
    print(f"Downloading {network.title} ({network.name}, {network.size_text}), once only.", file=sys.stderr)
    from tqdm import tqdm

    with tqdm(total=network.size, unit="B", unit_scale=True, leave=False, disable=None) as bar:

        def report(fraction: float) -> None:
            bar.update(round(fraction * network.size) - bar.n)
            progress(0.0)

        weights.download(network, report)


def as_input(module: Any, pictures: np.ndarray) -> Any:
    """(n, H, W, 3) sRGB pictures, uint8 or floats from 0 to 1, as the tensor that the networks take."""
    import torch

    values = pictures.astype(np.float32) / (255 if pictures.dtype == np.uint8 else 1)
    values -= np.array(_IMAGENET_MEAN, np.float32)
    values /= np.array(_IMAGENET_SPREAD, np.float32)
    return torch.from_numpy(values).permute(0, 3, 1, 2).to(module.device, module.dtype)


def best_device() -> tuple[str, Any]:
    """The device, and the quickest dtype that it has in hardware."""
    import torch

    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    if torch.backends.mps.is_available():
        return "mps", torch.float32
    return "cpu", torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _read(network: Network) -> Any:
    try:
        _open_libraries()
        import transformers

        architecture = getattr(transformers, network.architecture)
        device, dtype = best_device()
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        raise InputError(f"PyTorch and transformers are installed but do not load: {cause}.") from error
    with _quiet(transformers.utils.logging):
        module = architecture.from_pretrained(
            weights.folder_of(network), local_files_only=True, use_safetensors=True, dtype=dtype
        )
    return module.to(device).eval().requires_grad_(False)


def _open_libraries() -> None:
    """Open PyTorch's libraries as its import would, but without the GIL, which would stall the window."""
    if (
        sys.platform != "linux"
        or "torch" in sys.modules
        or not ((spec := find_spec("torch")) and spec.origin)
    ):
        return
    dlopen, folder = ctypes.CDLL(None).dlopen, Path(spec.origin).with_name("lib")
    dlopen.restype = ctypes.c_void_p
    if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
        dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """SAM's file also holds the parts for video, which transformers would list."""
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
