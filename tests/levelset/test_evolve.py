import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import isofront
from isofront.backend.threads import limit_threads
from isofront.levelset import evolve as evolve_module
from isofront.levelset.distance import signed_distance
from isofront.levelset.front import front_from

SPACINGS = [(1.0, 1.0), (0.5, 1.5), (1.0, 1.0, 1.0), (1.0, 1.0, 2.0), (2.0, 0.7, 1.0)]
on_each_grid = pytest.mark.parametrize("spacing", SPACINGS, ids=str)


def radius(spacing, centre=(0, 0, 0), extent=56):
    """Each voxel's distance in mm from a point that is given relative to the middle."""
    axes = [
        np.arange(0, extent, step) - extent / 2 + 0.13 - at for step, at in zip(spacing, centre, strict=False)
    ]
    return np.sqrt(sum(axis**2 for axis in np.meshgrid(*axes, indexing="ij")))


def on_front(field, phi):
    """The field, interpolated to wherever φ crosses zero between two voxels."""
    found = []
    for axis in range(phi.ndim):
        p, f = np.moveaxis(phi, axis, 0), np.moveaxis(field, axis, 0)
        crossing = (p[1:] < 0) != (p[:-1] < 0)
        share = p[:-1][crossing] / (p[:-1][crossing] - p[1:][crossing])
        found.append(f[:-1][crossing] * (1 - share) + f[1:][crossing] * share)
    return np.concatenate(found)


def assert_round(phi, r, expected, tolerance):
    found = on_front(r, phi)
    assert found.mean() == pytest.approx(expected, abs=tolerance)
    assert found.std() < 0.25


@on_each_grid
def test_curvature_shrinks_the_squared_radius_at_a_constant_rate(spacing):
    r = radius(spacing)
    phi = isofront.evolve(r - 20, 0, curvature=1, spacing=spacing, time=150 / (len(spacing) - 1))
    assert_round(phi, r, np.sqrt(20**2 - 2 * 150), 0.2)


@on_each_grid
@pytest.mark.parametrize(("start", "speed"), [(6, 2.0), (22, -2.0)])
def test_constant_speed_changes_the_radius_by_speed_times_time(spacing, start, speed):
    r = radius(spacing)
    assert_round(isofront.evolve(r - start, speed, spacing=spacing, time=7), r, start + 7 * speed, 0.35)


@on_each_grid
def test_advection_carries_a_ball(spacing):
    velocity = np.array([1, -0.6, 0.5])[: len(spacing)]
    start = radius(spacing, -10 * velocity)
    field = np.stack([np.full(start.shape, along) for along in velocity])
    assert_round(
        isofront.evolve(start - 12, 0, advection=field, spacing=spacing, time=10), radius(spacing), 12, 0.4
    )


def test_the_error_falls_as_the_grid_is_refined():
    def error(step):
        r = radius((step, step))
        return np.abs(on_front(r, isofront.evolve(r - 6, 1, spacing=(step, step), time=14)) - 20).mean()

    assert error(0.25) < error(1.0) / 2


@on_each_grid
def test_two_balls_merge(spacing):
    nearest = np.minimum(radius(spacing, (-10, 0, 0)), radius(spacing, (10, 0, 0)))
    phi = isofront.evolve(nearest - 6, 1, spacing=spacing, time=7)
    assert ndimage.label(phi < 0)[1] == 1
    assert on_front(nearest, phi).mean() == pytest.approx(13, abs=0.35)


@on_each_grid
def test_a_dumbbell_splits(spacing):
    nearest = np.minimum(radius(spacing, (-12, 0, 0)), radius(spacing, (12, 0, 0)))
    assert ndimage.label(nearest < 13)[1] == 1
    phi = isofront.evolve(nearest - 13, -1, spacing=spacing, time=7)
    assert ndimage.label(phi < 0)[1] == 2
    assert on_front(nearest, phi).mean() == pytest.approx(6, abs=0.45)


@on_each_grid
@pytest.mark.parametrize("time", [None, 500])
def test_a_front_with_no_force_stays_put(spacing, time):
    r = radius(spacing)
    speed = np.where(r > 24, 1.0, 0.0)  # Far from the front, but it makes the solver take steps.
    phi = isofront.evolve(r - 11.3, speed, spacing=spacing, time=time)
    assert np.array_equal(phi < 0, r < 11.3)
    assert np.abs(on_front(r, phi) - on_front(r, r - 11.3)).max() < 0.02


@on_each_grid
@pytest.mark.parametrize("start", [4, 24])
def test_a_front_comes_to_rest_where_speed_balances_curvature(spacing, start):
    r = radius(spacing)
    bend = 2 * (len(spacing) - 1)
    phi = isofront.evolve(r - start, np.clip(15.3 - r, -2, 2), curvature=2, spacing=spacing)
    assert_round(phi, r, (15.3 + np.sqrt(15.3**2 - 4 * bend)) / 2, 0.15 * max(spacing))


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_start_need_not_be_a_distance(scale):
    r = radius((1.0, 1.0))
    assert_round(isofront.evolve(scale * (r**2 - 64), 1, time=10), r, 18, 0.3)
    assert_round(isofront.evolve(np.where(r < 8, -scale, scale), 1, time=10), r, 18, 0.45)


def test_speed_holds_a_sheet_one_voxel_thick():
    speed = np.full((12, 20, 20), -1.0)
    speed[5] = 1
    start = np.ones(speed.shape)
    start[5, 6:14, 6:14] = -1
    assert np.array_equal(isofront.evolve(start, speed, curvature=0.1) < 0, speed > 0)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 35), min_size=2, max_size=3), st.integers(0, 99))
def test_any_shape_fills_the_connected_part_with_positive_speed(shape, seed):
    rng = np.random.default_rng(seed)
    open_ = np.kron(rng.random([(n + 3) // 4 for n in shape]) < 0.7, np.ones((4,) * len(shape), bool))
    open_ = open_[tuple(slice(n) for n in shape)]
    parts = ndimage.label(open_)[0]
    origin = tuple(rng.integers(shape))
    start = np.ones(shape)
    start[origin] = -1
    filled = isofront.evolve(start, np.where(open_, 1, -1)) < 0
    if open_[origin]:
        assert np.array_equal(filled, parts == parts[origin])
    assert not (filled & ~open_).any() or filled.all()


def test_the_thread_count_changes_nothing():
    rng = np.random.default_rng(0)
    speed = ndimage.gaussian_filter(rng.normal(size=(70, 70, 70)), 2) * 20 + 0.3
    runs, earlier = [], limit_threads(1)
    for count in (1, 3):
        limit_threads(count)
        runs.append(isofront.evolve(radius((0.8,) * 3) - 20, speed, curvature=0.3))
    limit_threads(earlier)
    assert np.array_equal(*runs)


def test_reaching_the_step_cap_warns(monkeypatch):
    monkeypatch.setattr(evolve_module, "_CROSSINGS", 0.01)
    with pytest.warns(RuntimeWarning, match="still moving"):
        isofront.evolve(radius((1.0, 1.0)) - 3, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"phi": np.ones(5)}, "2D or 3D"),
        ({"speed": np.full((4, 4), np.nan)}, "NaN"),
        ({"speed": np.ones((3, 4))}, "shape"),
        ({"curvature": -1}, "negative"),
        ({"spacing": (1, 0)}, "positive"),
        ({"advection": np.ones((4, 4))}, "shape"),
        ({"time": -1}, "time"),
        ({"time": 1e12}, "steps"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_input_is_refused(change, cause):
    with pytest.raises(isofront.InputError, match=cause):
        isofront.evolve(**{"phi": np.ones((4, 4)), "speed": 1, **change})


@on_each_grid
def test_signed_distance_is_right_far_from_the_front(spacing):
    r = radius(spacing)
    found = signed_distance(np.clip(r - 12.4, -3, 3), spacing)
    assert np.array_equal(found < 0, r < 12.4)
    assert np.abs(found - (r - 12.4)).mean() < 0.2


def test_a_region_keeps_its_voxels_as_a_front():
    region = np.random.default_rng(0).random((9, 17, 33)) < 0.3
    assert np.array_equal(front_from(region, (3.0, 1.0, 0.5)).phi < 0, region)


@pytest.mark.parametrize("spacing", [(1, 1), (0.7, 1.9), (1, 1, 1), (0.8, 0.8, 2.5)])
@pytest.mark.parametrize("sign", [1, -1])
def test_signed_distance_reaches_the_nearest_of_many_fronts(spacing, sign):
    shape, rng = (70, 45, 31)[: len(spacing)], np.random.default_rng(0)
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    centres = np.multiply(shape, spacing) * rng.uniform(0, 0.5, (4, len(shape)))
    centres[:, 0] = np.arange(4) * 10.5
    exact = sign * (np.linalg.norm(places[..., None, :] - centres, axis=-1).min(axis=-1) - 4.6)
    found = signed_distance(np.asfortranarray(np.clip(exact, -3, 3), np.float32), spacing)
    assert np.array_equal(found < 0, exact < 0)
    assert np.abs(found - exact).max() < max(spacing)
    assert np.abs(found - exact).mean() < 0.2 * max(spacing)
