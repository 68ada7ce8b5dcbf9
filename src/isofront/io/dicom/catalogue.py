"""Sorting a folder's DICOM files into series."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.uid import DeflatedExplicitVRLittleEndian

from isofront.errors import InputError
from isofront.image import Source
from isofront.io.dicom.frames import SAME_PLANE, DicomFrame, frames_of, slice_offsets
from isofront.io.formats import IMAGE_SUFFIXES, reading
from isofront.io.limits import describe_shape

# How old files start: an early element of group 2 or 8, then its value representation or a short length.
_WITHOUT_PREAMBLE = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00([A-Z]{2}|[\x01-\xff]\x00{3})")


@dataclass(frozen=True, eq=False)
class Series:
    """Frames of one series with one size and orientation. `choice` is what `--series` calls it."""

    choice: str
    frames: tuple[DicomFrame, ...]

    @property
    def header(self) -> Dataset:
        return self.frames[0].header

    @property
    def description(self) -> str:
        return str(self.header.get("SeriesDescription") or "")

    @property
    def size(self) -> str:
        return describe_shape((*self.frames[0].shape, len(self.frames)))

    @property
    def spacing(self) -> tuple[float, ...]:
        """The pixel size and the usual gap between slices, as far as the headers give them."""
        first = self.frames[0]
        gaps = np.zeros(0) if first.position is None else np.diff(np.sort(slice_offsets(self.frames)))
        gaps = gaps[gaps > SAME_PLANE]
        return (*(first.pixel_size or ()), *([float(np.median(gaps))] if len(gaps) else []))


def read_header(path: Path) -> Dataset | None:
    """Everything but the pixels. None for a file that is not DICOM."""
    with reading(path), path.open("rb") as file:
        start = file.read(132)
        if start[128:] != b"DICM" and not _WITHOUT_PREAMBLE.match(start):
            if path.suffix.lower() == ".dcm":
                raise InputError(f"{path} is empty, truncated or not DICOM. Copy or export it again.")
            return None
        file.seek(0)
        header = dcmread(file, stop_before_pixels=True, force=True)
        kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        deflated = header.file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian  # Read whole.
        if kind and "Image Storage" in kind.name and not deflated and not file.read(1):
            raise InputError(f"{path} is truncated: it has no pixels. Copy or export it again.")
        return header


def scan(path: Path, pattern: str = "**/*") -> list[tuple[Path, Dataset]]:
    """The headers of one file, or of the DICOM files in a folder. Hidden files are passed over."""
    files = [path]
    if path.is_dir():
        files = sorted(
            each
            for each in path.glob(pattern)
            if not any(part.startswith(".") for part in each.relative_to(path).parts) and each.is_file()
        )
    return [(each, header) for each in files if (header := read_header(each)) is not None]


def is_segmentation(header: Dataset) -> bool:
    return header.get("Modality") in ("SEG", "RTSTRUCT")


def find_series(path: Path) -> list[Series]:
    """The image series in a folder. One slice's file stands for its series, as it does in viewers."""
    headers = [
        (file, header) for file, header in scan(path) if "Rows" in header and not is_segmentation(header)
    ]
    if not headers and (path.is_dir() or read_header(path) is not None):
        raise InputError(
            f"{path} holds no DICOM images. Give a folder that does, or the path of one image file."
        )
    if not headers:
        raise InputError(
            f"{path} is not an image of a known format. Give DICOM, or one of: {', '.join(IMAGE_SUFFIXES)}."
        )
    if path.is_dir():
        return _grouped(headers)
    own = frames_of(*headers[0])
    if len(own) > 1 or own[0].position is None:
        return _grouped(headers)
    uid = own[0].get("SeriesInstanceUID")
    beside = [
        each for each in scan(path.parent, "*") if each[0] != path and each[1].get("SeriesInstanceUID") == uid
    ]
    found = _grouped([*headers, *(each for each in beside if "Rows" in each[1])])
    return [each for each in found if any(frame.path == path for frame in each.frames)] or _grouped(headers)


def choose_series(source: Source) -> Series:
    found = find_series(source.path)
    wanted = (source.series or "").strip()
    matches = [each for each in found if not wanted or wanted == each.choice] or [
        each
        for each in found
        if wanted in (each.header.get("SeriesInstanceUID"), str(each.header.get("SeriesNumber")))
        or wanted.casefold() == each.description.casefold()
    ]
    if len(matches) == 1:
        return matches[0]
    fault = f"has no series {wanted!r}" if not matches else f"holds {len(matches)} series"
    lines = [
        f"  {each.choice}  {each.header.get('Modality', '')}  {each.size}  {each.description}".rstrip()
        for each in matches or found
    ]
    raise InputError(
        "\n".join([f"{source.path} {fault}. Choose one with --series (series= in Python):", *lines])
    )


def _grouped(headers: Sequence[tuple[Path, Dataset]]) -> list[Series]:
    by_uid: dict[str, dict[object, DicomFrame]] = defaultdict(dict)
    for path, header in headers:
        with reading(path):
            for frame in frames_of(path, header):
                # A second copy of a file is no second slice.
                identity = header.get("SOPInstanceUID", path), header.get("InstanceNumber"), frame.index
                position = None if frame.position is None else frame.position.tobytes()
                by_uid[str(header.get("SeriesInstanceUID", ""))].setdefault((identity, position), frame)
    parts = {uid: _parts(list(frames.values())) for uid, frames in by_uid.items()}
    numbers = {uid: each[0][0].get("SeriesNumber") for uid, each in parts.items()}
    uses = Counter(numbers.values())
    found = []
    for uid in sorted(parts, key=lambda uid: (int(numbers[uid] or 0), uid)):
        name = str(int(numbers[uid])) if numbers[uid] is not None and uses[numbers[uid]] == 1 else uid
        found += [Series(f"{name}/{part}", tuple(frames)) for part, frames in enumerate(parts[uid], 1)]
        if len(parts[uid]) == 1:
            found[-1] = replace(found[-1], choice=name)
    return found


def _parts(frames: Sequence[DicomFrame]) -> list[list[DicomFrame]]:
    """Split a series by size and orientation. A localiser that was filed among its slices is dropped."""
    parts: list[list[DicomFrame]] = []
    for frame in [each for each in frames if "LOCALIZER" not in each.get("ImageType", ())] or frames:
        if part := next((each for each in parts if _alike(each[0], frame)), None):
            part.append(frame)
        else:
            parts.append([frame])
    return sorted(parts, key=len, reverse=True)


def _alike(first: DicomFrame, second: DicomFrame) -> bool:
    if first.shape != second.shape or (first.position is None) != (second.position is None):
        return False
    if np.abs(np.subtract(first.pixel_size or 0, second.pixel_size or 0)).max() > 1e-3:
        return False
    if first.directions is None or second.directions is None:
        return first.directions is second.directions
    return bool(np.abs(first.directions - second.directions).max() < 1e-3)
