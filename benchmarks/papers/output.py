"""Pictures for the docs."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00")


def panels(columns, rows=1, side=2.6):
    figure = Figure((columns * side, rows * side), dpi=90, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False).ravel()


def outline(axes, title, image, regions, marks=None):
    """A 2D image with each boolean region's outline, and the marks that started the run in white."""
    axes.imshow(image, cmap="gray", vmin=np.percentile(image, 0.2), vmax=np.percentile(image, 99.9))
    drawn = [*zip(regions, COLOURS[1:] + COLOURS[:1], strict=False)]
    for region, colour in [(marks, "white")] * (marks is not None) + drawn:
        if region.any() and not region.all():
            axes.contour(region, [0.5], colors=colour, linewidths=0.6 if region is marks else 1.2)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def save_figure(figure, path):
    """With a palette, which makes the file a third of the size."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)
