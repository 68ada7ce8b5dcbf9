"""Which module reads and writes which file. A format's library is imported only when it is met."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType

from isofront.errors import InputError

_SUFFIXES = {
    "nifti": (".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz", ".img.gz", ".mgz", ".mgh"),
    "nrrd": (".nrrd", ".nhdr"),
    "metaimage": (".mha", ".mhd"),
    "png": (".png",),
    "jpeg": (".jpg", ".jpeg"),
    "tiff": (".tif", ".tiff"),
    "points": (".json", ".fcsv"),
}
_MODULES = {"png": "pictures", "jpeg": "pictures"}

IMAGE_SUFFIXES = tuple(
    suffix for kind, suffixes in _SUFFIXES.items() for suffix in suffixes if kind != "points"
)


def format_by_suffix(path: Path) -> str | None:
    name = path.name.lower()
    return next((kind for kind, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)


def format_of(path: Path) -> str:
    """The format of an existing file or folder. DICOM files often have no suffix, so they are the rest."""
    if path.is_dir():
        return "dicom"
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
    return format_by_suffix(path) or "dicom"


def module_for(kind: str) -> ModuleType:
    return import_module(f"isofront.io.{_MODULES.get(kind, kind)}")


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
def reading(path: Path) -> Iterator[None]:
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
