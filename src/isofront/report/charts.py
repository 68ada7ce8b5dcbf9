"""The charts as plain curves, which the page, the viewer and Matplotlib all draw."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from isofront.arrays import Array
from isofront.palette import colour_of, hex_colour
from isofront.report.greyscale import sampled, value_range
from isofront.report.reportable import Reportable
from isofront.segmentation import MixtureFit

OBSERVED, MIXED, INK = "#d5d9de", "#7b8794", "#1b2129"
MOST_MIXED_CURVES = 60
BINS = 64


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve with no name is left out of the legend."""

    name: str
    y: Array
    colour: str
    style: Literal["area", "bold", "thin", "dashed"]


@dataclass(frozen=True, eq=False)
class Chart:
    x: Array
    curves: list[Curve]
    x_label: str
    y_label: str
    y_range: tuple[float, float]
    logarithmic: bool


def histogram_chart(result: Reportable) -> Chart:
    """The observed intensities with each class's weighted density, as in Joshi and Brady's figure 19."""
    mixture = result.segmentation.mixture
    edges, observed, pure = _measured_densities(result) if mixture is None else _pure_densities(mixture)
    curves = [Curve("Observed", 100 * observed, OBSERVED, "area")]
    if mixture is not None:
        curves += _mixed_curves(mixture, len(pure))
    for number, density in zip(result.segmentation.class_numbers, pure, strict=True):
        style = result.styles[number]
        curves.append(Curve(style.name, 100 * density, hex_colour(colour_of(style)), "bold"))
    if mixture is not None:
        curves.append(Curve("Fit", 100 * mixture.fitted, INK, "dashed"))

    top = max(float(curve.y.max()) for curve in curves) or 1.0
    lowest_peak = min((100 * float(density.max()) for density in pure if density.any()), default=top)
    # A lesion can be a thousandth of the background, and would lie flat on a linear axis.
    logarithmic = lowest_peak < top / 25
    y_range = (max(lowest_peak / 30, top * 1e-7), top * 2) if logarithmic else (0.0, top * 1.05)
    centres = (edges[:-1] + edges[1:]) / 2
    return Chart(centres, curves, _intensity_label(result), "Voxels in each bin (%)", y_range, logarithmic)


def convergence_chart(result: Reportable) -> Chart | None:
    """How much each round changed, where there were several. Those that changed nothing lie on the axis."""
    changed = 100 * np.array(result.segmentation.history)
    if len(changed) < 2 or not changed.any():
        return None
    y_range = (float(changed[changed > 0].min()) / 10, float(changed.max()) * 2)
    rounds = np.arange(1, len(changed) + 1)
    return Chart(rounds, [Curve("", changed, INK, "bold")], "Round", "Changed class (%)", y_range, True)


def _intensity_label(result: Reportable) -> str:
    image, found = result.image, result.segmentation
    label = "Intensity of the first channel" if image.has_channels else "Intensity"
    if found.mixture is not None and found.bias is not None:
        label += ", bias field removed"
    return f"{label} ({image.unit})" if image.unit else label


def _pure_densities(mixture: MixtureFit) -> tuple[Array, Array, Array]:
    tissues = mixture.tissue_fractions.shape[1]
    return mixture.edges, mixture.observed, mixture.weights[:tissues, None] * mixture.densities[:tissues]


def _mixed_curves(mixture: MixtureFit, tissues: int) -> list[Curve]:
    mixed = range(tissues, len(mixture.weights))
    return [
        Curve(
            "" if rank else "Partial volume", 100 * mixture.weights[t] * mixture.densities[t], MIXED, "thin"
        )
        for rank, t in enumerate(mixed[:: len(mixed) // MOST_MIXED_CURVES + 1])
    ]


def _measured_densities(result: Reportable) -> tuple[Array, Array, Array]:
    """For a method with no mixture: the histogram of a sample of the solved voxels, and each class's part."""
    found = result.segmentation
    sample = sampled(found.box)
    fractions = found.fractions[(slice(None), *(slice(None, None, side.step) for side in sample))]
    values = result.image.channels[0][sample]
    solved = fractions.any(0)
    values, fractions = values[solved].astype(float), fractions[:, solved]
    edges = _bin_edges(values)
    parts = np.array([np.histogram(values, edges, weights=each)[0] for each in fractions]) / max(
        values.size, 1
    )
    return edges, parts.sum(0), parts


def _bin_edges(values: Array) -> Array:
    low, high = value_range(values, 0.01)
    if (values % 1).any():
        return np.linspace(low, high, BINS + 1)
    # Bins that held unequal numbers of whole values would draw a comb.
    width = np.ceil((high - low) / BINS)
    return np.arange(np.floor(low) - 0.5, high + width, width)
