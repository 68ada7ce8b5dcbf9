"""The methods, one file each. A method's module is imported only when it is asked for."""

from importlib import import_module

from isofront.errors import InputError
from isofront.models.base import Model

_CLASSES = {
    "npmm": "npmm.NPMM",
    "npmm-2010": "npmm.NPMM2010",
    "npmm-icls": "npmm.NPMMICLS",
    "ms-rsf": "classical.rsf.MSRSF",
    "rsf": "classical.rsf.RSF",
    "chan-vese": "classical.chan_vese.ChanVese",
    "region-competition": "classical.region_competition.RegionCompetition",
    "geodesic-regions": "classical.geodesic_regions.GeodesicRegions",
    "bhattacharyya": "classical.bhattacharyya.Bhattacharyya",
    "geodesic-contour": "classical.geodesic_contour.GeodesicContour",
    "drlse": "classical.drlse.DRLSE",
    "snake": "classical.snake.Snake",
}

METHODS = tuple(_CLASSES)


def model_class(name: str) -> type[Model]:
    if name not in _CLASSES:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    module, attribute = _CLASSES[name].rsplit(".", 1)
    found: type[Model] = getattr(import_module(f"isofront.models.{module}"), attribute)
    return found
