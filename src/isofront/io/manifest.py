"""``files.json``: which files in a folder isofront wrote, and whether they have changed since."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from isal import isal_zlib

from isofront.io.tables import write_json

MANIFEST = "files.json"

_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Manifest:
    """The files that isofront wrote in a folder.

    Attributes
    ----------
    checksums : mapping
        By file name, the checksum as written. It is None in a folder of format version 1.
    inputs : tuple of str
        The files that serve as a run's input, and so outlast the result beside them.
    """

    checksums: Mapping[str, str | None] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        """Empty where the folder has none, or has another program's file of that name."""
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            names = [MANIFEST, *stored["isofront_files"]]
            return cls(dict.fromkeys(names) | stored.get("crc32", {}), tuple(stored.get("inputs", ())))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return cls()

    def write(self, folder: Path) -> None:
        names = sorted({MANIFEST, *self.checksums})
        checksums = {name: self.checksums[name] for name in names if name != MANIFEST}
        write_json(folder / MANIFEST, {"isofront_files": names, "crc32": checksums, "inputs": self.inputs})

    def checksum_as_written(self, folder: Path, name: str) -> str:
        """Where none was recorded, a file is as it was written unless it is newer than the manifest."""
        if (recorded := self.checksums[name]) is not None:
            return recorded
        is_newer = (folder / name).stat().st_mtime_ns > (folder / MANIFEST).stat().st_mtime_ns
        return "unknown" if is_newer else file_checksum(folder / name)


def file_checksum(path: Path) -> str:
    """CRC-32, which tells an edited file as well as a hash does, in a fraction of the time."""
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            checksum = isal_zlib.crc32(chunk, checksum)
    return f"{checksum:08x}"


def owned_files(folder: Path) -> list[str]:
    """The names of the files in the folder that isofront wrote."""
    if not (listed := Manifest.of(folder).checksums):
        return []
    return [path.name for path in folder.iterdir() if path.name in listed and not path.is_dir()]


def is_whole(folder: Path) -> bool:
    """Whether every file that isofront wrote in the folder is still there."""
    return set(owned_files(folder)) == Manifest.of(folder).checksums.keys()


def edited_files(folder: Path, names: Iterable[str] | None = None) -> list[str]:
    """Those of isofront's files, among these names if given, that differ from what it wrote."""
    manifest, owned = Manifest.of(folder), set(owned_files(folder)) - {MANIFEST}
    return [
        name
        for name in sorted(owned if names is None else owned.intersection(names))
        if manifest.checksum_as_written(folder, name) != file_checksum(folder / name)
    ]
