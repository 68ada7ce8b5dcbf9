"""How far the objects extend: attached to their marks, and within a box that grows to hold them."""

import numpy as np

from isofront.arrays import Array, Roi, bounding_box
from isofront.backend.device import filled, ndimage_for, to_host
from isofront.mixture.purity import OUTSIDE

# An object runs on past a face of the box when it covers this share of its own largest section.
_CUT_SHARE = 0.1


def attached(labels: Array, marks: Array, ground: int) -> Array:
    """The labels, with each part of an object that holds none of its marks given to the ground."""
    for k, marked in enumerate(marks):
        region = labels == k
        if k != ground and region.any():
            box = bounding_box(region)
            parts, count = ndimage_for(labels).label(region[box], np.ones((3,) * labels.ndim))
            loose = filled(count + 1, True, bool, like=labels)
            loose[0] = loose[parts[marked[box]]] = False
            if loose.any():
                np.copyto(labels[box], ground, where=loose[parts])
    return labels


def outside_class(labels: Array) -> int:
    """The class that covers most of the box's faces, or failing that most of the box."""
    faces = np.concatenate([labels.take([0, -1], axis).ravel() for axis in range(labels.ndim)])
    counts = np.bincount(to_host(faces if faces.min() != OUTSIDE else labels.ravel()), minlength=OUTSIDE)
    return int(counts[:OUTSIDE].argmax())


def grown_box(box: Roi, limit: Roi, labels: Array, ground: int) -> Roi | None:
    """A box with more room on each side where an object is cut off, or None if there is no such side."""
    if box == limit:
        return None
    objects, grown = (labels != ground) & (labels != OUTSIDE), []
    for axis, (side, most) in enumerate(zip(box, limit, strict=True)):
        sections = to_host(np.count_nonzero(objects, axis=tuple(a for a in range(labels.ndim) if a != axis)))
        before, after = (sections[[0, -1]] > _CUT_SHARE * sections.max()) * (side.stop - side.start + 1) // 2
        grown.append(slice(max(side.start - int(before), most.start), min(side.stop + int(after), most.stop)))
    return None if tuple(grown) == box else tuple(grown)
