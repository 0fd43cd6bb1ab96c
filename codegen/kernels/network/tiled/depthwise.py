"""Depthwise convolution on Helium: a channel in each lane, as its windows are short for dot products."""

import numpy as np

from ballpass.codegen.kernels.base import Kernel, Site, narrowest
from ballpass.codegen.kernels.network.tiled.strips import Geometry
from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.network.affine import Conv

_LANES = 8
_MOST_TAPS = 32  # a longer window repays copying it into one run
_UNROLLED_TAPS = {"speed": _MOST_TAPS, "size": 1}


def depthwise(site: Site, layer: Conv) -> Kernel | None:
    source, output, (rows, columns) = site.source, site.output, layer.size
    suits = layer.groups == layer.channels >= _LANES // 2 and layer.weights.shape[3] == 1
    if (
        site.instruction_set != "helium"
        or not suits
        or rows * columns > _MOST_TAPS
        or output.dtype.itemsize > 2
    ):
        return None

    def blocks(values: Integers) -> Integers:
        """As (blocks, lanes, the rest), with zeros after the last channel."""
        padded = np.pad(values.reshape(layer.channels, -1), ((0, -layer.channels % _LANES), (0, 0)))
        return padded.reshape(-1, _LANES, padded.shape[1])

    def evens_first(values: Integers) -> Integers:
        """VMULLB and VMULLT give the products of the even lanes and of the odd ones."""
        return blocks(values).reshape(-1, _LANES // 2, 2).swapaxes(1, 2)

    weights = narrowest(blocks(layer.weights).swapaxes(1, 2))
    taps = [
        (row * source.shape[1] + column) * layer.channels for row in range(rows) for column in range(columns)
    ]
    geometry = Geometry(layer, source, aligned=True)
    return Kernel(
        "kernels/network/tiled/depthwise.c.j2",
        {
            "layer": layer,
            "weight_type": weights.dtype,
            "taps": taps * (len(taps) <= _UNROLLED_TAPS[site.optimize]),
        },
        {
            "weights": weights,
            "bias": evens_first(layer.bias).astype(np.int32),
            "shifts": -evens_first(layer.shifts).astype(np.int8),
        },
        overlap=geometry.overlap(1, output) if site.owns_input else None,
    )
