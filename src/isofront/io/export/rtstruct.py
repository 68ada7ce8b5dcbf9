"""DICOM RT structure sets."""

import struct
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import highdicom
from pydicom import Dataset
from pydicom.charset import convert_encodings, default_encoding
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_sequence_item
from pydicom.tag import Tag
from pydicom.uid import ImplicitVRLittleEndian, RTStructureSetStorage

from isofront import __version__
from isofront.arrays import Array
from isofront.image import LPS_TO_RAS, ClassStyle, Image
from isofront.io.decimals import decimal_rows
from isofront.io.dicom.frames import DicomFrame
from isofront.io.export.source_series import UTF8, copying_as_it_is, long_string, source_frames
from isofront.palette import colour_of

_ITEM, _CONTOURS = Tag("Item"), Tag("ContourSequence")
_CONTOUR_ELEMENTS = tuple(
    map(Tag, ("ContourImageSequence", "ContourGeometricType", "NumberOfContourPoints", "ContourData"))
)
_STUDY_CLASS = "1.2.840.10008.3.1.2.3.1"  # What planning systems expect in a reference to a study.


def write_rtstruct(
    path: Path, grid: Image, outlines: Mapping[int, Sequence[Array]], styles: Mapping[int, ClassStyle]
) -> None:
    """`outlines` holds, by class number, loops of voxel indices that each lie in one slice."""
    with copying_as_it_is():
        slices = source_frames(grid)
        plan, references = _structure_set(slices), [_encoded(_reference(frame)) for frame in slices]
        plan.StructureSetROISequence = [
            _item(
                ROINumber=number,
                ReferencedFrameOfReferenceUID=plan.FrameOfReferenceUID,
                ROIName=long_string(styles[number].name),
                ROIGenerationAlgorithm="SEMIAUTOMATIC",
            )
            for number in outlines
        ]
        plan.ROIContourSequence = [
            _item(ReferencedROINumber=number, ROIDisplayColor=list(colour_of(styles[number])))
            for number in outlines
        ]
        for item, loops in zip(plan.ROIContourSequence, outlines.values(), strict=True):
            item.set_original_encoding(True, True, default_encoding)
            if loops:
                value = b"".join(_contour(loop, grid, slices, references) for loop in loops)
                item[_CONTOURS] = RawDataElement(_CONTOURS, "SQ", len(value), value, 0, True, True)
        plan.RTROIObservationsSequence = [
            _item(
                ObservationNumber=number,
                ReferencedROINumber=number,
                RTROIInterpretedType="",
                ROIInterpreter="",
            )
            for number in outlines
        ]
        # Otherwise pydicom would parse the ready-made bytes, to look for elements of unclear type.
        plan.set_original_encoding(True, True, convert_encodings(UTF8))
        plan.save_as(path)


def _structure_set(slices: Sequence[DicomFrame]) -> Dataset:
    source, now = slices[0].header, datetime.now()
    plan = highdicom.SOPClass(
        study_instance_uid=source.StudyInstanceUID,
        series_instance_uid=highdicom.UID(),
        series_number=9002,
        sop_instance_uid=highdicom.UID(),
        sop_class_uid=RTStructureSetStorage,
        instance_number=1,
        modality="RTSTRUCT",
        manufacturer="isofront",
        software_versions=__version__,
        series_description="isofront structures",
        transfer_syntax_uid=ImplicitVRLittleEndian,  # An explicit VR cannot hold a contour over 64 kB.
        specific_character_set=UTF8,
    )
    plan.copy_patient_and_study_information(source)
    series = _item(
        SeriesInstanceUID=source.SeriesInstanceUID, ContourImageSequence=list(map(_reference, slices))
    )
    study = _item(
        ReferencedSOPClassUID=_STUDY_CLASS,
        ReferencedSOPInstanceUID=source.StudyInstanceUID,
        RTReferencedSeriesSequence=[series],
    )
    space = _item(FrameOfReferenceUID=source.FrameOfReferenceUID, RTReferencedStudySequence=[study])
    plan.update(
        _item(
            OperatorsName="",
            FrameOfReferenceUID=source.FrameOfReferenceUID,
            PositionReferenceIndicator="",
            StructureSetLabel="isofront",
            StructureSetDate=f"{now:%Y%m%d}",
            StructureSetTime=f"{now:%H%M%S}",
            ReferencedFrameOfReferenceSequence=[space],
            ApprovalStatus="UNAPPROVED",
        )
    )
    return plan


def _contour(loop: Array, grid: Image, slices: Sequence[DicomFrame], references: Sequence[bytes]) -> bytes:
    """A sequence's item as ready-made bytes, since pydicom would build and check an object for each value."""
    index = round(loop[0, 2]) if loop.shape[1] == 3 else 0
    # From the frame's own position, so that the loop lies in its plane however the header was rounded.
    points = loop[:, :2] @ (LPS_TO_RAS @ grid.affine)[:3, :2].T + slices[index].position
    values = (
        references[index],
        b"CLOSED_PLANAR",
        b"%d" % len(points),
        b"".join(decimal_rows(points, 4, "\\", end="\\"))[:-1],
    )
    return _tagged(_ITEM, b"".join(map(_tagged, _CONTOUR_ELEMENTS, values)))


def _tagged(tag: int, value: bytes) -> bytes:
    """In implicit VR, little endian."""
    even = value + b" " * (len(value) % 2)
    return struct.pack("<HHI", *divmod(tag, 1 << 16), len(even)) + even


def _encoded(item: Dataset) -> bytes:
    """As the value of a sequence of this one item."""
    buffer = DicomBytesIO()
    buffer.is_little_endian = buffer.is_implicit_VR = True
    write_sequence_item(buffer, item, [default_encoding])
    return bytes(buffer.getvalue())


def _reference(frame: DicomFrame) -> Dataset:
    header = frame.header
    item = _item(ReferencedSOPClassUID=header.SOPClassUID, ReferencedSOPInstanceUID=header.SOPInstanceUID)
    if int(header.get("NumberOfFrames") or 1) > 1:
        item.ReferencedFrameNumber = frame.index + 1
    return item


def _item(**attributes: Any) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item
