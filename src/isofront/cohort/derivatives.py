"""Copying a case's segmentations to their places in a BIDS derivative data set."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from isofront.errors import InputError
from isofront.io.manifest import file_checksum, owned_files
from isofront.io.tables import write_json

_ENDINGS = ("_dseg.nii.gz", "_dseg.tsv", "_dseg.json", "_probseg.nii.gz", "_probseg.json")
# In the case's folder: the checksums of the copies. It is hidden, and outlasts the result.
_RECORD = ".published.json"


def published(case: Path) -> dict[str, str]:
    """The checksum of each copy as it was made. Without a record, they are copies of the case's own files."""
    if (case / _RECORD).exists():
        return dict(json.loads((case / _RECORD).read_bytes()))
    return _checksums(case, owned_files(case))


def publish(
    source: Path, names: Iterable[str], target: Path, *, case: Path, before: dict[str, str], overwrite: bool
) -> list[str]:
    """Replace the copies that `before` lists with the BIDS files among `names`, and return any warnings."""
    new = _checksums(source, names)
    now = _checksums(target, [name for name in before | new if (target / name).exists()])
    edited = [name for name in now if now[name] not in (before.get(name), new.get(name)) and not overwrite]
    if edited and new != before:
        raise InputError(
            f"{target / edited[0]} has changed since isofront wrote it, so it was not replaced. Rename or "
            "delete it, or let --overwrite replace it."
        )
    target.mkdir(parents=True, exist_ok=True)
    for name in now.keys() - new.keys():
        (target / name).unlink()
    for name in new:
        if now.get(name) != new[name] and name not in edited:
            shutil.copyfile(source / name, unfinished := target / f".{name}.part")
            unfinished.replace(target / name)
    write_json(unfinished := case / f"{_RECORD}.part", new)
    unfinished.replace(case / _RECORD)
    return [edited_warning(name) for name in edited]


def edited_warning(name: str) -> str:
    return f"{name} was edited in another tool, and was kept. The volumes here are from before that."


def _checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: file_checksum(folder / name) for name in names if name.endswith(_ENDINGS)}
