"""The fitted mixture, folded away until it is wanted."""

from matplotlib import rc_context
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from superqt import QCollapsible

from isofront.report.charts import histogram_chart
from isofront.report.figure import draw_chart
from isofront.report.reportable import Reportable

LEGEND = {"loc": "lower center", "bbox_to_anchor": (0.45, 1), "ncols": 3, "columnspacing": 1, "fontsize": 7}


class MixtureChart(QCollapsible):
    def __init__(self) -> None:
        super().__init__("Histogram and fitted mixture")
        self._subject: Reportable | None = None
        self.figure = Figure(layout="constrained")
        self._canvas = FigureCanvasQTAgg(self.figure)
        self._canvas.setFixedHeight(240)
        self.addWidget(self._canvas)
        self.toggled.connect(self._draw)

    def show_subject(self, subject: Reportable | None) -> None:
        self._subject = subject
        self._draw(self.isExpanded())

    def _draw(self, expanded: bool) -> None:
        self.figure.clear()
        if expanded and self._subject is not None:
            with rc_context({"font.size": 8}):
                draw_chart(self.figure.subplots(), histogram_chart(self._subject), **LEGEND)
        if expanded:
            self._canvas.draw_idle()
