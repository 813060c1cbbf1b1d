"""The installed product, away from the checkout: a photograph to masks, by command and in a real window."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from fcm_seg.ui import MainWindow
from fcm_seg.ui.files.samples import samples
from fcm_seg.ui.manual.pages import DOCS
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QTextBrowser
from skimage import data

import fcm_seg

assert Path(sys.prefix) in Path(fcm_seg.__file__).parents, "fcm_seg was not imported from the wheel"
Image.fromarray(data.astronaut()).save("photo.png")
command = Path(sys.executable).with_name("fcm-seg")
subprocess.run([command, "segment", "photo.png", "-o", "out", "--clusters", "4"], check=True)
masks = np.array([Image.open(path) for path in sorted(Path("out").glob("*/mask_*.png"))])
assert masks.shape == (4, 512, 512)
assert (masks.argmax(axis=0) + 1 == fcm_seg.segment(data.astronaut(), 4).labels).all()
assert command.with_name("fcm-seg-window").exists()
assert len(samples()) == 7

application = QApplication([])
window = MainWindow()
window.resultShown.connect(lambda: application.exit(0))
QTimer.singleShot(120_000, lambda: application.exit(1))
window.show()
window.open("photo.png")
assert application.exec() == 0, "the window showed no result"
window.commands["manual"].trigger()
assert "fuzzy c-means" in window.findChild(QTextBrowser, "manual_page").toPlainText()
assert {path.suffix for path in DOCS.rglob("*.*")} >= {".md", ".jpg"}
window.close()
print("The wheel segments a photograph by command and in the window.")
