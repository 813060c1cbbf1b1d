"""The pop-up in which each channel of a fluorescence image gets its colour, contrast and visibility."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QPushButton, QWidget

from fcm_seg.display.channels import (
    ChannelLook,
    Contrast,
    ShownChannel,
    channel_limits,
    filled_in,
    usual_channels,
    with_look,
)
from fcm_seg.imaging.colour import channel_names
from fcm_seg.segmentation.result import Segmentation

from .. import dialogs, theme
from ..jobs import JobRunner
from ..session import Session
from ..widgets import having, row, tooltip
from .contrast import ContrastPopup

_MOST_ROWS = 8


class ChannelsPopup(ContrastPopup):
    """A list of the channels, above the contrast of the one that is chosen."""

    prefix, bright = "channel", "Full"

    def __init__(self, session: Session, jobs: JobRunner, anchor: QWidget) -> None:
        super().__init__(session, jobs, anchor)
        self._usual: list[ShownChannel] = []
        self._all_limits: list[Contrast] = []
        self.list = having(QListWidget(), objectName="channel_list", accessibleName="Channels")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.currentRowChanged.connect(self._show_values)
        self.list.itemChanged.connect(self._tick)
        self.list.itemActivated.connect(self._choose_colour)
        buttons = []
        for name, text, tip, act in (
            ("colour", "&Colour…", "Choose this channel's colour", self._choose_colour),
            ("alone", "&Only this", "Hide the other channels, or show them again", self._show_alone),
            ("reset", "&Reset all", "Go back to how the image opened", self._reset),
        ):
            buttons.append(having(QPushButton(text), objectName=f"channel_{name}", toolTip=tip))
            buttons[-1].clicked.connect(lambda _=False, act=act: act())
        self.body.insertWidget(0, self.list)
        self.body.insertLayout(1, row(*buttons))
        self._before_alone: tuple[bool | None, ...] = ()

    def _measure(self, result: Segmentation) -> Any:
        image = result.image
        return (
            channel_names(image.info),
            usual_channels(image, result.model.settings.channels),
            channel_limits(image),
        )

    def _take(self, measured: Any) -> None:
        names, self._usual, self._all_limits = measured
        chosen = min(max(self.list.currentRow(), 0), len(names) - 1)
        with QSignalBlocker(self.list):
            self.list.clear()
            for name in names:
                QListWidgetItem(name, self.list).setToolTip(tooltip(name))
            self.list.setCurrentRow(chosen)
        self._show_list()
        rows = min(len(names), _MOST_ROWS)
        self.list.setFixedHeight(rows * self.list.sizeHintForRow(0) + 2 * self.list.frameWidth())

    @property
    def _looks(self) -> tuple[ChannelLook, ...]:
        looks = self._session.view.channels
        return (
            looks
            if len(looks) == len(self._usual)
            else (ChannelLook(contrast=self._session.view.contrast),) * len(self._usual)
        )

    @property
    def _shown(self) -> list[ShownChannel]:
        return filled_in(self._usual, self._looks)

    def _ends(self) -> tuple[Contrast, Contrast]:
        channel = self.list.currentRow()
        return self._all_limits[channel], self._shown[channel].contrast

    def _choose(self, contrast: Contrast | None) -> None:
        self._keep(with_look(self._looks, self.list.currentRow(), contrast=contrast))

    def _tick(self, item: QListWidgetItem) -> None:
        is_ticked = item.checkState() == Qt.CheckState.Checked
        self._keep(with_look(self._looks, self.list.row(item), visible=is_ticked))

    def _choose_colour(self) -> None:
        channel = self.list.currentRow()
        self.hide()  # a pop-up would keep the mouse from the dialog
        colour = dialogs.choose_colour(self._anchor.window(), self._shown[channel].colour, "Channel colour")
        if colour:
            self._keep(with_look(self._looks, channel, colour=colour))
        self.show()

    def _show_alone(self) -> None:
        looks = self._looks
        wanted: tuple[bool | None, ...] = tuple(each == self.list.currentRow() for each in range(len(looks)))
        if tuple(each.visible for each in self._shown) == wanted:
            wanted = self._before_alone if len(self._before_alone) == len(looks) else (None,) * len(looks)
        elif sum(each.visible for each in self._shown) > 1:
            self._before_alone = tuple(each.visible for each in looks)
        self._keep(
            tuple(ChannelLook(look.colour, look.contrast, on) for look, on in zip(looks, wanted, strict=True))
        )

    def _reset(self) -> None:
        self._keep(())

    def _keep(self, looks: tuple[ChannelLook, ...]) -> None:
        self._session.change_view(channels=looks, contrast=None)
        self._show_list()
        self._show_values()

    def _show_list(self) -> None:
        with QSignalBlocker(self.list):
            for channel, shown in enumerate(self._shown):
                item = self.list.item(channel)
                item.setIcon(theme.swatch(shown.colour))
                item.setCheckState(Qt.CheckState.Checked if shown.visible else Qt.CheckState.Unchecked)
