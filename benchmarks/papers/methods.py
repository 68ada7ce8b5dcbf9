"""Every method on the same objects, and the two additions of Joshi and Brady's section 8."""

import numpy as np
from scipy import ndimage

import isofront
from benchmarks.papers.output import outline, panels
from benchmarks.tables import table
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models import METHODS, model_class
from isofront.models.classical.edge_flow import EdgeFlow

EDGE_DRIVEN = [method for method in METHODS if issubclass(model_class(method), EdgeFlow)]


def gallery():
    """Each method's Dice on five objects, and a picture of it on the kind of image that it is meant for."""
    cases = {
        "Disc": phantoms.ball((1, 1), radius=20),
        "Ball, 1×1×3 mm": phantoms.ball((1, 1, 3)),
        "Textured": phantoms.textured(),
        "Multimodal": phantoms.multimodal(),
        "Equal means": phantoms.equal_means(),
    }
    rows = [[f"`{method}`", *(score(method, case) for case in cases.values())] for method in METHODS]
    shown = dict.fromkeys(("npmm", "npmm-2010", "npmm-icls"), cases["Textured"])
    shown |= dict.fromkeys(("ms-rsf", "rsf"), phantoms.shaded(128))
    shown |= dict.fromkeys(("region-competition", "bhattacharyya"), cases["Equal means"])
    shown |= {
        "chan-vese": phantoms.ball((1, 1), radius=26, noise=50),
        "geodesic-regions": cases["Multimodal"],
    }
    shown |= {
        "geodesic-contour": phantoms.step_to_ridge(),
        "drlse": cases["Textured"],
        "snake": cases["Disc"],
    }
    figure, axes = panels(4, 3, side=2.3)
    for picture, method in zip(axes, METHODS, strict=True):
        phantom = shown[method]
        if method in ("ms-rsf", "bhattacharyya"):
            marks = {}
        else:
            marks = marks_for(method, phantom) if method in EDGE_DRIVEN else {"seeds": phantom.seeds}
        labels = isofront.segment(phantom.image, method=method, **marks).labels
        outline(picture, method, phantom.image.data, [labels == 1], *(mark > 0 for mark in marks.values()))
    return table(["Method", *cases], rows), figure


def score(method, phantom):
    if method == "snake" and phantom.labels.ndim == 3:
        return "2D only"
    labels = isofront.segment(phantom.image, method=method, **marks_for(method, phantom)).labels
    return dice(labels == 1, _object_in(phantom))


def marks_for(method, phantom):
    """A dab in the object or, for an edge-driven method, an outline 6 mm outside it."""
    if method in EDGE_DRIVEN:
        return {"start": ndimage.distance_transform_edt(~_object_in(phantom), phantom.image.spacing) < 6}
    return {"seeds": (phantom.seeds > 0) & _object_in(phantom)}


def _object_in(phantom):
    return phantom.labels == phantom.labels[tuple(size // 2 for size in phantom.labels.shape)]


def spreads():
    phantom = phantoms.equal_means()
    rows = []
    for method in ("npmm", "bhattacharyya", "chan-vese"):
        stroked = isofront.segment(phantom.image, phantom.seeds, method=method).labels
        unaided = isofront.segment(phantom.image, classes=2, method=method).labels
        better_side = max(dice(unaided == k, phantom.labels == 2) for k in (1, 2))
        rows.append([f"`{method}`", dice(stroked == 2, phantom.labels == 2), better_side])
    return table(["Method", "From strokes", "From `classes=2`"], rows), None


def phase():
    """A front grows from a dab, on five noise draws for each depth of the ridge."""
    figure, axes = panels(4)
    pictures, rows = iter(axes), []
    for depth in (40, 30, 20):
        cases = [phantoms.step_to_ridge(depth, seed=seed) for seed in range(5)]
        rows.append([depth // 5])
        for edges in ("gradient", "phase"):
            model = isofront.GeodesicContour(edges=edges)
            found = [
                isofront.segment(case.image, case.seeds == 2, method=model).labels == 1 for case in cases
            ]
            scores = np.array(
                [dice(region, case.labels == 2) for region, case in zip(found, cases, strict=True)]
            )
            rows[-1] += [float(scores.mean()), np.count_nonzero(scores < 0.9)]
            if depth != 30:
                outline(next(pictures), f"{edges}, {depth // 5} SDs", cases[0].image.data, found[:1])
    return table(
        ["Ridge depth in noise SDs", "Gradient: Dice", "Leaks", "Phase: Dice", "Leaks"], rows
    ), figure
