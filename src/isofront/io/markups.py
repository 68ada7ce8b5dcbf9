"""3D Slicer's point lists: `.mrk.json` and the older `.fcsv`."""

import csv
import json
import math
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.io.formats import read_text, reading
from isofront.io.labels import colour_from_fractions
from isofront.io.tables import is_summary
from isofront.io.units import mm_per_unit

NamedPoint: TypeAlias = tuple[ClassStyle, tuple[float, ...]]

_SIGNS = {"RAS": (1, 1, 1), "LPS": (-1, -1, 1), "0": (1, 1, 1), "1": (-1, -1, 1)}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SETTING = re.compile(r'^"?#\s*(\w+)\s*=\s*(.*?)[\s,]*$', re.MULTILINE)
_PLACED = "2"  # In a column that Slicer 5 appends without naming it.


def read_markups(path: Path) -> list[NamedPoint]:
    """Each point's class, and its position in RAS mm. The class of `tumour-3` is `tumour`."""
    with reading(path):
        points = list(_from_fcsv(path) if path.suffix.lower() == ".fcsv" else _from_json(path))
    if not points:
        raise InputError(f"{path} holds no points. Place some in Slicer's Markups module, and save it again.")
    return points


def _from_json(path: Path) -> Iterator[NamedPoint]:
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or "markups" not in document:
        raise InputError(f"{path} is not a Slicer markups file. Save a point list as .mrk.json.")
    for markup in document["markups"]:
        if markup.get("type") in ("ROI", "Plane"):
            raise InputError(f"{path} holds a Slicer {markup['type']}, not points. Save a point list.")
        units = markup.get("coordinateUnits", "mm")
        if (scale := mm_per_unit(units if isinstance(units, str) else units[0])) is None:
            raise InputError(f"{path} is in the unknown unit {units!r}. Save the points in mm.")
        placed = [
            each
            for each in markup.get("controlPoints", [])
            if each.get("positionStatus", "defined") == "defined"
        ]
        names = [_class_name(each.get("label", ""), path) for each in placed]
        # A list has one colour, so it cannot tell several classes apart.
        shades = markup.get("display", {}).get("selectedColor", ()) if len(set(names)) == 1 else ()
        for name, point in zip(names, placed, strict=True):
            position = _in_ras(point.get("position", ()), markup.get("coordinateSystem", "LPS"), f"{path}")
            yield ClassStyle(name, colour_from_fractions(shades)), tuple(scale * each for each in position)


def _from_fcsv(path: Path) -> Iterator[NamedPoint]:
    text = read_text(path)
    settings = {key.lower(): value.replace('"', "") for key, value in _SETTING.findall(text)}
    if "coordinatesystem" not in settings:
        raise InputError(
            f"{path} does not say how its axes run. Add the line: # CoordinateSystem = LPS (or RAS)."
        )
    columns = [each.strip().lower() for each in settings.get("columns", _COLUMNS).split(",")]
    rows = csv.reader(StringIO(text), skipinitialspace=True)
    above: list[tuple[float, ...]] = []
    for row in rows:
        if not "".join(row).strip() or row[0].startswith("#") or is_summary(row[0]):
            continue
        cells, place = (
            dict(zip(columns, map(str.strip, row), strict=False)),
            f"Line {rows.line_num} of {path}",
        )
        # Slicer gives each point an id and flags of 0 or 1, so a row without them was typed or computed.
        is_typed = not (cells.get("id") and {cells.get("vis"), cells.get("sel")} <= {"0", "1"})
        if is_typed and any(map(is_summary, row)):
            continue
        if "label" not in cells:
            raise InputError(
                f"{place} lacks x, y, z or label. Separate the columns with commas, as Slicer does."
            )
        if len(row) == len(columns) + 2 and row[-2].strip() not in (_PLACED, ""):
            continue
        position = _in_ras([cells.get(axis) for axis in "xyz"], settings["coordinatesystem"], place)
        if is_typed and _sums_up(position, above, labelled=bool(cells["label"])):
            raise InputError(
                f"{place} holds the sum or the mean of the points above it. Delete the row or, if it is a "
                "point, give it an id and put 1 in its vis and sel columns."
            )
        above.append(position)
        yield ClassStyle(_class_name(cells["label"], path)), position


def _sums_up(position: Sequence[float], above: Sequence[Sequence[float]], *, labelled: bool) -> bool:
    """A labelled point may well lie midway between others, as an object does within its surroundings."""
    if len(above) < 2:
        return False
    total = np.sum(above, axis=0)
    return any(
        np.allclose(position, total / count, atol=0.01) for count in (1, 1 if labelled else len(above))
    )


def _in_ras(position: Sequence[Any], system: str, place: str) -> tuple[float, ...]:
    if system.upper() not in _SIGNS:
        raise InputError(f"{place} is in the coordinate system {system!r}. Save the points in LPS or RAS.")
    try:
        numbers = tuple(
            sign * float(each) for sign, each in zip(_SIGNS[system.upper()], position, strict=True)
        )
    except (TypeError, ValueError):
        numbers = (math.nan,)
    if not all(map(math.isfinite, numbers)):
        raise InputError(
            f"{place} has the position {list(position)}. Give three numbers, with decimal points."
        )
    return numbers


def _class_name(label: str, path: Path) -> str:
    return re.sub(r"-\d+$", "", label.strip()) or path.name.partition(".")[0]
