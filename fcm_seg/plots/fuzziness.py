"""What the fuzziness m does to a fit."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fcm_seg.clustering.validity import COMPARED_FUZZINESS
from fcm_seg.errors import InputError
from fcm_seg.plots.model_view import diagnose
from fcm_seg.plots.style import ACCENT, CONTRAST, finished, ink, sheet_for, titled

_M = "Fuzziness (m)"


def fuzziness_values(
    model: Any,
    figure: Figure | None = None,
    *,
    step: int | None = None,
    values: Iterable[float] = COMPARED_FUZZINESS,
) -> Figure:
    """The crispness and the centres of new fits to the model's points, against m. The same at every step.

    The centres are drawn along the feature in which they differ most.
    """
    diagnosis, values = diagnose(model), tuple(sorted(values))
    if not values:
        raise InputError("Give at least one value of the fuzziness to compare.")
    fits, final = diagnosis.by_fuzziness(values), diagnosis.final
    figure = sheet_for(final, figure)
    crispness, places = figure.subplots(1, 2, sharex=True)
    for name, colour in (("partition_coefficient", ACCENT), ("partition_entropy", CONTRAST)):
        indices = [getattr(validity, name) for _, validity in fits]
        crispness.plot(values, indices, ".-", color=colour, label=name.replace("_", " ").capitalize())
    crispness.set_ylim(0, 1.4 * crispness.get_ylim()[1])  # room for the legend
    crispness.legend(frameon=False, fontsize="small", loc="upper right")
    titled(crispness, "Memberships soften", _M)

    candidates = len(diagnosis.units.colour.names) if diagnosis.units else None
    feature = int(np.ptp(final.centres[:, :candidates], axis=0).argmax())
    paths = np.array(
        [diagnosis.rows(_paired(prototypes.centres, final.centres))[:, feature] for prototypes, _ in fits]
    )
    for path, owner in zip(paths.T, final.owners, strict=True):
        places.plot(values, path, ".-", color=diagnosis.colours[owner])
    titled(places, "Centres", _M, diagnosis.axis_names[feature])
    for axes in (crispness, places):
        axes.axvline(final.fuzziness, color=ink(), linestyle=":", linewidth=1)
    return finished(figure)


def _paired(centres: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The centres, matched to the order of the model's `own`, since a fit can swap two."""
    from scipy.optimize import linear_sum_assignment

    return centres[linear_sum_assignment(np.square(own[:, np.newaxis] - centres).sum(axis=2))[1]]
