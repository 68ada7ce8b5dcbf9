"""As much of CuPy as isofront uses, on the CPU.

Its arrays refuse to mix with NumPy's, as CuPy's do. Its kernels run a thread at a time with bounds checks,
in a shuffled order, so that a result which depends on the order of the threads shows. It keeps a log of its
calls, which other tests hold against real CuPy.
"""

import sys
import warnings
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from types import ModuleType

import numba
import numpy as np
import pytest
from scipy import ndimage

THREAD = np.zeros(1, np.uint32)
_FACTS = ("shape", "ndim", "size", "dtype", "strides", "itemsize", "flags")
_METHODS = "all any argmin astype clip copy fill max min ravel reshape sum swapaxes take transpose view"


@dataclass
class Log:
    """Calls as (name, count of arguments, keywords), launches by signature, and the sizes of copies."""

    calls: set = field(default_factory=set)
    launches: dict = field(default_factory=dict)
    copies: list = field(default_factory=list)


LOG = Log()


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    _index_32_bits = _c_contiguous = True

    def __init__(self, memory):
        self.memory = np.asarray(memory)

    def __array__(self, *args, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        if method != "__call__" or options.keys() - {"out", "casting"}:
            raise TypeError(f"CuPy has no {ufunc.__name__}.{method} with {list(options)}.")
        with np.errstate(all="ignore"):
            return call(ufunc, *inputs, **options)

    def __array_function__(self, function, types, args, options):
        LOG.calls.add((function.__name__, len(args), tuple(options)))
        if own := {"asarray": asarray, "empty": empty}.get(function.__name__):
            return own(*args, **options)
        if function in (np.ndim, np.shape):
            return function(self.memory)
        return call(function, *args, **options)

    def __getattr__(self, name):
        if name in _FACTS:
            return getattr(self.memory, name)
        if name not in _METHODS.split():
            raise AttributeError(name)

        def method(*args, **options):
            if options.keys() & {"where", "initial", "mode"}:
                raise TypeError(f"CuPy's {name} takes none of {list(options)}.")
            made = call(getattr(self.memory, name), *args, **options)
            return self if made is not None and made.memory is self.memory else made

        return method

    @property
    def T(self):  # noqa: N802
        return DeviceArray(self.memory.T)

    def __getitem__(self, index):
        return DeviceArray(self.memory[memory_of(index, or_host=True)])

    def __setitem__(self, index, value):
        self.memory[memory_of(index, or_host=True)] = memory_of(value)

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def __len__(self):
        return len(self.memory)

    def __bool__(self):
        return bool(self.memory)

    def __int__(self):
        return int(self.memory)

    def __float__(self):
        return float(self.memory)

    def get(self):
        LOG.copies.append(self.size)
        return self.memory.copy()


def memory_of(value, *, or_host=False):
    """Only an index may come from the host unasked."""
    if isinstance(value, DeviceArray):
        return value.memory
    if isinstance(value, tuple | list):
        return type(value)(memory_of(each, or_host=or_host) for each in value)
    if isinstance(value, np.ndarray):
        if not or_host:
            raise TypeError(f"Unsupported type {type(value)}")
        LOG.copies.append(value.size)
    return value


def call(function, *args, **options):
    made = function(*memory_of(args), **{name: memory_of(value) for name, value in options.items()})
    if isinstance(made, tuple):
        return tuple(map(DeviceArray, made))
    return None if made is None else DeviceArray(made)


def asarray(value):
    if isinstance(value, DeviceArray):
        return value
    LOG.copies.append(np.size(value))
    return DeviceArray(np.array(value, order="C"))


def empty(shape, dtype):
    """Full of NaN, or of the largest integer, so that reading it shows."""
    made = np.empty(shape, dtype)
    made.reshape(-1).view(np.uint8).fill(1 if made.dtype == bool else 255)
    return DeviceArray(made)


def label(region, structure):
    parts, count = ndimage.label(region.memory, structure)
    return DeviceArray(parts), count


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
        args = memory_of(args)
        signature = tuple((each.dtype, each.ndim) for each in args)
        LOG.launches[body.py_func.__code__, signature] = body.py_func.__globals__["__name__"]
        each_thread(shuffled(grid[0] * block[0]), THREAD, args)

    def first_launch(*launched):
        first_launch._cache["types"] = launch, False
        launch(*launched)

    first_launch._cache = {}
    return first_launch


@lru_cache(16)
def shuffled(count):
    """In short stretches, which spares the cache."""
    rng = np.random.default_rng(0)
    return (rng.permutation(count // 64)[:, None] * 64 + rng.permutation(64)).ravel()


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


@numba.njit(boundscheck=True)
def atomic_add(array, index, value):
    before = array[index]
    array[index] += value
    return before


def module(name, **members):
    made = ModuleType(name)
    vars(made).update(members)
    return made


@cache
def modules():
    """The stand-ins by name, and isofront's CUDA modules as they are when imported over those."""
    runtime = module("runtime", getDeviceCount=lambda: 1)
    cupy = module(
        "cupy",
        __getattr__=partial(getattr, np),  # Kernels take their scalar types and functions from here.
        ndarray=DeviceArray,
        abs=abs,
        asarray=asarray,
        empty=empty,
        cuda=module("cuda", runtime=runtime, get_device_id=lambda: 0),
    )
    jit = module("jit", rawkernel=rawkernel, grid=thread_index(), atomic_add=atomic_add)
    return {
        "cupy": cupy,
        "cupyx": module("cupyx", jit=jit),
        "cupyx.scipy.ndimage": module("cupyx.scipy.ndimage", label=label),
    }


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
