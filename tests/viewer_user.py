"""Works the viewer as a person does: by the mouse, the keys and what is on the screen."""

import time
from html import unescape

import numpy as np
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLineEdit

from isofront.viewer import dialogs
from isofront.viewer.classes import NAME

LEFT = Qt.MouseButton.LeftButton
PATIENCE_S = 300


class User:
    def __init__(self, viewer, panel, monkeypatch):
        self.viewer, self.panel, self._patch = viewer, panel, monkeypatch
        self.canvas = viewer.window._qt_viewer.canvas.native
        self.answer("confirm", True)

    @property
    def document(self):
        return self.panel.editor.document

    @property
    def alert(self):
        return unescape(self.panel.alert.text())

    def answer(self, dialog, value):
        self._patch.setattr(dialogs, dialog, lambda *_: value)

    def wait(self, until=None):
        deadline = time.monotonic() + PATIENCE_S
        QApplication.processEvents()
        while not (until() if until else not self.panel.busy):
            assert time.monotonic() < deadline, "The window never got there."
            time.sleep(0.005)
            QApplication.processEvents()
        QApplication.processEvents()

    def press(self, button, *, wait=True):
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT)
        if wait:
            self.wait()

    def open(self, path, item=None):
        self.answer("ask_for_files", [path])
        self.answer("ask_for_folder", path)
        item = item or ("DICOM" if path.is_dir() else "Scan")
        next(each for each in self.panel.open_menu.actions() if each.text().startswith(item)).trigger()
        self.wait()

    def save(self, folder):
        self.answer("ask_for_folder", folder)
        self.press(self.panel.save_button)

    def face(self, name):
        self.press(next(button for button in self.panel.planes.buttons() if button.text() == name))

    def show(self, title):
        self.panel.overlay.setCurrentText(title)
        self.panel.overlay.activated.emit(self.panel.overlay.currentIndex())

    def choose_class(self, row, name=None):
        table = self.panel.classes
        place = table.visualItemRect(table.item(row, NAME)).center()
        QTest.mouseClick(table.viewport(), LEFT, pos=place)
        if name is not None:
            QTest.mouseDClick(table.viewport(), LEFT, pos=place)
            editor = [each for each in table.findChildren(QLineEdit) if each.isVisible()][-1]
            QTest.keyClicks(editor, name)
            QTest.keyClick(editor, Qt.Key.Key_Return)
        self.wait()

    def stroke(self, points):
        """Drag through (x, y) pixels of the canvas."""
        first, *rest = (QPoint(round(x), round(y)) for x, y in points)
        QTest.mousePress(self.canvas, LEFT, pos=first)
        for point in rest:
            QTest.mouseMove(self.canvas, point)
            QTest.qWait(20)  # napari merges moves that come faster.
        QTest.mouseRelease(self.canvas, LEFT, pos=(rest or [first])[-1])
        self.wait()

    def sees(self):
        """The canvas as RGB."""
        self.wait()
        return self.viewer.screenshot(flash=False)[..., :3].astype(int)

    def labels_on_screen(self):
        """The top, bottom, left and right letters, and the slice's title."""
        *sides, title = (label.text for label in self.panel.editor.display.compass.labels)
        return "".join(sides), title


def blob(found):
    """The centre as (x, y), and the width and height, of the largest patch of true pixels."""
    from scipy import ndimage

    patches, _ = ndimage.label(found)
    pixels = np.argwhere(patches == np.bincount(patches[found]).argmax())[:, ::-1]
    return pixels.mean(0), np.ptp(pixels, axis=0)
