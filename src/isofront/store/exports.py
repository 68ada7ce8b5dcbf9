"""The formats that a result can also be saved in. Each imports its libraries only when it is asked for."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from isofront.arrays import slice_axis
from isofront.errors import InputError
from isofront.inputs.prepare import Prepared
from isofront.io import write_like
from isofront.io.decimals import decimal_rows
from isofront.io.export import Segments
from isofront.io.export.bids import write_bids
from isofront.io.export.fast import write_fast
from isofront.io.export.itksnap import write_label_file
from isofront.io.export.mesh_formats import write_mesh
from isofront.io.export.names import renumbered, stem_of
from isofront.measure.contours import class_contours
from isofront.measure.objects import to_world
from isofront.palette import colour_of
from isofront.store.fields import whole_fraction
from isofront.store.saveable import Saveable

_POINTS_AT_ONCE = 1 << 14


def export_names(export: str | Iterable[str]) -> tuple[str, ...]:
    """Checked names, from one name, a list, or names joined by commas."""
    words = [export] if isinstance(export, str) else export
    names = [name.strip().lower() for word in words for name in str(word).split(",") if name.strip()]
    for name in names:
        if name not in EXPORTS:
            raise InputError(f"There is no export {name!r}. Choose from: {', '.join(EXPORTS)}.")
    return tuple(dict.fromkeys(names))


def check_exports(names: Iterable[str], prepared: Prepared) -> None:
    """Refuse, before any work, an export that this input cannot give."""
    names = set(names)
    if names & {"stl", "ply", "obj"} and len(prepared.image.shape) == 2:
        raise InputError("A 2D image has no surfaces. Export its contours instead.")
    if names & {"dicom-seg", "rtstruct"}:
        from isofront.io.export.dicom_seg import seg_sources
        from isofront.io.export.source_series import copying_as_it_is, source_frames

        with copying_as_it_is():
            (seg_sources if "dicom-seg" in names else source_frames)(prepared.image)


def _slicer(result: Saveable, folder: Path) -> None:
    from isofront.io.export.slicer import write_seg_nrrd

    write_seg_nrrd(folder / "labels.seg.nrrd", _objects(result))


def _itksnap(result: Saveable, folder: Path) -> None:
    write_label_file(
        folder / "labels.txt", {number: style for number, style in result.styles.items() if number}
    )


def _dicom_seg(result: Saveable, folder: Path) -> None:
    from isofront.io.export.dicom_seg import write_seg

    write_seg(folder / "seg.dcm", _objects(result))


def _rtstruct(result: Saveable, folder: Path) -> None:
    from isofront.io.export.rtstruct import write_rtstruct

    outlines = {
        number: [patch.keyholed() for patch in class_contours(result.segmentation, number, 2).patches()]
        for number in result.foreground
    }
    write_rtstruct(folder / "rtstruct.dcm", result.image, outlines, result.styles)


def _surfaces(suffix: str, result: Saveable, folder: Path) -> None:
    for number in result.foreground:
        mesh = result.surfaces[number]
        if mesh.faces.size:
            colour = colour_of(result.styles[number])
            write_mesh(folder / f"surface-{number}.{suffix}", mesh.vertices, mesh.faces, colour)


def _contours(result: Saveable, folder: Path) -> None:
    image = result.image
    axis = 0 if image.is_picture else slice_axis(image.spacing)  # A picture's pages come first.
    # Indices and mm alike are right to a ten-thousandth of the smallest voxel.
    decimals = 4 + max(-math.floor(math.log10(min(image.spacing))), 0)
    columns = [
        "label",
        "contour",
        "hole",
        *"ijk"[: len(image.shape)],
        *(["x_mm", "y_mm", "z_mm"] if image.calibrated else []),
    ]
    with (folder / "contours.csv").open("wb") as file:
        file.write(f"{','.join(columns)}\n".encode())
        count = 0
        for number in result.foreground:
            contours = class_contours(result.segmentation, number, axis)
            loops = np.repeat(np.arange(len(contours.holes)), np.diff(contours.starts))
            for first in range(0, len(loops), _POINTS_AT_ONCE):
                points, loop = (each[first : first + _POINTS_AT_ONCE] for each in (contours.points, loops))
                numbers = np.full(len(loop), number), count + 1 + loop, contours.holes[loop]
                table = np.column_stack([*numbers, points, to_world(points, image)])[:, : len(columns)]
                file.writelines(decimal_rows(table, decimals, ","))
            count += len(contours.holes)


def _fast(result: Saveable, folder: Path) -> None:
    base, image = _base(result), result.image
    write_fast(folder, base, _segments(result))
    bias, corrected = result.bias, result.corrected
    write_like(
        np.ones(image.data.shape, np.float32) if bias is None else bias, image, folder / f"{base}_bias"
    )
    write_like(image.data if corrected is None else corrected, image, folder / f"{base}_restore")


def _bids(result: Saveable, folder: Path) -> None:
    write_bids(folder, _base(result), _segments(result))


def _base(result: Saveable) -> str:
    """The image file's name. That of a DICOM folder is too often a patient's."""
    source = result.image.source
    return "image" if source is None or source.format == "dicom" else stem_of(source.path) or "image"


def _segments(result: Saveable) -> Segments:
    return Segments(
        result.image,
        result.labels.reshape(result.image.shape),
        partial(whole_fraction, result.segmentation, result.prepared),
        {number: style for number, style in result.styles.items() if number},
    )


def _objects(result: Saveable) -> Segments:
    """Without the background, which viewers would draw over the whole scan."""
    segments = _segments(result)
    styles = {number: segments.styles[number] for number in result.foreground}
    if len(styles) == len(segments.styles):
        return segments
    return replace(segments, labels=renumbered(segments.labels, {k: k for k in styles}), styles=styles)


EXPORTS: dict[str, Callable[[Saveable, Path], None]] = {
    "slicer": _slicer,
    "itksnap": _itksnap,
    "dicom-seg": _dicom_seg,
    "rtstruct": _rtstruct,
    "stl": partial(_surfaces, "stl"),
    "ply": partial(_surfaces, "ply"),
    "obj": partial(_surfaces, "obj"),
    "contours": _contours,
    "fast": _fast,
    "bids": _bids,
}
