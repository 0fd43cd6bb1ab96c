"""How high and how deep a comb must be to count as a fault. They are the same for every machine.

They were chosen on real rigs and simulated machines together. tests/benchmarks/new_machine.py chooses them
again with each rig left out.
"""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH
from ballpass.codegen.operators.detector.verdict import OCTAVE

NARROW_RATE = 6000  # a lower sample rate misses the bands in which faults differ from healthy bearings
_TOP_BAND = 0.42  # of the rate
_OCTAVES = 6
# A sound bearing's waviness shows in the low bands. Only impacts ring in the high ones.
_FREQUENCIES_HZ = (200, 700, 1250, 3000, 6000, 10_000)
_NARROW_DB = (2, 0, 0, 3)  # extra depth at such a rate, where no band is free of tones and aliases
_NARROW_UNKNOWN_DB = 5
_MOST_DILUTION_DB = 10


@dataclass(frozen=True)
class Limits:
    """In decibels, for the outer race, the inner race, a ball, and impacts that fit no part."""

    heights: tuple[float, ...] = (12, 12, 12, 13.5)
    depths: tuple[tuple[float, ...], ...] = (  # at each of _FREQUENCIES_HZ
        (-15, -17, -22, -22, -21.5, -21.5),
        (-11, -12.5, -17.5, -19, -21, -25.5),
        (-15, -16, -19.5, -21.5, -23, -24),
        (-11, -12.5, -17.5, -19, -20.5, -25),
    )

    def least_heights(self) -> Integers:
        return np.rint(DB * np.array(self.heights)).astype(np.uint8)

    def least_depths(self, rate: float) -> Integers:
        log_hz = np.log2(_TOP_BAND * rate) - np.arange(_OCTAVES * OCTAVE) / OCTAVE
        depths = np.array([np.interp(log_hz, np.log2(_FREQUENCIES_HZ), row) for row in self.depths])
        if rate < NARROW_RATE:
            depths += np.array(_NARROW_DB)[:, None]
        return np.rint(FULL_DEPTH + DB * depths).astype(np.uint8)


def most_dilution(rate: float) -> int:
    """In a narrow band, the tones are often a healthy bearing's own."""
    return DB * _MOST_DILUTION_DB * (rate >= NARROW_RATE)


def unknown_margin(rate: float) -> int:
    return DB * _NARROW_UNKNOWN_DB * (rate < NARROW_RATE)
