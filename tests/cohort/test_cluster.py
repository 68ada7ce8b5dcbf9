"""Batches on real worker processes, on loopback."""

import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from output_cases import LOOPBACK, assert_same_result, read_rows, write_discs
from threshold_model import Fatal

import isofront
from isofront.cli import main

distributed = pytest.importorskip("distributed")

SEEDS = "{name}_seeds.nii"


def assert_equal_to_plain_runs(folder, out, count, **options):
    for name in (f"{index:03}" for index in range(count)):
        plain = isofront.segment(folder / f"{name}.nii", folder / f"{name}_seeds.nii", **options)
        assert_same_result(isofront.load_result(out / name), plain)


def test_a_worker_is_killed_midway(tmp_path):
    folder, killed = write_discs(tmp_path / "in", 12), []
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:

        def kill_one(_, done, total):
            if done == 3:
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        study = isofront.batch(
            folder, tmp_path / "out", seeds=SEEDS, client=cluster.scheduler_address, progress=kill_one
        )
    assert not killed[0].is_running()
    assert (len(study.cases), study.failures) == (12, ())
    assert_equal_to_plain_runs(folder, tmp_path / "out", 12)


def test_a_case_that_kills_its_worker_fails_alone(tmp_path):
    folder = write_discs(tmp_path / "in", 3)
    strokes = isofront.load(folder / "001_seeds.nii")
    strokes.data[0, 0] = Fatal.CLASS
    isofront.io.save_image(strokes, folder / "001_seeds.nii")
    study = isofront.batch(folder, tmp_path / "out", seeds=SEEDS, method=Fatal(), workers=1)
    assert sorted(case.name for case in study.cases) == ["000", "002"]
    assert "worker died" in study.failures[0].error


def test_a_batch_is_killed_and_run_again(tmp_path, capsys):
    folder, out = write_discs(tmp_path / "in", 30), tmp_path / "out"
    (folder / "damaged.nii").write_text("damaged")
    words = ["batch", str(folder), "-o", str(out), "--seeds", SEEDS, "--workers", "2"]
    with subprocess.Popen([sys.executable, "-m", "isofront", *words]) as first:
        while len(list(out.glob("*/run.json"))) < 4:
            assert first.poll() is None
            time.sleep(0.02)
        family = [psutil.Process(first.pid), *psutil.Process(first.pid).children(recursive=True)]
        listening = {
            each.laddr.ip
            for process in family
            for each in process.net_connections()
            if each.status == "LISTEN"
        }
        for process in family:
            process.kill()
    assert listening == {"127.0.0.1"}
    finished = {path: path.stat().st_ino for path in out.glob("*/run.json")}
    assert len(finished) < 30
    assert main(words) == 1
    assert (
        f"{30 - len(finished)} segmented, {len(finished)} already done, 1 failed." in capsys.readouterr().out
    )
    assert finished == {path: path.stat().st_ino for path in finished}
    assert len(read_rows(out / "volumes.csv")) == 60
    assert_equal_to_plain_runs(folder, out, 30)


def test_without_dask_it_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "isofront.cohort.cluster", raising=False)
    monkeypatch.delattr("isofront.cohort.cluster", raising=False)
    assert main(["batch", str(write_discs(tmp_path, 1)), "-o", str(tmp_path / "out")]) == 2
    assert ".[cluster]" in capsys.readouterr().err


WITHOUT_ISOFRONT = """
import asyncio, sys
sys.modules["isofront"] = None
from distributed import Scheduler, Worker

async def serve():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    part = Worker(sys.argv[1], **options) if sys.argv[1:] else Scheduler(dashboard=False, **options)
    async with part:
        print(part.address, flush=True)
        await part.finished()

asyncio.run(serve())
"""


@contextmanager
def without_isofront(*scheduler):
    """Yields the address of a scheduler or, given one, of a worker, and checks that it outlives the block."""
    command = [sys.executable, "-c", WITHOUT_ISOFRONT, *scheduler]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip()
            assert process.poll() is None
        finally:
            process.kill()


def test_a_scheduler_without_isofront_is_named(tmp_path):
    with (
        without_isofront() as address,
        pytest.raises(isofront.InputError, match=f"scheduler at {address} has no"),
    ):
        isofront.batch(write_discs(tmp_path / "in", 1), tmp_path / "out", seeds=SEEDS, client=address)
    assert not (tmp_path / "out").exists()


def test_a_worker_without_isofront_is_named_and_unharmed_even_if_it_joins_late(tmp_path, monkeypatch):
    from isofront.cohort.cluster import check_cluster

    folder = write_discs(tmp_path / "in", 1)
    with (
        distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        without_isofront(cluster.scheduler_address) as worker,
    ):
        for is_late in (False, True):
            checks = iter([lambda *_: None] * is_late + [check_cluster])
            monkeypatch.setattr("isofront.cohort.cluster.check_cluster", lambda *a, c=checks: next(c)(*a))
            with pytest.raises(isofront.InputError, match=f"worker at {worker} has no isofront. Install"):
                isofront.batch(folder, tmp_path / "out", seeds=SEEDS, client=client)
        assert client.submit(abs, -2).result() == 2
