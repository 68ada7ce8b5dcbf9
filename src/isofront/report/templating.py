"""The templates beside this file. Whatever a user typed is escaped, and so stays text."""

import math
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


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["significant"] = significant
    environment.filters["colour"] = lambda style: hex_colour(colour_of(style))
    environment.globals["asset"] = lambda name: Markup((FOLDER / name).read_text("utf-8"))
    return environment
