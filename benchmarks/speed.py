"""Array to labels, against scikit-learn, scikit-fuzzy, fuzzy-c-means and OpenCV with faiss."""

from collections.abc import Callable, Iterator
from functools import partial

import cv2
import faiss
import numpy as np
from scipy.optimize import linear_sum_assignment
from skfuzzy import cmeans
from sklearn.cluster import KMeans

from benchmarks.common import parser, print_table, seconds
from fcm_seg import Segmentation, read_image, segment
from fcm_seg.clustering.solver import FitOptions, fit
from fcm_seg.settings import PRESETS

CLUSTERS = 5
Photos = dict[str, np.ndarray]


def labels_of(pixels: np.ndarray, preset: str = "plain", clusters: int | None = CLUSTERS) -> np.ndarray:
    return segment(pixels, clusters, preset).labels


def one_megapixel(pixels: np.ndarray) -> np.ndarray:
    scale = (1e6 / pixels[..., 0].size) ** 0.5
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def features_of(result: Segmentation) -> np.ndarray:
    """(5, pixels) float32: the very features that a `plain` result clusters."""
    return result.predictor.predict(result.image.info.window, 1).features


def hard_k_means(pixels: np.ndarray) -> np.ndarray:
    """The fastest recipe that we know: 8-bit Lab from OpenCV, and faiss, which also trains on a sample."""
    height, width = pixels.shape[:2]
    features = np.empty((height, width, 5), np.float32)
    features[..., :3] = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    features[..., 3] = np.arange(height, dtype=np.float32)[:, np.newaxis] * (40 / width)
    features[..., 4] = np.arange(width, dtype=np.float32) * (40 / width)
    points = features.reshape(-1, 5)
    means = faiss.Kmeans(5, CLUSTERS)
    means.train(points[np.random.default_rng(0).integers(len(points), size=256 * CLUSTERS)])
    return means.index.search(points, 1)[1].reshape(height, width)


def per_pass(run: Callable[[int], int]) -> float:
    """The cost of one more iteration, which leaves out setting up and the final labelling."""
    extra = run(25) - run(5)
    return (seconds(partial(run, 25), 21) - seconds(partial(run, 5), 21)) / extra


def passes(photos: Photos) -> Iterator[tuple[object, ...]]:
    for name, pixels in photos.items():
        points = features_of(segment(one_megapixel(pixels), CLUSTERS, "plain"))
        rows = np.ascontiguousarray(points.T)
        start = rows[np.random.default_rng(0).integers(len(rows), size=CLUSTERS)]

        def ours(steps: int, fuzziness: float, points: np.ndarray = points, start: np.ndarray = start) -> int:
            options = FitOptions(fuzziness=fuzziness, max_iterations=steps, tolerance=0)
            return fit(points, CLUSTERS, options, start=start).iterations

        def lloyd(steps: int, rows: np.ndarray = rows, start: np.ndarray = start) -> int:
            return KMeans(CLUSTERS, init=start, n_init=1, max_iter=steps, tol=0).fit(rows).n_iter_

        own, *others = (per_pass(partial(ours, fuzziness=fuzziness)) for fuzziness in (2, 1.5, 2.7))
        peer = per_pass(lloyd)
        yield name, 1e3 * own, 1e3 * peer, peer / own, max(others) / own


def against_fuzzy_peers(photos: Photos) -> Iterator[tuple[object, ...]]:
    from fcmeans import FCM

    for name, pixels in photos.items():
        small = one_megapixel(pixels)
        own = seconds(partial(labels_of, small), 21)
        points = features_of(segment(small, CLUSTERS, "plain")).astype(float)
        first = seconds(
            partial(cmeans, points, CLUSTERS, 2, error=0.005, maxiter=1000, seed=0), 1, warm=False
        )
        second = seconds(partial(FCM(n_clusters=CLUSTERS, random_state=0).fit, points.T), 1, warm=False)
        yield name, 1e3 * own, first, round(first / own), second, round(second / own)


def against_hard_k_means(photos: Photos) -> Iterator[tuple[object, ...]]:
    twelve_up = {name: pixels for name, pixels in photos.items() if pixels[..., 0].size >= 12e6}
    name, smallest = min(photos.items(), key=lambda item: item[1].size)
    for label, pixels in (twelve_up | {f"{name}, enlarged": cv2.resize(smallest, (5656, 4242))}).items():
        peer = seconds(partial(hard_k_means, pixels))
        for preset in PRESETS:
            own = seconds(partial(labels_of, pixels, preset), 9)
            counting = seconds(partial(segment, pixels, None, preset)) - seconds(
                partial(segment, pixels, CLUSTERS, preset)
            )
            yield (
                label,
                pixels[..., 0].size / 1e6,
                preset,
                1e3 * own,
                1e3 * peer,
                peer / own,
                round(1e3 * counting),
            )


def against_plain(photos: Photos) -> Iterator[tuple[object, ...]]:
    for name, pixels in photos.items():
        colour = one_megapixel(pixels)
        grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        plain, own, own_grey = (
            seconds(partial(labels_of, *case), 41)
            for case in ((colour,), (colour, "classes"), (grey, "classes"))
        )
        yield name, 1e3 * plain, 1e3 * own, own / plain, own_grey / own


def textbook_pass(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The next centres, the objective and the labels, in float64 at m = 2."""
    sums, masses, objective, labels = 0.0, 0.0, 0.0, []
    for start in range(0, points.shape[1], 8192):
        part = points[:, start : start + 8192].astype(float)
        inverse = 1 / (((part - centres[..., np.newaxis]) ** 2).sum(axis=1) + 1e-30)
        total = inverse.sum(axis=0)
        pull = (inverse / total) ** 2
        sums, masses, objective = (
            sums + pull @ part.T,
            masses + pull.sum(axis=1),
            objective + (1 / total).sum(),
        )
        labels.append(inverse.argmax(axis=0).astype(np.uint8))
    return sums / masses[:, np.newaxis], objective, np.concatenate(labels)


def accuracy(photos: Photos) -> Iterator[tuple[object, ...]]:
    for name, full in photos.items():
        for pixels in one_megapixel(full), full:
            result = segment(pixels, CLUSTERS, "plain")
            points = features_of(result)
            # The best of many starts on every pixel, then plain float64 steps until they stop moving.
            options = FitOptions(restarts=32, tolerance=1e-7, seed=1)
            centres, moved = fit(points, CLUSTERS, options).prototypes.centres, np.inf
            while moved > 1e-5:
                following, best, labels = textbook_pass(points, centres)
                centres, moved = following, np.abs(following - centres).max()
            pairs = np.bincount(labels * CLUSTERS + result.labels.ravel() - 1, minlength=CLUSTERS**2)
            pairs = pairs.reshape(CLUSTERS, CLUSTERS)
            same = pairs[linear_sum_assignment(pairs, maximize=True)].sum() / labels.size
            excess = textbook_pass(points, result.model.prototypes.centres)[1] / best - 1
            yield name, labels.size / 1e6, 100 * excess, 100 * same


PARTS = {
    "pass": (
        passes,
        ("photo", "our pass, ms", "Lloyd pass, ms", "times faster", "m = 1.5 or 2.7 over m = 2"),
    ),
    "fuzzy": (
        against_fuzzy_peers,
        ("photo at 1 MP", "ours, ms", "scikit-fuzzy, s", "times faster", "fuzzy-c-means, s", "times faster"),
    ),
    "hard": (
        against_hard_k_means,
        (
            "photo",
            "MP",
            "preset",
            "ours, ms",
            "OpenCV + faiss, ms",
            "times faster",
            "automatic count adds, ms",
        ),
    ),
    "classes": (
        against_plain,
        ("photo at 1 MP", "plain, ms", "classes, ms", "over plain", "grey over colour"),
    ),
    "accuracy": (accuracy, ("photo", "MP", "objective above the optimum, %", "labels equal, %")),
}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = options.parse_args()
    paths = sorted((arguments.data / "large").glob("*.jpg"))
    photos = {path.stem.split("_")[0].lower(): read_image(path).pixels for path in paths}
    for part in arguments.parts:
        rows, header = PARTS[part]
        print_table(header, rows(photos))


if __name__ == "__main__":
    main()
