"""Showing a run: its progress, then its volumes and warnings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isofront.api.result import Result
from isofront.api.solving import Progress
from isofront.cli.compiling import compiling_ahead
from isofront.cli.console import print_table, progress_bar, say, warn
from isofront.store.saving import REPORT


@contextmanager
def shown_progress() -> Iterator[Progress]:
    with progress_bar() as show, compiling_ahead():
        yield lambda step: show(step.stage, step.done)


def print_volumes(result: Result) -> None:
    unit = result.volume_unit
    rows = [
        [number, style.name, result.volumes[number], result.label_volumes[number]]
        for number, style in result.styles.items()
    ]
    print_table(["class", "name", f"{unit} by fractions", f"{unit} by labels"], rows)


def print_ending(result: Result, folder: Path) -> None:
    say(f"\n{result.stop_reason}\nSaved. Open {folder / REPORT} to check the result.")
    warn(result.warnings)
