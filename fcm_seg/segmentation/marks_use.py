"""The two uses of marks: to correct the classes on show, or to be the user's own classes."""

from dataclasses import replace

from fcm_seg.segmentation.document import Document, MarksUse
from fcm_seg.segmentation.edits import pinned
from fcm_seg.segmentation.result import Segmentation
from fcm_seg.settings import MAX_CLASSES


def use_of_marks(document: Document, picking: bool = False) -> MarksUse:
    """What the next mark will do.

    Until that is chosen, the brush corrects, and a picked object starts a class unless classes have names.
    """
    if document.marks_correct_model:
        return "correct"
    is_own = document.painted_classes or (picking and not any(each.name for each in document.classes))
    return document.marks_use or ("own" if is_own else "correct")


def decided(document: Document, picking: bool = False) -> Document:
    """The document with `marks_use` set, as the first mark requires."""
    if document.marks_use or document.marks_correct_model or document.painted_classes:
        return document
    return replace(document, marks_use=use_of_marks(document, picking))


def correct_classes(result: Segmentation) -> Document:
    """Keep the classes on show, and have marks correct them from now on."""
    if result.document.marks_use == "correct" or result.document.marks_correct_model:
        return result.document
    are_own = set(result.numbers) <= result.document.painted_classes
    classes = tuple(replace(each, is_own=are_own) for each in result.model.classes)
    model = replace(result.model, classes=classes)
    return replace(pinned(result), marks_use="correct", classes=classes, model=model, uncorrected=model)


def start_own_classes(result: Segmentation) -> Document:
    """Have just the classes that are painted. They keep their names and colours, numbered from 1."""
    document = result.document
    if document.marks_use == "own" and document.settings.clusters is None:
        return document
    numbers, classes = [0] * (MAX_CLASSES + 1), result.model.classes
    marked = sorted(document.painted_classes & set(result.numbers))
    if not marked:  # the classes on show stay until the first stroke
        return replace(document.with_settings(clusters=None), marks_use="own", model=result.model)
    for now, number in enumerate(marked, 1):
        numbers[number] = now
    entries = [each.renumbered(numbers) for each in document.listed]
    kept = tuple(replace(classes[number - 1], merged=0) for number in marked)
    own = replace(document.with_entries(entries), marks_use="own", classes=kept, footprint=None)
    return own.with_settings(clusters=None)
