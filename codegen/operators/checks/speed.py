"""The shaft speeds that a model was trained for."""

import math
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import FLAG, Integers, Operator, Tensor, require


@dataclass(frozen=True, eq=False)
class SpeedOutside(Operator, stored_as="SpeedOutside"):
    """1 if the speed is below `low` or above `high`. All are in hundredths of an rpm."""

    low: int
    high: int

    @classmethod
    def for_range(cls, rpm_range: tuple[float, float]) -> "SpeedOutside":
        return cls(max(1, math.floor(100 * rpm_range[0])), math.ceil(100 * rpm_range[1]))

    def output(self, speed: Tensor) -> Tensor:
        require(speed.size == 1 and 0 < self.low <= self.high < 2**31, "its range of speeds is empty")
        return FLAG

    def evaluate(self, speed: Integers) -> Integers:
        return ((speed < self.low) | (speed > self.high)).astype(np.uint8)
