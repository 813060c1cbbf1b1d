"""Projects of several images, made as the window makes them."""

from fcm_seg import read_image, segment
from fcm_seg.files.image_file import ImageFile
from fcm_seg.segmentation import edits
from fcm_seg.segmentation.drawing import Stroke
from fcm_seg.segmentation.fitting import solve


def project_of(paths, **settings):
    """The result for the first of some files."""
    first, *others = paths
    return solve(edits.add_images(segment(read_image(first), **settings), list(map(ImageFile, others))))


def go_to(result, index):
    return edits.opened_at(result.document, index)


def line(value, x, top=15, bottom=45, radius=2):
    return Stroke(value, ((x, top), (x, bottom)), radius, plane=0)


def box(value, left, right, top=0, bottom=59):
    return Stroke(value, ((left, top), (right, top), (right, bottom), (left, bottom)), filled=True)


def marked(result, *strokes):
    for stroke in strokes:
        result = solve(edits.add_mark(result.document, stroke, result))
    return result
