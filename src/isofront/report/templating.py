"""The templates beside this file. Whatever a user typed is escaped, and so stays text."""

import math
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from isofront.palette import colour_of, hex_colour

FOLDER = Path(__file__).with_name("templates")


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def significant(value: float) -> str:
    """Four significant figures, or the whole number where that has more, and never an exponent."""
    decimals = 3 - math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0
    return f"{value:,.{max(decimals, 0)}f}"


def percentage(share: float) -> str:
    """Whole per cent, but never 0% for something, nor 100% for nearly all."""
    if 0 < share < 0.01:
        return "under 1%"
    return "over 99%" if 0.99 < share < 1 else f"{share:.0%}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _breakable(name: str) -> Markup:
    """Lets a line break between the words of a name such as ``sub-01_ses-2``, where browsers would not."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/\\])", name))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "significant": significant,
        "percentage": percentage,
        "counted": _counted,
        "breakable": _breakable,
        "colour": lambda style: hex_colour(colour_of(style)),
    }
    environment.globals["asset"] = lambda name: Markup((FOLDER / name).read_text("utf-8"))
    return environment
