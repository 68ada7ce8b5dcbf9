"""Default names and colours of classes, the same in the report, the viewer and every export."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from isofront.image import ClassStyle

Colour: TypeAlias = tuple[int, int, int]

SURROUNDINGS: Colour = (153, 153, 153)

# Okabe and Ito's colours, which colour-blind readers can tell apart, the most distinct first.
# Black would vanish on a scan, so three of Paul Tol's follow instead.
PALETTE: tuple[Colour, ...] = (
    (230, 159, 0),
    (86, 180, 233),
    (204, 121, 167),
    (0, 158, 115),
    (240, 228, 66),
    (0, 114, 178),
    (213, 94, 0),
    (136, 34, 85),
    (153, 221, 255),
    (51, 34, 136),
)


def complete_styles(
    class_numbers: Iterable[int], given: Mapping[int, ClassStyle] | None = None
) -> dict[int, ClassStyle]:
    """A name and a colour for each class. Those given are kept; no default repeats while one is free."""
    wanted = {number: (given or {}).get(number, ClassStyle("")) for number in sorted(class_numbers)}
    taken = {style.colour for style in wanted.values()}
    styles = {}
    for number, style in wanted.items():
        colour = style.colour or _free_colour(number, taken)
        taken.add(colour)
        styles[number] = ClassStyle(style.name or (f"Class {number}" if number else "Surroundings"), colour)
    return styles


def colour_of(style: ClassStyle) -> Colour:
    return style.colour or SURROUNDINGS


def hex_colour(colour: Colour) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def _free_colour(number: int, taken: set[Colour | None]) -> Colour:
    if number == 0:
        return SURROUNDINGS
    first = (number - 1) % len(PALETTE)
    return next((c for c in PALETTE[first:] + PALETTE[:first] if c not in taken), PALETTE[first])
