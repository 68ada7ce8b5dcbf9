"""An array together with its place in the world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from isofront.arrays import Array, Roi, Spacing

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # Its own inverse. DICOM and ITK work in LPS.


@dataclass(frozen=True)
class ClassStyle:
    """What a class is called, and how it is shown.

    Parameters
    ----------
    name : str
        It may be empty.
    colour : tuple of 3 int, optional
        Red, green and blue, each in 0..255.

    Examples
    --------
    >>> ClassStyle("Tumour", (200, 30, 90)).name
    'Tumour'
    """

    name: str
    colour: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Source:
    """A file or folder and how to read it. It can stand wherever a path can, and then repeats that reading.

    Parameters
    ----------
    path : Path
        The file or folder.
    series : str, optional
        The number, UID or description of the DICOM series.
    suv : bool
        Whether PET values are turned into SUV.
    frame : int, optional
        Which volume of a 4D scan to take, from 0.
    segments : tuple of str
        The names of the segments or structures to take. Empty means all.

    Attributes
    ----------
    format : str
        Set by reading, to a name such as "nifti", "nrrd", "dicom", "tiff" or "points".
    files : tuple of Path
        Set by reading, to every file that was used. Those of a DICOM series are in slice order.

    Examples
    --------
    >>> Source(Path("study"), series="4", suv=True).suv
    True
    """

    path: Path
    series: str | None = field(default=None, repr=False)
    suv: bool = False
    frame: int | None = None
    segments: tuple[str, ...] = ()
    format: str = ""
    files: tuple[Path, ...] = field(default=(), repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """A 2D or 3D image, with its place in the world.

    Parameters
    ----------
    data : ndarray, shape (I, J[, K][, C])
        The spatial axes, then one axis of channels if `has_channels`. A scan's axes are in the order of its
        file, (column, row, slice) for DICOM. A picture's are (row, column) or (page, row, column).
    affine : ndarray, shape (4, 4)
        From a voxel's index to RAS mm, as in nibabel. A 2D image has third index 0.
    has_channels : bool
        Whether the last axis of `data` holds channels, such as RGB.
    calibrated : bool
        False where the voxel size is unknown, so that volumes are voxel counts.
    modality : str
        DICOM's code, such as "MR" or "PT", or "" where unknown.
    unit : str
        The unit of the values, such as "HU", "Bq/mL" or "SUV", or "" where unknown.
    styles : mapping of int to ClassStyle
        For a label image, the names and colours that its file gives.
    placed : bool
        False where the position is unknown, as for an array or a picture. Such an image is matched to
        another by index, and not through world space.

    Attributes
    ----------
    dropped_axis : int or None
        For a 2D image that was stored as a volume of one slice, the axis of length 1.
    nifti_header : nibabel header or None
        The geometry fields of a NIfTI header, so that outputs keep both the qform and the sform.
    source : Source or None
        Where it was read from. None for an image that was made in memory.
    warnings : tuple of str
        Warnings from reading it, as sentences that name no file.
    photometric : str
        DICOM's photometric interpretation, such as "MONOCHROME1", or "" for other formats.
    itk_scale : sequence of 3 float
        ITK's world coordinates divided by those of `affine`, along R, A and S. They differ where ITK
        ignores a file's unit of length, or takes a picture's pixel size from its dots per inch.
    overlapped : mapping of int to (box, ndarray of bool)
        For a label image whose segments overlap, the whole of each segment that lost voxels to another.

    Examples
    --------
    >>> image = Image(np.zeros((64, 64, 10)), np.diag([0.5, 0.5, 4, 1]))
    >>> image.shape, image.spacing
    ((64, 64, 10), (0.5, 0.5, 4.0))
    """

    data: Array
    affine: Array = field(default_factory=lambda: np.eye(4))
    has_channels: bool = False
    calibrated: bool = True
    modality: str = ""
    unit: str = ""
    styles: Mapping[int, ClassStyle] = field(default_factory=dict)
    placed: bool = True
    dropped_axis: int | None = None
    nifti_header: Any = None
    source: Source | None = None
    warnings: tuple[str, ...] = ()
    photometric: str = ""
    itk_scale: Sequence[float] = (1.0, 1.0, 1.0)
    overlapped: Mapping[int, tuple[Roi, Array]] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.data.shape[:-1] if self.has_channels else self.data.shape

    @property
    def spacing(self) -> Spacing:
        """The distance in mm between neighbours along each spatial axis."""
        return tuple(np.linalg.norm(self.affine[:3, : len(self.shape)], axis=0).tolist())

    @property
    def voxel_size(self) -> float:
        """One voxel's volume in mm³, or area in mm² in 2D. Right for sheared grids too."""
        axes = self.affine[:3, : len(self.shape)]
        return float(np.sqrt(np.linalg.det(axes.T @ axes)))

    @property
    def channels(self) -> tuple[Array, ...]:
        """One view of `data` a channel."""
        return tuple(np.moveaxis(self.data, -1, 0)) if self.has_channels else (self.data,)

    @property
    def is_picture(self) -> bool:
        """Whether it was read from a picture or microscopy format, whose axes are (page, row, column)."""
        return self.source is not None and self.source.format in ("png", "jpeg", "bmp", "tiff", "zarr")

    def as_stored(self) -> tuple[Array, Array]:
        """The data and the affine with the dropped axis, if any, back in its place."""
        if self.dropped_axis is None:
            return self.data, self.affine
        columns = [0, 1, 3]
        columns.insert(self.dropped_axis, 2)
        return np.expand_dims(self.data, self.dropped_axis), self.affine[:, columns]

    def __repr__(self) -> str:
        # No path: folders are often named after patients.
        spacing = " × ".join(f"{step:.4g}" for step in self.spacing) + " mm" if self.calibrated else "unknown"
        return (
            f"Image(shape={self.shape}, channels={len(self.channels)}, {self.data.dtype}, spacing {spacing})"
        )
