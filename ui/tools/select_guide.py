"""The Select tool's commands, and what the window says about its network and about a first pick."""

from functools import partial

from PySide6.QtCore import QObject

from fcm_seg.extras import extra_command
from fcm_seg.network.catalogue import SAM, has_extra
from fcm_seg.network.weights import is_ready
from fcm_seg.picking import marking
from fcm_seg.segmentation.document import Document

from ..commands import Commands
from ..messages import Messages
from ..networks import Networks
from ..session import Session
from .select import Select
from .toolbox import Toolbox


class SelectGuide(QObject):
    def __init__(
        self,
        tool: Select,
        session: Session,
        commands: Commands,
        messages: Messages,
        tools: Toolbox,
        networks: Networks,
    ) -> None:
        super().__init__(tools)
        self._session, self._messages, self._tools, self._networks = session, messages, tools, networks
        tools.add(tool)
        self._tool, self._has_looked = tool, False
        commands.add(
            "step_pick",
            "Step from part to &whole",
            "tools/brush",
            lambda: tool.step() if tools.current is tool else tools.choose(tool.name),
            keys="Q",
            tip="With Select: another reading of the same click",
        )
        self._switch = commands.add(
            "select_network",
            f"Select with {SAM.title}",
            "tools/brush",
            self._switched,
            tip=f"A pretrained network that {SAM.adds}. Without it, Select works from superpixels.",
            checked=False,
        )
        tools.changed.connect(self._tool_changed)
        networks.arrived.connect(lambda network: self._use(True) if network is SAM else None)
        tool.networkFailed.connect(lambda: self._use(False))
        tool.picked.connect(self._explain_first_pick)
        session.documentChanged.connect(self._withdraw_offer)

    def _use(self, uses_network: bool) -> None:
        self._switch.setChecked(uses_network)
        self._tool.take(self._tools.current is self._tool, uses_network)

    def _switched(self) -> None:
        is_wanted, self._has_looked = self._switch.isChecked(), True
        self._use(False)
        if is_wanted:
            self._networks.require(SAM, partial(self._use, True))

    def _tool_changed(self) -> None:
        if self._tools.current is self._tool and not self._has_looked:
            self._has_looked = True
            self._switch.setChecked(is_ready(SAM))
            if not self._switch.isChecked():
                self._offer_network()
        self._use(self._switch.isChecked())

    def _offer_network(self) -> None:
        text = f"Select is working from superpixels. The network {SAM.title} {SAM.adds}, and far better. "
        if has_extra():
            text += f"It is a download of {SAM.size_text}."
        else:
            text += f"Close fcm-seg and run this in a terminal to add it:\n{extra_command('network')}"
        self._messages.show("network", text, [self._networks.way_to(SAM)])

    def _explain_first_pick(self, before: Document) -> None:
        """Say whether the pick made a lone object or a class of all like it, and offer the other."""
        result = self._session.result
        standing = self._tool.selector.standing(result.document) if result else []
        if not result or len(standing) != 1 or result.document.marks is before.marks:
            return
        if not marking.can_go_alone(marking.without(result.document, standing[0].strokes)):
            return
        if standing[0].left_preset:
            text = "The preset is now Parts of a photo, so the class is this object alone."
            self._messages.show("pick", text, [("&Find all like it", partial(self._tool.regroup, False))])
        elif result.document.settings.preset != "regions":
            text = "The class takes in everything that looks like this object."
            self._messages.show("pick", text, [("&Only this object", partial(self._tool.regroup, True))])

    def _withdraw_offer(self) -> None:
        self._messages.dismiss("pick")
