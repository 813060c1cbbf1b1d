"""Tracks whether Numba is compiling, so that the window can say why it waits."""

import time
from functools import cache
from typing import Any

_LINGER_SECONDS = 0.6  # bridges the gap between one kernel and the next


class _Activity:
    depth = 0
    ended: float | None = None
    is_warming = False


@cache
def watch() -> None:
    """Start listening. This imports Numba, so it belongs on a worker thread."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, happening: Any) -> None:
            _Activity.depth += 1

        def on_end(self, happening: Any) -> None:
            _Activity.depth -= 1
            _Activity.ended = time.monotonic()

    event.register("numba:compile", Listener())


def is_compiling() -> bool:
    ended = _Activity.ended
    return _Activity.depth > 0 or (ended is not None and time.monotonic() - ended < _LINGER_SECONDS)


def set_warming(is_warming: bool) -> None:
    _Activity.is_warming = is_warming


def is_warming() -> bool:
    """Whether the warm-up process is compiling. Optional work waits meanwhile."""
    return _Activity.is_warming


def has_compiled() -> bool:
    return _Activity.ended is not None
