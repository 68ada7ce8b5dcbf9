"""Reading a saved result back."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from isofront import __version__
from isofront.edits import Edit, edit_from_record
from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.prepare import Prepared
from isofront.inputs.prompts import Prompts
from isofront.io.folder import RECORD, at_rest, locate
from isofront.io.formats import read_text, reading
from isofront.io.packed import read_arrays
from isofront.models import METHODS, model_class
from isofront.models.base import Model
from isofront.segmentation import Segmentation
from isofront.settings import settings_of
from isofront.store import archive
from isofront.store.provenance import PATHS, input_files_of, restored_source


@dataclass(frozen=True)
class SavedRun:
    """What a result's folder holds. The fields are those of `Result`, whose edits are still to be applied."""

    prepared: Prepared
    model: Model
    solution: Segmentation
    earlier_prompts: tuple[Prompts, ...]
    checksums: dict[tuple[str, int], str]
    split: bool
    min_volume: float
    edits: tuple[Edit, ...]


def read_saved_run(folder: str | PathLike[str]) -> SavedRun:
    """From a result's folder or its ``run.json``."""
    path = record_path(folder)
    with at_rest(path.parent):
        record, arrays = read_record(path), _read_arrays(locate(path.parent, archive.ARCHIVE))
        with reading(path):
            sources, checksums = _inputs(record, path.parent)
    with reading(path):
        if not archive.belong_together(record, arrays):
            raise InputError(
                f"{path.with_name(archive.ARCHIVE)} belongs to another run than {path.name} beside it. "
                "Restore the two from the same folder, or segment anew."
            )
        *earlier, prompts = archive.restore_history(record, arrays)
        return SavedRun(
            archive.restore_prepared(record, arrays, sources, prompts),
            saved_model(record),
            archive.restore_segmentation(record, arrays),
            tuple(earlier),
            checksums,
            bool(record.get("split")),
            float(record.get("min_volume", 0)),
            tuple(map(edit_from_record, record.get("edits", ()))),
        )


def recorded_files(folder: Path) -> Iterator[tuple[str, Source, str]]:
    """The role, source and checksum of each input file of a saved result, without reading its arrays."""
    return input_files_of(*_inputs(read_record(folder), folder))


def read_record(path: str | PathLike[str]) -> dict[str, Any]:
    """The contents of a result's ``run.json``, given it or its folder."""
    path = record_path(path)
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


def record_path(path: str | PathLike[str]) -> Path:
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
