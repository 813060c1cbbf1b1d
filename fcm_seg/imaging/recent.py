"""Answers kept by a picture's content, so that they outlive the array or the file that it came from."""

import hashlib
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

import numpy as np

Answer = TypeVar("Answer")


class RecentPictures(Generic[Answer]):
    def __init__(self, count: int) -> None:
        self._count, self._lock = count, Lock()
        self._answers: dict[Hashable, Answer] = {}  # the one longest unused comes first

    def answer(self, picture: np.ndarray, compute: Callable[[], Answer], question: Hashable = None) -> Answer:
        key = question, picture.shape, hashlib.sha256(picture.tobytes()).digest()
        if (answer := self._answers.get(key)) is None:
            answer = compute()
        with self._lock:
            self._answers.pop(key, None)
            self._answers[key] = answer
            if len(self._answers) > self._count:
                del self._answers[next(iter(self._answers))]
        return answer
