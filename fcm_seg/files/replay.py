"""A fit step by step: a result for each step, and the whole as a GIF. Only the GIF imports matplotlib."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fcm_seg.atomic import atomic_path
from fcm_seg.display.panes import View, render_panes
from fcm_seg.errors import InputError
from fcm_seg.files.folders import identities, refuse_unwritable
from fcm_seg.files.writing.figures import MATPLOTLIB
from fcm_seg.imaging.source import PixelSize
from fcm_seg.plots.model_view import Diagnosis, diagnose
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.result import Segmentation

_MOST_FRAMES = 30
_WIDTH, _CHART_HEIGHT, _TALLEST_PANE = 800, 320, 300  # pixels, as are the two below
_MARGIN, _TITLE = 12, 30
_DPI = 100
_FIRST_MILLISECONDS, _FRAME_MILLISECONDS, _LAST_MILLISECONDS = 900, 300, 2000


def result_at_step(result: Segmentation, step: int, diagnosis: Diagnosis | None = None) -> Segmentation:
    """The image as segmented by the centres of one step of the replay, where step 0 is the winning start.

    Pass the result's `diagnosis` to rerun the fit only once for many steps.
    """
    prototypes = (diagnosis or diagnose(result)).prototypes(step)
    return Segmentation(result.document, replace(result.model, prototypes=prototypes, training=None))


def steps_to_show(count: int, most: int = _MOST_FRAMES) -> list[int]:
    """At most `most` of `count` steps, ending on the last: every early one, where the centres move most."""
    if count <= most:
        return list(range(count))
    skipped = np.linspace(0, 1, most) ** 4 * (count - most)
    return (np.arange(most) + skipped.round().astype(int)).tolist()


def save_replay(
    model: Any,
    path: str | os.PathLike[str],
    figure: str = "feature_space",
    *,
    panes: View | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Path:
    """Write the fit's plain steps from its winning start as a looping GIF of at most 30 frames.

    Parameters
    ----------
    model : FuzzyCMeans or a result of `segment`
        For a result, its segmentation and uncertainty panes are drawn above the figure.
    figure : str
        A name in `fcm_seg.plots.diagnostics.FIGURES`.
    panes : fcm_seg.display.panes.View, optional
        How the panes look.
    **options
        Passed to the figure, such as `view` and `blend` for feature space.
    """
    from PIL import Image

    with MATPLOTLIB:
        from fcm_seg.plots.diagnostics import FIGURES

    path, result = Path(path), model if isinstance(model, Segmentation) else None
    if path.suffix.lower() != ".gif":
        raise InputError(f"Cannot write {path.name}: its name must end in .gif.")
    if figure not in FIGURES:
        raise InputError(f'There is no figure "{figure}"; the figures are {", ".join(FIGURES)}.')
    refuse_unwritable(path, identities([result.image.info.path] if result else []))
    diagnosis = diagnose(model)
    if not diagnosis.steps:
        raise InputError(f"There is nothing to replay. {diagnosis.why_no_steps}")

    steps = steps_to_show(len(diagnosis.steps))
    frames: list[np.ndarray] = []
    for step in steps:
        progress(len(frames) / len(steps))
        pictures = _small_panes(result_at_step(result, step, diagnosis), panes or View()) if result else {}
        title = f"Step {step} of {steps[-1]}" + ("" if step else ": the start")
        with MATPLOTLIB:  # a frame at a time, so that other threads can draw in between
            chart = FIGURES[figure].draw(diagnosis, _canvas(_CHART_HEIGHT).figure, step=step, **options)
            heading = _heading(title, pictures, result.pixel_size if result else None)
            frames.append(np.vstack([heading, _pixels(chart.canvas)]))
    # One palette for all frames, or the colours would flicker.
    palette = Image.fromarray(np.vstack([frames[0], frames[len(frames) // 4], frames[-1]])).quantize(
        method=Image.Quantize.MAXCOVERAGE, kmeans=2
    )
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames
    )
    durations = [_FRAME_MILLISECONDS] * len(frames)
    durations[0], durations[-1] = _FIRST_MILLISECONDS, _LAST_MILLISECONDS
    with atomic_path(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
        progress(1.0)
    return path


def _canvas(height: int) -> Any:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    return FigureCanvasAgg(Figure((_WIDTH / _DPI, height / _DPI), dpi=_DPI))


def _pixels(canvas: Any) -> np.ndarray:
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _small_panes(result: Segmentation, view: View) -> dict[str, np.ndarray]:
    """Two panes by their titles, at no less than twice the size that they are drawn at."""
    info = result.image.info
    stride = max(1, info.width // _WIDTH, info.height // (2 * _TALLEST_PANE))
    shown = render_panes(result, None, stride, view, (), preview=stride > 1)
    return {"Segmentation": shown.segmentation, view.uncertainty.capitalize(): shown.uncertainty}


def _heading(title: str, pictures: dict[str, np.ndarray], size: PixelSize | None) -> np.ndarray:
    """The top of a frame: its title, over the pictures side by side."""
    width = height = 0.0
    for picture in pictures.values():
        shape = picture.shape[0] / picture.shape[1] * (size.height / size.width if size else 1)
        width = min((_WIDTH - 3 * _MARGIN) / 2, _TALLEST_PANE / shape)
        width, height = max(width, 8), max(width * shape, 8)
    total = round(_TITLE + (_TITLE + height if pictures else 0))
    canvas = _canvas(total)
    canvas.figure.text(_MARGIN / _WIDTH, 1 - 9 / total, title, va="top", fontsize=11, fontweight="bold")
    for column, (name, picture) in enumerate(pictures.items()):
        middle = _WIDTH / 2 + (column - 0.5) * (max(width, 120) + _MARGIN)
        box = ((middle - width / 2) / _WIDTH, 6 / total, width / _WIDTH, height / total)
        axes = canvas.figure.add_axes(box, xticks=[], yticks=[], frame_on=False)
        axes.imshow(picture, aspect="auto")
        axes.set_title(name, loc="left", fontsize="medium", pad=4)
    return _pixels(canvas)
