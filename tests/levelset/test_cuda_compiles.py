"""With CuPy installed, the kernels are translated and compiled to machine code. No GPU is needed."""

import re

import numpy as np
import pytest
from simulated_cupy import DeviceArray, simulated_cupy

import isofront
from isofront.levelset.front import front_class

KERNELS = ("_move", "_redistance", "_wake_near_front")
# Those that CuPy puts before a kernel. Its own route to NVRTC asks the driver for a GPU.
HEADERS = ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")


def kernels():
    return front_class("cuda")._move.__globals__


def launched_arguments():
    """By kernel, the arguments that a run gives it."""
    seen = {}
    with simulated_cupy(), pytest.MonkeyPatch.context() as patch:
        for name in KERNELS:
            patch.setitem(kernels(), name, lambda *args, name=name: seen.update({name: args}))
        patch.setattr(front_class("cuda"), "_look", lambda front: setattr(front, "_count", 1))
        isofront.evolve(np.ones((3, 4, 5)), 1, time=1, device="cuda")
    return seen


@pytest.mark.parametrize("name", KERNELS)
def test_the_kernel_compiles_in_single_precision(name, monkeypatch):
    cupy = pytest.importorskip("cupy")
    from cupyx.jit import _compile, _cuda_typerules, _cuda_types, _interface

    def c_type(value):
        if isinstance(value, DeviceArray):
            return _cuda_types.CArray(value.dtype, value.ndim, True, True)
        return _cuda_typerules.get_ctype_from_scalar("cuda", value)

    def compile_only(kernel, grid, block, args):
        attributes = ['extern "C"', "__global__"]
        found = _compile.transpile(kernel._func, attributes, "cuda", map(c_type, args), _cuda_types.void)
        assert not re.search(r"\bdouble\b", found.code)
        core = cupy._core.core
        source = "".join(f"#include <cupy/{header}>\n" for header in HEADERS) + found.code
        options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(found.options))
        options += ("-arch=sm_90", "-ftz=true", "--device-as-default-execution-space")
        binaries.append(cupy.cuda.compiler._NVRTCProgram(source, method="cubin").compile(options)[0])

    arguments, binaries = launched_arguments()[name], []
    monkeypatch.setattr(_interface._JitRawKernel, "__call__", compile_only)
    kernels()[name](*arguments)
    assert name.encode() in binaries[0]
