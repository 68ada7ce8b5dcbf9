"""Replacing isofront's files in a folder as one step, and touching no others.

A writer holds the folder's lock. It writes new files to ``new/`` in a hidden work folder. The earlier ones
then move to ``earlier/`` beside it, ``run.json`` first, and the new ones move out, ``run.json`` last. So the
folder never shows files of two runs, nor a ``run.json`` without the rest. Until ``new/`` is empty the swap
can be undone: `locate` sees through one that a kill left unfinished, and the next writer rolls it back.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from isofront.errors import InputError
from isofront.io.manifest import MANIFEST, Manifest, edited_files, file_checksum, owned_files
from isofront.io.tables import write_json

RECORD = "run.json"

_LOCK = ".isofront.lock"
_WORK = ".isofront-saving-"


def check_destination(folder: Path, names: Iterable[str] = (), *, overwrite: bool) -> None:
    """Refuse a folder that is unwritable, holds a result that is to stay, or others' files of these names."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder. Choose another output folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} cannot be written to. Choose another output folder.")
    with locked(folder) if _work_folders(folder) else at_rest(folder):
        for work in _work_folders(folder):
            _roll_back(work)
        owned = owned_files(folder)
        if owned and not overwrite:
            raise InputError(
                f"{folder} already holds a result. Choose another folder, or replace the result with "
                "--overwrite (overwrite=True in Python)."
            )
        _refuse_foreign(folder, names, owned)


def refuse_edited(folder: Path, names: Iterable[str] | None = None) -> None:
    """Refuse to go on if any of these files, or else any of isofront's, has changed since it was written."""
    if edited := edited_files(folder, names):
        raise InputError(
            f"{folder / edited[0]} has changed since isofront wrote it, so it was not replaced. Rename or "
            "delete it, or let --overwrite replace it."
        )


@contextmanager
def replacing(
    folder: Path,
    *,
    overwrite: bool,
    even_edited: bool = False,
    adding: bool = False,
    inputs: Collection[str] = (),
) -> Iterator[Path]:
    """Yield an empty folder. If the block ends well, its files replace isofront's own in `folder`.

    Parameters
    ----------
    overwrite : bool
        Whether the folder may hold isofront's files already.
    even_edited : bool
        Whether those that have changed since may go too.
    adding : bool
        Whether those stay that no new file replaces.
    inputs : collection of str
        The names of files that stay unless a new file replaces them, in this save and in later ones.
    """
    check_destination(folder, overwrite=overwrite)
    is_new = not folder.exists()
    with locked(folder):
        check_destination(folder, overwrite=overwrite)  # Another writer may have had its turn.
        for stale in _work_folders(folder):
            shutil.rmtree(stale)
        work = Path(tempfile.mkdtemp(prefix=_WORK, dir=folder))
        try:
            (work / "new").mkdir()
            yield work / "new"
            _swap(work, even_edited=even_edited, adding=adding, inputs=inputs)
        finally:
            _roll_back(work)
            shutil.rmtree(work, ignore_errors=True)
            if is_new and [path.name for path in folder.iterdir()] == [_LOCK]:
                with suppress(OSError):  # Another writer may be about to use it.
                    (folder / _LOCK).unlink()
                    folder.rmdir()


def rewrite(folder: Path, name: str, change: Callable[[str], str]) -> None:
    """Change one of isofront's text files, unless it is missing or the user has edited it."""
    with locked(folder):
        if name not in owned_files(folder) or edited_files(folder, [name]):
            return
        before = (folder / name).read_text("utf-8", errors="replace")
        if (after := change(before)) != before:
            with replacing(folder, overwrite=True, adding=True) as new:
                (new / name).write_text(after, "utf-8", errors="replace")


def locked(folder: Path) -> AbstractContextManager[object]:
    """Wait for other writers, and keep them out. A thread may nest these, and a kill frees the lock."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.resolve() / _LOCK, is_singleton=True)


def at_rest(folder: Path) -> AbstractContextManager[object]:
    """Keep writers out while a folder is read. One without a lock that can be taken is left as it is."""
    return locked(folder) if os.access(folder / _LOCK, os.W_OK) else nullcontext()


def locate(folder: Path, name: str) -> Path:
    """Where a file of the last finished save lies, even if a later save was killed during its swap."""
    for work in _work_folders(folder):
        if _is_swapping(work) and (work / "earlier" / name).exists():
            return work / "earlier" / name
    return folder / name


def _swap(work: Path, *, even_edited: bool, adding: bool, inputs: Collection[str]) -> None:
    folder, new, earlier = work.parent, work / "new", work / "earlier"
    written = {path.name: file_checksum(path) for path in new.iterdir()}
    names, owned, before = sorted([MANIFEST, *written]), owned_files(folder), Manifest.of(folder)
    _refuse_foreign(folder, names, owned)
    kept = {*inputs, *before.inputs}
    staying = [name for name in owned if name not in names and (adding or name in kept)]
    going = [name for name in owned if name not in staying]
    if not even_edited:
        refuse_edited(folder, going)
    checksums = {name: before.checksum_as_written(folder, name) for name in staying} | written
    lasting = {*inputs, *(name for name in before.inputs if name in staying)} & checksums.keys()
    Manifest(checksums, tuple(sorted(lasting))).write(new)
    write_json(work / "plan.json", names)
    earlier.mkdir()
    _move(reversed(_record_last(going)), folder, earlier)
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
