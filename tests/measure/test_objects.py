from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import points_in_poly

from isofront import Image
from isofront.arrays import whole_box
from isofront.measure.contours import class_patches
from isofront.measure.objects import PEAK_RADIUS_MM, measure_objects
from isofront.measure.regions import background_class, split_objects
from isofront.measure.surfaces import class_surface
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
    fraction = rng.random((12,) * len(spacing)) ** 60
    fraction[fraction < 0.01] = 0
    fraction.flat[0] = 1
    objects = split_objects(fraction > 0.5, fraction, spacing)
    distances = [
        ndimage.distance_transform_edt(objects.ids != k + 1, spacing) for k in range(objects.sizes.size)
    ]
    nearest = np.isclose(distances, np.min(distances, axis=0))
    axes = tuple(range(1, nearest.ndim))
    assert objects.sizes.sum() == pytest.approx(fraction.sum())
    assert (objects.sizes <= (nearest * fraction).sum(axes) + 1e-9).all()
    assert (objects.sizes >= (nearest * (nearest.sum(0) == 1) * fraction).sum(axes) - 1e-9).all()


def test_faint_fractions_are_shared_in_proportion():
    fraction = np.full((20, 20), 0.001)
    fraction[1, 1] = fraction[5, 5:8] = 1
    assert split_objects(fraction > 0.5, fraction, (1, 1)).sizes == pytest.approx([1.099, 3.297])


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
    for patch in class_patches(found, number, 0):
        filled += points_in_poly(centres, patch.keyholed())
    assert np.array_equal(filled, labels_in_box(found).ravel() == number)


def test_an_island_in_a_hole_keeps_its_own_hole():
    rings = np.abs(np.indices((15, 15)) - 7).max(axis=0) % 4 >= 2
    patches = list(class_patches(of_fractions(rings, ~rings), 1, 0))
    assert [len(patch.holes) for patch in patches] == [1, 1]
    filled = sum(points_in_poly(np.argwhere(np.ones((15, 15))), patch.keyholed()) for patch in patches)
    assert np.array_equal(filled, rings.ravel())
