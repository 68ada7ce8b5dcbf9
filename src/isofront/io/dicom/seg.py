"""Reading DICOM SEG: binary, fractional and label-map."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from pydicom import Dataset

from isofront.arrays import Array, Roi
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.io.dicom.frames import SAME_PLANE, DicomFrame, frames_of, slice_offsets
from isofront.io.dicom.headers import DicomFile
from isofront.io.dicom.pixels import decoded
from isofront.io.dicom.volume import stack_affine
from isofront.io.labels import Segment, cropped, flatten
from isofront.io.limits import check_size


def read_seg(source: Source, file: DicomFile, header: Dataset, reference: Image | None) -> Image:
    frames = frames_of(file, header)
    if any(frame.position is None for frame in frames):
        raise InputError(
            f"{source.path} does not place its frames in the patient. Export it as a label image."
        )
    offset = slice_offsets(frames)
    lowest, highest = frames[int(offset.argmin())], frames[int(offset.argmax())]
    gap = _slice_gap(offset - offset.min(), lowest, reference, source)
    slices = np.rint((offset - offset.min()) / gap).astype(int)
    assert lowest.directions is not None
    step = gap * lowest.directions[:, 2]
    if slices.max():
        step = np.subtract(highest.position, lowest.position) / slices.max()  # type: ignore[arg-type]
    shape = (*lowest.shape, int(slices.max()) + 1)
    check_size(shape, 2 + len(frames) // shape[-1], source.path)
    planes = {place: pixels.T for place, pixels in decoded(frames)}
    segments = [
        Segment(number, _style(item), partial(_region, number, frames, planes, slices, shape))
        for item in header.SegmentSequence
        if (number := int(item.SegmentNumber))
    ]
    return flatten(segments, Image(np.broadcast_to(0, shape), stack_affine(lowest, step)), source)


def _slice_gap(offset: Array, frame: DicomFrame, reference: Image | None, source: Source) -> float:
    """Empty slices are left out of a SEG, so the gaps between its frames are multiples of the true one."""
    assert frame.directions is not None
    stated = [frame.get("SpacingBetweenSlices"), frame.get("SliceThickness")]
    if (
        reference is not None
        and frame.pixel_size
        and np.allclose(reference.spacing[:2], frame.pixel_size, 1e-3)
    ):
        stated.insert(1, reference.affine[:3, 2] @ (frame.directions[:, 2] * (-1, -1, 1)))
    gaps = np.diff(np.sort(offset))
    found = gaps[gaps > SAME_PLANE].min(initial=np.inf)
    for gap in (abs(float(each)) for each in [*stated, found if found < np.inf else 1] if each):
        if gap > SAME_PLANE and np.abs(offset / gap - np.rint(offset / gap)).max() < 0.1:
            return gap
    raise InputError(f"The frames of {source.path} are unevenly spaced. Export it as a label image.")


def _region(
    number: int, frames: Sequence[DicomFrame], planes: dict[int, Array], slices: Array, shape: tuple[int, ...]
) -> tuple[Roi, Array]:
    header = frames[0].header
    region = np.zeros(shape, bool, order="F")
    for place, frame in enumerate(frames):
        if header.SegmentationType == "LABELMAP":
            region[..., slices[place]] |= planes[place] == number
        elif frame.get("ReferencedSegmentNumber") == number:
            region[..., slices[place]] |= planes[place] >= header.get("MaximumFractionalValue", 1) / 2
    return cropped(region)


def _style(item: Dataset) -> ClassStyle:
    colour = None
    if lab := item.get("RecommendedDisplayCIELabValue"):
        from highdicom.color import CIELabColor

        colour = CIELabColor.from_dicom_value(lab).to_rgb(clip=True)
    return ClassStyle(str(item.get("SegmentLabel") or ""), colour)
