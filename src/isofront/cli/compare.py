"""``isofront compare``: labels against the truth."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from isofront.api.comparison import compare_on_grid
from isofront.api.result import load_result
from isofront.cli.console import print_table
from isofront.io.folder import RECORD
from isofront.measure.volumes import volume_unit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("labels", metavar="LABELS", help="a label image, or the folder of a result")
    parser.add_argument(
        "truth", metavar="TRUTH", help="a label image, result, .seg.nrrd, SEG or RTSTRUCT file, on any grid"
    )


def run(args: Namespace) -> None:
    labels, truth = (
        load_result(path) if Path(path, RECORD).is_file() else path for path in (args.labels, args.truth)
    )
    scores, found = compare_on_grid(labels, truth)
    length, unit = "mm" if found.calibrated else "voxels", volume_unit(found)
    distances = [f"{name} ({length})" for name in ("mean distance", "HD95", "Hausdorff")]
    rows = [
        [
            *(number, each.dice, each.mean_distance, each.hausdorff95, each.hausdorff),
            *(each.volume, each.true_volume, 100 * each.volume_error),
        ]
        for number, each in scores.items()
    ]
    print_table(["class", "Dice", *distances, f"volume ({unit})", f"true ({unit})", "error (%)"], rows)
