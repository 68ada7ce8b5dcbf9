"""MkDocs hooks. They add the files at the repository's root, and the page of docstrings, to the site."""

import logging
import re
import sys
from pathlib import Path

from mkdocs.structure.files import File

sys.path.insert(0, str(Path(__file__).parents[1]))  # MkDocs loads this file by its path.

import isofront
from isofront import edits, phantoms
from manual import ROOT
from manual.references import INTERNAL_MEMBERS, refreshed_pages

_ROOT_FILES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "LICENSE": "LICENSE",
    "CITATION.cff": "CITATION.cff",
}
_OTHER_RETURNED_CLASSES = (
    "isofront.cohort.outcome.Outcome",
    "isofront.measure.overlap.Agreement",
    "isofront.measure.surfaces.Mesh",
    "isofront.segmentation.MixtureFit",
    "isofront.segmentation.Step",
)


def on_pre_build(config):
    for path, text in refreshed_pages():
        if text != path.read_text("utf-8"):
            logging.getLogger("mkdocs").warning(f"{path.name} is stale. Run: python -m manual.references")


def on_files(files, config):
    for name, place in _ROOT_FILES.items():
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, place, content=text))
    files.append(File.generated(config, "docstrings.md", content=_docstrings()))
    return files


def on_page_markdown(markdown, page, config, files):
    """Links that lead up out of docs/ now stay within the site."""
    return re.sub(rf"\]\(\.\./(?={'|'.join(_ROOT_FILES)})", "](", markdown)


def _docstrings():
    lines = ["# Docstrings"]
    for module in (isofront, edits, phantoms):
        lines.append(f"## {module.__name__}")
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name.lower())):
            member = getattr(module, name)
            if module is not edits or name[0].isupper():
                lines.append(_entry(f"{member.__module__}.{name}", member))
    lines += ["## Other classes that you may be given", *(f"::: {path}" for path in _OTHER_RETURNED_CLASSES)]
    return "\n\n".join(lines)


def _entry(path, member):
    """Of the classes, only `Result` and `Image` have members that users call."""
    has_members = member in (isofront.Result, isofront.Image)
    hidden = f"!^(_|({'|'.join(INTERNAL_MEMBERS)})$)"
    option = f'filters: ["{hidden}"]' if has_members else "members: false"
    return f"::: {path}\n    options:\n      {option}"
