"""The Diagnostics dock. Figures are drawn on a worker thread, one at a time, and shown as pictures."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, SignalInstance
from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget

from fcm_seg.files.replay import save_replay
from fcm_seg.plots.model_view import Diagnosis, diagnose
from fcm_seg.progress import Progress
from fcm_seg.segmentation.result import Segmentation

from .. import theme
from ..charts import Chart, chart_job
from ..commands import Commands
from ..files.exporting import Exporter
from ..jobs import JobRunner
from ..panes.renderer import Renderer
from ..session import Session
from ..widgets import action_button, column, having, row
from .centres import CentresPanel
from .drawer import Drawer
from .figure_options import FigureOptions
from .findings import FindingsPanel, findings_of
from .replay import Replay

# The names of fcm_seg.plots.diagnostics.FIGURES, which cannot be imported without matplotlib.
FIGURE_TITLES = {
    "convergence": "Convergence",
    "feature_space": "Feature space",
    "membership_matrix": "Membership matrix",
    "largest_membership": "Largest membership",
    "dendrogram": "Dendrogram",
    "against_kmeans": "Against k-means",
    "cluster_counts": "Number of classes",
    "fuzziness_values": "Fuzziness",
}
_TABLE = "centres"
_CHOICES = {"convergence": "", _TABLE: "Centres"} | FIGURE_TITLES  # so that the table comes second
_STILL = (_TABLE, "cluster_counts", "fuzziness_values")  # these do not change during the replay
_FRAME_HEIGHT, _NAME_HEIGHT = 70, 11


def _list_of(choices: list[QAction]) -> QScrollArea:
    """It scrolls, since all of it would not fit a short screen."""
    sheet, scroller = QWidget(), QScrollArea(widgetResizable=True)
    sheet.setLayout(column(*map(action_button, choices), None, spacing=1))
    scroller.setWidget(sheet)
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setFixedWidth(sheet.sizeHint().width() + scroller.verticalScrollBar().sizeHint().width())
    return scroller


class DiagnosticsDrawer(Drawer):
    name, title, icon, key = "diagnostics", "Diagnostics", "chart", "D"
    tip = "Figures and advice on whether the fit can be trusted, and its replay"
    share, least = 0.35, 290
    lanes = ("diagnosis", "chart", "centres", "findings")

    def __init__(
        self,
        session: Session,
        jobs: JobRunner,
        commands: Commands,
        renderer: Renderer,
        exporter: Exporter,
        note: QLabel,
        theme_changed: SignalInstance,
    ) -> None:
        super().__init__(session, jobs, commands, renderer)
        self._exporter = exporter
        self.figure = next(iter(FIGURE_TITLES))
        self._kept: tuple[Segmentation, Diagnosis] | None = None
        self._diagnosis: Diagnosis | None = None  # of the result on show
        self._has_findings = False
        self.chart, self.options, self.findings = Chart(), FigureOptions(), FindingsPanel()
        self.centres = CentresPanel(session, jobs, commands, exporter)
        self.centres.hide()
        commands.show_in_toolbar(self.action, "docks", "Diagnose")

        menu, add = commands.submenu("&Diagnostics", "tools/inspect"), commands.add
        choices = [
            add(f"figure_{name}", title, menu, partial(self._open_on, name), checked=name == self.figure)
            for name, title in _CHOICES.items()
        ]
        commands.group(choices)
        save = add(
            "save_diagnostic", "&Save this plot…", menu, self._save, icon="export", when=session.has_result
        )
        menu.addSeparator()
        self.replay = Replay(session, jobs, commands, note, menu)
        film = add(
            "save_replay",
            "Save the replay as a &GIF…",
            menu,
            self._save_replay,
            keys="Shift+R",
            icon="export",
            when=self.replay.is_possible,
        )
        refit = add("record_fit", "&Fit again", menu, self._refit, when=self._can_refit)
        self.findings.refit.clicked.connect(refit.trigger)
        self._scroller = scroller = having(QScrollArea(), widgetResizable=True, minimumWidth=260)
        scroller.setWidget(self.chart)
        figures = _list_of(choices)
        theme.set_icon(panes := commands["save_figure"], "export")
        saves = list(map(action_button, (save, panes, film), ("Save plot…", "Save panes…", "Save GIF…")))
        self._save_button = saves[0]
        self.fill(
            [self.replay, None, *saves],
            row(
                figures, self.options, scroller, self.centres, self.findings, spacing=10, margins=(8, 0, 8, 6)
            ),
        )
        self.titleBarWidget().layout().setStretch(1, 100)  # type: ignore[union-attr]

        self.options.suit(self.figure)
        self.options.edited.connect(self._draw_anew)
        self.replay.wanted.connect(self.show)
        for signal in (self.replay.moved, self.chart.resized, theme_changed):
            signal.connect(self._draw)
        self._session.imageOpened.connect(self._clear)

    def follow(self, result: Segmentation) -> None:
        def work(progress: Progress) -> Diagnosis:
            diagnosis = self._diagnose(result)
            diagnosis.steps  # noqa: B018 (worked out here, and kept)
            return diagnosis

        def done(diagnosis: Diagnosis) -> None:
            self._kept, self._diagnosis = (result, diagnosis), diagnosis
            self.findings.refit.setVisible(self._can_refit())
            self.options.offer_features(diagnosis.axis_names)
            self.replay.load(result, diagnosis)
            self._draw()

        self.chart.show_image(self.chart.image, is_stale=True)
        self.findings.show_findings(None)
        self._jobs.submit("diagnosis", work, done)

    def let_go(self) -> None:
        self._diagnosis, self._has_findings = None, False
        self.replay.unload()
        self.centres.let_go()
        self.chart.show_image(self.chart.image, is_stale=True)
        self.findings.show_findings(None)

    def _clear(self) -> None:
        self._kept = None
        self.chart.show_image(None)

    def _diagnose(self, result: Segmentation) -> Diagnosis:
        kept = self._kept
        return kept[1] if kept and kept[0] is result else diagnose(result)

    def _open_on(self, figure: str) -> None:
        self.figure = figure
        self.chart.setAccessibleName(_CHOICES[figure])
        for part in (self._scroller, self._save_button):
            part.setVisible(figure != _TABLE)
        self.centres.setVisible(figure == _TABLE)
        self.options.suit(figure)
        self._draw_anew()
        self.show()

    def _draw_anew(self) -> None:
        if self._diagnosis:
            self._jobs.drop("chart")
            self.chart.show_image(None, is_stale=True)
            self._draw()

    def _draw(self) -> None:
        if self._diagnosis and self._kept and self.figure == _TABLE:
            step = self.replay.step
            self.centres.follow(self._kept[0], self._diagnosis.prototypes(step).centres, step)
            self._find()
        elif self._diagnosis:
            # With many names down its side, a figure scrolls before they would overlap.
            centres, classes = len(self._diagnosis.final.centres), len(self._diagnosis.names)
            names = {"membership_matrix": classes, "against_kmeans": classes, "dendrogram": centres}
            self.chart.setMinimumHeight(_FRAME_HEIGHT + _NAME_HEIGHT * names.get(self.figure, 0))
            draw = partial(_draw, self.figure, self._diagnosis, step=self.replay.step, **self.options.values)
            self._jobs.submit("chart", chart_job(self.chart, draw), self._show_chart, patient=True)

    def _show_chart(self, image: QImage) -> None:
        self.chart.show_image(image)
        self._find()  # after the first figure, which should not wait for scikit-learn to load

    def _find(self) -> None:
        if (diagnosis := self._diagnosis) and not self._has_findings:
            self._has_findings = True
            self._jobs.submit("findings", lambda _: findings_of(diagnosis), self.findings.show_findings)

    def _can_refit(self) -> bool:
        result = self._session.result
        if result is None or "corrections" in result.model.fit_description:  # they would be made again
            return False
        return not (result.training or result.predictor.uses_walker)

    def _refit(self) -> None:
        self._session.refit()

    def _save(self) -> None:
        """Save the plot of the finished fit, whatever step the replay shows."""
        if self.figure == _TABLE:
            return self.centres.save()
        name, options = self.figure, self.options.values
        self._exporter.save_plot(name, lambda result: _draw(name, self._diagnose(result), None, **options))

    def _save_replay(self) -> None:
        name, options = ("convergence", {}) if self.figure in _STILL else (self.figure, self.options.values)
        view = self._session.view

        def write(result: Segmentation, path: Path, progress: Progress) -> None:
            save_replay(result, path, name, panes=view, progress=progress, **options)

        self._exporter.save_file("_replay.gif", "GIF (*.gif)", write)


def _draw(name: str, diagnosis: Diagnosis, figure: Any, **options: Any) -> Any:
    from fcm_seg.plots.diagnostics import FIGURES

    return FIGURES[name].draw(diagnosis, figure, **options)
