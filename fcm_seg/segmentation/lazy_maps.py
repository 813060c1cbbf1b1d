"""The maps of a Dask array's result, as Dask arrays whose every chunk is one window of it."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any
from uuid import uuid4

import dask
import dask.array
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap

from fcm_seg.imaging.lazy_arrays import DaskSource
from fcm_seg.imaging.window import Window
from fcm_seg.threads import thread_limit

WindowMap = Callable[[Window], np.ndarray]


def lazy_map(source: DaskSource, halo: int, name: str, compute: WindowMap) -> Any:
    """An (H, W) map, chunked like the image. `compute` reads `source`, up to `halo` beyond its window."""
    # A chunk takes its halo from its next neighbours only, so none may be narrower than that.
    sizes = tuple(ensure_minimum_chunksize(min(halo, sum(each)), each) for each in source.array.chunks[:2])
    depth = {axis: halo if len(each) > 1 else 0 for axis, each in enumerate(sizes)}
    padded = overlap(source.array.rechunk((*sizes, -1)), depth, boundary="none")
    # Names are drawn at random, because hashing the result would pickle it. It enters the graph once.
    shared = dask.delayed((source, compute), name=f"segmentation-{uuid4().hex}", traverse=False)
    dtype = np.dtype(np.uint8 if name == "labels" else np.float32)
    return dask.array.map_blocks(
        _chunk,
        padded,
        shared,
        name=f"{name}-{uuid4().hex}",
        chunks=sizes,
        drop_axis=2,
        meta=np.empty((0, 0), dtype),
        edges=[list(accumulate(each, initial=0)) for each in sizes],
        halo=halo,
    )


def _chunk(
    pixels: np.ndarray,
    shared: tuple[DaskSource, WindowMap],
    edges: list[list[int]],
    halo: int,
    block_id: tuple[int, ...] = (),
) -> np.ndarray:
    (source, compute), (row, column) = shared, block_id
    window = Window(edges[0][row], edges[1][column], edges[0][row + 1], edges[1][column + 1])
    around = window.grown(halo).clipped(source.info.window)
    with thread_limit(1), source.handed(around, pixels):  # Dask's own threads share out the cores
        return compute(window)
