"""A case's own files, found from patterns such as ``masks/{name}_mask.nii.gz``."""

import glob
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from isofront.cohort.cases import Case
from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.coordinates import Placed
from isofront.inputs.outlines import Outlines
from isofront.inputs.sources import as_source, several

FILE_ROLES = ("seeds", "start", "mask", "prior", "names", "previous")

_PLACEHOLDER = re.compile(r"\{(\w*)\}")


def check_patterns(inputs: Mapping[str, Any], root: Path) -> None:
    """Refuse what would fail for every case."""

    def check(source: Source) -> None:
        placeholders = _PLACEHOLDER.findall(str(source.path))
        if unknown := set(placeholders) - {"name", "folder"}:
            raise InputError(
                f"{source.path} has {{{unknown.pop()}}}. A pattern may have {{name}} and {{folder}}."
            )
        if not placeholders:
            _found(source, None, root)

    for role in FILE_ROLES:
        _map_files(inputs.get(role), role, check)


def inputs_for(case: Case, inputs: Mapping[str, Any], root: Path) -> dict[str, Any]:
    """The study's inputs with this case's files, as absolute paths, in place of the patterns."""
    inputs, own = dict(inputs), dict(case.own)
    if "seeds" in own and "seeds" in inputs:
        # A row's prompts replace the study's of the same kind, and are added to the others.
        kinds = set(map(_kind, own["seeds"]))
        shared = [each for each in several(inputs.pop("seeds")) if _kind(each) not in kinds]
        own["seeds"] = _map_files(shared, "seeds", lambda source: _found(source, case, root)) + own["seeds"]
    return {
        role: _map_files(value, role, lambda source: _found(source, case, root))
        if role in FILE_ROLES
        else value
        for role, value in inputs.items()
        if role not in own
    } | own


def annotations_of(case: Case, inputs: Mapping[str, Any], root: Path) -> list[Path]:
    """Those of the case's files that can be found, other than its images."""
    paths = []

    def gather(source: Source) -> None:
        with suppress(InputError):
            paths.append(_found(source, case, root).path)

    for role in FILE_ROLES:
        _map_files(inputs.get(role), role, gather)
    return paths


def _kind(prompt: Any) -> type:
    return type(prompt) if isinstance(prompt, Placed | Outlines) else Source


def _map_files(value: Any, role: str, change: Callable[[Source], Any]) -> Any:
    if value is None or isinstance(value, Placed) or (role == "names" and isinstance(value, Mapping)):
        return value
    if isinstance(value, Outlines):
        return replace(value, labels=_map_files(value.labels, role, change))
    if isinstance(value, Mapping):
        return {key: _map_files(item, role, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_files(item, role, change) for item in value]
    if not isinstance(value, str | PathLike | Source):
        raise InputError(f"Workers read their own files, so a batch's {role} must be a path or a pattern.")
    return change(as_source(value))  # type: ignore[arg-type]


def _found(source: Source, case: Case | None, root: Path) -> Source:
    """A relative pattern is tried from the current folder, then from the study's."""
    values = {} if case is None else {"name": case.name, "folder": str(case.images[0].parent)}
    text = str(source.path.expanduser())
    # Only * is a wildcard: brackets and question annotations occur in names.
    wild = _PLACEHOLDER.sub(lambda part: glob.escape(values[part[1]]), glob.escape(text).replace("[*]", "*"))
    for base in (Path.cwd(), root):
        matches = sorted(glob.glob(wild, root_dir=base, recursive=True))  # noqa: PTH207  It may be absolute.
        if len(matches) > 1:
            raise InputError(f"{text} matches both {matches[0]} and {matches[1]}. Make the pattern narrower.")
        if matches:
            return replace(source, path=base / matches[0])
    wanted = _PLACEHOLDER.sub(lambda part: values[part[1]], text)
    raise InputError(
        f"There is no file {wanted}, from the current folder or from {root}. Check the path or pattern."
    )
