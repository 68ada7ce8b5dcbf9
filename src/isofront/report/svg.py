"""Slices and charts as SVG."""

import math
from functools import cache

import numpy as np

from isofront.arrays import Array
from isofront.report.charts import Chart
from isofront.report.loops import Loops
from isofront.report.ticks import round_ticks

# Outlines are written in whole steps of a tenth of a pixel, which keeps them short.
SUBPIXELS = 10

CHART_SIZE = (520, 290)
PLOT_AREA = (62, 10, 508, 246)  # left, top, right, bottom


def outline_path(outline: Loops) -> str:
    """Path data in tenths of a pixel."""
    points = np.rint(outline.points * SUBPIXELS).astype(np.int32)
    moves = np.diff(points, axis=0, prepend=points[:1]).clip(-SUBPIXELS, SUBPIXELS) + SUBPIXELS
    words = _move_words()[moves[:, 0], moves[:, 1]]
    firsts = outline.starts[:-1]
    words[firsts] = [f"M{x} {y}l" for x, y in points[firsts].tolist()]
    return "".join(words.tolist())


@cache
def _move_words() -> Array:
    """The text of every move within one pixel: looking it up is far quicker than formatting each."""
    reach = range(-SUBPIXELS, SUBPIXELS + 1)
    return np.array([[f"{x: d}{y: d}" for y in reach] for x in reach], dtype=object)


class ChartLayout:
    """Where a chart's curves and ticks fall within `PLOT_AREA`."""

    size, area = CHART_SIZE, PLOT_AREA

    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        ticks = round_ticks(chart.x[0], chart.x[-1])
        if chart.x.dtype.kind == "i":
            ticks = [tick for tick in ticks if tick.is_integer()]
        self.x_ticks = list(zip(self._x(np.array(ticks)), ticks, strict=True))
        ticks = _decades(*chart.y_range) if chart.logarithmic else round_ticks(*chart.y_range)
        self.y_ticks = list(zip(self._y(np.array(ticks)), ticks, strict=True))

    def points(self, y: Array) -> str:
        """A curve's points, less those inside its level stretches, which are most of a narrow density."""
        points = np.column_stack([self._x(self._chart.x), self._y(y)])
        slopes = np.diff(points[:, 1], prepend=np.inf, append=np.inf) != 0
        return " ".join(f"{x},{y}" for x, y in points[slopes[:-1] | slopes[1:]].tolist())

    def _x(self, values: Array) -> Array:
        return _placed(values, self._chart.x[[0, -1]], self.area[0], self.area[2])

    def _y(self, values: Array) -> Array:
        ends = np.array(self._chart.y_range)
        if self._chart.logarithmic:
            values, ends = np.log(values.clip(*ends)), np.log(ends)
        return _placed(values, ends, self.area[3], self.area[1])


def _placed(values: Array, ends: Array, first: float, last: float) -> Array:
    return np.asarray(np.interp(values, ends, [first, last]).round(1))


def _decades(low: float, high: float) -> list[float]:
    return [10.0**power for power in range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)]
