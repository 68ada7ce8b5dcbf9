import numpy as np
import pytest

from isofront import phantoms
from isofront.filters.clusters import find_clusters
from isofront.filters.intensity import noise_level, scale
from isofront.measure.overlap import dice
from isofront.problem import Problem


def clusters_of(phantom, **options):
    spacing = phantom.image.spacing
    values = scale(Problem((phantom.image.data,), spacing, phantom.mask)).grey
    return find_clusters(values, spacing, noise_level(values, phantom.mask), phantom.mask, **options)


BALLS = {
    "plain": {},
    "without noise": {"noise": 0},
    "noisy": {"noise": 30},
    "thick slices": {"spacing": (4, 0.5, 0.5)},
    "tiny in its field": {"spacing": (1, 1), "shape": (700, 700)},
    "dark and tiny": {"spacing": (1, 1), "shape": (700, 700), "inside": 0},
}


@pytest.mark.parametrize("options", BALLS.values(), ids=BALLS)
def test_a_ball_makes_two_classes(options):
    phantom = phantoms.ball(**options)
    found = clusters_of(phantom)
    assert len(found.levels) == 2
    assert dice(found.labels == ("inside" not in options), phantom.labels == 1) > 0.95


@pytest.mark.parametrize("noise", [0, 2, 10, 20])
def test_a_ramp_is_neither_a_class_nor_shading(noise):
    phantom = phantoms.strip(noise)
    found = clusters_of(phantom)
    assert len(found.levels) == 2
    assert np.mean(found.labels + 1 == phantom.labels) > 0.96


@pytest.mark.parametrize("options", [{}, {"thickness": 3, "shading": 0.2}])
def test_a_brain_has_three_classes(options):
    phantom = phantoms.brain(**options)
    found = clusters_of(phantom)
    assert len(found.levels) == 3
    assert np.mean((found.labels + 1 == phantom.labels)[phantom.mask]) > 0.93


def test_shading_is_divided_out():
    phantom = phantoms.shaded()
    found = clusters_of(phantom)
    assert len(found.levels) == 2
    assert dice(found.labels == 1, phantom.labels == 2) > 0.97
    assert dice(clusters_of(phantom, count=2, shaded=False).labels == 1, phantom.labels == 2) < 0.8


@pytest.mark.parametrize("count", [2, 3, 6])
def test_a_given_count_is_kept(count):
    found = clusters_of(phantoms.thick_slices(), count=count)
    assert np.unique(found.labels).tolist() == list(range(count))
    assert (np.diff(found.levels) > 0).all()
