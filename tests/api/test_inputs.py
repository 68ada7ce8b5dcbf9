import tracemalloc

import nibabel as nib
import numpy as np
import pytest
import SimpleITK
from grids_for_tests import OBLIQUE, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import isofront
from isofront import Image, InputError, Point, save_image
from isofront.inputs.prepare import prepare, with_seeds
from isofront.inputs.seeds import SeedInput
from isofront.io import limits
from isofront.phantoms import ball

VALUES = noise((10, 12, 8), "f4")
SEEDS = np.zeros(VALUES.shape, np.uint8)
SEEDS[2, 3, 4], SEEDS[7, 2:9, 4] = 1, 2


def test_every_form_of_input_gives_the_same_problem(tmp_path):
    def forms(array, name):
        path = save_image(Image(array, OBLIQUE), tmp_path / name)
        return [path, str(path), Image(array, OBLIQUE), nib.load(path), SimpleITK.ReadImage(path)]

    for image in forms(VALUES, "image.nii"):
        for seeds in [*forms(SEEDS, "seeds.nii"), SEEDS, SEEDS.tolist()]:
            prepared = prepare(image, seeds)
            assert_array_equal(prepared.problem.channels, [VALUES])
            assert_array_equal(prepared.problem.seeds, SEEDS)
            assert_allclose(prepared.problem.spacing, (0.8, 1.1, 3), rtol=1e-6)
            assert (prepared.shape, prepared.warnings) == (VALUES.shape, ())


@pytest.mark.parametrize("dtype", ["u1", "i2", ">i2", "u2", "i8", "f2", "f4", ">f8", "g"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda a: a.repeat(2, 0)[::2]])
def test_any_type_and_layout(dtype, layout):
    whole = noise(VALUES.shape, "u1")
    values, seeds = layout(whole.astype(dtype)), layout(SEEDS.astype(dtype))
    values.flags.writeable = seeds.flags.writeable = False
    problem = prepare(values, seeds).problem
    assert_array_equal(problem.channels[0], whole)
    assert_array_equal(problem.seeds, SEEDS)
    assert problem.channels[0].dtype.isnative
    assert problem.seeds.dtype.kind == "u"


def test_a_large_field_is_not_copied():
    values = np.asfortranarray(noise((128, 128, 128), "f4"))
    seeds = np.zeros(values.shape, np.uint8, order="F")
    seeds[60:64, 60, 60] = 1
    prepare(VALUES, SEEDS)
    tracemalloc.start()
    problem = prepare(values, seeds).problem
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(problem.channels[0], values)
    assert peak < 1.25 * seeds.nbytes  # The seeds' own copy, whose zeros are never touched.


def test_seeds_keep_their_numbers_and_any_mask_is_a_mask():
    seeds = np.array([0, 3, 300])[SEEDS] * 0.9999
    seeds[0, 0, 0], seeds[1, 1, 1] = 7, np.nan
    assert prepare(VALUES, seeds).problem.class_numbers == (3, 7, 300)
    assert prepare(VALUES, SEEDS > 0).problem.class_numbers == (0, 1)
    inside = VALUES > 0
    for mask in (inside, inside.astype("u1") * 255, inside * 0.9999 + 1e-5, np.where(inside, VALUES, np.nan)):
        assert_array_equal(prepare(VALUES, mask=mask).problem.mask, inside, strict=True)


def test_values_that_are_not_finite_leave_the_mask():
    values = np.pad(VALUES[1:-1, 1:-1, 1:-1], 1, constant_values=np.nan)
    values[7, 5, 4] = np.inf
    for image in (values, np.ma.masked_invalid(values)):
        prepared = prepare(image, SEEDS)
        assert_array_equal(prepared.problem.mask, np.isfinite(values))
        assert prepared.problem.seeds[7, 5, 4] == 0
        assert prepared.warnings == ("Voxels that are NaN or infinite were left out: 481 in all.",)


def test_a_class_outside_the_mask_is_reported():
    prepared = prepare(VALUES, SEEDS, mask=SEEDS != 2)
    assert prepared.problem.class_numbers == (0, 1)
    assert "Class 2" in prepared.warnings[0]
    assert with_seeds(prepared, SeedInput(), None, None).warnings == ()


@pytest.mark.parametrize(
    ("shape", "channel_axis", "solved", "spacing"),
    [
        ((6, 7, 8, 1), None, (6, 7, 8), (1, 2, 3)),
        ((6, 7, 1), None, (6, 7), (1, 2)),
        ((1, 7, 8), None, (7, 8), (2, 3)),
        ((6, 1, 8, 3), -1, (6, 8), (1, 3)),
        ((2, 6, 7, 8), 0, (6, 7, 8), (1, 2, 3)),
        ((6, 7, 8, 1), -1, (6, 7, 8), (1, 2, 3)),
    ],
)
def test_the_users_shape_is_kept_beside_the_solved_one(shape, channel_axis, solved, spacing):
    own = shape if channel_axis is None else tuple(np.delete(shape, channel_axis))
    prepared = prepare(noise(shape), noise(own) > 99, spacing=(1, 2, 3), channel_axis=channel_axis)
    assert (prepared.shape, prepared.problem.shape, prepared.problem.spacing) == (own, solved, spacing)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": np.full((5, 5), 3)}, "constant: every voxel is 3"),
        ({"mask": SEEDS == 1}, "constant inside the mask"),
        ({"image": VALUES * np.nan}, "no finite values"),
        ({"image": np.arange(9)}, "2D or a 3D"),
        ({"image": np.arange(9).reshape(1, 9, 1)}, "single line"),
        ({"image": np.zeros((0, 4))}, "no voxels"),
        ({"image": noise((4, 4, 4, 5))}, "frame.*channels"),
        ({"image": VALUES + 1j}, "magnitude"),
        ({"image": None}, "NoneType"),
        ({"image": []}, "empty"),
        ({"image": ""}, "empty"),
        ({"image": [[1, 2], [3]]}, "cannot be read as an array"),
        ({"mask": 0 * SEEDS}, "mask is empty"),
        ({"seeds": 0 * SEEDS}, "seeds image is empty"),
        ({"start": 0 * SEEDS}, "start image is empty"),
        ({"seeds": SEEDS, "mask": SEEDS == 0}, "outside the mask"),
        ({"seeds": SEEDS / 4}, "not whole numbers"),
        ({"seeds": -SEEDS.astype(int)}, "value -2"),
        ({"seeds": noise(VALUES.shape, "u1")}, "limit is 64"),
        ({"seeds": SEEDS.T}, "transpose"),
        ({"seeds": SEEDS[..., 4]}, "channel_axis=-1"),
        ({"seeds": 1 + 0 * SEEDS}, "cover every voxel"),
        ({"start": 1 + 0 * SEEDS}, "cover every voxel"),
        ({"seeds": 4 * SEEDS, "classes": 3}, "3 classes were asked for"),
        ({"classes": 1}, "from 2 to 64"),
        ({"classes": 2.5}, "whole number"),
        ({"spacing": (1, 2)}, "3 positive numbers"),
        ({"spacing": (1, 0, 1)}, "3 positive numbers"),
        ({"spacing": "fine"}, "3 positive numbers"),
        ({"image": Image(VALUES), "spacing": 2}, "its own spacing"),
        ({"channel_axis": 3}, "channel_axis cannot be 3"),
        ({"image": SimpleITK.GetImageFromArray(VALUES[:8, :8]), "seeds": SEEDS[:8, :8]}, r"\(z, y, x\)"),
    ],
)
def test_bad_input_says_what_is_wrong(arguments, cause):
    with pytest.raises(InputError, match=cause):
        prepare(**{"image": VALUES} | arguments)


def test_a_colour_picture_saved_as_three_slices(tmp_path):
    path = save_image(Image(VALUES[..., :3]), tmp_path / "colour.nii")
    for image in (path, nib.load(path)):
        prepared = prepare(image, SEEDS[..., 4], channel_axis=-1)
        assert (prepared.shape, len(prepared.problem.channels)) == ((10, 12), 3)


def test_memory_is_estimated_from_what_will_be_solved(monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 10**8)
    values = np.broadcast_to(noise((200, 200, 1)), (200, 200, 200))
    with pytest.raises(InputError, match=r"8,000,000 voxels needs about 0\.2 GB.*0\.1 GB is free"):
        prepare(values, classes=3)
    assert prepare(values, Point(1, (99, 99, 99))).problem.class_numbers == (0, 1)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), arrays.array_shapes(min_dims=1, max_dims=4, max_side=6))
def test_any_small_input_gives_a_sound_problem_or_an_input_error(data, shape):
    image = data.draw(arrays.arrays(st.sampled_from(["?", "u1", "i8", "f2", "f4", "f8"]), shape))
    marks = st.none() | arrays.arrays("i2", shape, elements=st.integers(0, 3))
    try:
        prepared = prepare(image, data.draw(marks), start=data.draw(marks), mask=data.draw(marks))
    except InputError:
        return
    problem = prepared.problem
    inside = np.ones(problem.shape, bool) if problem.mask is None else problem.mask
    values = problem.channels[0][inside]
    assert prepared.shape == shape
    assert len(problem.shape) == len(problem.spacing) in (2, 3)
    assert np.isfinite(values).all()
    assert values.min() < values.max()
    for labels in (problem.seeds, problem.start):
        assert labels is None or (labels[inside].any() and not labels[~inside].any())


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 0.5, 4)])
def test_a_signed_distance_is_a_start_and_a_scan_or_ringing_labels_are_not(spacing):
    phantom = ball(spacing)
    inside = phantom.labels == 1
    distance = ndimage.distance_transform_edt(~inside, spacing) - ndimage.distance_transform_edt(
        inside, spacing
    )
    own = isofront.segment(phantom.image, phantom.seeds).level_sets[1]
    for start in (distance, distance.clip(-2, 2), np.where(inside, -2.0, 2.0), own):
        assert np.array_equal(prepare(phantom.image, start=start).problem.start, start < 0)
    for start in (phantom.image.data - 100, ndimage.shift(inside * 1.0, 0.3)):
        with pytest.raises(InputError, match="start image holds"):
            prepare(phantom.image, start=start)
