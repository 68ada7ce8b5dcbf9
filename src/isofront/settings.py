"""A model's settings: dataclass fields that carry their own help and limits.

The command line, the viewer's form and ``run.json`` are all made from these fields.
"""

import math
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar, get_args, get_type_hints

from isofront.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class About:
    """What a setting does and which values it takes. `low` and `high` are inclusive."""

    help: str
    low: float = 0.0
    high: float = math.inf
    choices: tuple[str, ...] = ()
    advanced: bool = True


@dataclass(frozen=True)
class Setting:
    """One field of a model. `kind` is bool, int, float or str; a default of None means automatic."""

    name: str
    kind: type
    default: Any
    about: About


def setting(default: T, help: str, **limits: Any) -> T:
    """Declare a model's field. `limits` are those of `About`."""
    return field(default=default, metadata={"about": About(help, **limits)})


def settings_of(model: type) -> list[Setting]:
    hints = get_type_hints(model)
    return [
        Setting(f.name, (get_args(hints[f.name]) or (hints[f.name],))[0], f.default, f.metadata["about"])
        for f in fields(model)
        if f.default is not MISSING
    ]


def check_settings(model: object) -> None:
    """Raise `InputError` for the first setting that is of the wrong type or out of range."""
    for each in settings_of(type(model)):
        value, about = getattr(model, each.name), each.about
        if value is None and each.default is None:
            continue
        if each.kind is str:
            valid, wanted = value in about.choices, "one of " + ", ".join(about.choices)
        elif each.kind is bool:
            valid, wanted = isinstance(value, bool), "true or false"
        else:
            number = isinstance(value, Integral if each.kind is int else Real)
            valid = number and math.isfinite(value) and about.low <= value <= about.high
            span = f"to {about.high:g}" if about.high < math.inf else "up"
            wanted = f"a {'whole ' * (each.kind is int)}number from {about.low:g} {span}"
        if not valid:
            raise InputError(f"The setting {each.name} must be {wanted}, not {value!r}.")
