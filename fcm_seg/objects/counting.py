"""How a class's objects are counted. It is saved with the class, so every image is counted alike."""

from dataclasses import dataclass

from fcm_seg.errors import InputError


@dataclass(frozen=True)
class Counting:
    split: bool = True  # whether touching objects are separated, or connected areas are counted
    splitting: float = 0.5  # from 0 for few splits to 1 for many
    # Limits to the equivalent diameter, in the unit of the pixel size, or else in pixels.
    smallest: float | None = None
    largest: float | None = None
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


CONNECTED = Counting(split=False)
