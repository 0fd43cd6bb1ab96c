"""The one tensor that runs through an ONNX network, and the layers that it has met so far."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ballpass.codegen.importing.layers import (
    FloatAveragePool,
    FloatConv,
    FloatMaxPool,
    FloatReshape,
    FloatTranspose,
    Layer,
    Scale,
    output_shape,
)
from ballpass.codegen.operators.base import Floats, Tensor, require
from ballpass.codegen.operators.network.sliding import positions

LARGEST_TENSOR = 1 << 22
_MOST_PRODUCTS = 200_000_000  # in one window: seconds on the fastest Cortex-M


@dataclass
class Signal:
    """ONNX keeps each channel's values together, and the integer graph interleaves them.

    Reshaping only changes `shape`. Values move when a layer needs other channels than they have.
    """

    name: str
    batch: int
    shape: tuple[int, ...]  # as ONNX sees it, with the batch axis
    held: tuple[int, ...]  # as the last layer leaves it
    interleaved: int = 1  # the number of channels in memory
    layers: list[Layer] = field(default_factory=list)
    products: int = 0  # of the convolutions and pools so far
    finished: bool = False  # a softmax has been passed

    @property
    def size(self) -> int:
        return math.prod(self.shape) // self.batch

    def reshape(self, shape: tuple[int, ...]) -> None:
        require(math.prod(shape) == math.prod(self.shape), f"{self.shape} cannot become {shape}")
        require(self.batch == 1 or shape[:1] == (self.batch,), "it mixes the windows of a batch")
        self.shape = shape

    def append(self, layer: Layer) -> None:
        require(not self.finished, "it follows a softmax, which must come last")
        self.layers.append(layer)
        self.held = output_shape(layer, self.held)
        require(math.prod(self.held) <= LARGEST_TENSOR, f"it gives more than {LARGEST_TENSOR:,} values")

    def arrange(self, rows: int, columns: int, channels: int) -> None:
        """Makes the values in memory a feature map of this shape."""
        if channels != self.interleaved:
            self.separate_channels()
            if 1 < channels < self.size:
                self.append(FloatTranspose(channels, self.size // channels))
        self.view((rows, columns, channels))
        self.interleaved = channels

    def view(self, shape: tuple[int, ...]) -> None:
        if self.held != shape:
            self.append(FloatReshape(shape))

    def separate_channels(self) -> None:
        """Puts the values in memory in ONNX's order."""
        if 1 < self.interleaved < self.size:
            self.append(FloatTranspose(self.size // self.interleaved, self.interleaved))
        self.interleaved = 1

    def as_feature_map(self) -> tuple[int, int, int]:
        require(len(self.shape) in (3, 4), "it is neither 1-D nor 2-D")
        require(self.shape[0] == self.batch, "it treats parts of a window as a batch")
        rows, columns = (1, *self.shape[2:])[-2:]
        self.arrange(rows, columns, self.shape[1])
        return rows, columns, self.shape[1]

    def slide(self, layer: FloatConv | FloatMaxPool | FloatAveragePool) -> None:
        """Appends a convolution or pool, after `as_feature_map`."""
        top, left, bottom, right = layer.padding
        padded = (self.held[0] + top + bottom) * (self.held[1] + left + right) * self.held[2]
        require(padded <= LARGEST_TENSOR, f"its padded input has more than {LARGEST_TENSOR:,} values")
        size = layer.weights.shape[1:3] if isinstance(layer, FloatConv) else layer.size
        each = layer.weights.size if isinstance(layer, FloatConv) else math.prod(size) * self.held[2]
        rows, columns = positions(Tensor(self.held, 0, 0), size, layer.stride, layer.padding)
        self.products += rows * columns * each
        require(
            self.products <= _MOST_PRODUCTS,
            f"a window takes {self.products:,} multiplications, and the limit is {_MOST_PRODUCTS:,}; "
            "use a shorter window or smaller layers",
        )
        self.append(layer)
        rows, columns, self.interleaved = self.held
        self.shape = (self.batch, self.interleaved, *(rows, columns)[4 - len(self.shape) :])

    def in_memory_order(self, values: Floats) -> Floats:
        """Reorders a last axis that has one entry for each value of the signal."""
        planes = values.reshape(*values.shape[:-1], self.interleaved, -1)
        return planes.swapaxes(-1, -2).reshape(values.shape)

    def scale(self, gain: ArrayLike, offset: ArrayLike) -> None:
        """Both broadcast against the signal as ONNX sees it."""
        one_window = self.shape if self.batch == 1 else (1, *self.shape[1:])
        parts = [np.broadcast_to(part, one_window).ravel() for part in (gain, offset)]
        self.append(Scale.compact(*(self.in_memory_order(part).reshape(self.held) for part in parts)))
