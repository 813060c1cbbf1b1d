"""What marks on mistakes do to an unmarked result, under "Correct these classes".

Each image starts from its true number of classes. A mark goes where the result is wrong, in a wide mistake
more likely than in a thin one, and is a click or a short stroke.

    python -m benchmarks.correcting
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.optimize import linear_sum_assignment

from benchmarks.common import parser, print_table
from benchmarks.datasets import REAL_SETS, Labelled, labelled
from benchmarks.scores import mean_iou, overlaps
from benchmarks.strokes import wander
from fcm_seg import segment
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.edits import add_mark
from fcm_seg.segmentation.fitting import solve

SETS = ("nuclei", "wbc", *sorted(set(REAL_SETS) - {"outex_mosaics"}))
_MARKS, _MOST_IMAGES, _HARM = 5, 16, 0.03


def scores_while_correcting(image: Labelled, seed: int) -> list[float]:
    """The mean IoU before any mark, and after each."""
    random, result = np.random.default_rng(seed), segment(image.pixels, image.classes)
    held = np.unique(image.truth[image.truth > 0])
    rows, clusters = linear_sum_assignment(overlaps(result.labels, image.truth)[:, 1:], maximize=True)
    numbers = np.zeros(image.truth.max() + 1, np.uint8)
    numbers[held[rows]] = clusters + 1
    truth, radius = numbers[image.truth], max(1, round(image.truth.size**0.5 / 200))
    scores = [mean_iou(result.labels, truth)]
    for _ in range(_MARKS):
        wrong = truth * ((result.labels != truth) & (result.labels > 0))
        depths = sum(distance_transform_edt(np.pad(wrong == each, 1))[1:-1, 1:-1] for each in numbers[held])
        if wrong.any():
            chances = depths.ravel() ** 4
            start = np.array(
                np.unravel_index(random.choice(truth.size, p=chances / chances.sum()), truth.shape)
            )
            inside = (wrong == wrong[*start]) & (depths >= min(radius, depths[*start]))
            path = wander(inside, start, random.choice([0, 10 * radius]), random)
            stroke = Stroke(int(wrong[*start]), tuple(path[:, ::-1]), radius)
            result = solve(add_mark(replace(result.document, marks_use="correct"), stroke, result))
        scores.append(mean_iou(result.labels, truth))
    return scores


def set_rows(data: Path, names: list[str], seed: int) -> Iterator[tuple[object, ...]]:
    rows = []
    for name in names:
        images = list(labelled(data, name))
        some = images[:: -(-len(images) // _MOST_IMAGES)]
        scores = np.array([scores_while_correcting(image, seed + turn) for turn, image in enumerate(some)])
        changes = np.diff(scores)
        rows.append([*scores[:, [0, 1, 3, _MARKS]].mean(axis=0), np.mean(changes < -_HARM), changes.min()])
        yield name, *np.round(rows[-1], 3)
    yield "mean", *np.mean(rows, axis=0).round(3)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options.add_argument("--seed", type=int, default=0)
    asked = options.parse_args()
    header = "mean IoU", "unmarked", "1 mark", "3", str(_MARKS), f"marks that cost over {_HARM}", "worst"
    print_table(header, set_rows(asked.data, asked.sets, asked.seed))


if __name__ == "__main__":
    main()
