import hashlib
import json
import tracemalloc
from dataclasses import fields, replace

import dicom_files
import nibabel as nib
import numpy as np
import PIL.Image
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from output_cases import (
    AFFINE,
    BALL_ML,
    CENTRE,
    assert_same_result,
    ball_result,
    contents,
    oblique_ball,
    read_rows,
    write_ball,
)
from threshold_model import Threshold

import isofront
from isofront import InputError
from isofront.io.packed import read_arrays
from isofront.phantoms import ball


def test_the_folder_holds_the_result(tmp_path):
    image, seeds = write_ball(tmp_path)
    result = isofront.segment(image, seeds, method=Threshold(margin=14, shading=2))
    out = result.save(tmp_path / "a" / "out")
    images = {"fraction-1": result.fractions[1], "fraction-2": result.fractions[2], "strokes": result.seeds}
    images |= {
        name: getattr(result, name) for name in ("labels", "partial", "uncertainty", "bias", "corrected")
    }
    others = {
        "volumes.csv",
        "objects.csv",
        "run.json",
        "report.html",
        "result.zip",
        "inputs.json",
        "files.json",
    }
    assert contents(out).keys() == {f"{name}.nii.gz" for name in [*images, "object-labels"]} | others
    for name, array in images.items():
        stored = nib.load(out / f"{name}.nii.gz")
        assert np.array_equal(stored.dataobj, array)
        assert np.allclose(stored.affine, AFFINE, atol=1e-4)
    volumes, (lesion,) = read_rows(out / "volumes.csv"), read_rows(out / "objects.csv")
    assert float(volumes[0]["volume_ml"]) == float(lesion["volume_ml"]) == pytest.approx(BALL_ML, rel=0.005)
    assert float(volumes[0]["volume_ml_by_labels"]) == pytest.approx(result.label_volumes[1])
    assert [float(lesion[f"centre_{axis}_mm"]) for axis in "xyz"] == pytest.approx(CENTRE, abs=0.05)
    record = json.loads((out / "run.json").read_text())
    assert (record["format_version"], record["settings"]) == (2, {"margin": 14, "shading": 2})
    assert record["inputs"][0]["sha256"] == hashlib.sha256(image.read_bytes()).hexdigest()


def test_a_small_object_is_saved_without_a_map_of_the_whole_field(tmp_path):
    phantom = ball((1, 1, 1), (32, 32, 32), noise=0)
    image = np.pad(phantom.image.data.astype(np.uint8), 112, mode="edge")
    result = isofront.segment(image, np.pad(phantom.seeds, 112), method=Threshold(margin=4))
    ball_result().save(tmp_path / "imports")
    tracemalloc.start()
    result.save(tmp_path / "out")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < result.fractions[2].nbytes
    assert np.array_equal(nib.load(tmp_path / "out/fraction-2.nii.gz").dataobj, result.fractions[2])


def test_a_picture_gets_pictures_and_no_millilitres(tmp_path):
    phantom = ball((1, 1), (40, 50), noise=0)
    PIL.Image.fromarray(np.dstack([phantom.image.data.astype(np.uint8)] * 2 + [phantom.seeds])).save(
        tmp_path / "a.png"
    )
    result = isofront.segment(tmp_path / "a.png", phantom.seeds, method=Threshold(shading=2))
    out = result.save(tmp_path / "out")
    assert np.array_equal(PIL.Image.open(out / "labels.png"), result.labels)
    with PIL.Image.open(out / "fraction-1.tif") as fraction:
        assert np.array_equal(fraction, result.fractions[1])
    assert "area_pixels" in read_rows(out / "volumes.csv")[0]
    assert float(read_rows(out / "objects.csv")[0]["centre_j"]) == pytest.approx(24.5, abs=0.05)
    assert contents(isofront.load_result(out).save(tmp_path / "again")).keys() == contents(out).keys()


@pytest.mark.parametrize("from_files", [True, False])
def test_a_loaded_result_is_whole_without_its_inputs(tmp_path, from_files):
    image, seeds = write_ball(tmp_path) if from_files else oblique_ball()
    data = oblique_ball()[0].data
    options = {
        "mask": np.indices(data.shape)[0] > 1,
        "prior": {1: data / 400},
        "names": {1: "Tümör"},
        "unit": "SUV",
    }
    result = isofront.segment([image, data], seeds, method=Threshold(margin=14, shading=2), **options)
    result.save(tmp_path / "out")
    for path in tmp_path.glob("*.gz"):
        path.unlink()
    loaded = isofront.load_result(tmp_path / "out")
    assert_same_result(loaded, result)
    for name in ("seeds", "mask", "uncertainty", "bias", "corrected"):
        assert np.array_equal(getattr(loaded, name), getattr(result, name))
    for name in ("model", "styles", "warnings", "converged", "stop_reason", "objects"):
        assert getattr(loaded, name) == getattr(result, name)
    for each in fields(result.mixture):
        assert np.array_equal(getattr(loaded.mixture, each.name), getattr(result.mixture, each.name))
    assert np.array_equal(loaded.level_sets[1], result.level_sets[1])
    again, first = contents(loaded.save(tmp_path / "again")), contents(tmp_path / "out")
    assert {name for name in first if first[name] != again[name]} <= {"inputs.json", "files.json"}


def test_results_are_replaced_only_when_asked_and_other_files_never(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    ball_result(method=Threshold(shading=2)).save(tmp_path, export="stl")
    (tmp_path / "fraction-9.nii.gz").write_text("also mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        ball_result().save(tmp_path)
    assert contents(tmp_path) == before
    ball_result().save(tmp_path, overwrite=True)
    assert before.keys() - contents(tmp_path).keys() == {"bias.nii.gz", "corrected.nii.gz", "surface-1.stl"}


@pytest.mark.parametrize("name", ["labels.nii.gz", "strokes.nii.gz", "run.json", "files.json"])
def test_a_file_in_the_way_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} is in the way"):
        ball_result().save(tmp_path, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_fault_while_writing_leaves_things_as_they_were(tmp_path, monkeypatch, fault):
    def fail(array, reference, path):
        path.write_text("half")
        raise fault

    before = contents(ball_result().save(tmp_path / "old"))
    monkeypatch.setattr("isofront.store.saving.write_like", fail)
    for name in ("old", "new"):
        with pytest.raises(type(fault)):
            ball_result(names={1: "Other"}).save(tmp_path / name, overwrite=True)
    assert contents(tmp_path / "old") == before
    assert len(list(tmp_path.rglob("*"))) == len(before) + 2  # With the folder and its lock.


def test_names_stay_text(tmp_path):
    names = {1: "=1+1", 2: '<script>alert("é"),../a/b\n</script>'}
    out = ball_result(names=names).save(tmp_path / "<b>, é", export=["bids", "stl", "itksnap", "slicer"])
    assert [row["name"] for row in read_rows(out / "volumes.csv")] == ["'=1+1", names[2].replace("\n", " ")]
    assert read_rows(out / "objects.csv")[0]["name"] == "'=1+1"
    assert "<script>alert" not in (out / "report.html").read_text("utf-8")
    assert all(path.parent == out for path in tmp_path.rglob("*.*"))
    assert {k: style.name for k, style in isofront.load_result(out).styles.items()} == names


def test_only_dicom_exports_and_the_list_of_paths_can_name_the_patient(tmp_path):
    image, seeds = oblique_ball()
    folder = tmp_path / f"Secret_{dicom_files.PATIENT_ID}"
    dicom_files.save(
        dicom_files.slices(image.data.astype(np.int16), np.diag([*image.spacing, 1])), folder, "Secret"
    )
    result = isofront.segment(folder, seeds, method=Threshold())
    out = result.save(tmp_path / "out", export="slicer,fast,bids,stl,dicom-seg,rtstruct")
    telling = {
        name for name, data in contents(out).items() if b"Secret" in data + name.encode() or b"4711-X" in data
    }
    assert telling == {"seg.dcm", "rtstruct.dcm", "inputs.json"}
    assert b"Secret" not in b"".join(array.tobytes() for array in read_arrays(out / "result.zip").values())
    assert "Secret" not in repr(result) + result._repr_html_()


def test_a_class_with_no_voxels_saves(tmp_path):
    result = ball_result()
    empty = np.stack([np.zeros_like(result.fractions[1]), np.ones_like(result.fractions[1])])
    result = replace(result, segmentation=replace(result.segmentation, fractions=empty, fronts=0.5 - empty))
    out = result.save(tmp_path, export="stl,slicer,contours")
    assert read_rows(out / "objects.csv") == read_rows(out / "contours.csv") == []
    assert not list(out.glob("*.stl"))


@settings(derandomize=True, deadline=None, max_examples=20, database=None)
@given(arrays(np.int16, array_shapes(min_dims=2, max_dims=3, min_side=2, max_side=6)), st.booleans())
def test_whatever_can_be_segmented_can_be_saved_and_repeated(tmp_path_factory, data, from_seeds):
    seeds = np.zeros(data.shape, np.uint8)
    data.flat[:2], seeds.flat[0] = (0, 9), 3
    result = isofront.segment(data.astype(np.float32), **({"seeds": seeds} if from_seeds else {"classes": 2}))
    export = "slicer,itksnap,contours,fast,bids" + ",stl" * (data.ndim == 3)
    assert_same_result(isofront.rerun(result.save(tmp_path_factory.mktemp("any"), export=export)), result)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_bias_field_written_by_planes_equals_the_whole_one(tmp_path, channels):
    phantom, rng = ball((1, 1, 1)), np.random.default_rng(0)
    mask = np.zeros(phantom.image.shape, bool)
    mask[2:-3, 4:-1, 3:-5] = True
    result = isofront.segment([phantom.image] * channels, classes=2, mask=mask, method="chan-vese")
    bias = rng.uniform(0.5, 2, (channels, *result.segmentation.fractions.shape[1:])).astype(np.float32)
    found = replace(result.segmentation, bias=bias, bias_zeros=(-7.0, 3.0)[:channels])
    result = replace(result, segmentation=found)
    result.save(tmp_path)
    for name in ("bias", "corrected"):
        assert np.array_equal(nib.load(tmp_path / f"{name}.nii.gz").dataobj, getattr(result, name))


def test_a_large_result_is_saved_in_turns_to_the_same_bytes(tmp_path, monkeypatch):
    result = isofront.segment(ball((1, 1, 1)).image, classes=2)
    result.save(tmp_path / "together")
    monkeypatch.setattr("isofront.store.saving._VOXELS_SIDE_BY_SIDE", 0)
    replace(result).save(tmp_path / "in-turns")
    together, in_turns = ((tmp_path / name / "files.json").read_text() for name in ("together", "in-turns"))
    assert "object-labels" in together
    assert in_turns == together
