"""Final edits: exact changes to a finished segmentation, which do not look at the image's values.

An edit is a small frozen value. `Result.edited` applies it, ``run.json`` records it, and `rerun` repeats it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from isofront.arrays import Array
from isofront.edits.drawn import Cut, Erase, Paint
from isofront.edits.morphology import FillHoles, Margin, Merge, RemoveSmall
from isofront.edits.target import Edit, EditTarget
from isofront.errors import InputError
from isofront.image import Image
from isofront.segmentation import Segmentation

__all__ = [
    "Cut",
    "Edit",
    "Erase",
    "FillHoles",
    "Margin",
    "Merge",
    "Paint",
    "RemoveSmall",
    "apply_edits",
    "edit_from_record",
    "edit_record",
]

_KINDS = {kind.__name__: kind for kind in (Paint, Erase, Cut, FillHoles, RemoveSmall, Margin, Merge)}


def apply_edits(
    found: Segmentation, edits: Iterable[Edit], image: Image, mask: Array | None, background: int | None
) -> Segmentation:
    """Apply edits in order. `background` is the class that surrounds the objects, if one does."""
    for edit in edits:
        if not isinstance(edit, Edit):
            raise InputError(f"An edit must be one of isofront.edits' {', '.join(_KINDS)}, not {edit!r}.")
        if background and background not in found.class_numbers:  # It has been merged away.
            background = 0
        found = edit.apply(EditTarget(found, image, mask, background))
    return found


def edit_record(edit: Edit) -> dict[str, Any]:
    """An edit as plain values for JSON."""
    return {"edit": type(edit).__name__, **asdict(edit)}


def edit_from_record(record: Mapping[str, Any]) -> Edit:
    """The inverse of `edit_record`."""
    if record["edit"] not in _KINDS:
        raise InputError(f"There is no edit {record['edit']!r}. Install a newer isofront.")
    edit: Edit = _KINDS[record["edit"]](**{name: value for name, value in record.items() if name != "edit"})
    return edit
