"""Where kernels run, and arrays that may lie on a GPU. CuPy is imported only for the device "cuda"."""

import sys
from typing import Any

from isofront.errors import InputError


def chosen_device(device: str) -> str:
    """Either "cpu" or "cuda", which is checked to be there. "auto" is the CPU."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f'There is no device {device!r}. Use "auto", "cpu" or "cuda".')
    if device != "cuda":
        return "cpu"
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            'The device "cuda" needs CuPy, which could not be imported. Run pip install ".[gpu]" in '
            'isofront\'s checkout, or use the device "cpu".'
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()  # With no GPU it raises, and gives the reason.
    except RuntimeError as error:
        raise InputError(
            f'The device "cuda" needs an NVIDIA GPU, and CuPy finds none that works ({error}). '
            'Check the driver with nvidia-smi, or use the device "cpu".'
        ) from error
    return device


def is_cupy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def on_host(value: Any) -> Any:
    """A CuPy array as a NumPy array, and anything else as it is."""
    return value.get() if is_cupy(value) else value
