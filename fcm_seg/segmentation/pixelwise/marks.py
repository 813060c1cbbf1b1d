"""The centres that marks hold, and whether their colours are enough to tell the classes apart."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.statistics import ramp, squared_lengths
from fcm_seg.segmentation.pixelwise.lesson import Examples, Lesson

_COLOURS, _COLOURS_PER_CLASS = 6, 3  # the most that are looked for
_LEAST_SHARE, _CLICKED_SHARE = (
    0.04,
    0.36,
)  # of a class's marks, to earn a centre; and how much more of a click
_SAME = 0.05  # of the extent of the image's colours: what counts as one colour
_STRANGE = 0.3  # as a share of the distance from a class to the next: a colour this far off is not its own
_CLICK = 45  # pixels


def held_centres(lesson: Lesson, examples: Examples) -> Prototypes:
    """The modes of colour under the marks, each owned by the class that marked it most.

    A click holds few pixels, whose mean is off by their noise. So each colour climbs to the mode of the
    image's colours within the noise of it, by mean shift. Where free clusters take the rest, it votes too, at
    half weight.
    """
    points, others, noise = (
        lesson.points[:, examples.members],
        lesson.points[:, lesson.unmarked],
        lesson.sample.noise,
    )
    weights, numbers, radius = (
        examples.weights(),
        np.unique(examples.numbers),
        max(_SAME * lesson.sample.extent, noise),
    )
    centres = colours_among(points, weights, radius, _COLOURS + _COLOURS_PER_CLASS * len(numbers))
    homes = Prototypes.of(centres).labels(points)
    for _ in range(4 if noise else 0):
        near = (Prototypes.of(centres).distances(others) < noise**2) * lesson.pure_weights
        centres = (np.einsum("cn,dn->cd", near, others) + 1e-6 * centres) / (
            near.sum(axis=1, keepdims=True) + 1e-6
        )
    is_alike = squared_lengths(centres.T[:, np.newaxis] - centres.T[..., np.newaxis]) <= (radius / 2) ** 2
    kept, merged = np.unique(is_alike.argmax(axis=1), return_inverse=True)
    centres, homes = centres[kept], merged[homes]

    votes = np.array(
        [np.bincount(homes, weights * (examples.numbers == each), len(centres)) for each in numbers]
    )
    least = _LEAST_SHARE + _CLICKED_SHARE * _clickedness(examples)[numbers, np.newaxis]
    if lesson.has_rest:
        is_near = Prototypes.of(centres).distances(others) <= radius**2
        least = np.maximum(least, np.einsum("cn,n->c", is_near, lesson.weights) / 2)
    is_ahead = (votes == votes.max(axis=0)) & (votes >= _LEAST_SHARE)
    wins = is_ahead & (votes >= least)
    wins[np.arange(len(numbers)), (votes + is_ahead * (not lesson.has_rest)).argmax(axis=1)] |= ~wins.any(
        axis=1
    )
    classes, chosen = wins.nonzero()
    return replace(
        Prototypes.of(centres[chosen]),
        owners=tuple((numbers[classes] - 1).tolist()),
        classes=int(numbers[-1]),
    )


def colours_among(points: np.ndarray, weights: np.ndarray, radius: float, most: int) -> np.ndarray:
    """(c, d): as few centres as bring most of the (d, n) points within the radius, by greedy k-means."""
    seeds, distances = list[np.ndarray](), np.full(points.shape[1], np.inf, np.float32)
    gains = weights / (
        1 + squared_lengths(points - np.median(points, axis=1, keepdims=True)) / (radius**2 or 1)
    )
    while len(seeds) < min(most, 255) and gains.sum() > _LEAST_SHARE / 2 * bool(seeds):
        seeds.append(points[:, int(np.argmax(gains * distances if seeds else gains))])
        np.minimum(distances, squared_lengths(points - seeds[-1][:, np.newaxis]), out=distances)
        gains = weights * (distances > radius**2)
    centres = np.array(seeds, float)
    for _ in range(3):
        labels = Prototypes.of(centres).labels(points)
        masses = np.bincount(labels, weights, len(centres))
        sums = np.array([np.bincount(labels, weights * row.astype(float), len(centres)) for row in points])
        centres = (sums[:, masses > 0] / masses[masses > 0].astype(float)).T
    return centres


def _clickedness(examples: Examples) -> np.ndarray:
    """By class number: 1 where the marks are no more than a wide click, falling to 0 as they grow."""
    return np.asarray(np.minimum(3 * _CLICK / np.bincount(examples.numbers, examples.areas).clip(1), 1) ** 2)


def _without_spill(lesson: Lesson, examples: Examples, held: Prototypes) -> Examples:
    """A click may overlap its surroundings by half, and a longer stroke by as many pixels."""
    is_wrong = held.labels(lesson.points[:, examples.members], first=1) != examples.numbers
    middles, strokes = examples.areas * examples.centralities, examples.strokes
    allowed = (
        np.bincount(strokes, middles) * 0.6 / np.maximum(np.bincount(strokes, examples.areas) / _CLICK, 1)
    )
    forgiven = (allowed / (np.bincount(strokes, middles * is_wrong) + 1e-9)).clip(max=0.999)
    return examples._replace(centralities=examples.centralities * (1 - forgiven[strokes] * is_wrong))


class ColourErrors(NamedTuple):
    """How far held centres fail: the mean membership in other classes, of the worst class."""

    marks: float
    between: float  # of the image's even areas

    @property
    def doubt(self) -> float:
        """0 where colour is enough, rising to 1."""
        return max(ramp(self.marks, 0.03, 0.1), ramp(self.between, 0.01, 0.025))


def checked_by_colour(lesson: Lesson, examples: Examples, held: Prototypes) -> tuple[Examples, ColourErrors]:
    """The examples without what has spilt, as far as colour can be trusted to tell, and colour's errors."""
    clean = _without_spill(lesson, examples, held)
    errors = _colour_errors(lesson, clean, held)
    distrust = ramp(errors.marks, 0.1, 0.2)
    centralities = clean.centralities + distrust * (examples.centralities - clean.centralities)
    return examples._replace(centralities=centralities), errors


def _colour_errors(lesson: Lesson, examples: Examples, held: Prototypes) -> ColourErrors:
    """Where free clusters take the rest, what lies between the classes is theirs."""
    memberships = held.memberships(lesson.points)
    errors = 1 - memberships[examples.numbers - 1, examples.members]
    wrong = float(np.bincount(examples.numbers, examples.weights() * errors).max())

    labels, errors = (
        held.labels(lesson.points, among=lesson.unmarked),
        1 - memberships[:, lesson.unmarked].max(axis=0),
    )
    pure = lesson.pure_weights**2 / lesson.weights
    between = float((np.bincount(labels, pure * errors) / (np.bincount(labels, pure) + 1e-4)).max())
    # A click shows too little of a class to learn more than its colour from.
    between *= 1 - 0.75 * float(_clickedness(examples)[examples.numbers].min())
    return ColourErrors(wrong, between * (not lesson.has_rest))


def with_strange_colours(
    prototypes: Prototypes, marked: dict[int, tuple[np.ndarray, np.ndarray]]
) -> Prototypes:
    """A frozen model's centres, and one more for each marked colour that it gets wrong and has never seen.

    `marked` holds each class's (d, n) points and their weights. A colour that is plainly another class's,
    such as a speck of dust among pores, teaches nothing, or one stroke would take that whole class. But if
    that class is marked at another colour, the exposure has drifted, and it gives up the old one.
    """
    if not marked:
        return prototypes
    owners, centres = np.array(prototypes.owners), prototypes.centres
    apart = np.square(centres[:, np.newaxis] - centres).sum(axis=2)
    reach = _STRANGE**2 * np.where(owners[:, np.newaxis] != owners, apart, np.inf).min(axis=1)
    covers = {
        number - 1: colours_among(points, weights / weights.sum(), float(reach.min()) ** 0.5, _COLOURS)
        for number, (points, weights) in marked.items()
    }
    shown = np.vstack(list(covers.values()))
    shown_for = np.repeat(list(covers), [len(each) for each in covers.values()])
    is_at = np.square(shown[:, np.newaxis] - centres).sum(axis=2) <= reach  # (shown, centres)
    is_own = shown_for[:, np.newaxis] == owners
    has_moved = np.isin(owners, shown_for[~(is_at & is_own).any(axis=1)])
    is_kept = ~(has_moved & is_at.any(axis=0)) | (is_at & is_own).any(axis=0)
    is_wrong = prototypes.labels(shown.T) != shown_for
    is_new = ~is_at[:, is_kept].any(axis=1) & (is_wrong | (not is_kept.all()))
    corrected = prototypes.select(np.flatnonzero(is_kept)).joined(Prototypes.of(shown[is_new]))
    new_owners = np.concatenate([owners[is_kept], shown_for[is_new]])
    return replace(corrected, owners=tuple(new_owners.tolist()), classes=prototypes.classes)
