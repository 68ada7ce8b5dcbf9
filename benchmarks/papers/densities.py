"""Joshi and Brady's figure 8 and table 1."""

import numpy as np
from scipy import ndimage, stats

import isofront
from benchmarks.papers.output import COLOURS, outline, panels
from benchmarks.tables import table
from isofront import phantoms

ESTIMATORS = ("Histogram", "Kernel", "NP windows")
EDGES = np.linspace(-4, 4, 65)
SIDES = (4, 8, 16, 32, 64)


def estimators():
    """The L1 error of each estimate of a smooth patch's distribution, as the mean of 20 patches."""
    errors = []
    for side in SIDES:
        trials = (estimates_of_patch(side, seed) for seed in range(20))
        errors.append(np.mean([np.abs(found - truth).sum(axis=1) for truth, found in trials], axis=0))
    figure, (left, right) = panels(2, side=3.6)
    truth, found = estimates_of_patch(12, 0)
    left.stairs(truth, EDGES, fill=True, color="0.85", label="Truth")
    for name, masses, error, colour in zip(ESTIMATORS, found, np.transpose(errors), COLOURS, strict=False):
        left.stairs(masses, EDGES, color=colour, label=name)
        right.loglog(np.square(SIDES), error, "o-", color=colour)
    left.set(title="144 samples", xlabel="Intensity", ylabel="Mass", xlim=(-3, 3))
    left.legend(fontsize=8)
    right.set(xlabel="Samples", ylabel="L1 error")
    rows = [[side**2, *error.tolist()] for side, error in zip(SIDES, errors, strict=True)]
    return table(["Samples", *ESTIMATORS], rows), figure


def estimates_of_patch(side, seed):
    """The truth is the same patch's cubic spline, sampled 512 times a side."""
    noise = np.random.default_rng(seed).standard_normal((128, 128))
    field = ndimage.gaussian_filter(noise, 2, mode="wrap")
    field /= field.std()
    places = np.meshgrid(*[8 + np.linspace(0, side - 1, 512)] * 2)
    patch = field[8 : 8 + side, 8 : 8 + side]
    counts = [np.histogram(samples, EDGES)[0] for samples in (ndimage.map_coordinates(field, places), patch)]
    truth, histogram = (each / each.sum() for each in counts)
    kernel = stats.gaussian_kde(patch.ravel())((EDGES[1:] + EDGES[:-1]) / 2)
    windows = isofront.np_windows(patch, bins=len(EDGES) - 1, range=(EDGES[0], EDGES[-1]))[0]
    return truth, np.array([histogram, kernel / kernel.sum(), windows])


def fit_error():
    figure, axes = panels(4)
    rows = []
    cases = (("Textured", phantoms.textured(), "19"), ("Multimodal", phantoms.multimodal(), "7.3"))
    for (name, phantom, papers), picture, plot in zip(cases, axes[::2], axes[1::2], strict=True):
        for method in ("npmm-2010", "npmm"):
            result = isofront.segment(phantom.image, phantom.seeds, method=method)
            mixture = result.mixture
            gaussians = gaussian_fit(mixture, phantom)
            theirs = np.linalg.norm(gaussians - mixture.observed)
            ratio = f"{theirs / mixture.fit_error:.1f}"
            rows.append([name, f"`{method}`", f"{mixture.fit_error:.1e}", f"{theirs:.1e}", ratio, papers])
        outline(picture, name, phantom.image.data, [result.labels == 2], phantom.seeds > 0)
        plot.stairs(mixture.observed, mixture.edges, fill=True, color="0.85", label="Image")
        plot.stairs(gaussians, mixture.edges, color=COLOURS[0], label="Gaussians")
        plot.stairs(mixture.fitted, mixture.edges, color=COLOURS[1], label="NPMM")
        plot.set(xlabel="Intensity", yticks=[])
    axes[1].legend(fontsize=8)
    return table(
        ["Object", "Method", "NPMM's error", "Gaussians' error", "Ratio", "Paper's ratio"], rows
    ), figure


def gaussian_fit(mixture, phantom):
    """One Gaussian a class, started from its strokes and fitted by EM to the distribution that NPMM fits."""
    centres = (mixture.edges[1:] + mixture.edges[:-1]) / 2
    owned = np.array([np.histogram(phantom.image.data[phantom.seeds == k], mixture.edges)[0] for k in (1, 2)])
    for _ in range(500):
        sizes = owned.sum(axis=1, keepdims=True)
        means = owned @ centres[:, None] / sizes
        variances = (owned * (centres - means) ** 2).sum(axis=1, keepdims=True) / sizes
        parts = sizes * stats.norm.pdf(centres, means, np.sqrt(variances))
        owned = mixture.observed * parts / parts.sum(axis=0)
    return parts.sum(axis=0) / parts.sum()
