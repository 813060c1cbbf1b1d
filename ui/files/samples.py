"""The sample pictures that come inside scikit-image's wheel, each with settings that suit it."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from fcm_seg.settings import Settings


class SampleImage(NamedTuple):
    title: str
    path: Path
    settings: Settings


_PACKAGES = ("skimage", "_skimage2")  # scikit-image 0.27 moved its pictures to the second
_SAMPLES = (
    (
        "Astronaut: colour and position",
        "astronaut.png",
        Settings.of("plain", clusters=5, position_weight=0.5),
    ),
    ("Coffee cup: regions of a photograph", "coffee.png", Settings.of("regions", clusters=5)),
    ("Stained tissue: three classes", "ihc.png", Settings.of("classes", clusters=3)),
    ("Coins: uneven lighting", "coins.png", Settings.of("classes", clusters=2, lighting="on")),
    ("Galaxies: a small phase", "hubble_deep_field.jpg", Settings.of("classes", clusters=2)),
)


def samples() -> list[SampleImage]:
    """The installed samples, found without importing scikit-image, which is slow."""
    packages = filter(None, map(find_spec, _PACKAGES))
    folders = [Path(package.origin).with_name("data") for package in packages if package.origin]
    return [
        SampleImage(title, folder / name, settings)
        for title, name, settings in _SAMPLES
        for folder in folders
        if (folder / name).exists()
    ]
