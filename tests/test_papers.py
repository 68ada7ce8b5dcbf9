"""The papers' results on our stand-ins, and the command that writes them into the docs."""

import subprocess
import sys
from pathlib import Path

import pytest

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice


@pytest.mark.parametrize(
    ("make", "least"),
    [(phantoms.thorax, {1: 0.907, 2: 0.859, 3: 0.737, 4: 0.555}), (phantoms.pelvis, {2: 0.85})],
    ids=["thorax", "pelvis"],
)
def test_the_default_method_reaches_the_paper_s_dice(make, least):
    phantom = make()
    labels = isofront.segment(phantom.image, phantom.seeds, mask=phantom.mask).labels
    for number, wanted in least.items():
        assert dice(labels == number, phantom.labels == number) >= wanted


def test_the_command_replaces_only_its_own_table(tmp_path):
    page, other = tmp_path / "papers.md", "<!-- strip -->\nkept\n<!-- end -->\n"
    page.write_text(f"<!-- phase -->\nold\n<!-- end -->\n{other}")
    command = [sys.executable, "-m", "benchmarks.papers", "phase", "--docs", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    text = page.read_text("utf-8")
    assert text.startswith("<!-- phase -->\n\n| Ridge depth")
    assert text.endswith(f" |\n\n<!-- end -->\n{other}")
    assert (tmp_path / "images" / "papers" / "phase.png").stat().st_size > 0
