"""Squared distances to centres: the heart of the fuzzy layer, the RBF network and the SOM."""

import math
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import INT32_MAX, Floats, Integers, Operator, Tensor, require


@dataclass(frozen=True, eq=False)
class WeightedDistance(Operator, stored_as="WeightedDistance"):
    """For each centre, the sum of the squares of `round_shift((input - centre) * weight, shift)`.

    Each saturates at `-limit - 1` and `limit`.
    Without weights it is the plain squared distance. A product of Gaussian memberships is one lookup of
    this sum, and does not underflow as the product would.
    """

    centres: Integers  # (centres, inputs)
    weights: Integers | None = None  # the same shape
    shift: int = 0
    limit: int = 0

    @classmethod
    def quantise(
        cls, centres: Floats, widths: Floats, source: Tensor, input_scale: Floats | float, reach: float = 8
    ) -> tuple["WeightedDistance", float]:
        """For the sum of `((input - centre) / width) ** 2`, with each term saturating at `reach` widths.

        Returns the operator and the real value of one count of its output.
        """
        limit = 2 ** math.floor(math.log2(min(2**15, math.sqrt(INT32_MAX / source.size)))) - 1
        counts_per_width = limit / reach
        middles = np.rint(centres / input_scale)
        gains = np.broadcast_to(counts_per_width * input_scale / np.abs(widths), middles.shape)
        spans = np.maximum(source.high - middles, middles - source.low).clip(min=1)
        # A gain above the limit saturates on the first count, so it need not be exact.
        gains = np.minimum(gains, limit)
        shift = int(np.clip(math.floor(math.log2(2**30 / (gains * spans).max())), 0, 24))
        weights = np.minimum(np.rint(gains * 2**shift), 2**30 // spans)
        return cls(middles.astype(np.int32), weights.astype(np.int32), shift, limit), counts_per_width**-2

    def output(self, source: Tensor) -> Tensor:
        require(self.centres.shape[1:] == (source.size,), f"its centres do not have {source.size} inputs")
        centres = self.centres.astype(np.int64)
        spans = np.maximum(source.high - centres, centres - source.low)
        if self.weights is not None:
            require(self.weights.shape == centres.shape, "each centre needs a weight for each input")
            products = spans.astype(np.float64) * np.abs(self.weights)
            require(products.max() + (1 << self.shift) <= INT32_MAX, "a weighted difference could overflow")
            spans = np.full_like(spans, self.limit + 1)
        worst = int((spans.astype(np.float64) ** 2).sum(axis=1).max())
        require(worst <= INT32_MAX, "its 32-bit sum could overflow")
        return Tensor((len(centres),), 0, worst)

    def evaluate(self, values: Integers) -> Integers:
        terms = np.subtract(values.reshape(len(values), 1, -1), self.centres, dtype=np.int32)
        if self.weights is not None:  # in place, since a window may have a million terms
            terms *= self.weights
            terms += (1 << self.shift) >> 1
            terms >>= self.shift
            terms.clip(-self.limit - 1, self.limit, out=terms)
        return np.einsum("wci,wci->wc", terms, terms)
