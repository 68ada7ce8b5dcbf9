"""A first run's wait. Numba compiles on one core, so other processes compile the later stages meanwhile.

They run each stage on a tiny image, which leaves its machine code in the cache on disk.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from isofront.arrays import whole_box
from isofront.backend.compile import on_compile
from isofront.backend.threads import thread_limit
from isofront.cli import collect_rarely
from isofront.cli.console import note
from isofront.image import Image
from isofront.segmentation import Segmentation

_COMPILING = "Compiling the solver for this machine. Later runs skip this."


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Say so when the block first compiles, and set the spare cores to work until it ends."""

    def begin() -> None:
        note(_COMPILING)
        for stages in _shares(min(thread_limit() - 1, len(STAGES))):
            # -P keeps the user's own files in the working folder from being imported.
            command, quiet = [sys.executable, "-P", "-m", __name__, *stages], subprocess.DEVNULL
            helper = helpers.enter_context(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))
            helpers.callback(helper.terminate)

    with ExitStack() as helpers, on_compile(begin):
        yield


@cache
def _shares(count: int) -> Iterator[list[str]]:
    """The stages for each process. The iterator is used up, so a second command starts none."""
    return (list(STAGES)[first::count] for first in range(count))


def _fronts(image: Image) -> None:
    from isofront.levelset.front import Front

    front = Front(0.5 - image.data, image.spacing)
    front.set_terms(image.data, 0.1)
    front.advance(1)


def _objects(image: Image) -> None:
    from isofront.measure.objects import find_objects, object_table

    fractions, box = np.stack([1 - image.data, image.data]), whole_box(image.shape)
    found = Segmentation((0, 1), box, 0, fractions, 0.5 - fractions, True, "")
    object_table(find_objects(found, image, [1]), image, [""])


def _densities(image: Image) -> None:
    from isofront.mixture.np_windows import np_windows

    np_windows(image.data)


# A lone helper ends the first two before the command needs them, but would be too late with the densities.
STAGES: dict[str, Callable[[Image], None]] = {"fronts": _fronts, "objects": _objects, "densities": _densities}

if __name__ == "__main__":
    collect_rarely()
    for name in sys.argv[1:]:
        STAGES[name](Image(np.pad(np.ones((4, 4, 4), np.float32), 4)))
