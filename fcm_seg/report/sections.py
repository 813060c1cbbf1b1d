"""The sections of the report. Each is a function here, a template of its name, and an entry in `SECTIONS`.

A function returns what its template shows, or None to leave the section out.
"""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image as Canvas

from fcm_seg.batch.measuring import thumbnail, thumbnail_plane_and_step
from fcm_seg.display.differences import EXTRA_COLOUR, MISSED_COLOUR, render_differences
from fcm_seg.display.picture import render_image
from fcm_seg.errors import InputError
from fcm_seg.measuring.cutoffs import LOOSE, STRICT, cutoff_ranges
from fcm_seg.progress import Progress, in_turn
from fcm_seg.report.contents import Contents, ReportedImage
from fcm_seg.report.references import compare
from fcm_seg.report.sizes import sizes

Values = dict[str, Any] | None
_MOST_PICTURES = 60
_SIDE, _SINGLE_SIDE = 480, 1000
_OF_ONE_IMAGE = ("excluded", "lighting", "exposure", "marks", "fixes", "spreading", "object_edits")


class ClassMean(NamedTuple):
    name: str
    colour: str
    fractions: list[tuple[ReportedImage, float]]
    mean: float
    deviation: float
    low: float  # of the mean's 95% interval
    high: float


def mean_with_interval(fractions: Sequence[float]) -> tuple[float, float, float, float]:
    """The mean, the standard deviation, and Student's 95% interval for the mean, cut off at 0 and 1."""
    from scipy.special import stdtrit

    mean, deviation = float(np.mean(fractions)), float(np.std(fractions, ddof=1))
    reach = float(stdtrit(len(fractions) - 1, 0.975)) * deviation / len(fractions) ** 0.5
    return mean, deviation, max(mean - reach, 0), min(mean + reach, 1)


def means(contents: Contents, progress: Progress) -> Values:
    done = contents.done
    if len(done) < 2 or not contents.shares_classes:
        return None
    classes = []
    for index, (row, colour) in enumerate(zip(done[0].outcome.classes, done[0].outcome.colours, strict=True)):
        if row.fraction is not None:
            fractions = [(each, each.outcome.classes[index].fraction or 0.0) for each in done]
            summary = mean_with_interval([fraction for _, fraction in fractions])
            classes.append(ClassMean(row.name, colour, fractions, *summary))
    return {"classes": classes, "count": len(done), "doubtful": sum(bool(each.doubt) for each in done)}


def table(contents: Contents, progress: Progress) -> Values:
    if len(contents.images) == 1:
        return None
    widest = max((each.outcome for each in contents.done), key=lambda outcome: len(outcome.classes))
    names = [row.name if contents.shares_classes else f"Class {row.number}" for row in widest.classes]
    return {"names": names, "colours": widest.colours, "has_exposure": any(map(_drifts, contents.done))}


def classes(contents: Contents, progress: Progress) -> Values:
    return {"image": contents.images[0]} if len(contents.images) == 1 else None


def overlays(contents: Contents, progress: Progress) -> Values:
    shown, pictures = _some(contents.done), []
    side = _SINGLE_SIDE if len(contents.images) == 1 else _SIDE
    for image, report in in_turn(shown, progress):
        report(0)
        result = image.result()
        info = result.image.info
        # Beyond memory a preview is too rough to hand over.
        overlay = thumbnail(result, side, contents.looks, not result.image.is_lazy, report)
        plane, step = thumbnail_plane_and_step(result, side)
        plain = render_image(result.image.at(plane), info.window, step, looks=contents.looks)
        pictures.append(
            (image, plane if info.planes > 1 else None, embedded(plain, side), embedded(overlay, side))
        )
    return {"pictures": pictures, "left_out": len(contents.done) - len(pictures)}


def cutoffs(contents: Contents, progress: Progress) -> Values:
    if len(contents.images) > 1:
        return None
    (image,) = contents.images
    ranges = cutoff_ranges(image.result(), progress)
    return {"ranges": ranges, "outcome": image.outcome, "loose": LOOSE, "strict": STRICT}


def reference(contents: Contents, progress: Progress) -> Values:
    compared = [each for each in contents.done if each.reference is not None]
    if not compared:
        return None
    side, shown, rows = _SINGLE_SIDE if len(compared) == 1 else _SIDE, _some(compared), list[Any]()
    for image, report in in_turn(compared, progress):
        report(0)
        try:
            result = image.result()
            comparison = compare(result, image.reference)
        except InputError as error:
            if len(compared) == 1:
                raise
            rows.append({"image": image, "problem": str(error)})
            continue
        step = max(1, max(comparison.labels.shape) // side)
        picture = image in shown and embedded(
            render_differences(result.image, comparison.differences(), step), side
        )
        scores = {
            name: getattr(comparison, name) for name in ("classes", "mean_iou", "accuracy", "is_by_number")
        }
        rows.append({"image": image, "problem": "", "picture": picture, **scores})
    return {"rows": rows, "colours": (EXTRA_COLOUR, MISSED_COLOUR)}


def methods(contents: Contents, progress: Progress) -> Values:
    done = contents.done
    result = done[0].result()
    if len(contents.images) == 1:
        return {"paragraph": result.describe()}
    if not contents.shares_classes:
        opening = f"Each image was fitted on its own, so its values differ. Those of {done[0].name} follow."
        return {"paragraph": f"{opening} {result.describe()}"}
    settings, sentences = result.model.settings, result.methods()
    sentences["preset"] = sentences["preset"].replace("The image was", f"Each of {len(done):,} images was")
    gains = [drift.gain for each in done for drift in _drifts(each)]
    changed, fixed = sum(bool(_drifts(each)) for each in done), sum(each.outcome.corrected for each in done)
    general = {
        "lighting": "Uneven lighting was divided out where it was evident." * (settings.lighting == "auto")
        + "Uneven lighting was divided out." * (settings.lighting == "on"),
        "exposure": f"Exposure was matched to the model's classes by a gain and an offset in {changed:,} of "
        f"them, with gains from {min(gains):.2g} to {max(gains):.2g}; intensities are the files' own."
        if gains
        else "",
    }
    shared = [sentence for name, sentence in sentences.items() if name not in _OF_ONE_IMAGE]
    ending = [
        f"In {fixed:,} of the images, some pixels or objects were corrected by hand." * bool(fixed),
        "Fractions were averaged over images, with 95% intervals from Student's t." * (len(done) > 1),
    ]
    return {"paragraph": " ".join(filter(None, [*shared[:2], *general.values(), *shared[2:], *ending]))}


SECTIONS: tuple[Callable[[Contents, Progress], Values], ...] = (
    *(classes, means, table, sizes),
    *(cutoffs, reference, overlays, methods),
)


def embedded(pixels: np.ndarray, side: int) -> str:
    """An RGB or RGBA picture, on white and at most `side` across, as the address of a JPEG in the page."""
    picture, file = Canvas.fromarray(np.ascontiguousarray(pixels)).convert("RGBA"), io.BytesIO()
    picture = Canvas.alpha_composite(Canvas.new("RGBA", picture.size, "white"), picture).convert("RGB")
    picture.thumbnail((side, side))
    picture.save(file, "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def _drifts(image: ReportedImage) -> list[Any]:
    found = image.outcome.suitability
    return [each for each in found.drifts if each.is_change] if found else []


def _some(images: list[ReportedImage]) -> list[ReportedImage]:
    """The images to picture, so that the page stays small: up to half doubtful, the rest evenly spread."""
    doubtful = [each for each in images if each.doubt][: _MOST_PICTURES // 2]
    others = [each for each in images if each not in doubtful]
    places = np.linspace(0, len(others) - 1, min(len(others), _MOST_PICTURES - len(doubtful)))
    return doubtful + [others[place] for place in places.round().astype(int)]
