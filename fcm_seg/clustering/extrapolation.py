"""Anderson's extrapolation, which reaches in a few passes what plain FCM steps reach in a hundred.

It treats the last steps as samples of a linear map and jumps to that map's fixed point. A jump is kept
only if the objective falls. See Walker and Ni, "Anderson acceleration for fixed-point iterations", 2011.
"""

import numpy as np

from fcm_seg.compiled import kernel

_DEPTH = 5  # earlier steps that a jump draws on
_ROUNDING = 1e-7  # a relative rise in the objective that float32 cannot tell from none

# The vectors kept for each run. From `_CHANGES` on come pairs: how the plain step changed between two
# passes, and how its end did, combined so that the former are orthonormal.
_TRIAL, _NEW_END, _END, _STEP, _NEW_STEP, _JUMP, _CHANGES = range(7)
# The numbers kept for each run.
_NEW_OBJECTIVE, _OBJECTIVE, _STEPS, _REACH, _MOVEMENT, _REJECTED, _JUMPED = range(7)


@kernel
def _dot(vectors: np.ndarray, first: int, second: int) -> float:
    total = 0.0
    for i in range(vectors.shape[1]):
        total += vectors[first, i] * vectors[second, i]
    return total


@kernel
def _add(vectors: np.ndarray, target: int, first: int, factor: float, second: int) -> None:
    for i in range(vectors.shape[1]):
        vectors[target, i] = vectors[first, i] + factor * vectors[second, i]


@kernel
def _advance(all_vectors: np.ndarray, all_numbers: np.ndarray, enabled: bool) -> bool:
    any_rejected = False
    for run in range(len(all_vectors)):
        vectors, numbers = all_vectors[run], all_numbers[run]
        # Plain integers, since Numba would compile `_add` again for every constant that it is given.
        zero = run - run
        trial, new_end, end, step = zero + _TRIAL, zero + _NEW_END, zero + _END, zero + _STEP
        new_step, jump = zero + _NEW_STEP, zero + _JUMP
        fell = numbers[_NEW_OBJECTIVE] <= numbers[_OBJECTIVE] * (1 + _ROUNDING)
        numbers[_REJECTED] = numbers[_JUMPED] and not fell
        if numbers[_REJECTED]:
            _add(vectors, trial, end, 0.0, end)
            numbers[_JUMPED], numbers[_STEPS], numbers[_REACH] = 0, 1, max(numbers[_REACH] / 4, 1.0)
            any_rejected = True
            continue
        steps = int(numbers[_STEPS])
        _add(vectors, new_step, new_end, -1.0, trial)
        _add(vectors, jump, jump, -1.0, jump)
        length = _dot(vectors, new_step, new_step) ** 0.5
        if enabled and steps:
            newest = _CHANGES + (steps - 1) % _DEPTH * 2
            _add(vectors, newest, new_step, -1.0, step)
            _add(vectors, newest + 1, new_end, -1.0, end)
            known = _CHANGES + 2 * min(steps, _DEPTH)
            for older in range(_CHANGES, known, 2):
                if older != newest:
                    overlap = _dot(vectors, older, newest)
                    _add(vectors, newest, newest, -overlap, older)
                    _add(vectors, newest + 1, newest + 1, -overlap, older + 1)
            norm = _dot(vectors, newest, newest) ** 0.5
            scale = 1 / norm if norm > 1e-4 * length else 0.0
            _add(vectors, newest, newest, scale - 1, newest)
            _add(vectors, newest + 1, newest + 1, scale - 1, newest + 1)
            for older in range(_CHANGES, known, 2):
                _add(vectors, jump, jump, -_dot(vectors, older, new_step), older + 1)
        far = _dot(vectors, jump, jump) ** 0.5
        factor = 1.0
        if far > numbers[_REACH] * length:
            factor = numbers[_REACH] * length / far
            numbers[_REACH] *= 2
        # A jump against the step heads for a saddle of the objective, so go the opposite way.
        if _dot(vectors, jump, new_step) < -length * length:
            factor = -factor
        _add(vectors, trial, new_end, factor, jump)
        _add(vectors, step, new_step, 0.0, new_step)
        _add(vectors, end, new_end, 0.0, new_end)
        numbers[_OBJECTIVE], numbers[_STEPS] = numbers[_NEW_OBJECTIVE], steps + 1
        numbers[_JUMPED], numbers[_MOVEMENT] = far > 0, max(length, far)
    return any_rejected


class Extrapolation:
    """Proposes the states to try after a (runs, ...) `state`. Unless `enabled`, those are the plain steps."""

    def __init__(self, state: np.ndarray, enabled: bool) -> None:
        runs = len(state)
        self._enabled = enabled
        self._vectors = np.zeros((runs, _CHANGES + 2 * _DEPTH, state.size // runs))
        self._numbers = np.zeros((runs, _JUMPED + 1))
        self._numbers[:, _REACH] = 4
        self._trial = self._vectors[:, _TRIAL].reshape(state.shape)
        self._end = self._vectors[:, _NEW_END].reshape(state.shape)
        self._trial[...] = state

    def advance(
        self, end: np.ndarray, objectives: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Given the objectives of the states last tried, and the end of a plain step from each:

        the states to try next, how far each run seems to be from rest, and which runs must take their last
        state back (None if none must).
        """
        self._end[...] = end
        self._numbers[:, _NEW_OBJECTIVE] = objectives
        any_rejected = _advance(self._vectors, self._numbers, self._enabled)
        rejected = self._numbers[:, _REJECTED] > 0 if any_rejected else None
        return self._trial.copy(), self._numbers[:, _MOVEMENT].copy(), rejected
