"""Units of length. Every reader converts to mm through this one table."""

import math
import re
import unicodedata

_MM_PER_SYMBOL = {"km": 1e6, "m": 1e3, "dm": 1e2, "cm": 10.0, "mm": 1.0, "um": 1e-3, "nm": 1e-6, "pm": 1e-9}
_PREFIXES = {"kilo": "k", "deci": "d", "centi": "c", "milli": "m", "micro": "u", "nano": "n", "pico": "p"}
_MM_PER_UNIT = {
    **_MM_PER_SYMBOL,
    **{
        prefix + word: _MM_PER_SYMBOL[f"{letter}m"]
        for prefix, letter in {"": "", **_PREFIXES}.items()
        for word in ("meter", "meters", "metre", "metres")
    },
    **dict.fromkeys(("micron", "microns"), 1e-3),
    **dict.fromkeys(("å", "angstrom", "angstroms", "ångström"), 1e-7),
    **dict.fromkeys(("in", "inch", "inches"), 25.4),
}
_NOT_LENGTHS = ("", "pixel", "pixels", "px", "voxel", "voxels")


def mm_per_unit(unit: str) -> float | None:
    """The length of a unit in mm, from its symbol or its name. None if the unit is unknown.

    Examples
    --------
    >>> mm_per_unit("µm"), mm_per_unit("Meters"), mm_per_unit("pixel")
    (0.001, 1000.0, None)
    """
    # ImageJ writes each letter beyond ASCII as an escape, such as \u00B5.
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit)
    return _MM_PER_UNIT.get(unicodedata.normalize("NFKC", text).strip().lower().replace("μ", "u"))


def symbol_of(mm: float) -> str:
    """The symbol of the unit that is so many mm long, or "" if there is none."""
    return next((symbol for symbol, length in _MM_PER_SYMBOL.items() if math.isclose(length, mm)), "")


def unknown_unit_warnings(*units: str) -> tuple[str, ...]:
    """A warning for the first of the units that is neither a known length nor a count of pixels."""
    unknown = [each for each in units if each.lower() not in _NOT_LENGTHS and mm_per_unit(each) is None]
    return tuple(
        f"Its unit of length, {unit[:20]!r}, is unknown, so volumes are in voxels. Give the spacing."
        for unit in unknown[:1]
    )
