"""Studies: one model over a set of real images whose exposure differs, and the flags on those that go wrong.

The constants of exposure were set on the `TUNING` sets, so the others are the fair test.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import parser, print_table
from benchmarks.datasets import Labelled, labelled
from fcm_seg import Model, Settings, teach
from fcm_seg.segmentation.document import document_for
from fcm_seg.segmentation.fitting import fit_model

TUNING = ("nasa_superalloy", "tio2_particles", "cwfid", "monuseg", "uhcs")
SCORING = ("sandstone_ct", "nasa_ebc", "coffee_leaves")
_DRIFTS = ((0.65, 0), (0.65, 20), (0.8, -10), (0.9, 25), (1.1, 0), (1.1, -15))
_TAUGHT_ON = 3


def study_of(data: Path, name: str) -> list[Labelled]:
    """The alloy's `other-` images are of other alloys, under other microscopes."""
    return [each for each in labelled(data, name) if not each.name.startswith("other-")]


def strokes(data: Path, name: str, image: Labelled) -> np.ndarray:
    return np.array(Image.open(data / "real" / name / f"{image.name}_strokes.png"))


def drifted(pixels: np.ndarray, gain: float, offset: float) -> np.ndarray:
    return (pixels * np.float32(gain) + offset).round().clip(0, 255).astype(np.uint8)


def percentages(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Of classes 1 to 8, over the pixels that are scored."""
    return 100 * np.bincount(labels[truth > 0], minlength=9)[1:] / np.count_nonzero(truth)


def mean_iou(labels: np.ndarray, truth: np.ndarray) -> float:
    labels = labels * (truth > 0)
    pairs = ((labels == number, truth == number) for number in np.unique(truth[truth > 0]))
    return float(np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs]))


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
            teach([(x.pixels, strokes(data, "nasa_superalloy", x)) for x in few], exposure=exposure),
            slice(1, None),
            rest,
        )
        for few, rest in splits(images, 3)
    ]
    return unmarked, float(np.mean(taught))


def sandstone(data: Path, exposure: str) -> tuple[float, float]:
    """The most that any fraction moves with drift, in points: under a frozen model, and pooled anew."""
    images = study_of(data, "sandstone_ct")
    steady = pooled([each.pixels for each in images], clusters=3, exposure=exposure)
    usual = [percentages(steady.apply(each.pixels).labels, each.truth) for each in images]

    def moved(model: Model, at: int, pixels: np.ndarray) -> float:
        return float(np.abs(percentages(model.apply(pixels).labels, images[at].truth) - usual[at]).max())

    changed = [
        (at % len(images), drifted(images[at % len(images)].pixels, *go)) for at, go in enumerate(_DRIFTS)
    ]
    anew = pooled([pixels for _, pixels in changed], clusters=3, exposure=exposure)
    return max(moved(steady, *each) for each in changed), max(moved(anew, *each) for each in changed)


def taught(data: Path, name: str, with_forest: bool) -> list[float]:
    """Mean IoU on the images that did not teach: with exposure off, by default, and of the forest."""
    few, rest = next(splits(study_of(data, name), 1))
    examples = [(each.pixels, strokes(data, name, each)) for each in few]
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


if __name__ == "__main__":
    main()
