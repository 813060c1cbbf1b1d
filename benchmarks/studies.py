"""Studies: one model over a set of real images whose exposure differs, and the flags on those that go wrong.

The constants of exposure and of the flags were set on the `TUNING` sets, so the others are the fair test.
"""

import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import parser, print_table
from benchmarks.datasets import Labelled, labelled, marks_of
from benchmarks.scores import mean_iou
from fcm_seg import Model, Settings, run_study, teach
from fcm_seg.batch.measuring import measure
from fcm_seg.batch.review import doubts
from fcm_seg.features.exposure import _searched
from fcm_seg.segmentation.document import document_for
from fcm_seg.segmentation.fitting import fit_model

TUNING = ("nasa_superalloy", "tio2_particles", "cwfid", "monuseg", "uhcs")
SCORING = ("sandstone_ct", "nasa_ebc", "coffee_leaves")
_DRIFTS = ((0.65, 0), (0.65, 20), (0.8, -10), (0.9, 25), (1.1, 0), (1.1, -15))
_TAUGHT_ON = 3


def study_of(data: Path, name: str) -> list[Labelled]:
    """The alloy's `other-` images are of other alloys, under other microscopes."""
    return [each for each in labelled(data, name) if not each.name.startswith("other-")]


def drifted(pixels: np.ndarray, gain: float, offset: float) -> np.ndarray:
    return (pixels * np.float32(gain) + offset).round().clip(0, 255).astype(np.uint8)


def percentages(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of classes 1 to 8, over the pixels that are scored."""
    return 100 * np.bincount(labels[truth > 0], minlength=9)[1:] / np.count_nonzero(truth)


def pooled(images: Sequence[np.ndarray], **values: object) -> Model:
    settings = Settings.of(**values)
    return fit_model([document_for(each, settings).annotated() for each in images], settings)


def splits(images: list[Labelled], count: int) -> Iterator[tuple[list[Labelled], list[Labelled]]]:
    """Three images spread over the set, and the others."""
    for first in range(count):
        chosen = {(first + turn * len(images) // _TAUGHT_ON) % len(images) for turn in range(_TAUGHT_ON)}
        yield [images[at] for at in sorted(chosen)], [x for at, x in enumerate(images) if at not in chosen]


def alloy(data: Path, exposure: str) -> tuple[float, float]:
    """The mean error of the precipitates' fraction in points: pooled and unmarked, and taught."""
    images = study_of(data, "nasa_superalloy")

    def error(model: Model, precipitates: slice, scored: list[Labelled]) -> float:
        found = [
            percentages(model.apply(each.pixels).labels, each.truth)[precipitates].sum() for each in scored
        ]
        return float(
            np.abs(np.subtract(found, [percentages(x.truth, x.truth)[1:].sum() for x in scored])).mean()
        )

    unmarked = error(
        pooled([each.pixels for each in images], clusters=2, exposure=exposure), slice(1), images
    )
    taught = [
        error(
            teach([(x.pixels, marks_of(data, "nasa_superalloy", x)) for x in few], exposure=exposure),
            slice(1, None),
            rest,
        )
        for few, rest in splits(images, 3)
    ]
    return unmarked, float(np.mean(taught))


def sandstone(data: Path, exposure: str) -> tuple[float, float]:
    """The most that any fraction moves with drift, in points: under a frozen model, and pooled anew."""
    images = study_of(data, "sandstone_ct")
    steady = pooled([each.pixels for each in images], clusters=4, exposure=exposure)
    usual = [percentages(steady.apply(each.pixels).labels, each.truth) for each in images]

    def moved(model: Model, at: int, pixels: np.ndarray) -> float:
        return float(np.abs(percentages(model.apply(pixels).labels, images[at].truth) - usual[at]).max())

    changed = [
        (at % len(images), drifted(images[at % len(images)].pixels, *go)) for at, go in enumerate(_DRIFTS)
    ]
    anew = pooled([pixels for _, pixels in changed], clusters=4, exposure=exposure)
    return max(moved(steady, *each) for each in changed), max(moved(anew, *each) for each in changed)


def taught(data: Path, name: str, with_forest: bool) -> list[float]:
    """Mean IoU on the images that did not teach: with exposure off, by default, and of the forest."""
    few, rest = next(splits(study_of(data, name), 1))
    examples = [(each.pixels, marks_of(data, name, each)) for each in few]
    scores = []
    for exposure in "off", "auto":
        model = teach(examples, exposure=exposure)
        scores.append(np.mean([mean_iou(model.apply(each.pixels).labels, each.truth) for each in rest]))
    if with_forest:
        from benchmarks.forest import filter_responses, forest_labels, train_forest

        forest = train_forest((filter_responses(pixels), marks) for pixels, marks in examples)
        # Every third row and column gives the same score in a ninth of the time.
        found = [forest_labels(forest, filter_responses(each.pixels)[:, ::3, ::3]) for each in rest]
        scores.append(
            np.mean([mean_iou(x, each.truth[::3, ::3]) for x, each in zip(found, rest, strict=True)])
        )
    return list(map(float, scores))


def flags(data: Path, name: str) -> Iterator[tuple[float, bool]]:
    """Each image's largest error in points and its flag, under two taught models and a pooled one.

    Seven in ten get a gain within 30% and an offset within 10 levels.
    """
    images, rng = study_of(data, name), np.random.default_rng(1)
    models = [teach([(x.pixels, marks_of(data, name, x)) for x in few]) for few, _ in splits(images, 2)]
    models.append(pooled([each.pixels for each in images], clusters=max(each.classes for each in images)))
    for model in models:
        outcomes, overlaps = {}, []
        for at, each in enumerate(images):
            drift = (rng.uniform(0.7, 1.3), rng.uniform(-10, 10)) if rng.random() < 0.7 else (1, 0)
            result = model.apply(drifted(each.pixels, *drift))
            outcomes[at] = measure(result)
            pairs = np.bincount((result.labels * np.uint8(9) + each.truth)[each.truth > 0], minlength=81)
            overlaps.append(100 * pairs.reshape(9, 9)[1:, 1:] / pairs.sum())
        true_of = (
            linear_sum_assignment(sum(overlaps), maximize=True)[1] if model is models[-1] else np.arange(8)
        )
        flagged = doubts(outcomes)
        for at, overlap in enumerate(overlaps):
            yield float(np.abs(overlap.sum(axis=1) - overlap.sum(axis=0)[true_of]).max()), at in flagged


def flag_counts(data: Path, names: Sequence[str]) -> list[str]:
    errors, flagged = np.array([each for name in names for each in flags(data, name)]).T
    return [f"{flagged[some].sum():.0f} of {some.sum()}" for some in (errors > 10, errors <= 3)]


def folder_seconds(data: Path, name: str, is_taught: bool) -> list[float]:
    """CPU seconds for a set as a folder, from files to masks and the table; taught, beside the forest's."""
    images = study_of(data, name)
    paths = [next((data / "real" / name).glob(f"{each.name}.*")) for each in images]
    examples = [(each.pixels, marks_of(data, name, each)) for each in next(splits(images, 1))[0]]

    def ours(**request: object) -> None:
        _searched.clear()  # or a repeat would find its images known
        with tempfile.TemporaryDirectory() as folder:
            run_study(paths, folder, **request)

    def by_forest() -> None:
        from benchmarks.forest import filter_responses, forest_labels, train_forest

        forest = train_forest((filter_responses(pixels), marks) for pixels, marks in examples)
        for each in images:
            forest_labels(forest, filter_responses(each.pixels))

    def cpu(work: Callable[[], None], repeats: int) -> float:
        return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))

    if is_taught:
        return [cpu(lambda: ours(model=teach(examples)), 3), cpu(by_forest, 1)]
    return [cpu(lambda: ours(clusters=images[0].classes), 4)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["drift", "taught", "flags", "time"])
    options.add_argument("--no-forest", action="store_true")
    asked = options.parse_args()
    if "drift" in asked.parts:
        header = ["exposure", "alloy, pooled", "alloy, taught", "sandstone, frozen", "sandstone, pooled"]
        print_table(header, ([x, *alloy(asked.data, x), *sandstone(asked.data, x)] for x in ("off", "auto")))
    if "taught" in asked.parts:
        rows = {name: taught(asked.data, name, not asked.no_forest) for name in TUNING + SCORING}
        rows["mean"] = list(np.mean(list(rows.values()), axis=0))
        print_table(
            ["set", "exposure off", "default", "forest"], ([name, *row] for name, row in rows.items())
        )
    if "flags" in asked.parts:
        groups = ("tuning", TUNING), ("scoring", SCORING)
        header = ["sets", "flagged, of those over 10 points off", "of those within 3"]
        print_table(header, ([title, *flag_counts(asked.data, names)] for title, names in groups))
    if "time" in asked.parts:
        names = "nasa_superalloy", "sandstone_ct", "cwfid"
        times = (
            [x, *folder_seconds(asked.data, x, False), *folder_seconds(asked.data, x, True)] for x in names
        )
        print_table(["set", "pooled, CPU s", "taught", "forest"], times)


if __name__ == "__main__":
    main()
