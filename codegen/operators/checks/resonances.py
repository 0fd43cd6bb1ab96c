"""Naming a fault that shows no line only on the machine that it was learned on.

Another bearing in the same machine has another level and slope, and rings the same resonances.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ballpass.codegen.operators.base import FLAG, INT32_MAX, Integers, Operator, Tensor, require

SIDE_BANDS = 4  # on each side of a band, which give the slope under it
HIGHEST_RIPPLE = 500  # centi-decibels, so that one tone or one steep edge cannot pass for many resonances
MOST_BANDS = 64
_LARGEST_POOL = 32
BREADTH_DEPTH = 2000  # centi-decibels
ANY_HEIGHT, NO_HEIGHT = -(2**17), 2**17  # no line lies below the first, or reaches the second


@dataclass(frozen=True, eq=False)
class Excerpt(Operator, stored_as="Excerpt"):
    """The first `count` samples, which a window that comes in blocks would not keep."""

    count: int

    def output(self, samples: Tensor) -> Tensor:
        require(len(samples.shape) == 1 and samples.dtype == np.int16, "it reads one row of int16")
        require(0 < self.count <= samples.size, f"it cannot take {self.count} samples")
        return Tensor((self.count,), samples.low, samples.high)

    def evaluate(self, samples: Integers) -> Integers:
        return samples[:, : self.count]


def ripples(levels: Integers, pool: int) -> Integers:
    """How far each band of `pool` bins rises above the bands around it, times the bins of all those."""
    bands = levels.reshape(len(levels), -1, pool).sum(axis=2, dtype=np.int64)
    around = sliding_window_view(bands, 2 * SIDE_BANDS + 1, axis=1)
    highest = highest_ripple(pool)
    return np.clip((around[:, :, SIDE_BANDS, None] - around).sum(axis=2), -highest, highest)


def highest_ripple(pool: int) -> int:
    return HIGHEST_RIPPLE * pool * (2 * SIDE_BANDS + 1)


@dataclass(frozen=True, eq=False)
class Resemblance(Operator, stored_as="Resemblance"):
    """The weighted sum of a spectrum's `ripples`. It is near zero for a machine with other resonances."""

    pool: int
    weights: Integers  # for each band that has SIDE_BANDS on both sides

    @property
    def bands(self) -> int:
        return len(self.weights) + 2 * SIDE_BANDS

    def output(self, levels: Tensor) -> Tensor:
        require(self.weights.ndim == 1 and self.weights.dtype == np.int8, "its weights are not a row of int8")
        require(0 < self.pool <= _LARGEST_POOL and self.bands <= MOST_BANDS, "its sum could overflow")
        require(levels.shape == (self.pool * self.bands,) and levels.peak <= 2**15, "it reads a spectrum")
        return Tensor((1,), -INT32_MAX, INT32_MAX)

    def evaluate(self, levels: Integers) -> Integers:
        return ripples(levels, self.pool) @ self.weights[:, None].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Breadth(Operator, stored_as="Breadth"):
    """How many bins from the `first` on lie within BREADTH_DEPTH of the highest of them."""

    first: int

    def output(self, levels: Tensor) -> Tensor:
        require(len(levels.shape) == 1 and levels.peak <= 2**15, "it reads a spectrum")
        require(0 <= self.first < levels.size, f"it has no bin {self.first}")
        return Tensor((1,), 0, INT32_MAX)

    def evaluate(self, levels: Integers) -> Integers:
        upper = levels[:, self.first :].astype(np.int64)
        return np.count_nonzero(upper > upper.max(axis=1, keepdims=True) - BREADTH_DEPTH, axis=1)[:, None]


@dataclass(frozen=True, eq=False)
class Unsupported(Operator, stored_as="Unsupported"):
    """1 if `unfamiliar` is, or if neither a line nor the resemblance supports the best class."""

    least_resemblance: int
    least_breadth: int  # below it, a line may be a beat of tones, and supports no fault
    least_heights: Integers  # (classes, lines): from which each line supports each class, in centi-decibels

    def output(
        self, unfamiliar: Tensor, resemblance: Tensor, breadth: Tensor, lines: Tensor, scores: Tensor
    ) -> Tensor:
        require(unfamiliar == FLAG and resemblance.size == breadth.size == 1, "it reads a flag and two sums")
        require(lines.shape[1:] == (3,), "the evidence is not in lines")
        require(self.least_heights.shape == (scores.size, lines.shape[0]), "its shapes disagree")
        limits = abs(self.least_resemblance), abs(self.least_breadth), resemblance.peak, breadth.peak
        require(max(limits) <= INT32_MAX, "its limit exceeds int32")
        require(self.least_heights.dtype == np.int32, "its heights are not of int32")
        return FLAG

    def shortfall(
        self, resemblance: Integers, breadth: Integers, lines: Integers, scores: Integers
    ) -> Integers:
        """Above zero by how far each window is from any support."""
        heights = lines.reshape(len(lines), -1, 3)[:, :, 2].astype(np.int64)
        heights = np.where(breadth >= self.least_breadth, heights, 0)
        of_lines = (self.least_heights[scores.argmax(axis=1)] - heights).min(axis=1)
        return np.minimum(of_lines, self.least_resemblance - resemblance[:, 0].astype(np.int64))

    def evaluate(
        self,
        unfamiliar: Integers,
        resemblance: Integers,
        breadth: Integers,
        lines: Integers,
        scores: Integers,
    ) -> Integers:
        return unfamiliar | (self.shortfall(resemblance, breadth, lines, scores) > 0)[:, None]
