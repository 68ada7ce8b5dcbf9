"""Wall time and peak memory, of a call or of a command."""

import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import psutil


def timed(work):
    """The answer and the seconds of one run."""
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def warm_seconds(work, runs=3):
    """The median of some runs after a first, which may compile."""
    work()
    return float(np.median([timed(work)[1] for _ in range(runs)]))


def peak_bytes(work):
    """The most resident memory above that at the start, with any child processes', sampled every 5 ms."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]
    others = set(process.children())

    def watch():
        while not done.wait(0.005):
            with suppress(psutil.NoSuchProcess):
                sizes.append(sum(each.memory_info().rss for each in {process, *process.children()} - others))

    watcher = threading.Thread(target=watch)
    watcher.start()
    work()
    done.set()
    watcher.join()
    return max(sizes) - sizes[0]


def allocated_bytes(work):
    """The most that Python and NumPy hold at once. Unlike resident memory, it counts what is reused."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def fresh_peak_bytes(warm_up, work):
    """`peak_bytes` in a new process, which holds no freed memory that the work could use unseen."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_peak_after, warm_up, work).result()


def _peak_after(warm_up, work):
    warm_up()
    return peak_bytes(work)


def python(*arguments, **environment):
    """A job that runs a new interpreter."""
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
