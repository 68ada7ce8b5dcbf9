"""The 2D frames of a DICOM file, classic or multi-frame, each with its own attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset

from isofront.arrays import Array
from isofront.io.limits import check_size

SAME_PLANE = 0.01  # mm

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

    path: Path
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
        return (float(sizes[1]), float(sizes[0])) if sizes and min(sizes) > 0 else None

    @cached_property
    def position(self) -> Array | None:
        stated = self.get("ImagePositionPatient")
        if stated is None or self.directions is None:
            return None
        # Dose grids and SPECT volumes give one position, and the offsets of their frames from it.
        offset = 0.0
        if offsets := self.header.get("GridFrameOffsetVector"):
            offset = np.ravel(offsets)[self.index] - np.ravel(offsets)[0]
        elif "SliceVector" in self.header:
            offset = (np.ravel(self.header.SliceVector)[self.index] - 1) * self.get("SpacingBetweenSlices", 0)
        return np.asarray(np.array(stated, dtype=float) + offset * self.directions[:, 2])

    @cached_property
    def _groups(self) -> list[Dataset]:
        own = self.header.get("PerFrameFunctionalGroupsSequence")
        return [*([own[self.index]] if own else []), *self.header.get("SharedFunctionalGroupsSequence", ())]


def frames_of(path: Path, header: Dataset) -> list[DicomFrame]:
    count = int(header.get("NumberOfFrames") or 1)
    # A file is decoded whole, beside its own bytes.
    check_size((header.Columns, header.Rows, count), 2 * -(-header.get("BitsAllocated", 16) // 8), path)
    return [DicomFrame(path, header, index) for index in range(count)]


def slice_offsets(frames: Sequence[DicomFrame]) -> Array:
    """Each frame's distance along the first one's normal."""
    assert frames[0].directions is not None
    return np.asarray(np.array([frame.position for frame in frames]) @ frames[0].directions[:, 2])
