"""What the commands print. Results go to standard output; progress and warnings to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO


def say(text: str = "") -> None:
    _print(text, sys.stdout)


def note(text: str) -> None:
    _print(text, sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Floats get four significant figures. Columns of numbers are set to the right, and no cell is cut."""
    values = [list(row) for row in rows]
    lines = [list(headers), *([_cell(value) for value in row] for row in values)]
    for column in range(len(headers)):
        width = max(len(line[column]) for line in lines)
        is_text = any(isinstance(row[column], str) for row in values)
        for line in lines:
            line[column] = line[column].ljust(width) if is_text else line[column].rjust(width)
    say("\n".join("  ".join(line).rstrip() for line in lines))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of the stage and the share that is done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda stage, done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    stage_column = TextColumn("{task.description}", markup=False)
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), stage_column
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=1)
        yield lambda stage, done: bar.update(task, description=stage, completed=done)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return "-"
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:#.4g}".removesuffix(".")


def _print(text: str, stream: TextIO) -> None:
    # A name from a file may hold a terminal's escape codes, or letters that the stream cannot encode.
    shown = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in text)
    encoding = stream.encoding or "utf-8"
    print(shown.encode(encoding, "replace").decode(encoding), file=stream, flush=True)
