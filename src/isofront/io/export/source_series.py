"""What a DICOM SEG and a structure set share: the series that they refer to, and DICOM's rules for text."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pydicom import Dataset
from pydicom.uid import generate_uid

from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, Image, Source
from isofront.io.dicom.catalogue import choose_series
from isofront.io.dicom.frames import DicomFrame, frames_of
from isofront.io.dicom.headers import is_collection, scan
from isofront.io.dicom.volume import chosen_volumes
from isofront.io.formats import reading

UTF8 = "ISO_IR 192"

# These must be present in what is derived, but may be empty. Anonymisers often remove them.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)
_NEEDED = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_LONGEST_TEXT = 64
_OFF_GRID = 0.25  # In voxels.


def source_frames(image: Image) -> list[DicomFrame]:
    """The DICOM frame of each slice of an image, read again from its files."""
    source = image.source
    if source is None or source.format != "dicom" or not image.placed:
        raise InputError(
            "A DICOM export refers to the source series, so the first image must be read from DICOM slices "
            "that have a position. Give those, or export for Slicer instead."
        )
    if not source.files or not all(path.is_file() for path in source.files):
        raise InputError(
            "A DICOM export refers to the source series, and its files cannot be found. Restore them and the "
            "result's inputs.json, or export for Slicer instead."
        )
    data, affine = image.as_stored()
    to_index = np.linalg.inv(LPS_TO_RAS @ affine)
    frames: dict[int, DicomFrame] = {}
    for frame in _frames_read(source):
        if frame.position is not None and frame.shape == data.shape[:2]:
            index = (to_index @ [*frame.position, 1])[:3]
            if np.abs(index - (0, 0, round(index[2]))).max() < _OFF_GRID:
                frames.setdefault(round(index[2]), frame)
    for path, header in {frame.path: frame.header for frame in frames.values()}.items():
        _complete(header, path.name)
    if sorted(frames) != list(range(data.shape[2])):
        raise InputError(
            f"The image no longer has the grid of the slices in {source.path}, so a DICOM export cannot "
            "refer to them. Segment the series as it is, or export for Slicer instead."
        )
    return [frames[index] for index in range(len(frames))]


def long_string(text: str) -> str:
    """Text that fits DICOM's LO type, in which a backslash would start a second value."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text.replace("\\", "/"))
    return shown.encode()[:_LONGEST_TEXT].decode(errors="ignore")


@contextmanager
def copying_as_it_is() -> Iterator[None]:
    """A patient's name or a UID that bends the standard still has to be copied unchanged."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        yield


def _frames_read(source: Source) -> list[DicomFrame]:
    """A zip file or a 4D file holds more frames than were read, so the choice among them is made again."""
    if not is_collection(source.files[0]):
        frames = [frame for path in source.files for each in scan(path) for frame in frames_of(*each)]
        if source.frame is None or len(frames) == len(source.files):
            return frames
    with reading(source.path):
        return chosen_volumes(choose_series(source).frames, source, every_volume=True)[0]


def _complete(header: Dataset, name: str) -> None:
    for keyword in _NEEDED:
        if not header.get(keyword):
            raise InputError(
                f"{name} has no {keyword}, which a DICOM export needs. Export for Slicer instead."
            )
    if not header.get("FrameOfReferenceUID"):
        # Anonymisers remove it too. A series has one frame of reference, so this stands in for it.
        header.FrameOfReferenceUID = generate_uid(
            entropy_srcs=["frame of reference", header.SeriesInstanceUID]
        )
    header.decode()
    for keyword in _MAY_BE_EMPTY:
        header.setdefault(keyword, "")
