"""Reading and writing an image of any format."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.boxed import Boxed
from isofront.io.formats import format_by_suffix, format_of, module_for, reader_of, reading
from isofront.io.grids import resolve_volumes, tidy

_WRITABLE = (".nii", ".nii.gz", ".nrrd", ".mha", ".mhd", ".png", ".tif", ".tiff")


def load(
    path: str | PathLike[str] | Source,
    *,
    series: str | int | None = None,
    suv: bool = False,
    frame: int | None = None,
    channel_axis: int | None = None,
) -> Image:
    """Read a scan or a picture.

    Parameters
    ----------
    path : path-like or Source
        An image file, a folder or zip file of DICOM, a folder of numbered pictures, or an OME-Zarr folder.
    series : str or int, optional
        The number, UID or description of a DICOM series, where there are several.
    suv : bool
        Whether to turn DICOM PET values into SUV by body weight.
    frame : int, optional
        Which volume of a 4D scan or a time series to take, from 0.
    channel_axis : int, optional
        With -1, all the volumes of a 4D scan are taken, as channels.

    Returns
    -------
    Image
        Its `affine` leads from an index of `data` to RAS mm.

    Raises
    ------
    InputError
        If the file is missing, damaged, ambiguous or too large.

    Examples
    --------
    >>> import tempfile
    >>> scan = Image(np.zeros((4, 5, 6), np.int16), np.diag([0.5, 0.5, 2, 1]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load(save_image(scan, f"{folder}/scan.nrrd"))
    Image(shape=(4, 5, 6), channels=1, int16, spacing 0.5 × 0.5 × 2 mm)
    """
    if not isinstance(path, Source):
        path = Source(Path(path), None if series is None else str(series), suv, frame)
    source = identified(path)
    if source.format == "points":
        raise InputError(f"{source.path} is not an image. If it holds points, give it as the seeds.")
    if source.format != "dicom" and (source.suv or source.series is not None):
        option = "SUV needs" if source.suv else "A series can be chosen only in"
        raise InputError(f"{option} DICOM files, and {source.path} is not one. Leave that option out.")
    with reading(source.path):
        if source.format == "dicom":  # Its reader opens only the files of the chosen frame.
            return tidy(module_for("dicom").read(source, every_volume=channel_axis is not None), source.path)
        image = reader_of(source).read(source)
    return tidy(resolve_volumes(image, source.path, source.frame, channel_axis), source.path)


def identified(source: Source) -> Source:
    """The source with an absolute path, its format, and itself as its only file so far."""
    path = Path(source.path).expanduser()
    with reading(path):
        return replace(source, path=path.absolute(), format=format_of(path), files=(path.absolute(),))


def save_image(image: Image, path: str | PathLike[str]) -> Path:
    """Write an image, with exact values, in the format that the suffix names.

    Parameters
    ----------
    image : Image
        The voxels and their affine.
    path : path-like
        It ends in `.nii`, `.nii.gz`, `.nrrd`, `.mha`, `.mhd`, `.png`, `.tif` or `.tiff`.

    Returns
    -------
    Path
        The file that was written.

    Raises
    ------
    InputError
        If the format cannot hold the image.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_image(Image(np.ones((4, 5), np.uint8)), f"{folder}/mask.png").name
    'mask.png'
    """
    path = Path(path)
    kind = format_by_suffix(path)
    if kind is None or not path.name.lower().endswith(_WRITABLE):
        raise InputError(f"An image cannot be saved as {path.name}. Use one of: {', '.join(_WRITABLE)}.")
    if image.data.dtype == bool:
        image = replace(image, data=image.data.view(np.uint8))
    elif image.data.dtype == np.float16:
        image = replace(image, data=image.data.astype(np.float32))
    module_for(kind).write(image, path)
    return path


def is_written_by_planes(reference: Image) -> bool:
    """Whether the maps on this grid are NIfTI volumes, which need never be whole in memory."""
    return len(reference.shape) == 3 and not reference.is_picture


def write_planes(
    planes: Iterable[Array], dtype: DTypeLike, reference: Image, stem: str | PathLike[str], channels: int = 1
) -> Path:
    """`write_like` for a volume that comes in planes along its last axis, one channel after another."""
    path, shape = Path(f"{stem}.nii.gz"), (*reference.shape, *[channels] * (channels > 1))
    outline = replace(reference, data=np.broadcast_to(np.zeros((), dtype), shape), has_channels=channels > 1)
    module_for("nifti").write(outline, path, planes)
    return path


def write_like(array: Array | Boxed, reference: Image, path_without_suffix: str | PathLike[str]) -> Path:
    """Write labels, a mask or a map on the grid of `reference`, and return the path with its suffix.

    Scans and arrays give `.nii.gz`. Pictures give `.png` where that loses nothing, and otherwise `.tif`.
    An axis of `array` beyond those of `reference` holds channels.
    """
    if isinstance(array, Boxed):
        if is_written_by_planes(reference):
            dtype = np.uint8 if array.part.dtype == bool else array.part.dtype
            return write_planes(array.planes(), dtype, reference, path_without_suffix)
        array = array.whole()
    has_channels = array.size != np.prod(reference.shape)
    array = array.reshape(*reference.shape, -1) if has_channels else array.reshape(reference.shape)
    suffix = ".nii.gz"
    if reference.is_picture and reference.source is not None:
        fits_png = array.ndim == 2 and array.dtype in (bool, np.uint8, np.uint16)
        suffix = (
            ".png"
            if fits_png and reference.source.format not in ("tiff", "zarr") and not reference.calibrated
            else ".tif"
        )
    image = replace(reference, data=array, has_channels=has_channels, styles={})
    return save_image(image, f"{path_without_suffix}{suffix}")
