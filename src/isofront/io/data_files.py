"""The files that hold the voxels of a detached NRRD or MetaImage header. Both formats name them alike."""

import re
from collections.abc import Iterable
from pathlib import Path

from isofront.errors import InputError

_LIST = re.compile(r"LIST(\s+\dD?)?")
_NUMBERED = re.compile(r"(.*%\d*d\S*)\s+(-?\d+)\s+(-?\d+)(?:\s+(-?\d+))?(?:\s+\d)?")


def is_list(field: str) -> bool:
    """Whether the names of the files follow this field, one a line."""
    return _LIST.fullmatch(field.strip()) is not None


def data_files(header: Path, field: str, later_lines: Iterable[bytes], voxels: int) -> list[Path]:
    """The files that a field names: one, a `LIST`, or a pattern such as `s%03d.raw 1 40 1`.

    Each holds an equal share of the voxels.
    """
    names: Iterable[str] = [field]
    if is_list(field):
        names = filter(None, (line.decode(errors="surrogateescape").strip() for line in later_lines))
    elif parts := _NUMBERED.fullmatch(field):
        first, last, step = int(parts[2]), int(parts[3]), int(parts[4] or 1)
        names = (parts[1] % number for number in range(first, last + (1 if step > 0 else -1), step))
    files = []
    for name in names:
        if not (file := header.parent / name).is_file():
            raise InputError(f"There is no file {file}, in which {header.name} keeps its voxels. Restore it.")
        files.append(file)
    if not files or voxels % len(files):
        raise InputError(
            f"{header} names {len(files)} data files, which cannot hold equal shares of its voxels. "
            "Mend its header."
        )
    return files
