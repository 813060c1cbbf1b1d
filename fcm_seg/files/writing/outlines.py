"""Objects and regions of interest as outlines for other programs, in pixels from the top left corner."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from fcm_seg.atomic import atomic_path
from fcm_seg.measuring.finding import counted_classes, find_objects
from fcm_seg.measuring.headings import measures
from fcm_seg.measuring.objects import class_objects
from fcm_seg.measuring.stacks import Layout, Voxel
from fcm_seg.objects.outlines import Polygon, outlines
from fcm_seg.objects.rois import roi_polygon
from fcm_seg.progress import Progress, in_turn, portion
from fcm_seg.segmentation.segmented import SegmentedPlane

_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4  # the steps of a path in ImageJ's composite shapes


class _Outline(NamedTuple):
    number: int  # of its class
    id: int
    plane: int
    polygons: list[Polygon]


def write_imagej_rois(result: SegmentedPlane, path: Path, view: object, progress: Progress) -> None:
    """A ZIP file for ImageJ's ROI Manager. An object in a volume has a ROI on each of its planes."""
    layout, is_stack = Layout.of(result.image.info), result.image.planes > 1
    frames, places = layout.places()
    with atomic_path(path) as scratch, ZipFile(scratch, "w") as archive:
        # ImageJ names a ROI after its entry, and a fixed date makes equal results equal files.
        def add(roi: ImagejRoi) -> None:
            archive.writestr(ZipInfo(f"{roi.name}.roi"), roi.tobytes(), ZIP_DEFLATED, 1)

        for index, drawn in enumerate(result.document.rois, 1):
            name = "".join(each if each.isalnum() and each <= "\uffff" else "_" for each in drawn.name)
            roi = ImagejRoi.frompoints(roi_polygon(drawn), name=f"region_{index}_{name}")
            roi.roitype = ROI_TYPE.POLYGON
            add(roi)
        for number, object_id, plane, polygons in _outlines(result, progress):
            roi = _imagej_roi([ring for polygon in polygons for ring in polygon])
            roi.name = f"{number:02}-{object_id:05}" + f"-{plane:04}" * is_stack
            roi.stroke_color = bytes((255, *result.model.classes[number - 1].rgb))
            if (is_stack and result.image.info.channels > 1 and not result.image.info.is_srgb) or (
                layout.is_volume and layout.axes
            ):
                roi.z_position, roi.t_position = int(places[plane]) + 1, int(frames[plane]) + 1
            elif is_stack:
                roi.position = plane + 1
            add(roi)


def write_geojson(result: SegmentedPlane, path: Path, view: object, progress: Progress) -> None:
    """QuPath's form: objects are detections with their class and measures, and regions are annotations."""
    frames, places = Layout.of(result.image.info).places()
    measured = {}
    for number, report in in_turn(counted_classes(result), portion(progress, 0, 0.5)):
        columns = measures(class_objects(result, number, report), Voxel.of(result).unit).values()
        measured[number] = [each.heading for each in columns], np.transpose([each.values for each in columns])
    classifications = [
        {"name": _text(name), "color": style.rgb}
        for name, style in zip(result.model.names, result.model.classes, strict=True)
    ]

    def features() -> Iterator[dict[str, Any]]:
        for roi in result.document.rois:
            yield _feature([[roi_polygon(roi)]], {"objectType": "annotation", "name": _text(roi.name)})
        for number, object_id, plane, polygons in _outlines(result, portion(progress, 0.5, 1)):
            headings, table = measured[number]
            row = [float(f"{each:.6g}") for each in table[object_id - 1].tolist()]
            values = dict(zip(headings, row, strict=True))
            properties = {"objectType": "detection", "name": str(object_id), "measurements": values}
            feature = _feature(polygons, properties | {"classification": classifications[number - 1]})
            if result.image.planes > 1:
                feature["geometry"]["plane"] = {"c": -1, "z": int(places[plane]), "t": int(frames[plane])}
            yield feature

    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(b'{"type": "FeatureCollection", "features": [')
        for index, feature in enumerate(features()):
            file.write((b",\n" if index else b"\n") + msgspec.json.encode(feature))
        file.write(b"\n]}\n")


def _outlines(result: SegmentedPlane, progress: Progress) -> Iterator[_Outline]:
    for number, report in in_turn(counted_classes(result), progress):
        runs = find_objects(result, number, progress=portion(report, 0, 0.5)).runs
        for plane in range(result.image.planes):
            for object_id, polygons in outlines(runs, plane):
                report(0.5 + 0.5 * (plane + object_id / runs.count) / result.image.planes)
                yield _Outline(number, object_id, plane, polygons)


def _imagej_roi(rings: Sequence[np.ndarray]) -> ImagejRoi:
    """A traced outline, or a composite shape where there are holes or several parts."""
    corners = np.concatenate(rings)
    roi = ImagejRoi.frompoints(corners, name="")
    roi.roitype, (roi.right, roi.bottom) = ROI_TYPE.TRACED, corners.max(axis=0).tolist()
    if len(rings) == 1:
        return roi
    steps, ends = np.full((len(corners), 3), _LINE_TO, np.float32), np.cumsum([len(ring) for ring in rings])
    steps[:, 1:], steps[0, 0], steps[ends[:-1], 0] = corners, _MOVE_TO, _MOVE_TO
    shape = ImagejRoi(roitype=ROI_TYPE.RECT, left=roi.left, top=roi.top, right=roi.right, bottom=roi.bottom)
    shape.multi_coordinates = np.insert(steps.ravel(), 3 * ends, _CLOSE)
    shape.shape_roi_size = len(shape.multi_coordinates)
    return shape


def _feature(polygons: list[Polygon], properties: dict[str, Any]) -> dict[str, Any]:
    closed = [[[*ring, ring[0]] for ring in map(np.ndarray.tolist, polygon)] for polygon in polygons]
    kind, coordinates = ("Polygon", closed[0]) if len(closed) == 1 else ("MultiPolygon", closed)
    return {
        "type": "Feature",
        "geometry": {"type": kind, "coordinates": coordinates},
        "properties": properties,
    }


def _text(typed: str) -> str:
    return typed.encode(errors="backslashreplace").decode()
