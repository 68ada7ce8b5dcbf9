"""Level-set segmentation of 2D and 3D medical images.

Names load on first use, so that ``import isofront`` and ``isofront --help`` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isofront.api.bias import BiasCorrection as BiasCorrection
    from isofront.api.bias import correct_bias as correct_bias
    from isofront.api.comparison import compare as compare
    from isofront.api.rerun import rerun as rerun
    from isofront.api.result import Result as Result
    from isofront.api.result import load_result as load_result
    from isofront.api.run import segment as segment
    from isofront.api.run import segment_steps as segment_steps
    from isofront.cohort.study import Study as Study
    from isofront.cohort.study import batch as batch
    from isofront.errors import InputError as InputError
    from isofront.image import ClassStyle as ClassStyle
    from isofront.image import Image as Image
    from isofront.image import Source as Source
    from isofront.inputs.coordinates import Box as Box
    from isofront.inputs.coordinates import Diameter as Diameter
    from isofront.inputs.coordinates import Point as Point
    from isofront.inputs.outlines import Outlines as Outlines
    from isofront.io import load as load
    from isofront.io import save_image as save_image
    from isofront.levelset.evolve import evolve as evolve
    from isofront.mixture.np_windows import np_windows as np_windows
    from isofront.models.classical.bhattacharyya import Bhattacharyya as Bhattacharyya
    from isofront.models.classical.chan_vese import ChanVese as ChanVese
    from isofront.models.classical.drlse import DRLSE as DRLSE
    from isofront.models.classical.geodesic_contour import GeodesicContour as GeodesicContour
    from isofront.models.classical.geodesic_regions import GeodesicRegions as GeodesicRegions
    from isofront.models.classical.region_competition import RegionCompetition as RegionCompetition
    from isofront.models.classical.rsf import MSRSF as MSRSF
    from isofront.models.classical.rsf import RSF as RSF
    from isofront.models.classical.snake import Snake as Snake
    from isofront.models.npmm import NPMM as NPMM
    from isofront.models.npmm import NPMM2010 as NPMM2010
    from isofront.models.npmm import NPMMICLS as NPMMICLS

__version__ = "0.3.0"

_HOMES = {
    "batch": "cohort.study",
    "Study": "cohort.study",
    "load_result": "api.result",
    "rerun": "api.rerun",
    "correct_bias": "api.bias",
    "BiasCorrection": "api.bias",
    "compare": "api.comparison",
    "segment": "api.run",
    "segment_steps": "api.run",
    "Result": "api.result",
    "InputError": "errors",
    "Image": "image",
    "ClassStyle": "image",
    "evolve": "levelset.evolve",
    "np_windows": "mixture.np_windows",
    "Source": "image",
    "Point": "inputs.coordinates",
    "Box": "inputs.coordinates",
    "Diameter": "inputs.coordinates",
    "Outlines": "inputs.outlines",
    "load": "io",
    "save_image": "io",
    "NPMM": "models.npmm",
    "NPMM2010": "models.npmm",
    "NPMMICLS": "models.npmm",
    "MSRSF": "models.classical.rsf",
    "RSF": "models.classical.rsf",
    "ChanVese": "models.classical.chan_vese",
    "RegionCompetition": "models.classical.region_competition",
    "GeodesicRegions": "models.classical.geodesic_regions",
    "Bhattacharyya": "models.classical.bhattacharyya",
    "GeodesicContour": "models.classical.geodesic_contour",
    "DRLSE": "models.classical.drlse",
    "Snake": "models.classical.snake",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isofront' has no attribute {name!r}")
    return getattr(import_module(f"isofront.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
