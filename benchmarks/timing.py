"""Wall time and peak memory, of a call or of a command."""

import os
import re
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np


def timed(work):
    """The answer and the seconds of one run."""
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def warm_seconds(work, runs=3):
    """The median of some runs after a first, which may compile."""
    work()
    return float(np.median([timed(work)[1] for _ in range(runs)]))


def allocated_bytes(work):
    """The most that Python and NumPy hold at once. Unlike resident memory, it counts what is reused."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def command_peak(*arguments):
    """Run a new interpreter, and return its resident peak in bytes, as Linux records it."""
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = 0
    # The rusage of a child would count the pages that it shared with this process before it started.
    while child.poll() is None:
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text()):
            peak = 1024 * int(found[1])
        time.sleep(0.01)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return peak


def python(*arguments, **environment):
    """A job that runs a new interpreter."""
    command = [sys.executable, *map(str, arguments)]
    return lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)
