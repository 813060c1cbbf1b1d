"""Shortening the names of images so that they can still be told apart."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

_HEAD = 4  # letters that are kept before a cut


class ShortName(NamedTuple):
    whole: str  # without the suffix, if all have the same
    own: str  # without the words that every name starts or ends with
    telling: int  # where in `own` it first differs from the name that is most like it

    def fitted(self, metrics: QFontMetrics, width: int) -> str:
        """As much as fits, which includes the telling part."""
        for text in (self.whole, self.own):
            if metrics.horizontalAdvance(text) <= width:
                return text
        text = metrics.elidedText(self.own, Qt.TextElideMode.ElideMiddle, width)
        head, _, tail = text.partition("…")
        if self.telling < len(head) - 2 or self.telling >= len(self.own) - len(tail):
            return text
        start = max(self.telling - 2, 0)
        text = self.own if start <= _HEAD else f"{self.own[:_HEAD]}…{self.own[start:]}"
        return metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)


def short_names(names: Sequence[str]) -> list[ShortName]:
    if len({PurePath(name).suffix for name in names}) == 1:
        names = [name.removesuffix(PurePath(name).suffix) for name in names]
    start = re.sub(r"[^\W_]*$", "", _shared_start(names))
    end = re.sub(r"^[^\W_]*", "", _shared_start([name[len(start) :][::-1] for name in names])[::-1])
    owns = [name[len(start) : len(name) - len(end)] or name for name in names]
    order = sorted(owns)
    telling = dict.fromkeys(owns, 0)
    for one, other in zip(order, order[1:], strict=False):  # noqa: RUF007
        telling[other] = len(_shared_start([one, other]))
        telling[one] = max(telling[one], telling[other])
    return [ShortName(name, own, telling[own]) for name, own in zip(names, owns, strict=True)]


def _shared_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(list(texts))  # noqa: RUF071 (by letters, on purpose)
