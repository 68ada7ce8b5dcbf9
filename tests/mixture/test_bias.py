"""The bias field is found whenever there is one, and anatomy is not taken for it."""

import numpy as np
import pytest
from scipy import ndimage

from isofront.mixture.bias_field import spline_scales
from isofront.mixture.bias_search import find_bias
from isofront.mixture.peaks import Peaks

GAIN = np.exp(0.2 * np.sin(np.arange(128) / 33))[:, None] * np.exp(np.arange(128) / 600)
BRIGHT = np.indices(GAIN.shape).sum(axis=0) // 9 % 2 == 1


def striped(gain_of_dark, gain_of_bright, offset=0.0, dark=0.3):
    values = np.where(BRIGHT, 0.6 * gain_of_bright, dark * gain_of_dark) + offset
    return (values + np.random.default_rng(0).normal(0, 0.005, BRIGHT.shape)).astype(np.float32)


@pytest.mark.parametrize("dark", [0.3, 0.54], ids=["distinct", "contrast below the field's span"])
def test_a_shared_gain_is_recovered(dark):
    bias = find_bias(striped(GAIN, GAIN, dark=dark), None, (1.0, 1.0), true_zero=0.0)
    assert bias.zero == 0
    assert np.std(np.log(bias.gain(GAIN) / GAIN)) < 0.004


def test_an_offset_does_not_spoil_the_correction():
    values = striped(GAIN, GAIN, offset=-0.2)
    corrected = find_bias(values, None, (1.0, 1.0), true_zero=5.0).corrected(values)
    assert max(corrected[each].std() for each in (BRIGHT, ~BRIGHT)) < 0.008


@pytest.mark.parametrize("gains", [(1, 1), (1, GAIN), (GAIN, 1), (GAIN, 1 / GAIN)])
def test_what_the_tissues_do_not_share_is_no_field(gains):
    assert find_bias(striped(*gains), None, (1.0, 1.0), true_zero=0.0) is None


def test_one_tissue_shows_the_field_where_the_other_is_rare():
    values = striped(GAIN, GAIN, dark=0.6)
    values[60:63, 60:63] *= 0.5
    assert np.std(np.log(find_bias(values, None, (1.0, 1.0), 0.0).gain(GAIN) / GAIN)) < 0.004


def test_organs_that_differ_in_a_ct_are_no_field():
    rng = np.random.default_rng(0)
    organs = np.digitize(ndimage.gaussian_filter(rng.normal(size=GAIN.shape), 12), [-0.02, 0, 0.02])
    hounsfield = np.take([-100, 45, 60, 110], organs) + rng.normal(0, 8, GAIN.shape)
    hounsfield[:12] = -1000
    assert find_bias(((hounsfield + 1000) / 1200).astype(np.float32), None, (1.0, 1.0), 1000 / 1200) is None


def test_the_splines_hold_any_linear_ramp():
    for bases in spline_scales((40, 7, 2), (1.0, 3.0, 1.0)):
        for basis in bases:
            assert basis.sum(axis=1) == pytest.approx(1, abs=1e-4)
            assert np.diff(basis @ np.arange(basis.shape[1]), 2) == pytest.approx(0, abs=1e-3)


def test_the_entropy_and_width_of_two_gaussian_peaks():
    values = np.random.default_rng(0).normal(np.arange(20_000) % 2, 0.02)
    peaks = Peaks.of(values, np.ones(values.size))
    assert peaks.entropy == pytest.approx(np.log(2 * 0.02 * np.sqrt(2 * np.pi * np.e)), abs=0.02)
    assert peaks.width == pytest.approx(0.02, rel=0.12)


@pytest.mark.parametrize("count", [0, 50])
def test_a_sample_has_the_gains_of_the_whole_field(count):
    values = striped(GAIN, GAIN)
    bias, at = find_bias(values, None, (1.0, 1.0), 0.0), np.arange(count) * 301
    assert bias.gain_at(at) == pytest.approx(bias.gain(values).ravel()[at], rel=1e-5)
