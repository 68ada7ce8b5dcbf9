"""3D Slicer's markups: points, lines and ROI boxes in `.mrk.json`, and points in the older `.fcsv`."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np

from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.io.formats import read_text, reading
from isofront.io.labels import colour_from_fractions
from isofront.io.tables import is_summary
from isofront.io.units import mm_per_unit

_SIGNS = {"RAS": (1, 1, 1), "LPS": (-1, -1, 1), "0": (1, 1, 1), "1": (-1, -1, 1)}
_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SETTING = re.compile(r'^"?#\s*(\w+)\s*=\s*(.*?)[\s,]*$', re.MULTILINE)
# The states of a point that Slicer lists but has not placed. A `.fcsv` has their codes in an unnamed column.
_UNPLACED = ("undefined", "preview", "missing", "0", "1", "3")


@dataclass(frozen=True)
class Markup:
    """A point, a line's ends or an ROI's eight corners, in RAS mm. The class of `tumour-3` is `tumour`."""

    kind: Literal["point", "line", "roi"]
    style: ClassStyle
    positions: tuple[tuple[float, ...], ...]


def read_markups(path: Path) -> tuple[list[Markup], list[str]]:
    """The markups, and a warning that names any points that were never placed."""
    unplaced: list[str] = []
    with reading(path):
        markups = list((_from_fcsv if path.suffix.lower() == ".fcsv" else _from_json)(path, unplaced))
    if not markups:
        raise InputError(f"{path} holds no points. Place some in Slicer's Markups module, and save it again.")
    warning = f"These points were never placed, and were left out: {', '.join(map(repr, unplaced))}."
    return markups, [warning] if unplaced else []


def _from_json(path: Path, unplaced: list[str]) -> Iterator[Markup]:
    document = json.loads(path.read_bytes())
    if not isinstance(document, dict) or "markups" not in document:
        raise InputError(f"{path} is not a Slicer markups file. Save a point list as .mrk.json.")
    for markup in document["markups"]:
        kind, placed = markup.get("type"), []
        if kind == "Plane":
            raise InputError(f"{path} holds a Slicer Plane. Save a point list, a line or an ROI.")
        for point in markup.get("controlPoints", []):
            if str(point.get("positionStatus")).lower() in _UNPLACED:
                unplaced.append(point.get("label", ""))
            else:
                placed.append(point)
        own_name = markup.get("name", "")
        names = [_class_name(each.get("label") or own_name, path) for each in placed]
        # A list has one colour, so it cannot tell several classes apart.
        shades = markup.get("display", {}).get("selectedColor", ()) if len(set(names)) <= 1 else ()
        styles = [
            ClassStyle(name, colour_from_fractions(shades)) for name in names or [_class_name(own_name, path)]
        ]
        given = _corners(markup, path) if kind == "ROI" else [each.get("position", ()) for each in placed]
        units = markup.get("coordinateUnits", "mm")
        if (scale := mm_per_unit(units if isinstance(units, str) else units[0])) is None:
            raise InputError(f"{path} is in the unknown unit {units!r}. Save the points in mm.")
        system = markup.get("coordinateSystem", "LPS")
        positions = tuple(tuple(scale * x for x in _in_ras(each, system, f"{path}")) for each in given)
        if kind == "Line" and len(positions) != 2:
            raise InputError(f"A line in {path} does not have two ends. Place both, and save it again.")
        if kind in ("Line", "ROI"):
            yield Markup("line" if kind == "Line" else "roi", styles[0], positions)
        else:
            yield from (Markup("point", style, (at,)) for style, at in zip(styles, positions, strict=False))


def _corners(roi: Mapping[str, Any], path: Path) -> list[list[float]]:
    """The columns of `orientation` are the directions of the ROI's sides."""
    centre = roi.get("center") or next((each.get("position") for each in roi.get("controlPoints", ())), None)
    if centre is None or "size" not in roi:
        raise InputError(f"The ROI in {path} has no center or no size. Place it, and save it again.")
    if roi.get("insideOut"):
        raise InputError(f"The ROI in {path} is inside out. Switch that off, so that it holds the object.")
    sides = np.reshape(roi.get("orientation", np.eye(3)), (3, 3)) * roi["size"]
    return [(centre + sides @ signs).tolist() for signs in product((-0.5, 0.5), repeat=3)]


def _from_fcsv(path: Path, unplaced: list[str]) -> Iterator[Markup]:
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
        if len(row) == len(columns) + 2 and row[-2].strip() in _UNPLACED:
            unplaced.append(cells["label"])
            continue
        position = _in_ras([cells.get(axis) for axis in "xyz"], settings["coordinatesystem"], place)
        if is_typed and _sums_up(position, above, labelled=bool(cells["label"])):
            raise InputError(
                f"{place} holds the sum or the mean of the points above it. Delete the row or, if it is a "
                "point, give it an id and put 1 in its vis and sel columns."
            )
        above.append(position)
        yield Markup("point", ClassStyle(_class_name(cells["label"], path)), (position,))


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
