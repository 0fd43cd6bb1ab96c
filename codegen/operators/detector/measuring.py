"""A comb's height and depth in one band."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.levels import DB
from ballpass.codegen.operators.detector.lines import BIN, at, nearest_bin, per_mille, times_order
from ballpass.codegen.operators.detector.mimics import HARMONICS, VISIBLE_HEIGHT, Band
from ballpass.codegen.operators.detector.shaft import Shaft

FEWEST_BINS = 4  # between the lines of any comb
SLOWEST_ORDER = 180  # in thousandths
STEP = BIN // 4
SLIP = 20  # per mille: how far a bearing's true rates lie from its geometry's
NEAR_SYNCHRONOUS = 30  # per mille: a wandering speed smears a shaft harmonic this far

MISSING_LINE = 6 * DB  # a harmonic beyond the spectrum counts as this much below the one before it
DEEPEST_NULL = 18 * DB  # below a comb's deepest line
LEAST_LEAD = 4 * DB  # of a comb's lines over their neighbours in any slower comb
SIDEBAND_ALLOWANCE = 3 * DB  # off that lead, since a narrow load zone has high second sidebands too
SIDEBAND_REACH = 40  # per mille: a slower comb this near to the sidebands' spacing lies on them


@dataclass(frozen=True)
class Found:
    """A comb, with the fields that `Comb` explains."""

    position: int = 0
    height: int = 0
    depth: int = 0
    is_doubtful: bool = False
    is_synchronous: bool = False
    dilution: int = 0
    is_masked: bool = False

    @property
    def strength(self) -> int:
        return self.height + self.depth


def best_position(row: Integers, positions: Integers) -> int:
    return int(positions[at(row, positions[:, None] * HARMONICS).sum(axis=1).argmax()])


def measure(band: Band, position: int, first: int, modulation: int) -> Found:
    """Three harmonics, from the `first`. `modulation` is the spacing of the sidebands it may have, or 0."""
    heights = [band.height(position * harmonic) for harmonic in range(first, first + 3)]
    depths: list[int] = []
    for index in range(3):
        line = nearest_bin(position * (first + index))
        if line < len(band.levels):
            if index == 0:
                # A line that was taken out still counts up to the lower of the next two harmonics.
                heights[0] = max(heights[0], min(*heights[1:], int(band.heights[line])))
            floor = int(band.levels[line] - band.heights[line])
            depths.append(floor + heights[index] + band.droop(line))
        elif index:
            heights[index] = max(heights[index - 1] - MISSING_LINE, 0)
            depths.append(depths[-1] - MISSING_LINE)
        else:
            return Found()
    if modulation == band.turn:
        heights[2] = max(heights[2], min(band.sidebands(position)))
    height = sum(heights) // 3
    if height >= VISIBLE_HEIGHT and _lead(band, position, modulation) < LEAST_LEAD:
        height = 0
    return Found(position, height, sum(max(depth, max(depths) - DEEPEST_NULL, 0) for depth in depths) // 3)


def _lead(band: Band, position: int, modulation: int) -> int:
    """Impacts at a whole fraction of this rate would raise the lines in between as much."""
    closest = max(times_order(band.shaft[Shaft.LOWEST], SLOWEST_ORDER), FEWEST_BINS * BIN)
    spacings = position // np.arange(2, position // closest + 1)
    # Where the lines beside it may be its own sidebands, the next ones out are compared.
    near = np.abs(spacings - modulation) <= per_mille(modulation, SIDEBAND_REACH)
    lines, sides = position * HARMONICS[:2], np.array([[-1], [1]]) * spacings * (1 + near)
    rivals = at(band.heights, lines[:, None, None] + sides).sum(axis=(0, 1)) - 4 * SIDEBAND_ALLOWANCE * near
    return 2 * int(at(band.heights, lines).sum()) - int(rivals.max(initial=0)) >> 2
