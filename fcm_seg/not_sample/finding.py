"""What is not sample in an image: as its tags say, and as the picture shows."""

from typing import NamedTuple

import numpy as np

from fcm_seg.compiled import read_only
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.levels import stated_white
from fcm_seg.imaging.source import Block, NotSample
from fcm_seg.imaging.window import Window
from fcm_seg.not_sample.bars import bar_top, ground_top, noisy_bar_top, side_bar_top
from fcm_seg.not_sample.boxes import lettered_boxes
from fcm_seg.not_sample.doubts import has_structure, is_on_paper, may_be_layer_or_ground
from fcm_seg.not_sample.lettering import bare_lettering
from fcm_seg.not_sample.padding import padding
from fcm_seg.not_sample.shades import shades_of
from fcm_seg.not_sample.slides import slide_padding

_SMALLEST = 80  # pixels a side
_WIDEST = 1400  # pixels; a wider picture is reduced, since makers enlarge their lettering with it
_BAR_ROOM, _LABEL_ROOM = 0.36, 0.2  # of the height, at the top and at the bottom
_LONG_LINE = 0.4  # of the width; a wider box is a data bar, not a label
_GLANCE = 200  # pixels across, at which the whole picture is looked at


class _Findings(NamedTuple):
    sure: tuple[NotSample, ...]
    doubtful: tuple[NotSample, ...] = ()


def find_not_sample(image: Image) -> tuple[NotSample, ...]:
    return _findings(image).sure


def find_doubtful(image: Image) -> tuple[NotSample, ...]:
    """What looks like a bar or padding but may be sample, and so is not left out."""
    return _findings(image).doubtful


def _findings(image: Image) -> _Findings:
    return image.remember(None, lambda: _find(image), "not sample")


def _find(image: Image) -> _Findings:
    info, found = image.info, list(image.info.not_sample)
    doubtful: list[NotSample] = []
    if (
        min(info.height, info.width) < _SMALLEST
        or info.dtype.kind == "b"
        or (image.is_lazy and not info.path)
    ):
        return _Findings(info.not_sample)
    white = stated_white(info.dtype, info.white_level) or (65535 if info.dtype == np.uint16 else None)
    if image.is_lazy:
        empty, is_doubtful = slide_padding(image, white), False
    else:
        pixels, valid = block = image.read(info.window)
        if not any(each.kind == "data bar" for each in found):
            drawn = _drawn(block)
            (doubtful if _is_a_chart(block, drawn) else found).extend(drawn)
        bars = [each.box for each in found if each.kind == "data bar" and each.box.width == info.width]
        top = max((box.bottom for box in bars if box.top == 0), default=0)
        bottom = min((box.top for box in bars if box.top > 0), default=info.height)
        scan = pixels[top:bottom]
        empty = [] if doubtful else padding(scan, white)
        if empty and not has_structure(scan, empty):
            empty = []
        is_doubtful = bool(empty) and may_be_layer_or_ground(empty, Window(0, 0, *scan.shape[:2]))
        empty = [_moved(box, top) for box in empty]
        empty = [box for box in empty if valid is None or valid[box.slices()].mean() > 0.5]
    stated = [each.box for each in found]
    new = [NotSample("padding", box) for box in empty if not _is_covered(box, stated)]
    (doubtful if is_doubtful else found).extend(new)
    return _Findings(tuple(found), tuple(doubtful))


def _is_a_chart(block: Block, drawn: list[NotSample]) -> bool:
    """Whether it is a chart or a page of text, whose margins have straight edges and lettering too."""
    bars = [each.box for each in drawn if each.kind == "data bar"]
    if not bars or block.pixels.dtype != np.uint8:
        return False
    step = -(-block.pixels.shape[1] // _GLANCE)
    shades = shades_of(block, step, None)
    is_bar = np.zeros(shades.shape, bool)
    for box in bars:
        is_bar[Window(*(-(-each // step) for each in box)).slices()] = True
    return is_on_paper(shades[is_bar], shades[~is_bar])


def _is_covered(box: Window, others: list[Window]) -> bool:
    return any(each.grown(2).contains(box) for each in others)


def _drawn(block: Block) -> list[NotSample]:
    """Bars and labels. Those at the top are looked for upside down."""
    height, width = block.pixels.shape[:2]
    step, limits = -(-width // _WIDEST), None
    if block.pixels.dtype != np.uint8:
        some = block.pixels[:: step + 1, :: step + 2, :3]
        some = some if block.valid is None else some[block.valid[:: step + 1, :: step + 2]]
        if not some.size or (limits := (float(some.min()), float(some.max())))[0] == limits[1]:
            return []
    rows = int(height * _BAR_ROOM) // step
    found = []
    for start, is_top in ((height - 1 - (rows - 1) * step, False), (0, True)) if rows > 8 else ():
        part = slice(start, start + (rows - 1) * step + 1)
        band = shades_of(block.part(part), step, limits)
        for kind, box in _in_band(band, is_top):
            # Rounded outwards, to cover the pixels that the reduction skipped.
            top, left = start + (box.top - 1) * step + 1, (box.left - 1) * step + 1
            box = Window(top, left, start + box.bottom * step, box.right * step)
            found.append(NotSample(kind, box.clipped(Window(0, 0, height, width))))
    if any(each.kind == "data bar" for each in found):
        return found
    sides = _side_bars(block, limits)
    return sides + [each for each in found if not _is_covered(each.box, [bar.box for bar in sides])]


def _side_bars(block: Block, limits: tuple[float, float] | None) -> list[NotSample]:
    height, width = block.pixels.shape[:2]
    step, room, found = -(-max(height, width) // _WIDEST), int(width * _BAR_ROOM), []
    for way in (1, -1):  # the right side, then the left
        side = block.part(np.s_[:, ::way]).part(np.s_[:, -room:])
        rim = side.pixels[:: 1 + height // 64, -2, 0].tolist()
        if 3 * len(set(rim)) > len(rim):  # noise
            continue
        if (top := side_bar_top(read_only(shades_of(side, step, limits).T))) is not None:
            wide = room - (top - 1) * step - 1
            left = width - wide if way == 1 else 0
            found.append(NotSample("data bar", Window(0, left, height, left + wide)))
    return found


def _in_band(band: np.ndarray, is_top: bool) -> list[NotSample]:
    (height, width), found = band.shape, []
    turned = read_only(band[::-1]) if is_top else band

    def flipped(box: Window) -> Window:
        return box._replace(top=height - box.bottom, bottom=height - box.top) if is_top else box

    top = bar_top(turned)
    rest = height if top is None else top
    near = Window(max(rest - round(height * _LABEL_ROOM / _BAR_ROOM), 0), 0, rest, width)
    for box in lettered_boxes(turned[near.top : rest]):
        found.append(
            NotSample("data bar" if box.width > _LONG_LINE * width else "label", _moved(box, near.top))
        )
    if top is None and not found and (top := noisy_bar_top(turned)) is not None:
        rest, near = top, near._replace(top=min(near.top, top), bottom=top)
    upright = flipped(near._replace(bottom=min(rest + 6, height)))  # a line may stand right on the bar
    lines = [
        line._replace(box=flipped(_moved(line.box, upright.top)))
        for line in bare_lettering(band[upright.top : upright.bottom])
    ]
    for box, is_sentence in sorted(lines, key=lambda line: -line.box.bottom):
        if box.top >= rest - box.height // 2 or any(
            box.grown(-box.height // 3).overlaps(each.box) for each in found
        ):
            continue
        if is_sentence and rest - box.bottom < 2 * box.height:
            top = rest = ground_top(turned, box)
        else:
            found.append(NotSample("label", box))
    found = [each for each in found if each.box.top < rest]
    if top is not None:
        found.insert(0, NotSample("data bar", Window(top, 0, height, width)))
    return [NotSample(kind, flipped(box)) for kind, box in found]


def _moved(box: Window, down: int) -> Window:
    return box._replace(top=box.top + down, bottom=box.bottom + down)
