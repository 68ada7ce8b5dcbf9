"""From what the mouse drew to prompts and edits. No Qt here."""

from dataclasses import replace

import numpy as np

from isofront.arrays import Array, Roi
from isofront.edits import Cut, Edit, Erase, Paint
from isofront.edits.footprints import as_path, loop_voxels, stroke_voxels
from isofront.errors import InputError
from isofront.image import Image
from isofront.inputs.coordinates import Box, Diameter, Point, nearest_voxels, seeds_of_points
from isofront.inputs.prompts import Prompts, merged
from isofront.problem import OutlinedSlice, Span
from isofront.viewer.tools import Gesture, Tool


def with_gesture(prompts: Prompts, gesture: Gesture, label: int, image: Image) -> Prompts:
    """The prompts after a gesture of one of the prompt tools, for the class `label`."""
    if gesture.tool is Tool.REMOVE:
        return _without(prompts, gesture, image)
    if gesture.tool is Tool.BOX:
        return _with_box(prompts, gesture, label, image)
    if gesture.tool is Tool.DIAMETER:
        first, last = _ends(gesture, image)
        if np.linalg.norm(last - first) < 1:
            raise InputError("Drag from one edge of the object to the other.")
        new = Prompts(spans=(Diameter(label, tuple(first), tuple(last)).span(image),))
    elif gesture.tool is Tool.OUTLINE:
        return _with_outline(prompts, gesture, label, image)
    elif gesture.tool is Tool.BRUSH:
        new = _seeds(*_brushed(gesture, image), label)
    else:
        new = seeds_of_points([Point(label, tuple(nearest_voxels(gesture.path[0])))], image)
    return merged([prompts, new], image.shape)


def clicks_in(prompts: Prompts, image: Image) -> dict[str, tuple[int, tuple[int, ...]]]:
    """By its text, the class and voxel of each point that has not been removed or painted over."""
    clicks = {}
    for text in prompts.points if prompts.numbers.size else ():
        point = Point.parse(text)
        voxel = nearest_voxels(point.indices(image)[0]).astype(int)
        if point.label in prompts.numbers[(voxel == prompts.voxels.T).all(axis=1)]:
            clicks[text] = point.label, tuple(voxel.tolist())
    return clicks


def edit_of(gesture: Gesture, label: int, *, all_slices: bool) -> Edit:
    """The edit that a gesture of one of the edit tools stands for."""
    if gesture.tool is Tool.CUT:
        if len(gesture.path) < 3:
            raise InputError("Hold the button, and draw a loop around what is to go.")
        return Cut(label, as_path(gesture.path, 3), gesture.axis, all_slices)
    if gesture.tool is Tool.ERASE or gesture.negative:
        return Erase(as_path(gesture.path, 1), gesture.radius, gesture.axis)
    return Paint(label, as_path(gesture.path, 1), gesture.radius, gesture.axis)


def _ends(gesture: Gesture, image: Image) -> Array:
    return np.asarray(gesture.path[[0, -1]].clip(0, np.subtract(image.shape, 1)))


def _brushed(gesture: Gesture, image: Image) -> tuple[Roi, Array]:
    return stroke_voxels(as_path(gesture.path, 1), gesture.radius, gesture.axis, image.shape, image.spacing)


def _seeds(box: Roi, covered: Array, label: int) -> Prompts:
    voxels = (np.argwhere(covered) + [side.start for side in box]).T.astype(np.uint32)
    return Prompts(voxels, np.full(voxels.shape[1], label, np.min_scalar_type(label)))


def _with_box(prompts: Prompts, gesture: Gesture, label: int, image: Image) -> Prompts:
    """A new box is as deep as it is wide. One drawn over another of its class keeps that one's depth."""
    ends, axis = np.sort(nearest_voxels(_ends(gesture, image)), axis=0), gesture.axis
    if np.count_nonzero(ends[1] > ends[0]) < 2:
        raise InputError("Drag from one corner of the box to the opposite one.")
    boxes = [span for span in prompts.spans if (span.kind, span.label) == ("box", label)]
    earlier = next(
        (each for each in boxes if np.all((ends[0] <= each.ends[1]) & (each.ends[0] <= ends[1]))), None
    )
    if axis is not None and earlier is not None:
        ends[:, axis] = np.array(earlier.ends)[:, axis]
    elif axis is not None:
        reach = np.ceil(np.max((ends[1] - ends[0]) * image.spacing) / 2 / image.spacing[axis])
        ends[:, axis] = np.clip(ends[:, axis] + [-reach, reach], 0, image.shape[axis] - 1)
    box = Box(label, tuple(ends[0]), tuple(ends[1])).span(image)
    return replace(prompts, spans=(*(span for span in prompts.spans if span is not earlier), box))


def _with_outline(prompts: Prompts, gesture: Gesture, label: int, image: Image) -> Prompts:
    """A loop replaces the earlier ones of its class that it overlaps on the slice, and adds to the rest."""
    from scipy import ndimage

    if (
        len(gesture.path) < 3
        or not (loop := loop_voxels(as_path(gesture.path, 3), gesture.axis, image.shape))[1].any()
    ):
        raise InputError("Hold the button, and draw all the way around the object.")
    new, axis = _seeds(*loop, label), gesture.axis
    if axis is None:
        return merged([prompts, new], image.shape)
    outlined = OutlinedSlice(axis, loop[0][axis].start, (label,))
    if any(
        each.axis == axis and each.index == outlined.index and label in each.labels
        for each in prompts.outlined
    ):
        own = prompts.only((prompts.voxels[axis] == outlined.index) & (prompts.numbers == label))
        patches = np.zeros(np.delete(image.shape, axis), np.int32)
        patches[places := tuple(np.delete(own.voxels, axis, 0))] = 1
        ndimage.label(patches, output=patches)
        overlapped = patches[tuple(np.delete(new.voxels, axis, 0))]
        new = merged([own.only(~np.isin(patches[places], overlapped)), new], image.shape)
    return merged([prompts, replace(new, outlined=(outlined,))], image.shape)


def _without(prompts: Prompts, gesture: Gesture, image: Image) -> Prompts:
    """A touched stroke goes as a whole, or a click would leave a part of itself unseen on the next slice."""
    rubbed = _seeds(*_brushed(gesture, image), 1).voxels.T.astype(int)
    if not rubbed.size:
        return prompts
    spans = tuple(span for span in prompts.spans if not _touches(span, rubbed, gesture.axis))
    kept = prompts.only(~_joined_to(prompts, rubbed)) if prompts.numbers.size else prompts
    outlined = tuple(
        replace(each, labels=labels)
        for each in prompts.outlined
        if (
            labels := tuple(
                np.intersect1d(each.labels, kept.numbers[kept.voxels[each.axis] == each.index]).tolist()
            )
        )
    )
    return replace(kept, spans=spans, outlined=outlined)


def _joined_to(prompts: Prompts, voxels: Array) -> Array:
    """For each seed, whether it is connected to one of these voxels through seeds of its own class."""
    from skimage.measure import label

    corner = prompts.voxels.min(axis=1).astype(int)
    places = tuple(prompts.voxels - corner[:, None])
    seeds = np.zeros([each.max() + 1 for each in places], prompts.numbers.dtype)
    seeds[places] = prompts.numbers
    parts, near = label(seeds), voxels - corner
    near = near[np.all((near >= 0) & (near < seeds.shape), axis=1)]
    return np.isin(parts[places], parts[tuple(near.T)])


def _touches(span: Span, voxels: Array, axis: int | None) -> bool:
    """Whether any of these voxels of one slice lies on a diameter, or on a side of a box."""
    first, last = np.array(span.ends)
    if span.kind == "diameter":
        share = np.clip((voxels - first) @ (last - first) / np.sum((last - first) ** 2), 0, 1)
        return bool(np.abs(voxels - first - share[:, None] * (last - first)).max(axis=1).min() < 1)
    beyond = np.maximum(first - voxels, voxels - last)
    in_plane = beyond if axis is None else np.delete(beyond, axis, 1)
    return bool((axis is None or beyond[0, axis] <= 0) and np.isin(in_plane.max(axis=1), (0, 1)).any())
