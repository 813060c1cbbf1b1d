"""Progress through files or planes that are written one after another."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from fcm_seg.progress import Progress, portion

Item = TypeVar("Item")


def in_turn(items: Sequence[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Each item, with a callback for its equal share of the job."""
    for index, item in enumerate(items):
        yield item, portion(progress, index / len(items), (index + 1) / len(items))
