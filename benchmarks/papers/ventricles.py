"""Joshi and Brady's table 2: the ventricles, the white matter around them, and the mixed voxels between."""

import nibabel
import numpy as np
from scipy import ndimage

import isofront
from benchmarks.papers.output import outline, panels
from benchmarks.tables import table
from isofront import phantoms
from isofront.measure.overlap import dice

PAPERS = {1: (0.958, 0.957, 0.740), 3: (0.968, 0.637, 0.704)}
HEADER = ["Slices", "Method", "White matter", "CSF", "Mixed voxels"]
CSF, WHITE = 1, 3
PURE = 0.95
MARGIN_MM = 7


def on_phantom():
    figure, axes = panels(2, side=3.2)
    rows = []
    for thickness, picture in zip(PAPERS, axes, strict=True):
        phantom = phantoms.brain(thickness)
        truth = [phantom.fractions[k] for k in (WHITE, CSF)]
        rows += compare(phantom.image, phantom.labels, truth, np.s_[:, :, :], picture)
    return table(HEADER, rows), figure


def on_brainweb(folder):
    """The true fractions are known at every second voxel of the 1 mm grid.

    That gives the first and last millimetre of every second 3 mm slice, and their mean stands for the slice.
    """
    thin, thick = folder / "brain-1mm" / "noise3-shade0", folder / "brain-thick" / "noise3-shade20-slice3"
    fractions = np.asarray(nibabel.load(thin / "fractions.nii.gz").dataobj) / 255
    slabs = (fractions[:, :, 0:-1:3] + fractions[:, :, 1::3]) / 2
    figure, axes = panels(2, side=3.2)
    rows = []
    for case, known, picture in zip((thin, thick), (fractions, slabs), axes, strict=True):
        image, labels = (isofront.load(case / f"{name}.nii.gz") for name in ("image", "truth"))
        truth = [np.where(known.sum(axis=-1) > 0.98, known[..., k - 1], np.nan) for k in (WHITE, CSF)]
        # Lower down, the ventricles border on grey nuclei rather than on white matter.
        rows += compare(image, labels.data, truth, np.s_[::2, ::2, ::2], picture, lowest=96)
    return table(HEADER, rows), figure


def compare(image, labels, truth, lattice, picture, lowest=0):
    """`truth` holds the white matter's and the CSF's fractions at the voxels `lattice`, NaN where unknown."""
    mask, seeds, level = region_and_strokes(labels, image.spacing, lowest)
    thickness = round(image.spacing[2])
    pure = [fraction >= PURE for fraction in truth]
    wanted = [*pure, ~(pure[0] | pure[1])]
    rows = [[f"{thickness} mm", "The paper", *PAPERS[thickness]]]
    methods = {
        "`npmm-2010`": "npmm-2010",
        "`npmm`, `stroke_prior=False`": isofront.NPMM(stroke_prior=False),
        "`npmm`": "npmm",
    }
    for name, method in methods.items():
        result = isofront.segment(image, seeds, mask=mask, method=method)
        found = [result.level_sets[WHITE] < 0, result.level_sets[CSF] < 0, result.partial]
        inside = mask[lattice] & ~np.isnan(truth[0])
        scores = [
            dice(ours[lattice] & inside, true & inside) for ours, true in zip(found, wanted, strict=True)
        ]
        rows.append([f"{thickness} mm", name, *scores])
    view = (*ndimage.find_objects(mask.astype(int))[0][:2], level)
    outline(picture, f"{thickness} mm slices", image.data[view].T, [region[view].T for region in found[:2]])
    return rows


def region_and_strokes(labels, spacing, lowest):
    """The voxels near the ventricles from `lowest` mm up, and strokes on one slice: in and around them."""
    deep = ndimage.distance_transform_edt(ndimage.binary_fill_holes(labels), spacing) > 14
    upper = np.arange(labels.shape[2]) * spacing[2] >= lowest
    pieces = ndimage.label(ndimage.binary_opening((labels == CSF) & deep & upper, np.ones((5, 5, 1))))[0]
    level = np.argmax((pieces > 0).sum(axis=(0, 1)))
    areas = np.bincount(pieces[..., level].ravel())
    ventricles = np.isin(pieces, 1 + np.flatnonzero(areas[1:] >= areas[1:].max() / 2))
    distance = ndimage.distance_transform_edt(~ventricles, spacing)
    seeds = np.zeros(labels.shape, np.uint8)
    seeds[..., level][ndimage.binary_erosion(ventricles[..., level], iterations=3)] = CSF
    deep_white = ndimage.binary_erosion(labels[..., level] == WHITE, iterations=2)
    seeds[..., level][deep_white & (np.abs(distance[..., level] - MARGIN_MM + 1.5) < 0.5)] = WHITE
    return (distance <= MARGIN_MM) & (labels > 0) & upper, seeds, level
