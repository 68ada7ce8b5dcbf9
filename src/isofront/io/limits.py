"""Refusing what is too large, before the memory is taken."""

import math
import sys
from collections.abc import Sequence
from pathlib import Path

from isofront.errors import InputError

MAX_VALUES = 2**30
MAX_CLASSES = 64

_ALWAYS_FITS = 2**27
_BEST_DEFLATE_RATIO = 1032
_CONTAINER = Path("/sys/fs/cgroup")


def describe_shape(shape: Sequence[int]) -> str:
    return " × ".join(str(size) for size in shape)


def check_size(shape: Sequence[int], bytes_per_value: int, name: object) -> None:
    """Refuse an image, by its header, that is empty, past the limit or too large for the free memory."""
    values = math.prod(int(size) for size in shape)
    if min(shape, default=0) < 1:
        raise InputError(f"{name} holds no voxels: its shape is {tuple(shape)}. Check how it was made.")
    if values > MAX_VALUES:
        raise InputError(
            f"{name} claims {describe_shape(shape)} voxels, more than the limit of {MAX_VALUES:,}. "
            "If its header is right, crop or downsample it."
        )
    check_memory(values * bytes_per_value, f"Reading {name}", "Crop or downsample it")


def check_length(path: Path, needed: int, *, compressed: bool) -> None:
    """Refuse a file that is too short to hold the bytes that its header promises."""
    if path.stat().st_size * (_BEST_DEFLATE_RATIO if compressed else 1) < needed:
        raise InputError(f"{path} is truncated: it is shorter than its header says. Copy or export it again.")


def check_memory(needed: int, task: str, remedy: str) -> None:
    if needed > _ALWAYS_FITS and needed > (free := free_memory()):
        raise InputError(
            f"{task} needs about {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            f"{remedy}, or use a machine with more memory."
        )


def free_memory() -> int:
    """The bytes that this process can still take, within the machine, its container and `ulimit -v`."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        address_space, _ = process.rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            room.append(address_space - used.vms)
        for cap in (_CONTAINER / "memory.max", _CONTAINER / "memory/memory.limit_in_bytes"):
            if cap.exists() and (text := cap.read_text().strip()).isdigit():
                room.append(int(text) - used.rss)
    return max(int(min(room)), 0)
