"""A result's inputs. Their checksums go in the record; their paths, which may name a patient, do not."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.prepare import Prepared
from isofront.io import load
from isofront.store.saveable import Saveable

PATHS = "inputs.json"


def describe_inputs(result: Saveable) -> list[dict[str, Any]]:
    """For each input: its role, how it was read, and its SHA-256."""
    described = []
    for role, sources in result.prepared.sources.items():
        for position, source in enumerate(sources):
            if (role, position) not in result.checksums:
                from_file = None if source is None else checksum_of_files(source.files)
                result.checksums[role, position] = from_file or _checksum_of_arrays(result, role)
            how = {"format": "array"} if source is None else {"format": source.format}
            extra = {} if source is None else {"suv": source.suv or None, "frame": source.frame}
            options = {key: value for key, value in extra.items() if value is not None}
            described.append({"role": role, **how, **options, "sha256": result.checksums[role, position]})
    return described


def locate_inputs(result: Saveable, folder: Path) -> list[dict[str, Any] | None]:
    """Where each input lies, in the order of `describe_inputs`. None where only the folder's copy is left."""
    return [
        _location(source, folder) if source and source.files and all(map(Path.exists, source.files)) else None
        for sources in result.prepared.sources.values()
        for source in sources
    ]


def inputs_in(folder: Path, prepared: Prepared) -> set[str]:
    """The names of the input files that lie in a folder, by whatever path they were reached."""
    home = folder.resolve()
    sources = [source for each in prepared.sources.values() for source in each if source is not None]
    return {
        path.name for source in sources for file in source.files if (path := file.resolve()).parent == home
    }


def input_files_of(
    sources: Mapping[str, tuple[Source | None, ...]], checksums: Mapping[tuple[str, int], str]
) -> Iterator[tuple[str, Source, str]]:
    """The role, source and recorded checksum of each input that came from files."""
    for (role, position), checksum in checksums.items():
        if (source := sources[role][position]) is not None and source.files:
            yield role, source, checksum


def has_changed(source: Source, checksum: str) -> bool:
    """Whether an input's files differ from those that were read, or slices have joined its series."""
    if checksum_of_files(source.files) != checksum:
        return True
    if not (source.format == "dicom" or source.path.is_dir()):
        return False
    try:
        now = load(source, channel_axis=-1 if source.frame is None else None).source
    except InputError:  # One file of contours is no image, and a series may have gained a gap.
        return len(source.files) > 1
    return now is not None and len(now.files) > len(source.files)


def restored_source(
    described: Mapping[str, Any], location: Mapping[str, Any] | None, folder: Path
) -> Source | None:
    """The way from the folder is tried first, so that a study can be moved or copied whole."""
    if described["format"] == "array":
        return None
    source = Source(
        Path(), None, described.get("suv", False), described.get("frame"), format=described["format"]
    )
    if location is None:
        return source
    nearby = Path(os.path.normpath(folder.resolve() / location["relative_path"]))
    path = nearby if nearby.exists() else Path(location["path"])
    files = tuple(path.parent / name for name in location["files"])
    return replace(
        source, path=path, series=location["series"], segments=tuple(location["segments"]), files=files
    )


def checksum_of_files(files: Sequence[Path]) -> str | None:
    """The SHA-256 of their bytes one after another, as `cat FILES | sha256sum` gives. None if one is gone."""
    if not files or not all(path.is_file() for path in files):
        return None
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _checksum_of_arrays(result: Saveable, role: str) -> str:
    problem, digest = result.prepared.problem, hashlib.sha256()
    arrays: dict[str, Iterable[Any]] = {
        "image": problem.channels,
        "seeds": [result.prepared.prompts.voxels, result.prepared.prompts.numbers],
        "start": [problem.start],
        "mask": [problem.mask],
        "prior": (problem.prior or {}).values(),
        "names": [np.array(repr(dict(result.prepared.styles)))],
    }
    for array in arrays[role]:
        digest.update(np.ravel(array, order="K").view(np.uint8).data)
    return digest.hexdigest()


def _location(source: Source, folder: Path) -> dict[str, Any]:
    relative = str(source.path)
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        relative = os.path.relpath(source.path, folder.resolve())
    return {
        "path": str(source.path),
        "relative_path": Path(relative).as_posix(),
        "files": [Path(os.path.relpath(file, source.path.parent)).as_posix() for file in source.files],
        "series": source.series,
        "segments": source.segments,
    }
