"""What the methods ask of the simulated CuPy, held against real CuPy. No GPU is needed."""

import inspect
import re
from importlib import import_module

import pytest
from gpu_jobs import JOBS
from simulated_cupy import LOG, simulated_cupy

import isofront

pytestmark = pytest.mark.xdist_group("gpu")
cupy = pytest.importorskip("cupy")

# Those that CuPy puts before a kernel. Its own route to NVRTC asks the driver for a GPU.
HEADERS = ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h")


@pytest.fixture(scope="module")
def log():
    with simulated_cupy():
        for job in JOBS.values():
            isofront.segment(**job, device="cuda")
    return LOG


def test_cupy_takes_each_call_that_numpy_hands_it(log):
    assert {"zeros", "pad", "copyto"} <= {name for name, _, _ in log.calls}
    for name, count, keywords in log.calls:
        if inspect.isfunction(function := getattr(cupy, name)):  # Its compiled ones have no signature.
            inspect.signature(function).bind(*range(count), **dict.fromkeys(keywords))


@pytest.mark.filterwarnings("ignore:Decorator .* in JIT")
def test_every_kernel_compiles_for_an_h100(log):
    from cupyx.jit import _compile, _cuda_types

    from isofront.backend.cuda import translated

    assert {"_move", "_step_voxel", "_bin_cells", "_climb"} <= {code.co_name for code, _ in log.launches}
    for (code, signature), module in log.launches.items():
        kernel = translated(getattr(import_module(module), code.co_name), device=False)
        assert kernel._cache == {}
        types = [
            _cuda_types.CArray(dtype, ndim, True, True) if ndim else _cuda_types.Scalar(dtype)
            for dtype, ndim in signature
        ]
        found = _compile.transpile(
            kernel._func, ['extern "C"', "__global__"], "cuda", types, _cuda_types.void
        )
        # A stray double would slow most GPUs many times over.
        assert not re.search(r"\bdouble\b", found.code) or any(
            each.name == "float64" for each, _ in signature
        )
        core = cupy._core.core
        source = "".join(f"#include <cupy/{header}>\n" for header in HEADERS) + found.code
        options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(found.options))
        options += ("-arch=sm_90", "-ftz=true", "--device-as-default-execution-space")
        binary = cupy.cuda.compiler._NVRTCProgram(source, method="cubin").compile(options)[0]
        assert code.co_name.encode() in binary
