"""Writing CSV and JSON, and telling which rows of a user's table are not data."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@")
_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|mean|average|median|count)\s*:?", re.IGNORECASE)


def is_summary(cell: str) -> bool:
    """Whether it heads a row, such as a total, that someone added in a spreadsheet."""
    return _SUMMARY.fullmatch(cell.strip()) is not None


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], figures: int = 8
) -> None:
    """Write UTF-8 CSV, or TSV for that suffix. A missing value is an empty cell."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows([_cell(row.get(column), figures) for column in columns] for row in rows)


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, default=np.generic.item) + "\n", encoding="utf-8")


def _cell(value: Any, figures: int) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.{figures}g}"
    if isinstance(value, str):
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        return "'" * value.lstrip().startswith(_FORMULA_STARTS) + " ".join(value.splitlines())
    return value
