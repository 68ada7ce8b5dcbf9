"""Binary DICOM SEG."""

from collections.abc import Mapping
from pathlib import Path

import highdicom
import numpy as np
from pydicom.sr.coding import Code

from isofront import __version__
from isofront.arrays import Array
from isofront.image import ClassStyle, Image
from isofront.io.dicom.frames import frames_of, heights
from isofront.io.export.dicom import UTF8, copying_as_it_is, long_string, source_frames
from isofront.io.export.names import renumbered
from isofront.palette import colour_of

_TISSUE = Code("85756007", "SCT", "Tissue")


def write_seg(path: Path, grid: Image, labels: Array, styles: Mapping[int, ClassStyle]) -> None:
    """The standard wants segments numbered 1, 2, …, so a class's own number survives only in its name."""
    with copying_as_it_is():
        slices = source_frames(grid)
        files = {frame.path: frame.header for frame in slices}
        for header in files.values():
            if not header.get("SliceThickness"):
                header.SliceThickness = f"{np.linalg.norm(grid.affine[:3, 2]):.6g}"
        stored = [frame for file, header in files.items() for frame in frames_of(file, header)]
        # A multi-frame file may hold its slices in any order.
        gaps = np.abs(heights([*slices, *stored])[len(slices) :, None] - heights(slices))
        segments = renumbered(
            np.atleast_3d(labels), {number: index for index, number in enumerate(styles, 1)}
        )
        pixels = segments.T[gaps.argmin(axis=1)]
        highdicom.seg.Segmentation(
            source_images=list(files.values()),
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
