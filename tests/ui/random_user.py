"""A seeded user who tries every tool and command that the window has, so that new ones are tried too."""

import random
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from fcm_seg.ui import MainWindow, dialogs
from PIL import Image
from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from skimage import data

from tests.networks import hide_extra
from tests.ui.driving import Driver, bands

# These end the process, reach outside the test's folder, or take seconds.
SKIPPED = ("quit", "desktop_entry", "theme_", "sample_", "save_replay")
SETTINGS = ("clusters", "fuzziness", "position_weight", "smoothing")
OFTEN = ("undo", "undo", "redo", "save", "next_image", "next_class", "new_class")


class RandomUser:
    def __init__(self, seed, folder, monkeypatch):
        self.chance, self.folder, self.log = random.Random(seed), folder, []
        inputs = folder / "inputs"
        inputs.mkdir(exist_ok=True)
        stack = np.random.default_rng(0).integers(0, 4000, (5, 50, 70), np.uint16)
        tifffile.imwrite(inputs / "z.tif", stack)
        Image.fromarray(data.coins()[::2, ::2]).save(inputs / "coins.png")
        Image.fromarray(data.chelsea()[::2, ::2]).save(inputs / "cat.jpg")
        (inputs / "bad.png").write_text("no")
        bands(inputs / "a.png"), bands(inputs / "b.tif", 700, 1000), bands(inputs / "c.png", 16, 16)
        self.first, self.project = inputs / "a.png", folder / "work.fcmseg"
        self.files = [*sorted(inputs.iterdir()), self.project]
        self.discards = False  # answers every question with its last choice
        hide_extra(monkeypatch)
        choose, patch = self.chance.choice, monkeypatch.setattr
        patch(
            dialogs,
            "ask",
            lambda parent, question, answers: answers[-1] if self.discards else choose(answers),
        )
        patch(dialogs, "run", lambda dialog: dialog.deleteLater())
        patch(dialogs, "choose_folder", lambda *_: folder / f"out{choose(range(3))}")
        patch(dialogs, "choose_colour", lambda *_: choose(("#ff0000", "#123456", None)))
        patch(dialogs, "file_to_open", lambda *_: choose(self.files))
        patch(dialogs, "files_to_open", lambda *_: self.chance.sample(self.files[:-1], 2))
        patch(dialogs, "file_to_save", lambda _, __, name, ___: folder / f"work{Path(name).suffix}")

    def act(self, app):
        chance, window, roll = self.chance, app.window, self.chance.random()
        if roll < 0.05:
            window.open(self._noted(chance.choice(self.files)))
        elif roll < 0.13:
            app.find(self._noted(chance.choice(SETTINGS))).stepBy(chance.randint(-3, 4))
        elif roll < 0.45:
            window.commands[self._noted(chance.choice([*window.tools.all, "class_1", "class_2"]))].trigger()
            self._draw(app)
        elif roll < 0.6:
            window.commands[self._noted(chance.choice(OFTEN))].trigger()
        elif roll < 0.63:
            QTest.keyClick(window, Qt.Key.Key_Escape)
        else:
            named = [each for each in window.findChildren(QAction) if each.objectName() and each.isEnabled()]
            action = chance.choice([each for each in named if not each.objectName().startswith(SKIPPED)])
            self._noted(action.objectName())
            action.trigger()
        QTest.qWait(chance.choice((0, 0, 3, 20)))

    def _draw(self, app):
        chance, bounds = self.chance, app.window.viewport.bounds
        for _ in range(chance.randint(1, 2)):
            count = chance.choice((1, 3))
            places = [
                (chance.random() * bounds.width(), chance.random() * bounds.height()) for _ in range(count)
            ]
            app.drag(*places, canvas=app.board.leading)

    def _noted(self, what):
        self.log.append(str(what))
        return what


def act_until_killed(seed, folder):
    """Prints a line for each action, and saves or exports after many."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    user, app = (
        RandomUser(seed, folder, pytest.MonkeyPatch()),
        Driver(SimpleNamespace(wait=QTest.qWait), MainWindow()),
    )
    app.window.show()
    app.open(user.first).window.commands["save"].trigger()
    app.settle()
    while True:
        user.act(app)
        if user.chance.random() < 0.3:
            app.window.commands[user.chance.choice(("save", "export_masks"))].trigger()
        print(flush=True)


if __name__ == "__main__":
    application = QApplication([])
    act_until_killed(int(sys.argv[1]), Path(sys.argv[2]))
