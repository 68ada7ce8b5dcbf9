"""What holds for any input, with the default method."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from isofront import InputError, phantoms, segment
from isofront.measure.overlap import dice

SEEDED = settings(derandomize=True, deadline=None, database=None)
BALL = phantoms.ball((0.8, 1.1, 3.0), (44, 34, 14), centre=(2.0, -1.5, 1.0))
DISC = phantoms.ball((1, 0.7), (40, 56), centre=(2.0, -1.5))
CASES = {
    "strokes": (BALL, {"seeds": BALL.seeds}),
    "object alone": (BALL, {"seeds": BALL.seeds * (BALL.seeds == 1)}),
    "start": (BALL, {"start": np.roll(BALL.labels == 1, 3, axis=0)}),
    "count and mask": (BALL, {"classes": 2, "mask": np.indices(BALL.labels.shape)[1] > 2}),
    "2D strokes": (DISC, {"seeds": DISC.seeds}),
    "2D alone": (DISC, {}),
}
TYPES = ["?", "u1", "i1", ">i2", "u2", "i4", "i8", "u8", "f2", "f4", ">f4", "f8", "g", "c8"]


@cache
def plain_labels(case):
    phantom, options = CASES[case]
    return segment(phantom.image.data, spacing=phantom.image.spacing, **options).labels


def assert_alike(labels, expected):
    assert min(dice(labels == number, expected == number) for number in np.unique(expected)) >= 0.99


@pytest.mark.parametrize("case", CASES)
@settings(SEEDED, max_examples=6)
@given(st.data())
def test_flipping_and_permuting_the_axes_keeps_the_result(case, data):
    phantom, options = CASES[case]
    axes = range(phantom.labels.ndim)
    order, flips = data.draw(st.permutations(axes)), tuple(data.draw(st.sets(st.sampled_from(axes))))

    def turned(value):
        return np.flip(value, flips).transpose(order).copy() if np.ndim(value) else value

    options = {name: turned(value) for name, value in options.items()}
    result = segment(turned(phantom.image.data), spacing=np.take(phantom.image.spacing, order), **options)
    assert_alike(result.labels, turned(plain_labels(case)))


@pytest.mark.parametrize("case", CASES)
@settings(SEEDED, max_examples=5)
@given(st.floats(-12, 12), st.floats(-5000, 5000))
def test_rescaling_the_values_keeps_the_result(case, power, offset):
    phantom, options = CASES[case]
    values = (phantom.image.data + offset) * 10**power
    assert_alike(segment(values, spacing=phantom.image.spacing, **options).labels, plain_labels(case))


@st.composite
def any_input(draw):
    shape = draw(array_shapes(min_dims=2, max_dims=3, min_side=2, max_side=6))
    labels = arrays("i4", shape, elements=st.sampled_from([0, 0, 0, 1, 2, 300]), fill=st.just(0))
    size = draw(st.sampled_from([1, 1, 0.001, 20]))
    common = {
        "mask": arrays(bool, shape, fill=st.just(True)),
        "spacing": st.tuples(*[st.sampled_from([0.5 * size, size, 4 * size])] * len(shape)),
        "unit": st.just("SUV"),
    }
    starts = [{"seeds": labels}, {"start": labels}, {"seeds": labels, "start": labels}, {}]
    start = draw(st.sampled_from([*starts, {"classes": st.integers(2, 5)}]))
    dtype = np.dtype(draw(st.sampled_from(TYPES)))
    if dtype.kind in "fc":
        halves = draw(arrays("f2", shape, fill=st.nothing()))
        with np.errstate(over="ignore", invalid="ignore"):
            image = (halves.astype(float) * 10.0 ** draw(st.integers(-60, 60))).astype(dtype)
    else:
        image = draw(arrays(dtype, shape, fill=st.nothing()))
    return image, draw(st.fixed_dictionaries(start, optional=common))


@settings(SEEDED, max_examples=100)
@given(any_input())
def test_any_small_array_gives_a_valid_result_or_an_input_error(given_input):
    image, options = given_input
    image.flags.writeable = False
    try:
        result = segment(image, **options)
    except InputError:
        return
    inside = np.ones(image.shape, bool) if result.mask is None else result.mask
    fractions = np.array(list(result.fractions.values()))
    assert np.all((fractions >= 0) & (fractions <= 1))
    assert np.allclose(fractions.sum(axis=0), inside, atol=1e-4)
    assert np.array_equal(result.labels, np.take(result.classes, fractions.argmax(axis=0)) * inside)
    painted = inside & (options.get("seeds", 0) > 0)
    assert np.all((result.labels == options.get("seeds")) | ~painted)
    assert all(np.isfinite(front).all() for front in result.level_sets.values())
    assert all(np.isfinite(row["mean"]) for row in result.objects)
    assert all(warning.endswith(".") for warning in result.warnings)


def test_the_largest_float_marks_missing_data():
    values = BALL.image.data.astype(np.float32)
    values[:3] = np.finfo(np.float32).min
    result = segment(values, BALL.seeds, spacing=BALL.image.spacing)
    assert not result.labels[:3].any()
    assert_alike(result.labels[3:], plain_labels("strokes")[3:])
    with pytest.raises(InputError, match="Scale them up"):
        segment(BALL.image.data * 1e-40, BALL.seeds)
