"""Masks proposed by SAM."""

import numpy as np

from fcm_seg.network import sam
from fcm_seg.picking.cue_weights import NETWORK
from fcm_seg.picking.proposals import Prompt, Proposals

_UNSURE = 1.0  # a logit


class NetworkProposer:
    weights = NETWORK

    def __init__(self, encoding: sam.Encoding) -> None:
        self.encoding = encoding

    def propose(self, prompt: Prompt, earlier: np.ndarray | None) -> Proposals:
        points = [(x, y, sam.INSIDE if is_inside else sam.OUTSIDE) for x, y, is_inside in prompt.clicks]
        if box := prompt.box:
            points[:0] = (box.left, box.top, sam.TOP_LEFT), (box.right, box.bottom, sam.BOTTOM_RIGHT)
        answers = {"afresh": sam.decode(self.encoding, points)}
        if earlier is not None:
            answers["improved"] = sam.decode(self.encoding, points, earlier)
            # The thing under the last click, added or taken away: two things need not be one to SAM.
            x, y, is_inside = prompt.clicks[-1]
            alone = sam.decode(self.encoding, [(x, y, sam.INSIDE)])
            joined = np.maximum(earlier, alone.logits) if is_inside else np.minimum(earlier, -alone.logits)
            answers["joined"] = alone._replace(logits=joined)
        logits, qualities = (np.concatenate(each) for each in zip(*answers.values(), strict=True))
        sure, possible = (
            np.array([np.count_nonzero(each > level) for each in logits]) for level in (_UNSURE, -_UNSURE)
        )
        kinds = np.repeat(list(answers), sam.MASKS)
        tokens = np.tile(np.arange(sam.MASKS), len(answers))
        cues = {"quality": qualities, "stability": sure / (possible + 1)}
        cues |= {kind: kinds == kind for kind in ("improved", "joined")}
        cues |= {f"reading {token}": tokens == token for token in range(1, sam.MASKS)}
        return Proposals(logits > 0, cues, logits.__getitem__)
