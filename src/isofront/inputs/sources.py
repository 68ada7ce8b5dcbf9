"""One input, whatever form it was given in."""

from dataclasses import replace
from numbers import Number
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.inputs.coordinates import Placed
from isofront.io import load
from isofront.io.memory import as_image


def several(value: Any) -> list[Any]:
    """The items of a list of inputs, or a lone input as a list. Nested lists of numbers are one array."""
    if not isinstance(value, list | tuple):
        return [value]
    if value and (isinstance(value[0], list | tuple | Number) or _is_row(value[0])):
        return [value]
    return list(value)


def as_source(value: Any) -> Source | None:
    """The file that a value names, if it names one. `PATH::A,B` picks the segments A and B."""
    if isinstance(value, Source):
        return value
    if not isinstance(value, str | PathLike):
        return None
    path, picks, names = str(Path(value) if isinstance(value, PathLike) else value).rpartition("::")
    if picks and not Path(value).exists():
        return Source(Path(path), segments=tuple(name.strip() for name in names.split(",")))
    if not names:
        raise InputError("A path is empty. Give the name of a file or folder.")
    return Source(Path(value))


def open_image(value: Any, name: str, channel_axis: int | None = None) -> Image:
    """An image of intensities or probabilities."""
    if isinstance(value, Placed):
        raise InputError(f"{name} cannot be a point, box or diameter. Those serve as seeds only.")
    source = as_source(value)
    image = as_image(value, name, channel_axis) if source is None else load(source, channel_axis=channel_axis)
    return (
        _in_colour(image)
        if image.styles and image.source and image.source.format in ("png", "bmp")
        else image
    )


def name_of(value: Any, role: str) -> str:
    """What an error calls an input, as the subject of a sentence."""
    source = as_source(value)
    return f"The {role}" if source is None else f"The {role} {source.path}"


def _is_row(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _in_colour(image: Image) -> Image:
    """A palette picture's indices say nothing about brightness, so look them up."""
    palette = np.zeros((256, 3), np.uint8)
    for index, style in image.styles.items():
        palette[index] = style.colour or 0
    grey = bool(np.all(palette == palette[:, :1]))
    return replace(
        image, data=(palette[:, 0] if grey else palette)[image.data], has_channels=not grey, styles={}
    )
