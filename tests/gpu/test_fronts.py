"""The solver on the device "cuda", against the CPU and closed forms."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import isofront
from isofront.backend.device import to_device
from isofront.levelset import evolve as evolve_module
from isofront.levelset.front import front_from
from isofront.measure.overlap import dice

pytestmark = pytest.mark.xdist_group("gpu")


def radius(shape, spacing):
    axes = [(np.arange(size) - size / 2 + 0.13) * step for size, step in zip(shape, spacing, strict=True)]
    return np.sqrt(sum(axis**2 for axis in np.ix_(*axes)))


def smooth_noise(rng, shape):
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    return field / np.abs(field).max()


@settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.differing_executors],
)
@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=2),
    st.sampled_from([1, 2, 14, 15, 16, 17, 31, 32, 33, 50]),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    st.integers(0, 99),
)
def test_any_shape_and_terms_give_the_phi_of_the_cpu(cupy, rows, width, fields, seed):
    rng, shape = np.random.default_rng(seed), (*rows, width)
    terms = {
        "phi": smooth_noise(rng, shape),
        "speed": smooth_noise(rng, shape) if fields[0] else -0.4,
        "curvature": np.abs(smooth_noise(rng, shape)) if fields[1] else 0.1,
        "advection": np.stack([smooth_noise(rng, shape) for _ in shape]) if fields[2] else None,
        "spacing": rng.uniform(0.7, 2, len(shape)),
        "time": 1.0,
    }
    expected = isofront.evolve(**terms)
    np.testing.assert_allclose(isofront.evolve(**terms, device="cuda"), expected, atol=1e-3)


@pytest.mark.parametrize(("shape", "spacing"), [((90, 100), (1, 1)), ((14, 30, 50), (2, 1, 1))], ids=str)
def test_a_front_rests_where_it_does_on_the_cpu(cupy, shape, spacing):
    speed = np.clip(5 * smooth_noise(np.random.default_rng(1), shape) + 0.7, -1, 1)
    start = radius(shape, spacing) - 5
    cpu, gpu = (
        isofront.evolve(start, speed, curvature=0.3, spacing=spacing, device=device) < 0
        for device in ("cpu", "cuda")
    )
    assert cpu.sum() > 10 * np.sum(start < 0)
    assert dice(cpu, gpu) >= 0.999


@pytest.mark.parametrize(
    ("speed", "curvature", "time", "expected"), [(1.5, 0, 4, 15), (-1, 0, 3, 6), (0, 1, 8, np.sqrt(81 - 32))]
)
def test_a_sphere_follows_its_closed_form(cupy, speed, curvature, time, expected):
    r = radius((36, 36, 36), (1, 1, 1))
    phi = isofront.evolve(r - 9, speed, curvature=curvature, time=time, device="cuda")
    assert (r - phi)[np.abs(phi) < 1].mean() == pytest.approx(expected, abs=0.3)


def steps_to_rest(device, speed, advection=None):
    front = front_from(to_device(radius(speed.shape, (1, 1)) - 5, device), (1.0, 1.0))
    counts = []
    for sign in (1, -1):  # New terms start the count afresh.
        front.set_terms(
            to_device(sign * speed, device), 0, None if advection is None else to_device(advection, device)
        )
        counts.append(front.advance(10_000))
        assert front.at_rest
    return np.array(counts)


def test_a_sleeping_front_is_noticed_at_the_next_look(cupy):
    from isofront.levelset.cuda_front import CudaFront

    speed = np.clip(15.3 - radius((48, 48), (1, 1)), -1, 1)
    late = steps_to_rest("cuda", speed) - steps_to_rest("cpu", speed)
    assert np.all((late >= 0) & (late < CudaFront._STEPS_A_LOOK))


def test_patience_runs_out_at_the_step_that_it_does_on_the_cpu(cupy):
    # Nothing new is reached by a disc that spins, yet it never sleeps.
    y, x = np.indices((40, 40)) - 22.0
    terms = {"speed": np.clip(9 - radius((40, 40), (1, 1)), -1, 1) / 100, "advection": np.stack([-x, y]) / 20}
    on_cpu = steps_to_rest("cpu", **terms)
    assert on_cpu[0] > 100
    assert steps_to_rest("cuda", **terms)[0] == on_cpu[0]


def test_reaching_the_step_cap_warns(cupy, monkeypatch):
    monkeypatch.setattr(evolve_module, "_CROSSINGS", 0.1)
    with pytest.warns(RuntimeWarning, match="still moving"):
        isofront.evolve(radius((60, 60), (1, 1)) - 3, 1, device="cuda")


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_evolve_returns_the_kind_of_array_that_phi_is(cupy, launches, device):
    start = radius((20, 24), (1, 1)) - 4
    terms = {"speed": np.ones(start.shape), "curvature": 0.2, "advection": np.ones((2, *start.shape))}
    terms["spacing"] = (1, 2)
    expected = isofront.evolve(start, **terms, time=2)
    resident = {name: cupy.asarray(term) for name, term in terms.items()}
    from_host, from_gpu = (
        isofront.evolve(phi, **resident, time=2, device=device) for phi in (start, cupy.asarray(start))
    )
    assert isinstance(from_host, np.ndarray)
    assert isinstance(from_gpu, cupy.ndarray)
    assert np.array_equal(from_gpu.get(), from_host)
    np.testing.assert_allclose(from_host, expected, atol=1e-3)
    assert bool(launches) == (device == "cuda")


@pytest.mark.parametrize("kind", [np.int16, np.float16, np.longdouble, ">f4"], ids=str)
def test_evolve_takes_any_real_type(cupy, kind):
    start = np.asfortranarray(radius((20, 24), (1, 1)) - 4).astype(kind)
    gpu, cpu = (isofront.evolve(start, np.ones_like(start), time=2, device=on) for on in ("cuda", "cpu"))
    np.testing.assert_allclose(gpu, cpu, atol=1e-3)


def test_nan_on_the_gpu_is_refused(cupy):
    with pytest.raises(isofront.InputError, match="NaN"):
        isofront.evolve(cupy.asarray([[1, np.nan]]), 1, device="cuda")
