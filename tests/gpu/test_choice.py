"""Asking for the device "cuda", and handing in its arrays."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from simulated_cupy import simulated_cupy

import isofront
from isofront import phantoms
from isofront.cli import main
from isofront.io import save_image

pytestmark = pytest.mark.xdist_group("gpu")


def test_np_windows_and_compare_take_cupy_arrays(cupy):
    disc = phantoms.ball((1, 1))
    image, inside = disc.image.data, disc.labels == 1
    masses = isofront.np_windows(cupy.asarray(image), mask=cupy.asarray(inside))[0]
    assert np.array_equal(masses, isofront.np_windows(image, mask=inside)[0])
    assert isofront.compare(cupy.asarray(disc.labels), disc.labels)[1].dice == 1


def test_segment_takes_cupy_arrays_for_every_input(cupy):
    disc = phantoms.ball((1, 1))
    arrays = {
        "image": disc.image.data,
        "seeds": disc.seeds,
        "start": disc.labels,
        "mask": np.indices(disc.labels.shape)[0] > 5,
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


def test_a_result_does_not_need_the_gpu_again(launches):
    result = isofront.segment(phantoms.ball((1, 1)).image, classes=2, device="cuda")
    launches.clear()
    assert result.partial.any()
    assert not launches


def test_running_out_of_gpu_memory_names_the_cause(monkeypatch):
    def refuse(_):
        raise type("OutOfMemoryError", (MemoryError,), {"__module__": "cupy.cuda.memory"})

    with simulated_cupy() as simulated:
        monkeypatch.setattr(simulated, "asarray", refuse)
        with pytest.raises(MemoryError, match="GPU's memory"):
            isofront.segment(phantoms.ball((1, 1)).image, classes=2, device="cuda")


def test_a_batch_on_a_gpu_starts_two_workers_unless_told_otherwise(monkeypatch):
    from isofront.cohort import cluster

    monkeypatch.setattr(cluster, "CPU_COUNT", 32)
    monkeypatch.setattr(cluster, "free_memory", lambda: 1e12)
    assert cluster.local_size(100, None, None, "cpu") == (32, 1)
    assert cluster.local_size(100, None, None, "cuda") == (2, 16)
    assert cluster.local_size(100, 8, None, "cuda") == (8, 4)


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
