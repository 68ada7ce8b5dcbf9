"""One run from files to a folder, as ``isofront segment`` and each case of a batch make it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any

from isofront.api.result import Result, load_result
from isofront.api.solving import (
    Steps,
    as_model,
    carried_over,
    check_object_options,
    earlier_run,
    on_device,
    solve,
    with_objects,
)
from isofront.backend.device import chosen_device
from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.prepare import Prepared, prepare
from isofront.inputs.previous import prepare_after, same_image
from isofront.inputs.sources import several
from isofront.inputs.tissue_names import as_contrast
from isofront.io.formats import format_by_suffix, reading
from isofront.io.images import identified
from isofront.models.base import Model
from isofront.store.exports import check_exports, export_names


@dataclass(frozen=True)
class Job:
    """What to run and save.

    Attributes
    ----------
    inputs : Mapping[str, Any]
        The arguments of `prepare` that were given, and any "previous" result's folder as a `Source`.
    model : Model
        The method and its settings.
    contrast, split, min_volume
        As for `segment`.
    exports : tuple[str, ...]
        Further formats.
    device : str
        "cpu" or "cuda".
    """

    inputs: Mapping[str, Any]
    model: Model
    contrast: str | None
    exports: tuple[str, ...]
    device: str
    split: bool | None = None
    min_volume: float | None = None

    @classmethod
    def of(
        cls,
        *,
        method: str | Model = "npmm",
        contrast: str | None = None,
        export: str | Iterable[str] = (),
        device: str = "auto",
        split: bool | None = None,
        min_volume: float | None = None,
        **inputs: Any,
    ) -> "Job":
        """From the arguments of `segment` and `save`, checked as far as can be without reading a file."""
        device = chosen_device(device)
        check_object_options(split, min_volume)
        if unknown := inputs.keys() - {*signature(prepare).parameters, "previous"}:
            raise InputError(
                f"There is no option {unknown.pop()!r}. A method's settings belong in its model."
            )
        given = {name: value for name, value in inputs.items() if value is not None}
        contrast = contrast and as_contrast(contrast)
        return cls(given, as_model(method), contrast, export_names(export), device, split, min_volume)

    def prepare(self) -> Prepared:
        """Read the input, and refuse an export that it cannot give."""
        prepared = prepare(**self.inputs)
        check_exports(self.exports, prepared)
        return prepared

    def steps(self, prepared: Prepared) -> Steps:
        result = yield from solve(on_device(prepared, self.device), self.model, contrast=self.contrast)
        return with_objects(result, self.split, self.min_volume)

    def previous(self) -> Result | None:
        """The saved result that it is to correct."""
        return load_result(self.inputs["previous"].path) if "previous" in self.inputs else None

    def correct(self, previous: Result) -> Steps:
        """Add this job's prompts to those of an earlier result, and correct that."""
        given = {"image": previous.image, **self.inputs}
        del given["previous"]
        seeds = [previous.prompts] * bool(previous.prompts.labels) + several(given.pop("seeds", []))
        prepared, _, is_correction = prepare_after(earlier_run(previous), seeds or None, given)
        if not same_image(prepared.image, previous.image):
            raise InputError(
                "The previous result was made from another image, or from this one read with other options. "
                "Leave the image out: the result holds a copy."
            )
        check_exports(self.exports, prepared)
        corrected = previous if is_correction else None
        result = yield from solve(on_device(prepared, self.device), self.model, corrected, self.contrast)
        return with_objects(carried_over(result, previous), self.split, self.min_volume)


def image_sources(
    paths: Sequence[Path], series: str | int | Sequence[str], *, suv: bool, frame: int | None
) -> list[Source]:
    """The series go to the DICOM paths in order; one folder may give several. `frame` is for the first."""
    choices = [str(each) for each in ([series] if isinstance(series, str | int) else series)]
    if len(paths) == 1:
        paths = [*paths] * max(len(choices), 1)
    dicom = [index for index, path in enumerate(paths) if format_by_suffix(path) is None] or [0]
    if len(choices) > len(dicom):
        raise InputError("There are more series than DICOM images. Give --series once for each.")
    chosen = dict(zip(dicom, choices, strict=False))
    sources = [
        Source(path, chosen.get(index), frame=None if index else frame) for index, path in enumerate(paths)
    ]
    if not suv:
        return sources
    # Where none is PET, the reader of the first says why it cannot give SUV.
    pet = [index for index in dicom if len(paths) > 1 and _is_pet(sources[index])] or [0]
    return [replace(source, suv=index in pet) for index, source in enumerate(sources)]


def _is_pet(source: Source) -> bool:
    from isofront.io.dicom.catalogue import choose_series

    if identified(source).format != "dicom":
        return False
    with reading(source.path):
        return bool(choose_series(source).header.get("Modality") == "PT")
