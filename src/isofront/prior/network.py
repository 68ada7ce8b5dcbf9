"""Running the shipped network on one window."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from isofront.arrays import Array
from isofront.prior.encoding import View, encode


def log_odds(view: View, slice_axes: tuple[float, ...], *, mirrored: bool = False) -> Array:
    """The log odds that each cell belongs to the object.

    Args:
        view: The window's image and prompts.
        slice_axes: How plainly each axis is the one across the slices. The network expects that axis first.
        mirrored: Show the network the mirror image, for a second opinion.
    """
    turn = _Turn.of(view, slice_axes, mirrored)
    inputs = np.ascontiguousarray(turn.apply(encode(view)))
    return turn.undo(_session(view.known.ndim).run(None, {"encoded": inputs[None]})[0][0])


@dataclass(frozen=True)
class _Turn:
    """Flips and an order of the axes. They follow from the image, so its storage order does not matter."""

    flips: tuple[int, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, view: View, slice_axes: tuple[float, ...], mirrored: bool) -> "_Turn":
        ndim, first = view.known.ndim, view.image[0]
        mass = np.abs(first - first[view.known].mean()) * view.known
        places = np.arange(len(first)) - (len(first) - 1) / 2
        moments = [mass.sum(axis=tuple(a for a in range(ndim) if a != axis)) @ places for axis in range(ndim)]
        order = sorted(range(ndim), key=lambda axis: (-slice_axes[axis], abs(moments[axis])))
        return cls(tuple(axis for axis in range(ndim) if (moments[axis] < 0) != mirrored), tuple(order))

    def apply(self, channels: Array) -> Array:
        return np.flip(channels, tuple(1 + axis for axis in self.flips)).transpose(
            0, *(1 + a for a in self.order)
        )

    def undo(self, field: Array) -> Array:
        return np.ascontiguousarray(np.flip(field.transpose(np.argsort(self.order).tolist()), self.flips))


@cache
def _session(ndim: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One thread a window keeps every sum in one order. Several windows run side by side instead.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    weights = files("isofront.prior").joinpath(f"weights{ndim}d.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
