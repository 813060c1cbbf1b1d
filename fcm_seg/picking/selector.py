"""What each gesture of the Select tool picks, and what that does to the document."""

from threading import Lock
from typing import NamedTuple

from fcm_seg.display.panes import View
from fcm_seg.imaging.image import Image
from fcm_seg.imaging.window import Window
from fcm_seg.picking import marking
from fcm_seg.picking.photographs import is_thing_in_photograph
from fcm_seg.picking.picker import Pick, Picker
from fcm_seg.progress import Progress, no_progress
from fcm_seg.segmentation.document import Document
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.marks_use import decided
from fcm_seg.segmentation.result import Segmentation

_REMEMBERED = 24  # picks that can still be corrected
_SAME_SIZE, _MOSTLY = 1.6, 0.95  # a view this many times smaller, and this far within another, can share it
_SAME_SPOT = 0.01  # of the view


class Sight(NamedTuple):
    """What the user is looking at."""

    image: Image
    window: Window
    view: View
    network: bool

    def serves(self, other: "Sight") -> bool:
        common, wanted = self.window.clipped(other.window), other.window
        return (
            self.image.source is other.image.source
            and (self.image.plane, self.network, self.view) == (other.image.plane, other.network, other.view)
            and not common.is_empty
            and common.height * common.width >= _MOSTLY * wanted.height * wanted.width
            and max(self.window.shape()) <= _SAME_SIZE * max(wanted.shape())
        )


class Gesture(NamedTuple):
    sight: Sight
    number: int  # the current class
    place: tuple[float, ...]  # (x, y), or a box's (left, top, right, bottom)
    removes: bool = False


class Made(NamedTuple):
    """A pick that became marks."""

    picker: Picker
    pick: Pick
    strokes: tuple[Stroke, ...]  # the object's stroke, then any ring around it
    left_preset: str | None = None  # the earlier preset, if this pick changed it to `regions`


class Plan(NamedTuple):
    """What a gesture will do."""

    picker: Picker
    pick: Pick
    number: int  # 0 removes the object
    replaced: Made | None = None


class Selector:
    def __init__(self) -> None:
        self._prepared: tuple[Sight, Picker] | None = None
        self._lock = Lock()
        self._made: list[Made] = []
        self._alone: bool | None = None  # what the user has asked for; see `marking`

    def is_prepared(self, sight: Sight) -> bool:
        return bool((prepared := self._prepared) and prepared[0].serves(sight))

    def picker(self, sight: Sight, progress: Progress = no_progress) -> Picker:
        with self._lock:
            if not (self._prepared and self._prepared[0].serves(sight)):
                self._prepared = (
                    sight,
                    Picker.of(sight.image, sight.window, sight.network, sight.view, progress),
                )
            return self._prepared[1]

    def standing(self, document: Document) -> list[Made]:
        """The picks whose marks are on the document's plane, latest first."""
        strokes, plane = set(document.marks.strokes), document.image.plane
        found: dict[Stroke, Made] = {}
        for each in self._made:
            body = each.strokes[0]  # may have been made both with a ring and without
            is_there = body.plane == plane and strokes.issuperset(each.strokes)
            if is_there and (body not in found or len(each.strokes) > len(found[body].strokes)):
                found[body] = each
        return list(found.values())

    def under(self, document: Document, x: float, y: float) -> Made | None:
        return next((each for each in self.standing(document) if each.pick.selection.holds(x, y)), None)

    def plan(self, document: Document, gesture: Gesture) -> Plan:
        """A click in or beside an earlier pick corrects that. Any other picks a new object."""
        picker, number = self.picker(gesture.sight), 0 if gesture.removes else gesture.number
        if len(gesture.place) == 4:
            return Plan(picker, picker.boxed(*gesture.place), number)
        x, y = gesture.place
        near = [each for each in self.standing(document) if each.picker.proposer is picker.proposer]
        holder = next((each for each in near if each.pick.selection.holds(x, y)), None)
        if holder and gesture.removes and _was_clicked(holder.pick, x, y):
            return Plan(picker, holder.pick, 0, holder)
        if holder and (gesture.removes or holder.strokes[0].value == number):
            corrected = picker.corrected(holder.pick, x, y, not gesture.removes)
            return Plan(picker, corrected, holder.strokes[0].value, holder)
        found = picker.at(x, y)
        if holder:  # a part of it, or all of it, goes to another class
            return Plan(picker, found, number)
        for each in near:
            if each.strokes[0].value == number and found.selection.touches(each.pick.selection):
                return Plan(picker, picker.corrected(each.pick, x, y, True), number, each)
        return Plan(picker, found, number)

    def stepped(self, made: Made, steps: int) -> Plan:
        return Plan(made.picker, made.pick.stepped(steps), made.strokes[0].value, made)

    def regrouped(self, shown: Segmentation, alone: bool) -> Document:
        """The latest pick again, standing alone or with all that looks like it."""
        if not (standing := self.standing(shown.document)):
            return shown.document
        self._alone, made = alone, standing[0]
        return self.applied(shown, Plan(made.picker, made.pick, made.strokes[0].value, made))

    def applied(self, shown: Segmentation, plan: Plan) -> Document:
        document, image, replaced = decided(shown.document, picking=True), shown.image, plan.replaced
        background, left_preset = marking.background_class(document), replaced and replaced.left_preset
        if replaced:
            document = marking.without(document, replaced.strokes)
            if not plan.number:
                return document if document.marks else marking.unnamed_background(document)
        if not plan.pick.selection.share or plan.pick.selection.bounds.clipped(image.info.window).is_empty:
            return shown.document
        shapes = marking.Shapes(plan.pick.selection, image.info.window, image.plane)
        if shapes.is_empty:
            return shown.document
        if not plan.number:
            return marking.remove_object(document if replaced else shown.document, shapes, shown)
        preset = document.settings.preset
        if preset != "regions" and marking.can_go_alone(document) and self._goes_alone(plan, image):
            document, left_preset = document.with_settings(preset="regions"), preset
        elif left_preset and self._alone is False:
            document, left_preset = document.with_settings(preset=left_preset), None
        document, strokes = marking.add_object(document, shapes, plan.number, shown, background)
        if background and not marking.background_class(document):
            document = marking.unnamed_background(document)
        self._made = [Made(plan.picker, plan.pick, strokes, left_preset), *self._made[:_REMEMBERED]]
        return document

    def _goes_alone(self, plan: Plan, image: Image) -> bool:
        return is_thing_in_photograph(plan.pick.selection, image) if self._alone is None else self._alone


def _was_clicked(pick: Pick, x: float, y: float) -> bool:
    extent = pick.extent
    across, down = (x - extent.left) / extent.width, (y - extent.top) / extent.height
    return any(
        click.is_inside and max(abs(click.x - across), abs(click.y - down)) < _SAME_SPOT
        for click in pick.prompt.clicks[:1]
    )
