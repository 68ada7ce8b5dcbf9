"""`rerun`: repeating a saved run."""

from dataclasses import replace
from os import PathLike

import numpy as np

from isofront.api.result import Result, load_result
from isofront.api.solving import Progress, finish, solve
from isofront.backend.device import chosen_device
from isofront.errors import InputError
from isofront.store.provenance import has_changed, input_files_of


def rerun(folder: str | PathLike[str], *, progress: Progress | None = None) -> Result:
    """Repeat a saved run, on its device and with each of its corrections and edits.

    Parameters
    ----------
    folder : path
        The result's folder, or its ``run.json``.
    progress : callable, optional
        Called with each step, as in `segment`.

    Returns
    -------
    Result
        It has a warning if it differs from the saved one.

    Raises
    ------
    InputError
        An input file has changed since. For one that is gone, the copy in the folder serves.

    Examples
    --------
    >>> import isofront, tempfile
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     isofront.rerun(result.save(folder)).volumes == result.volumes
    True
    """
    return repeat(load_result(folder), progress)


def repeat(saved: Result, progress: Progress | None = None) -> Result:
    chosen_device(saved.problem.device)
    changed = [
        f"the {role} {source.path}"
        for role, source, checksum in input_files_of(saved.prepared.sources, saved.checksums)
        if any(file.exists() for file in source.files) and has_changed(source, checksum)
    ]
    if changed:
        raise InputError(
            f"The run cannot be repeated, because an input has changed since: {' and '.join(changed)}. "
            "Restore it, or segment anew."
        )
    result = None
    for prompts in saved.history:
        prepared = replace(saved.prepared, problem=prompts.posed(saved.problem), prompts=prompts)
        result = finish(solve(prepared, saved.model, result), progress)
    assert result is not None
    found = result.segmentation
    if not same_answer(result, saved):
        count = np.count_nonzero(result.edited(*saved.edits).labels != saved.labels)
        warning = (
            f"This run's fractions differ from the saved ones, and {count:,} voxels have another label. "
            "Either the record was edited, or it was made by another version of isofront or another kind of "
            "processor."
        )
        found = replace(found, warnings=(*found.warnings, warning))
    return replace(saved, segmentation=found, edits=(), unedited=None).edited(*saved.edits)


def same_answer(result: Result, other: Result) -> bool:
    ours, theirs = result.solution, other.solution
    return (
        (ours.class_numbers, ours.box) == (theirs.class_numbers, theirs.box)
        and np.array_equal(ours.fractions, theirs.fractions)
        and np.array_equal(ours.fronts, theirs.fronts)
    )
