"""The noise above the velocity's band, in up to three broad octaves. The highest is called the treble.

Each is the second difference of the signal's sums over blocks, which double in length from one to the next.
Its level is the RMS of white noise that is as dense, up to the treble's peak.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import root, saturate

_TREBLE_HZ = 6000  # where it peaks, if the sensor reaches that far
_LONGEST_BLOCK = 16  # so that the sums of squares fit 64 bits
_MOST_OCTAVES = 3
_CLEARANCE = 1.4  # the lowest peaks at least this many times as high as the velocity's band ends
_BLOCKS = 4096  # give the treble to 2%
_NOISE_GAIN = 6
_FRACTION = 8


@dataclass(frozen=True)
class Octaves:
    block: int  # the treble's, in samples
    count: int

    @classmethod
    def above(cls, top_hz: float, rate_hz: float, bandwidth_hz: float) -> "Octaves":
        block = min(max(1, round(rate_hz / (2 * min(_TREBLE_HZ, bandwidth_hz)))), _LONGEST_BLOCK)
        peaks = [rate_hz / (2 * block << index) for index in range(1, _MOST_OCTAVES)]
        return cls(block, 1 + sum(peak >= _CLEARANCE * top_hz for peak in peaks))

    @property
    def samples(self) -> int:
        """Only the first so many are used."""
        return _BLOCKS * self.block

    def levels(self, samples: NDArray[np.int16], nano_g_per_count: int) -> list[int]:
        """In millionths of a g, from the lowest up."""
        levels, used = [], samples[: self.samples].astype(np.int64)
        for index in reversed(range(self.count)):
            length = self.block << index
            bends = np.diff(used[: len(used) // length * length].reshape(-1, length).sum(axis=1), 2)
            power = int(bends @ bends) * _FRACTION**2 // (_NOISE_GAIN * max(1, len(bends)) << index)
            levels.append(saturate(root(power) * nano_g_per_count // (1000 * _FRACTION * self.block)))
        return levels
