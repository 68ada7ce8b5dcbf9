"""Which module reads and writes which file. A format's library is imported only when it is met."""

import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from isofront.errors import InputError
from isofront.image import Source

_SUFFIXES = {
    "nifti": (".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz", ".mgz", ".mgh"),
    "parrec": (".par", ".rec"),
    "afni": (".head", ".brik", ".brik.gz"),
    "minc": (".mnc", ".mnc.gz"),
    "nrrd": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "png": (".png",),
    "jpeg": (".jpg", ".jpeg"),
    "bmp": (".bmp",),
    "tiff": (".tif", ".tiff"),
    "zarr": (".zarr",),
    "points": (".json", ".fcsv"),
}
_MODULES = {
    **dict.fromkeys(("png", "jpeg", "bmp"), "pictures"),
    **dict.fromkeys(("parrec", "afni"), "nifti"),
    "zarr": "ome_zarr",
}
_VOXELS_OF_PAIRS = (".img", ".img.gz", ".rec", ".brik", ".brik.gz")
# Old DICOM files start with an element of group 2 or 8, then its value representation or a short length.
_DICOM_WITHOUT_PREAMBLE = re.compile(rb"[\x02\x08]\x00[\x00-\x18]\x00([A-Z]{2}|[\x01-\xff]\x00{3})")

IMAGE_SUFFIXES = tuple(
    suffix for kind, suffixes in _SUFFIXES.items() for suffix in suffixes if kind != "points"
)
PICTURE_FORMATS = ("png", "jpeg", "bmp", "tiff")
ZARR_METADATA = ("zarr.json", ".zattrs", ".zgroup", ".zarray")
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def format_by_suffix(path: Path) -> str | None:
    name = path.name.lower()
    return next((kind for kind, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)


def format_of(path: Path) -> str:
    """The format of an existing file or folder. DICOM files often have no suffix, so they are the rest."""
    if path.is_dir():
        if any((path / name).is_file() for name in ZARR_METADATA):
            return "zarr"
        return (
            str(format_by_suffix(max(picture_sequences(path), key=len)[0])) if holds_slices(path) else "dicom"
        )
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
    return format_by_suffix(path) or "dicom"


def is_image_name(path: Path) -> bool:
    """Whether the name is that of an image, or of zipped DICOM. Of a pair of files, the header counts."""
    name = path.name.lower()
    return name.endswith((*IMAGE_SUFFIXES, ".zip")) and not name.endswith(_VOXELS_OF_PAIRS)


def starts_as_dicom(file: IO[bytes]) -> bool:
    start = file.read(132)
    return start[128:] == b"DICM" or _DICOM_WITHOUT_PREAMBLE.match(start) is not None


def picture_sequences(folder: Path) -> list[list[Path]]:
    """The pictures in a folder, in groups whose names differ only in their numbers."""
    groups = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if (kind := format_by_suffix(path)) in PICTURE_FORMATS and not path.name.startswith("."):
            groups[kind, *NUMBER.split(path.stem.casefold())].append(path)
    return list(groups.values())


def holds_slices(folder: Path) -> bool:
    """Whether a folder is a volume of numbered pictures. Those that lie among DICOM files are previews."""
    if all(len(files) < 2 for files in picture_sequences(folder)):
        return False
    for path in folder.rglob("*"):
        if format_by_suffix(path) is None and path.is_file():
            with path.open("rb") as file:
                if starts_as_dicom(file):
                    return False
    return True


def module_for(kind: str) -> ModuleType:
    return import_module(f"isofront.io.{_MODULES.get(kind, kind)}")


def reader_of(source: Source) -> ModuleType:
    """The module that reads a source whose format is known."""
    return module_for(
        "slices" if source.format in PICTURE_FORMATS and source.path.is_dir() else source.format
    )


def import_extra(module: str, extra: str, subject: str) -> Any:
    """Import a library that the default install leaves out, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f'{subject}, which needs {module}. In isofront\'s checkout, run: pip install ".[{extra}]"'
        ) from error


def import_nibabel_alone() -> None:
    """nibabel imports pydicom for a header extension that is never read here, which slows every start.

    For the command line only: the process's nibabel then treats that extension as plain bytes.
    """
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        try:
            import_module("nibabel")
        finally:
            del sys.modules["pydicom"]


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into an `InputError` that names the file."""
    try:
        # Real files bend their standards, and the libraries' remarks on that can quote a patient's details.
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, ImportError):
        raise
    except MemoryError as error:
        raise InputError(f"There is not enough memory to read {path}. Crop or downsample it.") from error
    except FileNotFoundError as error:
        raise InputError(f"There is no file {error.filename or path}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in UTF-8. Save it with that encoding.") from error
    except PermissionError as error:
        raise InputError(f"{error.filename or path} cannot be opened. Check its permissions.") from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{path} cannot be read ({cause}). It may be truncated or damaged: copy or export it again."
        ) from error


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding="utf-8-sig")
