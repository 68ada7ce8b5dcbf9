from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from isofront.mixture.bins import Binned
from isofront.mixture.density import class_density
from isofront.mixture.local import LocalLevels
from isofront.mixture.mixed import mixed_densities, mixed_shares
from isofront.mixture.model import fit_mixture, icls
from isofront.mixture.purity import Boundaries

CENTRES = np.arange(256) + 0.5


def masses(distribution):
    return np.diff(distribution.cdf(np.arange(257)))


def moments(density):
    mean = density @ CENTRES
    return mean, density @ (CENTRES - mean) ** 2


@pytest.mark.parametrize(
    ("downsampling", "ndim", "count"), [(1, 2, 0), (2, 2, 3), (2, 3, 7), (6, 2, 35), (6, 3, 35)]
)
def test_the_count_of_mixed_classes_follows_the_sub_voxels_up_to_a_bound(downsampling, ndim, count):
    assert mixed_shares(downsampling, ndim, 1) == pytest.approx(np.arange(1, count + 1) / (count + 1))


def test_mixed_classes_match_the_downsampling_model():
    rng, shares, sub_voxels = np.random.default_rng(0), mixed_shares(6, 2, 1), 36
    mixed = mixed_densities(masses(stats.norm(60, 8)), masses(stats.norm(190, 12)), shares, noise=150)
    for bright in (4, 18, 30):
        fine = np.hstack(
            [rng.normal(60, 8 * 6, (50_000, sub_voxels - bright)), rng.normal(190, 12 * 6, (50_000, bright))]
        )
        coarse = np.histogram(fine.mean(axis=1), np.arange(257))[0] / len(fine)
        assert np.abs(np.cumsum(mixed[bright - 1] - coarse)).max() < 0.012


def test_a_mix_with_a_two_moded_ground_has_a_mode_halfway_to_each():
    ground = (masses(stats.norm(30, 3)) + masses(stats.norm(230, 3))) / 2
    even = mixed_densities(ground, masses(stats.norm(130, 3)), mixed_shares(6, 2, 1), noise=9)[17]
    assert [CENTRES[:130][even[:130].argmax()], CENTRES[130:][even[130:].argmax()]] == pytest.approx(
        [80, 180], abs=1
    )


def test_mixed_classes_of_two_channels_lie_on_the_line_between_the_pure_ones():
    pure = np.zeros((2, 64, 64))
    pure[0, 10, 50] = pure[1, 40, 20] = 1
    shares = mixed_shares(4, 2, 2)
    mixed = mixed_densities(*pure, shares, noise=1)
    assert mixed.sum(axis=2) @ np.arange(64) == pytest.approx(10 + 30 * shares, abs=0.3)
    assert mixed.sum(axis=1) @ np.arange(64) == pytest.approx(50 - 30 * shares, abs=0.3)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(2, 6), st.integers(0, 999))
def test_icls_finds_the_constrained_minimum(classes, seed):
    rng = np.random.default_rng(seed)
    densities, observed = rng.dirichlet(np.ones(12), classes), rng.dirichlet(np.ones(12))
    least = rng.random(classes) * 0.5 / classes

    def error(weights):
        return np.sum((weights @ densities - observed) ** 2)

    total = optimize.LinearConstraint(np.ones(classes), 1, 1)
    best = optimize.minimize(
        error, least / least.sum(), bounds=optimize.Bounds(least), constraints=total, tol=1e-12
    )
    weights = icls(densities, observed, least)
    assert weights.sum() == pytest.approx(1)
    assert (weights >= least - 1e-6).all()
    assert error(weights) <= best.fun + 1e-7


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(2, 45), st.integers(0, 999), st.booleans())
def test_icls_gives_the_weights_of_scipys_solver_even_for_twin_classes(classes, seed, has_twins):
    rng = np.random.default_rng(seed)
    densities, observed = rng.dirichlet(np.ones(60), classes), rng.dirichlet(np.ones(60))
    densities[-1] = densities[0 if has_twins else -1]
    weights = icls(densities, observed, np.zeros(classes))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("isofront.mixture.model._MOST_EXCHANGES", 0)
        assert weights == pytest.approx(icls(densities, observed, np.zeros(classes)), abs=1e-7)


def test_the_weights_of_a_known_mixture_are_recovered():
    rng = np.random.default_rng(0)
    bright = np.concatenate([np.zeros(300_000), np.ones(450_000), rng.random(250_000)])
    observed = np.histogram(rng.normal(70 + 110 * bright, 9), np.arange(257))[0]
    pure = np.array([masses(stats.norm(mean, 9)) for mean in (70, 180)])
    mixture = fit_mixture(pure, observed, {(0, 1): 1.0}, mixed_shares(6, 2, 1), np.zeros(2), noise=81)
    assert mixture.weights[:2] == pytest.approx([0.3, 0.45], abs=0.015)
    assert mixture.weights @ mixture.compositions[:, 1] == pytest.approx(bright.mean(), abs=0.003)
    assert mixture.mean_fractions()[1, 125] == pytest.approx(0.5, abs=0.02)


def test_of_very_many_pairs_only_those_that_touch_most_mix():
    pure = np.array([masses(stats.norm(mean, 2)) for mean in np.linspace(20, 235, 40)])
    pairs = list(combinations(range(40), 2))
    contacts = {pair: (index + 1) / 304_590 for index, pair in enumerate(pairs)}
    mixture = fit_mixture(pure, pure.mean(axis=0), contacts, np.array([0.5]), np.zeros(40), noise=4)
    assert [tuple(np.flatnonzero(each)) for each in mixture.compositions[40:]] == pairs[-256:]
    assert mixture.weights @ mixture.densities == pytest.approx(mixture.observed, abs=1e-4)


@pytest.mark.parametrize("shape", [(120, 120), (26, 26, 26)])
def test_a_density_gets_back_the_variance_that_interpolation_took(shape):
    values = np.random.default_rng(0).normal(0.5, 0.05, (1, *shape)).astype(np.float32)
    region = np.ones(shape, bool)
    density = class_density(Binned.of(values), region, np.flatnonzero(region), [0.05], 0.0, "np-windows")
    assert moments(density) == pytest.approx((128, (0.05 * 256) ** 2), rel=0.06)


@pytest.mark.parametrize(("width", "depth"), [(1, 1), (10, 5), (30, 13)])
def test_the_depth_of_mixing_follows_the_ramp(width, depth):
    ramp = np.clip((np.arange(100) - 49.5) / width + 0.5, 0, 1)
    values = (ramp + np.random.default_rng(0).normal(0, 0.01, (1, 80, 100))).astype(np.float32)
    boundaries = Boundaries(np.tile(ramp > 0.5, (80, 1)).astype(np.uint8), values)
    assert boundaries.depths[1] == pytest.approx(depth, abs=1)
    assert boundaries.contacts == {(0, 1): 1}


@pytest.mark.parametrize(("texture", "cut"), [(0, 0.5), (0.2, 1 / 3)])
def test_local_levels_follow_each_object_and_cut_nearer_to_the_even_class(texture, cut):
    x = np.indices((60, 200))[1]
    inside, level = abs(x % 50 - 25) < 9, 0.2 + 0.2 * (x // 50)
    values = inside * level * np.random.default_rng(0).normal(1, texture, x.shape)
    local = LocalLevels.of(values[None].astype(np.float32), inside.astype(np.uint8), [1, 1], (1.0, 1.0), 4.0)
    assert [local.places[inside & (level == each)].mean() for each in np.unique(level)] == pytest.approx(
        [1] * 4, abs=0.03
    )
    assert local.cut == pytest.approx(cut, abs=0.03)
