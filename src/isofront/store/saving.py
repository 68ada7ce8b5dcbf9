"""Writing a result's folder."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from isofront.arrays import Array, box_shape
from isofront.backend.threads import side_by_side
from isofront.errors import InputError
from isofront.inputs.prepare import Prepared
from isofront.io import write_like
from isofront.io.boxed import Boxed, planes_of
from isofront.io.folder import RECORD, check_destination, replacing
from isofront.io.images import is_written_by_planes, write_planes
from isofront.io.limits import check_memory
from isofront.io.manifest import MANIFEST, owned_files
from isofront.io.tables import write_json, write_table
from isofront.measure.objects import object_columns
from isofront.measure.volumes import COLUMN_NAMES
from isofront.report import render_report
from isofront.store import fields
from isofront.store.archive import ARCHIVE, make_record, write_archive
from isofront.store.exports import EXPORTS, check_exports, export_names
from isofront.store.loading import read_record
from isofront.store.provenance import PATHS, inputs_in, locate_inputs
from isofront.store.saveable import Saveable

REPORT = "report.html"

_USUAL = (
    *(RECORD, MANIFEST, ARCHIVE, PATHS, REPORT, "volumes.csv", "objects.csv"),
    *(f"{name}.{suffix}" for name in ("labels", "partial", "strokes") for suffix in ("nii.gz", "png", "tif")),
)
_STROKES = "strokes."
_WHOLE_MAPS = {"fast", "bids"}
_VALUES_AT_ONCE = 1 << 20
_VOXELS_SIDE_BY_SIDE = 1 << 24


def check_folder(folder: Path, *, overwrite: bool) -> None:
    """Refuse now a folder that saving would refuse after the work."""
    check_destination(folder, _USUAL, overwrite=overwrite)


def check_inputs_stay(folder: Path, prepared: Prepared, names: Iterable[str] = _USUAL) -> None:
    """Refuse to write files of these names over the run's own input. Its strokes need no second copy."""
    for name in sorted(inputs_in(folder, prepared).intersection(names)):
        if not name.startswith(_STROKES):
            raise InputError(
                f"{folder / name} is an input of this run, and the result would replace it. "
                "Choose another output folder, or give a copy of the file."
            )


def save_result(
    result: Saveable,
    folder: Path,
    export: str | Iterable[str],
    *,
    overwrite: bool,
    even_edited: bool = True,
    extras: Callable[[Path], None] | None = None,
    inputs: Iterable[str] = (),
) -> Path:
    """`extras` may add files to those about to move into the folder. The rest is as for `replacing`."""
    exports, read = export_names(export), inputs_in(folder, result.prepared)
    check_exports(exports, result.prepared)
    check_folder(folder, overwrite=overwrite)
    check_memory(_least_bytes(result, exports), "Saving the result", "Crop the image")
    with replacing(folder, overwrite=overwrite, even_edited=even_edited, inputs={*inputs, *read}) as new:
        _write_files(result, new, exports)
        for name in exports:
            EXPORTS[name](result, new)
        write_json(new / PATHS, locate_inputs(result, folder))
        if extras is not None:
            extras(new)
        check_inputs_stay(folder, result.prepared, [path.name for path in new.iterdir()])
        for name in read:
            (new / name).unlink(missing_ok=True)
    return folder


def add_exports(result: Saveable, folder: Path, exports: Sequence[str], *, overwrite: bool) -> list[str]:
    """Add formats to the folder that the result was loaded from, and return the new files' names."""
    check_exports(exports, result.prepared)
    with replacing(folder, overwrite=True, even_edited=overwrite, adding=True) as new:
        for name in exports:
            EXPORTS[name](result, new)
        names, record = sorted(path.name for path in new.iterdir()), read_record(folder)
        check_inputs_stay(folder, result.prepared, names)
        if RECORD in owned_files(folder):
            write_json(
                new / RECORD, record | {"exports": list(dict.fromkeys([*record["exports"], *exports]))}
            )
    return names


def volume_rows(result: Saveable) -> list[dict[str, Any]]:
    """The rows of ``volumes.csv``."""
    column = COLUMN_NAMES[result.volume_unit]
    return [
        {
            "label": number,
            "name": style.name,
            column: result.volumes[number],
            f"{column}_by_labels": result.label_volumes[number],
        }
        for number, style in result.styles.items()
    ]


def _least_bytes(result: Saveable, exports: tuple[str, ...]) -> int:
    """The objects' numbers cover the solved box. Only pictures and some exports need a whole map."""
    image, solved = result.image, math.prod(box_shape(result.segmentation.box))
    is_whole = not is_written_by_planes(image) or not _WHOLE_MAPS.isdisjoint(exports)
    return 4 * (solved + is_whole * math.prod(image.shape))


def _write_files(result: Saveable, folder: Path, exports: tuple[str, ...]) -> None:
    """Side by side, the slowest first. Compression lets go of the GIL."""
    biased = [partial(_write_biased, result, folder / name) for name in ("corrected", "bias")]
    images = [partial(_write_image, result, make, folder / name) for name, make in _images(result).items()]
    measured, maps = partial(_write_measured, result, folder, exports), [*biased, *images]
    fronts = partial(_write_fronts, result, folder)
    # The objects and the fronts each need memory in proportion, so in a large image they take turns.
    is_large = math.prod(box_shape(result.segmentation.box)) > _VOXELS_SIDE_BY_SIDE
    for jobs in [[fronts, *maps], [measured]] if is_large else [[measured, fronts, *maps]]:
        side_by_side(*jobs)


def _images(result: Saveable) -> dict[str, Callable[[], Boxed | None]]:
    """The slowest to write come first."""
    solved = result.segmentation, result.prepared
    return {
        **{
            f"fraction-{k}": partial(fields.boxed_fraction, *solved, k)
            for k in result.segmentation.class_numbers
        },
        "uncertainty": partial(fields.boxed_uncertainty, *solved),
        "labels": partial(fields.boxed_labels, *solved),
        "strokes": partial(fields.boxed_strokes, result.seeds),
    }


def _write_fronts(result: Saveable, folder: Path) -> None:
    """The archive and the partial-volume map, from one pass over the fronts. The archive's are unedited."""
    unclaimed, done = np.empty(result.solution.fractions.shape[1:], bool), 0

    def thin_copies(slab: Array) -> Iterator[Array]:
        nonlocal done
        fields.fill_unclaimed(unclaimed[done : done + slab.shape[1]], slab)
        done += slab.shape[1]
        # Copies, so that the writer's hold on the last one does not keep the slab while the next is made.
        return map(np.copy, np.array_split(slab, -(-slab.size // _VALUES_AT_ONCE), axis=1))

    write_archive(
        result, folder / ARCHIVE, chain.from_iterable(map(thin_copies, result.solution.front_slabs()))
    )
    in_part = fields.boxed_partial(result.segmentation, result.prepared, None if result.edits else unclaimed)
    write_like(in_part, result.image, folder / "partial")


def _write_biased(result: Saveable, path: Path) -> None:
    """The bias field or the corrected image, as the path's name says."""
    found, image, is_field = result.segmentation, result.image, path.name == "bias"
    if (bias := found.bias) is None:
        return
    if not is_written_by_planes(image):
        write_like(getattr(result, path.name), image, path)
        return

    def planes() -> Iterator[Array]:
        for field, channel, zero in zip(bias, image.channels, found.bias_zeros or repeat(0), strict=False):
            gains = fields.bias_planes(field, found.box, image.shape)
            yield from (
                gains if is_field else map(fields.without_bias, planes_of(channel), gains, repeat(zero))
            )

    write_planes(planes(), np.float32, image, path, len(bias))


def _write_image(result: Saveable, make: Callable[[], Boxed | None], path: Path) -> None:
    if (array := make()) is not None:
        write_like(array, result.image, path)


def _write_measured(result: Saveable, folder: Path, exports: tuple[str, ...]) -> None:
    """All that needs the objects."""

    def write_texts() -> None:
        write_json(folder / RECORD, make_record(result, exports))
        (folder / REPORT).write_text(render_report(result), encoding="utf-8", errors="replace")

    _ = result.warnings  # Finding them takes memory, of which the objects will hold some.
    _write_tables(result, folder)
    numbered = partial(fields.boxed_objects, result.found_objects, result.prepared)
    side_by_side(write_texts, partial(_write_image, result, numbered, folder / "object-labels"))


def _write_tables(result: Saveable, folder: Path) -> None:
    rows = volume_rows(result)
    write_table(folder / "volumes.csv", list(rows[0]), rows)
    columns = object_columns(result.image, result.prepared.channel_units)
    write_table(folder / "objects.csv", ["label", "name", *columns], result.objects)
