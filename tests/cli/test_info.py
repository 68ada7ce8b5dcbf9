import numpy as np
from dicom_files import PATIENT_ID, save, slices, structure_set
from grids_for_tests import noise

from isofront import Image, save_image
from isofront.cli import main

AFFINE = np.diag([-0.5, -0.75, 4, 1])


def info(capsys, *words):
    assert main(["info", *map(str, words)]) == 0
    return " ".join(capsys.readouterr().out.split())


def test_a_scan(tmp_path, capsys):
    values = np.arange(120.0).reshape(4, 5, 3, 2)
    values[0, 0, 0, 0] = np.nan
    shown = info(capsys, save_image(Image(values, AFFINE, has_channels=True), tmp_path / "scan.nii"))
    for fact in ("4 × 5 × 3", "frames 2", "0.5 × 0.75 × 4 mm", "orientation LPS", "1 to 119 (1 not finite)"):
        assert fact in shown


def test_a_folder_of_several_series_and_one_of_them(tmp_path, capsys):
    save(slices(noise((8, 9, 5)), AFFINE, "CT", 2, SeriesDescription="Thorax"), tmp_path, "A")
    save(slices(noise((6, 6, 3)), AFFINE, "PT", 7), tmp_path, "B")
    listed, chosen = info(capsys, tmp_path), info(capsys, tmp_path, "--series", 2)
    assert "2 CT 8 × 9 × 5 0.5 × 0.75 × 4 Thorax 7 PT 6 × 6 × 3" in listed
    assert "HU" in chosen
    assert "Secret" not in listed + chosen
    assert PATIENT_ID not in listed + chosen


def test_a_structure_set_lists_its_names(tmp_path, capsys):
    assert "1 GTV 2 Body" in info(capsys, structure_set(tmp_path / "rs", {"GTV": [], "Body": []}))


def test_a_missing_file_is_bad_input(tmp_path, capsys):
    assert main(["info", str(tmp_path / "missing.nii")]) == 2
    assert "missing.nii" in capsys.readouterr().err


def test_monochrome1_is_stated(tmp_path, capsys):
    save(slices(noise((4, 4, 2)), AFFINE, "PT", PhotometricInterpretation="MONOCHROME1"), tmp_path)
    assert "photometric MONOCHROME1" in info(capsys, tmp_path)
