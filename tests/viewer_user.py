"""Works the viewer as a person does: by the mouse, the keys and what is on the screen."""

import time
from html import unescape

import numpy as np
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QImage, QWheelEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QDialogButtonBox, QLineEdit

from isofront.viewer import dialogs
from isofront.viewer.classes import NAME

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN, CTRL, SHIFT = (getattr(Qt.KeyboardModifier, f"{name}Modifier") for name in ("No", "Control", "Shift"))
PATIENCE_S = 300


class User:
    def __init__(self, viewer, panel, monkeypatch):
        self.viewer, self.panel, self._patch = viewer, panel, monkeypatch
        self.questions = []
        self.agrees = True
        monkeypatch.setattr(dialogs, "confirm", lambda _, text: self.questions.append(text) or self.agrees)

    @property
    def document(self):
        return self.panel.editor.document

    @property
    def result(self):
        return self.document.result

    @property
    def state(self):
        return self.panel.editor.state

    @property
    def views(self):
        return self.panel.editor.display.views

    @property
    def alert(self):
        return unescape(self.panel.alert.text())

    def view(self, name):
        return next(view for view in self.views.slices if view.plane.name == name)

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
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait()

    def key(self, key, modifier=PLAIN):
        window = self.panel.window()
        window.activateWindow()
        self.wait(until=window.isActiveWindow)
        QTest.keyClick(QApplication.focusWidget() or window, key, modifier)
        self.wait()

    def undo(self):
        self.key("z", CTRL)

    def open(self, *paths, item=None):
        self.answer("ask_for_files", list(paths))
        self.answer("ask_for_folder", paths[0])
        item = item or ("DICOM" if paths[0].is_dir() else "Scan")
        next(each for each in self.panel.open_menu.actions() if each.text().startswith(item)).trigger()
        self.wait()

    def save(self, folder, *exports):
        """Fill in the real dialog, and give the exports that it offered."""
        offered = []

        def fill_in(dialog):
            offered.extend(name for name, box in dialog.exports.items() if box.isEnabled())
            dialog.folder.clear()
            QTest.keyClicks(dialog.folder, str(folder))
            for name in exports:
                dialog.exports[name].setChecked(True)
            dialog.buttons.button(QDialogButtonBox.StandardButton.Save).click()
            return dialog.result()

        self._patch.setattr(dialogs.SaveDialog, "exec", fill_in)
        self.press(self.panel.save_button)
        return offered

    def choose(self, box, title):
        box.setCurrentText(title)
        box.activated.emit(box.currentIndex())
        box.textActivated.emit(title)
        self.wait()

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

    def choose_object(self, row):
        table = self.panel.objects
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.rows.index(row, 0)).center())
        self.wait()

    def objects(self):
        """The table of objects as it reads, a row a dictionary."""
        rows = self.panel.objects.rows
        headings = [rows.headerData(each, Qt.Orientation.Horizontal) for each in range(rows.columnCount())]
        return [
            {heading: rows.index(row, column).data() for column, heading in enumerate(headings)}
            for row in range(rows.rowCount())
        ]

    def draw(self, plane, *places, button=LEFT, modifier=PLAIN, wait=True):
        """Step to the slice of the first place, and drag through them all. They are stored voxel indices."""
        view = self.view(plane)
        if view.plane.through is not None:
            self.views.sliders[self.views.slices.index(view)].setValue(round(places[0][view.plane.through]))
        view.setFocus()
        first, *rest = (view.point_of(place).toPoint() for place in places)
        QTest.mousePress(view, button, modifier, first)
        for point in rest:
            QTest.mouseMove(view, point)
        QTest.mouseRelease(view, button, modifier, (rest or [first])[-1])
        if wait:
            self.wait()

    def point_at(self, plane, place):
        """What the status bar says of a place."""
        view = self.view(plane)
        view.setFocus()
        self.draw(plane, place, button=Qt.MouseButton.MiddleButton)
        return self.panel.window().statusBar().currentMessage()

    def turn_wheel(self, plane, place, notches, modifier=PLAIN):
        view, phase = self.view(plane), Qt.ScrollPhase.NoScrollPhase
        at, turn = view.point_of(place), QPoint(0, 120 * notches)
        event = QWheelEvent(at, QPointF(), QPoint(), turn, Qt.MouseButton.NoButton, modifier, phase, False)
        QApplication.sendEvent(view, event)
        self.wait()

    def sees(self, plane):
        """A view as RGB. "3D" is napari's canvas."""
        self.wait()
        if plane == "3D":
            return self.viewer.screenshot(flash=False)[..., :3].astype(int)
        picture = self.view(plane).grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(picture.constBits()).reshape(picture.height(), -1, 4)[..., :3].astype(int)

    def colour_at(self, plane, place):
        point = self.view(plane).point_of(place).toPoint()
        return self.sees(plane)[point.y(), point.x()]


def blob(found):
    """The centre as (x, y), and the width and height, of the largest patch of true pixels."""
    from scipy import ndimage

    patches, _ = ndimage.label(ndimage.binary_closing(found, iterations=2))
    pixels = np.argwhere(patches == np.bincount(patches[patches > 0]).argmax())[:, ::-1]
    return pixels.mean(0), np.ptp(pixels, axis=0)
