"""The centres that marks hold: one for each colour that a class was shown to have."""

from dataclasses import replace

import numpy as np

from fcm_seg.clustering.prototypes import Prototypes
from fcm_seg.clustering.statistics import Partition

_MOST_CENTRES = 8  # for each class
_LEAST_SHARE = 0.04  # of a class's marks, to earn a centre
# As shares of the extent of the image's colours: what counts as the same colour, and as a shade of it.
_SAME, _SHADE = 0.03, 0.2
_STRANGE = 0.3  # as a share of the distance from a class to the next: a colour this far off is not its own


def held_centres(
    points: np.ndarray,
    marks: dict[int, tuple[np.ndarray, np.ndarray]],
    colours: int,
    extent: float,
    noise: float,
    rest: np.ndarray | None,
) -> tuple[np.ndarray, tuple[int, ...]]:
    """(h, d) centres and the class of each, from `marks`: indices into (d, n) points, and their weights.

    Where there are free clusters, a sample of the `rest` of the image is a rival class, at half weight.
    """
    numbers = np.repeat(list(marks), [len(indices) for indices, _ in marks.values()])
    indices = np.concatenate([indices for indices, _ in marks.values()])
    weights = np.concatenate([weights / weights.sum() for _, weights in marks.values()]).astype(np.float32)
    marked = points.take(indices, axis=1)
    if rest is not None:
        marked, numbers = np.hstack([marked, rest]), np.pad(numbers, (0, rest.shape[1]))
        weights = np.pad(weights, (0, rest.shape[1]), constant_values=0.5 / rest.shape[1])
    same = max(_SAME * extent, 0.7 * noise) ** 2
    seen = np.ascontiguousarray(marked[:colours])
    distances = Prototypes.of(seen.T).distances(seen)

    # A mark has strayed if its colour is commoner among those of another class.
    alike = (distances <= same + 1e-20) * weights
    groups = np.flatnonzero(np.diff(numbers, prepend=-1))
    is_true = numbers[groups][np.add.reduceat(alike, groups, axis=1).argmax(axis=1)] == numbers
    centres, owners = [], []
    for number in marks:
        own = numbers == number
        own = own & is_true if weights[own & is_true].sum() > _LEAST_SHARE else own
        others = distances[np.ix_(own, is_true & (numbers != number) & (numbers > 0))]
        reach = np.clip(others.min(axis=1, initial=np.inf) / 4, same, max(same, (_SHADE * extent) ** 2))
        found = _cover(
            marked[:, own], weights[own], distances[np.ix_(own, own)] <= reach[:, np.newaxis] + 1e-20
        )
        centres += found
        owners += [number] * len(found)
    return np.array(centres), tuple(owners)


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
        number - 1: _cover(points, weights, Prototypes.of(points.T).distances(points) <= reach.min())
        for number, (points, weights) in marked.items()
    }
    shown = np.array([colour for each in covers.values() for colour in each])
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


def _cover(points: np.ndarray, weights: np.ndarray, covers: np.ndarray) -> list[np.ndarray]:
    """The means of the few neighbourhoods (rows of `covers`) that hold nearly all the weight."""
    left, centres = weights / weights.sum(), list[np.ndarray]()
    while len(centres) < _MOST_CENTRES:
        gains = np.einsum("mn,n->m", covers, left)
        if centres and gains.max() < _LEAST_SHARE:
            break
        taken = left * covers[gains.argmax()]
        centres.append(np.einsum("dn,n->d", points, taken, dtype=float) / taken.sum(dtype=float))
        left = left - taken
    return centres


def settled_on_phases(
    centres: np.ndarray, owners: tuple[int, ...], phases: Partition, noise: float, clicked: list[int]
) -> tuple[np.ndarray, tuple[int, ...]]:
    """Centres that differ from a phase by no more than its scatter or the noise move to its mean.

    A click holds few pixels, and in a noisy image their mean would shift the boundary and the areas. A phase
    goes to the class with the nearest centre; those that were only `clicked` give up theirs in it, if they
    have any more.
    """
    colours, numbers = phases.means.shape[1], np.array(owners)
    distances = np.square(centres[:, np.newaxis, :colours] - phases.means).sum(axis=2)
    homes = distances.argmin(axis=1)
    is_within = distances.min(axis=1) <= np.maximum(9 * phases.variances[homes], (2.2 * noise) ** 2)
    is_guest = is_within & (numbers[distances.argmin(axis=0)][homes] != numbers)
    is_kept = ~(is_guest & np.isin(numbers, numbers[~is_guest]) & np.isin(numbers, clicked))
    settles = is_within & ~np.isin(homes, homes[is_guest & is_kept])
    centres = centres.copy()
    centres[settles, :colours] = phases.means[homes[settles]]
    distinct = {(owners[i], homes[i] if settles[i] else -1 - i): i for i in np.flatnonzero(is_kept)}
    return centres[list(distinct.values())], tuple(owner for owner, _ in distinct)
