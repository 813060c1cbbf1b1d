"""The Profile dock: memberships and entropy along a line, and the width of the boundary that it crosses."""

from functools import partial
from importlib import import_module
from typing import Any

from PySide6.QtCore import QLineF, Signal

from fcm_seg.files.writing.tables import Rows, save_table
from fcm_seg.measuring.profile import Profile, line_profile
from fcm_seg.plots.profile import boundary_text, length_text, profile_curves, profile_figure, width_text
from fcm_seg.segmentation.result import Segmentation

from ..commands import Commands
from ..files.exporting import TABLES, Exporter
from ..jobs import JobRunner
from ..panes.renderer import Renderer
from ..session import Session
from ..tools.toolbox import Toolbox
from ..widgets import ElidedLabel, action_button, column, label, tooltip
from .drawer import Drawer
from .profile_plot import ProfilePlot, Reading
from .profile_tool import ProfileTool

_WIDTH_TIP = (
    "The distance straight across the boundary in which the image's own colour goes from 10% to 90% of the "
    "way between the two sides. It is shaded in the plot. Fuzziness and smoothing do not change it."
)


class ProfileDrawer(Drawer):
    plotted = Signal()

    name, title, icon, tip = "profile", "Profile", "profile", "Memberships and entropy along a line"
    waits_for_panes = False

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        renderer: Renderer,
        exporter: Exporter,
        tools: Toolbox,
    ) -> None:
        super().__init__(session, jobs, commands, renderer)
        self._exporter, self._tools = exporter, tools
        self.tool, self.plot = ProfileTool(), ProfilePlot()
        self.width_label, self.crossed_label = label(role="title"), ElidedLabel(role="muted")
        for widget in (self.width_label, self.crossed_label):
            widget.setToolTip(tooltip(_WIDTH_TIP))
        self.length_label = label(role="muted")
        tools.add(self.tool)
        add = partial(commands.add, when=lambda: self.plot.reading)
        self._actions = (
            add(
                "copy_profile",
                "Copy the pro&file",
                "edit/clipboard",
                self._copy,
                icon="copy",
                tip="Copy the values along the line, for a spreadsheet",
            ),
            add("save_profile_values", "Save the profile's va&lues…", "file/export", self._save_values),
            add("save_profile", "Save the prof&ile plot…", "file/export", self._save, icon="export"),
        )
        buttons = map(action_button, self._actions, ("Copy values", "Save values…", "Save plot…"))
        self.fill([self.width_label, self.crossed_label, self.length_label, *buttons], column(self.plot))
        self.tool.lineChanged.connect(self._measure)
        self.visibilityChanged.connect(self._pair_with_tool)
        tools.changed.connect(self._open_for_tool)
        self._session.imageOpened.connect(self.tool.clear)

    def follow(self, result: Segmentation) -> None:
        self._measure()

    def _open_for_tool(self) -> None:
        if self._tools.current is self.tool:
            self.show()

    def _pair_with_tool(self) -> None:
        tools = self._tools
        if self.tool.is_shown != self.isVisible():
            self.tool.is_shown = self.isVisible()
            if self.isVisible():
                tools.choose(self.tool.name)
                # The width needs it, and the first drag should not wait for it.
                self._jobs.submit("profile", lambda _: import_module("scipy.optimize"))
                self._measure()
            elif tools.current is self.tool:
                tools.choose("pan")
            self.tool.redrawn.emit()

    def _measure(self) -> None:
        result, line, stations = self._session.result, self.tool.line, self.plot.stations
        if result is None or line is None:
            return self._jobs.submit("profile", lambda _: None, self._show)

        def work(progress: object) -> Reading | None:
            profile = _profile(result, line)
            if len(profile.distances) < 2:
                return None
            return Reading(profile, profile_curves(profile, stations), result.model)

        # Patient, or a moving pointer would cancel every answer before it came.
        self._jobs.submit("profile", work, self._show, patient=True)

    def _show(self, reading: Reading | None) -> None:
        self.plot.reading = reading
        self.plot.update()
        self.width_label.setText(width_text(reading.profile) if reading else "")
        self.crossed_label.setText(boundary_text(reading.profile, reading.model) if reading else "")
        self.length_label.setText(length_text(reading.profile) if reading else "")
        for action in self._actions:
            action.setEnabled(reading is not None)
        self.plotted.emit()

    def _save(self) -> None:
        if (line := self.tool.line) is not None:
            self._exporter.save_plot(
                "profile", lambda result: profile_figure(_profile(result, line), result.model)
            )

    def _save_values(self) -> None:
        if (line := self.tool.line) is not None:
            self._exporter.save_file(
                "_profile.csv", TABLES, lambda result, path, _: save_table(path, *_values(result, line))
            )

    def _copy(self) -> None:
        if (line := self.tool.line) is not None:
            self._exporter.copy_table(lambda result, _: _values(result, line), "the profile")


def _values(result: Segmentation, line: QLineF) -> tuple[tuple[str, ...], Rows]:
    profile = _profile(result, line)
    columns: Any = (profile.distances, *profile.memberships, profile.entropy)
    return (f"distance ({profile.unit})", *result.model.names, "entropy"), zip(*columns, strict=True)


def _profile(result: Segmentation, line: QLineF) -> Profile:
    return line_profile(result, (line.x1(), line.y1()), (line.x2(), line.y2()))
