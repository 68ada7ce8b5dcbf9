"""MetaImage, and images that SimpleITK holds in memory."""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK

from isofront.image import LPS_TO_RAS, Image, Source
from isofront.io.grids import affine_from, lps_geometry
from isofront.io.limits import check_length, check_size

_FIELD = re.compile(rb"^(CompressedData|CompressedDataSize|ElementDataFile)\s*=\s*(.*?)\s*$", re.MULTILINE)
_LONGEST_HEADER = 2**16


def read(source: Source) -> Image:
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(source.path))
    reader.ReadImageInformation()
    shape = (*reader.GetSize(), reader.GetNumberOfComponents())
    itemsize = SimpleITK.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    check_size(shape if shape[-1] > 1 else shape[:-1], 2 * itemsize, source.path)
    with source.path.open("rb") as file:
        fields = {key.decode(): value for key, value in _FIELD.findall(file.read(_LONGEST_HEADER))[::-1]}
    detached = source.path.parent / fields["ElementDataFile"].decode(errors="surrogateescape")
    voxels = source.path if detached.name.upper() == "LOCAL" else detached
    if voxels.is_file():
        check_length(voxels, int(fields.get("CompressedDataSize", 0)), compressed=False)
        check_length(voxels, math.prod(shape) * itemsize, compressed=fields.get("CompressedData") == b"True")
        source = replace(source, files=tuple(dict.fromkeys((source.path, voxels))))
    return replace(from_simpleitk(reader.Execute()), source=source)


def from_simpleitk(image: Any) -> Image:
    """The data is in the order of `GetSize()`, (x, y, z), as it would be if read from a file."""
    ndim = image.GetDimension()
    data = SimpleITK.GetArrayFromImage(image)
    axes = (np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing())[:3, :3]
    affine = LPS_TO_RAS @ affine_from(axes, np.array(image.GetOrigin()[:3]))
    return Image(np.moveaxis(data, range(ndim), range(ndim)[::-1]), affine, has_channels=data.ndim > ndim)


def write(image: Image, path: Path) -> None:
    data, axes, origin = lps_geometry(image)
    spatial = range(len(origin))
    stored = SimpleITK.GetImageFromArray(np.moveaxis(data, spatial, spatial[::-1]), image.has_channels)
    spacing = np.linalg.norm(axes, axis=0)
    stored.SetSpacing(spacing.tolist())
    stored.SetDirection((axes / spacing).ravel().tolist())
    stored.SetOrigin(origin.tolist())
    SimpleITK.WriteImage(stored, str(path), True, 1)
