"""Long work reports the fraction done to a callback, which may raise `Cancelled` to stop it."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """The callback for work that nobody watches."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a step that takes the whole job from `start` to `end`."""
    return lambda fraction: progress(start + (end - start) * fraction)


def in_turn(items: Sequence[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Each item, with a callback for its equal share of the job."""
    for index, item in enumerate(items):
        yield item, portion(progress, index / len(items), (index + 1) / len(items))
