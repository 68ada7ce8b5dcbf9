"""One contract for every format, and what is particular to NIfTI, NRRD and MetaImage."""

import gzip
import subprocess
import sys

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK
from grids_for_tests import OBLIQUE, ORIENTATIONS, noise, reoriented, shifted
from numpy.testing import assert_allclose, assert_array_equal

from isofront import Image, InputError, load, save_image
from isofront.io import limits, write_like

SCANS = [".nii", ".nii.gz", ".nrrd", ".mha", ".mhd"]


@pytest.mark.parametrize("suffix", SCANS)
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i8", "f4", "f8"])
def test_a_scan_keeps_its_values_and_place(tmp_path, suffix, dtype):
    image = Image(noise((5, 6, 7), dtype), OBLIQUE)
    back = load(save_image(image, tmp_path / f"é, a scan{suffix}"))
    assert_array_equal(back.data, image.data, strict=True)
    assert_allclose(back.affine, OBLIQUE, atol=1e-5)
    assert set(back.source.files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", SCANS)
def test_simpleitk_agrees_on_what_is_written_and_read(tmp_path, suffix):
    image = Image(noise((5, 6, 7)), OBLIQUE)
    theirs = SimpleITK.ReadImage(save_image(image, tmp_path / f"ours{suffix}"))
    assert theirs[1, 2, 3] == image.data[1, 2, 3]
    lps = theirs.TransformIndexToPhysicalPoint((1, 2, 3))
    assert_allclose(np.multiply(lps, (-1, -1, 1)), (OBLIQUE @ [1, 2, 3, 1])[:3], atol=1e-4)
    SimpleITK.WriteImage(theirs, tmp_path / f"theirs{suffix}")
    back = load(tmp_path / f"theirs{suffix}")
    assert_array_equal(back.data, image.data)
    assert_allclose(back.affine, OBLIQUE, atol=1e-4)


@pytest.mark.parametrize("suffix", SCANS)
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 1), (5, 1, 6), (1, 5, 6)])
def test_one_slice_is_2d_and_keeps_its_place(tmp_path, suffix, shape):
    image = load(save_image(Image(noise(shape), OBLIQUE), tmp_path / f"slice{suffix}"))
    assert image.shape == (5, 6)
    index = np.array([*shape, 1][:3]) - 1
    assert_allclose(image.affine @ [4, 5, 0, 1], OBLIQUE @ [*index, 1], atol=1e-4)
    written = nib.load(write_like(image.data, image, tmp_path / "labels"))
    assert (*written.shape, 1)[:3] == (*shape, 1)[:3]
    assert_allclose(written.affine, OBLIQUE, atol=1e-4)


@pytest.mark.parametrize("suffix", SCANS)
@pytest.mark.parametrize("shape", [(5, 6, 2), (5, 6, 7, 3)])
def test_channels_come_back(tmp_path, suffix, shape):
    image = Image(noise(shape), has_channels=True)
    back = load(save_image(image, tmp_path / f"channels{suffix}"), channel_axis=-1)
    assert back.has_channels
    assert_array_equal(back.data, image.data)


@pytest.mark.parametrize("suffix", [".nii", ".nrrd"])
def test_outputs_are_stored_like_the_input_in_all_48_orientations(tmp_path, suffix):
    for orientation in ORIENTATIONS:
        stored = reoriented(Image(noise((3, 4, 5)), OBLIQUE), orientation)
        image = load(save_image(stored, tmp_path / f"scan{suffix}"))
        written = nib.load(write_like(image.data, image, tmp_path / "labels"))
        assert_array_equal(written.dataobj, stored.data)
        assert_allclose(written.affine, stored.affine, atol=1e-5)


@pytest.mark.parametrize(("qform_code", "sform_code"), [(1, 2), (1, 0), (0, 4)])
def test_the_sform_wins_and_both_forms_are_kept(tmp_path, qform_code, sform_code):
    stored = nib.Nifti1Image(noise((4, 5, 6)), None)
    stored.set_qform(OBLIQUE, qform_code)
    stored.set_sform(shifted(OBLIQUE, (3, 0, 0)), sform_code)
    stored.header["descrip"] = "Secret Patient"
    stored.to_filename(tmp_path / "scan.nii")
    image = load(tmp_path / "scan.nii")
    assert_allclose(image.affine, shifted(OBLIQUE, (3 * bool(sform_code), 0, 0)), atol=1e-4)
    assert len(image.warnings) == bool(qform_code and sform_code)
    path = write_like(image.data > 0, image, tmp_path / "labels")
    written = nib.load(path).header
    assert (written["qform_code"], written["sform_code"]) == (qform_code, sform_code)
    assert_array_equal(written.get_qform(), stored.header.get_qform())
    assert_array_equal(written.get_sform(), stored.header.get_sform())
    assert b"Secret" not in gzip.decompress(path.read_bytes())


@pytest.mark.parametrize(("unit", "per_mm"), [("meter", 1e-3), ("micron", 1e3), ("unknown", 1)])
def test_lengths_become_mm_and_outputs_keep_the_unit(tmp_path, unit, per_mm):
    rounded = OBLIQUE + np.pad(np.random.default_rng(0).uniform(-1e-4, 1e-4, (3, 4)), ((0, 1), (0, 0)))
    stored = nib.Nifti1Image(noise((4, 5, 6)), np.diag([per_mm] * 3 + [1]) @ rounded)
    stored.header.set_xyzt_units(unit, "sec")
    stored.to_filename(tmp_path / "scan.nii")
    image = load(tmp_path / "scan.nii")
    assert image.voxel_size == pytest.approx(0.8 * 1.1 * 3, rel=1e-3)
    written = nib.load(write_like(image.data, image, tmp_path / "labels"))
    assert written.header.get_xyzt_units()[0] == unit
    assert_allclose(written.affine, stored.affine, rtol=1e-6)


def test_a_scale_slope_is_applied_and_not_inherited(tmp_path):
    stored = nib.Nifti1Image(noise((4, 5, 6), ">i2"), OBLIQUE, nib.Nifti1Header(endianness=">"), dtype="i2")
    stored.header.set_slope_inter(0.25, -3)
    stored.to_filename(tmp_path / "scan.nii")
    image = load(tmp_path / "scan.nii")
    assert_array_equal(image.data, noise((4, 5, 6)).astype("f4") / 4 - 3, strict=True)
    for array in (np.full(image.shape, 300, "u2"), noise(image.shape, "f4")):
        assert_array_equal(load(write_like(array, image, tmp_path / "out")).data, array, strict=True)


def test_an_unknown_voxel_size_stays_unknown(tmp_path):
    for suffix in (".nii.gz", ".nrrd", ".tif"):
        image = Image(noise((4, 5, 6)), calibrated=False, placed=False)
        assert not load(save_image(image, tmp_path / f"array{suffix}")).calibrated


@pytest.mark.parametrize("suffix", [".nii", ".nrrd", ".mha"])
def test_a_4d_scan_asks_for_a_frame_or_channels(tmp_path, suffix):
    data, path = noise((4, 5, 6, 5)), tmp_path / f"scan{suffix}"
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(data.T, isVector=False), path)
    with pytest.raises(InputError, match=r"5 volumes.*frame.*channels"):
        load(path)
    with pytest.raises(InputError, match="from 0 to 4"):
        load(path, frame=5)
    assert_array_equal(load(path, frame=3).data, data[..., 3])
    assert len(load(path, channel_axis=-1).channels) == 5


def test_a_fourth_axis_of_length_one_is_dropped(tmp_path):
    nib.Nifti1Image(noise((4, 5, 6, 1)), OBLIQUE).to_filename(tmp_path / "scan.nii")
    assert load(tmp_path / "scan.nii").data.shape == (4, 5, 6)


@pytest.mark.parametrize(
    ("header", "diagonal"),
    [
        ({"space": "right-anterior-superior", "space directions": np.diag([1, 2, 3])}, (1, 2, 3)),
        ({"space": "left-anterior-superior", "space directions": np.diag([1, 2, 3])}, (-1, 2, 3)),
        ({"space": "LPS", "space directions": np.eye(3), "space units": ["um"] * 3}, (-1e-3, -1e-3, 1e-3)),
        ({"spacings": [1, 2, 3], "encoding": "ascii"}, (-1, -2, 3)),
    ],
)
def test_nrrd_spaces_and_units(tmp_path, header, diagonal):
    nrrd.write(str(tmp_path / "scan.nhdr"), noise((4, 5, 6)), header)
    image = load(tmp_path / "scan.nhdr")
    assert_array_equal(image.data, noise((4, 5, 6)))
    assert_allclose(image.affine, np.diag([*diagonal, 1]))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha", ".png", ".tif"])
@pytest.mark.parametrize("share", [0, 0.005, 0.6, 0.97])
def test_an_empty_or_truncated_file_is_named(tmp_path, suffix, share):
    shape = (80, 90) if suffix == ".png" else (20, 20, 20)
    path = save_image(Image(noise(shape, "u1")), tmp_path / f"broken{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="broken"):
        load(path)


def test_other_faults_name_their_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("Not an image.")
    nib.Nifti1Image(np.ones((3, 3, 3), "c8"), np.eye(4)).to_filename(tmp_path / "complex.nii")
    nrrd.write(
        str(tmp_path / "flat.nrrd"), noise((3, 3, 3)), {"space": "LPS", "space directions": np.ones((3, 3))}
    )
    for name, cause in [
        ("missing.nii", "no file"),
        ("notes.txt", "known format"),
        ("", "no DICOM"),
        ("complex.nii", "magnitude"),
        ("flat.nrrd", "parallel"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(tmp_path / name)
    with pytest.raises(InputError, match="SUV needs DICOM"):
        load(tmp_path / "flat.nrrd", suv=True)
    with pytest.raises(InputError, match="cannot be saved"):
        save_image(Image(noise((3, 3))), tmp_path / "labels.jpg")


def oversized_headers(folder, side):
    header = nib.Nifti1Header()
    header.set_data_shape((side,) * 3)
    header["vox_offset"] = 352
    (folder / "huge.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
    sizes = f"{side} {side} {side}"
    (folder / "huge.nrrd").write_text(
        f"NRRD0004\ntype: float\ndimension: 3\nsizes: {sizes}\nendian: little\nencoding: gzip\n\n."
    )
    (folder / "huge.mha").write_text(
        f"NDims = 3\nDimSize = {sizes}\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n."
    )
    return [folder / f"huge{suffix}" for suffix in (".nii.gz", ".nrrd", ".mha")]


def test_a_header_past_the_limit_is_refused(tmp_path):
    for path in oversized_headers(tmp_path, 30000):
        with pytest.raises(InputError, match=r"huge.*30000 × 30000 × 30000.*limit"):
            load(path)


def test_a_header_that_the_file_cannot_hold_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**12)
    for path in oversized_headers(tmp_path, 1000):
        with pytest.raises(InputError, match=r"huge.*shorter than its header"):
            load(path)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on the address space.")
def test_what_cannot_fit_under_a_memory_cap_is_refused(tmp_path):
    script = """
import resource, sys, isofront
resource.setrlimit(resource.RLIMIT_AS, (2**31,) * 2)
isofront.load(sys.argv[1])
"""
    path = oversized_headers(tmp_path, 1000)[0]
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=False)
    assert "needs about 4.0 GB of memory" in run.stderr


def test_a_nifti_run_imports_no_other_format(tmp_path):
    path = save_image(Image(noise((5, 5, 5), "u1") % 3), tmp_path / "scan.nii")
    script = """
import sys
from isofront.inputs.prepare import prepare
from isofront.io import formats
formats.import_nibabel_alone()
prepare(sys.argv[1], sys.argv[1])
print(*sys.modules)
"""
    modules = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert not {"pydicom", "highdicom", "SimpleITK", "tifffile", "skimage", "PIL"} & set(
        modules.stdout.split()
    )
