"""Reading an RT structure set: its closed contours, filled."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydicom import Dataset

from isofront.arrays import Array, Roi, box_shape
from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, ClassStyle, Image, Source
from isofront.io.labels import Segment, flatten
from isofront.io.limits import check_size

_CONTOUR_DATA = (0x3006, 0x0050)
_ON_PLANE = 0.1  # In slices.


def read_rtstruct(
    source: Source, header: Dataset, reference: Image, series_uid: str | None, sparse: bool
) -> Image:
    """One class a structure, under its ROI number. A contour within another is a hole."""
    if not reference.placed:
        raise InputError(
            f"The contours in {source.path} are in mm, and the image has no position. Give its file."
        )
    items = {int(each.ReferencedROINumber): each for each in header.get("ROIContourSequence", ())}
    outlines = {number: found for number, item in items.items() if (found := _closed_contours(item))}
    if not outlines:
        raise InputError(f"{source.path} holds no closed contours. Outline a structure, and export it again.")
    contours = [contour for each in outlines.values() for contour in each]
    affine = _grid(contours, reference, series_uid in _series_of(header), sparse)
    points = _transformed(np.concatenate(contours), np.linalg.inv(affine))
    low = np.floor(points.min(axis=0) + 0.5)
    affine[:3, 3] += affine[:3, :3] @ low
    shape = tuple((np.floor(points.max(axis=0) + 0.5) - low + 1).astype(int).tolist())
    check_size(shape, 3, source.path)
    names = {int(each.ROINumber): str(each.get("ROIName") or "") for each in header.StructureSetROISequence}
    segments = []
    for number, outline in outlines.items():
        rgb = [int(each) for each in items[number].get("ROIDisplayColor") or ()]
        style = ClassStyle(names.get(number, ""), (rgb[0], rgb[1], rgb[2]) if rgb else None)
        # ROI numbers may start at 0, which here means unmarked.
        label = number if number > 0 else max(*outlines, 0) + 1 - number
        segments.append(Segment(label, style, partial(_filled, outline, np.linalg.inv(affine), shape)))
    return flatten(segments, Image(np.broadcast_to(0, shape), affine), source)


def _closed_contours(item: Dataset) -> list[Array]:
    """Each as (points, 3) in RAS mm."""
    contours = []
    for contour in item.get("ContourSequence", ()):
        if contour.get("ContourGeometricType", "").startswith("CLOSED") and _CONTOUR_DATA in contour:
            # Letting pydicom make an object of each number takes ten times as long.
            text = contour.get_item(_CONTOUR_DATA).value
            numbers = np.array(
                text.strip(b"\0 ").split(b"\\") if isinstance(text, bytes) else text, dtype=float
            )
            contours.append(_transformed(numbers.reshape(-1, 3), LPS_TO_RAS))
    return contours


def _series_of(header: Dataset) -> list[str]:
    return [
        series.get("SeriesInstanceUID", "")
        for space in header.get("ReferencedFrameOfReferenceSequence", ())
        for study in space.get("RTReferencedStudySequence", ())
        for series in study.get("RTReferencedSeriesSequence", ())
    ]


def _grid(contours: Sequence[Array], reference: Image, drawn_on_it: bool, sparse: bool) -> Array:
    """An affine whose slices are the contours' planes. Within them it is the reference's, if it can be."""
    affine = reference.affine.copy()
    indices = [_transformed(contour, np.linalg.inv(affine)) for contour in contours]
    spread = np.max([np.ptp(each, axis=0) for each in indices], axis=0)
    if spread.min() < _ON_PLANE:
        across = 2 if spread[2] < _ON_PLANE else int(spread.argmin())
        affine = affine[:, [*(axis for axis in range(3) if axis != across), across, 3]]
    else:
        widest = max(contours, key=lambda each: np.linalg.norm(np.ptp(each, axis=0)))
        affine[:3, :3] = np.linalg.svd(widest - widest.mean(axis=0), full_matrices=False)[2].T
        affine[:3, :3] *= min(reference.spacing) / 2
        affine[:3, 2] *= 2
    levels = np.sort([_transformed(contour, np.linalg.inv(affine))[:, 2].mean() for contour in contours])
    gaps = np.diff(levels)
    gaps = gaps[gaps > _ON_PLANE]
    on_slices = spread.min() < _ON_PLANE and np.abs(levels - np.rint(levels)).max() < _ON_PLANE
    # Contours at a regular pitch were drawn on a series with that pitch. Others stand for one slice each.
    regular = np.count_nonzero(gaps < gaps.min(initial=np.inf) + _ON_PLANE) >= 2
    pitch = 1.0
    if regular and not sparse and not (on_slices and drawn_on_it):
        pitch = gaps.sum() / np.rint(gaps / gaps.min()).sum()
    elif len(gaps):
        pitch = 1.0 if on_slices else min(gaps.min(), 1.0)
    affine[:3, 3] += affine[:3, 2] * (np.rint(levels[0]) if on_slices else levels[0])
    affine[:3, 2] *= np.rint(pitch) if on_slices else pitch
    return affine


def _filled(contours: Sequence[Array], to_index: Array, shape: tuple[int, ...]) -> tuple[Roi, Array]:
    """The voxels whose centres lie within an odd number of the contours in their slice."""
    polygons = [_transformed(contour, to_index) for contour in contours]
    corners = np.clip(np.floor(np.concatenate(polygons) + 0.5).astype(int), 0, np.subtract(shape, 1))
    low = corners.min(axis=0)
    box = tuple(
        slice(int(start), int(stop) + 1) for start, stop in zip(low, corners.max(axis=0), strict=True)
    )
    columns, rows, slices = box_shape(box)
    crossings = np.zeros((columns + 1, rows, slices), np.uint8)
    for polygon in (each - low for each in polygons):
        x, y = polygon[:, 0], polygon[:, 1]
        above = y[:, None] > np.arange(rows)
        edge, row = np.nonzero(above != np.roll(above, -1, axis=0))
        end = (edge + 1) % len(polygon)
        at = x[edge] + (row - y[edge]) * (x[end] - x[edge]) / (y[end] - y[edge])
        level = int(np.clip(np.floor(polygon[:, 2].mean() + 0.5), 0, slices - 1))
        np.add.at(crossings[..., level], (np.clip(np.ceil(at), 0, columns).astype(int), row), 1)
    region = (np.cumsum(crossings[:-1], axis=0, dtype=np.uint8) & 1).view(bool)
    if not region.any():
        region[tuple((corners - low).T)] = True  # A structure that is smaller than a voxel is not lost.
    return box, region


def _transformed(points: Array, affine: Array) -> Array:
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])
