"""A study of small phantoms on one and on two single-thread workers: throughput, memory and triage.

Run it on an idle machine with two cores or more:  python benchmarks/batch_throughput.py [CASES]
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

import isofront
from isofront.io import save_image
from isofront.phantoms import ball


def write_study(folder: Path, count: int) -> tuple[str, str]:
    """Balls in 48³ voxels with their strokes. Returns the names of the corrupt case and the inverted one."""
    corrupt, inverted = f"{count // 4:03}", f"{count // 2:03}"
    folder.mkdir()
    for index in range(count):
        name = f"{index:03}"
        phantom = ball(shape=(48, 48, 48), radius=10 + np.sin(index), seed=index)
        data = 300 - phantom.image.data if name == inverted else phantom.image.data
        save_image(replace(phantom.image, data=data.astype(np.int16)), folder / f"{name}.nii.gz")
        save_image(replace(phantom.image, data=phantom.seeds), folder / f"{name}_seeds.nii.gz")
    damaged = folder / f"{corrupt}.nii.gz"
    damaged.write_bytes(damaged.read_bytes()[:2000])
    return corrupt, inverted


def megabytes() -> float:
    """Of this process, which holds the scheduler, and of its workers."""
    main = psutil.Process()
    return sum(process.memory_info().rss for process in (main, *main.children(recursive=True))) / 1e6


def measure(folder: Path, workers: int, count: int) -> tuple[isofront.Study, float, float]:
    """The study, and its cases a second: overall, and over the last three quarters of the cases."""
    marks = {}

    def note(_: object, done: int, total: int) -> None:
        if done in (count // 4, count):
            marks[done] = time.perf_counter(), megabytes()

    start = time.perf_counter()
    options = {"seeds": "{name}_seeds.nii.gz", "workers": workers, "threads": 1, "progress": note}
    study = isofront.batch(folder, folder.with_name(f"out-{workers}"), **options)
    overall = count / (time.perf_counter() - start)
    (early, memory_early), (late, memory_late) = marks.values()
    steady = (count - count // 4) / (late - early)
    print(
        f"{workers} worker(s): {overall:.2f} cases/s with start-up, {steady:.2f} once running; "
        f"{memory_early:.0f} MB after {count // 4} cases, {memory_late:.0f} MB after {count}"
    )
    return study, overall, steady


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        corrupt, inverted = write_study(folder, count)
        isofront.segment(folder / "000.nii.gz", folder / "000_seeds.nii.gz")  # Fills the compiler's cache.
        (_, overall_1, steady_1), (study, overall_2, steady_2) = (measure(folder, n, count) for n in (1, 2))
    print(f"Two over one: {overall_2 / overall_1:.2f} with start-up, {steady_2 / steady_1:.2f} once running")
    print(f"Failed: {[case.name for case in study.failures]} (the corrupt case is {corrupt})")
    print(f"First in the index: {study.cases[0].name} (the inverted case is {inverted})")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
