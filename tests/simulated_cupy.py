"""As much of CuPy as isofront uses, on the CPU.

Its arrays refuse to mix with NumPy's, as CuPy's do. Its kernels run a thread at a time with bounds checks,
in a shuffled order, so that a result which depends on the order of the threads shows.
"""

import sys
import warnings
from contextlib import contextmanager
from functools import cache
from types import ModuleType

import numba
import numpy as np
import pytest

THREAD = np.zeros(1, np.uint32)


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, memory):
        self.memory = np.asarray(memory)

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs):
        return DeviceArray(getattr(ufunc, method)(*map(memory_of, inputs)))

    def __getattr__(self, name):
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.memory, name)
        if name in ("min", "max", "reshape", "copy"):
            return lambda *args: DeviceArray(getattr(self.memory, name)(*args))
        raise AttributeError(name)

    def __getitem__(self, index):
        return DeviceArray(self.memory[index])

    def __setitem__(self, index, value):
        self.memory[index] = memory_of(value)

    def __len__(self):
        return len(self.memory)

    def __bool__(self):
        return bool(self.memory)

    def __int__(self):
        return int(self.memory)

    def __float__(self):
        return float(self.memory)

    def get(self):
        return self.memory.copy()


def memory_of(value):
    if isinstance(value, DeviceArray):
        return value.memory
    if not np.isscalar(value):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def array(value, dtype=None, order="K"):
    return DeviceArray(np.array(getattr(value, "memory", value), dtype, order=order))


def rawkernel(*, device):
    warnings.warn("cupyx.jit.rawkernel is experimental.", FutureWarning, stacklevel=2)

    def compiled(function):
        body = numba.njit(boundscheck=True, error_model="numpy", no_cpython_wrapper=True)(function)
        return body if device else launcher(body)

    return compiled


def launcher(body):
    @numba.njit
    def each_thread(order, thread, args):
        for index in order:
            thread[0] = index
            body(*args)

    def launch(grid, block, args):
        each_thread(shuffled(grid[0] * block[0]), THREAD, tuple(map(memory_of, args)))

    return launch


@cache
def shuffled(count):
    return np.random.default_rng(0).permutation(count)


def thread_index():
    # Numba takes a global array for a constant, so this one is reached through its address.
    address = THREAD.ctypes.data

    @numba.extending.intrinsic
    def read(_):
        def generate(context, builder, *_):
            pointer = context.get_value_type(numba.types.CPointer(numba.uint32))
            return builder.load(builder.inttoptr(context.get_constant(numba.uintp, address), pointer))

        return numba.uint32(), generate

    return numba.njit(lambda ndim: read())


def module(name, **members):
    made = ModuleType(name)
    vars(made).update(members)
    return made


def on_device(function):
    return lambda *args: DeviceArray(function(*args))


@cache
def modules():
    """The stand-ins by name, and isofront's modules as they are when imported over those."""
    cupy = module(
        "cupy",
        ndarray=DeviceArray,
        abs=abs,
        array=array,
        asarray=array,
        zeros=on_device(np.zeros),
        full=on_device(np.full),
        empty=lambda size, dtype: DeviceArray(np.full(size, np.nan, dtype)),
        count_nonzero=lambda values: DeviceArray(np.count_nonzero(values.memory)),
        cuda=module("cuda", runtime=module("runtime", getDeviceCount=lambda: 1)),
    )
    jit = module("jit", rawkernel=rawkernel, grid=thread_index())
    return {"cupy": cupy, "cupyx": module("cupyx", jit=jit)}


@contextmanager
def simulated_cupy():
    """Within the block, `import cupy` gives the stand-in, and isofront's CUDA modules are built on it."""
    built_on_cupy = ("isofront.backend.cuda", "isofront.levelset.cuda_front")
    with pytest.MonkeyPatch.context() as patch:
        for name in built_on_cupy:
            patch.delitem(sys.modules, name, raising=False)
        for name, stand_in in modules().items():
            patch.setitem(sys.modules, name, stand_in)
        try:
            yield modules()["cupy"]
        finally:
            modules().update({name: sys.modules.pop(name) for name in built_on_cupy if name in sys.modules})
