"""The options that ``segment`` and ``batch`` share, and the job that they describe."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from isofront.cli import CommandParser
from isofront.errors import InputError
from isofront.inputs.coordinates import Box, Diameter, Placed, Point
from isofront.inputs.outlines import Outlines
from isofront.models import METHODS, model_class
from isofront.models.base import Model
from isofront.settings import Setting, settings_of
from isofront.store.exports import EXPORTS

_SETTING = "setting_"
_AS_TYPED = (
    *("start", "mask", "classes", "background", "names", "spacing", "channel_axis"),
    *("unit", "contrast", "split", "min_volume", "export", "device"),
)


def add_output_options(parser: ArgumentParser, **output: Any) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", **output)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")


def add_job_options(parser: CommandParser, usual: Model | None = None) -> None:
    """The method and its settings default to those of `usual`."""
    about = "Prompts may be mixed and repeated. Where they overlap, the later one wins."
    _add_starts(parser.add_argument_group("what to segment", about).add_argument)
    add_reading_options(parser.add_argument_group("how to read the image").add_argument)
    _add_objects(parser.add_argument_group("how to count objects").add_argument)
    _add_naming(parser.add_argument_group("names and formats").add_argument)
    _add_method(parser, usual)


def job_options(args: Namespace) -> dict[str, Any]:
    """The arguments of `Job.of`, but for the image."""
    typed = vars(args)
    settings = {key.removeprefix(_SETTING): value for key, value in typed.items() if key.startswith(_SETTING)}
    return {
        "method": model_class(args.method)(**settings),
        "seeds": args.seeds or None,
        "prior": _prior(args.prior),
        **{name: typed[name] for name in _AS_TYPED},
    }


def _add_starts(add: Any) -> None:
    several = {"action": "append", "default": []}
    prompt = {"dest": "seeds", **several}
    add(
        "--point",
        type=partial(_parsed, Point),
        metavar="CLASS:I,J,K",
        help="a click in an object, at a voxel, or at RAS mm as in 1:-12.5,30,4mm",
        **prompt,
    )
    ends = {"metavar": "CLASS:I,J,K:I,J,K", **prompt}
    add("--box", type=partial(_parsed, Box), help="a box round an object, by two opposite corners", **ends)
    add(
        "--diameter",
        type=partial(_parsed, Diameter),
        help="a line across an object on one slice, from edge to edge",
        **ends,
    )
    add(
        "--outlines",
        type=Outlines,
        metavar="FILE",
        help="a label image or RTSTRUCT that outlines a few slices in full",
        **prompt,
    )
    add(
        "--seeds",
        metavar="FILE",
        help="strokes or markups, as a label image, .seg.nrrd, .mrk.json, SEG or RTSTRUCT file; "
        "FILE::A,B picks segments by name",
        **prompt,
    )
    add(
        "--background",
        type=int,
        metavar="CLASS",
        help="the class that is the surroundings, and not an object; 0 makes every class an object",
    )
    add(
        "--start",
        metavar="FILE",
        help="a rough label image to refine, or a signed distance that is negative inside",
    )
    add("--classes", type=int, metavar="K", help="find K classes, numbered by rising intensity")
    add("--mask", metavar="FILE", help="segment only inside this mask")
    add(
        "--prior",
        metavar="[CLASS:]FILE",
        help="a probability map, such as an atlas; give one for each class",
        **several,
    )


def add_reading_options(add: Any) -> None:
    add(
        "--series",
        action="append",
        default=[],
        help="the number, UID or description of a DICOM series; give it once for each DICOM image, "
        "or several times to take channels from one folder",
    )
    add("--suv", action="store_true", help="read DICOM PET as SUV by body weight")
    add(
        "--unit", help="the unit of the first image, if its file has none; SUV or Bq/mL adds the PET measures"
    )
    add("--frame", type=int, metavar="N", help="read one volume of a 4D scan, counted from 0")
    add("--channel-axis", type=int, metavar="-1", help="take the volumes of a 4D scan as channels")
    add("--spacing", type=_spacing, metavar="MM[,MM,MM]", help="the voxel size of a picture that has none")


def _add_objects(add: Any) -> None:
    add(
        "--split",
        action=BooleanOptionalAction,
        help="separate objects that touch, by their shape and intensity",
    )
    add(
        "--min-volume",
        type=float,
        metavar="V",
        help="the smallest object to list: in mL, in mm² for a 2D image, or in voxels with no spacing",
    )


def _add_naming(add: Any) -> None:
    add("--names", metavar="FILE", help="the classes' names and colours, as an ITK-SNAP label file")
    add(
        "--contrast",
        metavar="T1|T2|FLAIR",
        help="the contrast of a brain scan, which names its classes CSF, GM and WM",
    )
    add_export_option(add)


def add_export_option(add: Any, *, required: bool = False) -> None:
    help = f"also write these formats, chosen from: {', '.join(EXPORTS)}"
    add("--export", action="append", default=[], required=required, metavar="FORMAT[,...]", help=help)


def _add_method(parser: CommandParser, usual: Model | None) -> None:
    """Only the chosen method is imported, and only its settings are options."""
    name = parser.peek("--method") or (METHODS[0] if usual is None else usual.name)
    group = parser.add_argument_group(f"the method, and the settings of {name}")
    group.add_argument(
        "--method", default=name, metavar="NAME", help=f"the method, chosen from: {', '.join(METHODS)}"
    )
    group.add_argument(
        "--device",
        default="auto",
        metavar="auto|cpu|cuda",
        help="cuda solves on an NVIDIA GPU; auto is the CPU",
    )
    for each in settings_of(model_class(name)):
        if usual is not None and usual.name == name:
            each = replace(each, default=getattr(usual, each.name))
        group.add_argument(f"--{each.name.replace('_', '-')}", **_setting_option(each))


def _setting_option(setting: Setting) -> dict[str, Any]:
    default = "automatic" if setting.default is None else setting.default
    help = f"{setting.about.help} (default: {default})".replace("%", "%%")
    option = {"dest": _SETTING + setting.name, "default": setting.default, "help": help}
    if setting.kind is bool:
        return option | {"action": BooleanOptionalAction}
    return option | {"type": setting.kind, "metavar": "|".join(setting.about.choices) or "N"}


def _prior(typed: Sequence[str]) -> dict[int, str] | list[str] | None:
    parts = [text.partition(":") for text in typed]
    numbered = {int(number): path for number, _, path in parts if number.isdecimal() and path}
    if numbered and len(numbered) != len(typed):
        raise InputError("Give every --prior its own class, as in --prior 1:FILE, or give none of them one.")
    return numbered or list(typed) or None


def _parsed(kind: type[Placed], text: str) -> Placed:
    try:
        return kind.parse(text)
    except InputError as error:
        raise ArgumentTypeError(str(error).rstrip(".")) from error


def _spacing(text: str) -> float | tuple[float, ...]:
    try:
        steps = tuple(float(step) for step in text.lower().replace("×", ",").replace("x", ",").split(","))
    except ValueError as error:
        raise ArgumentTypeError(f"{text!r} is not a voxel size in mm, such as 0.5 or 4,0.5,0.5") from error
    return steps[0] if len(steps) == 1 else steps
