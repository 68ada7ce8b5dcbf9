"""The ball, segmented from start to finish, as scanners and converters really store it."""

from pathlib import Path

import numpy as np
import pytest
from dicom_files import save, slices
from grids_for_tests import ORIENTATIONS, reoriented, world
from numpy.testing import assert_array_equal

from isofront import Image, InputError, Point, load, load_result, save_image, segment
from isofront.phantoms import ball

REAL = Path(__file__).parents[3] / "shared/files"
BALL_ML = 4.189
BALL = ball((1, 1.2, 2))


def dice(first, second):
    return 2 * np.count_nonzero(first & second) / (np.count_nonzero(first) + np.count_nonzero(second))


@pytest.fixture(scope="module")
def plain():
    return segment(BALL.image, BALL.seeds)


@pytest.mark.parametrize("orientation", ORIENTATIONS[7::13])
def test_any_axis_order_gives_the_same_place_in_the_world(tmp_path, plain, orientation):
    path = save_image(reoriented(BALL.image, orientation), tmp_path / "scan.nrrd")
    segment(path, Image(BALL.seeds, BALL.image.affine)).save(tmp_path / "out")
    expected = reoriented(Image(plain.labels, BALL.image.affine), orientation)
    labels = load(tmp_path / "out/labels.nii.gz")
    assert np.allclose(labels.affine, expected.affine, atol=1e-4)
    assert dice(labels.data == 1, expected.data == 1) > 0.99


def test_the_type_and_layout_do_not_change_the_labels():
    values = np.rint(BALL.image.data).clip(0, 255)
    first, *others = (
        segment(each, BALL.seeds, spacing=BALL.image.spacing).labels
        for each in (
            values,
            values.astype("u1"),
            np.asfortranarray(values.astype(">i2")),
            values.astype("i8"),
        )
    )
    for labels in others:
        assert_array_equal(labels, first)


def test_a_nan_rim_does_not_move_the_ball(plain):
    values = np.pad(BALL.image.data[1:-1, 1:-1, 1:-1], 1, constant_values=np.nan)
    values[3, 3, 3] = np.inf
    result = segment(values, BALL.seeds, spacing=BALL.image.spacing)
    assert dice(result.labels == 1, plain.labels == 1) > 0.99
    assert not result.labels[~np.isfinite(values)].any()
    assert any("NaN" in warning for warning in result.warnings)


def test_the_ball_stays_round_under_gantry_tilt(tmp_path):
    tilt = np.radians(25)
    affine = np.array([[1, 0, 0, -20], [0, np.cos(tilt), 0, -20], [0, np.sin(tilt), 2, -39], [0, 0, 0, 1]])
    places = world(Image(np.empty((41, 45, 30)), affine))
    offsets = (np.indices((4, 4, 4)).reshape(3, -1).T - 1.5) / 4 @ affine[:3, :3].T
    fraction = np.mean([np.linalg.norm(places + offset, axis=-1) < 10 for offset in offsets], axis=0)
    values = 100 + 100 * fraction + np.random.default_rng(0).normal(0, 10, fraction.shape)
    save(slices(np.rint(values).astype("i2"), affine, "CT"), tmp_path)
    result = segment(tmp_path, [Point(1, (0, 0, 0), "mm"), *(Point(2, (x, 0, 0), "mm") for x in (-16, 16))])
    assert result.volumes[1] == pytest.approx(BALL_ML, rel=0.03)
    assert dice(result.labels == 1, fraction >= 0.5) > 0.97


@pytest.mark.skipif(not REAL.exists(), reason="The real series is not here.")
def test_a_real_pet_phantom_segments_from_its_folder():
    result = segment(REAL / "nema-pet", Point(1, (122, 97, 42)))
    assert result.volumes[1] == pytest.approx(np.pi / 6 * 3.7**3, rel=0.15)


@pytest.mark.parametrize(("radius", "contrast", "count"), [(95, None, 1), (95, "T1", 1), (60, None, 0)])
def test_three_classes_of_a_whole_head_are_doubted_once(radius, contrast, count):
    distances = 8 * np.linalg.norm(np.indices((28, 28, 28)) - 13.5, axis=0)
    values = 50.0 * (distances < radius) + 50 * (distances < 0.7 * radius)
    values += np.random.default_rng(0).normal(0, 3, values.shape)
    result = segment(values, classes=3, spacing=8, contrast=contrast)
    assert sum("skull-stripped" in warning for warning in result.warnings) == count


def test_contours_land_on_a_loaded_result_whose_paths_were_withheld(tmp_path):
    save(slices(BALL.image.data.astype("i2"), BALL.image.affine), tmp_path / "scan")
    out = segment(tmp_path / "scan", BALL.seeds).save(tmp_path / "out", export="rtstruct")
    (out / "inputs.json").unlink()
    loaded = load_result(out)
    assert segment(loaded.image, start=out / "rtstruct.dcm").volumes[1] == pytest.approx(BALL_ML, rel=0.03)
    with pytest.raises(InputError, match=r"inputs\.json"):
        loaded.save(tmp_path / "again", export="rtstruct")
