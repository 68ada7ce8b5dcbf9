"""Running a page's examples as a reader would: in order, in the current folder."""

import re
import shlex
from importlib import import_module
from pathlib import Path

from isofront.cli import CommandParser, main

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def examples_in(page):
    """Python blocks as strings, and isofront's commands as lists of arguments."""
    for language, code in _BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield code
        elif language in ("sh", ""):
            for command in re.split(r"\n|&&", code.replace("\\\n", "")):
                if Path(command.strip().partition(" ")[0]).name == "isofront":
                    yield shlex.split(command, comments=True)[1:]


def follow(page):
    """Run a page's examples, and return the variables that they set."""
    variables = {"__name__": "__main__"}
    for example in examples_in(page):
        if isinstance(example, str):
            exec(compile(example, str(page), "exec"), variables)
        elif example[0] == "view":  # Its window would wait for a person, so only its arguments are checked.
            parser = CommandParser("view", example[1:])
            import_module("isofront.cli.view").add_arguments(parser)
            if not all(path.exists() for path in parser.parse_intermixed_args(example[1:]).images):
                raise RuntimeError(f"In {page.name}, `isofront {shlex.join(example)}` names a missing file.")
        elif status := main(example):
            raise RuntimeError(f"In {page.name}, `isofront {shlex.join(example)}` had status {status}.")
    return variables
