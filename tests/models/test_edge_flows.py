import numpy as np
import pytest
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.models.classical.edge_flow import stopping_function
from isofront.models.classical.workspace import Workspace
from isofront.phantoms import ball
from isofront.problem import Problem

MODELS = [isofront.GeodesicContour, isofront.DRLSE, isofront.Snake]


@pytest.mark.parametrize("model", MODELS)
def test_local_phase_holds_a_front_on_a_ridge_better_than_the_gradient(model):
    phantom = phantoms.step_to_ridge(25)
    results = (
        isofront.segment(phantom.image, phantom.seeds == 2, method=model(edges=e))
        for e in ("gradient", "phase")
    )
    by_gradient, by_phase = (dice(result.labels == 1, phantom.labels == 2) for result in results)
    assert by_phase > 0.99
    assert 1 - by_phase < (1 - by_gradient) / 2


@pytest.mark.parametrize("model", MODELS)
def test_the_balloon_can_inflate_a_start(model):
    disc = phantoms.ball((1, 1), radius=16)
    result = isofront.segment(disc.image, start=disc.seeds == 1, method=model(balloon=1))
    assert dice(result.labels == 1, disc.labels == 1) > 0.98


@pytest.mark.parametrize("model", MODELS)
def test_oblong_pixels_give_the_right_area(model):
    disc = phantoms.ball((0.5, 1.5), radius=16)
    result = isofront.segment(disc.image, disc.seeds == 1, method=model())
    assert result.volumes[1] == pytest.approx(disc.volumes[1], rel=0.03)


@pytest.mark.parametrize("model", MODELS)
def test_a_start_with_a_hole_finds_a_ring(model):
    outer, inner = (phantoms.ball((1, 1), (80, 80), radius=r, noise=5, seed=r) for r in (26, 14))
    ring = (outer.labels == 1) & (inner.labels == 2)
    start = ndimage.binary_dilation(ring, iterations=5)
    labels = isofront.segment(outer.image.data - inner.image.data, start=start, method=model()).labels
    assert dice(labels == 1, ring) > 0.97


def test_a_level_set_splits_around_two_objects():
    left, right = (phantoms.ball((1, 1), (48, 96), centre=(0, y), noise=5, seed=abs(y)) for y in (-22, 23))
    start = np.pad(np.ones((40, 88), bool), 4)
    labels = isofront.segment(
        left.image.data + right.image.data, start=start, method="geodesic-contour"
    ).labels
    assert ndimage.label(labels)[1] == 2
    assert dice(labels == 1, (left.labels == 1) | (right.labels == 1)) > 0.97


def test_snakes_that_meet_merge_and_do_not_tangle():
    phantom = ball((1, 1), (256, 256), radius=80)
    radii = np.hypot(*np.indices((256, 256)) - 128)
    rings = (radii < 50) & (radii % 16 > 10)
    work = Workspace(Problem((phantom.image.data,), (1.0, 1.0), seeds=phantom.seeds))
    stopping = stopping_function(work, "gradient")
    snake = isofront.Snake().contour(rings, work, stopping, stopping**3)
    assert len(snake._curves) > 1
    snake.advance(700)
    assert [len(curve) for curve in snake._curves] == pytest.approx([2 * np.pi * 80], rel=0.2)
