"""Whole methods on the device "cuda", against the CPU."""

import numpy as np
import pytest
from gpu_jobs import JOBS
from simulated_cupy import LOG, simulated_cupy

import isofront
from isofront import phantoms
from isofront.measure.overlap import dice

pytestmark = pytest.mark.xdist_group("gpu")


def assert_alike(gpu, cpu):
    assert gpu.classes == cpu.classes
    for number in cpu.classes:
        assert dice(gpu.labels == number, cpu.labels == number) >= 0.999
        assert np.abs(gpu.fractions[number] - cpu.fractions[number]).mean() < 1e-4
    assert np.mean(gpu.partial != cpu.partial) < 1e-3
    for name in ("bias", "uncertainty"):
        ours, theirs = getattr(gpu, name), getattr(cpu, name)
        assert ours is None if theirs is None else np.abs(ours - theirs).mean() < 1e-3


@pytest.mark.parametrize("job", JOBS)
def test_the_result_is_that_of_the_cpu(launches, job):
    cpu, previews = isofront.segment(**JOBS[job]), []
    assert not launches
    gpu = isofront.segment(**JOBS[job], device="cuda", progress=lambda step: previews.append(step.labels()))
    assert launches
    assert_alike(gpu, cpu)
    assert all(type(each) is np.ndarray for each in previews)


def test_the_snake_stays_on_the_cpu(launches):
    job = JOBS["one class painted"] | {"method": "snake"}
    assert_alike(isofront.segment(**job, device="cuda"), isofront.segment(**job))
    assert not launches


def test_a_correction_is_that_of_the_cpu(cupy):
    disc = phantoms.ball((1, 1), (120, 120), radius=22)
    seeds = disc.seeds.copy()
    seeds[58:62, 82:85] = 1
    first = isofront.segment(disc.image, disc.seeds)
    gpu, cpu = (isofront.segment(disc.image, seeds, previous=first, device=on) for on in ("cuda", "cpu"))
    assert len(gpu.history) == 2
    assert_alike(gpu, cpu)


@pytest.mark.parametrize(
    "stored",
    [
        np.asfortranarray,
        lambda image: image[::-1, :, ::-1].transpose(1, 2, 0),
        lambda image: image.astype(">i2"),
        lambda image: image.astype(np.float16),
        lambda image: image.astype(np.longdouble),
        lambda image: image.astype(np.uint64) + 2**40,
        lambda image: image > image.mean() + image.std(),
        lambda image: np.where(np.indices(image.shape)[0] == 3, np.nan, image),
        lambda image: image[10:11],
    ],
    ids=["fortran", "turned", "big-endian", "half", "long", "offset", "boolean", "gaps", "one slice"],
)
def test_however_the_image_is_stored(cupy, stored):
    image = stored(np.abs(JOBS["npmm"]["image"].data))
    assert_alike(*(isofront.segment(image, classes=2, device=device) for device in ("cuda", "cpu")))


def test_a_run_repeats_exactly(cupy):
    first, second = (isofront.segment(**JOBS["a texture"], device="cuda").segmentation for _ in range(2))
    assert np.array_equal(first.fractions, second.fractions)
    assert np.array_equal(first.fronts, second.fronts)


@pytest.mark.parametrize(("method", "marked"), [("npmm", False), ("ms-rsf", False)])
def test_no_field_crosses_to_or_from_the_host_between_the_rounds(method, marked):
    disc, seen = phantoms.ball((1, 1), (600, 600), radius=200, noise=25), []
    given = {"seeds": disc.seeds} if marked else {"classes": 2}
    with simulated_cupy():
        result = isofront.segment(
            disc.image, **given, method=method, device="cuda", progress=lambda _: seen.append(len(LOG.copies))
        )
    assert seen[-1] > seen[0]
    assert max(LOG.copies[seen[0] : seen[-1]]) < result.segmentation.fractions[0].size / 3
