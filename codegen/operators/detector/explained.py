"""Taking out the lines that the shaft and the machine's known orders explain."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers, Operator, Tensor, require
from ballpass.codegen.operators.detector.levels import DB, HIGHEST_HEIGHT
from ballpass.codegen.operators.detector.lines import (
    BIN,
    at,
    peak_near,
    peak_position,
    per_mille,
    times_order,
)
from ballpass.codegen.operators.detector.shaft import Shaft, tells_orders
from ballpass.codegen.operators.machine import MACHINE_WORDS, MAX_KNOWN_ORDERS, Word

NOISE_HEIGHT = 4 * DB  # what is left in a line's place
CLOSEST_SPACING = 4 * BIN  # a denser comb would take out everything
CENTRED = 2 * BIN // 5  # a peak this near to a harmonic is that harmonic
CENTRED_SHARE = 2  # per mille more, for speeds that wander
KNOWN_HARMONICS = 3
SKIRT = 9 * DB  # a line's skirt lies this far below it, two bins away


@dataclass(frozen=True, eq=False)
class UnexplainedHeights(Operator, stored_as="UnexplainedHeights"):
    """The envelopes' heights, less every line that is centred on a harmonic of a known rate.

    A harmonic keeps twice its excess over the harmonics beside it. Impacts at that rate raise them all
    alike and so vanish, while a fault that happens to lie on one remains. Only the first few harmonics of a
    known order go whole, since a gear or a fan may have no others.
    """

    def output(self, heights: Tensor, shaft: Tensor, machine: Tensor) -> Tensor:
        require(machine == MACHINE_WORDS and heights.high == HIGHEST_HEIGHT, "it needs heights and a machine")
        require(shaft.shape == (len(Shaft),) and heights.shape[0] > 1, "it takes the shaft's speed")
        return Tensor((heights.shape[0] - 1, heights.shape[1]), 0, HIGHEST_HEIGHT)

    def evaluate(self, heights: Integers, shafts: Integers, machines: Integers) -> Integers:
        envelopes = heights[:, :-1].astype(np.int32)
        unexplained = envelopes.copy()
        for window, (shaft, machine) in enumerate(zip(shafts.tolist(), machines.tolist(), strict=True)):
            if tells_orders(shaft):
                turn = shaft[Shaft.POSITION]
                for left, row in zip(unexplained[window], envelopes[window], strict=True):
                    _take_out(left, row, turn, 0)
                    for order in machine[Word.KNOWN_ORDERS : Word.KNOWN_ORDERS + MAX_KNOWN_ORDERS]:
                        _take_out(left, row, times_order(turn, order), KNOWN_HARMONICS)
        return unexplained


def _take_out(left: Integers, row: Integers, spacing: int, whole_harmonics: int) -> None:
    if spacing < CLOSEST_SPACING:
        return
    harmonics = np.arange(spacing, (len(row) - 4) * BIN, spacing)
    peaks = peak_near(row, harmonics)
    harmonics, peaks = harmonics[peaks > 0], peaks[peaks > 0]
    centred = np.abs(peak_position(row, peaks) - harmonics) <= CENTRED + per_mille(harmonics, CENTRED_SHARE)
    harmonics, peaks, sides = harmonics[centred, None], peaks[centred, None], np.arange(-2, 3)
    values = row[peaks + sides]
    lead = 2 * values - at(row, harmonics - spacing) - at(row, harmonics + spacing)
    covered = (np.abs(sides) < 2) | (values <= row[peaks] - SKIRT)
    keeps_lead = harmonics > whole_harmonics * spacing
    np.minimum.at(left, (peaks + sides)[covered], (NOISE_HEIGHT + np.maximum(lead, 0) * keeps_lead)[covered])
