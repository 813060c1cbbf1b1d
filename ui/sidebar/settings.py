"""The controls for the settings, built from their declarations."""

from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtWidgets import QToolButton, QWidget

from fcm_seg.errors import InputError
from fcm_seg.imaging.colour import channel_names
from fcm_seg.settings import DECLARATIONS, MAX_CLASSES, PRESET_NAMES, SWITCHES

from .. import theme
from ..commands import Commands
from ..jobs import JobRunner
from ..preferences import preferences
from ..session import Session
from ..widgets import action_button, column, having
from .counts import CountChooser
from .fields import Channels, Number, field_for
from .fuzziness import FuzzinessChooser
from .network import NetworkSwitch
from .presets import PresetPreviews
from .steps import applies

# Advanced settings that have a section of their own.
_SECTIONS = {
    "Clean up": ("speck_size", "hole_size"),
    "Colour and channels": ("colour_space", "channels", "standardise", "components", "white_level"),
}


class Section(QWidget):
    """A heading that folds its contents away, and remembers having done so."""

    def __init__(self, title: str, contents: list[QWidget]) -> None:
        super().__init__()
        self._key = f"sections/{title}"
        self._body = QWidget(self)
        self._body.setLayout(column(*contents, spacing=5, margins=(0, 2, 0, 8)))
        self._heading = having(
            QToolButton(), text=title, checkable=True, iconSize=QSize(14, 14), objectName=title
        )
        self._heading.setToolTip("Show or hide these settings")
        self._heading.setProperty("role", "heading")
        self._heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._heading.clicked.connect(self._unfold)
        self.setLayout(column(self._heading, self._body, spacing=0))
        self._unfold(bool(preferences().value(self._key, False, bool)))

    def _unfold(self, unfolded: bool) -> None:
        self._heading.setChecked(unfolded)
        theme.set_icon(self._heading, "down" if unfolded else "right", "muted")
        self._body.setVisible(unfolded)
        preferences().setValue(self._key, unfolded)


class SettingsControls(QObject):
    """`main` holds the everyday controls, `switches` the corrections, and `folded` all others."""

    def __init__(self, session: Session, jobs: JobRunner, commands: Commands, network: NetworkSwitch) -> None:
        super().__init__(session)
        self._session, self._jobs, self._network = session, jobs, network
        self._fields = {name: field_for(name, declaration) for name, declaration in DECLARATIONS.items()}
        for name, field in self._fields.items():
            field.edited.connect(partial(self._change, name, gesture=isinstance(field, Number)))
        for name in _SECTIONS["Clean up"]:
            having(self._fields[name].control, suffix=" px", specialValueText="Off", singleStep=10)
        advanced = [name for name, declaration in DECLARATIONS.items() if declaration.advanced]
        self.switches = {name: self._fields[name] for name in SWITCHES}
        placed = (SWITCHES, *_SECTIONS.values())
        rest = [name for name in advanced if not any(name in names for names in placed)]
        previews = PresetPreviews(session, jobs)
        previews.chosen.connect(partial(self._change, "preset"))
        self._fields["preset"].setParent(previews)
        self._fields["preset"].hide()  # scripts find each control by its setting's name
        self.main, self.folded = QWidget(), QWidget()
        everyday = (self._fields[name] for name in DECLARATIONS if name not in (*advanced, "preset"))
        self.main.setLayout(column(previews, *everyday, spacing=4))
        sections = {**_SECTIONS, "Advanced": rest}.items()
        self.folded.setLayout(
            column(
                *(Section(title, [self._fields[name] for name in names]) for title, names in sections),
                spacing=2,
            )
        )
        self._add_commands(commands)
        self._session.imageOpened.connect(self._offer_channels)
        self._session.documentChanged.connect(self._show)
        self._session.resultChanged.connect(self._show)
        network.changed.connect(self._show)
        self._show()

    def _add_commands(self, commands: Commands) -> None:
        session = self._session
        add = partial(commands.add, when=session.has_result)
        self._presets = {
            preset: add(
                f"preset_{preset}",
                f"Preset: {name}",
                "segment/preset",
                partial(self._change, "preset", preset),
                keys=f"Alt+{place}",
                checked=False,
            )
            for place, (preset, name) in enumerate(PRESET_NAMES.items(), 1)
        }
        commands.group(list(self._presets.values()))
        add("more_clusters", "&More classes", "segment/count", partial(self._step_count, 1), keys="Ctrl+Up")
        add(
            "fewer_clusters",
            "&Fewer classes",
            "segment/count",
            partial(self._step_count, -1),
            keys="Ctrl+Down",
        )
        counts = add(
            "compare_counts",
            "C&ompare numbers of classes…",
            "segment/count",
            lambda: CountChooser(self.main.window(), session, self._jobs).show(),
            keys="Ctrl+K",
            tip="See 2 to 10 classes side by side, or leave the number to the image",
        )
        fuzziness = add(
            "compare_fuzziness",
            "Compare fu&zziness…",
            "segment/count",
            lambda: FuzzinessChooser(self.main.window(), session, self._jobs).show(),
            icon="review",
            tip="See the result side by side for m from 1.1 to 5",
        )
        self._uses_network = add(
            "use_network",
            "&Use a network",
            "segment/preset",
            lambda: self._network.turn(not self._network.is_on),
            checked=False,
            tip=DECLARATIONS["network"].help,
        )
        add("reset_settings", "R&eset settings", "segment/job", self._reset)
        counts.setIconText("Compare…")  # beside the longer word Fuzziness there is room only for an icon
        for setting, compare in (("clusters", counts), ("fuzziness", fuzziness)):
            button = action_button(compare)
            button.setProperty("role", "framed")
            self._fields[setting].head.insertWidget(1, button)

    def _change(self, name: str, value: Any, gesture: bool = False) -> None:
        if name == "network":
            return self._network.turn(value)
        try:
            if value == ():
                raise InputError("At least one channel must stay ticked.")
            DECLARATIONS[name].checked(name, value)
        except InputError as error:
            self._jobs.report(error)
            self._show()
        else:
            self._session.change_settings(DECLARATIONS[name].label.lower(), gesture, **{name: value})

    def _step_count(self, step: int) -> None:
        assert self._session.result
        count = self._session.settings.clusters or len(self._session.result.numbers)
        self._change("clusters", min(max(count + step, 2), MAX_CLASSES))

    def _reset(self) -> None:
        fresh = self._session.settings.of(self._session.settings.preset)
        self._session.change_settings("reset", **{name: getattr(fresh, name) for name in DECLARATIONS})

    def _offer_channels(self) -> None:
        field, document = self._fields["channels"], self._session.document
        assert isinstance(field, Channels) and document
        field.offer(channel_names(document.image.info))

    def _show(self) -> None:
        settings, result, clusters = self._session.settings, self._session.result, self._fields["clusters"]
        assert isinstance(clusters, Number)
        is_automatic = result is not None and result.document.settings.clusters is None
        clusters.show_automatic(len(result.numbers) if result and is_automatic else None)
        for name, field in self._fields.items():
            field.show_value(self._network.is_on if name == "network" else getattr(settings, name))
        self._fields["texture"].setVisible(settings.grouping == "patches")
        self._fields["exact"].setVisible(settings.grouping == "pixels")
        for name, switch in self.switches.items():
            switch.control.setEnabled(applies(name, settings))
        self._presets[settings.preset].setChecked(True)
        self._uses_network.setChecked(self._network.is_on)
