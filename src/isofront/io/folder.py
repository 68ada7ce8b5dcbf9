"""Replacing isofront's files in a folder as one step, and touching no others.

New files are written to ``new/`` in a hidden work folder. The earlier ones then move to ``earlier/`` beside
it, ``run.json`` first, and the new ones move out, ``run.json`` last. So the folder never shows files of two
runs, nor a ``run.json`` without the rest. Until ``new/`` is empty the swap can be undone: `locate` sees
through an unfinished one, and the next writer rolls it back.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from isofront.errors import InputError
from isofront.io.tables import write_json

RECORD = "run.json"
MANIFEST = "files.json"

_WORK = ".isofront-saving-"


def check_destination(folder: Path, names: Iterable[str] = (), *, overwrite: bool) -> None:
    """Refuse a folder that is unwritable, holds a result that is to stay, or others' files of these names."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose another output folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another output folder.")
    for work in _work_folders(folder):
        _roll_back(work)
    owned = owned_files(folder)
    if owned and not overwrite:
        raise InputError(
            f"{folder} already holds a result. Choose another folder, or replace the result with "
            "--overwrite (overwrite=True in Python)."
        )
    _refuse_foreign(folder, names, owned)


@contextmanager
def replacing(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder. If the block ends well, its files replace isofront's own in `folder`."""
    check_destination(folder, overwrite=overwrite)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    for stale in _work_folders(folder):
        shutil.rmtree(stale)
    work = Path(tempfile.mkdtemp(prefix=_WORK, dir=folder))
    try:
        (work / "new").mkdir()
        yield work / "new"
        _swap(work)
    finally:
        _roll_back(work)
        shutil.rmtree(work, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def locate(folder: Path, name: str) -> Path:
    """Where a file of the last finished save lies, even if a later save was killed during its swap."""
    for work in _work_folders(folder):
        if _is_swapping(work) and (work / "earlier" / name).exists():
            return work / "earlier" / name
    return folder / name


def owned_files(folder: Path) -> list[str]:
    """The names of the files in the folder that isofront wrote."""
    listed = _listed(folder)
    return (
        [path.name for path in folder.iterdir() if path.name in listed and not path.is_dir()]
        if listed
        else []
    )


def is_whole(folder: Path) -> bool:
    """Whether every file that isofront wrote in the folder is still there."""
    return set(owned_files(folder)) == _listed(folder)


def _listed(folder: Path) -> set[str]:
    """Empty where the manifest is missing, or is another program's file of that name."""
    try:
        return {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["isofront_files"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()


def _swap(work: Path) -> None:
    folder, new, earlier = work.parent, work / "new", work / "earlier"
    names = sorted([MANIFEST, *(path.name for path in new.iterdir())])
    owned = owned_files(folder)
    _refuse_foreign(folder, names, owned)
    write_json(new / MANIFEST, {"isofront_files": names})
    write_json(work / "plan.json", names)
    earlier.mkdir()
    _move(reversed(_record_last(owned)), folder, earlier)
    _move(_record_last(names), new, folder)


def _roll_back(work: Path) -> None:
    if not _is_swapping(work):
        return
    folder, new, earlier = work.parent, work / "new", work / "earlier"
    moved = [name for name in json.loads((work / "plan.json").read_bytes()) if not (new / name).exists()]
    _move([name for name in moved if (folder / name).exists()], folder, new)
    _move(_record_last(path.name for path in earlier.iterdir()), earlier, folder)
    earlier.rmdir()


def _is_swapping(work: Path) -> bool:
    return (work / "earlier").exists() and any(work.glob("new/*"))


def _work_folders(folder: Path) -> list[Path]:
    return list(folder.glob(f"{_WORK}*"))


def _record_last(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: name == RECORD)


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (source / name).replace(target / name)


def _refuse_foreign(folder: Path, names: Iterable[str], owned: list[str]) -> None:
    for name in names:
        if name not in owned and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} is in the way. isofront did not write it, so it will not replace it. "
                "Move it, or choose another output folder."
            )
