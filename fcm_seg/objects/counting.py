"""How a class's objects are counted. It is saved with the class, so every image is counted alike."""

from dataclasses import dataclass

from fcm_seg.errors import InputError


@dataclass(frozen=True)
class Counting:
    split: bool = True  # whether touching objects are separated, or connected areas are counted
    splitting: float = 0.5  # from 0 for few splits to 1 for many
    smallest: float | None = None  # limits to the equivalent diameter
    largest: float | None = None
    unit: str = "px"  # of the limits
    at_edge: bool = True  # whether objects that the edge cuts are kept

    def __post_init__(self) -> None:
        if not 0 <= self.splitting <= 1:
            raise InputError(f"The amount of splitting must be from 0 to 1, not {self.splitting}.")
        for limit in (self.smallest, self.largest):
            if limit is not None and not 0 < limit < 1e30:
                raise InputError(f"A limit to the objects' diameter must be above 0, not {limit}.")
        if self.smallest and self.largest and self.smallest > self.largest:
            raise InputError(
                f"The smallest diameter, {self.smallest:g}, is above the largest, {self.largest:g}."
            )

    @property
    def method(self) -> str:
        """The word that tables put beside a count."""
        return "split" if self.split else "connected"

    def describe(self, name: str) -> str:
        """For a methods section."""
        text = f"Objects of {name} were its connected areas."
        if self.split:
            text = (
                f"Touching objects of {name} were separated by a watershed on its distance map and the "
                f"image's edges, followed by region merging (splitting {self.splitting:g})."
            )
        left_out = {
            "specks far below the typical size": self.split and not self.smallest,
            f"objects under {self.smallest or 0:g} {self.unit} in diameter": self.smallest,
            f"objects over {self.largest or 0:g} {self.unit} in diameter": self.largest,
            "objects at the edge": not self.at_edge,
        }
        listed = ", and ".join(filter(left_out.get, left_out))
        return f"{text} {listed[0].upper()}{listed[1:]} were left out." if listed else text
