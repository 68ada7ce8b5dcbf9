"""The network: a small U-Net in 2D or 3D, and its export to ONNX."""

import copy
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from isofront.prior.encoding import CELLS, CHANNELS

_WIDTHS = {2: (32, 48, 64, 96), 3: (32, 64, 96)}
_IMAGE_CHANNELS = slice(7, 10)


class UNet(nn.Module):
    """From (batch, `CHANNELS`, *cells) to the object's log odds, as (batch, *cells).

    It works at half the window's resolution. The head gives each block of cells an offset for every cell and
    gains on the image's channels, which restore a sharp edge at little cost.
    """

    def __init__(self, ndim: int) -> None:
        super().__init__()
        self.ndim, widths = ndim, _WIDTHS[ndim]
        convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if ndim == 2 else (nn.Conv3d, nn.BatchNorm3d)

        def layer(given: int, made: int, size: int = 3, stride: int = 1) -> nn.Module:
            weights = convolution(given, made, size, stride, (size - 1) // 2, bias=False)
            return nn.Sequential(weights, norm(made), nn.ReLU(inplace=True))

        self.shrink = nn.ModuleList(
            [layer(CHANNELS, widths[0], 2, 2), *(layer(*w, 3, 2) for w in pairwise(widths))]
        )
        self.encode = nn.ModuleList(layer(width, width) for width in widths)
        self.bottom = nn.Sequential(layer(widths[-1], widths[-1]), layer(widths[-1], widths[-1]))
        self.context = convolution(widths[-1], widths[-1], 1)
        self.narrow = nn.ModuleList(convolution(wide, width, 1) for width, wide in pairwise(widths))
        self.decode = nn.ModuleList(layer(width, width) for width in widths[:-1])
        self.head = convolution(widths[0], 2**ndim + 3, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        levels, x = [], inputs
        for shrink, encode in zip(self.shrink, self.encode, strict=True):
            x = shrink(x)
            x = x + encode(x)
            levels.append(x)
        x = x + self.bottom(x + self.context(x.mean(tuple(range(2, 2 + self.ndim)), keepdim=True)))
        for level, narrow, decode in reversed(list(zip(levels, self.narrow, self.decode, strict=False))):
            x = level + self._doubled(narrow(x))
            x = x + decode(x)
        head, half = self.head(x).float(), CELLS[self.ndim] // 2
        offsets = head[:, 3:].reshape(-1, *[2] * self.ndim, *[half] * self.ndim)
        order = [
            axis
            for pair in zip(range(1 + self.ndim, 1 + 2 * self.ndim), range(1, 1 + self.ndim), strict=True)
            for axis in pair
        ]
        offsets = offsets.permute(0, *order).reshape(-1, *[2 * half] * self.ndim)
        gains = self._doubled(head[:, :3].contiguous())
        return offsets + (gains * inputs[:, _IMAGE_CHANNELS].contiguous()).sum(dim=1)

    def _doubled(self, x: Tensor) -> Tensor:
        if self.training or self.ndim == 2:
            return functional.interpolate(x, scale_factor=2.0)
        # ONNX Runtime resizes only pictures quickly.
        slices = functional.interpolate(x[0], scale_factor=2.0)
        return torch.stack([slices, slices], dim=2).flatten(1, 2)[None]


class _BySlices(nn.Module):
    """A 3D layer as a 2D one over triples of slices, which ONNX Runtime runs nearly twice as fast."""

    def __init__(self, layer: nn.Sequential) -> None:
        super().__init__()
        fused = fuse_conv_bn_eval(*layer[:2])
        self.stride, self.bias = fused.stride[0], fused.bias
        self.weight = nn.Parameter(fused.weight.transpose(1, 2).flatten(1, 2).contiguous())

    def forward(self, x: Tensor) -> Tensor:
        slices = x[0].transpose(0, 1)
        padded = torch.cat([torch.zeros_like(slices[:1]), slices, torch.zeros_like(slices[:1])])
        triples = torch.cat([padded[k : k + len(slices) : self.stride] for k in range(3)], dim=1)
        return functional.conv2d(triples, self.weight, self.bias, self.stride, 1).relu().transpose(0, 1)[None]


def export(network: UNet, path: Path) -> None:
    """Write the network as ONNX. Weights are stored as float16 to halve the file, and widened on loading."""
    network = copy.deepcopy(network).eval()
    for layers in (network.shrink, network.encode, network.bottom, network.decode):
        for k, layer in enumerate(layers):
            layers[k] = _BySlices(layer) if layer[0].kernel_size == (3, 3, 3) else layer
    example = torch.zeros(1, CHANNELS, *[CELLS[network.ndim]] * network.ndim)
    program = torch.onnx.export(
        network.eval(),
        (example,),
        input_names=["encoded"],
        output_names=["log_odds"],
        opset_version=18,
        verbose=False,
    )
    model = program.model_proto
    graph = model.graph
    for weights in graph.initializer:
        if weights.data_type == onnx.TensorProto.FLOAT and len(weights.dims) > 1:
            name, halved = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
            weights.CopyFrom(onnx.numpy_helper.from_array(halved, name + ".half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT)
            )
    # The exporter notes the source lines, with their paths, on every node.
    for part in (graph, *graph.node, *graph.input, *graph.output):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    onnx.save(model, path)
