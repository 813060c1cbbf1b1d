"""A model's centres, and any other points of its feature space, in the image's own units."""

from dataclasses import dataclass

import numpy as np

from fcm_seg.features.colour import ColourRecipe
from fcm_seg.segmentation.interfaces import Recipe
from fcm_seg.segmentation.segmented import SegmentedPlane

_CHANNELS = ("red", "green", "blue")


@dataclass(frozen=True)
class ImageUnits:
    """Undoes the scaling of a recipe's colours. Other features, such as texture, stay as clustered."""

    recipe: Recipe
    colour: ColourRecipe  # as it suits the image, whose depth may not be the model's

    @property
    def _added(self) -> tuple[str, ...]:
        return _CHANNELS if self.colour.has_own_scale else ()

    @property
    def names(self) -> tuple[str, ...]:
        """The features, and then the image's channels where those are not among them."""
        return (*self.recipe.feature_names, *self._added)

    @property
    def colour_names(self) -> tuple[str, ...]:
        """Column names, numbered where they would repeat or clash with `class` and `name`."""
        names = (*self._added, *self.colour.names)
        taken = ("class", "name", *names)
        return tuple(
            name if taken.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names)
        )

    @property
    def distance(self) -> float:
        """A distance of 1 in feature space, in the image's units."""
        return self.colour.unit

    def colours(self, points: np.ndarray) -> np.ndarray:
        """(n, colour_names) from (n, d) points."""
        return np.roll(self.rows(points), len(self._added), axis=1)[:, : len(self.colour_names)]

    def rows(self, points: np.ndarray) -> np.ndarray:
        """(n, names) from (n, d) points."""
        colour = self.colour
        colours = colour.unmixed(self.recipe.colours_of(points))
        values, others = colour.values(colours), points[:, len(colour.names) :]
        return np.hstack([colours, others, values] if self._added else [values, others])


def centre_table(result: SegmentedPlane, centres: np.ndarray | None = None) -> list[dict[str, object]]:
    """A row for each centre: its `class`, that class's `name`, and its colour in the image's own values.

    Where the image was clustered in CIELAB or HSV, the centre's place there follows. `centres` stand in for
    the model's own, as at a step of the replay.

    Examples
    --------
    >>> centre_table(segment(grey_image, 2))
    [{'class': 1, 'name': 'Class 1', 'grey': 31.2}, {'class': 2, 'name': 'Class 2', 'grey': 176.4}]
    """
    model = result.model
    units, owners = ImageUnits(model.recipe, result.colour), model.prototypes.owners
    values = units.colours(model.prototypes.centres if centres is None else centres)
    return [
        {"class": owner + 1, "name": model.names[owner]}
        | dict(zip(units.colour_names, values[index].tolist(), strict=True))
        for index, owner in sorted(enumerate(owners), key=lambda pair: pair[1])
    ]


def centre_sheet(result: SegmentedPlane, centres: np.ndarray | None = None) -> tuple[list[str], list[list]]:
    """The header and the rows of `centre_table`."""
    table = centre_table(result, centres)
    return list(table[0]), [list(row.values()) for row in table]
