"""MINC 1 and 2. nibabel reads the voxels and the affine, but it does not say which axis is which."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.openers import ImageOpener

from isofront.image import Image, Source
from isofront.io.formats import import_extra
from isofront.io.grids import in_units
from isofront.io.limits import check_size

_HDF5_START = b"\x89HDF"


def read(source: Source) -> Image:
    units = _dimensions(source.path)
    stored: Any = nib.load(source.path)
    check_size(stored.shape, 12, source.path)  # nibabel scales the values in double precision.
    names = list(units)
    spatial = [name for name in names if name.endswith("space")]
    order = [names.index(name) for name in sorted(names, key=lambda name: name not in spatial)]
    data = np.asarray(stored.dataobj).transpose(order)
    image = Image(data.astype(np.float32) if data.dtype.kind == "f" else data, stored.affine)
    image = in_units(image, [units.get(f"{axis}space", "") for axis in "xyz"])
    return replace(image, source=source)


def _dimensions(path: Path) -> dict[str, str]:
    """The name and the unit of each axis, in the order of the file."""
    with ImageOpener(str(path)) as file:
        if file.read(len(_HDF5_START)) != _HDF5_START:
            from scipy.io import netcdf_file

            file.seek(0)
            variables = netcdf_file(file.fobj, mmap=False).variables
            return {
                name: _text(getattr(variables.get(name), "units", ""))
                for name in variables["image"].dimensions
            }
    with import_extra("h5py", "minc", f"{path} is MINC 2").File(path) as file:
        image, dimensions = file["minc-2.0/image/0/image"], file["minc-2.0/dimensions"]
        names = _text(image.attrs["dimorder"]).split(",")[: image.ndim]
        return {name: _text(dimensions[name].attrs.get("units", "")) for name in names}


def _text(value: bytes | str) -> str:
    return value.decode() if isinstance(value, bytes) else value
