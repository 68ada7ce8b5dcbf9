"""Level-set segmentation of 2D and 3D medical images.

Names load on first use, so that ``import isofront`` and ``isofront --help`` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isofront.api.points import Point as Point
    from isofront.api.result import Result as Result
    from isofront.api.run import segment as segment
    from isofront.api.run import segment_steps as segment_steps
    from isofront.errors import InputError as InputError
    from isofront.image import Image as Image
    from isofront.image import Source as Source
    from isofront.io import load as load
    from isofront.io import save_image as save_image
    from isofront.levelset.evolve import evolve as evolve
    from isofront.mixture.np_windows import np_windows as np_windows

__version__ = "0.1.0"

_HOMES = {
    "segment": "api.run",
    "segment_steps": "api.run",
    "Result": "api.result",
    "InputError": "errors",
    "Image": "image",
    "evolve": "levelset.evolve",
    "np_windows": "mixture.np_windows",
    "Source": "image",
    "Point": "api.points",
    "load": "io",
    "save_image": "io",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isofront' has no attribute {name!r}")
    return getattr(import_module(f"isofront.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
