"""FuzzyCMeans against scikit-fuzzy, the variants' passes against the Euclidean one, and DTW against tslearn.

Run it as `python -m benchmarks.toolbox`. It makes its own data.
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import skfuzzy
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from tslearn.clustering import TimeSeriesKMeans

from benchmarks.common import print_table, seconds
from fcm_seg import FuzzyCMeans
from fcm_seg.clustering.descent import pass_over
from fcm_seg.clustering.options import FitOptions
from fcm_seg.clustering.variants import VARIANTS

Row = tuple[object, ...]
EQUAL = 1e-4  # objectives this close count as equal


def blobs(rows: float, features: int, spread: float) -> np.ndarray:
    return make_blobs(int(rows), features, centers=5, cluster_std=spread, random_state=0)[0]


def whole_fits(scale: float) -> Iterator[Row]:
    # How much the blobs overlap decides how many iterations plain FCM takes, so both kinds are timed.
    for name, rows, clusters, m, target in (
        ("separate blobs", blobs(1e6 * scale, 5, 1), 5, 2.0, 100),
        ("overlapping blobs", blobs(1e6 * scale, 5, 3), 5, 2.0, 100),
        ("separate blobs", blobs(1e5 * scale, 50, 1), 5, 1.2, 20),
        ("overlapping blobs", blobs(1e5 * scale, 50, 10), 5, 1.2, 20),
        ("Iris", load_iris().data, 3, 2.0, 1),
    ):
        model, objectives = FuzzyCMeans(clusters, m), []

        def peer(rows=rows, clusters=clusters, m=m, objectives=objectives) -> None:
            answer = skfuzzy.cmeans(rows.T, clusters, m, error=0.005, maxiter=1000, seed=len(objectives))
            objectives.append(answer[4][-1])

        ours, theirs = (
            seconds(partial(model.fit, rows), 15),
            seconds(peer, 3 if len(rows) > 1000 else 15, False),
        )
        data = f"{name}, {len(rows):,} x {rows.shape[1]}, m = {m}"
        yield (
            data,
            ours * 1e3,
            theirs * 1e3,
            theirs / ours,
            target,
            f"{model.objective_ / min(objectives):.6f}",
        )
        # Its usual tolerance can stop it on a saddle, with every centre at the data's mean.
        if min(objectives) > (goal := model.objective_ * (1 + EQUAL)):
            history = skfuzzy.cmeans(rows.T, clusters, m, error=0, maxiter=300, seed=0)[4]
            needed = min(int((history > goal).sum()) + 1, len(history))
            theirs = seconds(partial(skfuzzy.cmeans, rows.T, clusters, m, 0, needed, seed=0), 1, False)
            data = f"the same, with scikit-fuzzy run on for {needed} iterations"
            ratio = f"{model.objective_ / history[needed - 1]:.6f}"
            yield data, ours * 1e3, theirs * 1e3, theirs / ours, target, ratio


def passes(scale: float) -> Iterator[Row]:
    points = np.ascontiguousarray(blobs(1e6 * scale, 5, 3).T, np.float32)
    few, times = points[:, :1000], {}
    for method in "fcm", "gustafson-kessel", "kernel":
        variant = VARIANTS[method](few, np.ones(few.shape[1]), FitOptions(method=method), 0)
        state = variant.state_at(points.T[None, :5])
        times[method] = seconds(partial(pass_over(variant, points, None), state, 2.0), 31)
        yield method, times[method] * 1e3, times[method] / times["fcm"]


def warping(scale: float) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for count, length, band in (1000, 100, 10), (300, 275, 274):
        series = random.normal(size=(max(int(count * scale), 20), length)).cumsum(axis=1)
        model = FuzzyCMeans(4, method="dtw", band=band, init=series[:4], max_iter=5, tol=0)
        # tslearn would refine each barycentre up to 100 times in an iteration; we do so once.
        peer = TimeSeriesKMeans(
            4,
            metric="dtw",
            metric_params={"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band},
            init=series[:4, :, None].copy(),
            max_iter=5,
            max_iter_barycenter=1,
            tol=0,
        )
        ours = seconds(partial(model.fit, series)) / model.n_iter_
        theirs = seconds(partial(peer.fit, series[..., None]), 1) / peer.n_iter_
        yield f"{len(series)} x {length}, band {band}", ours * 1e3, theirs * 1e3, theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a share of the rows, for a quick trial")
    scale = parser.parse_args().scale
    warnings.simplefilter("ignore", ConvergenceWarning)  # the DTW fits are cut short on purpose
    print_table(
        ("fit", "ms", "scikit-fuzzy, ms", "times faster", "target", "objective / its best"), whole_fits(scale)
    )
    print_table(("one pass, 5 features, 5 clusters", "ms", "times FCM's (target: at most 4)"), passes(scale))
    print_table(
        ("one DTW iteration, 4 clusters", "ms", "tslearn, ms", "times faster (target: 2)"), warping(scale)
    )


if __name__ == "__main__":
    main()
