"""A folder of numbered pictures, read as the slices of one volume."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.io.formats import NUMBER, module_for, picture_sequences, reading
from isofront.io.grids import picture_affine
from isofront.io.limits import check_size, describe_shape
from isofront.io.stacks import NO_PAGE_DISTANCE


def read(source: Source) -> Image:
    return read_with_alpha(source)[0]


def read_with_alpha(source: Source) -> tuple[Image, Array | None]:
    files = slice_files(source.path)
    warnings = [*_check_numbering(files), *_passed_over(source.path, files)]
    pictures: list[Image] = []
    alphas = []
    for file in files:
        with reading(file):
            picture, alpha = module_for(source.format).read_with_alpha(replace(source, path=file))
        pictures.append(picture)
        alphas.append(alpha)
        _check_alike(picture, pictures[0], file, files[0])
        if len(pictures) == 1:
            check_size((len(files), *picture.data.shape), 2 * picture.data.itemsize, source.path)
    first, shape = pictures[0], max((each.data.shape for each in pictures), key=len)
    # A slice of a colour stack that happens to be all grey was read as one channel.
    planes = [
        each.data if each.data.ndim == len(shape) else np.dstack([each.data] * shape[-1]) for each in pictures
    ]
    image = replace(
        first,
        data=np.stack(planes),
        affine=picture_affine((1, 1, 1)),
        has_channels=len(shape) == 3,
        calibrated=False,
        styles=_shared_palette(pictures, source.path),
        source=replace(source, files=tuple(files)),
        warnings=(*first.warnings, *warnings, *[NO_PAGE_DISTANCE] * first.calibrated),
        itk_scale=(*np.multiply(first.itk_scale[:2], first.spacing[::-1]).tolist(), 1.0),
    )
    if all(alpha is None for alpha in alphas):
        return image, None
    # A slice has no alpha when it is wholly clear, and then blank, or wholly opaque.
    opaque = max(alpha.max() for alpha in alphas if alpha is not None)
    return image, np.stack(
        [
            np.full(first.shape, opaque * np.any(plane != plane[0, 0])) if alpha is None else alpha
            for plane, alpha in zip(planes, alphas, strict=True)
        ]
    )


def slice_files(folder: Path) -> list[Path]:
    """The pictures whose names differ only in their numbers, in the order of those numbers."""
    sequences = [files for files in picture_sequences(folder) if len(files) > 1]
    if len(sequences) != 1:
        raise InputError(
            f"{folder} holds {len(sequences)} sequences of numbered pictures "
            f"({', '.join(files[0].name for files in sequences[:4])}). Give each a folder of its own."
        )
    return sorted(sequences[0], key=_numbers)


def _numbers(file: Path) -> list[float]:
    return [float(number) for number in NUMBER.findall(file.stem)]


def _check_numbering(files: list[Path]) -> list[str]:
    """Refuse numbers that repeat, or that skip a few slices. Numbers with no regular step get a warning."""
    numbers = np.array([_numbers(file) for file in files])
    counter = numbers[:, np.ptp(numbers, axis=0).astype(bool).argmax()]
    gaps = np.diff(counter)
    neighbours = [f"{before.name} and {after.name}" for before, after in pairwise(files)]
    if not gaps.all():
        raise InputError(
            f"In {files[0].parent}, {neighbours[gaps.argmin()]} share a number, so the pictures are not one "
            "sequence of slices. Put each volume, channel or time in a folder of its own."
        )
    missing = gaps / gaps.min() - 1
    if missing.max() < 0.5:
        return []
    if missing.sum() < len(files):
        raise InputError(
            f"In {files[0].parent}, a slice is missing between {neighbours[gaps.argmax()]}. Restore it or, "
            "if none is missing, number the files evenly."
        )
    return ["Its slices are not numbered evenly. They were stacked in order, as if none were missing."]


def _passed_over(folder: Path, files: list[Path]) -> list[str]:
    others = sum(map(len, picture_sequences(folder))) - len(files)
    return [f"Pictures that are not named like its slices were passed over ({others})."] if others else []


def _check_alike(picture: Image, first: Image, file: Path, first_file: Path) -> None:
    if len(picture.shape) != 2:
        raise InputError(f"{file} is a stack itself, so its folder is not one volume. Give one file.")
    if picture.shape != first.shape or picture.data.dtype != first.data.dtype:
        kinds = [
            f"{describe_shape(each.shape)} values of type {each.data.dtype}" for each in (picture, first)
        ]
        raise InputError(
            f"{file} has {kinds[0]}, and {first_file.name} has {kinds[1]}, so they are not slices of one "
            "volume. Give one file, or segment them all with isofront batch."
        )


def _shared_palette(pictures: list[Image], folder: Path) -> dict[int, ClassStyle]:
    entries = {entry for each in pictures for entry in each.styles.items()}
    if max(Counter(index for index, _ in entries).values(), default=1) > 1:
        raise InputError(f"The slices in {folder} have different palettes. Save them in grey or in RGB.")
    return dict(sorted(entries, key=lambda entry: entry[0]))
