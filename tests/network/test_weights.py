"""Downloads are tried against a hub of our own on the loopback address, with a made-up network."""

import hashlib
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fcm_seg.cli import main
from fcm_seg.errors import Cancelled, InputError
from fcm_seg.network import weights
from fcm_seg.network.catalogue import DINOV2, NETWORKS, NetworkMissing, has_extra
from fcm_seg.network.loading import best_device, load
from fcm_seg.threads import stoppable
from tests.networks import hide_extra, needs

FILES = {"config.json": b'{"model_type": "dinov2"}', "model.safetensors": bytes(range(256)) * 8192}
TINY = replace(
    DINOV2,
    name="test/tiny",
    size=len(FILES[weights.WEIGHTS]),
    sha256=hashlib.sha256(FILES[weights.WEIGHTS]).hexdigest(),
)
with_extra = pytest.mark.skipif(not has_extra(), reason="needs the extra `network`")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        self.content = FILES[self.path.rpartition("/")[2]]
        self.send_response(403 if self.server.fault == "refuses" else 200)
        self.send_header("X-Repo-Commit", TINY.revision)
        self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        fault, half = self.server.fault if len(self.content) > 99 else "", len(self.content) // 2
        self.wfile.write(self.content[:half])
        if fault == "stalls":
            self.server.released.wait(30)
        if fault != "breaks":
            self.wfile.write(bytes(half) if fault == "garbles" else self.content[half:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants, file_download

    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.fault, server.released = [], "", threading.Event()
    server.handle_error = lambda *_: None
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(
        file_download.time, "sleep", lambda _, sleep=time.sleep: sleep(0.001)
    )  # between tries
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def stick(tmp_path):
    folder = tmp_path / "stick" / "tiny"
    folder.mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    return folder


@with_extra
def test_a_download_fetches_only_the_two_files(hub):
    assert not weights.is_ready(TINY)
    weights.download(TINY)
    assert weights.is_ready(TINY)
    assert set(hub.requests) == {f"/test/tiny/resolve/{TINY.revision}/{name}" for name in FILES}


@with_extra
@pytest.mark.parametrize("fault", ["refuses", "breaks", "garbles"])
def test_a_broken_download_gives_a_sentence_and_the_next_one_works(hub, fault):
    hub.fault = fault
    with pytest.raises(NetworkMissing, match=r"^[^\n]*DINOv2[^\n]*again[^\n]*$"):
        weights.download(TINY)
    assert not weights.is_ready(TINY)
    hub.fault = ""
    weights.download(TINY)
    assert (weights.folder_of(TINY) / weights.WEIGHTS).read_bytes() == FILES[weights.WEIGHTS]


@with_extra
def test_offline_the_size_comes_first_and_then_the_way_out(hub, capsys):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(NetworkMissing, match=r"could not be reached.*--from FOLDER"):
        load(TINY)
    assert capsys.readouterr().err.startswith("Downloading DINOv2 (test/tiny, 2 MB)")


@with_extra
def test_a_stalled_download_shows_its_progress_and_can_be_cancelled(hub):
    def cancel_at_half(fraction):
        if fraction > 0.4:
            raise Cancelled

    hub.fault = "stalls"
    with pytest.raises(Cancelled):
        weights.download(TINY, cancel_at_half)
    hub.released.set()
    for thread in threading.enumerate():
        if thread.name == "fcm-seg-download":
            thread.join()
    assert not weights.is_ready(TINY)


@with_extra
def test_the_windows_jobs_never_download(hub):
    with weights.downloads_need_consent(), pytest.raises(NetworkMissing, match="2 MB") as raised:
        load(TINY)
    assert not hub.requests
    assert pickle.loads(pickle.dumps(raised.value)).network == TINY


@with_extra
def test_weights_come_from_a_folder_or_the_one_above_it(hub, stick):
    weights.copy_from(TINY, stick.parent)
    assert weights.is_ready(TINY) and not hub.requests


@with_extra
@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (weights.WEIGHTS, b"short", "does not hold"),
        (weights.WEIGHTS, bytes(TINY.size), "safetensors is damaged"),
        (weights.CONFIGURATION, b"<html>", "json is damaged"),
    ],
    ids=["short", "zeros", "html"],
)
def test_a_wrong_folder_is_refused_and_left_alone(hub, stick, name, content, cause):
    (stick / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        weights.copy_from(TINY, stick)
    assert not weights.is_ready(TINY) and (stick / name).read_bytes() == content


@pytest.mark.parametrize(
    "network", [pytest.param(each, marks=needs(each), id=each.title) for each in NETWORKS.values()]
)
def test_cached_weights_load_with_no_traffic(network, monkeypatch):
    def refuse(*_):
        raise AssertionError("A connection was tried.")

    monkeypatch.setattr("socket.socket.connect", refuse)
    monkeypatch.setattr("fcm_seg.network.loading._loaded", {})
    module = load(network)
    assert (type(module).__name__, module.training) == (network.architecture, False)
    assert (module.device.type, module.dtype) == best_device()


@with_extra
def test_a_gpu_is_used_where_there_is_one(monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda emulated: emulated)
    assert best_device() == ("cuda", torch.float32)


def test_without_the_extra_the_message_says_what_it_adds_and_how(monkeypatch):
    hide_extra(monkeypatch)
    assert not weights.is_ready(TINY)
    with pytest.raises(NetworkMissing, match=r"tells apart.* -m pip install .*\[network\]"):
        load(TINY)


@with_extra
def test_the_command_lists_copies_and_downloads(hub, stick, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("fcm_seg.network.setting_up.NETWORKS", {TINY.name: TINY})
    assert main(["networks"]) == 0 and "not ready" in capsys.readouterr().out
    assert main(["networks", "--from", str(tmp_path / "absent")]) == 1
    assert main(["networks", "--from", str(stick.parent)]) == 0 and weights.is_ready(TINY)
    assert main(["networks", "--download"]) == 0 and not hub.requests
    (weights.folder_of(TINY) / weights.WEIGHTS).unlink()
    assert main(["networks", "--download"]) == 0 and weights.is_ready(TINY)


@with_extra
def test_threads_share_one_download_which_the_work_around_can_stop(hub, monkeypatch, capsys):
    def cancel(_):
        raise Cancelled

    monkeypatch.setattr("fcm_seg.network.loading._loaded", {})
    monkeypatch.setattr("fcm_seg.network.loading._read", lambda _: object())
    hub.fault = "stalls"
    with stoppable(cancel), pytest.raises(Cancelled):
        load(TINY)
    hub.fault = ""
    hub.released.set()
    capsys.readouterr()
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(load, [TINY] * 3))) == 1
    assert capsys.readouterr().err.count("Downloading") == 1
