import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from known_results import known_result

from isofront import InputError
from isofront.edits import (
    Cut,
    Erase,
    FillHoles,
    Margin,
    Merge,
    Paint,
    RemoveSmall,
    apply_edits,
    edit_from_record,
    edit_record,
)
from isofront.edits.footprints import stroke_voxels
from isofront.image import Image
from isofront.segmentation import MixtureFit

SHAPE, SPACING = (56, 56, 26), (0.8, 0.8, 2.0)
MIDDLE = (27.3, 28.1, 12.6)
BOX = (slice(10, 46), slice(10, 46), slice(5, 21))


def ball(radius, centre=MIDDLE, shape=SHAPE, spacing=SPACING):
    """Each voxel's share of a ball, from four samples along each axis."""
    axes = [
        ((np.arange(4 * n) + 0.5) / 4 - 0.5 - c) * s for n, c, s in zip(shape, centre, spacing, strict=True)
    ]
    inside = sum(each**2 for each in np.meshgrid(*axes, indexing="ij", sparse=True)) < radius**2
    return inside.reshape([n for size in shape for n in (size, 4)]).mean(tuple(range(1, 2 * len(shape), 2)))


def millilitres(radius):
    return 4 / 3 * np.pi * radius**3 / 1000


def result_with(*objects, spacing=SPACING, **options):
    """The objects are classes 1, 2, ... and the background is class 9."""
    image = Image(np.zeros(objects[0].shape, np.float32), np.diag([*spacing, 1, 1][:4]))
    return known_result(image, {**dict(enumerate(objects, 1)), 9: 1 - sum(objects)}, **options)


def edited(result, *edits, background=9):
    found = apply_edits(result.segmentation, edits, result.image, result.mask, background)
    return replace(result, segmentation=found)


@pytest.fixture(scope="module")
def lesion():
    return result_with(ball(10), box=BOX)


@pytest.mark.parametrize("distance", [-4, -0.5, 0.5, 3, 9])
def test_a_margin_moves_a_ball_s_radius_on_thick_slices(lesion, distance):
    volume = edited(lesion, Margin(1, distance)).volumes[1]
    assert (volume / millilitres(1)) ** (1 / 3) == pytest.approx(10 + distance, abs=0.1 * max(SPACING))


def test_a_margin_in_2d():
    disc = result_with(ball(6, (20.2, 19.7), (40, 40), (0.5, 0.7)), spacing=(0.5, 0.7))
    assert edited(disc, Margin(1, 2)).volumes[1] == pytest.approx(np.pi * 8**2, rel=0.02)


def test_a_margin_stops_at_other_objects_and_at_the_mask():
    mask = np.ones(SHAPE, bool)
    mask[:, :, :7] = False
    first, second = ball(6), ball(4, (42, 28, 13))
    before = result_with(first, second, mask=mask)
    before.segmentation.fractions[:, ~mask] = 0
    after = edited(before, Margin(1, 8))
    assert np.array_equal(after.fractions[2], before.fractions[2])
    assert not after.fractions[1][~mask].any()
    assert after.volumes[1] > 0.85 * millilitres(14)


def test_holes_are_filled_with_their_rims_and_an_enclosed_object_stays():
    inner = ball(2.5, (33, 28, 13))
    after = edited(result_with(ball(12) - ball(3, (21, 28, 13)) - inner, inner), FillHoles(1))
    assert after.volumes[1] + after.volumes[2] == pytest.approx(millilitres(12), rel=0.002)
    assert np.allclose(after.fractions[2], inner)


def test_a_tunnel_is_a_hole_only_slice_by_slice():
    pierced = ball(10)
    pierced[26:30, 26:30] = 0
    before = result_with(pierced)
    assert edited(before, FillHoles(1)).volumes == before.volumes
    assert edited(before, FillHoles(1, axis=2)).volumes[1] == pytest.approx(millilitres(10), rel=0.005)


def test_small_parts_go_with_their_rims():
    large, small = ball(8, (18, 18, 12)), ball(3, (42, 42, 12))
    before = result_with(large + small)
    assert np.allclose(edited(before, RemoveSmall(1, 1.05 * millilitres(3))).fractions[1], large)
    assert edited(before, RemoveSmall(1, 0.95 * millilitres(3))).volumes == before.volumes


def test_a_cut_takes_what_its_loop_encloses_on_one_slice_or_all(lesion):
    loop = [(-5, 28.5, 13), (70, 28.5, 13), (70, 70, 13), (-5, 70, 13)]
    expected = lesion.fractions[1].copy()
    expected[:, 29:, 13] = 0
    assert np.array_equal(edited(lesion, Cut(1, loop, 2, all_slices=False)).fractions[1], expected)
    expected[:, 29:] = 0
    assert np.array_equal(edited(lesion, Cut(1, loop, 2)).fractions[1], expected)


def test_the_brush_is_exact_beyond_the_solved_box_and_for_a_new_class(lesion):
    after = edited(lesion, Paint(4, [(2, 3, 1), (8, 3, 1)], 0, axis=2), Erase([MIDDLE], 3))
    assert np.argwhere(after.labels == 4).tolist() == [[i, 3, 1] for i in range(2, 9)]
    near = np.linalg.norm((np.indices(SHAPE).T - MIDDLE) * SPACING, axis=-1).T <= 3
    assert np.array_equal(after.labels == 1, (lesion.labels == 1) & ~near)
    assert (after.level_sets[4][5, 3, 1] < 0, after.level_sets[1][27, 28, 13] > 0) == (True, True)


def test_without_a_background_what_is_erased_is_class_0(lesion):
    after = edited(lesion, Erase([MIDDLE], 3), background=None)
    assert (after.classes, after.labels[27, 28, 13]) == ((0, 1, 9), 0)


def test_a_merged_background_is_class_0_for_later_edits_and_in_the_mixture(lesion):
    densities = np.array([[0, 0.2, 0.8], [0.9, 0.1, 0], [0.2, 0.6, 0.2]])
    shares = np.array([[1, 0], [0, 1], [0.3, 0.7]])
    mixture = MixtureFit(np.arange(4), np.ones(3) / 3, densities, np.array([0.2, 0.7, 0.1]), shares)
    before = replace(lesion, segmentation=replace(lesion.segmentation, mixture=mixture))
    after = edited(before, Merge(9, 0), Erase([MIDDLE], 1))
    assert (after.classes, after.labels[0, 0, 0], after.labels[27, 28, 13]) == ((0, 1), 0, 0)
    assert np.allclose(after.mixture.fitted, mixture.fitted)
    assert np.allclose(after.mixture.densities, densities[[1, 0, 2]])
    assert np.allclose(after.mixture.tissue_fractions[2], (0.7, 0.3))


places = st.tuples(*(st.floats(-4, size + 4) for size in SHAPE))
paths, axes, labels = st.lists(places, min_size=3, max_size=5), st.integers(0, 2), st.integers(1, 3)
any_edit = st.one_of(
    st.builds(Paint, labels, paths, st.floats(0, 6), st.none() | axes),
    st.builds(Erase, paths, st.floats(0, 6), st.none() | axes),
    st.builds(Cut, labels, paths, axes, st.booleans()),
    st.builds(FillHoles, labels, st.none() | axes),
    st.builds(RemoveSmall, labels, st.floats(0, 6)),
    st.builds(Merge, st.sampled_from([1, 2, 9]), st.integers(0, 3)),
    st.builds(Margin, labels, st.floats(-12, 12)),
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(any_edit, min_size=1, max_size=3))
def test_any_edits_keep_the_sum_leave_their_input_and_repeat_from_json(lesion, edits):
    before = lesion.segmentation.fractions.copy()
    after = edited(lesion, *edits)
    assert np.array_equal(lesion.segmentation.fractions, before)
    assert np.allclose(sum(after.fractions.values()), 1, atol=1e-5)
    assert after.segmentation.fractions.min() >= 0
    assert after.segmentation.fronts.shape == after.segmentation.fractions.shape
    assert [edit_from_record(json.loads(json.dumps(edit_record(edit)))) for edit in edits] == edits


@settings(max_examples=30, deadline=None, derandomize=True)
@given(paths, st.floats(2, 6))
def test_a_stroke_covers_what_a_naive_search_finds(path, radius):
    from scipy.spatial import KDTree

    box, covered = stroke_voxels(path, radius, None, SHAPE, SPACING)
    found = np.zeros(SHAPE, bool)
    found[box] = covered
    line = np.linspace(path[:-1], path[1:], 400).reshape(-1, 3) * SPACING
    distances = KDTree(line).query(np.indices(SHAPE).T * SPACING, distance_upper_bound=7)[0].T
    assert found[distances < radius - 1e-6].all()
    assert not found[distances > radius + 0.02].any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Margin(0, 2), "label must be a whole number from 1"),
        (lambda: Margin(1, float("nan")), "distance must be a number"),
        (lambda: RemoveSmall(1, -1), "min_volume must be a number from 0"),
        (lambda: Paint(1, [(1, 2), (3,)], 1), "two or three numbers"),
        (lambda: Paint(1, [(1, 2)], 1), "the image is 3D"),
        (lambda: Cut(1, [(0, 0, 0), (1, 0, 0), (0, 1, 0)]), "needs the axis"),
        (lambda: FillHoles(1, 3), "no slices across axis 3"),
        (lambda: "grow", "An edit must be one of"),
    ],
)
def test_a_bad_edit_is_refused(lesion, make, message):
    with pytest.raises(InputError, match=message):
        edited(lesion, make())
