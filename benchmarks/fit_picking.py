"""Fit the weights by which a pick chooses among proposed masks, and print `fcm_seg/picking/cue_weights.py`.

A simulated user clicks on public objects, half the time in the middle of the largest error and otherwise
anywhere well inside one. The weights maximise the expected IoU of a softmax choice. Every second image of
`objects` is held out. Each round clicks with the weights of the round before.

    python -m benchmarks.fit_picking [--superpixels]
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import minimize
from scipy.special import softmax

from benchmarks.clicks import SETS, Scene, drawn_box, iou, next_click, scenes
from benchmarks.common import parser
from fcm_seg.imaging.arrays import as_image
from fcm_seg.picking.choice import scores
from fcm_seg.picking.picker import Pick, Picker

SAYS = {"objects": 3, "alphamatting": 1.5, "bsds": 1.5}  # photographs are what is picked most; others 0.5
RIDGE, ROUNDS, CLICKS = 2e-4, 2, 3


class Choice(NamedTuple):
    group: str
    stage: str
    cues: dict[str, np.ndarray]
    ious: np.ndarray


def choices(group: str, scene: Scene, picker: Picker, rng: np.random.Generator) -> Iterator[Choice]:
    def choice(found: Pick, truth: np.ndarray) -> Choice:
        masks = found.proposals.masks
        small = [
            np.array(Image.fromarray(each).resize(masks.shape[:0:-1])) for each in (truth, scene.counted)
        ]
        return Choice(group, found.prompt.stage, found.cues, np.array([iou(each, *small) for each in masks]))

    whole = as_image(scene.counted).info.window
    for truth in scene.objects:
        yield choice(picker.boxed(*drawn_box(truth, rng)), truth)
        for aim in (None, rng):
            found, mask = None, np.zeros_like(truth)
            for _ in range(CLICKS):
                if click := next_click(mask, truth, scene.counted, aim):
                    x, y = click[0] + 0.5, click[1] + 0.5
                    found = picker.corrected(found, x, y, click[2]) if found else picker.at(x, y)
                    mask = found.selection.mask(whole)
                    yield choice(found, truth)


def fitted(made: list[Choice]) -> dict[str, float]:
    """For the choices of one stage."""
    names = [name for name in made[0].cues if name != "defied"]
    names = [name for name in names if any(len(set(each.cues[name])) > 1 for each in made)]
    shape = len(made), max(len(each.ious) for each in made)
    cues, ious, floors = np.zeros((*shape, len(names))), np.zeros(shape), np.full(shape, -np.inf)
    for row, each in enumerate(made):
        own, values = np.s_[row, : len(each.ious)], np.array([each.cues[name] for name in names], float).T
        cues[own], ious[own], floors[own] = values - values.mean(axis=0), each.ious, scores(each.cues, {})
    spreads = cues[np.isfinite(floors)].std(axis=0)
    cues /= spreads
    counts = Counter(each.group for each in made)
    says = np.array([SAYS.get(each.group, 0.5) / counts[each.group] for each in made])
    says /= says.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        chances = softmax(cues @ weights + floors, axis=1)
        expected = (chances * ious).sum(axis=1)
        slope = np.einsum("i,ik,ikn->n", says, chances * (ious - expected[:, np.newaxis]), cues)
        return RIDGE * weights @ weights - says @ expected, 2 * RIDGE * weights - slope

    weights = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x / spreads
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def fit(prepared: Iterable[tuple[str, Scene, Picker]]) -> dict[str, dict[str, float]]:
    prepared, made, rng = list(prepared), [], np.random.default_rng(0)
    for _ in range(ROUNDS):
        made += [each for arguments in prepared for each in choices(*arguments, rng)]
        stages = dict.fromkeys(each.stage for each in made)
        weights = {stage: fitted([each for each in made if each.stage == stage]) for stage in stages}
        for *_, picker in prepared:
            picker.proposer.weights = weights
    return weights


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--superpixels", action="store_true", help="fit those used without the network")
    arguments = options.parse_args()
    prepared = []
    for name in SETS:
        for scene in list(scenes(arguments.data, name))[:: 2 if name == "objects" else 1]:
            image = as_image(scene.pixels)
            prepared.append((name, scene, Picker.of(image, image.info.window, not arguments.superpixels)))
    print("SUPERPIXELS" if arguments.superpixels else "NETWORK", "=", fit(prepared))


if __name__ == "__main__":
    main()
