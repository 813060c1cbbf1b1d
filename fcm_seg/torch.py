"""Fuzzy c-means as a PyTorch layer. It needs the `torch` extra."""

from typing import Any

import numpy as np

from fcm_seg.clustering.options import FitOptions
from fcm_seg.errors import InputError
from fcm_seg.extras import extra_command

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"fcm_seg.torch needs PyTorch; install it with: {extra_command('torch')}", name="torch"
    ) from error


class FuzzyCMeansLayer(torch.nn.Module):
    """Memberships that are differentiable in their input and in the centres, which are learnt.

    Parameters
    ----------
    n_clusters, n_features : int
    m : float
        The fuzziness, above 1.

    Attributes
    ----------
    centres : (n_clusters, n_features) parameter
        Standard normal, unless the layer comes from `from_model`.
    """

    def __init__(self, n_clusters: int, n_features: int, m: float = 2.0, **placement: Any) -> None:
        super().__init__()
        self.m = FitOptions(fuzziness=m).fuzziness
        self.centres = torch.nn.Parameter(torch.randn(n_clusters, n_features, **placement))
        self.register_buffer("shapes", None)

    @classmethod
    def from_model(cls, model: Any, **placement: Any) -> "FuzzyCMeansLayer":
        """A layer that gives the memberships of a fitted `FuzzyCMeans`; `dtype` and `device` may be given.

        Feature weights and Gustafson-Kessel's distances carry over, and are not learnt.
        """
        prototypes = model.fit_.prototypes
        if prototypes.method not in ("fcm", "gustafson-kessel") or prototypes.noise_distance:
            raise InputError(
                "Only an FCM or Gustafson-Kessel model with no noise cluster can become a layer."
            )
        layer = cls(prototypes.classes, model.n_features_in_, prototypes.fuzziness, **placement)
        with torch.no_grad():
            layer.centres.copy_(torch.tensor(model.cluster_centers_))
        factors = model.scaling_.factors * model.scaling_.unit
        if prototypes.shapes is not None or (factors != 1).any():
            shapes = np.eye(len(factors))[None] if prototypes.shapes is None else prototypes.shapes
            layer.shapes = torch.tensor(shapes * factors).to(layer.centres)
        return layer

    def distances(self, x: torch.Tensor) -> torch.Tensor:
        """(..., n_clusters) squared distances from (..., n_features) points."""
        offsets = x.unsqueeze(-2) - self.centres
        if self.shapes is not None:
            offsets = torch.einsum("kij,...kj->...ki", self.shapes, offsets)
        return offsets.square().sum(dim=-1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """(..., n_clusters) memberships of (..., n_features) points."""
        distances = self.distances(x)
        # The clamp keeps the logarithm finite on a centre, and gives the gradient there its limit of 0.
        logarithms = distances.clamp_min(torch.finfo(distances.dtype).tiny).log()
        return torch.softmax(logarithms / (1 - self.m), dim=-1)

    def objective(self, x: torch.Tensor) -> torch.Tensor:
        """FCM's objective for these points, as a loss: the sum of membership ** m * squared distance."""
        return (self(x) ** self.m * self.distances(x)).sum()

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """A new layer has no shapes to load a checkpoint's into."""
        if prefix + "shapes" in state_dict:
            self.shapes = self.centres.new_empty(state_dict[prefix + "shapes"].shape)
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def extra_repr(self) -> str:
        return "n_clusters={}, n_features={}, m={}".format(*self.centres.shape, self.m)
