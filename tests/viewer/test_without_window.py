"""The parts of the viewer that need no screen."""

import re
import sys
from importlib.resources import files
from itertools import permutations, product

import nibabel as nib
import numpy as np
import pytest
from known_results import result_of
from nibabel.orientations import apply_orientation, inv_ornt_aff

from isofront import phantoms
from isofront.cli import main, view
from isofront.image import Image
from isofront.io.formats import IMAGE_SUFFIXES
from isofront.report.planes import planes_of
from isofront.viewer.hint import least_certain_voxel
from isofront.viewer.layout import Layout


def test_every_axis_order_and_flip_is_laid_out_alike():
    ras, affine = np.arange(24).reshape(2, 3, 4), np.diag([1, 2, 3, 1.0])
    for order, flips in product(permutations(range(3)), product((1, -1), repeat=3)):
        turn = np.column_stack([order, flips])
        stored = apply_orientation(ras, turn)
        layout = Layout.of(Image(stored, affine @ inv_ornt_aff(turn, ras.shape)))
        assert np.array_equal(layout.shown(stored), ras.T[::-1, ::-1, ::-1])
        assert layout.scale == (3, 2, 1)
        assert layout.shown(stored)[tuple(layout.shown_indices(np.array([1, 0, 1])))] == stored[1, 0, 1]
        assert np.shares_memory(layout.shown(stored), stored)


def test_the_hint_prefers_a_patch_of_doubt_to_a_long_thin_edge():
    ball = phantoms.ball()
    box = (slice(4, 44),) * 3
    uncertainty = np.zeros((40, 40, 40), np.float32)
    uncertainty[5, :, 10] = uncertainty[30, :, 10] = 1
    uncertainty[20:27, 10:17, 25] = 0.9
    found = result_of(ball, box=box, uncertainty=uncertainty).segmentation
    assert least_certain_voxel(found, planes_of(ball.image)[0]) == pytest.approx((27, 17, 29), abs=1.01)


def test_napari_is_offered_every_scan_format():
    offered = set(re.findall(r'"\*(\.[a-z.]+)"', (files("isofront.viewer") / "napari.yaml").read_text()))
    assert set(IMAGE_SUFFIXES) - offered == {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "napari", None)
    assert main(["view"]) == 2
    assert 'pip install ".[viewer]"' in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a screen")
def test_a_wrong_path_or_no_screen_is_one_message(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(view, "find_spec", lambda name: True)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main(["view", str(tmp_path / "scan.nii")]) == 2
    assert "There is no file" in capsys.readouterr().err
    nib.save(nib.Nifti1Image(np.eye(4), np.eye(4)), tmp_path / "scan.nii")
    assert main(["view", str(tmp_path / "scan.nii")]) == 2
    assert "no screen" in capsys.readouterr().err
