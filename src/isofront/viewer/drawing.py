"""Painting one slice with Qt. The painter's units are voxel indices along `plane.across` and `plane.down`."""

import math
from functools import cache

import numpy as np
from matplotlib import colormaps
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, QPolygonF

from isofront.arrays import Array
from isofront.palette import SURROUNDINGS
from isofront.report.planes import Plane
from isofront.viewer.contrast import flat_slice
from isofront.viewer.overlay import index_within, loops_of, seed_picture
from isofront.viewer.view_state import ViewState

TINT_ALPHA = 45
_FORMATS = {
    (): QImage.Format.Format_Grayscale8,
    (3,): QImage.Format.Format_RGB888,
    (4,): QImage.Format.Format_RGBA8888,
}


@cache
def heat_colours() -> Array:
    """(256, 4) RGBA. The lowest values are clear, so that the image underneath shows."""
    levels = np.linspace(0, 1, 256)
    colours = colormaps["inferno"](0.15 + 0.85 * levels)
    colours[:, 3] = 0.75 * np.minimum(2.5 * levels, 1)
    return np.asarray(np.rint(255 * colours).astype(np.uint8))


def draw_images(painter: QPainter, state: ViewState, plane: Plane, slices: list[Array]) -> None:
    """`slices` are those of the grey image and of any coloured one."""
    whole = QRectF(-0.5, -0.5, state.image.shape[plane.across], state.image.shape[plane.down])
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    draw_pixels(painter, state.grey.levels(slices[0]), whole)
    if state.colour is not None:
        draw_pixels(painter, heat_colours()[state.colour.levels(slices[1])], whole)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)


def draw_result(painter: QPainter, state: ViewState, plane: Plane, index: int) -> None:
    if state.heat_map is not None and (within := index_within(state.heat_map[1], plane, index)) is not None:
        values, box = state.heat_map
        levels = np.rint(255 * np.clip(flat_slice(values, plane, within), 0, 1)).astype(np.uint8)
        _draw_at(painter, heat_colours()[levels], (box[plane.across].start, box[plane.down].start))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if state.mask is not None:
        painter.strokePath(
            _path_of(loops_of(flat_slice(state.mask, plane, index) - 0.5)), pen(QColor(255, 255, 255, 90), 1)
        )
    for number, loops in ({} if state.classes is None else state.classes.loops(plane, index)).items():
        path, colour = _path_of(loops), state.colours.get(number, SURROUNDINGS)
        if state.filled and state.heat_map is None and state.colour is None:
            painter.fillPath(path, QColor(*colour, TINT_ALPHA))
        # Qt strokes a line of one pixel many times more quickly, which counts for the tissues of a brain.
        is_short = path.elementCount() < 1000
        if is_short:  # The dark edge sets it off from PET's hot colours, and from bone.
            painter.strokePath(path, pen(QColor(0, 0, 0, 170), 4))
        painter.strokePath(path, pen(QColor(*colour), 2 if is_short else 1))


def draw_prompts(painter: QPainter, state: ViewState, plane: Plane, index: int) -> None:
    prompts, flat = state.prompts, [plane.across, plane.down]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if (seeds := seed_picture(prompts.voxels, prompts.numbers, plane, index, state.colours)) is not None:
        _draw_at(painter, *seeds)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for span in prompts.spans:
        ends = np.array(span.ends)
        if (
            plane.through is not None
            and not ends[:, plane.through].min() - 0.5 <= index <= ends[:, plane.through].max() + 0.5
        ):
            continue
        line = pen(QColor(*state.colours[span.label]), 1.5)
        if span.kind == "box":
            line.setStyle(Qt.PenStyle.DashLine)
            painter.setPen(line)
            painter.drawRect(QRectF(QPointF(*ends[0, flat] - 0.5), QPointF(*ends[1, flat] + 0.5)))
        elif plane.through is None or np.ptp(ends[:, plane.through]) < 1:
            painter.setPen(line)
            painter.drawPolyline(polygon(ends[:, flat]))
            painter.setPen(pen(line.color(), 6))
            painter.drawPoints(polygon(ends[:, flat]))


def draw_scale_bar(painter: QPainter, area: QRectF, pixels_per_mm: float) -> None:
    """A round length in the lower right corner, in the screen's pixels."""
    most = area.width() / 5 / pixels_per_mm
    power = 10.0 ** math.floor(math.log10(most))
    length = max(step * power for step in (1, 2, 5) if step * power <= most * 1.0001)
    end = area.bottomRight()
    painter.setPen(pen(QColor("white"), 2))
    painter.drawLine(end, end - QPointF(length * pixels_per_mm, 0))
    text = f"{length:g} mm" if length >= 1 else f"{1000 * length:g} µm"
    draw_text(
        painter, area.adjusted(0, 0, 0, -3), Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, text
    )


def draw_colour_bar(painter: QPainter, area: QRectF, low: str, high: str) -> None:
    """The key to `heat_colours`, in the upper right corner."""
    bar = QRectF(area.right() - 8, area.top(), 8, min(area.height() / 3, 110))
    painter.fillRect(bar, QColor("black"))
    draw_pixels(painter, heat_colours()[::-1, None], bar)
    beside = QRectF(area.left(), bar.top(), area.width() - 12, bar.height())
    draw_text(painter, beside, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight, high)
    draw_text(painter, beside, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, low)


def draw_text(painter: QPainter, area: QRectF, alignment: Qt.AlignmentFlag, text: str) -> None:
    """White with a shadow, so that it reads on bone as on air."""
    for colour, shift in (("black", 1), ("white", 0)):
        painter.setPen(QColor(colour))
        painter.drawText(area.translated(shift, shift), int(alignment) | int(Qt.TextFlag.TextWordWrap), text)


def draw_pixels(painter: QPainter, pixels: Array, area: QRectF) -> None:
    """Grey, RGB or RGBA bytes, stretched over an area."""
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    painter.drawImage(area, QImage(pixels.data, width, height, pixels[0].nbytes, _FORMATS[pixels.shape[2:]]))


def pen(colour: QColor, width: float) -> QPen:
    """Its width is in the screen's pixels, whatever the zoom."""
    made = QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)
    made.setCosmetic(True)
    return made


def polygon(points: Array) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def _path_of(loops: list[Array]) -> QPainterPath:
    path = QPainterPath()
    for loop in loops:
        path.addPolygon(polygon(loop))
    return path


def _draw_at(painter: QPainter, pixels: Array, corner: tuple[int, int]) -> None:
    draw_pixels(painter, pixels, QRectF(corner[0] - 0.5, corner[1] - 0.5, pixels.shape[1], pixels.shape[0]))
