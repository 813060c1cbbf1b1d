"""The window's work on small made-up images, run only so that its kernels are compiled and loaded."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fcm_seg.display.panes import View, render_panes
from fcm_seg.measuring.table import class_table
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.fitting import segment
from fcm_seg.segmentation.pixelwise.rims import find_rims
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.segmentation.settings import PRESETS

_SIDE = 96


def _picture() -> np.ndarray:
    noise = np.random.default_rng(0).integers(0, 50, (_SIDE, _SIDE, 3))
    return (noise + np.arange(_SIDE)[:, np.newaxis] // 32 * 90).astype(np.uint8)


def _show(result: Segmentation, progress: Progress) -> None:
    for preview, style in ((True, "blend"), (False, "fill")):
        render_panes(result, step=2, view=View(style), preview=preview, progress=progress)
    class_table(result, detailed=False)


def rehearse_presets(progress: Progress = no_progress, picture: np.ndarray | None = None) -> None:
    picture = _picture() if picture is None else picture
    marks = np.zeros((_SIDE, _SIDE), np.uint8)
    marks[8:12, 8:12], marks[80:84, 80:84] = 1, 2
    for preset in PRESETS:
        _show(segment(picture, preset=preset, progress=progress), progress)
        _show(segment(picture, preset=preset, fuzziness=1.5, marks=marks, progress=progress), progress)


def rehearse_everything() -> None:
    picture = _picture()
    grey = picture[..., 0]
    for variant in (picture, grey, grey * np.uint16(200), grey.astype(np.float32)):
        rehearse_presets(picture=variant)
    result = segment(picture, 3, lighting="on", speck_size=4, hole_size=4)
    class_table(result)
    find_rims(np.zeros((1, 9), np.float32), np.ones((3, 3), np.uint8), 1, 0.0)  # only blurred images reach it
    with TemporaryDirectory() as folder:
        result.export(Path(folder), ("masks", "labels", "memberships", "entropy", "cutouts", "objects"))
    _show(segment(picture, 3, method="gustafson-kessel"), no_progress)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(19)
    rehearse_everything()
