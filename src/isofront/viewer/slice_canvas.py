"""One plane's picture: where the slice lies on the screen, and what is painted there."""

import logging

import numpy as np
from qtpy.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPixmap, QResizeEvent, QTransform
from qtpy.QtWidgets import QSizePolicy, QWidget

from isofront.arrays import Array
from isofront.report.planes import Plane
from isofront.viewer import drawing
from isofront.viewer.view_state import ViewState

CROSSHAIR = QColor(110, 220, 255, 130)
CROSSHAIR_GAP = 14
_ALIGN = Qt.AlignmentFlag
_SIDES = (
    _ALIGN.AlignTop | _ALIGN.AlignHCenter,
    _ALIGN.AlignBottom | _ALIGN.AlignHCenter,
    _ALIGN.AlignLeft | _ALIGN.AlignVCenter,
    _ALIGN.AlignRight | _ALIGN.AlignVCenter,
)


class SliceCanvas(QWidget):
    """Qt paints it without OpenGL. The picture is kept, so that moving the mouse costs next to nothing."""

    def __init__(self, state: ViewState, plane: Plane) -> None:
        super().__init__()
        self.state, self.plane, self._flat = state, plane, [plane.across, plane.down]
        # From a step along the two stored axes to mm right and down. A tilted gantry makes it a shear.
        self._to_mm = plane.pixel_axes(state.image) * plane.steps[::-1]
        self._middle = (np.array(state.image.shape)[self._flat] - 1) / 2
        self.centre = self._middle.copy()
        self._picture: tuple[tuple[object, ...], QPixmap] | None = None
        self._slices: tuple[tuple[object, ...], list[Array]] | None = None
        self._paths: tuple[tuple[object, ...], dict[int | None, QPainterPath]] | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(QSize(120, 100))
        state.changed.connect(self._repaint_all)
        state.windowed.connect(self._repaint_all)
        state.moved.connect(self._follow_crosshair)

    @property
    def index(self) -> int:
        return 0 if self.plane.through is None else self.state.crosshair[self.plane.through]

    @property
    def title(self) -> str:
        return "" if self.plane.through is None else self.plane.title(self.index, self.state.image)

    @property
    def is_painted(self) -> bool:
        """Whether the latest change to what it shows has been drawn."""
        return self._picture is not None

    @property
    def pixels_per_mm(self) -> float:
        extent = np.abs(self._to_mm) @ (2 * self._middle + 1)
        return float(self.state.zoom * np.min(np.array([self.width(), self.height()]) / extent))

    def to_screen(self) -> QTransform:
        matrix = self._to_mm * self.pixels_per_mm
        shift = np.array([self.width(), self.height()]) / 2 - matrix @ self.centre
        return QTransform(*matrix.T.ravel().tolist(), *shift.tolist())

    def point_of(self, position: Array | tuple[float, ...]) -> QPointF:
        """Where on the widget a place in the image lies."""
        return self.to_screen().map(QPointF(*np.array(position, float)[self._flat].tolist()))

    def position_of(self, point: QPointF) -> Array:
        """The place in the image, on this slice, under a point of the widget."""
        position, flat = np.array(self.state.crosshair, float), self.to_screen().inverted()[0].map(point)
        position[self._flat] = flat.x(), flat.y()
        return position

    def pan(self, shift: QPointF) -> None:
        self.centre = self.centre - np.linalg.solve(self._to_mm * self.pixels_per_mm, [shift.x(), shift.y()])
        self.update()

    def centre_on_crosshair(self) -> None:
        """As far as the zoom calls for it: a slice that fits the view stays in its middle."""
        reach = self._middle * max(1 - 1 / self.state.zoom, 0)
        self.centre = np.clip(
            np.array(self.state.crosshair)[self._flat], self._middle - reach, self._middle + reach
        )
        self.update()

    def resizeEvent(self, _: QResizeEvent) -> None:  # noqa: N802
        self._repaint_all()

    def paintEvent(self, _: QPaintEvent) -> None:  # noqa: N802
        try:
            self._paint()
        except Exception:  # PySide can crash after an error in this handler, and unsaved work would be lost.
            logging.getLogger("isofront").exception("A slice could not be drawn.")

    def _paint(self) -> None:
        key = self.index, self.state.zoom, *self.centre
        if self._picture is None or self._picture[0] != key:
            self._picture = key, self._paint_slice()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture[1])
            if not self.state.overlays_hidden:
                self._paint_crosshair(painter)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_foreground(painter)

    def paint_foreground(self, painter: QPainter) -> None:
        """What changes with every move of the mouse."""

    def _repaint_all(self) -> None:
        self._picture = None
        self.update()

    def _follow_crosshair(self) -> None:
        if not self.rect().contains(self.point_of(self.state.crosshair).toPoint()):
            self.centre_on_crosshair()
        self.update()

    def _paint_slice(self) -> QPixmap:
        state, plane, index = self.state, self.plane, self.index
        images = [each for each in (state.grey, state.colour) if each is not None]
        if self._slices is None or self._slices[0] != (index, *images):
            self._slices = (
                (index, *images),
                [each.slice_at(plane, index, state.image.shape) for each in images],
            )
        picture = QPixmap(self.size() * self.devicePixelRatio())
        picture.setDevicePixelRatio(self.devicePixelRatio())
        picture.fill(QColor("black"))
        with QPainter(picture) as painter:
            painter.setTransform(self.to_screen())
            drawing.draw_images(painter, state, plane, self._slices[1], QRectF(self.rect()))
            if not state.overlays_hidden:
                if self._paths is None or self._paths[0] != (index, state.classes):
                    self._paths = (index, state.classes), drawing.outline_paths(state, plane, index)
                drawing.draw_result(painter, state, plane, index, self._paths[1])
                drawing.draw_prompts(painter, state, plane, index)
            painter.resetTransform()
            painter.setFont(self.font())
            self._paint_labels(painter, QRectF(self.rect()).adjusted(6, 4, -6, -6))
        return picture

    def _paint_labels(self, painter: QPainter, area: QRectF) -> None:
        state = self.state
        for alignment, letter in zip(_SIDES, self.plane.sides, strict=False):
            drawing.draw_text(painter, area, alignment, letter)
        drawing.draw_text(
            painter,
            area.adjusted(0, 0, -area.width() / 2 - 8, 0),
            _ALIGN.AlignTop | _ALIGN.AlignLeft,
            self.title,
        )
        if state.image.calibrated:
            drawing.draw_scale_bar(painter, area, self.pixels_per_mm)
        if state.heat_map is not None:
            drawing.draw_colour_bar(painter, area, "0", "1")
        elif state.colour is not None:
            low, high = state.colour.window
            drawing.draw_colour_bar(painter, area, f"{low:.3g}", f"{high:.3g} {state.colour.unit}")

    def _paint_crosshair(self, painter: QPainter) -> None:
        if self.plane.through is not None:
            at, far = self.point_of(self.state.crosshair), self.width() + self.height()
            painter.setPen(CROSSHAIR)
            for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(QLineF(at + way * CROSSHAIR_GAP, at + way * far))
        ring = self.state.ring
        if ring is not None and (self.plane.through is None or ring[self.plane.through] == self.index):
            painter.setPen(drawing.pen(QColor("white"), 2))
            painter.drawEllipse(self.point_of(ring), CROSSHAIR_GAP, CROSSHAIR_GAP)
