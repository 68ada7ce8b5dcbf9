import io
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import dicom_files
import numpy as np
import PIL.Image
import pytest
from output_cases import AFFINE, BALL_ML, assert_same_result, contents, oblique_ball, read_rows, write_ball

import isofront
from isofront.cli import COMMANDS, main
from isofront.io import save_image
from isofront.models import METHODS, model_class
from isofront.phantoms import ball
from isofront.settings import settings_of

BALL = ["segment", "image.nii.gz", "--seeds", "seeds.nii.gz", "-o", "out"]


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_ball(tmp_path, monkeypatch):
    write_ball(tmp_path, noise=10.0)
    monkeypatch.chdir(tmp_path)


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "isofront", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in COMMANDS)
    assert not re.search(r"\b(numpy|numba|scipy|rich)\b", done.stderr)


@pytest.mark.parametrize(
    ("words", "unneeded"),
    [
        ("bias image.nii.gz -o corrected.nii.gz", "numba|scipy.linalg"),
        ("segment head.nii.gz --classes 3 --mask mask.nii.gz -o out", "scipy.(ndimage|optimize)|onnxruntime"),
    ],
)
def test_a_command_imports_no_slow_library_that_it_does_not_need(words, unneeded):
    head = isofront.phantoms.brain(3.0)
    isofront.save_image(head.image, "head.nii.gz")
    isofront.save_image(replace(head.image, data=head.mask), "mask.nii.gz")
    command = [sys.executable, "-X", "importtime", "-m", "isofront", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "numpy" in done.stderr
    assert not re.search(rf"\| +({unneeded})$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    "words", [[name] for name in COMMANDS] + [["segment", "--method", m] for m in METHODS]
)
def test_each_command_and_method_has_help(words, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--help"])
    shown = capsys.readouterr().out
    assert f"usage: isofront {words[0]}" in shown
    for setting in settings_of(model_class(words[2])) if words[1:] else ():
        assert f"--{setting.name.replace('_', '-')}" in shown


def test_segment_compare_and_rerun(capsys):
    assert main([*BALL, "--smoothness", "2", "--export", "stl,slicer"]) == 0
    result = isofront.load_result("out")
    assert f"{result.volumes[1]:.4g}" in capsys.readouterr().out
    assert result.volumes[1] == pytest.approx(BALL_ML, rel=0.03)
    assert_same_result(
        result, isofront.segment("image.nii.gz", "seeds.nii.gz", method=isofront.NPMM(smoothness=2.0))
    )
    assert main(["compare", "out", "out/labels.seg.nrrd"]) == 0
    assert re.search(r"\n +1 +1\.000 +0\.000", capsys.readouterr().out)
    assert main(["rerun", "out/run.json", "-o", "again"]) == 0
    assert "identical" in capsys.readouterr().out
    assert contents(Path("again")) == contents(Path("out"))


def test_rerun_tells_of_inputs_and_of_another_answer(capsys):
    main(BALL)
    Path("image.nii.gz").unlink()
    assert main(["rerun", "out"]) == 0
    assert "image.nii.gz is gone" in capsys.readouterr().err
    record = json.loads(Path("out/run.json").read_text())
    Path("out/run.json").write_text(json.dumps(record | {"method": "chan-vese"}))
    assert main(["rerun", "out"]) == 1
    Path("seeds.nii.gz").write_text("changed")
    assert main(["rerun", "out"]) == 2
    assert "seeds.nii.gz" in capsys.readouterr().err


def test_an_occupied_folder_is_refused_before_the_image_is_read(capsys):
    main(BALL)
    assert main(["segment", "missing.nii", "-o", "out"]) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert main([*BALL, "--overwrite"]) == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--mask", "missing.nii"], "missing.nii"),
        (["--method", "magic"], "no method 'magic'"),
        (["--smoothness", "-1"], "smoothness must be"),
        (["--smoothness", "much"], "--smoothness"),
        (["--method", "chan-vese", "--blur", "4"], "--blur"),
        (["--export", "vtk"], "no export"),
        (["--export", "rtstruct"], "read from DICOM"),
        (["--device", "tpu"], "no device"),
        (["--point", "1,2,3"], "CLASS:I,J,K"),
        (["--spacing", "fine"], "voxel size"),
        (["--prior", "1:a.nii", "--prior", "b.nii"], "its own class"),
        (["--contrast", "PD"], "no contrast"),
        (["--suv"], "SUV needs DICOM"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(options, words, capsys):
    assert main([*BALL, *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not Path("out").exists()


@pytest.mark.parametrize(("fault", "status"), [(OSError(28, "No space left"), 1), (KeyboardInterrupt(), 130)])
def test_other_faults_get_no_traceback(monkeypatch, capsys, fault, status):
    def fail(*_):
        raise fault

    monkeypatch.setattr("isofront.store.saving.write_archive", fail)
    assert main(BALL) == status
    assert capsys.readouterr().err.splitlines()[-1].startswith("isofront: ")


def test_a_picture_from_points_on_a_terminal_without_unicode(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    PIL.Image.fromarray(ball((1, 1)).image.data.astype(np.uint8)).save("disc.png")
    Path("names.txt").write_text('1 9 9 9 1 1 1 "[red]Tümör\x1b[2J"', "utf-8")
    screens = [Terminal(io.BytesIO(), "ascii", write_through=True) for _ in range(2)]
    monkeypatch.setenv("TERM", "xterm")
    for name, screen in zip(("stdout", "stderr"), screens, strict=True):
        monkeypatch.setattr(sys, name, screen)
    options = ["--point", "1:24,24", "--point", "2:3,3", "--spacing", "0.5", "--names", "names.txt"]
    assert main(["segment", "-o", "out", *options, "disc.png"]) == 0
    assert b"[red]T?m?r [2J" in screens[0].buffer.getvalue()
    assert b"%" in screens[1].buffer.getvalue()
    assert float(read_rows(Path("out/volumes.csv"))[0]["area_mm2"]) == pytest.approx(78.54, rel=0.05)


def test_two_series_of_one_folder_are_channels_and_only_pet_becomes_suv():
    data = oblique_ball(10.0)[0].data.astype(np.int16)
    pet = {"Units": "GML", "SUVType": "BW", "RescaleSlope": 0.01, "RescaleIntercept": 0}
    dicom_files.save(dicom_files.slices(data, AFFINE, "CT", 1), Path("scan"), "CT")
    dicom_files.save(dicom_files.slices(data, AFFINE, "PT", 2, **pet), Path("scan"), "PT")
    assert main([BALL[0], "scan", *BALL[2:], "--series", "1", "--series", "2", "--suv"]) == 0
    lesion = read_rows(Path("out/objects.csv"))[0]
    assert (lesion["unit"], lesion["unit_2"], float(lesion["suv_peak"])) == (
        "HU",
        "SUV",
        pytest.approx(2, rel=0.02),
    )


def test_warnings_reach_the_screen_the_record_and_the_report(capsys):
    image = isofront.load("image.nii.gz")
    image.data[0] = np.nan
    save_image(image, "image.nii.gz")
    main(BALL)
    for text in (
        capsys.readouterr().err,
        Path("out/run.json").read_text(),
        Path("out/report.html").read_text("utf-8"),
    ):
        assert "NaN or infinite" in text


def test_the_demo_scores_itself_and_can_be_run_twice(capsys):
    assert main(["demo"]) == main(["demo"]) == 0
    scores = re.findall(r"^ +\d +\w+ +(\d\.\d+)", capsys.readouterr().out, re.MULTILINE)
    measured = isofront.compare("isofront-demo-2/labels.nii.gz", "isofront-demo-2/truth.nii.gz")
    assert [float(score) for score in scores[1:]] == pytest.approx(
        [each.dice for each in measured.values()], abs=1e-3
    )
    assert min(map(float, scores)) > 0.9


def test_a_run_keeps_what_it_reads(capsys):
    assert main(["demo", "-o", "d"]) == 0
    assert main([*BALL[:-1], "e"]) == 0
    before = contents(Path("d"))
    for _ in range(2):
        assert (
            main(["segment", "d/image.nii.gz", "--seeds", "d/strokes.nii.gz", "-o", "d", "--overwrite"]) == 0
        )
    assert all(
        Path("d", f"{name}.nii.gz").read_bytes() == before[f"{name}.nii.gz"]
        for name in ("image", "strokes", "truth")
    )
    assert main(["rerun", "d"]) == 0
    before = contents(Path("e"))
    for words in (["image.nii.gz", "--start", "e/labels.nii.gz"], ["e/fraction-1.nii.gz", "--classes", "2"]):
        assert main(["segment", *words, "-o", "e", "--overwrite"]) == 2
        assert "is an input of this run" in capsys.readouterr().err
    assert contents(Path("e")) == before


def test_export_adds_formats_and_changes_nothing_else(monkeypatch, capsys):
    assert main([*BALL, "--export", "itksnap"]) == 0
    Path("out/labels.nii.gz").write_text("edited")
    before = contents(Path("out"))
    monkeypatch.setattr(isofront.NPMM, "run", None)
    assert main(["export", "out", "--export", "slicer,stl"]) == 0
    assert "labels.nii.gz was edited" in capsys.readouterr().err
    after = contents(Path("out"))
    changed = {name for name in after if after[name] != before.get(name)}
    assert changed == {"labels.seg.nrrd", "surface-1.stl", "run.json", "files.json"}
    assert json.loads(after["run.json"])["exports"] == ["itksnap", "slicer", "stl"]
    Path("out/surface-1.stl").write_text("edited")
    assert [main(["export", "out", "--export", "stl", *more]) for more in ([], ["--overwrite"])] == [2, 0]
    assert main(["export", "out", "--export", "rtstruct"]) == 2


@pytest.mark.parametrize("other", [["--seeds", "seeds.nii.gz", "--method", "chan-vese"], ["--classes", "3"]])
def test_the_archive_of_another_run_gets_one_message(other, capsys):
    assert main(BALL) == main(["segment", "image.nii.gz", *other, "-o", "other"]) == 0
    Path("other/result.zip").replace("out/result.zip")
    assert main(["rerun", "out"]) == 2
    assert "belongs to another run" in capsys.readouterr().err


def test_a_closed_pipe_ends_it_in_silence():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "isofront", "info", "image.nii.gz"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert done.stderr == b""
