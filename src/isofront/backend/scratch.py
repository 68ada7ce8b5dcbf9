"""A few floats on a kernel's stack."""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from isofront.arrays import Array
from isofront.backend.compile import formula

LANES = 16


@intrinsic  # type: ignore[untyped-decorator]
def _reserve(_: Any) -> Any:
    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float32), size=LANES)

    return types.CPointer(types.float32)(), generate


@formula
def lanes() -> Array:
    """`LANES` floats that alias no other array, so that a short loop which fills them is vectorised."""
    scratch: Array = numba.carray(_reserve(), LANES, np.float32)
    return scratch
