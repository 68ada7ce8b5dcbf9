"""Finding DICOM files, in a folder or a zip file, and reading their headers."""

import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from pydicom import Dataset, dcmread
from pydicom.uid import DeflatedExplicitVRLittleEndian

from isofront.errors import InputError
from isofront.io.formats import reading, starts_as_dicom

DicomFile: TypeAlias = Path | zipfile.Path

_ELEMENT_HEADER_BYTES = 12


def is_collection(path: Path) -> bool:
    """Whether it stands for many files, as a folder, a zip file and a DICOMDIR do."""
    return path.is_dir() or path.suffix.lower() == ".zip" or path.name.upper() == "DICOMDIR"


def scan(path: Path, pattern: str = "**/*") -> list[tuple[DicomFile, Dataset]]:
    """The headers of one file, or of the DICOM files in a collection. Hidden files are passed over."""
    files: list[DicomFile] = [path]
    if path.is_file() and path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        names = sorted(each.filename for each in archive.infolist() if not each.is_dir())
        files = [zipfile.Path(archive, name) for name in names if _is_visible(PurePosixPath(name).parts)]
    elif is_collection(path):
        folder = path if path.is_dir() else path.parent
        found = sorted(folder.glob(pattern))
        files = [each for each in found if _is_visible(each.relative_to(folder).parts) and each.is_file()]
        if not path.is_dir():
            listed = _listed_in(path)
            files = [each for each in found if _folded(each.relative_to(folder).parts) in listed]
    return [(each, header) for each in files if (header := read_header(each)) is not None]


def read_header(path: DicomFile) -> Dataset | None:
    """Everything but the pixels. None for a file that is not DICOM, or has rows but no pixels."""
    with reading(path), path.open("rb") as file:
        if not starts_as_dicom(file):
            if path.suffix.lower() == ".dcm":
                raise InputError(f"{path} is empty, truncated or not DICOM. Copy or export it again.")
            return None
        file.seek(0)
        header = dcmread(file, stop_before_pixels=True, force=True)
        kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
        deflated = header.file_meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian  # Read whole.
        if not kind or deflated or len(file.read(_ELEMENT_HEADER_BYTES + 1)) > _ELEMENT_HEADER_BYTES:
            return header
        if "Image Storage" in kind.name:
            raise InputError(f"{path} is truncated: it has no pixels. Copy or export it again.")
        # Spectra and vendors' private objects give Rows and Columns too.
        return None if "Rows" in header and not is_segmentation(header) else header


def on_disk(file: DicomFile) -> Path:
    """The file itself, or the zip file that holds it."""
    return file if isinstance(file, Path) else Path(str(file.root.filename))


def is_segmentation(header: Dataset) -> bool:
    return header.get("Modality") in ("SEG", "RTSTRUCT")


def _listed_in(dicomdir: Path) -> set[tuple[str, ...]]:
    records = (read_header(dicomdir) or Dataset()).get("DirectoryRecordSequence", ())
    names = (record.get("ReferencedFileID") for record in records)
    return {_folded([name] if isinstance(name, str) else name) for name in names if name}


def _folded(parts: Iterable[str]) -> tuple[str, ...]:
    """Systems show the names on a disc in either case, and some with ISO 9660's version number."""
    return tuple(part.upper().removesuffix(";1").removesuffix(".") for part in parts)


def _is_visible(parts: tuple[str, ...]) -> bool:
    return not any(part.startswith(".") for part in parts)
