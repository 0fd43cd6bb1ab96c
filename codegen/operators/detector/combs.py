"""The best comb of lines for each part of each bearing, and for impacts of any other rate, in each band."""

from dataclasses import astuple, dataclass
from enum import IntEnum

import numpy as np

from ballpass.codegen.operators.base import Integers, Tensor, require
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, WHITENED
from ballpass.codegen.operators.detector.impacts import other_comb, towering_line
from ballpass.codegen.operators.detector.levels import DB, HIGHEST_HEIGHT, STEPS_PER_DOUBLING, power_level
from ballpass.codegen.operators.detector.lines import FURTHEST, Scaled, times_order
from ballpass.codegen.operators.detector.mimics import VISIBLE_HEIGHT, Band
from ballpass.codegen.operators.detector.parts import INNER, OUTER, part_comb
from ballpass.codegen.operators.detector.settings import bearing_words
from ballpass.codegen.operators.detector.shaft import Shaft, tells_orders
from ballpass.codegen.operators.machine import (
    MACHINE_WORDS,
    MAX_BEARINGS,
    MAX_KNOWN_ORDERS,
    PARTS,
    SOURCES,
    Word,
)

OTHER_SOURCE = SOURCES - 1
WHITENED_FLOOR = 2 * DB  # band 0's floor lies this far below the top band's, since it has more samples


class Comb(IntEnum):
    """The columns that Combs gives. All are zero where nothing was sought."""

    POSITION = 0
    HEIGHT = 1  # the mean of its lines', or 0 where something else explains them better
    DEPTH = 2  # the mean of its lines'
    IS_DOUBTFUL = 3  # 1 where the mains, tones or their beats would give the same lines
    IS_SYNCHRONOUS = 4  # 1 if it may be a harmonic of the shaft, where a coupling or blades give lines too
    DILUTION = 5  # the depth that a race's comb has lost to tones
    IS_MASKED = 6  # 1 where tones are so loud that a race's comb may have lost far more


@dataclass(frozen=True, eq=False)
class Combs(Scaled, stored_as="Combs"):
    """A row for each source and band. Parts are sought only if the speed is known well enough."""

    tonal_floor: int  # the depth below which the top band's floor shows tones, for cells of one sample
    most_dilution: int  # that is allowed for

    def output(
        self,
        unexplained: Tensor,
        heights: Tensor,
        spectra: Tensor,
        strikes: Tensor,
        shaft: Tensor,
        cell: Tensor,
        machine: Tensor,
    ) -> Tensor:
        self.check_scale(cell)
        bands, bins = unexplained.shape
        require(heights.shape == spectra.shape == (bands + 1, bins) and bins <= 4096, "its spectra differ")
        require(unexplained.high == heights.high == HIGHEST_HEIGHT, "its input must be heights")
        require(spectra.dtype == np.uint8 and shaft.shape == (len(Shaft),), "it takes spectra and a shaft")
        require(strikes == Tensor((1,), 0, FURTHEST), "it takes the position of strikes")
        require(machine == MACHINE_WORDS, "its input must be a machine")
        require(0 <= self.tonal_floor < 256 and 0 <= self.most_dilution < 256, "its floor is out of range")
        return Tensor((SOURCES, bands, len(Comb)), 0, FURTHEST)

    def evaluate(
        self,
        unexplained: Integers,
        heights: Integers,
        spectra: Integers,
        strikes: Integers,
        shafts: Integers,
        cells: Integers,
        machines: Integers,
    ) -> Integers:
        windows, bands, _ = unexplained.shape
        rows = np.arange(bands)
        halvings = np.maximum(rows - FIRST_OCTAVE, 0)  # of each band's samples
        floors = self.tonal_floor + STEPS_PER_DOUBLING * halvings - WHITENED_FLOOR * (rows == WHITENED)
        combs = np.zeros((windows, SOURCES, bands, len(Comb)), np.int32)
        for window, shaft in enumerate(shafts.tolist()):
            count = min(machines[window, Word.BEARING_COUNT], MAX_BEARINGS) if tells_orders(shaft) else 0
            bearings = bearing_words(machines)[window, :count].tolist()
            mains = self.mains(machines[window].tolist(), int(cells[window, 0]))
            orders = machines[window, Word.KNOWN_ORDERS : Word.KNOWN_ORDERS + MAX_KNOWN_ORDERS].tolist()
            turn = shaft[Shaft.POSITION]
            known = [times_order(turn, order) for order in orders]
            races = [times_order(turn, bearing[race]) for bearing in bearings for race in (OUTER, INNER)]
            left, own, levels = (stage[window].astype(np.int32) for stage in (unexplained, heights, spectra))
            tonal = floors - power_level(cells[window, 0].astype(np.int64))
            views = [Band(row, left[row], own, levels, tonal, shaft, mains, known) for row in range(bands)]
            whitened_line = towering_line(views[WHITENED])
            for band in views:
                towering = whitened_line if whitened_line or band.row == WHITENED else towering_line(band)
                found = [
                    part_comb(band, part, bearing, self.most_dilution)
                    for bearing in bearings
                    for part in range(len(PARTS))
                ]
                other = other_comb(band, races, int(strikes[window, 0]), towering)
                for source, comb in (*enumerate(found), (OTHER_SOURCE, other)):
                    combs[window, source, band.row] = astuple(comb)
                    if comb.height >= VISIBLE_HEIGHT and band.is_buried(comb.position):
                        combs[window, source, band.row, Comb.IS_DOUBTFUL] = True
        return combs
