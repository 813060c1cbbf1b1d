"""The networks that fcm-seg can use, and the error for one that is not there."""

from dataclasses import dataclass
from importlib.util import find_spec

from fcm_seg.errors import InputError
from fcm_seg.extras import extra_command


@dataclass(frozen=True)
class Network:
    name: str  # on the Hugging Face hub
    title: str
    adds: str  # completes "It ..."
    architecture: str  # its class in transformers
    # The weights are pinned, since a saved model is right only with those that taught it.
    revision: str
    size: int  # bytes
    sha256: str

    @property
    def size_text(self) -> str:
        return f"{self.size / 1e6:.0f} MB"


SAM = Network(
    "facebook/sam2.1-hiera-tiny",
    "SAM 2.1",
    "picks a whole object with one click",
    "Sam2Model",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    155_908_064,
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
)
DINOV2 = Network(
    "facebook/dinov2-small",
    "DINOv2",
    "tells apart classes that colour and texture cannot",
    "Dinov2Model",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    88_249_960,
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
NETWORKS = {network.name: network for network in (SAM, DINOV2)}


class NetworkMissing(InputError):
    """The extra is not installed, or the weights are not on this computer."""

    def __init__(self, message: str, network: Network) -> None:
        super().__init__(message)
        self.network = network

    def __reduce__(self) -> tuple[object, ...]:  # a study's workers send their errors home
        return type(self), (str(self), self.network)


def has_extra() -> bool:
    """Whether the extra is installed. Imports nothing."""
    return all(find_spec(name) for name in ("torch", "transformers", "huggingface_hub"))


def require_extra(network: Network) -> None:
    if not has_extra():
        raise NetworkMissing(
            f"The network {network.title} {network.adds}, and needs the extra `network` "
            f"(PyTorch and transformers); install it with: {extra_command('network')}",
            network,
        )
