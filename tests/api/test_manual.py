"""The reference pages stay true to the code."""

import json
import re
from inspect import signature
from pathlib import Path

import pytest
from output_cases import ball_result

import isofront
from isofront.cli import main
from isofront.store.exports import EXPORTS

DOCS = Path(__file__).parents[2] / "docs"


def quoted_in(*pages):
    text = " ".join((DOCS / page).read_text("utf-8") for page in pages)
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`\n]+)`", text))))


@pytest.mark.parametrize("page", ["api.md", "prompts.md"])
def test_the_examples_run(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["result"].foreground[0] == 1
    assert page == "api.md" or len(names["corrected"].history) == 2


def test_every_argument_export_and_key_is_described(tmp_path):
    assert set(signature(isofront.segment).parameters) <= quoted_in("api.md")
    record = json.loads((ball_result().save(tmp_path) / "run.json").read_text())
    assert {*record, *EXPORTS} <= quoted_in("outputs.md")


def test_every_option_is_described(capsys):
    with pytest.raises(SystemExit):
        main(["batch", "--help"])
    usage = capsys.readouterr().out.partition("--device")[0]
    assert set(re.findall(r"--[\w-]+", usage)) <= quoted_in("commands.md", "batch.md")
