"""Pooling. Global pooling is a pool as large as its input."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import INT32_MAX, Integers, Operator, Tensor, require, round_shift
from ballpass.codegen.operators.network.sliding import NO_PADDING, Padding, Pair, patches, positions


@dataclass(frozen=True, eq=False)
class Pool(Operator):
    size: Pair
    stride: Pair
    padding: Padding = NO_PADDING

    def _shape(self, source: Tensor) -> tuple[int, ...]:
        return (*positions(source, self.size, self.stride, self.padding), source.shape[2])

    def _reduce(self, combine: np.ufunc, values: Integers, fill: int) -> Integers:
        view = patches(values, self.size, self.stride, self.padding, fill)
        if self.size[0] * self.size[1] > 16:
            return combine.reduce(view, axis=(3, 4))
        # NumPy reduces over short axes slowly.
        result = view[:, :, :, 0, 0].copy(order="K")
        for row, column in list(np.ndindex(self.size))[1:]:
            combine(result, view[:, :, :, row, column], out=result)
        return result


@dataclass(frozen=True, eq=False)
class MaxPool(Pool, stored_as="MaxPool"):
    """Padding is never the maximum."""

    def output(self, source: Tensor) -> Tensor:
        inside = max(self.padding[0::2]) < self.size[0] and max(self.padding[1::2]) < self.size[1]
        require(inside, "a pool lies wholly in its padding")
        return Tensor(self._shape(source), source.low, source.high)

    def evaluate(self, values: Integers) -> Integers:
        return self._reduce(np.maximum, values, np.iinfo(values.dtype).min)


@dataclass(frozen=True, eq=False)
class SumPool(Pool, stored_as="SumPool"):
    """Average pooling with no division: the output's scale is the input's times `2**shift / pool area`."""

    shift: int = 0

    def output(self, source: Tensor) -> Tensor:
        area, half = self.size[0] * self.size[1], (1 << self.shift) >> 1
        require(source.peak * area + half <= INT32_MAX, "its 32-bit sum could overflow")
        low, high = min(source.low, 0) * area + half, max(source.high, 0) * area + half
        return Tensor(self._shape(source), low >> self.shift, high >> self.shift)

    def evaluate(self, values: Integers) -> Integers:
        return round_shift(self._reduce(np.add, values.astype(np.int32), 0), self.shift)
