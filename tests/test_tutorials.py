"""The tutorials of release 0.2.0 still work. Their copies in tutorials_0_2_0/ must stay unchanged."""

from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot

import isofront
from manual import examples

TUTORIALS = Path(__file__).parent / "tutorials_0_2_0"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield lambda page: examples.follow(TUTORIALS / page)
    pyplot.close("all")


def test_outlining_a_tumour(follow):
    names = follow("tumour.md")
    phantom, second = names["phantom"], names["second"]
    assert np.all(phantom.labels[names["strokes"] == 1] == 1)
    for result in (names["first"], second):
        assert result.volumes[1] == pytest.approx(phantom.volumes[1], rel=0.05)
    assert np.array_equal(isofront.load_result("checked").fractions[1], second.fractions[1])
    assert list(Path("tumour").glob("*.stl"))


def test_measuring_pet_lesions(follow):
    names = follow("pet.md")
    assert len(names["result"].objects) == 9
    assert names["result"].volumes[1] == pytest.approx(names["phantom"].volumes[1], rel=0.1)
    (lesion,) = isofront.load_result("one-lesion").objects
    assert lesion["volume_ml"] == pytest.approx(4 / 3 * np.pi * 2**3, rel=0.1)
    assert lesion["suv_peak"] == pytest.approx(12, rel=0.1)


def test_getting_a_brains_fractions(follow):
    names = follow("brain.md")
    result, phantom = names["result"], names["phantom"]
    assert [style.name for style in result.styles.values()] == ["CSF", "GM", "WM"]
    assert result.volumes == pytest.approx(phantom.volumes, rel=0.05)
    assert np.array_equal(isofront.load("brain/fraction-2.nii.gz").data, result.fractions[2])
    assert list(Path("brain").glob("*_pve_1.nii.gz"))
