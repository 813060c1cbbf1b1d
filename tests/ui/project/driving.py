from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from tests.ui.driving import LEFT, PLAIN


def shown(app):
    return app.settle().session.result.image.info.path.stem


def shares(app, number=1):
    """A class's fraction in each image, as the review has it; None for a failure."""
    results = app.settle().window.results
    outcomes = map(results.outcome, range(len(results.entries)))
    return [round(each.classes[number - 1].fraction, 2) if each.classes else None for each in outcomes]


def column(app, number=0):
    listing = app.settle().window.review.listing
    return [listing.index(row, number).data() for row in range(listing.rowCount())]


def drop(app, *paths):
    data = QMimeData()
    data.setUrls(list(map(QUrl.fromLocalFile, paths)))
    app.window.dropEvent(QDropEvent(QPointF(600, 300), Qt.CopyAction, data, LEFT, PLAIN))
    return app.settle()


def stroke(app, key, x):
    app.press(key)
    app.drag((x, 20), (x, 40))
    return app.settle()
