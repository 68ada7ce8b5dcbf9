"""Joshi and Brady's sections 7.4 and 7.5."""

import isofront
from benchmarks.papers.output import outline, panels
from benchmarks.tables import table
from isofront import phantoms
from isofront.measure.overlap import dice


def thorax():
    return _scored(phantoms.thorax(), 35, [["The paper", 0.907, 0.859, 0.737, 0.555]])


def pelvis():
    return _scored(phantoms.pelvis(), 10, [])


def _scored(phantom, level, rows):
    figure, axes = panels(3, side=3.0)
    found = {"Truth": phantom.labels}
    for method in ("npmm-2010", "npmm"):
        found[method] = labels = isofront.segment(
            phantom.image, phantom.seeds, mask=phantom.mask, method=method
        ).labels
        rows.append([f"`{method}`", *(dice(labels == k, phantom.labels == k) for k in phantom.names)])
    for picture, (title, labels) in zip(axes, found.items(), strict=True):
        regions = [k == labels[..., level].T for k in phantom.names if k != 3]
        outline(picture, title, phantom.image.data[..., level].T.clip(0) ** 0.7, regions)
    return table(["Method", *map(str.capitalize, phantom.names.values())], rows), figure
