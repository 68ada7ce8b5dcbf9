"""Sorting a folder's DICOM files into series."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydicom import Dataset

from isofront.errors import InputError
from isofront.image import Source
from isofront.io.dicom.frames import SAME_PLANE, DicomFrame, frames_of, slice_offsets
from isofront.io.dicom.headers import DicomFile, is_collection, is_segmentation, scan
from isofront.io.formats import IMAGE_SUFFIXES, reading, starts_as_dicom
from isofront.io.limits import describe_shape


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


def find_series(path: Path) -> list[Series]:
    """The image series in a collection. One slice's file stands for its series, as it does in viewers."""
    headers = [(file, header) for file, header in scan(path) if _is_image(header)]
    if not headers and (is_collection(path) or _is_dicom(path)):
        raise InputError(
            f"{path} holds no DICOM images{' and no numbered pictures' * path.is_dir()}. "
            "Give a folder that does, or the path of one image file."
        )
    if not headers:
        raise InputError(
            f"{path} is not an image of a known format. Give DICOM, or one of: {', '.join(IMAGE_SUFFIXES)}."
        )
    if is_collection(path):
        return _grouped(headers)
    own = frames_of(*headers[0])
    if len(own) > 1 or own[0].position is None:
        return _grouped(headers)
    uid = own[0].get("SeriesInstanceUID")
    siblings = [
        (file, header)
        for file, header in scan(path.parent, "*")
        if file != path and header.get("SeriesInstanceUID") == uid and _is_image(header)
    ]
    found = _grouped([*headers, *siblings])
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


def _is_image(header: Dataset) -> bool:
    return "Rows" in header and not is_segmentation(header)


def _is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return starts_as_dicom(file)


def _grouped(headers: Sequence[tuple[DicomFile, Dataset]]) -> list[Series]:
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
