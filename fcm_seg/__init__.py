"""Fuzzy c-means image segmentation.

Public names load on first use, so that the window appears before the slow libraries are imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "FuzzyCMeans": "clustering.estimator",
    "Image": "imaging.image",
    "InputError": "errors",
    "Model": "segmentation.result",
    "PixelSize": "imaging.source",
    "Segmentation": "segmentation.result",
    "Settings": "settings",
    "Window": "imaging.window",
    "compare": "report.references",
    "list_images": "files.reading",
    "load_model": "files.project",
    "load_project": "files.project",
    "pick": "picking.public",
    "read_image": "files.reading",
    "run_study": "batch.planning",
    "save_project": "files.project",
    "segment": "segmentation.fitting",
    "teach": "segmentation.fitting",
    "write_report": "report.page",
}
__all__ = [
    "FuzzyCMeans",
    "Image",
    "InputError",
    "Model",
    "PixelSize",
    "Segmentation",
    "Settings",
    "Window",
    "compare",
    "list_images",
    "load_model",
    "load_project",
    "pick",
    "read_image",
    "run_study",
    "save_project",
    "segment",
    "teach",
    "write_report",
]

if TYPE_CHECKING:
    from fcm_seg.batch.planning import run_study
    from fcm_seg.clustering.estimator import FuzzyCMeans
    from fcm_seg.errors import InputError
    from fcm_seg.files.project import load_model, load_project, save_project
    from fcm_seg.files.reading import list_images, read_image
    from fcm_seg.imaging.image import Image
    from fcm_seg.imaging.source import PixelSize
    from fcm_seg.imaging.window import Window
    from fcm_seg.picking.public import pick
    from fcm_seg.report.page import write_report
    from fcm_seg.report.references import compare
    from fcm_seg.segmentation.fitting import segment, teach
    from fcm_seg.segmentation.result import Model, Segmentation
    from fcm_seg.settings import Settings
else:  # hidden from editors, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
