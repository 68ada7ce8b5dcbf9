import numpy as np
import pytest
from scipy import special

from isofront.filters.local_phase import boundary_strength

ALONG = np.arange(96) - 48
STEP = special.erf(ALONG / 1.2) / 2
RIDGE = np.exp(-0.5 * ALONG**2)


@pytest.mark.parametrize(
    "profile", [STEP, RIDGE, -RIDGE, STEP + RIDGE], ids=["step", "ridge", "valley", "blend"]
)
@pytest.mark.parametrize("spacing", [(1, 1), (3, 1, 1)])
def test_it_peaks_once_on_any_kind_of_boundary(profile, spacing):
    shape = (*[12] * (len(spacing) - 1), len(profile))
    values = profile + np.random.default_rng(0).normal(0, 0.03, shape)
    strength = boundary_strength(values, spacing).reshape(-1, len(profile)).mean(axis=0)
    assert abs(strength.argmax() - 48) <= 1
    assert strength.max() > 0.8
    assert strength[np.abs(ALONG) > 3].max() < 0.5
    assert strength[np.abs(ALONG) > 7].max() < 0.2


def test_a_faint_step_scores_like_a_strong_one():
    values = np.tile(np.concatenate([STEP, 0.625 + STEP / 4]), (16, 1))
    strength = boundary_strength(values, (1, 1))[8]
    assert strength[96 + 48] > 0.9 * strength[48]


def test_noise_is_no_boundary():
    assert boundary_strength(np.random.default_rng(0).normal(size=(96, 96)), (1, 1)).mean() < 0.02
