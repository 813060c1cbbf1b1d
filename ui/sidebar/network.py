"""Turning the network on. Its features are found first, while the window answers from the others."""

from PySide6.QtCore import QObject, Signal

from fcm_seg.features.network import NetworkFeatures
from fcm_seg.network.catalogue import DINOV2
from fcm_seg.progress import Progress, portion
from fcm_seg.segmentation.fitting import model_of
from fcm_seg.segmentation.result import Segmentation

from ..jobs import JobRunner
from ..networks import Networks
from ..session import Session

_LANE = "network features"


class NetworkSwitch(QObject):
    changed = Signal()

    def __init__(self, session: Session, jobs: JobRunner, networks: Networks) -> None:
        super().__init__(session)
        self._session, self._jobs, self._networks = session, jobs, networks
        self._is_coming = False
        self._is_wanted = False  # still, after a failed download that may be tried again
        session.projectOpened.connect(self._withdraw)

    @property
    def is_on(self) -> bool:
        """Whether the network is in use, or is being prepared."""
        return self._is_coming or self._session.settings.network

    def turn(self, on: bool) -> None:
        self._withdraw()
        if not on:
            return self._set(False)
        self._is_coming = self._is_wanted = True
        self.changed.emit()
        self._networks.require(DINOV2, self._prepare, self._stop)

    def _prepare(self) -> None:
        def failed(error: Exception) -> None:
            self._stop()
            self._jobs.report(error)

        if not self._is_wanted:
            return
        self._is_coming = True
        self.changed.emit()
        if (result := self._session.result) is None:
            return self._set(True)
        self._jobs.submit(
            _LANE,
            lambda progress: _find_features(result, progress),
            lambda _: self._set(True),
            failed,
            label="Finding the network's features",
        )

    def _set(self, on: bool) -> None:
        self._session.change_settings("the network", network=on)
        self._stop()

    def _withdraw(self) -> None:
        self._is_wanted = False
        self._stop()

    def _stop(self) -> None:
        self._jobs.drop(_LANE)
        self._is_coming = False
        self.changed.emit()


def _find_features(result: Segmentation, progress: Progress) -> None:
    """Compute and cache the network's features of the image on show and of those that a fit reads."""
    NetworkFeatures.of(result.image.info).tokens(result.annotated, result.colour, portion(progress, 0, 0.8))
    model_of(result.document.with_settings(network=True), portion(progress, 0.8, 1))
