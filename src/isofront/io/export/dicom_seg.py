"""Binary DICOM SEG."""

from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from isofront import __version__
from isofront.errors import InputError
from isofront.image import ClassStyle, Image
from isofront.io.dicom.frames import DicomFrame, frames_of, slice_offsets
from isofront.io.export import Segments
from isofront.io.export.names import renumbered
from isofront.io.export.source_series import UTF8, copying_as_it_is, long_string, source_frames
from isofront.palette import colour_of

_TISSUE = Code("85756007", "SCT", "Tissue")


def seg_sources(grid: Image) -> tuple[list[DicomFrame], list[DicomFrame]]:
    """The image's frames by slice, and in the order in which their files hold them."""
    slices = source_frames(grid)
    files = {frame.path: frame.header for frame in slices}
    stored = [frame for file, header in files.items() for frame in frames_of(file, header)]
    one_volume = len(files) == 1 and len(stored) == len(slices) and _is_enhanced(stored[0].header)
    if len(stored) > len(files) and not one_volume:
        raise InputError(
            "A SEG can refer only to single slices, or to one enhanced multi-frame file of one volume. "
            "Export an RTSTRUCT, or for Slicer, instead."
        )
    for header in files.values():
        _complete_geometry(header, float(np.linalg.norm(grid.affine[:3, 2])))
    return slices, stored


def write_seg(path: Path, segments: Segments) -> None:
    """The standard wants segments numbered 1, 2, …, so a class's own number survives only in its name."""
    grid, labels, styles = segments.grid, segments.labels, segments.styles
    with copying_as_it_is():
        slices, stored = seg_sources(grid)
        # A multi-frame file may hold its slices in any order.
        gaps = np.abs(slice_offsets([*slices, *stored])[len(slices) :, None] - slice_offsets(slices))
        numbered = renumbered(
            np.atleast_3d(labels), {number: index for index, number in enumerate(styles, 1)}
        )
        pixels = numbered.T[gaps.argmin(axis=1)]
        highdicom.seg.Segmentation(
            source_images=[frame.header for frame in stored if frame.index == 0],
            pixel_array=pixels,
            segmentation_type="BINARY",
            segment_descriptions=[_described(index, style) for index, style in enumerate(styles.values(), 1)],
            series_instance_uid=highdicom.UID(),
            series_number=9001,
            sop_instance_uid=highdicom.UID(),
            instance_number=1,
            manufacturer="isofront",
            manufacturer_model_name="isofront",
            software_versions=__version__,
            device_serial_number="none",
            content_label="ISOFRONT",
            series_description="isofront segmentation",
            specific_character_set=UTF8,
        ).save_as(path)


def _is_enhanced(header: Dataset) -> bool:
    return "PerFrameFunctionalGroupsSequence" in header


def _complete_geometry(header: Dataset, gap: float) -> None:
    """highdicom wants a thickness, and it wants what all frames have in common among the shared groups."""
    measures = header
    if _is_enhanced(header):
        header.SharedFunctionalGroupsSequence = header.get("SharedFunctionalGroupsSequence") or [Dataset()]
        shared = header.SharedFunctionalGroupsSequence[0]
        for keyword in ("PixelMeasuresSequence", "PlaneOrientationSequence"):
            shared.setdefault(keyword, header.PerFrameFunctionalGroupsSequence[0].get(keyword))
        measures = shared.PixelMeasuresSequence[0]
    if not measures.get("SliceThickness"):
        measures.SliceThickness = f"{gap:.6g}"


def _described(index: int, style: ClassStyle) -> highdicom.seg.SegmentDescription:
    family = Code("123111", "DCM", "Deformable Models")
    return highdicom.seg.SegmentDescription(
        segment_number=index,
        segment_label=long_string(style.name),
        segmented_property_category=_TISSUE,
        segmented_property_type=_TISSUE,
        algorithm_type="SEMIAUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence("isofront", family, __version__),
        display_color=highdicom.color.CIELabColor.from_rgb(*colour_of(style)),
    )
