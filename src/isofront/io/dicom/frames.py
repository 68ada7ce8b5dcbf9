"""The 2D frames of a DICOM file, classic or multi-frame, each with its own attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.datadict import keyword_for_tag

from isofront.arrays import Array
from isofront.io.dicom.headers import DicomFile
from isofront.io.limits import check_size

SAME_PLANE = 0.01  # mm

_CENTIMETRES = 3  # The only length among an ultrasound region's units.
_MM_PER_CM = 10.0
_BY_SLICE = ("SliceLocationVector", "PageNumberVector", "SpacingBetweenSlices", "FrameLabelVector")
_GROUPS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    **dict.fromkeys(("PixelSpacing", "SliceThickness", "SpacingBetweenSlices"), "PixelMeasuresSequence"),
    **dict.fromkeys(("RescaleSlope", "RescaleIntercept", "RescaleType"), "PixelValueTransformationSequence"),
    "TemporalPositionIndex": "FrameContentSequence",
    "EffectiveEchoTime": "MREchoSequence",
    "ReferencedSegmentNumber": "SegmentIdentificationSequence",
}


@dataclass(frozen=True, eq=False)
class DicomFrame:
    """Frame `index` of a file. Positions and directions are in LPS mm, and None where the file has none."""

    path: DicomFile
    header: Dataset
    index: int

    def get(self, keyword: str, default: Any = None) -> Any:
        """An attribute from the frame's own functional groups, else the shared ones, else the file."""
        places = [self.header, *self.header.get("DetectorInformationSequence", ())[:1]]
        if keyword in _GROUPS and self._groups:
            places[:0] = [item for group in self._groups for item in group.get(_GROUPS[keyword], ())]
        return next((value for each in places if (value := each.get(keyword)) not in (None, "")), default)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.header.Columns), int(self.header.Rows)

    @cached_property
    def directions(self) -> Array | None:
        """3×3, whose columns run along a row, down a column, and out of the plane."""
        cosines = self.get("ImageOrientationPatient")
        if cosines is None or not np.any(cosines := np.array(cosines, dtype=float).reshape(2, 3)):
            return None
        axes = np.column_stack([*cosines, np.cross(*cosines)])
        return np.asarray(axes / np.linalg.norm(axes, axis=0))

    @cached_property
    def pixel_size(self) -> tuple[float, float] | None:
        """Along a row, then down a column: the other way round from PixelSpacing."""
        sizes = self.get("PixelSpacing") or self.get("ImagerPixelSpacing")
        if sizes and min(sizes) > 0:
            return float(sizes[1]), float(sizes[0])
        return _ultrasound_pixel_size(self.header)

    @cached_property
    def slice_step(self) -> float:
        """The distance between frames, in a file that gives it only once, as cone-beam CT does. Else 0."""
        header = self.header
        if int(header.get("NumberOfFrames") or 1) == 1 or "PerFrameFunctionalGroupsSequence" in header:
            return 0.0
        # FrameIncrementPointer names what changes from frame to frame. For CT it is always the slice.
        changing = np.ravel(header.get("FrameIncrementPointer") or ())
        if header.get("Modality") != "CT" and any(
            keyword_for_tag(int(tag)) not in _BY_SLICE for tag in changing
        ):
            return 0.0
        return float(self.get("SpacingBetweenSlices", 0))

    @cached_property
    def position(self) -> Array | None:
        stated = self.get("ImagePositionPatient")
        if stated is None or self.directions is None:
            return None
        # Cone-beam CT, dose grids and SPECT volumes give one position, and their frames' offsets from it.
        offset = self.index * self.slice_step
        if offsets := self.header.get("GridFrameOffsetVector"):
            offset = np.ravel(offsets)[self.index] - np.ravel(offsets)[0]
        elif "SliceVector" in self.header:
            offset = (np.ravel(self.header.SliceVector)[self.index] - 1) * self.get("SpacingBetweenSlices", 0)
        return np.asarray(np.array(stated, dtype=float) + offset * self.directions[:, 2])

    @cached_property
    def _groups(self) -> list[Dataset]:
        own = self.header.get("PerFrameFunctionalGroupsSequence")
        return [*([own[self.index]] if own else []), *self.header.get("SharedFunctionalGroupsSequence", ())]


def _ultrasound_pixel_size(header: Dataset) -> tuple[float, float] | None:
    """In mm, where the regions that show tissue, and not a trace over time, agree on one."""
    sizes = []
    for region in header.get("SequenceOfUltrasoundRegions", ()):
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES:
            right, bottom = (region.get(f"RegionLocationMax{corner}") or 0 for corner in ("X1", "Y1"))
            if right > header.Columns and bottom > header.Rows:
                return None  # The picture has been scaled down since, and its regions have not.
            sizes.append([abs(region.get(f"PhysicalDelta{axis}") or 0) * _MM_PER_CM for axis in "XY"])
    if not sizes or not np.all(sizes) or not np.allclose(sizes, sizes[0], rtol=1e-3, atol=0):
        return None
    return sizes[0][0], sizes[0][1]


def frames_of(path: DicomFile, header: Dataset) -> list[DicomFrame]:
    count = int(header.get("NumberOfFrames") or 1)
    # A file is decoded whole, while its own bytes are in memory too.
    check_size((header.Columns, header.Rows, count), 2 * -(-header.get("BitsAllocated", 16) // 8), path)
    return [DicomFrame(path, header, index) for index in range(count)]


def slice_offsets(frames: Sequence[DicomFrame]) -> Array:
    """Each frame's distance along the first one's normal."""
    assert frames[0].directions is not None
    return np.asarray(np.array([frame.position for frame in frames]) @ frames[0].directions[:, 2])
