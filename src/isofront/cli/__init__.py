"""The command line, one file a command.

A command's module has ``add_arguments(parser)`` and ``run(args)``, which may return an exit status. Only the
module of the command that was typed is imported, so that ``isofront --help`` is instant.
"""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from isofront import __version__
from isofront.errors import InputError

COMMANDS = {
    "segment": "Segment a scan or picture, from a click or other prompts, or by its intensities.",
    "batch": "Segment a whole study, on this machine or a Dask cluster.",
    "bias": "Correct the bias field of an MR scan or an unevenly lit picture.",
    "demo": "Outline a generated lesion from one click, and score it against the truth.",
    "compare": "Score labels against the truth: Dice, surface distances and volume error.",
    "export": "Add formats to a saved result, without segmenting again.",
    "rerun": "Repeat a saved run exactly, or name the input that has changed.",
    "view": "Open a window in which to click on objects, correct them and save them.",
    "info": "Show the series, shape, spacing, orientation and range of a file or folder.",
}

BAD_INPUT, FAILED, INTERRUPTED, BROKEN_PIPE = 2, 1, 130, 141


class CommandParser(ArgumentParser):
    """The parser of one command. `words` is what was typed after the command's name."""

    def __init__(self, command: str, words: Sequence[str], *, add_help: bool = True) -> None:
        super().__init__(
            f"isofront {command}", description=COMMANDS[command], add_help=add_help, allow_abbrev=False
        )
        self.command, self.words = command, words

    def peek(self, option: str) -> str | None:
        """The value that was typed for one option, which decides what the other options are."""
        parser = CommandParser(self.command, self.words, add_help=False)
        parser.add_argument(option, dest="value")
        value: str | None = parser.parse_known_args(self.words)[0].value
        return value

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Returns 0 when done, 2 for bad input and 1 for anything else."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] not in COMMANDS:
        _overview().parse_args(
            words[:1] or ["--help"]
        )  # Prints the help, the version or an error, and exits.
    if argv is None:  # The process is ours.
        collect_rarely()
        sys.setswitchinterval(2e-4)  # Or each short kernel waits 5 ms for a thread that is running Python.
    try:
        return _run(words[0], words[1:])
    except InputError as error:
        return _stop(f"error: {error}", BAD_INPUT)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        return BROKEN_PIPE
    except (OSError, MemoryError) as error:
        return _stop(f"error: {str(error) or 'The memory ran out.'}", FAILED)
    except KeyboardInterrupt:
        return _stop("interrupted", INTERRUPTED)


def collect_rarely() -> None:
    """Importing and compiling make millions of lasting objects, which the collector would search in vain."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def _run(name: str, words: Sequence[str]) -> int:
    command = import_module(f"isofront.cli.{name}")
    parser = CommandParser(name, words)
    command.add_arguments(parser)
    return command.run(parser.parse_intermixed_args(words)) or 0


def _overview() -> ArgumentParser:
    parser = ArgumentParser(
        prog="isofront",
        description="Segment 2D and 3D medical images with level sets. For research only.",
        epilog="Try `isofront demo`. `isofront COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"isofront {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _stop(message: str, status: int) -> int:
    print(f"isofront: {message}", file=sys.stderr)
    return status
