"""A real cluster on loopback, whose workers are separate processes."""

import os
import socket

import numpy as np
import psutil
import pytest
import tifffile

from fcm_seg import InputError, segment
from fcm_seg.batch import distributed as clustered
from fcm_seg.batch.planning import run_study
from fcm_seg.files.reading import faults
from tests.files.helpers import blobs, contents, save

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "silence_logs": "CRITICAL"}
    with (
        distributed.LocalCluster(**layout, dashboard_address="127.0.0.1:0") as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def killer(client, due):
    """A watch that kills one of the cluster's workers, once, and the list of those that it has killed."""
    client.wait_for_workers(2)
    workers, killed = list(client.run(os.getpid).values()), []

    def watch(status):
        if due(status) and not killed:
            psutil.Process(workers[0]).kill()
            killed.append(status)

    return watch, killed


def test_a_dask_array_is_segmented_on_workers(client):
    import dask.array

    labels = segment(dask.array.from_array(blobs(), 64), 3).labels
    np.testing.assert_array_equal(client.compute(labels).result(), segment(blobs(), 3).labels)


def test_a_killed_worker_loses_no_image(client, tmp_path):
    for index in range(40):
        save(tmp_path / "in" / f"{index}.png", blobs((60, 80), index))
    (tmp_path / "in" / "bad.png").write_text("no picture")
    model = segment(blobs(), 3).model
    watch, killed = killer(client, lambda status: status.finished)
    study = run_study(
        tmp_path / "in", tmp_path / "far", model=model, scheduler=client.scheduler.address, watch=watch
    )
    run_study(tmp_path / "in", tmp_path / "here", model=model)
    assert killed[0].finished < 41 and (study.count("ok"), study.count("failed")) == (40, 1)
    assert contents(tmp_path / "far") == contents(tmp_path / "here")


def test_a_killed_worker_loses_no_block_of_a_huge_image(client, tmp_path, monkeypatch):
    pixels = np.tile(blobs(), (12, 12, 1))
    tifffile.imwrite(tmp_path / "slide.tif", pixels, tile=(256, 256))
    monkeypatch.setattr(faults, "MAX_PIXELS", 10**6)
    monkeypatch.setattr(clustered, "_SQUARE", 1)

    def lower_the_limit():
        from fcm_seg.files.reading import faults

        faults.MAX_PIXELS = 10**6

    watch, killed = killer(client, lambda status: 0.4 < status.fraction < 0.9)
    client.register_worker_callbacks(lower_the_limit)
    run_study(
        tmp_path / "slide.tif", tmp_path / "out", clusters=3, scheduler=client.scheduler.address, watch=watch
    )
    assert killed
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out" / "slide" / "labels.tif"), segment(pixels, 3).labels
    )


def test_an_absent_scheduler_gets_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(clustered, "_CONNECTING", 0.3)
    with socket.socket() as silent:  # our own port, on which nothing listens
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            run_study(
                save(tmp_path / "a.png"), tmp_path / "out", scheduler=f"127.0.0.1:{silent.getsockname()[1]}"
            )
