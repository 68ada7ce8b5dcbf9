"""The methods, one file each. A method's module is imported only when it is asked for."""

from importlib import import_module

from isofront.errors import InputError
from isofront.models.base import Model

_CLASSES = {
    "npmm": "npmm.NPMM",
    "npmm-2010": "npmm.NPMM2010",
    "npmm-icls": "npmm.NPMMICLS",
    "ms-rsf": "rsf.MSRSF",
    "rsf": "rsf.RSF",
    "chan-vese": "chan_vese.ChanVese",
    "region-competition": "region_competition.RegionCompetition",
    "geodesic-regions": "geodesic_regions.GeodesicRegions",
    "bhattacharyya": "bhattacharyya.Bhattacharyya",
    "geodesic-contour": "geodesic_contour.GeodesicContour",
    "drlse": "drlse.DRLSE",
    "snake": "snake.Snake",
}

METHODS = tuple(_CLASSES)


def model_class(name: str) -> type[Model]:
    if name not in _CLASSES:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    module, attribute = _CLASSES[name].split(".")
    found: type[Model] = getattr(import_module(f"isofront.models.{module}"), attribute)
    return found
