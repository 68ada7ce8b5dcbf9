import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from output_cases import assert_same_result, ball_result, oblique_ball, write_ball
from threshold_model import Threshold

import isofront
from isofront import InputError, Point


@pytest.fixture
def study(tmp_path):
    image, seeds = write_ball(tmp_path / "study", "image.mhd")
    result = isofront.segment(image, [seeds, Point(2, (1, 1, 1))], method=Threshold())
    return result.save(tmp_path / "study" / "out").parent


def edit_record(folder, **changes):
    path = folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("method", [Threshold(), "npmm"])
def test_corrections_are_replayed_even_across_a_reload(tmp_path, method):
    image, seeds = write_ball(tmp_path, noise=10.0)
    result = isofront.segment(image, seeds, mask=np.indices(oblique_ball()[0].shape)[0] > 0, method=method)
    for at, number in (((5, 5, 5), 2), ((24, 15, 10), 1), ((5, 5, 5), 0)):
        strokes = result.seeds.copy()
        strokes[at] = number
        result = isofront.segment(seeds=strokes, method=result.model, previous=result, **result.arguments)
        if number == 1:
            result = isofront.load_result(result.save(tmp_path / "out"))
    assert len(result.history) == 4
    repeated = isofront.rerun(result.save(tmp_path / "out", overwrite=True) / "run.json")
    assert_same_result(repeated, result)
    assert repeated.warnings == result.warnings
    assert repeated.prepared.sources["image"][0].path == image


def test_a_run_without_seeds_repeats_from_arrays(tmp_path):
    result = isofront.segment(oblique_ball(5.0)[0].data, classes=2, method=Threshold())
    assert_same_result(isofront.rerun(result.save(tmp_path)), result)


@pytest.mark.parametrize(
    ("file", "named"), [("seeds.nii.gz", "seeds .*seeds.nii.gz"), ("image.*raw", "image .*mhd")]
)
@pytest.mark.parametrize("moved", ["nothing", "study", "result"])
def test_a_changed_input_is_named(study, tmp_path, file, named, moved):
    out = study / "out"
    if moved == "study":
        study = shutil.copytree(study, tmp_path / "elsewhere")
        out = study / "out"
    elif moved == "result":
        out = out.rename(tmp_path / "elsewhere")
    assert isofront.rerun(out).warnings == ()
    with next(study.glob(file)).open("ab") as changed:
        changed.write(b"\0")
    with pytest.raises(InputError, match=f"changed since: the {named}"):
        isofront.rerun(out)


def test_the_list_of_paths_can_be_withheld(study):
    saved = isofront.load_result(study / "out")
    (study / "out" / "inputs.json").unlink()
    assert_same_result(isofront.rerun(study / "out"), saved)


def test_an_input_that_the_save_replaced_is_no_change(study):
    out = study / "out"
    seeds = [out / "strokes.nii.gz", Point(2, (40, 1, 1))]
    result = isofront.segment(study / "image.mhd", seeds, method=Threshold())
    assert_same_result(isofront.rerun(result.save(out, overwrite=True)), result)


def test_another_answer_is_told(study):
    edit_record(study / "out", settings={"margin": 3})
    assert "differ from the saved ones" in isofront.rerun(study / "out").warnings[-1]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda out: edit_record(out, format_version=3), "format version 3"),
        (lambda out: edit_record(out, box=None), "run.json cannot be read"),
        (lambda out: (out / "run.json").write_text("[]"), "not the record"),
        (lambda out: (out / "run.json").write_text("{"), "run.json cannot be read"),
        (lambda out: (out / "run.json").unlink(), "There is no .*run.json"),
        (lambda out: (out / "result.zip").unlink(), "result.zip is missing"),
        (
            lambda out: (out / "result.zip").write_bytes((out / "result.zip").read_bytes()[:999]),
            "zip cannot be read",
        ),
    ],
)
def test_a_damaged_folder_is_named(tmp_path, damage, words):
    damage(ball_result().save(tmp_path))
    with pytest.raises(InputError, match=words):
        isofront.load_result(tmp_path)


def test_a_folder_of_format_version_1_still_loads_and_repeats():
    """A generated disc, with a mask, a prior, shading and one correction. Never save it anew."""
    folder = Path(__file__).with_name("saved_v1")
    saved = isofront.load_result(folder)
    assert (saved.model, saved.styles[1].name, len(saved.history)) == (Threshold(8, 2.0), "Disc", 2)
    for name in ("labels", "partial", "uncertainty", "bias", "corrected"):
        assert np.array_equal(getattr(saved, name), isofront.load(folder / f"{name}.nii.gz").data)
    assert saved.volumes[1] == pytest.approx(np.pi * 6**2, rel=0.1)
    assert np.allclose(isofront.rerun(folder).fractions[1], saved.fractions[1], atol=1e-6)
