"""Asks before a network is downloaded, and says how to install the extra."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from fcm_seg.extras import extra_command
from fcm_seg.network import weights
from fcm_seg.network.catalogue import Network, NetworkMissing, has_extra

from . import dialogs
from .jobs import JobRunner
from .messages import Messages, Offer

DOWNLOAD, FROM_FOLDER, COPY = "Download", "Choose a folder…", "Copy the command"


class Networks(QObject):
    arrived = Signal(object)  # the Network whose weights are now on this computer

    def __init__(self, window: QWidget, jobs: JobRunner, messages: Messages) -> None:
        super().__init__(window)
        self._window, self._jobs, self._messages = window, jobs, messages
        jobs.networkMissed.connect(self.offer)

    def require(
        self,
        network: Network,
        then: Callable[[], object] = lambda: None,
        otherwise: Callable[[], object] = lambda: None,
        alternatives: Sequence[Offer] = (),
    ) -> None:
        """Call `then` once the network can be loaded, or `otherwise` if it is declined or cannot be had.

        A failed download is offered again, beside the `alternatives`.
        """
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
                if isinstance(error, NetworkMissing):
                    self.offer(error, then, alternatives)
                else:
                    self._jobs.report(error)
                otherwise()

            label = f"Fetching {network.title} ({network.size_text})"
            self._jobs.submit(f"fetch {network.name}", work, done, failed, label=label)
        else:
            otherwise()

    def offer(
        self,
        error: NetworkMissing,
        then: Callable[[], object] = lambda: None,
        alternatives: Sequence[Offer] = (),
    ) -> None:
        """For work that found its network missing. `then` does it again, once the network is here."""
        offers = [self.way_to(error.network, then, alternatives), *alternatives]
        self._messages.show("network", str(error), offers)

    def way_to(
        self, network: Network, then: Callable[[], object] = lambda: None, alternatives: Sequence[Offer] = ()
    ) -> Offer:
        """The button that gets a network, or else copies the command that installs the extra."""
        if not has_extra():
            return COPY, _copy
        return f"&Get {network.title}…", partial(self.require, network, then, alternatives=alternatives)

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
        question = (
            f"The network {network.title} {network.adds}. It needs the extra “network” (PyTorch and "
            f"transformers), and then a download of {network.size_text}.\n\n"
            f"Close fcm-seg, run this in a terminal, and start it again:\n\n{extra_command('network')}"
        )
        if dialogs.ask(self._window, question, [COPY]):
            _copy()


def _copy() -> None:
    QApplication.clipboard().setText(extra_command("network"))
