"""The Batch window: one model over many images, and a review of the results."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..window import MainWindow


def install(window: "MainWindow") -> None:
    def show() -> None:
        from .window import BatchWindow

        batch = window.findChild(BatchWindow)
        if batch is None or batch.jobs.is_closed:
            batch = BatchWindow(window)
        batch.show()
        batch.raise_()
        batch.activateWindow()

    action = window.commands.add(
        "batch",
        "Run on a fol&der…",
        "file/batch",
        show,
        keys="Ctrl+R",
        icon="batch",
        tip="Segment many images into the same classes, and get one table",
        when=lambda: window.session.refits,
    )
    window.commands.show_in_toolbar(action, "export", "Batch")
