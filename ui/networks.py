"""Asks before a network is downloaded, and says how to install the extra."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from fcm_seg.errors import Cancelled
from fcm_seg.extras import extra_command
from fcm_seg.network import weights
from fcm_seg.network.catalogue import Network, NetworkMissing, has_extra

from . import dialogs
from .jobs import JobRunner
from .messages import Messages

DOWNLOAD, FROM_FOLDER, COPY = "Download", "Choose a folder…", "Copy the command"


class Networks(QObject):
    arrived = Signal(object)  # the Network whose weights are now on this computer

    def __init__(self, window: QWidget, jobs: JobRunner, messages: Messages) -> None:
        super().__init__(window)
        self._window, self._jobs, self._messages = window, jobs, messages
        jobs.networkMissed.connect(self._offer)

    def require(
        self,
        network: Network,
        then: Callable[[], object] = lambda: None,
        otherwise: Callable[[], object] = lambda: None,
    ) -> None:
        """Call `then` once the network can be loaded, or `otherwise` if it is declined or cannot be had."""
        if weights.is_ready(network):
            then()
        elif not has_extra():
            self._explain_extra(network)
            otherwise()
        elif work := self._chosen_source(network):

            def done(_: None) -> None:
                self._messages.dismiss("network")
                self._messages.done(f"{network.title} is ready.")
                self.arrived.emit(network)
                then()

            def failed(error: Exception) -> None:
                if not isinstance(error, Cancelled):
                    self._jobs.report(error)
                otherwise()

            label = f"Fetching {network.title} ({network.size_text})"
            self._jobs.submit(f"fetch {network.name}", work, done, failed, label=label)
        else:
            otherwise()

    def _chosen_source(self, network: Network) -> Callable[..., None] | None:
        question = (
            f"The network {network.title} {network.adds}.\n\n"
            f"It is a download of {network.size_text} from the Hugging Face hub ({network.name}), once only. "
            "It runs on this computer, and your images are sent nowhere.\n\n"
            f"If you have its {' and '.join(weights.FILES)} already, choose their folder."
        )
        answer = dialogs.ask(self._window, question, [DOWNLOAD, FROM_FOLDER])
        if answer == FROM_FOLDER:
            folder = dialogs.choose_folder(self._window, f"The folder of {network.name}")
            return partial(weights.copy_from, network, folder) if folder else None
        return partial(weights.download, network) if answer else None

    def _explain_extra(self, network: Network) -> None:
        command = extra_command("network")
        question = (
            f"The network {network.title} {network.adds}. It needs the extra “network” (PyTorch and "
            f"transformers), and then a download of {network.size_text}.\n\n"
            f"Close fcm-seg, run this in a terminal, and start it again:\n\n{command}"
        )
        if dialogs.ask(self._window, question, [COPY]):
            QApplication.clipboard().setText(command)

    def _offer(self, error: NetworkMissing) -> None:
        """For work that found its network missing."""
        text = f"&Get {error.network.title}…"
        self._messages.show("network", str(error), [(text, partial(self.require, error.network))])
