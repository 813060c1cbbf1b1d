"""The centres that marks hold."""

from dataclasses import replace

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes, as_float32
from fcm_seg.clustering.statistics import squared_lengths
from fcm_seg.segmentation.pixelwise.lesson import Examples, Lesson

_COLOURS, _COLOURS_PER_CLASS = 6, 3  # the most that are looked for
_LEAST_SHARE = 0.04  # of a class's marks, to earn a centre
_CLICKED_SHARE = 0.5  # more, where it was only clicked: a click points at one thing
SAME_COLOUR = 0.05  # of the extent of the image's colours: what counts as one colour
_UNSEEN = 0.3  # a colour is new beyond this share of a centre's distance to the next class


def held_centres(lesson: Lesson, examples: Examples) -> Prototypes:
    """The modes of colour under the marks, each owned by the class that marked it most.

    Where free clusters take the rest, a class wins a colour only if that colour's share of its marks is at
    least half of its share of the image.
    """
    points, weights = lesson.points[:, examples.members], lesson.pure_weights_of(examples)
    numbers = np.unique(examples.numbers)
    radius = max(SAME_COLOUR * lesson.sample.extent, lesson.sample.noise)
    centres = colours_among(points, weights, radius, _COLOURS + _COLOURS_PER_CLASS * len(numbers))
    nearest = Prototypes.of(centres).labels(points)
    centres = _modes_near(centres, lesson)
    is_alike = Prototypes.of(centres).distances(centres.T) <= (radius / 2) ** 2
    kept, merged = np.unique(is_alike.argmax(axis=1), return_inverse=True)
    centres, nearest = centres[kept], merged[nearest]

    votes = np.array(
        [np.bincount(nearest, weights * (examples.numbers == each), len(kept)) for each in numbers]
    )
    least = _LEAST_SHARE + _CLICKED_SHARE * examples.clickedness()[numbers, np.newaxis]
    if lesson.has_rest:
        is_near = Prototypes.of(centres).distances(lesson.points, lesson.unmarked) <= radius**2
        least = np.maximum(least, np.einsum("cn,n->c", is_near, lesson.weights) / 2)
    is_ahead = (votes == votes.max(axis=0)) & (votes >= _LEAST_SHARE)
    wins = is_ahead & (votes >= least)
    # Every class gets a centre, even if it has to share one.
    best = (votes + is_ahead * (not lesson.has_rest)).argmax(axis=1)
    wins[np.arange(len(numbers)), best] |= ~wins.any(axis=1)
    classes, chosen = wins.nonzero()
    owners = tuple((numbers[classes] - 1).tolist())
    return replace(Prototypes.of(centres[chosen]), owners=owners, classes=int(numbers[-1]))


def _modes_near(centres: np.ndarray, lesson: Lesson) -> np.ndarray:
    """The centres after mean shift over the image's colours, since the mean of a click is noisy."""
    points, noise = as_float32(lesson.points[:, lesson.unmarked]), lesson.sample.noise
    for _ in range(4 if noise else 0):
        # A wider reach would let the colour of a few faint pores slide into their matrix.
        near = (Prototypes.of(centres).distances(points) < (noise / 2) ** 2) * lesson.pure_weights
        sums = np.einsum("cn,dn->cd", near, points) + 1e-6 * centres
        centres = sums / (near.sum(axis=1, keepdims=True) + 1e-6)
    return centres


def colours_among(points: np.ndarray, weights: np.ndarray, radius: float, most: int) -> np.ndarray:
    """(c, d): as few centres as bring most of the (d, n) points within the radius, by greedy k-means."""
    seeds, distances = list[np.ndarray](), np.full(points.shape[1], np.inf, np.float32)
    middle = np.median(points, axis=1, keepdims=True)
    gains = weights / (1 + squared_lengths(points - middle) / (radius**2 or 1))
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


def with_new_colours(prototypes: Prototypes, marked: dict[int, tuple[np.ndarray, np.ndarray]]) -> Prototypes:
    """A frozen model's centres, and one more for each marked colour that it gets wrong and has never seen.

    `marked` holds each class's (d, n) points and their weights. A colour that is plainly another class's,
    such as a speck of dust among pores, teaches nothing, or one stroke would take that whole class. But if
    that class is marked at another colour, the exposure has drifted, and its old centre is dropped.
    """
    if not marked:
        return prototypes
    owners, centres = np.array(prototypes.owners), prototypes.centres
    apart = np.square(centres[:, np.newaxis] - centres).sum(axis=2)
    reach = _UNSEEN**2 * np.where(owners[:, np.newaxis] != owners, apart, np.inf).min(axis=1)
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
