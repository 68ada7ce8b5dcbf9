"""Write the tables of docs/commands.md and docs/api.md from the commands' help and the docstrings."""

import inspect
import re
from functools import cached_property
from importlib import import_module

import griffe

import isofront
from benchmarks.tables import table
from isofront import phantoms
from isofront.cli import COMMANDS, CommandParser
from manual import DOCS

# These pass between the package's own layers.
INTERNAL_MEMBERS = (
    *("prepared", "segmentation", "unedited", "earlier_prompts", "arguments", "checksums"),
    *("found_objects", "solution", "problem"),
)


def refreshed_pages():
    """Each page's path, and its text with current tables."""
    for name, tables in (("commands.md", _command_tables()), ("api.md", _api_tables())):
        text = (DOCS / name).read_text("utf-8")
        for key, content in tables.items():
            before, marker, rest = text.partition(f"<!-- {key} -->\n")
            if not marker:
                raise SystemExit(f"docs/{name} needs the lines <!-- {key} --> and <!-- end -->.")
            text = f"{before}{marker}\n{content}\n\n{rest[rest.index('<!-- end -->') :]}"
        yield DOCS / name, text


def _command_tables():
    options = {name: _options(name) for name in COMMANDS}
    options["batch"] = [row for row in options["batch"] if row not in options["segment"]]
    summaries = [(f"[`{name}`](#{name})", summary) for name, summary in COMMANDS.items()]
    return {
        "commands": table(["Command", "What it does"], summaries),
        **{name: table(["Argument", "Meaning"], rows) for name, rows in options.items()},
    }


def _options(command):
    parser = CommandParser(command, [], add_help=False)
    import_module(f"isofront.cli.{command}").add_arguments(parser)
    rows = []
    for action in parser._actions:  # argparse has no public list of them.
        value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
        usage = f"{', '.join(action.option_strings)} {value}".strip()
        meaning = action.help % {}
        rows.append((f"`{usage}`".replace("|", "` or `"), meaning))
    return rows


def _api_tables():
    return {
        "segment": table(["Argument", "Meaning"], _described(isofront.segment, "parameters")),
        "result": table(["Member", "Meaning"], _result_members()),
        "isofront": _summaries(isofront),
        "phantoms": _summaries(phantoms),
    }


def _described(owner, kind):
    sections = griffe.Docstring(inspect.getdoc(owner)).parse("numpy", warnings=False)
    (section,) = (each for each in sections if each.kind.value == kind)
    return [(f"`{each.name}`", " ".join(each.description.split())) for each in section.value]


def _result_members():
    rows = [
        (f"`{name}`" if isinstance(member, property | cached_property) else f"`{name}()`", _summary(member))
        for name, member in vars(isofront.Result).items()
        if name[0] != "_" and (isinstance(member, property | cached_property) or inspect.isfunction(member))
    ]
    rows += _described(isofront.Result, "attributes")
    return [row for row in rows if re.sub(r"\W", "", row[0]) not in INTERNAL_MEMBERS]


def _summaries(module):
    names = sorted(module.__all__, key=lambda name: (name[0].isupper(), name.lower()))
    return table(["Name", "Summary"], [(f"`{name}`", _summary(getattr(module, name))) for name in names])


def _summary(member):
    return " ".join(inspect.getdoc(member).partition("\n\n")[0].split())


if __name__ == "__main__":
    for path, text in refreshed_pages():
        path.write_text(text, "utf-8")
