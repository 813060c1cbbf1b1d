"""Looking into a result: profiles, uncertainty, measurements, cut-outs, diagnostics and the replay."""

from typing import TYPE_CHECKING

from .cutout import CutoutDrawer
from .diagnostics import DiagnosticsDrawer
from .overlays import OverlayControls
from .profile import ProfileDrawer
from .table import TableDrawer
from .uncertainty import Places, add_uncertainty_switch

if TYPE_CHECKING:
    from ..window import MainWindow


def install(window: "MainWindow") -> None:
    """Add the tools, docks and menu entries to a window, which then owns them."""
    add_uncertainty_switch(window)
    Places(window)
    OverlayControls(window)
    for drawer in (ProfileDrawer, TableDrawer, CutoutDrawer, DiagnosticsDrawer):
        drawer(window)
