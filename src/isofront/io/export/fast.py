"""FSL FAST's file names, for scripts that were written around it."""

from pathlib import Path

from isofront.io.export import Segments
from isofront.io.export.names import renumbered, tissue_classes
from isofront.io.images import write_like


def write_fast(folder: Path, base: str, segments: Segments) -> None:
    """Named tissues go in the order CSF, grey, white, and other classes by number. `_pve_0` is `_seg`'s 1."""
    grid, styles = segments.grid, segments.styles
    order = list(tissue_classes(styles).values()) or list(styles)
    for index, number in enumerate(order):
        write_like(segments.fraction_of(number), grid, folder / f"{base}_pve_{index}")
    hard = renumbered(segments.labels, {number: index for index, number in enumerate(order, 1)})
    for name in ("seg", "pveseg"):
        write_like(hard, grid, folder / f"{base}_{name}")
