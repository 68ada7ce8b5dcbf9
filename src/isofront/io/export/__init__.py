"""Writing results for other tools, one module a format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from isofront.arrays import Array
from isofront.image import ClassStyle, Image

TISSUES = {"CSF": "Cerebrospinal Fluid", "GM": "Gray Matter", "WM": "White Matter"}  # As BIDS spells them.


@dataclass(frozen=True, eq=False)
class Segments:
    """A result as other tools see it. To all of them 0 means no segment, so `styles` lacks that class."""

    grid: Image
    labels: Array
    fraction_of: Callable[[int], Array]
    styles: Mapping[int, ClassStyle]
