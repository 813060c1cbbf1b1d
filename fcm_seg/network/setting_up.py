"""What `fcm-seg networks` does."""

from pathlib import Path

from fcm_seg.errors import InputError
from fcm_seg.extras import extra_command
from fcm_seg.network import weights
from fcm_seg.network.catalogue import NETWORKS, has_extra, require_extra
from fcm_seg.network.loading import download_aloud


def listing() -> str:
    lines = []
    for network in NETWORKS.values():
        place = f"in {weights.folder_of(network)}" if weights.is_ready(network) else "not ready"
        lines.append(
            f"{network.title} ({network.name}, {network.size_text}) {network.adds}.\n  It is {place}."
        )
    if not has_extra():
        lines.append(f"They need the extra `network`; install it with: {extra_command('network')}")
    return "\n".join(lines)


def set_up(folder: Path | None) -> None:
    """Copy every network that a folder holds, or else download those that are missing."""
    networks = list(NETWORKS.values())
    require_extra(networks[0])
    if folder is None:
        for network in networks:
            if not weights.is_ready(network):
                download_aloud(network)
    elif held := [each for each in networks if weights.folder_holding(each, folder)]:
        for network in held:
            weights.copy_from(network, folder)
    else:
        raise InputError(f"{folder} holds no {weights.WEIGHTS} of {' or '.join(NETWORKS)}.")
