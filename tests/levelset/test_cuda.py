"""The device "cuda". Most tests run twice: on a simulated CuPy, and on a GPU where there is one."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import ndimage
from simulated_cupy import simulated_cupy

import isofront
from isofront import phantoms
from isofront.cli import main
from isofront.io import save_image
from isofront.levelset import evolve as evolve_module
from isofront.levelset.front import front_class


@pytest.fixture(params=["simulated", "gpu"])
def cupy(request):
    if request.param == "simulated":
        with simulated_cupy() as simulated:
            yield simulated
    else:
        real = pytest.importorskip("cupy")
        if not real.is_available():
            pytest.skip("There is no GPU.")
        yield real


@pytest.fixture
def launches(cupy, monkeypatch):
    """Gains an item with each step on the GPU."""
    kind, seen = front_class("cuda"), []
    move = kind._move
    monkeypatch.setattr(kind, "_move", lambda *args: seen.append(move(*args)))
    return seen


def radius(shape, spacing):
    axes = [(np.arange(size) - size / 2 + 0.13) * step for size, step in zip(shape, spacing, strict=True)]
    return np.sqrt(sum(axis**2 for axis in np.ix_(*axes)))


def smooth_noise(rng, shape):
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2)
    return field / np.abs(field).max()


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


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


def steps_to_rest(device, speed, **terms):
    front = front_class(device)(radius(speed.shape, (1, 1)) - 5, (1.0, 1.0))
    counts = []
    for sign in (1, -1):  # New terms start the count afresh.
        front.set_terms(sign * speed, **terms)
        counts.append(front.advance(10_000))
        assert front.at_rest
    return np.array(counts)


def test_a_sleeping_front_is_noticed_at_the_next_look(cupy):
    speed = np.clip(15.3 - radius((48, 48), (1, 1)), -1, 1)
    late = steps_to_rest("cuda", speed) - steps_to_rest("cpu", speed)
    assert np.all((late >= 0) & (late < front_class("cuda")._STEPS_A_LOOK))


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
    sent = {name: cupy.asarray(term) for name, term in terms.items()}
    from_host, from_gpu = (
        isofront.evolve(phi, **sent, time=2, device=device) for phi in (start, cupy.asarray(start))
    )
    assert isinstance(from_host, np.ndarray)
    assert isinstance(from_gpu, cupy.ndarray)
    assert np.array_equal(from_gpu.get(), from_host)
    np.testing.assert_allclose(from_host, expected, atol=1e-3)
    assert bool(launches) == (device == "cuda")


def test_nan_on_the_gpu_is_refused(cupy):
    with pytest.raises(isofront.InputError, match="NaN"):
        isofront.evolve(cupy.asarray([[1, np.nan]]), 1, device="cuda")


@pytest.mark.parametrize("method", ["npmm", "chan-vese", "geodesic-regions", "geodesic-contour"])
def test_segment_moves_its_fronts_on_the_gpu(launches, method):
    disc = phantoms.ball((1, 1), radius=14)
    cpu = isofront.segment(disc.image, disc.seeds, method=method)
    assert not launches
    gpu = isofront.segment(disc.image, disc.seeds, method=method, device="cuda")
    assert launches
    assert dice(cpu.labels == 1, gpu.labels == 1) >= 0.999
    assert gpu.volumes[1] == pytest.approx(cpu.volumes[1], rel=1e-3)


def test_segment_takes_cupy_arrays_for_every_input(cupy):
    disc = phantoms.ball((1, 1))
    arrays = {
        "image": disc.image.data,
        "seeds": disc.seeds,
        "start": disc.labels,
        "mask": radius(disc.labels.shape, (1, 1)) < 18,
        "prior": np.stack([disc.fractions[1], disc.fractions[2]]),
        "spacing": np.array([1, 1.5]),
    }
    expected = isofront.segment(**arrays).fractions[1]
    sent = {name: cupy.asarray(array) for name, array in arrays.items()}
    assert np.array_equal(isofront.segment(**sent).fractions[1], expected)
    sent["image"] = [isofront.Image(sent["image"], calibrated=False, placed=False)]
    sent["prior"] = {1: sent["prior"][0], 2: sent["prior"][1]}
    assert np.array_equal(isofront.segment(**sent).fractions[1], expected)


def test_the_command_records_its_device_and_a_rerun_uses_it(launches, tmp_path):
    disc, out = phantoms.ball((1, 1)), tmp_path / "out"
    scan, seeds = tmp_path / "scan.nii", tmp_path / "seeds.nii"
    save_image(disc.image, scan)
    save_image(replace(disc.image, data=disc.seeds), seeds)
    assert not main(["segment", str(scan), "--seeds", str(seeds), "-o", str(out), "--device", "cuda"])
    assert json.loads((out / "run.json").read_text())["device"] == "cuda"
    launches.clear()
    assert not main(["rerun", str(out)])
    assert launches


def test_without_cupy_nothing_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(isofront.InputError, match=r"needs CuPy.*\[gpu\]"):
        isofront.segment("absent.nii", device="cuda")


def test_without_a_gpu_the_drivers_reason_is_given(monkeypatch, capsys, tmp_path):
    def no_device():
        raise RuntimeError("cudaErrorNoDevice")

    with simulated_cupy() as simulated:
        monkeypatch.setattr(simulated.cuda.runtime, "getDeviceCount", no_device)
        assert main(["segment", "absent.nii", "-o", str(tmp_path / "out"), "--device", "cuda"]) == 2
    assert "cudaErrorNoDevice" in capsys.readouterr().err


def test_the_cpu_never_imports_cupy(tmp_path):
    (tmp_path / "cupy.py").write_text("raise SystemExit(3)")
    code = "import isofront; isofront.segment; print(isofront.evolve([[-1, 1]], 1).max() < 0)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "True"
