"""Getting a network's files into Hugging Face's cache on this computer, from the hub or from a folder."""

import errno
import hashlib
import json
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path

from fcm_seg.atomic import atomic_path, explained, remove
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.network.catalogue import Network, NetworkMissing, has_extra, require_extra
from fcm_seg.progress import Progress, no_progress

CONFIGURATION, WEIGHTS = FILES = "config.json", "model.safetensors"
_LOOK_SECONDS = 0.1
# During a download only. A transfer by Xet cannot be stopped, and chunks of 10 MB make progress jump.
_CLIENT_SETTINGS = {
    "HF_HUB_DISABLE_XET": True,
    "DOWNLOAD_CHUNK_SIZE": 2**18,
    "HF_HUB_DISABLE_TELEMETRY": True,
}

may_download = ContextVar("may_download", default=True)
_hub_lock = threading.Lock()


@contextmanager
def downloads_need_consent() -> Iterator[None]:
    """Within the block, loading a network that is not here raises `NetworkMissing`."""
    token = may_download.set(False)
    try:
        yield
    finally:
        may_download.reset(token)


def folder_of(network: Network) -> Path:
    from huggingface_hub import constants

    repository = "--".join(["models", *network.name.split("/")])
    return Path(constants.HF_HUB_CACHE, repository, "snapshots", network.revision)


def is_ready(network: Network) -> bool:
    """Whether the network can be loaded with no download. Imports no PyTorch."""
    return has_extra() and all((folder_of(network) / name).is_file() for name in FILES)


def check(network: Network) -> None:
    """Remove the cached files if they are damaged, so that the next attempt fetches them afresh."""
    folder = folder_of(network)
    if damaged := _damaged(network, folder):
        for path in ((folder / damaged).resolve(), folder / damaged):  # the cache links to its blobs
            remove(path)
        raise NetworkMissing(f"The files of {network.title} were damaged; download them again.", network)


def download(network: Network, progress: Progress = no_progress) -> None:
    """Fetch the files. The hub's client runs on its own thread, so that a dead line cannot delay a cancel."""
    require_extra(network)
    transfer = _Transfer(network)
    transfer.start()
    try:
        while transfer.is_alive():
            progress(min(transfer.received / network.size, 1.0))
            transfer.join(_LOOK_SECONDS)
    finally:
        transfer.is_wanted = False
    if error := transfer.error:
        is_disk = isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC)
        cause = (
            f"its folder {folder_of(network).parents[2]} is full or cannot be written"
            if is_disk
            else "the Hugging Face hub could not be reached, or the connection broke"
        )
        raise NetworkMissing(
            f"{network.title} ({network.name}, {network.size_text}) was not downloaded, because {cause}; "
            "try again, or take it from a folder with: fcm-seg networks --from FOLDER",
            network,
        ) from error
    check(network)


def folder_holding(network: Network, folder: str | os.PathLike[str]) -> Path | None:
    """The folder, or one just within it, that seems to hold this network."""
    for pattern in (WEIGHTS, f"*/{WEIGHTS}", f"*/*/{WEIGHTS}"):
        for path in Path(folder).glob(pattern):
            if path.is_file() and path.stat().st_size == network.size:
                return path.parent
    return None


def copy_from(network: Network, folder: str | os.PathLike[str], progress: Progress = no_progress) -> None:
    """Take the files from a folder. They are copied, so that the folder may be on a stick."""
    require_extra(network)
    with explained("read", Path(folder)):
        source = folder_holding(network, folder)
        if source is None or not (source / CONFIGURATION).is_file():
            raise InputError(f"{folder} does not hold {CONFIGURATION} and {WEIGHTS} of {network.name}.")
        if damaged := _damaged(network, source):
            raise InputError(f"{source / damaged} is damaged, or is not that of {network.name}.")
    target = folder_of(network)
    with explained("write", target):
        target.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        with atomic_path(target / name) as scratch:
            shutil.copyfile(source / name, scratch)
            progress(float(name == WEIGHTS))


def _damaged(network: Network, folder: Path) -> str | None:
    """The name of a file that is not as published."""
    with explained("read", folder), (folder / WEIGHTS).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != network.sha256:
            return WEIGHTS
        try:
            return (
                None if "model_type" in json.loads((folder / CONFIGURATION).read_bytes()) else CONFIGURATION
            )
        except (ValueError, TypeError):
            return CONFIGURATION


class _Transfer(threading.Thread):
    def __init__(self, network: Network) -> None:
        super().__init__(name="fcm-seg-download", daemon=True)
        self._network = network
        self.received = 0
        self.is_wanted = True
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._fetch()
        except Exception as error:
            self.error = error

    def _fetch(self) -> None:
        from huggingface_hub import constants, hf_hub_download
        from tqdm import tqdm

        transfer = self

        class Meter(tqdm):
            def __init__(self, **options: object) -> None:
                super().__init__(disable=True)

            def update(self, n: float | None = 1) -> None:
                transfer.received += int(n or 0)
                if not transfer.is_wanted:
                    raise Cancelled

        # No token: these networks are public, and a stale one would be refused.
        fetch = partial(hf_hub_download, revision=self._network.revision, token=False, tqdm_class=Meter)
        with _hub_lock:
            earlier = {name: getattr(constants, name) for name in _CLIENT_SETTINGS}
            vars(constants).update(_CLIENT_SETTINGS)
            try:
                for name in FILES:
                    if self.is_wanted:
                        fetch(self._network.name, name)
            finally:
                vars(constants).update(earlier)
