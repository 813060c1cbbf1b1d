"""Fuzzy c-means image segmentation.

Public names load on first use, so that the window appears before the slow libraries are imported.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "FuzzyCMeans": "clustering.estimator",
    "Image": "imaging.image",
    "InputError": "errors",
    "Model": "segmentation.model",
    "PixelSize": "imaging.source",
    "Segmentation": "segmentation.result",
    "Settings": "segmentation.settings",
    "Window": "imaging.window",
    "load_model": "files.project",
    "load_project": "files.project",
    "read_image": "files.reading",
    "run_study": "batch.planning",
    "save_project": "files.project",
    "segment": "segmentation.fitting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
