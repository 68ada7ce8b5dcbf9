import numpy as np
import pytest
from scipy import ndimage

from isofront import phantoms

MAKERS = [getattr(phantoms, name) for name in phantoms.__all__ if name != "Phantom"]


@pytest.mark.parametrize("make", MAKERS)
def test_labels_fractions_and_strokes_agree(make):
    phantom = make()
    inside = np.ones(phantom.labels.shape, bool) if phantom.mask is None else phantom.mask
    fractions = np.stack(list(phantom.fractions.values()))
    np.testing.assert_allclose(fractions.sum(axis=0), inside, atol=1e-6)
    np.testing.assert_array_equal(phantom.labels, (fractions.argmax(axis=0) + 1) * inside)
    painted = phantom.seeds > 0
    np.testing.assert_array_equal(phantom.seeds[painted], phantom.labels[painted])
    assert set(phantom.seeds[painted].tolist()) == set(phantom.names)


@pytest.mark.parametrize("make", [phantoms.ball, phantoms.strip, phantoms.pelvis, phantoms.pet_lesions])
def test_the_seed_alone_chooses_the_noise(make):
    np.testing.assert_array_equal(make().image.data, make().image.data)
    assert not np.array_equal(make().image.data, make(seed=1).image.data)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (4, 0.5, 0.5), (0.5, 0.5, 4), (1, 1), (0.5, 3)])
def test_the_ball_has_its_exact_volume(spacing):
    exact = 4 / 3 * np.pi if len(spacing) == 3 else 100 * np.pi
    phantom = phantoms.ball(spacing, centre=[0.3] * len(spacing))
    assert phantom.volumes[1] == pytest.approx(exact, rel=2e-4)
    assert phantom.image.spacing == spacing


def test_the_strip_has_thirty_mixed_columns():
    row = phantoms.strip().fractions[2][0]
    assert np.count_nonzero((row > 0) & (row < 1)) == 30


def test_the_thorax_has_the_stated_lesion_and_noise():
    phantom = phantoms.thorax()
    deep_lung = phantom.image.data[ndimage.binary_erosion(phantom.labels == 1, iterations=6)]
    assert np.count_nonzero(phantom.labels == 4) == 62
    assert deep_lung.std() / deep_lung.mean() == pytest.approx(0.2, abs=0.01)


def test_the_pet_lesions_have_the_stated_volumes():
    phantom = phantoms.pet_lesions()
    objects, count = ndimage.label(phantom.fractions[1] > 0)
    found = ndimage.sum(phantom.fractions[1], objects, range(1, count + 1)) * phantom.image.voxel_size
    cubes = [15**3] * 3 + [25**3] * 3 + [40**3 - 20**3] + [40**3] * 2
    np.testing.assert_allclose(np.sort(found), np.pi / 6 * np.array(cubes), rtol=0.01)
