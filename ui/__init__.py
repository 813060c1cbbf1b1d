"""The window. It shows state and emits events, and does no arithmetic on pixels."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .window import MainWindow

__all__ = ["MainWindow"]


def __getattr__(name: str) -> Any:
    # On first use, so that `launch` can name a missing system library before Qt fails to load.
    if name != "MainWindow":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .window import MainWindow

    return MainWindow
