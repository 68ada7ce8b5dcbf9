"""Every example in the README and the manual runs, and the guides give what they say."""

import json
import re
import shutil
from contextlib import nullcontext
from pathlib import Path

import distributed
import numpy as np
import pytest
from manual_samples import write_samples
from matplotlib import pyplot
from output_cases import LOOPBACK, ball_result
from simulated_cupy import simulated_cupy

import isofront
from isofront.cohort import cluster
from isofront.store.exports import EXPORTS
from manual import DOCS, ROOT
from manual.examples import examples_in, follow

PAGES = [page for page in (ROOT / "README.md", *sorted(DOCS.glob("*.md"))) if any(examples_in(page))]

pytestmark = pytest.mark.xdist_group("manual")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture(scope="module")
def client():
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **LOOPBACK) as client:
        yield client


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, client):
    """The batches share one worker thread, because starting processes would take most of the time."""
    monkeypatch.setattr(cluster, "local_client", lambda workers, memory: nullcontext(client))
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, samples, tmp_path):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    with simulated_cupy() if page.name == "gpu.md" else nullcontext():
        variables = follow(page)
    results = [each for each in variables.values() if isinstance(each, isofront.Result)]
    results += [isofront.load_result(record) for record in tmp_path.rglob("run.json")]
    assert all(result.objects for result in results)


def test_every_guide_has_a_test():
    assert all(f"test_the_{page.stem}_guide" in globals() for page in DOCS.glob("guides/*.md"))


def test_the_lesion_guide():
    found = follow(DOCS / "guides/lesion.md")
    for folder in ("lesion", "from-box", "from-diameter", "corrected"):
        assert isofront.compare(isofront.load_result(folder), found["phantom"].labels)[1].dice > 0.9
    assert {"labels.seg.nrrd", "surface-1.stl"} <= {path.name for path in Path("corrected").iterdir()}


def test_the_ct_guide():
    found = follow(DOCS / "guides/ct.md")
    scores = isofront.compare(found["result"], found["phantom"].labels)
    assert min(scores[1].dice, scores[2].dice) > 0.85
    assert isofront.load_result("with-margin").volumes[1] > 1.3 * found["result"].volumes[1]


def test_the_pet_guide():
    lesions = follow(DOCS / "guides/pet.md")["result"].objects + isofront.load_result("one-lesion").objects
    spheres = [np.pi / 6 * diameter**3 for diameter in (4, 2.5, 1.5, 4)]
    assert [row["volume_ml"] for row in lesions] == pytest.approx(spheres, rel=0.15)
    assert lesions[-1]["suv_peak"] == pytest.approx(12, rel=0.1)


def test_the_brain_guide():
    found = follow(DOCS / "guides/brain.md")
    assert found["result"].volumes == pytest.approx(found["phantom"].volumes, rel=0.05)
    assert Path("brain/corrected.nii.gz").exists()


def test_the_nuclei_guide():
    found = follow(DOCS / "guides/nuclei.md")
    assert len(found["areas"]) == len(found["eccentricities"]) == 45


def test_the_study_guide():
    lesions = follow(DOCS / "guides/study.md")["lesions"]
    assert {row["name"]: row["outlier"] for row in lesions} == {
        f"p{n}": str(int(n == 6)) for n in range(1, 7)
    }


def test_every_export_and_every_key_of_the_record_is_described(tmp_path):
    quoted = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / "outputs.md").read_text("utf-8")))
    record = json.loads((ball_result().save(tmp_path) / "run.json").read_text())
    assert {*record, *EXPORTS} <= set(re.findall(r"[\w-]+", quoted))


@pytest.mark.parametrize("name", ["pyproject.toml", "CITATION.cff"])
def test_the_version_is_the_same_everywhere(name):
    assert (
        re.search(r'^version(?: =|:) "?([\d.]+)', (ROOT / name).read_text("utf-8"), re.M)[1]
        == isofront.__version__
    )
