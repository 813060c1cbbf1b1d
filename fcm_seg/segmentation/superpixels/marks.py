"""Memberships from marks, which diffuse between superpixels up to strong boundaries."""

import numpy as np

from fcm_seg.clustering.prototypes import memberships_from
from fcm_seg.imaging.annotated import AnnotatedPlane
from fcm_seg.imaging.sampling import draw_marks
from fcm_seg.segmentation.superpixels.graph import SuperpixelGraph
from fcm_seg.segmentation.superpixels.random_walker import PINNED, random_walker

_MOST_MARKED = 2**14
_DECISIVENESS = 6  # a probability of 0.6 against 0.4 becomes a membership of 0.92 at a fuzziness of 2
WALKED = (
    "The memberships of the marked classes come from a random walker that ends at the marks (Grady, 2006), "
    "which the clusters only guided."
)


def marked_cells(annotated: AnnotatedPlane, graph: SuperpixelGraph) -> dict[int, np.ndarray]:
    """For each marked class number, (n,): how many cells' worth of its marks lie on each superpixel."""
    side = graph.guide.side
    return {
        number: np.bincount(graph.superpixels[rows // side, columns // side], minlength=len(graph.areas))
        * (-(-len(annotated.marked[number]) // _MOST_MARKED) / side**2)
        for number, (rows, columns, _) in draw_marks(annotated, _MOST_MARKED).items()
    }


def uses_walker(marks: dict[int, np.ndarray], taught: tuple[int, ...]) -> bool:
    return len(marks) > 1 and set(marks) == set(taught)


def spread_marks(
    graph: SuperpixelGraph,
    distances: np.ndarray,
    learned: np.ndarray,
    marks: dict[int, np.ndarray],
    taught: tuple[int, ...],
    fuzziness: float,
    smoothing: float,
    lightly: bool,
    background: int | None,
) -> np.ndarray:
    """(classes, n) memberships, from the marks and the superpixels' squared distances to each class.

    Distances are in units of the features' variance. A mark claims the region that it lies in. Where two or
    more classes were `taught` by marks and all are marked here, a random walker divides their area,
    guided by the memberships that were `learned` from single pixels.
    """
    # Smoothed once more, or superpixels that could lie on either side of a boundary would form a third class.
    memberships = graph.smoothed_memberships(memberships_from(distances, fuzziness), smoothing, lightly)
    if not marks:
        return memberships
    rows, counts = np.array(list(marks)) - 1, np.array(list(marks.values()))
    seeds = counts / np.maximum(counts.sum(axis=0), 1e-30)
    if not uses_walker(marks, taught) or len(marks) < len(distances):
        pins = PINNED * seeds
        claims = graph.diffused(graph.conductances(smoothing or 1), graph.areas + pins.sum(axis=0), pins)
        memberships *= np.maximum(1 - claims.sum(axis=0), 0)
        memberships[rows] += claims
    if uses_walker(marks, taught):
        chances = random_walker(
            graph, distances[rows], learned[rows], seeds, smoothing, rows + 1 == background
        )
        shares = memberships_from(chances**-_DECISIVENESS, fuzziness)
        memberships[rows] = memberships[rows].sum(axis=0) * shares
    return memberships
