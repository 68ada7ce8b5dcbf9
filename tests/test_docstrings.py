"""Every public name is documented, and the examples in the docstrings give what they show."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import isofront
from isofront import edits, phantoms

SOURCE = Path(isofront.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8") and SOURCE / "viewer" not in path.parents
]
PUBLIC = [
    *(getattr(module, name) for module in (isofront, phantoms) for name in module.__all__),
    *edits.Edit.__subclasses__(),
]
# Users are handed these, and do not make them. `segment_steps` refers to `segment` for its arguments.
WITHOUT_PARAMETERS = (isofront.InputError, isofront.Result, isofront.segment_steps)
WITHOUT_EXAMPLE = (isofront.BiasCorrection, isofront.Study, phantoms.Phantom)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda each: each.__name__)
def test_a_public_name_describes_its_parameters_and_has_an_example(public):
    text = inspect.cleandoc(public.__doc__)
    described = {
        word
        for line in re.findall(r"^\**(\w+(?:, \w+)*)(?: : .*)?$", text, re.M)
        for word in line.split(", ")
    }
    assert public in WITHOUT_PARAMETERS or set(inspect.signature(public).parameters) <= described
    assert public in WITHOUT_EXAMPLE or "Examples\n--------\n" in text
    assert inspect.isclass(public) or "Returns\n-------\n" in text


@pytest.mark.parametrize("name", MODULES)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = doctest.testmod(
        import_module(name), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    assert not outcome.failed
