"""Figures and the HTML page. Each entry point imports only the libraries that it draws with."""

from typing import TYPE_CHECKING

from isofront.report.reportable import Reportable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_report(result: Reportable) -> str:
    """The whole report: one HTML page that loads nothing else."""
    from isofront.report.page import report_page

    return report_page(result)


def render_summary(result: Reportable) -> str:
    """Warnings, volumes and the three planes, as a piece of HTML for a notebook."""
    from isofront.report.page import summary_fragment

    return summary_fragment(result)


def plot(result: Reportable) -> "Figure":
    """The three planes with their outlines, and the histogram with the fitted mixture."""
    from isofront.report.figure import draw_figure

    return draw_figure(result)


def thumbnail(result: Reportable, size: int = 160) -> bytes:
    """A JPEG of the planes side by side with their outlines, each `size` pixels along its longer side."""
    from isofront.report.raster import draw_thumbnail

    return draw_thumbnail(result, size)
