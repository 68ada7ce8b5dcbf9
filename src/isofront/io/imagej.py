"""What ImageJ writes into a TIFF's description: the size of a voxel, and what the stored values mean."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from isofront.image import Image
from isofront.io.stacks import Steps

_POLYNOMIALS = range(4)  # ImageJ's calibration functions 0 to 3 have degrees 1 to 4.
_SIGNED_OFFSET = 2**15


def imagej_steps(description: Mapping[str, Any], resolution: tuple[float, float]) -> Steps:
    """ImageJ leaves `spacing` out when it is 1."""
    across, down = (1 / (pixels or np.inf) for pixels in resolution)
    sizes = {"X": across, "Y": down, "Z": abs(description.get("spacing", 1))}
    units = {axis: str(description.get(f"{axis.lower()}unit", description.get("unit", ""))) for axis in sizes}
    # ImageJ takes inches from a picture's dots per inch, which say nothing about the subject.
    return {axis: (size, units[axis]) for axis, size in sizes.items() if not units[axis].startswith("inch")}


def calibrated_values(image: Image, description: Mapping[str, Any]) -> Image:
    """Apply the function from stored values to measured ones, with which ImageJ also holds signed CT."""
    data = image.data
    if "cf" not in description or data.dtype not in (np.uint8, np.uint16, np.int16):
        return image
    if description["cf"] not in _POLYNOMIALS:
        warning = "Its ImageJ calibration of values is not a polynomial, so the stored values were used."
        return replace(image, warnings=(*image.warnings, warning))
    coefficients = [float(description.get(f"c{power}", 0)) for power in range(description["cf"] + 2)]
    table = np.polynomial.polynomial.polyval(np.arange(2 ** (8 * data.itemsize)), coefficients)
    table = table.astype(np.int16 if coefficients == [-_SIGNED_OFFSET, 1] else np.float32)
    # In ImageJ's memory, and so for the function, signed values are shifted to be unsigned.
    stored = data.view(np.uint16) ^ np.uint16(_SIGNED_OFFSET) if data.dtype == np.int16 else data
    unit = str(description.get("vunit", ""))
    return replace(image, data=table[stored], unit="" if unit.lower() == "gray value" else unit)
