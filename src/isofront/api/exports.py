"""The formats that a result can also be saved in. Each imports its libraries only when it is asked for."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from isofront.api.fields import whole_fraction
from isofront.api.result import Result
from isofront.errors import InputError
from isofront.inputs.prepare import Prepared
from isofront.io import write_like
from isofront.io.export import Segments
from isofront.io.export.bids import split_name, write_bids
from isofront.io.export.fast import write_fast
from isofront.io.export.itksnap import write_label_file
from isofront.io.export.meshes import write_mesh
from isofront.io.export.names import stem_of
from isofront.io.tables import write_table
from isofront.measure.contours import class_patches
from isofront.measure.objects import to_world
from isofront.palette import colour_of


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


def _slicer(result: Result, folder: Path) -> None:
    from isofront.io.export.slicer import write_seg_nrrd

    write_seg_nrrd(folder / "labels.seg.nrrd", _segments(result))


def _itksnap(result: Result, folder: Path) -> None:
    write_label_file(folder / "labels.txt", _segments(result).styles)


def _dicom_seg(result: Result, folder: Path) -> None:
    from isofront.io.export.dicom_seg import write_seg

    write_seg(folder / "seg.dcm", _segments(result))


def _rtstruct(result: Result, folder: Path) -> None:
    from isofront.io.export.rtstruct import write_rtstruct

    outlines = {
        number: [patch.keyholed() for patch in class_patches(result.segmentation, number, 2)]
        for number in result.foreground
    }
    write_rtstruct(folder / "rtstruct.dcm", result.image, outlines, result.styles)


def _surfaces(suffix: str, result: Result, folder: Path) -> None:
    for number in result.foreground:
        mesh = result.surfaces[number]
        if mesh.faces.size:
            colour = colour_of(result.styles[number])
            write_mesh(folder / f"surface-{number}.{suffix}", mesh.vertices, mesh.faces, colour)


def _contours(result: Result, folder: Path) -> None:
    image = result.image
    # The slices as they were acquired: across the thickest axis, or the last of equals. Pages come first.
    thickness = np.round(image.spacing, 3)
    axis = 0 if image.is_picture else len(thickness) - 1 - int(thickness[::-1].argmax())
    columns = [
        "label",
        "contour",
        "hole",
        *"ijk"[: len(image.shape)],
        *(["x_mm", "y_mm", "z_mm"] if image.calibrated else []),
    ]
    contours = (
        (number, int(place > 0), loop)
        for number in result.foreground
        for patch in class_patches(result.segmentation, number, axis)
        for place, loop in enumerate((patch.outline, *patch.holes))
    )
    rows = (
        dict(zip(columns, [number, count, is_hole, *point], strict=False))
        for count, (number, is_hole, loop) in enumerate(contours, 1)
        for point in np.hstack([loop, to_world(loop, image)]).round(4).tolist()
    )
    write_table(folder / "contours.csv", columns, rows)


def _fast(result: Result, folder: Path) -> None:
    base, image = _base(result, stem_of), result.image
    write_fast(folder, base, _segments(result))
    bias, corrected = result.bias, result.corrected
    write_like(
        np.ones(image.data.shape, np.float32) if bias is None else bias, image, folder / f"{base}_bias"
    )
    write_like(image.data if corrected is None else corrected, image, folder / f"{base}_restore")


def _bids(result: Result, folder: Path) -> None:
    base = _base(result, lambda path: split_name(path)[0])
    write_bids(folder, base, _segments(result))


def _base(result: Result, name_of: Callable[[Path], str]) -> str:
    """The image file's name. That of a DICOM folder is too often a patient's."""
    source = result.image.source
    return "image" if source is None or source.format == "dicom" else name_of(source.path) or "image"


def _segments(result: Result) -> Segments:
    return Segments(
        result.image,
        result.labels.reshape(result.image.shape),
        partial(whole_fraction, result.segmentation, result.prepared),
        {number: style for number, style in result.styles.items() if number},
    )


EXPORTS: dict[str, Callable[[Result, Path], None]] = {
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
