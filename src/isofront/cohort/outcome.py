"""What a worker reports of a case: small, so that a study's memory does not grow with its images."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from isofront.api.result import Result
from isofront.image import ClassStyle
from isofront.io.tables import write_json
from isofront.measure.volumes import class_means
from isofront.palette import colour_of, hex_colour
from isofront.report.uncertainty import uncertain_share
from isofront.store.saving import volume_rows


@dataclass(frozen=True)
class Outcome:
    """One case of a finished batch.

    Attributes
    ----------
    name : str
        The name of the case.
    folder : Path
        The folder of its result.
    error : str
        Why it failed, or "" if it did not.
    reused : bool
        Whether the result of an earlier batch was still up to date.
    volumes : dict of int to float
        Each class's volume from the fractions, in `volume_unit`.
    volume_unit : str
        "mL", "mm²", "voxels" or "pixels".
    warnings : tuple of str
        The warnings of its result.
    oddities : tuple of str
        Sentences that say how it differs from the rest of the study.
    rows : tuple of dict
        The rows of its ``volumes.csv``.
    colours : dict of int to str
        Each class's colour, as "#rrggbb".
    foreground : tuple of int
        The classes other than the background.
    dark_to_bright : tuple of int
        The classes in the order of their mean in the first channel.
    picture : str
        Its thumbnail in base64, where the user saved the result and its folder has no thumbnail.
    uncertainty : float or None
        The uncertain volume as a share of the foreground's. None where the method gives no uncertainty.
    facts : Facts or None
        The record that decides whether the case has to run again.
    """

    name: str
    folder: Path
    error: str = ""
    reused: bool = False
    volumes: dict[int, float] = field(default_factory=dict)
    volume_unit: str = ""
    warnings: tuple[str, ...] = ()
    oddities: tuple[str, ...] = ()
    rows: tuple[dict[str, Any], ...] = field(default=(), repr=False)
    colours: dict[int, str] = field(default_factory=dict, repr=False)
    foreground: tuple[int, ...] = field(default=(), repr=False)
    dark_to_bright: tuple[int, ...] = field(default=(), repr=False)
    picture: str = field(default="", repr=False)
    uncertainty: float | None = None
    facts: "Facts | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class Numbering:
    """How a case's classes are made to agree with the study's.

    Attributes
    ----------
    classes : int | None
        The count to find, in place of the one that mean shift found.
    moves : tuple[tuple[int, int], ...]
        Pairs of a class's own number and the study's.
    """

    classes: int | None = None
    moves: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class Facts:
    """What a batch knows of how it made a result.

    Attributes
    ----------
    key : str
        A digest of the inputs and the settings.
    found_count : int | None
        How many classes were found, where nothing said how many.
    meanings : tuple[tuple[int, str], ...]
        The classes' own numbers, each with the name or colour that its input gave it, or "".
    numbering : Numbering
        What was then applied.
    """

    key: str
    found_count: int | None = None
    meanings: tuple[tuple[int, str], ...] = ()
    numbering: Numbering = Numbering()


def meaning_of(style: ClassStyle | None) -> str:
    if style is None:
        return ""
    return style.name.strip().casefold() or (hex_colour(style.colour) if style.colour else "")


def summarise(name: str, folder: Path, result: Result, facts: Facts | None) -> Outcome:
    means = class_means(result.segmentation, result.problem.channels[0])
    return Outcome(
        name,
        folder,
        volumes=dict(result.volumes),
        volume_unit=result.volume_unit,
        warnings=result.warnings,
        rows=tuple(volume_rows(result)),
        colours={number: hex_colour(colour_of(style)) for number, style in result.styles.items()},
        foreground=result.foreground,
        dark_to_bright=tuple(sorted(means, key=means.__getitem__)),
        uncertainty=uncertain_share(result),
        facts=facts,
    )


def write_outcome(outcome: Outcome, path: Path) -> None:
    """Without the name and the folder, which are those of the file's own place."""
    write_json(path, {key: value for key, value in asdict(outcome).items() if key not in ("name", "folder")})


def read_outcome(name: str, path: Path) -> Outcome:
    stored = _frozen(json.loads(path.read_bytes()))
    by_class = {
        key: {int(number): value for number, value in stored[key].items()} for key in ("volumes", "colours")
    }
    facts = Facts(**stored["facts"] | {"numbering": Numbering(**stored["facts"]["numbering"])})
    return Outcome(name, path.parent, **stored | by_class | {"facts": facts, "reused": True})


def _frozen(value: Any) -> Any:
    """JSON gives lists where tuples were written."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
