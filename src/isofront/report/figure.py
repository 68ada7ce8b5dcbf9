"""The result as a Matplotlib figure, for notebooks and papers."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from isofront.palette import hex_colour
from isofront.report.charts import Chart, histogram_chart
from isofront.report.overview import Overview
from isofront.report.reportable import Reportable
from isofront.report.section import Section
from isofront.report.selection import central_sections
from isofront.report.templating import significant

# Where the letters for the top, bottom, left and right go, and how each is aligned.
_SIDE_PLACES = (
    (0.5, 0.99, "center", "top"),
    (0.5, 0.01, "center", "bottom"),
    (0.01, 0.5, "left", "center"),
    (0.99, 0.5, "right", "center"),
)
_MOST_TAGS = 60  # A figure cannot be zoomed, and more numbers would hide the objects.
_LINES = {"bold": (2.0, "-"), "thin": (0.6, "-"), "dashed": (1.2, "--")}
_BACKING = {"facecolor": "black", "alpha": 0.5, "linewidth": 0, "pad": 1.5}


class _ShownOnce(Figure):
    """A notebook shows a cell's value and then every open figure, so this one closes when it is shown."""

    def _repr_html_(self) -> None:
        if "inline" in pyplot.get_backend():
            pyplot.close(self)


def draw_figure(result: Reportable) -> Figure:
    overview = Overview(result)
    sections = central_sections(overview)
    figure = pyplot.figure(figsize=(10, 6.8), layout="constrained", FigureClass=_ShownOnce)
    rows = figure.add_gridspec(2, 1, height_ratios=(3, 2))
    above, below = (figure.add_subfigure(rows[0]), figure.add_subfigure(rows[1]))
    widths = [section.cutout.size[0] for section in sections]
    panels = above.subplots(1, len(sections), squeeze=False, width_ratios=widths)[0]
    for axes, section in zip(panels, sections, strict=True):
        _draw_section(axes, section)
    if window := sections[0].window_text():
        above.supxlabel(f"Grey window: {window}", fontsize="small", parse_math=False)
    volumes = [
        f"{result.styles[number].name}: {significant(result.volumes[number])} {result.volume_unit}"
        for number in overview.outlined
    ]
    lines = ("      ".join(volumes[first : first + 4]) for first in range(0, len(volumes), 4))
    figure.suptitle("\n".join(lines), parse_math=False)
    draw_chart(below.subplots(), histogram_chart(result), loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _draw_section(axes: Axes, section: Section) -> None:
    cutout = section.cutout
    placed = Affine2D(np.vstack([cutout.to_screen, [0, 0, 1]])) + axes.transData
    extent = (0, cutout.shape[1], cutout.shape[0], 0)
    axes.imshow(
        section.pixels(), "gray", vmin=0, vmax=255, extent=extent, transform=placed, interpolation="bilinear"
    )
    if section.seeds is not None:
        axes.imshow(section.seeds, extent=extent, transform=placed, interpolation="nearest")
    for number, outline in section.outlines.items():
        codes = np.full(len(outline.points), Path.LINETO)
        codes[outline.starts[:-1]] = Path.MOVETO
        path, colour = Path(outline.points, codes), hex_colour(section.overview.colour(number))
        patch = PathPatch(path, fill=False, color=colour, linewidth=2.5, joinstyle="round", transform=placed)
        # Only the inner half of the line is drawn, so that neighbours' outlines lie side by side.
        axes.add_artist(patch).set_clip_path(path, placed)
    for number, line in section.spans:
        axes.plot(*line.T, "--", color=hex_colour(section.overview.colour(number)), linewidth=1.2)
    if len(section.overview.objects) > 1 and len(section.tags) <= _MOST_TAGS:
        for tag in section.tags:
            axes.text(
                tag.x, tag.y, str(tag.number), ha=tag.align, va="center", color="white", size=8, bbox=_BACKING
            )

    width, height = cutout.size
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[], facecolor="black")
    axes.set_title(cutout.title, fontsize="medium")
    for letter, (x, y, across, down) in zip(cutout.plane.sides, _SIDE_PLACES, strict=False):
        axes.text(x, y, letter, ha=across, va=down, color="white", bbox=_BACKING, transform=axes.transAxes)
    length, label = cutout.scale_bar
    axes.plot(
        [0.03 * width, 0.03 * width + length], [0.97 * height] * 2, "white", solid_capstyle="butt", lw=2
    )
    axes.annotate(
        label, (0.03 * width, 0.97 * height), (1, 6), textcoords="offset points", color="white", bbox=_BACKING
    )


def draw_chart(axes: Axes, chart: Chart, **legend_options: Any) -> None:
    for curve in chart.curves:
        if curve.style == "area":
            axes.fill_between(chart.x, curve.y, color=curve.colour, linewidth=0)
        else:
            width, dashes = _LINES[curve.style]
            axes.plot(chart.x, curve.y, dashes, color=curve.colour, linewidth=width)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xlim=chart.x[[0, -1]])
    axes.set(yscale="log" if chart.logarithmic else "linear", ylim=chart.y_range)
    axes.spines[["top", "right"]].set_visible(False)
    drawn = zip([*axes.collections, *axes.lines], chart.curves, strict=True)
    named = {artist: curve.name for artist, curve in drawn if curve.name}
    legend = axes.legend(list(named), list(named.values()), frameon=False, **legend_options)
    for text in legend.get_texts():
        text.set_parse_math(False)
