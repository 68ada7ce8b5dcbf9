"""What every method promises, checked through the public API."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import isofront
from isofront import phantoms
from isofront.backend.threads import limit_threads
from isofront.measure.overlap import dice
from isofront.models import METHODS

EDGE_DRIVEN = {"snake", "geodesic-contour", "drlse"}
DISC = phantoms.ball((1, 1), radius=16, centre=(1.3, -2.1))
BALL = phantoms.ball((1, 1, 3), (40, 40, 14))
IN_DISC = DISC.labels == 1

pytestmark = pytest.mark.parametrize("method", METHODS)


def marks_for(method, phantom):
    """A small seed in the object or, for an edge-driven method, a loose outline."""
    if method in EDGE_DRIVEN:
        return {"start": ndimage.distance_transform_edt(phantom.labels != 1, phantom.image.spacing) < 6}
    return {"seeds": phantom.seeds == 1}


@cache
def disc_result(method):
    return isofront.segment(DISC.image, method=method, **marks_for(method, DISC))


def test_it_finds_a_noisy_disc_and_stops(method):
    result = disc_result(method)
    assert dice(result.labels == 1, IN_DISC) >= 0.95
    assert result.volumes[1] == pytest.approx(DISC.volumes[1], rel=0.04)
    assert result.converged
    assert not result.warnings


def test_it_finds_a_ball_on_thick_slices(method):
    marks = marks_for(method, BALL)
    if method == "snake":
        with pytest.raises(isofront.InputError, match="2D"):
            isofront.segment(BALL.image, method=method, **marks)
        return
    result = isofront.segment(BALL.image, method=method, **marks)
    assert dice(result.labels == 1, BALL.labels == 1) >= 0.95
    assert result.converged


def test_fractions_labels_and_fronts_agree(method):
    result = disc_result(method)
    fractions = np.stack([result.fractions[0], result.fractions[1]])
    assert fractions.dtype == np.float32
    assert fractions.min() >= 0
    np.testing.assert_allclose(fractions.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(result.labels, fractions.argmax(axis=0))
    depth = ndimage.distance_transform_edt(IN_DISC) - ndimage.distance_transform_edt(~IN_DISC)
    assert np.abs(result.level_sets[1] + depth).mean() < 1.5


@pytest.mark.parametrize(("factor", "offset"), [(1e-8, 0), (1e4, 0), (1, -1000), (-1, 0)])
def test_the_intensity_scale_does_not_matter(method, factor, offset):
    values = DISC.image.data.astype(float) * factor + offset
    result = isofront.segment(values, spacing=(1, 1), method=method, **marks_for(method, DISC))
    assert dice(result.labels == 1, disc_result(method).labels == 1) >= 0.99


def test_the_pixel_size_does_not_matter(method):
    result = isofront.segment(DISC.image.data, spacing=(0.5, 0.5), method=method, **marks_for(method, DISC))
    assert dice(result.labels == 1, disc_result(method).labels == 1) >= 0.98


def test_stray_values_do_not_matter(method):
    values = DISC.image.data.copy()
    values[[3, 70, 9], [5, 8, 66]] *= 100
    result = isofront.segment(values, method=method, **marks_for(method, DISC))
    assert dice(result.labels == 1, IN_DISC) >= 0.95


def test_it_needs_no_noise(method):
    clean = phantoms.ball((1, 1), radius=16, noise=0)
    result = isofront.segment(clean.image, method=method, **marks_for(method, clean))
    assert dice(result.labels == 1, clean.labels == 1) >= 0.95


def test_strokes_keep_their_labels_even_against_the_image(method):
    seeds = np.array([0, 300, 7], np.uint16)[DISC.seeds]
    seeds[48, 36] = 7
    if method not in EDGE_DRIVEN:  # Their balloon would rightly fill the ground from here.
        seeds[2, 2] = 300
    result = isofront.segment(DISC.image, seeds, method=method)
    np.testing.assert_array_equal(result.labels[seeds > 0], seeds[seeds > 0])
    assert dice(result.labels == 300, IN_DISC) >= 0.93


def test_a_one_voxel_seed_is_enough(method):
    seeds = np.zeros_like(DISC.seeds)
    seeds[39, 36] = 1
    assert dice(isofront.segment(DISC.image, seeds, method=method).labels == 1, IN_DISC) >= 0.95


def test_a_start_is_free_to_move(method):
    start = ndimage.binary_dilation(IN_DISC, iterations=4)
    assert dice(isofront.segment(DISC.image, start=start, method=method).labels == 1, IN_DISC) >= 0.95


@pytest.mark.parametrize("classes", [2, None])
def test_with_no_marks_classes_rise_with_intensity(method, classes):
    if method == "rsf":
        with pytest.raises(isofront.InputError, match="seeds or a start"):
            isofront.segment(DISC.image, classes=classes, method=method)
        return
    result = isofront.segment(DISC.image, classes=classes, method=method)
    assert set(result.fractions) == {1, 2}
    assert dice(result.labels == 2, IN_DISC) >= 0.95


def test_three_classes_from_strokes(method):
    dim = phantoms.ball((1, 1), (64, 96), radius=13, centre=(0, -22), inside=100, outside=0, noise=0)
    bright = phantoms.ball((1, 1), (64, 96), radius=13, centre=(0, 22), inside=250, outside=50)
    seeds = (dim.seeds == 1) + 2 * (bright.seeds == 1)
    seeds[[2, -3], 2:-2] = 3
    labels = isofront.segment(dim.image.data + bright.image.data, seeds, method=method).labels
    assert dice(labels == 1, dim.labels == 1) >= 0.95
    assert dice(labels == 2, bright.labels == 1) >= 0.95


def test_nothing_outside_the_mask_counts(method):
    rows, columns = np.indices(IN_DISC.shape)
    mask = (rows + columns > 60) & (rows > 4)
    seeds = DISC.seeds * mask
    results = [
        isofront.segment(np.where(mask, DISC.image.data, filler), seeds, mask=mask, method=method)
        for filler in (0, 1e6)
    ]
    np.testing.assert_array_equal(results[0].fractions[1], results[1].fractions[1])
    assert not results[0].labels[~mask].any()
    assert not results[0].fractions[2][~mask].any()
    assert dice(results[0].labels == 1, IN_DISC & mask) >= 0.95


def test_steps_show_progress(method):
    steps, shapes = [], set()

    def note(step):
        steps.append(step.done)
        shapes.add((step.labels().shape, IN_DISC[step.box].shape))

    isofront.segment(DISC.image, DISC.seeds, method=method, progress=note)
    assert steps
    assert [0, *steps, 1] == sorted([0, *steps, 1])
    assert all(made == boxed for made, boxed in shapes)


def test_the_thread_count_does_not_matter(method):
    large = phantoms.ball((1, 1), (320, 320), radius=70)
    fractions = []
    for threads in (1, 3):
        earlier = limit_threads(threads)
        try:
            fractions.append(
                isofront.segment(large.image, method=method, **marks_for(method, large)).fractions[1]
            )
        finally:
            limit_threads(earlier)
    np.testing.assert_array_equal(*fractions)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    shape=st.lists(st.integers(2, 9), min_size=2, max_size=3),
    levels=st.sampled_from([2, 3, 1000]),
    marks=st.sampled_from(["seeds", "start", "classes", "none"]),
    masked=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_any_small_image_gives_a_sound_answer_or_a_message(method, shape, levels, marks, masked, seed):
    rng = np.random.default_rng(seed)
    painted = rng.integers(1, rng.integers(2, 5), shape) * (rng.random(shape) < 0.3)
    options = {"none": {}, "classes": {"classes": 3}}.get(marks, {marks: painted})
    mask = rng.random(shape) < (0.7 if masked else 1)
    spacing = rng.choice([0.5, 1, 3], len(shape)).tolist()
    try:
        result = isofront.segment(
            rng.integers(0, levels, shape), mask=mask, spacing=spacing, method=method, **options
        )
    except isofront.InputError:
        return
    np.testing.assert_allclose(sum(result.fractions.values()), mask, atol=1e-4)
    if marks == "seeds":
        np.testing.assert_array_equal(result.labels[mask & (painted > 0)], painted[mask & (painted > 0)])
