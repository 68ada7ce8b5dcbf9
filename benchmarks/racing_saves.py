"""Two processes save different results to one folder at once, or one is killed as it saves.

After each trial the folder must hold exactly one of the results, whole.
"""

import argparse
import multiprocessing
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import isofront
from isofront.backend.threads import limit_threads
from isofront.io.folder import check_destination
from isofront.io.manifest import edited_files, is_whole, owned_files
from isofront.phantoms import ball


def saver(result, folder, barrier):
    barrier.wait()
    result.save(folder, overwrite=True)


def survivor(folder, results):
    """Which result the folder holds, as a reader finds it before anything has tidied up."""
    loaded = isofront.load_result(folder)
    (index,) = [k for k, each in enumerate(results) if np.array_equal(each.labels, loaded.labels)]
    check_destination(folder, overwrite=True)
    assert is_whole(folder)
    assert not edited_files(folder)
    assert {path.name for path in folder.glob("[!.]*")} == set(owned_files(folder))
    assert np.array_equal(isofront.load(folder / "labels.nii.gz").data, loaded.labels)
    return index


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--races", type=int, default=500)
    parser.add_argument("--kills", type=int, default=500)
    args, rng = parser.parse_args(), random.Random(0)
    limit_threads(1)  # Forking is safe on one thread, and saves the imports.
    context, phantoms = (
        multiprocessing.get_context("fork"),
        [ball((1, 1), (24, 24), radius=r) for r in (5, 8)],
    )
    results = [isofront.segment(each.image, each.seeds, method="chan-vese") for each in phantoms]
    with tempfile.TemporaryDirectory() as scratch:
        folder, counts, holder, seconds = Path(scratch), Counter(), 0, 0.0
        for result in results[::-1]:
            result.save(folder, overwrite=True)

        def start(chosen):
            barrier = context.Barrier(len(chosen) + 1)
            started = [context.Process(target=saver, args=(each, folder, barrier)) for each in chosen]
            for process in started:
                process.start()
            barrier.wait()
            return started

        for _ in range(args.races):
            for process in start(results):
                process.join()
                assert process.exitcode == 0
            holder = survivor(folder, results)
            counts[f"races that result {holder} won"] += 1
        for trial in range(args.kills + 1):
            (process,), began = start([results[1 - holder]]), time.perf_counter()
            if trial:
                time.sleep(rng.uniform(0, 1.2) * seconds)
                process.kill()
            process.join()
            seconds = seconds or time.perf_counter() - began
            before, holder = holder, survivor(folder, results)
            counts["kills that left the " + ("earlier result" if holder == before else "new result")] += (
                trial > 0
            )
    print("\n".join(f"{count} {name}" for name, count in sorted(counts.items())))


if __name__ == "__main__":
    main()
