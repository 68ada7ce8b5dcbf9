"""FSL FAST's file names, for scripts that were written around it."""

from collections.abc import Callable, Mapping
from pathlib import Path

from isofront.arrays import Array
from isofront.image import ClassStyle, Image
from isofront.io.export.names import renumbered, tissue_classes
from isofront.io.images import write_like


def write_fast(
    folder: Path,
    base: str,
    grid: Image,
    labels: Array,
    fraction_of: Callable[[int], Array],
    styles: Mapping[int, ClassStyle],
) -> None:
    """Named tissues go in the order CSF, grey, white, and other classes by number. `_pve_0` is `_seg`'s 1."""
    order = list(tissue_classes(styles).values()) or list(styles)
    for index, number in enumerate(order):
        write_like(fraction_of(number), grid, folder / f"{base}_pve_{index}")
    hard = renumbered(labels, {number: index for index, number in enumerate(order, 1)})
    for name in ("seg", "pveseg"):
        write_like(hard, grid, folder / f"{base}_{name}")
