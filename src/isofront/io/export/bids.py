"""BIDS's names for segmentations: `_dseg` with its table, and a `_probseg` for each class."""

import re
from collections.abc import Mapping
from pathlib import Path

from isofront.image import ClassStyle
from isofront.io.export import TISSUES, Segments
from isofront.io.export.names import renumbered, stem_of, tissue_classes
from isofront.io.images import write_like
from isofront.io.tables import write_table
from isofront.palette import colour_of, hex_colour

SUFFIXES = {"T1": "T1w", "T2": "T2w", "FLAIR": "FLAIR"}

_INDICES = {"GM": 1, "WM": 2, "CSF": 3}
_NAME = re.compile(r"(sub-[A-Za-z0-9+]+(?:_[a-z]+-[A-Za-z0-9+]+)*)_([A-Za-z0-9]+)")


def split_name(path: Path) -> tuple[str, str]:
    """The entities and the suffix, such as "sub-01_ses-2" and "T1w". Any other name has no suffix."""
    parts = _NAME.fullmatch(stem_of(path))
    return (parts[1], parts[2]) if parts else (stem_of(path), "")


def write_bids(folder: Path, base: str, segments: Segments) -> None:
    """Named tissues get BIDS's standard indices. Other classes keep their numbers."""
    grid, styles = segments.grid, segments.styles
    tissues = tissue_classes(styles)
    indices = (
        {tissues[name]: index for name, index in _INDICES.items()} if tissues else {k: k for k in styles}
    )
    short = _abbreviations(styles)
    write_like(renumbered(segments.labels, indices), grid, folder / f"{base}_dseg")
    rows = [
        {
            "index": index,
            "name": TISSUES.get(styles[number].name, styles[number].name),
            "abbreviation": short[number],
            "color": hex_colour(colour_of(styles[number])),
        }
        for number, index in indices.items()
    ]
    write_table(folder / f"{base}_dseg.tsv", list(rows[0]), rows)
    for number in styles:
        write_like(segments.fraction_of(number), grid, folder / f"{base}_label-{short[number]}_probseg")


def _abbreviations(styles: Mapping[int, ClassStyle]) -> dict[int, str]:
    """A label in a file name has only ASCII letters and digits, and must differ from the rest in any case."""
    short = {number: re.sub("[^A-Za-z0-9]", "", style.name)[:40] for number, style in styles.items()}
    distinct = len({name.lower() for name in short.values()} - {""}) == len(short)
    return short if distinct else {number: f"Class{number}" for number in styles}
