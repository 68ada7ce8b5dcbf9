"""NIfTI-1 and NIfTI-2, and the formats that nibabel reads alike: Analyze, MGH, PAR/REC and AFNI."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from isofront.arrays import Array
from isofront.image import Image, Source
from isofront.io import gzipped
from isofront.io.boxed import planes_of
from isofront.io.grids import without_voxel_size
from isofront.io.limits import check_length, check_size
from isofront.io.units import mm_per_unit, unknown_unit_warnings

_GEOMETRY = (
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
    *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
)
_UNITS = {0: "mm", 1: "meter", 2: "mm", 3: "micron"}  # A header that names no unit is, by custom, in mm.
# So NIfTI has no field that can say this.
_UNCALIBRATED = b"voxel size unknown"


def read(source: Source) -> Image:
    # Without `strict_sort`, a PAR file's volumes are made of slices in the order in which they were stored.
    options = {"strict_sort": True} if source.format == "parrec" else {}
    stored: Any = nib.load(source.path, mmap=False, **options)
    files = tuple(dict.fromkeys(Path(each.filename) for each in stored.file_map.values()))
    voxels = Path(stored.file_map["image"].filename)
    itemsize = stored.get_data_dtype().itemsize
    check_size(
        stored.shape, itemsize + (4 * _is_scaled(stored) if source.format == "nifti" else 12), source.path
    )
    needed = math.prod(int(size) for size in stored.shape) * itemsize
    check_length(voxels, needed, compressed=voxels.suffix.lower() in (".gz", ".mgz"))
    files = tuple(each for each in files if each.exists())
    raw = None
    if source.format == "nifti" and voxels.suffix.lower() == ".gz":
        raw = np.empty(stored.shape, stored.dataobj.dtype, order="F")
        gzipped.read_into(raw, voxels, stored.dataobj.offset)
    image = from_nibabel(stored, raw)
    if source.format != "nifti" and image.data.dtype == np.float64:  # From scaling each slice or volume.
        image = replace(image, data=image.data.astype(np.float32))
    return replace(image, source=replace(source, files=files))


def from_nibabel(stored: Any, raw: Array | None = None) -> Image:
    """The sform wins over the qform, as in nibabel. With neither, only the voxel size is known.

    `raw` holds the unscaled voxels, if they have been read already.
    """
    data = _values(stored, raw)
    has_channels = data.dtype.names is not None
    if data.dtype.names is not None:
        data = np.stack([data[name] for name in data.dtype.names[:3]], axis=-1)
    header = stored.header
    if not isinstance(header, nib.Nifti1Header):
        return Image(data, stored.affine, has_channels)
    geometry: Any = nib.Nifti2Header() if isinstance(header, nib.Nifti2Header) else nib.Nifti1Header()
    geometry.set_data_shape(stored.shape[:3])
    for key in _GEOMETRY:
        geometry[key] = header[key]
    affine = _in_mm(geometry.get_best_affine() if stored.affine is None else stored.affine, geometry)
    image = Image(
        data,
        affine,
        has_channels,
        calibrated=bool(header["descrip"] != _UNCALIBRATED),
        placed=bool(header["sform_code"] or header["qform_code"]),
        nifti_header=geometry,
        warnings=()
        if to_qform_space(geometry) is None
        else ("Its qform and sform differ; the sform was used.",),
    )
    if mm_per_unit(unit := _unit(header)) is None:
        return without_voxel_size(replace(image, nifti_header=None), unknown_unit_warnings(unit))
    return image


def write(image: Image, path: Path, planes: Iterable[Array] | None = None) -> None:
    """`planes` may give the voxels, along the last axis. `image.data` then gives only shape and type."""
    data, affine = image.as_stored()
    if image.has_channels and data.ndim == 3:
        data = data[:, :, None]
    kept = image.nifti_header
    wide = isinstance(kept, nib.Nifti2Header) or max(data.shape) > np.iinfo(np.int16).max
    header: Any = nib.Nifti2Header() if wide else nib.Nifti1Header()
    header.set_data_shape(data.shape)
    header.set_data_dtype(data.dtype)
    if kept is not None and np.allclose(_in_mm(kept.get_best_affine(), kept), affine, atol=1e-4):
        for key in _GEOMETRY:
            header[key] = kept[key]
    else:
        header.set_sform(affine, "scanner")
        # A qform cannot hold shear. Setting it with code 0 still records the voxel size.
        header.set_qform(affine, "unknown" if _is_sheared(affine) else "scanner")
        header.set_xyzt_units("mm" if image.calibrated else "unknown")
    if not image.calibrated:
        header["descrip"] = _UNCALIBRATED
    pieces = _pieces(header, planes_of(np.atleast_3d(data)) if planes is None else planes)
    with path.open("wb") as file:
        if path.suffix.lower() == ".gz":
            gzipped.write_pieces(file, pieces)
        else:
            file.writelines(pieces)


def _pieces(header: Any, planes: Iterable[Array]) -> Iterator[bytes | memoryview]:
    """The file's bytes. A plane that comes again gives the same object again."""
    header.write_to(start := io.BytesIO())
    yield start.getvalue()
    last = None
    for plane in planes:
        if plane is not last:
            last, flat = plane, np.ravel(plane, order="F").astype(header.get_data_dtype(), copy=False)
            piece = flat.view(np.uint8).data
        yield piece


def to_qform_space(header: Any) -> Array | None:
    """From the world of the sform to that of the qform, in mm. None unless both are set and they differ."""
    if not (header["sform_code"] and header["qform_code"]):
        return None
    sform, qform = _in_mm(header.get_sform(), header), _in_mm(header.get_qform(), header)
    return None if np.allclose(sform, qform, atol=0.05) else qform @ np.linalg.pinv(sform)


def _is_scaled(stored: Any) -> bool:
    return (getattr(stored.dataobj, "slope", 1), getattr(stored.dataobj, "inter", 0)) != (1, 0)


def _values(stored: Any, raw: Array | None) -> Array:
    if not _is_scaled(stored):
        return np.asarray(stored.dataobj if raw is None else raw)
    raw = np.asarray(stored.dataobj.get_unscaled() if raw is None else raw)
    values = raw.astype(np.promote_types(raw.dtype, np.float32))
    values *= stored.dataobj.slope
    values += stored.dataobj.inter
    return values


def _unit(header: Any) -> str:
    code = int(header["xyzt_units"]) % 8
    return _UNITS.get(code, f"code {code}")


def _in_mm(affine: Array, header: Any) -> Array:
    scale = mm_per_unit(_unit(header)) or 1.0
    return np.asarray(np.diag([scale, scale, scale, 1.0]) @ affine)


def _is_sheared(affine: Array) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return not np.allclose(directions.T @ directions, np.eye(3), atol=1e-3)
