"""``isofront demo``: a generated thick-slice scan, segmented and scored against its truth."""

from argparse import ArgumentParser, Namespace
from itertools import count
from pathlib import Path

from isofront.api.result import Result
from isofront.api.run import segment
from isofront.cli.console import print_table, say
from isofront.cli.options import add_output_options
from isofront.cli.running import print_ending, shown_progress
from isofront.io import write_like
from isofront.io.limits import describe_shape
from isofront.measure.overlap import dice
from isofront.phantoms import Phantom, thick_slices
from isofront.store.saving import check_folder, save_result

_FOLDER = "isofront-demo"
_INPUTS = ("image.nii.gz", "truth.nii.gz")


def add_arguments(parser: ArgumentParser) -> None:
    add_output_options(parser, help=f"the folder for the result (default: {_FOLDER}, or the next free name)")


def run(args: Namespace) -> None:
    folder = args.output or (Path(_FOLDER) if args.overwrite else _free_folder())
    check_folder(folder, overwrite=args.overwrite)
    phantom = thick_slices()
    image = phantom.image
    size = " × ".join(f"{step:g}" for step in image.spacing)
    say(f"A generated scan of {describe_shape(image.shape)} voxels of {size} mm, with strokes on two slices.")

    def add_inputs(new: Path) -> None:
        write_like(image.data, image, new / "image")
        write_like(phantom.labels, image, new / "truth")

    with shown_progress() as progress:
        result = segment(image, phantom.seeds, names=phantom.names, progress=progress)
        save_result(result, folder, (), overwrite=args.overwrite, extras=add_inputs, inputs=_INPUTS)
    say()
    print_table(["class", "name", "Dice", "mL found", "mL true", "error %"], _scores(result, phantom))
    print_ending(result, folder)


def _scores(result: Result, phantom: Phantom) -> list[list[object]]:
    return [
        [
            number,
            phantom.names[number],
            dice(result.labels == number, phantom.labels == number),
            result.volumes[number],
            true,
            f"{100 * (result.volumes[number] / true - 1):+.1f}".rjust(7),
        ]
        for number, true in phantom.volumes.items()
    ]


def _free_folder() -> Path:
    names = (Path(_FOLDER if number == 1 else f"{_FOLDER}-{number}") for number in count(1))
    return next(path for path in names if not path.exists())
