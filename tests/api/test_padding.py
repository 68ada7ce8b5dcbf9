import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from isofront.inputs.prepare import prepare
from isofront.phantoms import ball

RADIUS = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0)
NOISE = np.random.default_rng(0).normal(0, 10, RADIUS.shape)
TISSUES = np.select([RADIUS < 10, RADIUS < 15], [300, 200], 100)


@pytest.mark.parametrize("level", [0, -2000, 180.5])
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_padding_round_noisy_tissues_is_left_out(level, classes):
    values = np.where(RADIUS < 20, TISSUES + NOISE, level)
    values[24, 24, 24] = level
    prepared = prepare(values, classes=classes)
    assert_array_equal(prepared.problem.mask, RADIUS < 20)
    assert "padding (70% of the image)" in prepared.warnings[0]


def test_tissue_that_fills_two_per_cent_of_a_zero_field():
    tissue = ball(shape=(30, 30, 30)).image.data
    assert prepare(np.pad(tissue, (10, 70)), classes=2).problem.mask.sum() == tissue.size


def test_without_noise_the_ground_is_padding_only_if_the_classes_are_there_without_it():
    values = TISSUES * (RADIUS < 20)
    assert_array_equal(prepare(values, classes=3).problem.mask, RADIUS < 20)
    assert prepare(values, classes=4).problem.mask is None


@pytest.mark.parametrize("classes", [None, 2])
@pytest.mark.parametrize(
    "values",
    [
        ball(noise=0).image.data,
        ball((0.5, 0.5, 4), noise=0, outside=0).image.data,
        ball((1, 1), noise=0, outside=0).image.data,
        RADIUS < 10,
        RADIUS < 2,
        (200 + NOISE) * (RADIUS < 10),
        ndimage.gaussian_filter(100.0 * (RADIUS < 10), 2),
        np.maximum(NOISE + 200 * (RADIUS < 10) - 5, 0),
    ],
)
def test_a_flat_ground_round_one_object_is_a_class(values, classes):
    prepared = prepare(values, classes=classes)
    assert (prepared.problem.mask, prepared.warnings) == (None, ())


def test_seeds_or_a_mask_leave_the_padding_in():
    values = (TISSUES + NOISE) * (RADIUS < 20)
    assert prepare(values, RADIUS < 3).problem.mask is None
    assert prepare(values, mask=RADIUS < 99).problem.mask.all()


@pytest.mark.parametrize("rounded", [False, True])
def test_padding_that_was_resampled_is_left_out_with_its_fringe(rounded):
    values = ndimage.shift((TISSUES + NOISE) * (RADIUS < 17), (0.4, -0.2, 0.3))
    mask = prepare(values.round().astype(np.int16) if rounded else values, classes=3).problem.mask
    assert mask[RADIUS < 16].mean() > 0.995
    assert mask.sum() == pytest.approx(np.sum(RADIUS < 17), rel=0.03)
