"""Smoothing, pooling and intensity scales, each against a naive reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from isofront.filters.convolution import convolve_along
from isofront.filters.edges import edge_stopping
from isofront.filters.intensity import noise_level, robust_range
from isofront.filters.pooling import pooled
from isofront.filters.smoothing import gaussian
from isofront.filters.stabilising import Stabiliser

shapes = st.lists(st.integers(1, 7), min_size=2, max_size=3).map(tuple)
quickly = settings(derandomize=True, max_examples=25, deadline=None)


@quickly
@given(shapes, st.floats(0.7, 3))
def test_smoothing_is_scipys(shape, sigma):
    values, spacing = np.random.default_rng(0).random(shape), (1.0, 0.5, 2.0)[: len(shape)]
    widths = np.divide(sigma, spacing)
    expected = ndimage.gaussian_filter(values, widths, mode="nearest", radius=np.ceil(3 * widths).astype(int))
    assert gaussian(values, sigma, spacing) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("shape", [(60, 50), (20, 24, 28)])
def test_pooling_cuts_noise_and_keeps_a_step_and_a_sheet(shape):
    clean = np.zeros(shape, np.float32)
    clean[..., 15:], clean[..., 6] = 0.8, 0.5
    noisy = clean + np.random.default_rng(0).normal(0, 0.04, shape).astype(np.float32)
    error = pooled(noisy[None], [0.04], None)[0] - clean
    assert error.std() < 0.04 / 2
    assert np.abs(error.reshape(-1, shape[-1]).mean(axis=0)).max() < 0.02


def test_pooling_takes_nothing_from_beyond_the_mask():
    rng = np.random.default_rng(0)
    values, mask = rng.random((2, 9, 10, 11), np.float32), rng.random((9, 10, 11)) < 0.7
    other = np.where(mask, values, np.float32(0.5))
    assert np.array_equal(pooled(values, [0.3, 0.3], mask)[:, mask], pooled(other, [0.3, 0.3], mask)[:, mask])


def test_noise_level_ignores_a_ramp_a_step_and_padding():
    values = np.random.default_rng(0).normal(0, 2, (40, 40, 40)) + 5 * np.arange(40)
    values[20:] += 100
    values[:, :15] = 0
    assert noise_level(values) == pytest.approx(2, rel=0.1)


def test_the_range_keeps_a_small_lesion_and_drops_a_stray_voxel():
    values = np.random.default_rng(0).normal(10, 1, (60, 60, 60))
    values[10:12, 10:12, 10:12], values[40, 40, 40] = 50, 5000
    assert 50 <= robust_range(values, None)[1] < 70


def test_edge_stopping_is_low_only_on_the_edge_at_any_scale():
    values = (np.arange(40) > 20) + np.random.default_rng(0).normal(0, 0.05, (1, 30, 40))
    stopping = edge_stopping(values, (1.0, 1.0))
    assert stopping[:, 20:22].max() < 0.1 < 0.8 < stopping[:, :15].mean()
    assert edge_stopping(values * 1e3, (1.0, 1.0)) == pytest.approx(stopping, abs=1e-4)


@pytest.mark.parametrize("grows", [False, True])
def test_noise_is_evened_out_only_where_it_grows(grows):
    rng, means = np.random.default_rng(0), np.repeat([30, 120, 400], 50) * np.ones((150, 1))
    values = ((rng.poisson(means) if grows else rng.normal(means, 6)) / 500).astype(np.float32)
    stabiliser = Stabiliser.of(values, None, true_zero=0.0)
    assert (stabiliser is not None) == grows
    if grows:
        even = stabiliser.even(values)
        assert even[:, 100:].std() == pytest.approx(even[:, :50].std(), rel=0.15)
        assert stabiliser.restored(even) == pytest.approx(values, abs=1e-5)


@pytest.mark.parametrize(
    "shape", [(300,), (3, 2, 5), (300, 290, 2), (2, 70_000), (70_000, 2), (41, 37, 53)], ids=str
)
@pytest.mark.parametrize("taps", [1, 3, 9, 23])
def test_a_correlation_is_scipys_across_pieces_chunks_and_borders(shape, taps):
    rng = np.random.default_rng(taps)
    field, weights = rng.random(shape, np.float32), rng.uniform(-1, 1, taps).astype(np.float32)
    for axis in range(field.ndim):
        expected = ndimage.correlate1d(field, weights, axis, mode="nearest")
        assert np.abs(convolve_along(field, weights, axis) - expected).max() < 1e-5
        convolve_along(own := field.copy(), weights, axis, out=own)
        assert np.abs(own - expected).max() < 1e-5
