"""Seeds, channels, priors and points that come on another grid than the image's."""

import nibabel as nib
import numpy as np
import pytest
from grids_for_tests import OBLIQUE, ORIENTATIONS, noise, reoriented, shifted, world
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import apply_affine, from_matvec
from numpy.testing import assert_allclose, assert_array_equal

from isofront import Image, InputError, Point, save_image
from isofront.inputs.prepare import prepare
from isofront.inputs.sampling import linear, nearest

SCAN = Image(noise((16, 18, 10)), OBLIQUE, unit="SUV")
SEEDS = np.zeros(SCAN.shape, np.uint16)
SEEDS[0, 0, 0], SEEDS[4:9, 5:9, 2:4], SEEDS[15, 3:18, 9] = 3, 7, 300
HALVED = OBLIQUE @ from_matvec(np.eye(3) / 2, [-0.25] * 3)


def test_seeds_in_any_of_the_48_orientations():
    for orientation in ORIENTATIONS:
        assert_array_equal(prepare(SCAN, reoriented(Image(SEEDS, OBLIQUE), orientation)).problem.seeds, SEEDS)


@pytest.mark.parametrize(
    "seeds",
    [
        Image(SEEDS, OBLIQUE + from_matvec(np.zeros((3, 3)), [1e-5] * 3) * [[1], [1], [1], [0]]),
        Image(np.pad(SEEDS, 3), shifted(OBLIQUE, [-3] * 3)),
        Image(np.kron(SEEDS, np.ones((2, 2, 2), np.uint16)), HALVED),
    ],
)
def test_seeds_on_another_grid_come_back_exactly(seeds):
    prepared = prepare(SCAN, seeds)
    assert_array_equal(prepared.problem.seeds, SEEDS)
    assert prepared.warnings == ()


@pytest.mark.parametrize("form", ["sform", "qform"])
def test_seeds_drawn_by_either_of_two_differing_forms(form):
    affines = {"sform": OBLIQUE, "qform": np.diag([0.8, 1.1, 3, 1])}
    scan = nib.Nifti1Image(SCAN.data, affines["sform"])
    scan.set_qform(affines["qform"], "scanner")
    assert_array_equal(prepare(scan, Image(SEEDS, affines[form])).problem.seeds, SEEDS)
    cropped = Image(SEEDS[2:], shifted(affines[form], (2, 0, 0)))
    assert_array_equal(prepare(scan, cropped).problem.seeds[2:], SEEDS[2:])


def test_one_slice_of_seeds_lands_on_its_slice():
    seeds = Image(SEEDS[:, 6:7], shifted(OBLIQUE, (0, 6, 0)))
    assert_array_equal(prepare(SCAN, seeds).problem.seeds, SEEDS * (np.arange(18) == 6)[:, None])


def test_a_2d_image_takes_its_own_slice_of_a_3d_mask():
    scan = Image(SCAN.data[:, :, 3:4], shifted(OBLIQUE, (0, 0, 3)))
    assert_array_equal(prepare(scan, mask=Image(SEEDS, OBLIQUE)).problem.mask, SEEDS[..., 3] > 0)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(["seeds", "start"]), st.tuples(*[st.integers(0, 19)] * 3), st.floats(-0.2, 0.2))
def test_no_label_is_lost_from_a_finer_grid(role, voxel, offset):
    fine = np.zeros((32, 36, 20), np.uint8)
    fine[:22, :22] = 1
    fine[voxel] = 2
    labels = getattr(prepare(SCAN, **{role: Image(fine, shifted(HALVED, [offset] * 3))}).problem, role)
    assert labels[tuple(np.array(voxel) // 2)] == 2


def test_a_thin_stroke_stays_whole_on_a_coarser_grid():
    fine = np.zeros((32, 36, 20), np.uint8)
    fine[4:28, 10, 6], fine[4:28, 21, 7] = 1, 1
    assert prepare(SCAN, Image(fine, HALVED)).problem.seeds.sum() == 2 * 12


def test_seeds_elsewhere_are_refused_and_those_partly_outside_reported():
    with pytest.raises(InputError, match=r"outside the image.*500 mm apart"):
        prepare(SCAN, Image(SEEDS, from_matvec(np.eye(3), (0, 500, 0)) @ OBLIQUE))
    with pytest.raises(InputError, match="blank geometry"):
        prepare(Image(SCAN.data, np.diag([2, 2, 2, 1])), Image(SEEDS))
    assert "all of class 300" in prepare(SCAN, Image(SEEDS, shifted(OBLIQUE, (1, 0, 0)))).warnings[0]


def test_a_later_image_is_resampled_onto_the_first():
    grid = Image(np.empty((70, 70, 70)), from_matvec(np.eye(3), world(SCAN).mean(axis=(0, 1, 2)) - 35))
    ramp = Image(world(grid) @ [1, -2, 0.5], grid.affine, unit="HU")
    prepared = prepare([SCAN, ramp])
    assert_array_equal(prepared.problem.channels[0], SCAN.data)
    assert_allclose(prepared.problem.channels[1], world(SCAN) @ [1, -2, 0.5], atol=1e-3)
    assert (prepared.channel_units, prepared.problem.mask) == (("SUV", "HU"), None)


def test_a_finer_image_is_averaged_not_sampled():
    fine = Image(
        np.random.default_rng(0).normal(size=(48, 54, 30)), OBLIQUE @ from_matvec(np.eye(3) / 3, [-1 / 3] * 3)
    )
    assert prepare([SCAN, fine]).problem.channels[1].std() == pytest.approx(27**-0.5, rel=0.15)


@pytest.mark.parametrize("scale", [0.4, 1, 2.5, 5.3])
def test_parallel_grids_are_sampled_as_turned_ones_are(scale):
    for orientation in ORIENTATIONS[::5]:
        source = reoriented(Image(noise((20, 23, 26), "u1")), orientation)
        matrix = np.linalg.solve(source.affine, from_matvec(scale * np.eye(3), (-1.33, 0.45, 2.17)))
        turned = matrix + np.pad(np.full((3, 3), 2e-6), (0, 1))
        assert_array_equal(nearest(source.data, matrix, (7, 8, 4)), nearest(source.data, turned, (7, 8, 4)))
        assert_allclose(
            linear(source.data, matrix, (7, 8, 4)), linear(source.data, turned, (7, 8, 4)), atol=0.02
        )


def test_a_much_finer_image_is_not_shifted():
    fine = Image(np.empty((90, 90, 90)), from_matvec(np.eye(3) / 5, [-4] * 3))
    coarse = Image(noise((8, 8, 8)))
    channel = prepare([coarse, Image(world(fine) @ [1, -2, 3], fine.affine)]).problem.channels[1]
    assert_allclose(channel, world(coarse) @ [1, -2, 3], atol=1e-4)


def test_what_a_later_image_does_not_cover_is_left_out():
    prepared = prepare([SCAN, Image(SCAN.data[:, :, :6], OBLIQUE)])
    assert_array_equal(prepared.problem.mask, np.broadcast_to(np.arange(10) < 6, SCAN.shape))
    assert_array_equal(prepared.problem.channels[1][:, :, :6], SCAN.data[:, :, :6])
    assert "1,152 in all" in prepared.warnings[0]


CHANCE = np.random.default_rng(0).integers(0, 256, SCAN.shape).astype(np.float32) / 255


def test_every_form_of_prior(tmp_path):
    both = np.stack([CHANCE, 1 - CHANCE], axis=-1)
    path = save_image(Image(both, OBLIQUE, has_channels=True), tmp_path / "atlas.nii")
    flipped = reoriented(Image(1 - CHANCE, OBLIQUE), ORIENTATIONS[13])
    forms = [path, both, np.moveaxis(both, -1, 0), np.rint(255 * both).astype("u1"), [CHANCE, flipped]]
    for prior in (*forms, {2: flipped, 1: CHANCE}):
        maps = prepare(SCAN, prior=prior, classes=2).problem.prior
        assert_allclose(np.stack([maps[1], maps[2]], axis=-1), both, atol=1e-6, strict=True)
    assert list(prepare(SCAN, SEEDS * (SEEDS > 3), prior=path).problem.prior) == [7, 300]
    assert prepare(SCAN, prior=CHANCE).problem.class_numbers == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"prior": SCAN}, "from 0 to 1"),
        ({"prior": SEEDS == 1}, "0 all over"),
        ({"prior": SEEDS % 4}, "belongs in start"),
        ({"prior": {"grey": CHANCE}}, "class numbers"),
        ({"prior": CHANCE, "seeds": SEEDS}, "which class"),
    ],
)
def test_a_bad_prior_says_what_is_wrong(arguments, cause):
    with pytest.raises(InputError, match=cause):
        prepare(SCAN, **arguments)


def test_a_point_marks_a_dab_in_voxels_or_mm():
    by_voxel = prepare(SCAN, [Point.parse("4:5,6,3"), Point(2, (0, 0, 0))]).problem.seeds
    x, y, z = apply_affine(OBLIQUE, (5.3, 5.7, 3.4))
    assert_array_equal(
        prepare(SCAN, Point.parse(f" 4: {x}, {y}, {z} mm")).problem.seeds, by_voxel * (by_voxel == 4)
    )
    assert np.argwhere(by_voxel == 4).tolist() == [[4, 6, 3], [5, 5, 3], [5, 6, 3], [5, 7, 3], [6, 6, 3]]
    assert by_voxel[0, 0, 0] == 2


def test_neighbouring_points_each_keep_their_voxel():
    seeds = prepare(noise((9, 9)), [Point(1, (4, 4)), Point(2, (4, 5))]).problem.seeds
    assert (seeds[4, 4], seeds[4, 5]) == (1, 2)


@settings(derandomize=True)
@given(
    st.integers(1, 999),
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=3),
    st.sampled_from(["voxel", "mm"]),
)
def test_a_point_is_read_back_from_its_text(label, position, space):
    point = Point(label, position, space)
    assert Point.parse(str(point)) == point


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["5,6,3"], "CLASS:I,J,K"),
        (["0:5,6,3"], "from 1"),
        (["1:5,x,3"], "two or three numbers"),
        (["1:5,6"], "Give three"),
        (["1:16,6,3"], "outside the image"),
        (["1:500,6,3mm"], "RAS"),
        (["1:5,6,3", "2:5.2,6,3"], "same voxel"),
    ],
)
def test_a_bad_point_says_what_is_wrong(texts, cause):
    with pytest.raises(InputError, match=cause):
        prepare(SCAN, [Point.parse(text) for text in texts])
