"""Reading a saved result back, and repeating its run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from isofront import __version__
from isofront.api import archive
from isofront.api.provenance import PATHS, checksum_of_files, restored_source
from isofront.api.result import Result
from isofront.api.run import Progress, finish, solve, with_objects
from isofront.backend.device import chosen_device
from isofront.edits import edit_from_record
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.folder import RECORD, locate
from isofront.io.formats import read_text, reading
from isofront.io.packed import read_arrays
from isofront.models import METHODS, model_class
from isofront.models.base import Model
from isofront.settings import settings_of


def load_result(folder: str | PathLike[str]) -> Result:
    """Read a saved result back whole, from its folder or its ``run.json``. The input files are not needed."""
    record_path = _record_path(folder)
    record, home = read_record(record_path), record_path.parent
    arrays = _read_arrays(locate(home, archive.ARCHIVE))
    with reading(record_path):
        sources, checksums = _inputs(record, home)
        history = archive.restore_history(record, arrays)
        prepared = archive.restore_prepared(record, arrays, sources, history[-1])
        model, found = saved_model(record), archive.restore_segmentation(record, arrays)
        edits = [edit_from_record(each) for each in record.get("edits", ())]
    problem = prepared.problem
    given: dict[str, Any] = {
        role: getattr(problem, role) for role in ("mask", "start", "prior") if role in sources
    }
    if problem.classes:
        given["classes"] = problem.classes
    arguments = {"image": prepared.image, **given}
    result = Result(prepared, model, found, history[:-1], arguments, checksums)
    return with_objects(result, record.get("split"), record.get("min_volume")).edited(*edits)


def rerun(folder: str | PathLike[str], *, progress: Progress | None = None) -> Result:
    """Repeat a saved run, on its device and with each correction. The result warns if it differs.

    Raises:
        InputError: An input file has changed since. For one that is gone, the folder's copy serves.
    """
    return repeat(load_result(folder), progress)


def repeat(saved: Result, progress: Progress | None = None) -> Result:
    chosen_device(saved.problem.device)
    changed = [
        f"the {role} {source.path}"
        for role, source, checksum in _files(saved.prepared.sources, saved.checksums)
        if any(file.exists() for file in source.files) and checksum_of_files(source.files) != checksum
    ]
    if changed:
        raise InputError(
            f"The run cannot be repeated, because an input has changed since: {' and '.join(changed)}. "
            "Restore it, or segment anew."
        )
    result = None
    for prompts in saved.history:
        prepared = replace(saved.prepared, problem=prompts.posed(saved.problem), prompts=prompts)
        result = finish(solve(prepared, saved.model, result), progress)
    assert result is not None
    found = result.segmentation
    if not same_answer(result, saved):
        found = replace(found, warnings=(*found.warnings, _difference(result.edited(*saved.edits), saved)))
    return replace(saved, segmentation=found, edits=(), unedited=None).edited(*saved.edits)


def same_answer(result: Result, other: Result) -> bool:
    ours, theirs = result.solution, other.solution
    return (
        (ours.class_numbers, ours.box) == (theirs.class_numbers, theirs.box)
        and np.array_equal(ours.fractions, theirs.fractions)
        and np.array_equal(ours.fronts, theirs.fronts)
    )


def missing_inputs(saved: Result) -> list[Path]:
    return [
        source.path
        for _, source, _ in _files(saved.prepared.sources, saved.checksums)
        if not any(file.exists() for file in source.files)
    ]


def recorded_files(folder: Path) -> Iterator[tuple[str, Source, str]]:
    """The role, source and checksum of each input file of a saved result, without reading its arrays."""
    return _files(*_inputs(read_record(folder), folder))


def read_record(path: str | PathLike[str]) -> dict[str, Any]:
    """The contents of a result's ``run.json``, given it or its folder."""
    path = _record_path(path)
    actual = locate(path.parent, path.name)
    if not actual.is_file():
        raise InputError(
            f"There is no {path}. Give a folder that isofront saved a result in, or its {RECORD}."
        )
    with reading(path):
        record = json.loads(read_text(actual))
    version = record.get("format_version") if isinstance(record, dict) else None
    if version is None:
        raise InputError(f"{path} is not the record of a result. Give the {RECORD} in a result's folder.")
    if version not in range(1, archive.FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and isofront {__version__} reads up to version "
            f"{archive.FORMAT_VERSION}. Install a newer isofront."
        )
    return dict(record)


def _record_path(path: str | PathLike[str]) -> Path:
    path = Path(path).expanduser()
    return path if path.suffix == ".json" and not path.is_dir() else path / RECORD


def _read_arrays(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is missing, and the result cannot be read without it. Restore it.")
    with reading(path):
        return read_arrays(path)


def _inputs(
    record: Mapping[str, Any], folder: Path
) -> tuple[dict[str, tuple[Source | None, ...]], dict[tuple[str, int], str]]:
    paths = locate(folder, PATHS)
    locations = json.loads(read_text(paths)) if paths.exists() else [None] * len(record["inputs"])
    sources: dict[str, tuple[Source | None, ...]] = defaultdict(tuple)
    checksums = {}
    for described, location in zip(record["inputs"], locations, strict=True):
        role = described["role"]
        checksums[role, len(sources[role])] = described["sha256"]
        sources[role] += (restored_source(described, location, folder),)
    return dict(sources), checksums


def _files(
    sources: Mapping[str, tuple[Source | None, ...]], checksums: Mapping[tuple[str, int], str]
) -> Iterator[tuple[str, Source, str]]:
    for (role, position), checksum in checksums.items():
        if (source := sources[role][position]) is not None and source.files:
            yield role, source, checksum


def saved_model(record: Mapping[str, Any]) -> Model:
    """A method of the user's own is found by its name, once its class is defined."""
    name = record["method"]
    own = [] if name in METHODS else [each for each in _descendants(Model) if vars(each).get("name") == name]
    kind = own[-1] if own else model_class(name)
    known = {each.name for each in settings_of(kind)}
    return kind(**{key: value for key, value in record["settings"].items() if key in known})


def _descendants(kind: Any) -> Iterator[type[Model]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _difference(result: Result, saved: Result) -> str:
    count = np.count_nonzero(result.labels != saved.labels)
    return (
        f"This run's fractions differ from the saved ones, and {count:,} voxels have another label. Either "
        "the record was edited, or it was made by another version of isofront or another kind of processor."
    )
