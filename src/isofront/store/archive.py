"""A result as a record (``run.json``) and an archive of arrays (``result.zip``), and back again."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from isofront import __version__
from isofront.arrays import Array
from isofront.edits import edit_record
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.prepare import Prepared
from isofront.inputs.prompts import Prompts
from isofront.io.packed import Packing, Slabs, write_arrays
from isofront.measure.volumes import voxel_volume
from isofront.models.base import Model
from isofront.problem import OutlinedSlice, Problem, Span
from isofront.segmentation import MixtureFit, Segmentation
from isofront.settings import settings_of
from isofront.store.provenance import describe_inputs
from isofront.store.saveable import Saveable

FORMAT_VERSION = 2
ARCHIVE = "result.zip"

_IMAGE_FACTS = (
    "has_channels",
    "calibrated",
    "placed",
    "dropped_axis",
    "modality",
    "unit",
    "photometric",
    "itk_scale",
)
_MAPS = ("fractions", "uncertainty", "bias")
_PACKINGS = {
    "image": Packing(shuffle=1),
    "bias": Packing(shuffle=2, differences=2),
    "fractions": Packing(woven=True),
}
_NIFTI1_BYTES = 348


def settings_of_model(model: Model) -> dict[str, Any]:
    return {each.name: getattr(model, each.name) for each in settings_of(type(model))}


def make_record(result: Saveable, exports: tuple[str, ...]) -> dict[str, Any]:
    prepared, found = result.prepared, result.solution
    classes = [
        {"label": number, **asdict(style), "volume": result.volumes[number]}
        for number, style in result.styles.items()
    ]
    return {
        "format_version": FORMAT_VERSION,
        "isofront_version": __version__,
        "method": result.model.name,
        "settings": settings_of_model(result.model),
        "converged": bool(found.converged),
        "stop_reason": found.stop_reason,
        "warnings": result.warnings,
        "volume_unit": result.volume_unit,
        "classes": classes,
        "blur_mm": found.blur,
        "bias_zeros": found.bias_zeros,
        "fit_error": None if found.mixture is None else found.mixture.fit_error,
        "exports": exports,
        "inputs": describe_inputs(result),
        "points": prepared.prompts.points,
        "prompts": [_described(prompts) for prompts in result.history],
        "class_count": result.prepared.problem.classes,
        "device": result.prepared.problem.device,
        "corrections": len(result.history) - 1,
        "edits": [edit_record(edit) for edit in result.edits],
        "split": result.split,
        "min_volume": result.min_volume,
        "input_warnings": prepared.warnings,
        "method_warnings": found.warnings,
        "seed_warnings": prepared.seed_warnings,
        "image": {
            "shape": prepared.shape,
            "channel_units": prepared.channel_units,
            **{name: getattr(result.image, name) for name in _IMAGE_FACTS},
        },
        "box": [[side.start, side.stop] for side in found.box],
        "solved_classes": found.class_numbers,
        "fraction_sums": _sums(found.fractions),
        "outside": found.outside,
    }


def write_archive(result: Saveable, path: Path, fronts: Iterable[Array]) -> None:
    """`fronts` are the solution's, in slabs."""
    arrays: dict[str, Array | Slabs] = {
        name: each for name, each in _arrays(result).items() if each is not None
    }
    arrays["fronts"] = Slabs(result.solution.fractions.shape, np.dtype(np.float32), 1, fronts)
    write_arrays(path, arrays, _PACKINGS)


def belong_together(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> bool:
    """Whether the arrays are those of the run that the record describes."""
    sums, sides = _sums(arrays["fractions"]), tuple(stop - start for start, stop in record["box"])
    if arrays["fractions"].shape != (len(record.get("solved_classes", record["classes"])), *sides):
        return False
    if "fraction_sums" in record:
        return np.allclose(sums, record["fraction_sums"], rtol=1e-9)
    # Format version 1 has only the volumes, and that of the background includes what lies beyond the box.
    image = Image(
        arrays["image"], arrays["affine"], record["image"]["has_channels"], record["image"]["calibrated"]
    )
    return all(
        each["label"] == record["outside"]
        or np.isclose(total * voxel_volume(image), each["volume"], rtol=1e-4)
        for total, each in zip(sums, record["classes"], strict=True)
    )


def _sums(fractions: Array) -> list[float]:
    return [float(each.sum(dtype=np.float64)) for each in fractions]


def restore_history(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> tuple[Prompts, ...]:
    """The prompts of each run. Format version 1 knew only seeds and a class count."""
    runs = record.get("prompts", [{"class_count": record["class_count"]}] * (record["corrections"] + 1))
    history = []
    for run, facts in enumerate(runs):
        names = (f"stroke_voxels_{run}", f"stroke_numbers_{run}")
        prompts = replace(
            Prompts(*(arrays[name] for name in names if name in arrays)),  # type: ignore[arg-type]
            spans=tuple(
                Span(each["kind"], each["label"], (tuple(each["ends"][0]), tuple(each["ends"][1])))
                for each in facts.get("spans", ())
            ),
            outlined=tuple(
                OutlinedSlice(each["axis"], each["index"], tuple(each["labels"]))
                for each in facts.get("outlined", ())
            ),
            background=facts.get("background"),
            classes=facts["class_count"],
        )
        history.append(prompts)
    return (*history[:-1], replace(history[-1], points=tuple(record["points"])))


def _described(prompts: Prompts) -> dict[str, Any]:
    return {
        "spans": [asdict(span) for span in prompts.spans],
        "outlined": [asdict(each) for each in prompts.outlined],
        "background": prompts.background,
        "class_count": prompts.classes,
    }


def restore_prepared(
    record: Mapping[str, Any],
    arrays: Mapping[str, Array],
    sources: Mapping[str, tuple[Source | None, ...]],
    prompts: Prompts,
) -> Prepared:
    facts = record["image"]
    image = Image(
        arrays["image"],
        arrays["affine"],
        nifti_header=_nifti_header(arrays.get("nifti_header")),
        source=sources["image"][0],
        **{name: facts[name] for name in _IMAGE_FACTS if name in facts},
    )
    prior = {int(name.removeprefix("prior_")): arrays[name] for name in arrays if name.startswith("prior_")}
    problem = Problem(
        image.channels,
        image.spacing,
        mask=arrays.get("mask"),
        start=arrays.get("start"),
        prior=prior or None,
        device=record.get("device", "cpu"),
    )
    return Prepared(
        prompts.posed(problem),
        image,
        tuple(facts["shape"]),
        channel_units=tuple(facts["channel_units"]),
        styles={each["label"]: ClassStyle(each["name"], tuple(each["colour"])) for each in record["classes"]},
        warnings=tuple(record["input_warnings"]),
        sources=sources,
        prompts=prompts,
        seed_warnings=tuple(record["seed_warnings"]),
    )


def restore_segmentation(record: Mapping[str, Any], arrays: Mapping[str, Array]) -> Segmentation:
    mixture = {name.removeprefix("mixture_"): arrays[name] for name in arrays if name.startswith("mixture_")}
    return Segmentation(
        class_numbers=tuple(record.get("solved_classes") or (each["label"] for each in record["classes"])),
        box=tuple(slice(*ends) for ends in record["box"]),
        outside=record["outside"],
        fractions=arrays["fractions"],
        fronts=arrays["fronts"],
        converged=record["converged"],
        stop_reason=record["stop_reason"],
        history=tuple(arrays["history"].tolist()),
        mixture=MixtureFit(**mixture) if mixture else None,
        uncertainty=arrays.get("uncertainty"),
        bias=arrays.get("bias"),
        bias_zeros=tuple(record["bias_zeros"]),
        blur=record["blur_mm"],
        warnings=tuple(record["method_warnings"]),
    )


def _arrays(result: Saveable) -> dict[str, Array | None]:
    image, problem, found = result.image, result.prepared.problem, result.solution
    header = image.nifti_header
    arrays = {
        "image": image.data,
        "affine": image.affine,
        "nifti_header": None if header is None else np.frombuffer(header.binaryblock, np.uint8),
        "mask": problem.mask,
        "start": problem.start,
        "history": np.array(found.history, float),
        **{name: getattr(found, name) for name in _MAPS},
        **{f"prior_{number}": chances for number, chances in (problem.prior or {}).items()},
    }
    for run, prompts in enumerate(result.history):
        if prompts.numbers.size:
            arrays |= {f"stroke_voxels_{run}": prompts.voxels, f"stroke_numbers_{run}": prompts.numbers}
    if found.mixture is not None:
        arrays |= {f"mixture_{each.name}": getattr(found.mixture, each.name) for each in fields(MixtureFit)}
    return arrays


def _nifti_header(block: Array | None) -> Any:
    if block is None:
        return None
    import nibabel

    kind: Any = nibabel.Nifti1Header if block.size == _NIFTI1_BYTES else nibabel.Nifti2Header
    return kind(block.tobytes(), check=False)
