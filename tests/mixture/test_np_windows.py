import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import isofront

RANGE = (
    -0.37,
    4.41,
)  # No edge falls on a whole number, where a flat cell's bin would be a matter of rounding.


def supersampled(image, points=20_000):
    """The interpolant at a lattice of points in every cell: linear, bilinear, or linear in six tetrahedra."""
    from scipy.stats import qmc

    offsets = qmc.Sobol(image.ndim, seed=0).random_base2(int(np.log2(points)) + 2)
    found = []
    for origin in np.ndindex(*(n - 1 for n in image.shape)):
        cell = image[tuple(slice(at, at + 2) for at in origin)].astype(float)
        if image.ndim == 3:
            order = np.argsort(-offsets, axis=1)
            corners = np.cumsum(np.eye(3, dtype=int)[order], axis=1)
            path = np.column_stack([np.full(len(order), cell[0, 0, 0]), cell[*np.moveaxis(corners, 2, 0)]])
            found.append(path[:, 0] + (np.diff(path) * np.take_along_axis(offsets, order, 1)).sum(1))
        else:
            weights = [np.prod(np.where(c, offsets, 1 - offsets), axis=1) for c in np.ndindex(cell.shape)]
            found.append(cell.ravel() @ weights)
    return np.concatenate(found)


def assert_matches(image, bins=64, range=RANGE):
    masses, edges = isofront.np_windows(image, bins=bins, range=range)
    counts = np.histogram(supersampled(image), edges)[0]
    assert masses.sum() == pytest.approx(1)
    assert np.abs(np.cumsum(masses - counts / counts.sum())).max() < 1e-3


@pytest.mark.parametrize("shape", [(9,), (4, 5), (3, 3, 3)])
def test_agrees_with_supersampling(shape):
    assert_matches(np.random.default_rng(0).uniform(0, 4, shape))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(np.uint8, array_shapes(max_dims=3, min_side=2, max_side=3), elements=st.integers(0, 4)))
def test_agrees_with_supersampling_when_corners_tie(image):
    assert_matches(image)


@pytest.mark.parametrize(
    "corners", [[[0, 2], [2, 0]], [[0, 1], [1, 2]], [[0, 0], [0, 2]], [[0, 1], [1, 2 - 1e-7]]]
)
def test_saddles_and_planes_cut_at_their_own_levels(corners):
    assert_matches(np.array(corners, float), bins=8, range=(0, 2))


def test_mass_beyond_the_range_is_left_out():
    assert_matches(np.random.default_rng(1).uniform(0, 4, (5, 5)), range=(1, 3))


@pytest.mark.parametrize(
    "stroke", [np.s_[2, 3, :], np.s_[:, 1, 4], np.s_[3], np.s_[:, 2], np.s_[1:4, 2:5, :3]]
)
def test_a_thin_region_uses_the_cells_that_it_has(stroke):
    image = np.random.default_rng(0).uniform(0, 4, (6, 6, 6))
    mask = np.zeros(image.shape, bool)
    mask[stroke] = True
    expected = isofront.np_windows(image[stroke], range=RANGE)[0]
    assert isofront.np_windows(image, mask=mask, range=RANGE)[0] == pytest.approx(expected, abs=1e-9)


def test_lone_voxels_give_their_histogram():
    image = np.random.default_rng(0).uniform(0, 4, (20, 20))
    expected = np.histogram(np.diag(image), 16, RANGE)[0] / 20
    assert isofront.np_windows(image, mask=np.eye(20), bins=16, range=RANGE)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("shape", "kept"), [((40_000,), 2 / 3), ((200, 200), 4 / 9), ((35, 35, 35), 2 / 5)])
def test_white_noise_keeps_the_known_share_of_its_variance(shape, kept):
    masses, edges = isofront.np_windows(np.random.default_rng(0).normal(size=shape))
    assert masses @ ((edges[1:] + edges[:-1]) / 2) ** 2 == pytest.approx(kept, rel=0.04)


def test_a_constant_image_is_one_point_mass():
    masses, edges = isofront.np_windows(np.full((3, 3), 7))
    assert masses.max() == 1
    assert edges[masses.argmax()] <= 7 < edges[masses.argmax() + 1]


@pytest.mark.parametrize(
    "options",
    [{"mask": np.zeros((3, 3))}, {"mask": np.ones(2)}, {"bins": 0}, {"range": (2, 1)}, {"range": (20, 21)}],
)
def test_bad_input_is_refused(options):
    with pytest.raises(isofront.InputError):
        isofront.np_windows(np.arange(9).reshape(3, 3), **options)
