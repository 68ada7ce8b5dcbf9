"""Reading a batch table as people and spreadsheets save it."""

import csv
import io
import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from isofront.errors import InputError
from isofront.io.formats import IMAGE_SUFFIXES, read_text
from isofront.io.tables import is_summary

PROMPT_COLUMNS = ("outlines", "seeds", "box", "diameter", "point")  # The later wins where they overlap.
FILE_COLUMNS = ("mask", "start", "prior", "previous")
COLUMNS = ("image", "name", "series", "background", *PROMPT_COLUMNS, *FILE_COLUMNS)

_OTHER_TITLES = {
    "strokes": "seeds",
    "outline": "outlines",
    "points": "point",
    "click": "point",
    "clicks": "point",
    "boxes": "box",
    "diameters": "diameter",
}
# A study's own facts may stand under these titles too, as a lesion's diameter in mm does.
_MAY_BE_FACTS = ("diameter",)
_OTHER_FILES = (".dcm", ".zip", ".json", ".fcsv", ".label")
_CHANNEL = re.compile(r"image[ _-]?([2-9])")
_NUMBER = re.compile(r"[\d.,]+")
_DELIMITERS = (",", ";", "\t")


@dataclass(frozen=True)
class Row:
    """The cells that are not empty, by column. Further channels are "image2", "image3" and so on."""

    line: int
    cells: dict[str, str]


def read_table(path: Path) -> list[Row]:
    """Columns that isofront does not know, such as an age, are passed over unless they hold paths."""
    text = read_text(path)
    lines = max((_from_header(_split(text, each, path)) for each in _DELIMITERS), key=_fit)
    if not lines:
        raise InputError(
            f"{path} has no header with an image column. Start the table with a line such as: "
            "name,image,seeds,mask"
        )
    (_, titles), *body = lines
    header = [_column(title) for title in titles]
    _check_header(header, path)
    body = [(line, cells) for line, cells in body if _is_case(cells, header, path)]
    for index, column in enumerate(header):
        filled = [cells[index] for _, cells in body if index < len(cells) and cells[index]]
        if column in _MAY_BE_FACTS and not any(re.search(r"[:=]|,.*,|\.json$", cell) for cell in filled):
            header[index] = ""
    rows = [_row(line, cells, header, path) for line, cells in body]
    if not rows:
        raise InputError(f"{path} has a header and no rows. Add a row for each image.")
    return rows


def path_in(table: Path, cell: str) -> Path:
    """The file that a cell names. A table that was made on Windows has backslashes."""
    return table.parent / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111  Path's raises for "~x".


def _split(text: str, delimiter: str, path: Path) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, without empty cells at their ends, and their line numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}). Save it as CSV.") from error
    for _, cells in lines:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in lines if cells]


def _from_header(lines: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Whatever stands above the header is a title. A title may itself say "Image", so the best line wins."""
    scores = [_known(cells) if "image" in map(_column, cells) else 0 for _, cells in lines]
    return lines[scores.index(max(scores)) :] if any(scores) else []


def _fit(lines: list[tuple[int, list[str]]]) -> tuple[int, int, int]:
    """With a single column, the right delimiter is the one that splits no path."""
    if not lines:
        return 0, 0, 0
    header = lines[0][1]
    return _known(header), len(header), -sum(len(cells) > len(header) for _, cells in lines)


def _column(title: str) -> str:
    title = title.casefold()
    return f"image{parts[1]}" if (parts := _CHANNEL.fullmatch(title)) else _OTHER_TITLES.get(title, title)


def _is_known(column: str) -> bool:
    return column in COLUMNS or bool(_CHANNEL.fullmatch(column))


def _known(titles: list[str]) -> int:
    return sum(_is_known(_column(title)) for title in titles)


def _check_header(header: list[str], path: Path) -> None:
    for column in header:
        if _is_known(column) and header.count(column) > 1:
            raise InputError(f"{path} has two columns called {column}. Remove or rename one.")
    others = [column for column in header if not (_is_known(column) or column.startswith("#"))]
    # To pass over a misspelt column would run the whole study without its strokes or masks.
    for wanted in {"seeds", "mask"} - set(header):
        near = [column for column in others if wanted[:4] in column] + get_close_matches(
            wanted, others, 1, 0.75
        )
        if near:
            raise InputError(
                f"{path} has a column {near[0]!r} and none called {wanted}. Rename it to {wanted}, "
                "or to something unlike that if it holds something else."
            )


def _is_case(cells: list[str], header: list[str], path: Path) -> bool:
    """False for the header again, and for a total or a mean that was added in a spreadsheet."""
    if list(map(_column, cells)) == header:
        return False
    image = dict(zip(header, cells, strict=False)).get("image", "")
    is_path = image and (
        not (is_summary(image) or _NUMBER.fullmatch(image)) or (path.parent / image).exists()
    )
    return bool(is_path) or not is_summary(next(filter(None, cells)))


def _row(line: int, cells: list[str], header: list[str], path: Path) -> Row:
    if len(cells) > len(header):
        raise InputError(
            f"Line {line} of {path} has {len(cells)} cells, and the header {len(header)}. "
            "Put quotes around a cell that holds the separator."
        )
    named = {column: cell for column, cell in zip(header, cells, strict=False) if cell and _is_known(column)}
    if "image" not in named:
        raise InputError(f"Line {line} of {path} has no image. Fill it in, or remove the line.")
    if any("\n" in cell for cell in named.values()):
        raise InputError(f"A cell that ends on line {line} of {path} spans several lines. Check its quotes.")
    for column, cell in zip(header, cells, strict=False):
        if (
            cell
            and not (_is_known(column) or column.startswith("#"))
            and _is_path(cell, named["image"], path)
        ):
            raise InputError(
                f"The column {column!r} of {path} holds paths, such as {cell} on line {line}, and isofront "
                "does not know what they are for. Rename it to image2, seeds, outlines, mask, start or "
                "prior. To have it passed over, begin its title with #."
            )
    return Row(line, named)


def _is_path(cell: str, image: str, table: Path) -> bool:
    """A subject's ID is no path, though the image may lie in a folder of that name."""
    name = cell.partition("::")[0]
    if name.lower().endswith((*IMAGE_SUFFIXES, *_OTHER_FILES)):
        return True
    path, scan = path_in(table, name), path_in(table, image)
    is_id = _NUMBER.fullmatch(name) or path in (scan, *scan.parents)
    return not is_id and os.path.exists(path)  # noqa: PTH110  Path's raises for a long remark.
