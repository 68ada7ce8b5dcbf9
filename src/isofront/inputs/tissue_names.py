"""Naming the three tissues of a brain, whose order of brightness depends on the scan's contrast."""

from dataclasses import replace

import numpy as np

from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.inputs.prepare import Prepared
from isofront.io.export.bids import SUFFIXES, split_name
from isofront.measure.volumes import class_means, volume_unit, voxel_volume
from isofront.segmentation import Segmentation

DARK_TO_BRIGHT = {"T1": ("CSF", "GM", "WM"), "T2": ("WM", "GM", "CSF"), "FLAIR": ("CSF", "WM", "GM")}

_LARGEST_BRAIN_ML = 2300  # With its fluid. An adult's head is over 3000.
_LARGEST_HEAD_ML = 6000  # With its neck.
_MAY_BE_A_HEAD = (
    "If this is a head, it is not skull-stripped: class 1 is mostly air, and the classes are not a brain's "
    "tissues. For those, strip it first, or give a brain mask."
)
_NOT_STRIPPED = (
    "The head does not look skull-stripped, so scalp, bone and air are counted as brain tissues. "
    "Strip it first, or give a brain mask."
)


def as_contrast(stated: str) -> str:
    """A key of `DARK_TO_BRIGHT`, from spellings such as "t1" and "T1w"."""
    contrast = str(stated).upper().removesuffix("W")
    if contrast not in DARK_TO_BRIGHT:
        raise InputError(f"There is no contrast {stated!r}. Choose one of: {', '.join(DARK_TO_BRIGHT)}.")
    return contrast


def contrast_of(prepared: Prepared, stated: str | None) -> str | None:
    """The stated contrast, or that of a BIDS file name where the classes are left to the intensities."""
    problem, source = prepared.problem, prepared.image.source
    if stated is not None:
        if problem.class_numbers:
            _check_three(problem.class_numbers)
        return as_contrast(stated)
    if source is None or problem.classes != 3 or len(problem.class_numbers) != 3:
        return None
    _, suffix = split_name(source.path)
    return next((contrast for contrast, each in SUFFIXES.items() if each == suffix), None)


def with_tissue_names(prepared: Prepared, found: Segmentation, contrast: str) -> Prepared:
    """Name the classes by their mean in the first channel. A name that the user gave is kept."""
    _check_three(found.class_numbers)
    means, styles = class_means(found, prepared.problem.channels[0]), dict(prepared.styles)
    for number, tissue in zip(sorted(means, key=means.__getitem__), DARK_TO_BRIGHT[contrast], strict=True):
        given = styles.get(number, ClassStyle(""))
        styles[number] = replace(given, name=given.name or tissue)
    warnings = [] if _looks_stripped(prepared) or _NOT_STRIPPED in prepared.warnings else [_NOT_STRIPPED]
    return replace(prepared, styles=styles, warnings=(*prepared.warnings, *warnings))


def with_whole_head_warning(prepared: Prepared, found: Segmentation) -> Prepared:
    """Three classes are most often asked of a brain. In a whole head they come out as air and two others."""
    problem, image = prepared.problem, prepared.image
    may_be_mr = image.modality in ("", "MR") and volume_unit(image) == "mL"
    if problem.classes != 3 or problem.mask is not None or not may_be_mr:
        return prepared
    darkest, *others = found.fractions
    body = sum(float(each.sum()) for each in others) * voxel_volume(image)
    corners = darkest[np.ix_(*[(0, -1)] * 3)]
    if not (_LARGEST_BRAIN_ML < body < _LARGEST_HEAD_ML and corners.mean() > 0.7):
        return prepared
    is_told = {_NOT_STRIPPED, _MAY_BE_A_HEAD} & set(prepared.warnings)
    return prepared if is_told else replace(prepared, warnings=(*prepared.warnings, _MAY_BE_A_HEAD))


def _check_three(numbers: tuple[int, ...]) -> None:
    if len(numbers) != 3 or 0 in numbers:
        raise InputError(
            f"A contrast names the three tissues of a brain, and the classes are {list(numbers)}. "
            "Ask for 3 classes, or leave the contrast out."
        )


def _looks_stripped(prepared: Prepared) -> bool:
    image, mask = prepared.image, prepared.problem.mask
    if mask is None:
        return False
    in_ml = image.calibrated and mask.ndim == 3
    return not in_ml or bool(np.count_nonzero(mask) * voxel_volume(image) <= _LARGEST_BRAIN_ML)
