"""Names and numbers, as other tools want them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from isofront.arrays import Array
from isofront.image import ClassStyle
from isofront.io.export import TISSUES
from isofront.io.formats import IMAGE_SUFFIXES


def stem_of(path: Path) -> str:
    """A file's name without its image suffix, which may be double."""
    suffix = max((each for each in IMAGE_SUFFIXES if path.name.lower().endswith(each)), key=len, default="")
    return path.name[: len(path.name) - len(suffix)]


def tissue_classes(styles: Mapping[int, ClassStyle]) -> dict[str, int]:
    """The class numbers of CSF, GM and WM, in that order. Empty unless the classes are just those three."""
    numbers = {style.name: number for number, style in styles.items()}
    return (
        {name: numbers[name] for name in TISSUES}
        if len(styles) == 3 and numbers.keys() == TISSUES.keys()
        else {}
    )


def renumbered(labels: Array, numbers: Mapping[int, int]) -> Array:
    """Labels that have no new number become 0."""
    changed = np.zeros_like(labels, np.min_scalar_type(max(numbers.values())))
    for old, new in numbers.items():
        np.copyto(changed, new, where=labels == old)
    return changed
