import numpy as np
import pytest
from scipy import ndimage

from isofront import phantoms
from isofront.pet import blurred_channel
from isofront.pet.blurring import PointSpread, blurring, filtered
from isofront.pet.noise import Noise
from isofront.pet.shared import shared_contrasts
from isofront.pet.surface import Raster, Surface, harmonics


@pytest.mark.parametrize(("ndim", "count"), [(2, 9), (3, 25)])
def test_harmonics_are_orthonormal(ndim, count):
    points = np.random.default_rng(0).standard_normal((ndim, 100_000))
    values = harmonics(points / np.linalg.norm(points, axis=0), 4)
    np.testing.assert_allclose(values @ values.T / 100_000, np.eye(count), atol=0.02)


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (2.0, 2.0, 3.0)])
def test_a_surface_draws_a_balls_fractions(spacing):
    truth = phantoms.ball(spacing, centre=(0.3, 0.6, -0.8)[: len(spacing)]).fractions[1]
    surface = Surface.like(truth, 2)
    drawn = Raster(surface, truth.shape).fractions(surface.weights)
    assert drawn.sum() == pytest.approx(truth.sum(), rel=0.02)
    assert np.abs(drawn - truth).max() < 0.1


def test_a_surfaces_slopes_match_differences():
    surface = Surface.like(phantoms.ball((1.0, 1.0)).fractions[1], 3)
    raster, weights = Raster(surface, (48, 48)), np.random.default_rng(0).normal(0, 0.03, 7)
    for slope, step in zip(raster.jacobian(weights), 1e-4 * np.eye(7), strict=True):
        difference = (raster.fractions(weights + step) - raster.fractions(weights - step)) / 2e-4
        assert np.abs(difference - slope).sum() < 0.02 * np.abs(slope).sum()


def test_blurring_is_gaussian():
    image, sigmas = np.random.default_rng(0).random((12, 15, 18), np.float32), np.array([1.5, 2.0, 1.2])
    expected = ndimage.gaussian_filter(image, sigmas)
    np.testing.assert_allclose(filtered(image, blurring(image.shape, sigmas)), expected, atol=1e-3)


def test_the_point_spread_is_gaussian_until_it_is_given_a_shape():
    image, sigmas = np.random.default_rng(0).random((12, 15, 18), np.float32), np.array([1.5, 2.0, 1.2])
    expected = ndimage.gaussian_filter(image, sigmas)
    np.testing.assert_allclose(PointSpread(image.shape, sigmas, 0, 0).blurred(image), expected, atol=1e-3)
    step = np.tile(np.arange(30) < 15, (4, 1)).astype(np.float32)
    assert PointSpread(step.shape, np.array([2.0, 2.0]), 0, 0.8).blurred(step).max() > 1.03


def test_the_blurs_jacobian_matches_differences():
    image, blur = np.random.default_rng(0).random((12, 15), np.float32), np.array([0.2, -0.4, 0.1, 0.3])

    def spread(at):
        return PointSpread(image.shape, np.exp(at[:2]), *at[2:])

    for derivative, step in zip(spread(blur).jacobian(image), 0.01 * np.eye(4), strict=True):
        difference = spread(blur + step).blurred(image) - spread(blur - step).blurred(image)
        np.testing.assert_allclose(derivative, difference / 0.02, atol=1e-3)


@pytest.mark.parametrize("run", [1, 4])
def test_noise_that_neighbours_share_says_less(run):
    residual = np.repeat(np.random.default_rng(0).standard_normal((400, 400 // run)), run, axis=1)
    influence = np.pad(np.ones((4, 16)), ((0, 396), (0, 384)))
    noise = Noise(np.ones_like(residual), residual, residual.size)
    assert noise.excess(influence) == pytest.approx(run - (run - 1 / run) / 48 * run, rel=0.05)


def test_contrasts_are_pooled_only_as_far_as_they_agree():
    contrasts, errors = np.array([10, 10, 11, 5, 10.8]), np.array([0.005, 0.01, 0.1, 0.1, 0.011])
    shared = shared_contrasts(contrasts, np.zeros(5), errors)
    assert 10 < shared[2] < 10.45
    assert (np.abs(shared / contrasts - 1) < errors / 5)[[0, 1, 3, 4]].all()


@pytest.mark.parametrize("ct_contrast", [0, 40, 1000])
def test_the_blurred_channel_is_found_in_either_order(ct_contrast):
    rng, inside = np.random.default_rng(0), np.sum((np.indices((24,) * 3) - 12) ** 2, axis=0) < 25
    pet = ndimage.gaussian_filter(1 + 3.0 * inside, 1.3) + rng.normal(0, 0.15, inside.shape)
    ct = ct_contrast * inside + rng.normal(0, 15, inside.shape)
    assert (blurred_channel([pet, ct]), blurred_channel([ct, pet])) == (0, 1)
