"""Saying what was left out as not sample."""

from collections.abc import Sequence

from fcm_seg.imaging.source import NotSample
from fcm_seg.imaging.window import Window


def describe_not_sample(found: Sequence[NotSample], whole: Window) -> str:
    """One sentence; empty if nothing was found."""
    bars = [each.box for each in found if each.kind == "data bar"]
    labels = sum(each.kind == "label" for each in found)
    empty = sum(each.box.height * each.box.width for each in found if each.kind == "padding")
    parts = [_bar(box, whole) for box in bars]
    if labels:
        parts.append("a label or scale bar" if labels == 1 else f"{labels} labels or scale bars")
    if empty:
        parts.append(f"empty padding ({max(empty / (whole.height * whole.width), 0.001):.1%} of the image)")
    if not parts:
        return ""
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
    verb = "were" if len(parts) > 1 or labels > 1 else "was"
    return f"{listed[0].upper()}{listed[1:]} {verb} left out as not sample."


def describe_doubtful(found: Sequence[NotSample], whole: Window) -> str:
    """Empty if there is no doubt."""
    if not found:
        return ""
    share = max(sum(each.box.height * each.box.width for each in found) / (whole.height * whole.width), 0.001)
    if found[0].kind == "padding":
        seen, suspected = "A blank area with straight edges", "padding"
    else:
        seen, suspected = "A margin with lettering", "a data bar"
    return f"{seen} ({share:.1%} of the image) was counted as sample. Exclude it if it is {suspected}."


def _bar(box: Window, whole: Window) -> str:
    if box.height == whole.height:
        return f"the data bar ({'right' if box.left else 'left'} {box.width} columns)"
    side = "top" if box.top + box.bottom < whole.height else "bottom"
    if box.width == whole.width:
        return f"the data bar ({side} {box.height} rows)"
    return f"the data bar ({box.width} × {box.height} pixels at the {side})"
