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


def draw_images(
    painter: QPainter, state: ViewState, plane: Plane, slices: list[Array], screen: QRectF
) -> None:
    """`slices` are those of the grey image and of any coloured one. `screen` is the view, in its pixels."""
    seen = painter.transform().inverted()[0].mapRect(screen)
    shape = state.image.shape[plane.down], state.image.shape[plane.across]
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    for place, (image, values) in enumerate(zip((state.grey, state.colour), slices, strict=False)):
        part, area = _part_in_view(values, shape, seen, screen.width())
        if image is not None and part.size:
            levels = image.levels(part)
            draw_pixels(painter, _in_heat_colours(levels) if place else levels, area)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)


def outline_paths(state: ViewState, plane: Plane, index: int) -> dict[int | None, QPainterPath]:
    """By class, with the mask's under None."""
    loops: dict[int | None, list[Array]] = {}
    if state.mask is not None:
        loops[None] = loops_of(flat_slice(state.mask, plane, index) - 0.5)
    if state.classes is not None:
        loops.update(state.classes.loops(plane, index).items())
    return {number: _path_of(each) for number, each in loops.items()}


def draw_result(
    painter: QPainter, state: ViewState, plane: Plane, index: int, paths: dict[int | None, QPainterPath]
) -> None:
    if state.heat_map is not None and (within := index_within(state.heat_map[1], plane, index)) is not None:
        values, box = state.heat_map
        levels = np.rint(255 * np.clip(flat_slice(values, plane, within), 0, 1)).astype(np.uint8)
        _draw_at(painter, _in_heat_colours(levels), (box[plane.across].start, box[plane.down].start))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for number, path in paths.items():
        if number is None:
            painter.strokePath(path, pen(QColor(255, 255, 255, 90), 1))
            continue
        colour = state.colours.get(number, SURROUNDINGS)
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
    for label, voxel in state.clicks:
        if plane.through is None or voxel[plane.through] == index:
            for colour, width in ((QColor("white"), 9), (QColor(*state.colours[label]), 6)):
                painter.setPen(pen(colour, width))
                painter.drawPoint(QPointF(voxel[plane.across], voxel[plane.down]))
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
    """White on a dark patch, so that it reads on bone as on air."""
    flags = int(alignment) | int(Qt.TextFlag.TextWordWrap)
    if text:
        painter.fillRect(painter.boundingRect(area, flags, text).adjusted(-2, 0, 2, 0), QColor(0, 0, 0, 150))
        painter.setPen(QColor("white"))
        painter.drawText(area, flags, text)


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


def _part_in_view(values: Array, shape: tuple[int, int], seen: QRectF, pixels: float) -> tuple[Array, QRectF]:
    """The samples that are in view, thinned to about two a screen pixel, and the area that they cover."""
    sizes = np.divide(shape, values.shape[:2])
    step = max(int(seen.width() / sizes[1] / pixels / 2), 1)
    ends = (np.array([[seen.top(), seen.left()], [seen.bottom(), seen.right()]]) + 0.5) / sizes
    first, last = np.clip(np.floor(ends) + np.array([[-1], [2]]) * step, 0, values.shape[:2]).astype(int)
    part = values[first[0] : last[0] : step, first[1] : last[1] : step]
    (top, left), (height, width) = (first - (step - 1) / 2) * sizes - 0.5, sizes * step * part.shape[:2]
    return part, QRectF(left, top, width, height)


def _in_heat_colours(levels: Array) -> Array:
    return np.asarray(heat_colours().take(levels, axis=0))


def _path_of(loops: list[Array]) -> QPainterPath:
    path = QPainterPath()
    for loop in loops:
        path.addPolygon(polygon(loop))
    return path


def _draw_at(painter: QPainter, pixels: Array, corner: tuple[int, int]) -> None:
    draw_pixels(painter, pixels, QRectF(corner[0] - 0.5, corner[1] - 0.5, pixels.shape[1], pixels.shape[0]))
