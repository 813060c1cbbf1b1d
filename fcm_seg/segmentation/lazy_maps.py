"""The maps of a Dask array's result, as Dask arrays whose every chunk is one window of it."""

from itertools import accumulate
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import dask
import dask.array
import numpy as np
from dask.array.overlap import ensure_minimum_chunksize, overlap

from fcm_seg.imaging.lazy_arrays import DaskSource
from fcm_seg.imaging.window import Window
from fcm_seg.threads import thread_limit

if TYPE_CHECKING:
    from fcm_seg.segmentation.result import Segmentation


def lazy_map(result: "Segmentation", name: str, number: int = 0) -> Any:
    """(H, W) labels, entropy, misfit, or the memberships of class `number`, chunked like the image."""
    source, halo = result.image.source, result.predictor.halo
    assert isinstance(source, DaskSource)
    # A chunk takes its halo from its next neighbours only, so none may be narrower than that.
    sizes = tuple(ensure_minimum_chunksize(min(halo, sum(each)), each) for each in source.array.chunks[:2])
    depth = {axis: halo if len(each) > 1 else 0 for axis, each in enumerate(sizes)}
    padded = overlap(source.array.rechunk((*sizes, -1)), depth, boundary="none")
    # Names are drawn at random, because hashing the result would pickle it. It enters the graph once.
    shared = dask.delayed(result, name=f"segmentation-{uuid4().hex}", traverse=False)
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
        wanted=(name, number),
    )


def _chunk(
    pixels: np.ndarray,
    result: "Segmentation",
    edges: list[list[int]],
    wanted: tuple[str, int],
    block_id: tuple[int, ...] = (),
) -> np.ndarray:
    (name, number), (row, column), source = wanted, block_id, result.image.source
    assert isinstance(source, DaskSource)
    window = Window(edges[0][row], edges[1][column], edges[0][row + 1], edges[1][column + 1])
    around = window.grown(result.predictor.halo).clipped(source.info.window)
    with thread_limit(1), source.handed(around, pixels):  # Dask's own threads share out the cores
        return result.one_map(name, number, window)
