"""Small pictures of a result, to choose a setting by."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage

from fcm_seg.display.panes import View, render_panes
from fcm_seg.segmentation.result import Segmentation

from ..panes.pictures import as_qimage


def thumbnail(
    result: Segmentation,
    view: View,
    size: QSize,
    fitting: Qt.AspectRatioMode = Qt.AspectRatioMode.KeepAspectRatio,
) -> QImage:
    info = result.image.info
    step = max(1, min(info.width // size.width(), info.height // size.height()) // 2)
    picture = as_qimage(render_panes(result, None, step, view, (), preview=True).segmentation)
    return picture.scaled(size, fitting, Qt.TransformationMode.SmoothTransformation)
