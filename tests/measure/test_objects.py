from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import pdist
from skimage.measure import marching_cubes, mesh_surface_area, points_in_poly

from isofront import Image
from isofront.arrays import whole_box
from isofront.filters.components import connected_parts
from isofront.measure.contours import class_contours
from isofront.measure.objects import find_objects, object_table
from isofront.measure.regions import background_class, share_out
from isofront.measure.shape import measure_shapes
from isofront.measure.splitting import depth_inside, split_touching
from isofront.measure.surfaces import class_surface
from isofront.measure.uptake import PEAK_RADIUS_MM
from isofront.measure.volumes import labels_in_box
from isofront.phantoms import ball, brain
from isofront.segmentation import Segmentation

SEEDS = st.integers(0, 10_000)
quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def of_fractions(*fractions):
    stack = np.array(fractions, np.float32)
    return Segmentation(
        tuple(range(1, len(stack) + 1)), whole_box(stack.shape[1:]), 1, stack, -stack, True, ""
    )


def measure_objects(found, image, units, number):
    return object_table(find_objects(found, image, [number]), image, units)


def speckle(seed, shape):
    """Three classes in quarters, so with many ties, inside a ragged mask."""
    rng = np.random.default_rng(seed)
    return of_fractions(
        *np.moveaxis(rng.multinomial(4, [1 / 3] * 3, shape) / 4, -1, 0) * (rng.random(shape) > 0.1)
    )


def test_each_lesion_gets_its_own_volume_place_and_uptake():
    spacing, shape = (2, 2, 3), (50, 24, 16)
    small, large = (
        ball(spacing, shape, radius=r, centre=(x, 1, 0)).fractions[1] for r, x in ((5, -25), (12, 20))
    )
    image = Image(1 + 3 * small + 9 * large, np.diag([*spacing, 1.0]), modality="PT")
    rows = measure_objects(of_fractions(small + large, 1 - small - large), image, ["SUV"], 1)
    assert [row["volume_ml"] for row in rows] == pytest.approx([7.238, 0.5236], rel=0.01)
    assert [row["centre_x_mm"] for row in rows] == pytest.approx([69, 24], abs=0.02)
    assert [row["max"] for row in rows] == pytest.approx([10, 4])
    assert rows[0]["mean"] == pytest.approx(image.data[large >= 0.5].mean())
    assert rows[0]["tlg"] == pytest.approx(rows[0]["mean"] * rows[0]["volume_ml"])
    # The sphere of 1 mL fits inside the large lesion, and holds all of the small one.
    assert [row["suv_peak"] for row in rows] == pytest.approx([10, 1 + 3 * 0.5236], rel=0.08)


def test_the_peak_matches_brute_force_on_a_sheared_grid_at_the_border():
    rng = np.random.default_rng(0)
    affine = np.array([[3, 0, 0, 0], [0, 4, 1.5, 0], [0, 0, -3, 0], [0, 0, 0, 1.0]])
    data, share = rng.uniform(1, 9, (9, 8, 9)), np.zeros((9, 8, 9))
    share[:3, 3:5, 4], data[3, 3, 4] = 1, np.nan
    offsets = rng.uniform(-PEAK_RADIUS_MM, PEAK_RADIUS_MM, (200_000, 3))
    offsets = offsets[np.linalg.norm(offsets, axis=1) < PEAK_RADIUS_MM] @ np.linalg.inv(affine[:3, :3]).T
    padded = np.pad(data, 4, constant_values=np.nan)
    means = [np.nanmean(padded[tuple(np.rint(at + 4 + offsets).astype(int).T)]) for at in np.argwhere(share)]
    (row,) = measure_objects(of_fractions(share, 1 - share), Image(data, affine), ["Bq/mL"], 1)
    assert row["peak"] == pytest.approx(max(means), rel=0.01)


def test_every_channel_is_measured_and_pet_need_not_come_first():
    share = ball(noise=0).fractions[1]
    image = Image(np.stack([share * 40, share * 5], axis=-1), has_channels=True, modality="CT")
    (row,) = measure_objects(of_fractions(share, 1 - share), image, ["HU", "SUV"], 1)
    assert (row["max"], row["unit"], row["max_2"], row["unit_2"]) == (40, "HU", 5, "SUV")
    assert row["suv_peak"] == pytest.approx(5)


@quick
@given(SEEDS, st.sampled_from([(1.0, 1.3), (1.0, 1.1, 1.3)]))
def test_each_fraction_counts_for_the_nearest_object(seed, spacing):
    rng = np.random.default_rng(seed)
    fraction = rng.random((4,) * len(spacing)) ** 8
    fraction[fraction < 0.01] = 0
    fraction.flat[0] = 1
    parts, count = connected_parts(fraction > 0.5)
    sizes = share_out(parts, count, fraction, spacing)[0]
    distances = [ndimage.distance_transform_edt(parts != k + 1, spacing) for k in range(count)]
    nearest = np.isclose(distances, np.min(distances, axis=0))
    axes = tuple(range(1, nearest.ndim))
    assert sizes.sum() == pytest.approx(fraction.sum())
    assert (sizes <= (nearest * fraction).sum(axes) + 1e-9).all()
    assert (sizes >= (nearest * (nearest.sum(0) == 1) * fraction).sum(axes) - 1e-9).all()


def test_faint_fractions_are_shared_in_proportion():
    fraction = np.full((20, 20), 0.001)
    fraction[1, 1] = fraction[5, 5:8] = 1
    assert share_out(*connected_parts(fraction > 0.5), fraction, (1, 1))[0] == pytest.approx([1.099, 3.297])


def test_the_background_is_the_class_that_surrounds_the_rest():
    share = ball(noise=0).fractions[1]
    found = of_fractions(share, 1 - share)
    assert background_class(found, share.shape, None) == 2
    assert background_class(replace(found, class_numbers=(0, 1)), share.shape, None) == 0
    tight = ndimage.binary_dilation(share > 0)
    assert background_class(of_fractions(share, (1 - share) * tight), share.shape, tight) is None
    head = brain(3)
    assert background_class(of_fractions(*head.fractions.values()), head.mask.shape, head.mask) is None


@quick
@given(SEEDS)
def test_any_surface_is_closed_and_oriented(seed):
    mesh = class_surface(speckle(seed, (6, 5, 4)), Image(np.zeros((6, 5, 4))), 2)
    edges = np.stack([mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()], axis=1).tolist()
    assert sorted(edges) == sorted(edge[::-1] for edge in edges)
    assert len(np.unique(edges, axis=0)) == len(edges)
    assert np.isfinite(mesh.vertices).all()
    assert mesh.volume > 0


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.5, 4), (4, 0.5, 0.5)])
def test_a_surface_follows_the_ball_between_the_voxels(spacing):
    phantom = ball(spacing, centre=(1.3, 0.7, 1.9))
    mesh = class_surface(of_fractions(*phantom.fractions.values()), phantom.image, 1)
    centre = (np.array(phantom.image.shape) - 1) / 2 * spacing + (1.3, 0.7, 1.9)
    assert mesh.volume == pytest.approx(4188.79, rel=0.002)
    assert np.linalg.norm(mesh.vertices - centre, axis=1) == pytest.approx(10, abs=0.11 * max(spacing))


@quick
@given(SEEDS, st.integers(1, 3))
def test_outlines_hold_just_the_labelled_pixels(seed, number):
    found = speckle(seed, (12, 14))
    centres, filled = np.argwhere(np.ones((12, 14))), np.zeros(12 * 14, int)
    for patch in class_contours(found, number, 0).patches():
        filled += points_in_poly(centres, patch.keyholed())
    assert np.array_equal(filled, labels_in_box(found).ravel() == number)


def test_an_island_in_a_hole_keeps_its_own_hole():
    rings = np.abs(np.indices((15, 15)) - 7).max(axis=0) % 4 >= 2
    patches = list(class_contours(of_fractions(rings, ~rings), 1, 0).patches())
    assert [len(patch.holes) for patch in patches] == [1, 1]
    filled = sum(points_in_poly(np.argwhere(np.ones((15, 15))), patch.keyholed()) for patch in patches)
    assert np.array_equal(filled, rings.ravel())


@quick
@given(SEEDS)
def test_shapes_are_those_of_each_objects_own_mesh(seed):
    rng = np.random.default_rng(seed)
    ids = rng.integers(0, 3, (5, 6, 4)).astype(np.int32)
    axes = np.diag([1, 2, 0.7]) + rng.normal(0, 0.1, (3, 3))
    shapes = measure_shapes(ids, 2, axes)
    for row in range(2):
        vertices, faces = marching_cubes(np.pad(ids == row + 1, 1), 0.5)[:2]
        vertices = vertices @ axes.T
        area, volume = mesh_surface_area(vertices, faces), abs(np.linalg.det(vertices[faces]).sum()) / 6
        assert shapes.surface[row] == pytest.approx(area, rel=1e-5)
        assert shapes.sphericity[row] == pytest.approx((36 * np.pi * volume**2) ** (1 / 3) / area, rel=1e-5)
        assert shapes.diameter[row] == pytest.approx(pdist(vertices).max(), rel=1e-5)


def test_a_rectangles_outline_cuts_its_corners():
    inside = np.pad(np.ones((4, 10)), 2)
    (row,) = measure_objects(
        of_fractions(inside, 1 - inside), Image(inside, np.diag([2.0, 1, 1, 1])), [""], 1
    )
    perimeter = 2 * 6 + 2 * 9 + 4 * np.hypot(1, 0.5)
    assert row["perimeter_mm"] == pytest.approx(perimeter)
    assert row["sphericity"] == pytest.approx(2 * np.sqrt(np.pi * 79) / perimeter)
    assert row["longest_diameter_mm"] == pytest.approx(np.hypot(8, 9))


def test_threshold_volumes_keep_to_their_own_lesion():
    squares = [np.sum((np.indices((60, 24, 24)).T - (x, 12, 12)).T ** 2, axis=0) for x in (18, 36)]
    lesions = [peak * np.exp(-each / 18) for peak, each in zip((12, 3), squares, strict=True)]
    image, inside = Image(np.maximum(*lesions), np.diag([2.0, 2, 2, 1])), np.minimum(*squares) < 9
    rows = measure_objects(of_fractions(inside, ~inside), image, ["SUV"], 1)
    for row, lesion in zip(rows, lesions, strict=True):
        levels = {"41pct": 0.41 * lesion.max(), "50pct": 0.5 * lesion.max(), "suv2.5": 2.5, "suv4": 4}
        for name, level in levels.items():
            assert row[f"volume_ml_{name}"] == pytest.approx(0.008 * np.sum(lesion >= level))


@quick
@given(SEEDS, st.sampled_from([(1.0, 1.3), (2.0, 0.7, 1.0)]))
def test_the_depth_is_the_euclidean_distance(seed, spacing):
    region = np.random.default_rng(seed).random((11,) * len(spacing)) > 0.03
    region.flat[5] = False
    assert depth_inside(region, spacing) == pytest.approx(ndimage.distance_transform_edt(region, spacing))


@pytest.mark.parametrize("spacing", [(1, 1), (1, 1, 1), (1, 1, 3)])
@pytest.mark.parametrize("sign", [1, -1])
def test_touching_balls_are_parted_and_a_long_object_is_not(spacing, sign):
    x, y, *z = np.ix_(*(np.arange(0, size, step) for size, step in zip((70, 70, 30), spacing, strict=False)))
    off = sum((each - 15) ** 2 for each in z)
    large, small = ((x - at) ** 2 + (y - 16) ** 2 + off < r**2 for at, r in ((20, 13), (38, 8)))
    long = ((x - 35) / 3) ** 2 + (y - 50) ** 2 + off < 81
    region = large | small | long
    values = sign * 100 * region + np.random.default_rng(0).normal(0, 10, region.shape)
    ids, count = split_touching(region, values, spacing)
    assert count == 3
    assert np.array_equal(ids > 0, region)
    for each in (large, small, long):
        assert np.bincount(ids[each]).max() > 0.9 * each.sum()


def test_a_dark_line_parts_what_has_no_neck():
    y, x = np.indices((40, 70))
    region = np.hypot(y - 20, np.maximum(np.abs(x - 35) - 12, 0)) < 12
    assert split_touching(region, 100.0 * region, (1, 1))[1] == 1
    assert split_touching(region, region * np.where(np.abs(x - 35) < 2, 40, 100.0), (1, 1))[1] == 2


def test_object_numbers_are_rows_and_small_objects_can_be_left_out():
    labels = np.full((12, 20), 3)
    labels[1:3, 1:3], labels[5:9, 5:9], labels[10, 1], labels[1:4, 12:15] = 1, 1, 1, 2
    found, image = of_fractions(*(labels == k for k in (1, 2, 3))), Image(labels)
    objects = find_objects(found, image, [1, 2], min_volume=2)
    rows = object_table(objects, image, [""])
    assert [(row["label"], row["object"], row["voxels"]) for row in rows] == [
        (1, 1, 16),
        (1, 2, 4),
        (2, 1, 9),
    ]
    assert np.bincount(objects.ids.ravel()).tolist()[1:] == [16, 4, 9]
    assert object_table(find_objects(found, image, [1, 2], min_volume=99), image, [""]) == []


@quick
@given(SEEDS, st.lists(st.integers(1, 9), min_size=2, max_size=3), st.floats(0, 0.6))
def test_connected_parts_are_scipys(seed, shape, share):
    region = np.random.default_rng(seed).random(shape) < share
    parts, count = connected_parts(region)
    expected = ndimage.label(region, np.ones((3,) * region.ndim))
    assert count == expected[1]
    assert np.array_equal(parts, expected[0])


@pytest.mark.parametrize("shape", [(37, 23), (9, 7, 11), (2, 30, 5)])
def test_objects_do_not_depend_on_the_threads_or_the_slabs(monkeypatch, shape):
    fraction = np.random.default_rng(0).random(shape, np.float32) ** 3
    found, image = of_fractions(fraction, 1 - fraction), Image(fraction)

    def table():
        rows = object_table(find_objects(found, image, [1]), image, [""])
        return np.array([[value for value in row.values() if value != ""] for row in rows])

    whole = table()
    monkeypatch.setattr("isofront.measure.regions._SLAB_VOXELS", 1)
    monkeypatch.setattr("isofront.measure.shape._VOXELS_AT_ONCE", 50)
    monkeypatch.setattr("isofront.backend.threads._VOXELS_WORTH_A_THREAD", 1)
    monkeypatch.setattr("isofront.backend.threads._limit", 1)
    alone = table()
    assert alone == pytest.approx(whole)
    monkeypatch.setattr("isofront.backend.threads._limit", 5)
    assert np.array_equal(table(), alone)
