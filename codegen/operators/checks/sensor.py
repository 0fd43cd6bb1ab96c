"""Telling a broken measurement from a vibration."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import FLAG, Integers, Operator, Tensor, require


@dataclass(frozen=True, eq=False)
class SensorCheck(Operator, stored_as="SensorCheck"):
    """1 if the window is flat, stuck or heavily clipped.

    It looks only at the extremes of each whole block of samples, so it needs one pass and no knowledge
    of the sensor's rails: a clipped signal is one that reaches the same extreme again and again.
    """

    block: int
    flat_range: int  # the widest peak-to-peak range, in counts, that is only converter noise
    stuck_blocks: int  # this many constant blocks are a fault
    rail_visits: int  # as are this many visits of a block to the window's highest or lowest value

    @classmethod
    def for_window(cls, window: int) -> "SensorCheck":
        block = min(32, max(2, window // 8))
        blocks = window // block
        return cls(
            block, flat_range=7, stuck_blocks=max(2, blocks // 16), rail_visits=max(8, blocks * 3 // 8)
        )

    def output(self, samples: Tensor) -> Tensor:
        require(0 < self.block <= samples.size, f"a window of {samples.size} samples is too short to check")
        return FLAG

    def evaluate(self, samples: Integers) -> Integers:
        whole = samples.shape[1] // self.block * self.block
        blocks = samples[:, :whole].reshape(len(samples), -1, self.block)
        highs, lows = blocks.max(axis=2).astype(np.int32), blocks.min(axis=2).astype(np.int32)
        highest, lowest = highs.max(axis=1, keepdims=True), lows.min(axis=1, keepdims=True)
        stuck = (highs == lows).sum(axis=1, keepdims=True)
        visits = (highs == highest).sum(axis=1, keepdims=True) + (lows == lowest).sum(axis=1, keepdims=True)
        flat = highest - lowest <= self.flat_range
        return (flat | (stuck >= self.stuck_blocks) | (visits >= self.rail_visits)).astype(np.uint8)
