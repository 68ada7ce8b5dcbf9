"""A slice that answers the mouse: the left button is the tool, the right the window, the middle pans."""

from typing import Literal

import numpy as np
from qtpy.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QEnterEvent, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from isofront.arrays import Array
from isofront.palette import SURROUNDINGS
from isofront.report.planes import Plane
from isofront.viewer import drawing
from isofront.viewer.slice_canvas import SliceCanvas
from isofront.viewer.tools import Gesture, Tool
from isofront.viewer.view_state import ViewState

NOTCH = 120
ZOOM_PER_NOTCH = 1.2
ZOOM_RANGE = 0.5, 64.0
DRAG_PIXELS = 400  # A drag of this length is a whole unit of `ShownImage.drag_window`.
_BUTTON, _MODIFIER = Qt.MouseButton, Qt.KeyboardModifier


class SliceView(SliceCanvas):
    drawn = Signal(object)
    pointed = Signal(str)
    zoomed = Signal()

    def __init__(self, state: ViewState, plane: Plane, *, shows_banner: bool) -> None:
        super().__init__(state, plane)
        self._shows_banner = shows_banner
        self._drag: Literal["tool", "crosshair", "window", "pan"] | None = None
        self._path: list[Array] = []
        self._pointer: QPointF | None = None
        self._space_held, self._negative, self._turned = False, False, 0
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.WheelFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def step(self, slices: int) -> None:
        if self.plane.through is not None and self._drag != "tool":
            position = np.array(self.state.crosshair)
            position[self.plane.through] += slices
            self.state.go_to(position)
            self._report()

    def enterEvent(self, _: QEnterEvent) -> None:  # noqa: N802
        """It takes the keys, unless the user may be typing in a field."""
        field = QApplication.focusWidget()
        if not isinstance(field, QLineEdit | QAbstractSpinBox) or field.visibleRegion().isEmpty():
            self.setFocus()

    def leaveEvent(self, _: QEvent) -> None:  # noqa: N802
        if self._drag is None:
            self._pointer = None
            self.update()

    def focusOutEvent(self, _: QFocusEvent) -> None:  # noqa: N802
        self._space_held = False

    def keyPressEvent(self, event: QKeyEvent) -> None:  # noqa: N802
        if event.key() == Qt.Key.Key_Space:
            self._space_held = True
        elif event.key() == Qt.Key.Key_Escape:
            self._drag = None
            self.update()
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:  # noqa: N802
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_held = False

    def wheelEvent(self, event: QWheelEvent) -> None:  # noqa: N802
        if self.plane.through is None or event.modifiers() & _MODIFIER.ControlModifier:
            under = self.position_of(event.position())
            zoom = self.state.zoom * ZOOM_PER_NOTCH ** (event.angleDelta().y() / NOTCH)
            self.state.zoom = float(np.clip(zoom, *ZOOM_RANGE))
            self.pan(event.position() - self.point_of(under))
            self.zoomed.emit()
        else:
            # A touchpad turns by a part of a notch at a time.
            self._turned += event.angleDelta().y()
            self.step(notches := int(self._turned / NOTCH))
            self._turned -= notches * NOTCH

    def mousePressEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        self._pointer = event.position()
        self._negative = bool(event.modifiers() & _MODIFIER.ControlModifier)
        if event.button() == _BUTTON.RightButton:
            self._drag = "window"
        elif event.button() != _BUTTON.LeftButton or self._space_held:
            self._drag = "pan"
        elif event.modifiers() & _MODIFIER.ShiftModifier or self.state.tool is Tool.NAVIGATE:
            self._drag = "crosshair"
        else:
            self._drag, self._path = "tool", []
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        state, point = self.state, event.position()
        shift, self._pointer = point - (point if self._pointer is None else self._pointer), point
        if self._drag == "tool":
            self._path.append(self.position_of(point))
        elif self._drag == "crosshair":
            state.go_to(self.position_of(point))
        elif self._drag == "pan":
            self.pan(shift)
        elif self._drag == "window" and not shift.isNull():
            image = state.colour if self._negative and state.colour is not None else state.grey
            image.drag_window(shift.x() / DRAG_PIXELS, shift.y() / DRAG_PIXELS)
            state.windowed.emit()
        self._report()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:  # noqa: N802
        if event.position() != self._pointer:
            self.mouseMoveEvent(event)
        drag, self._drag = self._drag, None
        if drag == "tool":
            path = np.array(self._path).round(2)
            self.drawn.emit(
                Gesture(self.state.tool, path, self.plane.through, self.state.brush_radius, self._negative)
            )
        self.update()

    def paint_foreground(self, painter: QPainter) -> None:
        state, area = self.state, QRectF(self.rect())
        radius = state.brush_radius * self.pixels_per_mm
        if self._drag == "tool":
            self._paint_gesture(painter, radius)
        elif self._shows_banner and state.banner:
            band = area.adjusted(20, area.height() - 70, -20, -28)
            drawing.draw_text(painter, band, Qt.AlignmentFlag.AlignCenter, state.banner)
        if self._pointer is not None and state.tool.shape == "stroke":
            painter.setPen(drawing.pen(QColor("white"), 1))
            painter.drawEllipse(self._pointer, radius, radius)

    def _paint_gesture(self, painter: QPainter, radius: float) -> None:
        state, shape = self.state, self.state.tool.shape
        removes = self._negative or state.tool in (Tool.REMOVE, Tool.ERASE, Tool.CUT)
        colour = QColor(*(SURROUNDINGS if removes else state.colours.get(state.label, SURROUNDINGS)))
        line = self.to_screen().map(drawing.polygon(np.array(self._path)[:, self._flat]))
        painter.setPen(drawing.pen(colour, 2))
        if shape == "stroke":
            colour.setAlpha(170)
            painter.setPen(drawing.pen(colour, 2 * radius))
            painter.drawPolyline(line)
        elif shape == "loop":
            painter.drawPolygon(line)
        elif shape == "box":
            painter.drawRect(QRectF(line.first(), line.last()))
        elif shape == "line":
            painter.drawLine(line.first(), line.last())
            length = np.linalg.norm(self._to_mm @ (self._path[-1] - self._path[0])[self._flat])
            text = f"{length:.1f} {'mm' if state.image.calibrated else 'pixels'}"
            beside = QRectF(line.last().x() + 12, line.last().y() - 24, 140, 20)
            drawing.draw_text(painter, beside, Qt.AlignmentFlag.AlignLeft, text)

    def _report(self) -> None:
        if self._pointer is not None:
            self.pointed.emit(self.state.describe(self.position_of(self._pointer), self.plane))
