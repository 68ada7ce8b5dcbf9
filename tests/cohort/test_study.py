"""What a batch finds, redoes and writes. The workers are threads here; test_cluster.py has processes."""

import json
import re
import shutil
from dataclasses import replace

import dicom_files
import numpy as np
import pytest
from output_cases import LOOPBACK, assert_same_result, oblique_ball, read_rows, small_disc, write_discs
from threshold_model import Threshold

import isofront
from isofront import ClassStyle, InputError
from isofront.cohort.numbering import agreed_numbering
from isofront.cohort.outcome import Facts, Numbering
from isofront.io import save_image
from isofront.io.export.itksnap import write_label_file
from isofront.io.folder import rewrite

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **LOOPBACK) as client:
        yield client


@pytest.fixture
def run(client, tmp_path):
    def batch(study="in", **options):
        return isofront.batch(
            tmp_path / study, tmp_path / "out", client=client, **{"method": Threshold(), **options}
        )

    return batch


def redone(study):
    return sorted(case.name for case in study.cases if not case.reused)


def names(cases):
    return sorted(case.name for case in cases)


def test_a_corrupt_file_fails_and_an_inverted_scan_heads_the_index(run, tmp_path):
    write_discs(tmp_path / "in", 200)
    (tmp_path / "in" / "050.nii").write_bytes(b"damaged")
    image = isofront.load(tmp_path / "in" / "120.nii")
    save_image(replace(image, data=300 - image.data), tmp_path / "in" / "120.nii")
    study = run(seeds="{name}_seeds.nii")
    assert (len(study.cases), names(study.failures)) == (199, ["050"])
    (failure,) = read_rows(tmp_path / "out" / "failures.csv")
    assert re.search("050.nii cannot be read", failure["cause"])
    page = study.index.read_text("utf-8")
    assert re.findall("<h3>(.*?)</h3>", page)[0] == "120"
    assert page.count("inverted") == 1
    assert all(
        (tmp_path / "out" / link).is_file() for link in re.findall(r'(?:src|href)="(\w+[/.].*?)"', page)
    )
    rows = read_rows(tmp_path / "out" / "volumes.csv")
    assert len(rows) == 2 * 199
    assert {row["name"] for row in rows if row["outlier"] == "1"} == {"120"}
    assert float(rows[0]["area_mm2"]) == pytest.approx(
        isofront.load_result(tmp_path / "out" / "000").volumes[1]
    )


def test_outliers_come_before_warnings_and_those_before_the_rest(run, tmp_path):
    write_discs(tmp_path / "in", 7)
    save_image(small_disc(radius=3).image, tmp_path / "in" / "003.nii")
    holed = small_disc().image
    holed.data[0, 0] = np.nan
    save_image(holed, tmp_path / "in" / "005.nii")
    first, second, *rest = run(seeds="{name}_seeds.nii").cases
    assert (first.name, second.name) == ("003", "005")
    assert "median" in first.oddities[0]
    assert not any(case.oddities for case in (second, *rest))


def test_only_what_is_missing_or_changed_is_done_again(run, tmp_path):
    folder, seeds = write_discs(tmp_path / "in", 6), "{name}_seeds.nii"
    save_image(small_disc().image, folder / "005.mhd")
    (folder / "005.nii").unlink()
    first = run(seeds=seeds)
    table = (tmp_path / "out" / "volumes.csv").read_text()
    assert redone(run(shutil.copytree(folder, tmp_path / "copy"), seeds=seeds)) == []
    assert (tmp_path / "out" / "volumes.csv").read_text() == table
    shutil.copy(folder / "001.nii", folder / "000.nii")
    strokes = isofront.load(folder / "001_seeds.nii")
    strokes.data[0, 0] = 2
    save_image(strokes, folder / "001_seeds.nii")
    (tmp_path / "out" / "002" / "labels.nii.gz").unlink()
    rewrite(tmp_path / "out" / "003", "case.json", lambda _: "{")
    with next(folder.glob("005.*raw")).open("ab") as voxels:
        voxels.write(b"\0")
    assert redone(run(seeds=seeds)) == ["000", "001", "002", "003", "005"]
    assert redone(run(seeds=seeds, export="contours")) == []
    assert (tmp_path / "out" / "004" / "contours.csv").exists()
    for change in ({"method": Threshold(margin=9)}, {"split": True}, {"split": True, "overwrite": True}):
        assert redone(run(seeds=seeds, **change)) == names(first.cases)


def test_a_result_that_was_mended_by_hand_is_kept(run, tmp_path):
    folder = write_discs(tmp_path / "in", 3)
    run(classes=2)
    mended = isofront.segment(folder / "000.nii", folder / "000_seeds.nii", method=Threshold())
    for name in ("000", "001"):
        mended.save(tmp_path / "out" / name, overwrite=True)
    study = run(pattern="00?.nii", classes=2)
    assert {case.name: case.volumes for case in study.cases}["000"] == mended.volumes
    assert "another image" in study.failures[0].error
    assert_same_result(isofront.load_result(tmp_path / "out" / "001"), mended)
    assert redone(run(pattern="00?.nii", classes=2, overwrite=True)) == ["000", "001", "002"]


def test_a_table_with_its_own_seeds_and_awkward_names(run, tmp_path):
    write_discs(tmp_path / "in", 2)
    lines = [
        "name;image;seeds",
        "=1+1;000.nii;000_seeds.nii",
        "<b>é, #1;001.nii;",
        "gone;2.nii;000_seeds.nii",
    ]
    (tmp_path / "in" / "table.csv").write_text("\n".join(lines), "utf-8")
    study = run("in/table.csv", seeds=tmp_path / "in" / "001_seeds.nii")
    assert names(study.failures) == ["gone"]
    assert [row["name"] for row in read_rows(tmp_path / "out" / "volumes.csv")][::2] == ["'=1+1", "<b>é, #1"]
    page = study.index.read_text("utf-8")
    assert "<b>" not in page
    assert 'href="%3Cb%3E%C3%A9%2C%20%231/report.html"' in page


def test_dicom_folders_with_masks_among_them(run, tmp_path):
    image = small_disc().image
    for name in ("a", "b[1]", "c"):
        dicom_files.save(
            dicom_files.slices(image.data[..., None].astype(np.int16), image.affine), tmp_path / "in" / name
        )
    for folder, name in (("masks", "a_1"), ("masks", "b[1]_2"), ("truth", "a")):
        (tmp_path / "in" / folder).mkdir(exist_ok=True)
        save_image(replace(image, data=image.data > 0), tmp_path / "in" / folder / f"{name}.nii")
    study = run(classes=2, mask="masks/{name}_*.nii")
    assert names(study.cases) == ["a", "b[1]"]
    assert [(case.name, "masks/c_*.nii" in case.error) for case in study.failures] == [("c", True)]
    assert "truth" in study.warnings[0]


def test_a_folder_for_each_case_and_the_output_among_them(run, tmp_path):
    for name in ("p1", "p2"):
        write_discs(tmp_path / name, 1)
    for _ in range(2):
        study = run(".", pattern="**/000.nii*", seeds="{folder}/000_seeds.nii")
        assert (names(study.cases), study.failures) == (["p1", "p2"], ())


def test_results_can_go_beside_their_inputs(run, tmp_path):
    image = small_disc().image
    dicom_files.save(
        dicom_files.slices(image.data[..., None].astype(np.int16), image.affine), tmp_path / "out" / "a"
    )
    save_image(image, tmp_path / "out" / "b.nii")
    first, second = (run("out", classes=2) for _ in range(2))
    assert redone(first) == names(second.cases) == ["a", "b"]
    assert (redone(second), second.failures) == ([], ())


def test_bids_in_gives_derivatives_out(run, tmp_path):
    files = ["sub-01/anat/sub-01_T1w", "sub-01/anat/sub-01_T2w", "sub-02/ses-a/anat/sub-02_ses-a_run-1_T1w"]
    for file in files:
        (tmp_path / "in" / file).parent.mkdir(parents=True, exist_ok=True)
        save_image(small_disc().image, tmp_path / "in" / f"{file}.nii.gz")
    (tmp_path / "in" / "dataset_description.json").write_text("{}")
    run(classes=4)
    assert names(run(classes=3).cases) == ["sub-01", "sub-02_ses-a_run-1"]
    out = tmp_path / "out"
    endings = ["dseg.nii.gz", "dseg.tsv", *(f"label-{name}_probseg.nii.gz" for name in ("CSF", "GM", "WM"))]
    endings += [ending.replace("nii.gz", "json") for ending in endings]
    assert {path.name for path in (out / "sub-02/ses-a/anat").iterdir()} == {
        f"sub-02_ses-a_run-1_{ending}" for ending in endings
    }
    assert json.loads((out / "dataset_description.json").read_text())["DatasetType"] == "derivative"
    (out / "sub-01/anat/sub-01_dseg.tsv").unlink()
    assert redone(run(classes=3)) == []
    assert (out / "sub-01/anat/sub-01_dseg.tsv").exists()
    mask = np.indices((24, 24))[0] > 3
    mended = isofront.segment(
        tmp_path / "in" / f"{files[0]}.nii.gz", classes=3, mask=mask, method=Threshold()
    )
    mended.save(out / "cases" / "sub-01", overwrite=True)
    run(classes=3)
    assert np.array_equal(isofront.load(out / "sub-01/anat/sub-01_dseg.nii.gz").data > 0, mask)
    shutil.rmtree(out)
    assert [row["name"] for row in run(classes=3, contrast="T2").cases[0].rows] == ["WM", "GM", "CSF"]


def test_a_name_gets_the_same_number_in_every_case(run, tmp_path):
    folder = write_discs(tmp_path / "in", 3)
    for name in ("000", "002"):
        write_label_file(folder / f"{name}_seeds.txt", {1: ClassStyle("Lesion"), 2: ClassStyle("Ground")})
    write_label_file(folder / "001_seeds.txt", {2: ClassStyle("lesion"), 1: ClassStyle("Ground")})
    strokes = isofront.load(folder / "001_seeds.nii")
    save_image(replace(strokes, data=np.uint8([0, 2, 1])[strokes.data]), folder / "001_seeds.nii")
    assert all(case.volumes[1] < case.volumes[2] for case in run(seeds="{name}_seeds.nii").cases)
    assert isofront.rerun(tmp_path / "out" / "001").styles[1].name == "lesion"
    assert redone(run(seeds="{name}_seeds.nii")) == []


def test_every_case_takes_the_commonest_count_of_classes(run, tmp_path):
    folder = write_discs(tmp_path / "in", 3)
    image = small_disc().image
    image.data[:4] += 300
    save_image(image, folder / "001.nii")
    assert len(isofront.segment(folder / "001.nii").classes) == 3
    assert [list(case.volumes) for case in run(pattern="00?.nii", method="npmm").cases] == [[1, 2]] * 3
    assert redone(run(pattern="00?.nii", method="npmm")) == []


def test_synonyms_keep_their_number_and_a_displaced_class_gets_a_free_one():
    usual, synonym = Facts("", None, ((1, "gtv"), (2, "fat"))), Facts("", None, ((1, "tumour"), (2, "fat")))
    shifted = Facts("", None, ((1, "fat"), (2, "")))
    assert agreed_numbering([usual, synonym, shifted]) == [Numbering()] * 2 + [
        Numbering(None, ((1, 2), (2, 1)))
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"study": "nowhere"}, "no table or folder"),
        ({"study": "in/000.nii"}, "not a CSV table"),
        ({"study": "in/mixed.csv"}, "has none"),
        ({"pattern": "*.png"}, r"no \*.png"),
        ({"mask": "{case}.nii"}, "may have {name}"),
        ({"mask": "none.nii"}, "no file none.nii"),
        ({"mask": np.ones((24, 24))}, "path or a pattern"),
        ({"smoothness": 2}, "no option"),
        ({"classes": 1}, "number of classes"),
        ({"threads": 0}, "from 1"),
        ({"workers": 2}, "its own workers"),
    ],
)
def test_faults_of_the_whole_study_are_refused_before_any_work(run, tmp_path, options, words):
    write_discs(tmp_path / "in", 2)
    (tmp_path / "in" / "mixed.csv").write_text("image,seeds\n000.nii,000_seeds.nii\n001.nii,")
    with pytest.raises(InputError, match=words):
        run(**options)
    assert not (tmp_path / "out").exists()


def edit(path):
    image = isofront.load(path)
    return save_image(replace(image, data=image.data[::-1] * 2), path).read_bytes()


def test_an_edited_file_is_not_replaced_unasked(run, tmp_path):
    write_discs(tmp_path / "in", 2)
    options, labels = {"seeds": "{name}_seeds.nii"}, tmp_path / "out" / "000" / "labels.nii.gz"
    run(**options)
    edited = edit(labels)
    exported = {case.name: case for case in run(**options, export="contours").cases}
    assert "edited in another tool" in exported["000"].warnings[-1]
    study = run(**options, method=Threshold(margin=9))
    assert (redone(study), "labels.nii.gz has changed" in study.failures[0].error) == (["001"], True)
    assert labels.read_bytes() == edited
    (tmp_path / "out" / "volumes.csv").write_text("with my notes")
    with pytest.raises(InputError, match=r"volumes\.csv has changed"):
        run(**options)
    assert redone(run(**options, overwrite=True)) == ["000", "001"]
    assert labels.read_bytes() != edited


def test_a_pet_study_goes_under_anat_and_an_edited_copy_stays(run, tmp_path):
    (tmp_path / "in/sub-01/pet").mkdir(parents=True)
    (tmp_path / "in/dataset_description.json").write_text("{}")
    save_image(small_disc().image, tmp_path / "in/sub-01/pet/sub-01_trc-FDG_pet.nii.gz")
    run(pattern="*_pet.nii.gz", classes=2)
    assert "/cases\n" in (tmp_path / "out/.bidsignore").read_text()
    edited = edit(copy := tmp_path / "out/sub-01/anat/sub-01_desc-petTrcFDG_dseg.nii.gz")
    assert "edited in another tool" in run(pattern="*_pet.nii.gz", classes=2).cases[0].warnings[-1]
    assert "has changed" in run(pattern="*_pet.nii.gz", classes=3).failures[0].error
    assert copy.read_bytes() == edited


@pytest.mark.parametrize("named", ["file", "folder"])
def test_slices_that_join_a_series_are_noticed(run, tmp_path, named):
    image = oblique_ball()[0]
    dicom_files.save(dicom_files.slices(image.data.astype(np.int16), image.affine), tmp_path / "all")
    files = isofront.load(tmp_path / "all").source.files
    (series := tmp_path / "series").mkdir()
    for file in files[:7]:
        shutil.copy(file, series)
    (tmp_path / "table.csv").write_text(f"name,image\na,series/{files[0].name * (named == 'file')}")
    before = run("table.csv", classes=2).cases[0].volumes[2]
    assert redone(run("table.csv", classes=2)) == []
    assert not isofront.rerun(tmp_path / "out/a").warnings
    for file in files[7:]:
        shutil.copy(file, series)
    with pytest.raises(InputError, match="input has changed"):
        isofront.rerun(tmp_path / "out/a")
    assert run("table.csv", classes=2).cases[0].volumes[2] > 1.5 * before
