"""Finding a study's cases in a table, a folder or a BIDS data set."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from isofront.cohort.table import FILE_COLUMNS, PROMPT_COLUMNS, Row, path_in, read_table
from isofront.errors import InputError
from isofront.inputs.coordinates import Box, Diameter, Placed, Point
from isofront.inputs.outlines import Outlines
from isofront.inputs.sources import as_source
from isofront.io.export.bids import split_name
from isofront.io.export.names import stem_of
from isofront.io.formats import format_by_suffix, holds_slices, is_image_name
from isofront.io.manifest import owned_files

DESCRIPTION = "dataset_description.json"

_LONGEST_NAME = 200  # Bytes.
_FOLDER_NAME = re.compile(r"(?!\.)[^/\\\x00-\x1f]+")
_PLACED: dict[str, type[Placed]] = {"point": Point, "box": Box, "diameter": Diameter}
_BETWEEN_PROMPTS = re.compile(r"(?<![,:\s])[\s;|]+(?=\d+\s*[:=])")


@dataclass(frozen=True)
class Case:
    """One image of a study.

    Attributes
    ----------
    name : str
        Also that of its folder of results.
    images : tuple[Path, ...]
        One path a channel.
    own : Mapping[str, Any]
        Its own arguments of `segment`, which take the place of the study's.
    series : str | None
        Its own DICOM series.
    origin : str
        Where it was listed, for messages.
    """

    name: str
    images: tuple[Path, ...]
    own: Mapping[str, Any] = field(default_factory=dict)
    series: str | None = None
    origin: str = ""


def is_bids(study: Path) -> bool:
    return (study / DESCRIPTION).is_file()


def cases_in_table(table: Path) -> list[Case]:
    rows = read_table(table)
    paths = [{column: path_in(table, cell) for column, cell in row.cells.items()} for row in rows]
    unnamed = iter(
        names_for([each["image"] for row, each in zip(rows, paths, strict=True) if "name" not in row.cells])
    )
    return [
        Case(
            row.cells.get("name") or next(unnamed),
            tuple(each[column] for column in sorted(each) if column.startswith("image")),
            _own_inputs(row, table),
            _whole(row.cells.get("series")),
            f"line {row.line}",
        )
        for row, each in zip(rows, paths, strict=True)
    ]


def cases_in_bids(root: Path, pattern: str | None, suffix: str) -> list[Case]:
    patterns = [f"sub-*/{session}*/{pattern or f'*_{suffix}.nii*'}" for session in ("", "ses-*/")]
    paths = [path for path in _matches(root, patterns) if is_image_name(path)]
    if not paths:
        raise InputError(
            f"The BIDS data set {root} has no {pattern or suffix} images. Choose others with --contrast, "
            'or with --pattern, as in --pattern "*_pet.nii.gz".'
        )
    return [Case(split_name(path)[0], (path,), origin=path.name) for path in paths]


def cases_in_folder(folder: Path, pattern: str | None, output: Path) -> list[Case]:
    """Each image file and each folder, taken to be DICOM. Results of isofront are passed over."""
    paths = [
        path
        for path in _matches(folder, [pattern or "*"])
        if (path.is_dir() or is_image_name(path) or (pattern and format_by_suffix(path) is None))
        and not _is_output(path, folder, output)
    ]
    return [
        Case(name, (path,), origin=str(path.relative_to(folder)))
        for name, path in zip(names_for(paths), paths, strict=True)
    ]


def input_files(folder: Path) -> list[Path]:
    """The files in and under a folder that are neither hidden nor isofront's."""
    files = [path for path in _matches(folder, ["**/*"]) if path.is_file()]
    ours = {parent / name for parent in {path.parent for path in files} for name in owned_files(parent)}
    return [path for path in files if path not in ours]


def holds_no_dicom(folder: Path) -> bool:
    """Whether it holds image files, and is neither a volume of pictures nor possibly DICOM."""
    if is_image_name(folder) or holds_slices(folder):
        return False
    files = input_files(folder)
    text = (".txt", ".csv", ".tsv", ".md", ".raw", ".zraw", ".label")
    return any(map(is_image_name, files)) and all(
        format_by_suffix(path) or path.suffix in text for path in files
    )


def names_for(paths: Sequence[Path]) -> list[str]:
    """The files' names. Where those repeat, as in 01/t1.nii and 02/t1.nii, the paths' differing parts."""
    stems = [stem_of(path) for path in paths]
    if len(set(stems)) == len(stems):
        return stems
    parts = [(*path.parent.parts, stem) for path, stem in zip(paths, stems, strict=True)]
    shared = set.intersection(*map(set, parts))
    return ["_".join(part for part in each if part not in shared) or each[-1] for each in parts]


def check_names(cases: Iterable[Case], reserved: Iterable[str]) -> None:
    """Each name has to be one folder of its own inside the output folder, on any file system."""
    taken: dict[str, Case | None] = dict.fromkeys(map(_folded, reserved))
    for case in cases:
        name = case.name
        if (
            not _FOLDER_NAME.fullmatch(name)
            or Path(name).drive
            or len(name.encode(errors="replace")) > _LONGEST_NAME
        ):
            raise InputError(
                f"The name {name!r} ({case.origin}) cannot be a folder inside the output folder. Use "
                f"at most {_LONGEST_NAME} letters, with no slash, control character or leading dot."
            )
        other = taken.setdefault(_folded(name), case)
        if other is None:
            raise InputError(
                f"The name {name!r} ({case.origin}) is that of one of the study's own files. Change it."
            )
        if other is not case:
            raise InputError(
                f"The name {name!r} is a duplicate ({other.origin} and {case.origin}), so one result "
                "would replace the other. Give each case its own, in a table's name column."
            )


def _whole(cell: str | None) -> str | None:
    """pandas writes 3.0 for 3 in a column that has gaps."""
    return cell and re.sub(r"^(\d+)[.,]0+$", r"\1", cell)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().rstrip(". ")


def _own_inputs(row: Row, table: Path) -> dict[str, Any]:
    cells = row.cells
    own: dict[str, Any] = {
        role: as_source(path_in(table, cells[role])) for role in FILE_COLUMNS if role in cells
    }
    try:
        if seeds := [each for c in PROMPT_COLUMNS if c in cells for each in _prompts(c, cells[c], table)]:
            own["seeds"] = seeds
        if number := _whole(cells.get("background")):
            if not number.isdecimal():
                raise InputError(f"The background must be a class number, not {number!r}.")
            own["background"] = int(number)
    except InputError as error:
        raise InputError(f"Line {row.line} of {table}: {error}") from error
    return own


def _prompts(column: str, cell: str, table: Path) -> list[Any]:
    """A cell holds one file, or any number of points, boxes or diameters."""
    if column in _PLACED and format_by_suffix(Path(cell)) != "points":
        return [_PLACED[column].parse(each) for each in _BETWEEN_PROMPTS.split(cell)]
    source = as_source(path_in(table, cell))
    return [Outlines(source) if column == "outlines" else source]


def _matches(folder: Path, patterns: Iterable[str]) -> list[Path]:
    try:
        found = {path for pattern in patterns for path in folder.glob(pattern)}
    except (ValueError, NotImplementedError) as error:
        raise InputError(f'The pattern must be a relative path, such as "*/t1.nii.gz" ({error}).') from error
    return sorted(
        path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _is_output(path: Path, folder: Path, output: Path) -> bool:
    """A result may have been saved beside a case's own files, and those are still the case."""
    if folder in output.parents and (output in (path, *path.parents) or path in output.parents):
        return True
    if not path.is_dir():
        return path.name in owned_files(path.parent)
    return bool(owned_files(path)) and not any(each.parent == path for each in input_files(path))
