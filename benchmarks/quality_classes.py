"""The quality of the default preset, beside textbook FCM, scikit-fuzzy and Otsu's thresholds.

Clusters are matched to true classes one to one, for the best score. Nuclei, blood cells and brains are also
reported by halves, every second image in each. Both halves were in view when constants were set.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import skfuzzy
from PIL import Image
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.color import rgb2gray, rgb2lab
from skimage.filters import threshold_multiotsu, threshold_otsu

from benchmarks.common import parser, print_table
from benchmarks.datasets import REAL_SETS, labelled
from benchmarks.scores import matched_iou
from fcm_seg import segment

FRACTIONS = (0.005, 0.01, 0.02, 0.05, 0.2)
# The grey of the pores and of the matrix, and the noise.
POROUS = {
    "as described": (60, 160, 15),
    "bright pores": (160, 60, 15),
    "noise 25": (60, 160, 25),
    "half contrast": (110, 160, 15),
    "half contrast and noise 25": (110, 160, 25),
}
LARGE = 12e6
METHODS = {}, {"preset": "plain", "position_weight": 0}


class Case(NamedTuple):
    pixels: np.ndarray
    truth: np.ndarray  # classes from 0
    include: np.ndarray | None = None


Method = Callable[[Case, int], np.ndarray]


def ours(case: Case, clusters: int | None, **settings: object) -> np.ndarray:
    return segment(case.pixels, clusters, include=case.include, **settings).labels.astype(np.int16) - 1


def is_colour(pixels: np.ndarray) -> bool:
    return pixels.ndim == 3 and bool(np.ptp(pixels, axis=2).any())


def scikit_fuzzy(case: Case, clusters: int) -> np.ndarray:
    """Fitted on a sample of 20,000 pixels, which barely changes its answer."""
    features = rgb2lab(case.pixels) if is_colour(case.pixels) else np.atleast_3d(case.pixels)[..., :1] * 1.0
    points = features.reshape(-1, features.shape[2]) if case.include is None else features[case.include]
    sample = np.random.default_rng(0).permutation(points)[:20_000]
    centres = skfuzzy.cmeans(sample.T, clusters, 2, error=0.005, maxiter=1000, seed=0)[0]
    return np.square(features[..., np.newaxis, :] - centres).sum(axis=-1).argmin(axis=-1)


def otsu(case: Case, clusters: int) -> np.ndarray:
    grey = rgb2gray(case.pixels) if is_colour(case.pixels) else np.atleast_3d(case.pixels)[..., 0]
    values = grey if case.include is None else grey[case.include]
    cuts = [threshold_otsu(values)] if clusters == 2 else threshold_multiotsu(values, clusters)
    return np.digitize(grey, cuts, right=True)


def dice(labels: np.ndarray, case: Case, clusters: int) -> np.ndarray:
    """For each true class, under the one-to-one matching with the best total."""
    inside = ... if case.include is None else case.include
    pairs = case.truth[inside].astype(int) * clusters + labels[inside]
    shared = np.bincount(pairs.ravel(), minlength=clusters**2).reshape(clusters, clusters)
    scores = 2 * shared / np.maximum(shared.sum(axis=1, keepdims=True) + shared.sum(axis=0), 1)
    return scores[linear_sum_assignment(scores, maximize=True)]


def load(folder: Path, pattern: str) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    for path in sorted(folder.glob(f"{pattern}.png")):
        yield np.array(Image.open(path).convert("RGB")), dict(np.load(path.with_suffix(".npz")))


def enlarged(case: Case) -> Case:
    size = tuple(round(side * (LARGE / case.truth.size) ** 0.5) for side in case.truth.shape[::-1])

    def resized(values: np.ndarray, how: Image.Resampling = Image.Resampling.NEAREST) -> np.ndarray:
        return np.array(Image.fromarray(values).resize(size, how))

    include = None if case.include is None else resized(case.include)
    return Case(resized(case.pixels, Image.Resampling.BICUBIC), resized(case.truth.astype(np.uint8)), include)


def porous(fraction: float, blur: float, seed: int, pore: float, matrix: float, noise: float) -> Case:
    random = np.random.default_rng([seed, round(1000 * fraction), round(blur)])
    relief = ndimage.gaussian_filter(random.normal(size=(384, 512)), blur)
    pores = relief < np.quantile(relief, fraction)
    pixels = np.where(pores, pore, matrix) + random.normal(0, noise, pores.shape)
    return Case(pixels.round().clip(0, 255).astype(np.uint8), pores)


def clicked(case: Case, clusters: int, **settings: object) -> np.ndarray:
    """One click, 3 pixels in radius, on a random pixel of each class that is not on its edge."""
    marks, (rows, columns) = np.zeros(case.truth.shape, np.uint8), np.indices(case.truth.shape)
    for number in (1, 2):
        inner = np.argwhere(ndimage.binary_erosion(case.truth == number - 1))
        row, column = np.random.default_rng(number).choice(inner)
        marks[np.hypot(rows - row, columns - column) <= 3] = number
    return ours(case, None, marks=marks, **settings)


def porosity_error(method: Method, case: Case) -> float:
    """How far off the share of the class that is richest in pores is, relative to the true share."""
    labels = method(case, 2)
    sizes = np.bincount(labels.ravel())
    pores = (np.bincount(labels[case.truth > 0], minlength=len(sizes)) / np.maximum(sizes, 1)).argmax()
    return float(sizes[pores] / np.count_nonzero(case.truth) - 1)


def porous_rows(peers: dict[str, Method], seeds: range) -> Iterator[list[object]]:
    def row(images: str, name: str, method: Method, cases: list[list[Case]]) -> list[object]:
        errors = np.array([[porosity_error(method, case) for case in each] for each in cases])
        worst = [f"{each[np.abs(each).argmax()]:+.1%}" for each in errors]
        return [images, name, *worst, f"{np.count_nonzero(np.abs(errors) <= 0.1)} of {errors.size}"]

    methods = {"c = 2": ours, "automatic count": lambda case, _: ours(case, None), "one click each": clicked}
    methods["regions, one click each"] = partial(clicked, preset="regions")
    for images, greys in POROUS.items():
        cases = [[porous(each, *shape, *greys) for shape in product((2, 3, 4), seeds)] for each in FRACTIONS]
        for name, method in methods.items():
            yield row(images, f"fcm-seg, {name}", method, cases)
        for name, method in peers.items():
            yield row(images, name, method, [each[:: len(seeds)] for each in cases])
    cases = [[enlarged(porous(each, 3, seeds[0], *POROUS["as described"]))] for each in FRACTIONS]
    yield row("enlarged to 12 MP", "fcm-seg, c = 2", ours, cases)


def micrograph(shares: tuple[float, ...], blur: float, noise: float, seed: int) -> Case:
    """Phases of evenly spaced greys, which cover these shares and all touch each other."""
    random, order = np.random.default_rng(seed), np.argsort(shares)
    truth = np.full((384, 512), order[-1])
    for phase in order[:-1]:
        free = truth == order[-1]
        relief = ndimage.gaussian_filter(random.normal(size=truth.shape), 5 * max(blur, 1.2))
        truth[free & (relief < np.quantile(relief[free], shares[phase] / free.mean()))] = phase
    pixels = ndimage.gaussian_filter(np.linspace(30, 220, len(shares))[truth], blur)
    return Case((pixels + random.normal(0, noise, truth.shape)).round().clip(0, 255).astype(np.uint8), truth)


def blurred_rows(peers: dict[str, Method]) -> Iterator[list[object]]:
    def worst_error(method: Method, case: Case, count: int) -> float:
        labels = method(case, count).ravel()
        areas = np.bincount(labels)
        by_grey = np.argsort(np.bincount(labels, case.pixels.ravel()) / areas)
        return float(np.abs(areas[by_grey] / np.bincount(case.truth.ravel()) - 1).max())

    for shares in (0.2, 0.5, 0.3), (0.45, 0.05, 0.5), (0.05, 0.5, 0.35, 0.1):
        for blur, noise in (1.2, 3), (1.2, 8), (2.5, 5):
            case = micrograph(shares, blur, noise, seed=100)
            errors = (f"{worst_error(each, case, len(shares)):.1%}" for each in (ours, *peers.values()))
            yield [", ".join(f"{each:.0%}" for each in shares), blur, noise, *errors]


def shaded(case: Case, seed: int) -> Iterator[Case]:
    """Times four kinds of field that run from 0.8 to 1.2 over the brain, plus Rician noise of 9%."""
    random, grey = np.random.default_rng(seed), case.pixels[..., 0].astype(float)
    y, x = np.indices(grey.shape) / np.reshape(grey.shape, (2, 1, 1))
    middle, waves, (turn, phase) = (
        random.uniform(0.3, 0.7, 2),
        random.uniform(3, 6, 2),
        random.uniform(0, 7, 2),
    )
    for shape in (
        np.exp(-8 * ((y - middle[0]) ** 2 + (x - middle[1]) ** 2)),
        np.sin(waves[0] * x + turn) * np.cos(waves[1] * y + phase),
        np.tanh(4 * ((x - 0.5) * np.cos(turn) + (y - 0.5) * np.sin(turn))),
        ndimage.gaussian_filter(random.normal(size=grey.shape), 35),
    ):
        field = 0.8 + 0.4 * (shape - shape[case.include].min()) / np.ptp(shape[case.include])
        noise = random.normal(0, 0.09 * grey[case.truth == 2].mean(), (2, *grey.shape))
        yield case._replace(pixels=np.hypot(grey * field + noise[0], noise[1]).astype(np.float32))


def dice_rows(data: Path, peers: dict[str, Method]) -> Iterator[list[object]]:
    nuclei = [Case(pixels, truth["mask"]) for pixels, truth in load(data / "nuclei", "*")]
    cells = [Case(pixels, truth["labels"]) for pixels, truth in load(data / "wbc", "*")]
    brains = [
        Case(pixels, truth["labels"].astype(int) - 1, truth["mask"])
        for pixels, truth in load(data / "brain", "brainweb*")
    ]
    lit = partial(ours, lighting="on")

    def means(scores: np.ndarray, scored: list[list[int]]) -> str:
        return " / ".join(f"{scores[:, classes].mean():.3f}" for classes in scored)

    def halves(cases: list[Case], wanted: Callable[[Case], bool] = lambda _: True) -> list[list[Case]]:
        return [list(filter(wanted, cases[half::2])) for half in (0, 1)]

    noisy = [
        [each for seed, case in enumerate(brains[half::2]) for each in shaded(case, 10 + 2 * seed + half)]
        for half in (0, 1)
    ]
    for title, parts, method, clusters, scored in (
        ("nuclei", halves(nuclei), ours, 2, [[1]]),
        ("stained nuclei", halves(nuclei, lambda case: is_colour(case.pixels)), ours, 2, [[1]]),
        ("white blood cells", halves(cells), ours, 3, [[0, 1, 2]]),
        ("BrainWeb, shaded and noisy, lighting on: grey / white", noisy, lit, 3, [[1], [2]]),
        ("BrainWeb, clean: grey / white", halves(brains), ours, 3, [[1], [2]]),
    ):
        columns = []  # for each half, the (images, classes) scores behind every figure in its row
        for cases in parts:
            few = cases[:: max(1, len(cases) // 3)][:3]
            runs = [(each, cases) for each in (method, *peers.values())]
            runs += [(method, few), (method, [enlarged(case) for case in few])]
            columns.append(
                [np.array([dice(run(case, clusters), case, clusters) for case in on]) for run, on in runs]
            )
        columns.append([np.concatenate(pair) for pair in zip(*columns, strict=True)])
        for name, scores in zip(("first", "second", "both"), columns, strict=True):
            *figures, small, large = (means(each, scored) for each in scores)
            yield [title, name, len(scores[0]), *figures, f"{small} to {large}"]


def real_rows(data: Path) -> Iterator[list[object]]:
    for name in REAL_SETS:
        scores = [
            [matched_iou(segment(each.pixels, each.classes, **how).labels, each.truth) for how in METHODS]
            for each in labelled(data, name)
        ]
        yield [name, len(scores), *np.mean(scores, axis=0).round(3)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--seeds", type=int, default=3, help="porous images of each kind")
    options.add_argument("--no-peers", action="store_true")
    arguments = options.parse_args()
    peers: dict[str, Method] = {} if arguments.no_peers else {"scikit-fuzzy": scikit_fuzzy, "Otsu": otsu}
    print("Dice")
    header = ["data", "half", "images", "fcm-seg", *peers, "a few of them, own size to 12 MP"]
    print_table(header, dice_rows(arguments.data, peers))
    print("\nReal sets without marks: mean IoU, at the true number of classes")
    print_table(["set", "images", "classes", "textbook FCM"], real_rows(arguments.data))
    print(
        "\nPorous images: the worst error in porosity, relative to the true value, over pore sizes and seeds"
    )
    header = ["images", "method", *(f"{each:.1%}" for each in FRACTIONS), "within a tenth"]
    print_table(header, porous_rows(peers, range(100, 100 + arguments.seeds)))
    print("\nBlurred phases: the worst error in a phase's area, relative to the true value")
    print_table(["shares, dark to light", "blur", "noise", "fcm-seg", *peers], blurred_rows(peers))


if __name__ == "__main__":
    main()
