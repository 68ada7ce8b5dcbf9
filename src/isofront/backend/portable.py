"""What a kernel needs so that one source runs on CPU threads and on a GPU. `cuda.py` has the GPU's forms.

Beyond Numba's rules, such a kernel takes no tuples, loops only over `range`, and keeps each name to one type.
On a GPU a bare `1.0` is a float32. Names reach a C++ compiler, so none may be a keyword such as `new`.
"""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula


@formula
def own_range(first: int, stop: int) -> tuple[Real, Real]:
    """This thread's items: all of them on the CPU, and one on a GPU. Unsigned, so that loops vectorise."""
    return np.uint64(first), np.uint64(stop)


@formula
def count_one(counts: Array, index: Real) -> Real:
    """Add 1 at a flat index of counts such as `tally` gives a kernel, and return what was there."""
    before = counts[0, np.uint64(index)]
    counts[0, np.uint64(index)] = before + np.uint32(1)
    return before
