"""A tone curve for two classes of which one is an even ground and the other things of many strengths.

FCM draws the boundary halfway between the centres, which loses faint cells to the ground whenever there are
bright ones too. Compressing distances from the ground's colour moves the boundary towards it.
"""

from dataclasses import dataclass

import numpy as np

# The range of strengths, as a share of the greatest, at which the curve sets in and at which it is full.
_EVEN, _VARIED = 0.43, 0.58
_FULL_BEND = 1.15


@dataclass(frozen=True, eq=False)
class Tone:
    """A colour at distance r from the `ground` moves to r * (1 + bend) / (1 + bend * r / reach)."""

    ground: np.ndarray  # (colours,)
    reach: float  # the distance that stays as it is
    bend: float

    def __post_init__(self) -> None:
        if not (
            self.reach > 0 and self.bend >= 0 and np.isfinite([*self.ground, self.reach, self.bend]).all()
        ):
            raise ValueError("The tone curve is out of range.")

    def apply(self, colours: np.ndarray) -> None:
        """Curve (colours, n) float32 features in place."""
        ground = self.ground.astype(np.float32)[:, np.newaxis]
        colours -= ground
        scale = np.abs(colours[0]) if len(colours) == 1 else np.sqrt(sum(plane * plane for plane in colours))
        scale *= np.float32(self.bend / self.reach / (1 + self.bend))
        scale += np.float32(1 / (1 + self.bend))
        colours /= scale
        colours += ground

    def undone(self, colours: np.ndarray) -> np.ndarray:
        """The (n, colours) colours that the curve turns into these."""
        offsets = colours - self.ground
        shares = np.linalg.norm(offsets, axis=1, keepdims=True) / self.reach
        return np.asarray(self.ground + offsets / np.maximum(1 + self.bend * (1 - shares), 1e-3))


def choose_tone(
    colours: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray, noise: float
) -> Tone | None:
    """The curve for (d, n) colours split about (2, d) centres; None unless one class varies far more.

    The weights should leave out blurred edges, which make any small object look varied.
    """
    if len(centres) < 2:
        return None
    axis = centres[1] - centres[0]
    reach = float(np.linalg.norm(axis))
    members = [(labels == index) & (weights > 0) for index in (0, 1)]
    if not (reach and members[0].any() and members[1].any()):
        return None
    along = np.einsum("d,dn->n", axis, colours) / reach**2 - axis @ centres[0] / reach**2
    # Each class's quantiles of strength, which is the distance from the other class's centre.
    faint, middling, strong, strongest = np.array(
        [
            np.quantile(strength[each], [0.1, 0.5, 0.9, 0.98], weights=weights[each], method="inverted_cdf")
            for strength, each in zip((1 - along, along), members, strict=True)
        ]
    ).T
    ground, things = np.argsort(strong - faint)
    # The ground's own unevenness is no variety, nor is the noise that denoising leaves in small things.
    expected = np.hypot(3 * (strong - middling)[ground], 2 * noise / reach)
    variety = np.sqrt(max(0, (strongest - faint)[things] ** 2 - expected**2)) / strongest[things]
    bend = _FULL_BEND * float(np.clip((variety - _EVEN) / (_VARIED - _EVEN), 0, 1))
    return Tone(centres[ground], reach, bend) if bend else None
