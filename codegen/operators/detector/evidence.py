"""The spectral lines behind a verdict."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import INT32_MAX, Integers, Tensor, require
from ballpass.codegen.operators.detector.combs import OTHER_SOURCE, Comb
from ballpass.codegen.operators.detector.levels import DB, HIGHEST_HEIGHT
from ballpass.codegen.operators.detector.lines import BIN, FURTHEST, Scaled, at, times_order
from ballpass.codegen.operators.detector.parts import BALL, INNER, NO_PART, OUTER
from ballpass.codegen.operators.detector.settings import bearing_words
from ballpass.codegen.operators.detector.shaft import Shaft
from ballpass.codegen.operators.detector.verdict import Field, part_of
from ballpass.codegen.operators.machine import BEARING_FIELDS, MACHINE_WORDS, PARTS, SOURCES, Finding

FOUND_HEIGHT = 10 * DB
# The part that each line speaks for, and its multiples of that part's rate, the shaft's and the cage's.
LINES = {
    **{f"outer {n}x": (OUTER, n, 0, 0) for n in (1, 2, 3)},
    **{f"inner {n}x": (INNER, n, 0, 0) for n in (1, 2, 3)},
    "inner 1x - shaft": (INNER, 1, -1, 0),
    "inner 1x + shaft": (INNER, 1, 1, 0),
    **{f"ball {n}x": (BALL, n, 0, 0) for n in (1, 2, 3)},
    "ball 1x - cage": (BALL, 1, 0, -1),
    "ball 1x + cage": (BALL, 1, 0, 1),
    **{f"cage {n}x": (BALL, 0, 0, n) for n in (1, 2)},
    **{f"shaft {n}x": (INNER, 0, n, 0) for n in (1, 2)},
    **{f"impacts {n}x": (NO_PART, n, 0, 0) for n in (1, 2, 3)},
}


@dataclass(frozen=True, eq=False)
class Evidence(Scaled, stored_as="Evidence"):
    """Each line's frequency and height in the band that decided, for the blamed bearing or else the first.

    A line is found only where it stands out and speaks for the answer.
    """

    def output(
        self, verdict: Tensor, combs: Tensor, heights: Tensor, shaft: Tensor, cell: Tensor, machine: Tensor
    ) -> Tensor:
        self.check_scale(cell)
        require(
            verdict.shape == (Field.END,) and shaft.shape == (len(Shaft),), "it needs a verdict and a speed"
        )
        require(combs.shape == (SOURCES, heights.shape[0] - 1, len(Comb)), "its input must be combs")
        require(heights.high == HIGHEST_HEIGHT and machine == MACHINE_WORDS, "it needs heights and a machine")
        return Tensor((len(LINES), 3), 0, INT32_MAX)

    def evaluate(
        self,
        verdicts: Integers,
        combs: Integers,
        heights: Integers,
        shafts: Integers,
        cells: Integers,
        machines: Integers,
    ) -> Integers:
        parts, *multiples = np.array(list(LINES.values())).T
        evidence = []
        for window, verdict in enumerate(verdicts.tolist()):
            findings, turn = verdict[Field.FINDINGS :], int(shafts[window, Shaft.POSITION])
            winner, band, bearing = verdict[Field.WINNER], findings[Finding.BAND], findings[Finding.BEARING]
            bearing = max(bearing, 0)
            cage = times_order(
                turn, int(bearing_words(machines)[window, bearing, BEARING_FIELDS.index("cage")])
            )
            sources = np.where(parts == NO_PART, OTHER_SOURCE, bearing * len(PARTS) + parts)
            rates = combs[window, sources, band, Comb.POSITION].astype(np.int64)
            places = multiples[0] * rates + multiples[1] * turn + multiples[2] * cage
            places = np.where(rates > 0, np.clip(places, 0, FURTHEST // 2), 0)
            # A line may lie on either of two bins.
            tops = (
                at(heights[window, band], places[:, None] + [-BIN // 4, BIN // 4])
                .max(axis=1)
                .astype(np.int64)
            )
            found = (winner >= 0) & (parts == part_of(winner)) & (tops >= FOUND_HEIGHT)
            centi_hz = [self.centi_rpm(place, int(cells[window, 0])) // 60 for place in places.tolist()]
            evidence.append(np.stack([found, centi_hz, tops * 100 // DB], axis=1))
        return np.array(evidence)
