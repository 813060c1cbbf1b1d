"""Which class each fitted centre belongs to, and which name and colour that class has."""

from dataclasses import replace

import numpy as np

from fcm_seg.segmentation.classes import ClassInfo, completed, unused_colour
from fcm_seg.segmentation.interfaces import Learned
from fcm_seg.settings import MAX_CLASSES


def number_classes(
    learned: Learned, earlier: tuple[ClassInfo, ...] = (), overlap: np.ndarray | None = None, joins: int = 0
) -> tuple[tuple[int, ...], tuple[ClassInfo, ...]]:
    """Each centre's class, from 0, and the classes.

    Marked classes keep their numbers, and the others fill the gaps from dark to light. `overlap[i, k]` counts
    the pixels that centre `i` shares with `earlier[k]`, so that names, colours and merges carry over. At
    most `joins` free centres go to a class that has a centre already.
    """
    members: dict[int, list[int]] = {}
    for centre, number in enumerate(learned.marked):
        if number:
            members.setdefault(number, []).append(centre)
    styles = {number: earlier[number - 1] for number in members if number <= len(earlier)}
    free = [centre for centre, number in enumerate(learned.marked) if not number]

    groups: list[tuple[list[int], ClassInfo | None]] = []
    taken = {} if overlap is None else _match(free, overlap, earlier, set(members), joins)
    if overlap is not None:  # classes that this image lacks are known only by their order
        absent = (each for each in np.flatnonzero(~overlap.any(axis=0)).tolist() if each + 1 not in members)
        unseen = sorted((each for each in free if not overlap[each].any()), key=learned.lightness.__getitem__)
        taken |= {index: [centre] for index, centre in zip(absent, unseen, strict=False)}
    for index, centres in taken.items():
        free = [centre for centre in free if centre not in centres]
        if index + 1 in members:
            members[index + 1] += centres
        else:
            groups.append((centres, replace(earlier[index], merged=len(centres) - 1)))
    groups += [([centre], None) for centre in free]

    numbers = (number for number in range(1, len(learned.marked) + 1) if number not in members)
    for centres, style in sorted(groups, key=lambda group: learned.lightness[group[0]].mean()):
        number = next(numbers)
        members[number] = centres
        if style:
            styles[number] = style
    for number, style in enumerate(earlier[: max(members)], 1):
        if number not in members and number - 1 not in taken:  # its marks were erased, and may come back
            styles[number] = style
    for number in range(1, max(members) + 1):
        if number not in styles:
            styles[number] = ClassInfo(unused_colour(number, {style.colour for style in styles.values()}))
    owners = {centre: number - 1 for number, centres in members.items() for centre in centres}
    return tuple(owners[centre] for centre in sorted(owners)), tuple(
        styles[number] for number in sorted(styles)
    )


def new_numbers(earlier: tuple[ClassInfo, ...], classes: tuple[ClassInfo, ...]) -> list[int]:
    """For each earlier number, that of the class which took its name and colour, or 0 if another has it."""
    numbers = list(range(MAX_CLASSES + 1))
    for number, style in enumerate(earlier, 1):
        heirs = [
            now
            for now, each in enumerate(classes, 1)
            if (each.name, each.colour) == (style.name, style.colour)
        ]
        if number not in heirs:
            numbers[number] = heirs[0] if heirs else number * (number > len(classes))
    return numbers


def _match(
    free: list[int], overlap: np.ndarray, earlier: tuple[ClassInfo, ...], marked: set[int], joins: int
) -> dict[int, list[int]]:
    """The free centres that each earlier class takes, most alike first, as far as it has room."""
    room = [each.merged + (number not in marked) for number, each in enumerate(earlier, 1)]
    sizes = overlap.sum(axis=1, keepdims=True) + overlap.sum(axis=0) / np.maximum(room, 1)
    likeness = overlap / np.maximum(sizes, 1)
    taken: dict[int, list[int]] = {}
    waiting = set(free)
    for place in np.argsort(-likeness, axis=None, kind="stable"):
        centre, index = divmod(int(place), len(room))
        is_join = index in taken or index + 1 in marked
        has_room = len(taken.get(index, ())) < room[index] and joins >= is_join
        if centre in waiting and likeness[centre, index] > 0 and has_room:
            taken.setdefault(index, []).append(centre)
            waiting.remove(centre)
            joins -= is_join
    return taken


def one_and_the_rest(
    learned: Learned, earlier: tuple[ClassInfo, ...]
) -> tuple[tuple[int, ...], tuple[ClassInfo, ...]]:
    """As `number_classes`, where one class is marked and all free centres make up another."""
    own = max(learned.marked)
    owners = tuple(own - 1 if number else int(own == 1) for number in learned.marked)
    classes = completed(earlier[:own], max(own, 2))
    return owners, tuple(replace(each, merged=0) for each in classes)
