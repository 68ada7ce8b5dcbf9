"""``isofront demo``: one click in a generated scan, and its outline scored against the truth."""

from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from isofront.api.run import segment
from isofront.cli.console import print_table, say
from isofront.cli.options import add_output_options
from isofront.cli.running import print_ending, shown_progress
from isofront.inputs.coordinates import Point
from isofront.io import write_like
from isofront.io.limits import describe_shape
from isofront.measure.overlap import dice
from isofront.phantoms import thick_slices
from isofront.store.saving import check_folder, save_result

CLICK = Point(1, (54, 45, 11))

_FOLDER = "isofront-demo"
_INPUTS = ("image.nii.gz", "truth.nii.gz")


def add_arguments(parser: ArgumentParser) -> None:
    add_output_options(parser, help=f"the folder for the result (default: {_FOLDER}, or the next free name)")


def run(args: Namespace) -> None:
    folder = args.output or (Path(_FOLDER) if args.overwrite else _free_folder())
    check_folder(folder, overwrite=args.overwrite)
    phantom = thick_slices()
    image, lesion = phantom.image, phantom.labels == CLICK.label
    size = " × ".join(f"{step:g}" for step in image.spacing)
    voxel = ",".join(f"{index:g}" for index in CLICK.position)
    say(f"This generated MR scan has {describe_shape(image.shape)} voxels of {size} mm.")
    say(
        f"Its lesion is outlined from one click, as `isofront segment --point {CLICK.label}:{voxel}` would.\n"
    )

    def add_inputs(new: Path) -> None:
        write_like(image.data, image, new / "image")
        write_like(phantom.labels * lesion, image, new / "truth")

    with shown_progress() as progress:
        result = segment(image, CLICK, names={CLICK.label: "Lesion"}, progress=progress)
        save_result(result, folder, (), overwrite=args.overwrite, extras=add_inputs, inputs=_INPUTS)
    overlap = dice(result.labels == CLICK.label, lesion)
    found, true = result.volumes[CLICK.label], phantom.volumes[CLICK.label]
    print_table(
        ["class", "name", "Dice", "mL found", "mL true", "error %"],
        [[CLICK.label, "Lesion", overlap, found, true, 100 * (found / true - 1)]],
    )
    print_ending(result, folder)


def _free_folder() -> Path:
    names = (Path(_FOLDER if number == 1 else f"{_FOLDER}-{number}") for number in count(1))
    return next(path for path in names if not path.exists())
