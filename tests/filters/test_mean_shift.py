import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isofront.filters.mean_shift import mean_shift


def naive_mode(values, mask, at, bandwidth):
    """Bai's equation 5 with a flat kernel over the 21 nearest pixels."""
    pixels = np.argwhere(mask)
    at, level = np.array(at), values[at]
    for _ in range(5):
        near = (((pixels - at) ** 2).sum(axis=1) <= 5) & (np.abs(values[mask] - level) <= bandwidth)
        if not near.any():
            break
        rise = values[mask][near].mean() - level
        level += rise
        if abs(rise) < 0.1 * bandwidth:
            break
        at += np.round((pixels[near] - at).mean(axis=0)).astype(int)
    return level


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.floats(0.1, 0.6))
def test_it_agrees_with_a_naive_climb(seed, bandwidth):
    rng = np.random.default_rng(seed)
    values, mask = rng.random((11, 13)), rng.random((11, 13)) > 0.2
    found = mean_shift(values.astype(np.float32), (1, 1), bandwidth, mask)
    expected = [naive_mode(values, mask, tuple(at), bandwidth) for at in np.argwhere(mask)]
    # A shift of exactly half a pixel may round either way in float32.
    assert np.isclose(found[mask], expected, atol=1e-5).mean() > 0.95
    assert not found[~mask].any()


@pytest.mark.parametrize("spacing", [(1, 1), (1, 1, 1), (4, 1, 1)])
def test_noise_flattens_and_a_step_stays_sharp(spacing):
    clean = np.zeros((24,) * len(spacing), np.float32)
    clean[..., 12:] = 1
    noisy = clean + np.random.default_rng(0).normal(0, 0.1, clean.shape).astype(np.float32)
    error = mean_shift(noisy, spacing, 0.25) - clean
    assert error.std() < 0.04
    assert abs(error[..., 11].mean()) < 0.02
