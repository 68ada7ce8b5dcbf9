"""Joshi and Brady's figures 15 and 16."""

import numpy as np

import isofront
from benchmarks.papers.output import COLOURS, outline, panels
from benchmarks.tables import table
from isofront import phantoms

NOISES = (2.5, 5, 10, 15, 20)
METHODS = ("npmm", "npmm-2010", "npmm-icls")


def fractions():
    psnrs = 20 * np.log10(200 / np.array(NOISES))
    errors = np.array([[squared_error(noise, method) for method in METHODS] for noise in NOISES])
    phantom = phantoms.strip()
    result = isofront.segment(phantom.image, phantom.seeds)
    figure, (picture, profile, curve) = panels(3, side=3.2)
    outline(picture, "The two fronts", phantom.image.data, [result.level_sets[k] < 0 for k in (1, 2)])
    profile.plot(phantom.fractions[2][64], color="0.7", linewidth=4, label="Truth")
    profile.plot(result.fractions[2][64], color=COLOURS[0], label="Row 64")
    profile.set(xlabel="Column", ylabel="Bright tissue's fraction")
    for method, error, colour in zip(METHODS, errors.T, COLOURS, strict=False):
        curve.semilogy(psnrs, error, "o-", color=colour, label=method)
    curve.set(xlabel="PSNR (dB)", ylabel="Fraction MSE")
    for axes in (profile, curve):
        axes.legend(fontsize=8)
    rows = [
        [f"{noise:g}", f"{psnr:.0f}", *(f"{error:.1e}" for error in row)]
        for noise, psnr, row in zip(NOISES, psnrs, errors, strict=True)
    ]
    return table(["Noise SD", "PSNR (dB)", *(f"`{method}`" for method in METHODS)], rows), figure


def squared_error(noise, method="npmm"):
    phantom = phantoms.strip(noise)
    found = isofront.segment(phantom.image, phantom.seeds, method=method).fractions[2]
    return np.mean((found - phantom.fractions[2]) ** 2)
