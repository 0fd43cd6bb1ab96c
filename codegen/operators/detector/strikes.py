"""Slow impacts, found by their times. A window holds so few that their lines blur into the floor."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers, Operator, Tensor, require
from ballpass.codegen.operators.detector.bands import WHITENED
from ballpass.codegen.operators.detector.lines import BIN, FURTHEST
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS

LEAST_RISE = 16  # of the loudest cell over the mean, in the cells' steps: 12 dB
LOUD_EIGHTHS = 3  # a cell is loud within this share of that rise from the top, or if it rises as far
RINGING = 8  # cells. A loud one this soon after another belongs to the same impact.
FEWEST_STRIKES = 4  # three knocks may be evenly spaced by chance
# Gaps may differ by a few cells, and by a share that grows with their number, as chance explains less.
JITTER_CELLS, JITTER_PARTS, MOST_JITTER = 2, 32, 10
# So many impacts that rise this far, with no rhythm, give a position below any rate.
MANY_STRIKES, HARD_RISE, UNEVEN = 8, 28, 1  # 21 dB, where sound machines reach 18


@dataclass(frozen=True, eq=False)
class Strikes(Operator, stored_as="Strikes"):
    """The position of impacts that are evenly spaced through all of the whitened band, or UNEVEN, or 0."""

    length: int  # of the FFT whose bins the position counts

    def output(self, cells: Tensor) -> Tensor:
        require(len(cells.shape) == 2 and cells.dtype == np.uint8, "its input must be cells")
        require(self.length in REAL_LENGTHS and cells.shape[1] <= self.length, "its length does not fit")
        return Tensor((1,), 0, FURTHEST)

    def evaluate(self, cells: Integers) -> Integers:
        rows = cells[:, WHITENED].astype(np.int64)
        return np.array([[self._position(row) or UNEVEN * _has_many_hard_strikes(row)] for row in rows])

    def _position(self, row: Integers) -> int:
        top = int(row.max())
        rise = top - int(row.sum()) // len(row)
        starts = _starts(row, top - max(rise * LOUD_EIGHTHS // 8, rise - LEAST_RISE))
        if rise < LEAST_RISE or len(starts) < FEWEST_STRIKES:
            return 0
        gaps = np.diff(starts).tolist()
        longest = max(*gaps, starts[0] // 2, (len(row) - 1 - starts[-1]) // 2)  # one may be missing at an end
        if longest > min(gaps) + JITTER_CELLS + min(gaps) * min(len(gaps), MOST_JITTER) // JITTER_PARTS:
            return 0
        return self.length * BIN * len(gaps) // sum(gaps)


def _starts(row: Integers, least: int) -> list[int]:
    """The first cell of each impact that reaches that level."""
    loud = np.flatnonzero(row >= least)
    return [int(cell) for cell in loud[np.diff(loud, prepend=-RINGING - 1) > RINGING]]


def _has_many_hard_strikes(row: Integers) -> bool:
    return len(_starts(row, int(row.sum()) // len(row) + HARD_RISE)) >= MANY_STRIKES
