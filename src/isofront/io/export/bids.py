"""BIDS's names for segmentations: `_dseg` with its table, and a `_probseg` for each class."""

import re
from collections.abc import Mapping
from pathlib import Path

from isofront.image import ClassStyle, Image
from isofront.io.export import TISSUES, Segments
from isofront.io.export.names import renumbered, stem_of, tissue_classes
from isofront.io.images import write_like
from isofront.io.tables import write_json, write_table
from isofront.palette import colour_of, hex_colour

SUFFIXES = {"T1": "T1w", "T2": "T2w", "FLAIR": "FLAIR"}

_INDICES = {"GM": 1, "WM": 2, "CSF": 3}
# The entities that a segmentation's name may have, in BIDS's order. Diffusion and fMRI also allow `dir`.
_ENTITIES = (
    *("sub", "ses", "task", "acq", "ce", "rec", "dir", "run", "echo", "part"),
    *("space", "chunk", "atlas", "seg", "scale", "res", "label", "desc"),
)
_DATATYPES = {"bold": "func", "boldref": "func", "sbref": "func", "dwi": "dwi"}
_NAME = re.compile(r"(sub-[A-Za-z0-9+]+(?:_[a-z]+-[A-Za-z0-9+]+)*)_([A-Za-z0-9]+)")


def split_name(path: Path) -> tuple[str, str]:
    """The entities and the suffix, such as "sub-01_ses-2" and "T1w". Any other name has no suffix."""
    parts = _NAME.fullmatch(stem_of(path))
    return (parts[1], parts[2]) if parts else (stem_of(path), "")


def derivative_folder(image: Path) -> Path:
    """Where the segmentations of an image in a data set lie. BIDS allows none in `pet` or `perf`."""
    return image.parent.with_name(_DATATYPES.get(split_name(image)[1], "anat"))


def derivative_name(stem: str, suffix: str, label: str | None = None) -> str:
    """The name of a segmentation of the image with this stem.

    What tells the image from others, and has no place in such a name, moves into `desc`.

    Examples
    --------
    >>> derivative_name("sub-01_desc-preproc_T1w", "probseg", "GM")
    'sub-01_label-GM_desc-preproc_probseg'
    >>> derivative_name("sub-01_trc-FDG_run-2_pet", "dseg")
    'sub-01_run-2_desc-petTrcFDG_dseg'
    """
    if not (parts := _NAME.fullmatch(stem)):
        return "_".join([stem, *([f"label-{label}"] if label else []), suffix])
    own = dict(pair.split("-") for pair in parts[1].split("_"))
    barred = ("label",) if parts[2] in _DATATYPES else ("label", "dir")
    kept = {key: value for key, value in own.items() if key in _ENTITIES and key not in barred}
    moved = "".join(key.capitalize() + value for key, value in own.items() if key not in kept)
    kept |= {"label": label or "", "desc": kept.get("desc", "") + "pet" * (parts[2] == "pet") + moved}
    return "_".join([*(f"{key}-{kept[key]}" for key in _ENTITIES if kept.get(key)), suffix])


def write_bids(folder: Path, stem: str, segments: Segments) -> None:
    """Named tissues get BIDS's standard indices. Other classes keep their numbers."""
    grid, styles = segments.grid, segments.styles
    tissues = tissue_classes(styles)
    indices = (
        {tissues[name]: index for name, index in _INDICES.items()} if tissues else {k: k for k in styles}
    )
    short = _abbreviations(styles)
    write_like(renumbered(segments.labels, indices), grid, folder / derivative_name(stem, "dseg"))
    rows = [
        {
            "index": index,
            "name": TISSUES.get(styles[number].name, styles[number].name),
            "abbreviation": short[number],
            "color": hex_colour(colour_of(styles[number])),
        }
        for number, index in indices.items()
    ]
    write_table(folder / derivative_name(stem, "dseg.tsv"), list(rows[0]), rows)
    _write_sidecar(folder / derivative_name(stem, "dseg"), "The class with the largest fraction", stem, grid)
    for number, style in styles.items():
        path = folder / derivative_name(stem, "probseg", short[number])
        write_like(segments.fraction_of(number), grid, path)
        _write_sidecar(path, f"The fraction of each voxel that is {style.name}", stem, grid)


def _write_sidecar(image: Path, description: str, stem: str, grid: Image) -> None:
    """BIDS wants the meaning of `res` and `space` stated. The labels' own file shows the space's grid."""
    sidecar = {"Description": f"{description}, from isofront.", "SpatialReference": "orig"}
    if "_res-" in stem:
        sidecar["Resolution"] = " x ".join(f"{step:.4g}" for step in grid.spacing) + " mm"
    if "_space-" in stem:
        folders = [part for part in stem.split("_") if part.startswith(("sub-", "ses-"))]
        place = [*folders, derivative_folder(Path("anat", stem)).name, derivative_name(stem, "dseg.nii.gz")]
        sidecar["SpatialReference"] = "bids::" + "/".join(place)
    write_json(image.with_name(f"{image.name}.json"), sidecar)


def _abbreviations(styles: Mapping[int, ClassStyle]) -> dict[int, str]:
    """A label in a file name has only ASCII letters and digits, and must differ from the rest in any case."""
    short = {number: re.sub("[^A-Za-z0-9]", "", style.name)[:40] for number, style in styles.items()}
    distinct = len({name.lower() for name in short.values()} - {""}) == len(short)
    return short if distinct else {number: f"Class{number}" for number in styles}
