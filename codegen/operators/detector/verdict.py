"""Weighing the combs against what healthy machines show, and letting one explanation win."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.operators.base import INT32_MAX, Integers, Tensor, require
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, TOP_BAND, WHITENED
from ballpass.codegen.operators.detector.combs import OTHER_SOURCE, Comb
from ballpass.codegen.operators.detector.levels import DB, STEPS_PER_DOUBLING, power_level
from ballpass.codegen.operators.detector.lines import BIN, Scaled, per_mille, times_order
from ballpass.codegen.operators.detector.mimics import WAVY_BAND
from ballpass.codegen.operators.detector.parts import BALL, INNER, NO_PART, OUTER
from ballpass.codegen.operators.detector.settings import MILLI, fastest_order
from ballpass.codegen.operators.detector.shaft import Shaft, tells_orders
from ballpass.codegen.operators.machine import (
    BANDS,
    MACHINE_WORDS,
    MAX_BEARINGS,
    PARTS,
    SOURCES,
    Cause,
    Finding,
    Speed,
    Word,
)

SCORE_SCALE = 256 // DB  # scores are in 256ths of a decibel
LOWEST_SCORE = -60 * DB
OCTAVE = 4  # columns of the table of least depths, which runs down in frequency from the top band
# Each band's own column, and how much louder the next lower band may be before its leakage dominates.
# Each further 2 dB moves the band one column on.
COLUMNS = (0, 0, 3, 3 + OCTAVE, 3 + 2 * OCTAVE)
LEAKS = (5 * DB, 5 * DB, -6 * DB, -6 * DB)
DB_PER_STEP, MOST_STEPS = 2 * DB, 3 * OCTAVE
WHITENED_GAIN = 3 * DB // 2  # whitening dilutes a sound bearing's lines, which ring in one band
SYNCHRONOUS_DEPTH = 4 * DB  # extra depth that lines on the shaft's harmonics need
SYNCHRONOUS_HEIGHT = 5 * DB // 2  # an inner race needs extra height instead, since its faults are shallow
# For every two further bearings, which give a machine's faint lines more places to fit. An inner race's
# faults are too faint for that.
BEARING_HEIGHT = 1 * DB
FOUND_SPEED_DEPTH = 2 * DB  # at a wrong speed, a sound inner race's deeper lines may pass for another part's

BASELINE_MARGIN = 3 * DB  # above the machine's own deepest healthy line
BASELINE_GAIN = 4 * DB  # a baseline lowers a limit by no more than this
BASELINE_HEIGHT = 10 * DB
ALIAS_LOSS = 20 * DB  # a comb this much weaker than a doubtful one may be made of that one's aliases
# Where combs compete, a race is likelier than a ball, and any part than none.
PENALTIES = (0, 0, 2 * DB, 4 * DB)

CLEAR_HEIGHT = 12 * DB  # a lower comb is partly noise, and its size is lessened to match
SMALLEST_DEPTH = 90  # impacts are reported as at least this deep: 35 dB below the loudest band
SIZE_BITS = 18
AMPLITUDE_STEPS = 2 * STEPS_PER_DOUBLING


class Field(IntEnum):
    """Where each part of the verdict starts."""

    SCORES = 0  # normal, then each part
    TWO_SCORES = SCORES + 1 + len(PARTS)  # normal, then the best part
    ABNORMAL = TWO_SCORES + 2
    UNKNOWN = ABNORMAL + 1
    WINNER = UNKNOWN + 1  # the source, or -1
    FINDINGS = WINNER + 1
    DEPTHS = FINDINGS + len(Finding)
    STOPPED = DEPTHS + SOURCES * BANDS  # 1 if there is no fault, and not even a lone tone
    END = STOPPED + 1


def part_of(source: int) -> int:
    return NO_PART if source == OTHER_SOURCE else source % len(PARTS)


@dataclass(frozen=True, eq=False)
class Verdict(Scaled, stored_as="Verdict"):
    """A comb is a fault where it is both clear of the noise and deeper than a healthy bearing's."""

    least_heights: Integers  # for each part, and for impacts that fit none
    least_depths: Integers  # likewise, by frequency; the last column also holds for all lower ones
    # A comb that misses its least depth by no more than this gives `unknown`.
    unknown_margin: int = field(metadata={"stored_as": "doubt"})
    sizes: Integers  # hundredths of a count, with SIZE_BITS fraction bits, for the lowest doubling's levels

    def output(self, combs: Tensor, spectra: Tensor, shaft: Tensor, cell: Tensor, machine: Tensor) -> Tensor:
        self.check_scale(cell)
        bands = spectra.shape[0] - 1
        require(
            combs.shape == (SOURCES, bands, len(Comb)) and FIRST_OCTAVE < bands <= BANDS,
            "its input must be combs",
        )
        require(shaft.shape == (len(Shaft),) and machine == MACHINE_WORDS, "it needs a speed and a machine")
        require(self.least_heights.shape == self.least_depths.shape[:1] == (NO_PART + 1,), "it lacks limits")
        require(self.least_heights.dtype == self.least_depths.dtype == np.uint8, "its limits are not bytes")
        require(self.least_depths.ndim == 2 and 0 <= self.unknown_margin < 256, "its limits are out of range")
        require(self.sizes.shape == (AMPLITUDE_STEPS,) and self.sizes.dtype == np.uint16, "it lacks sizes")
        return Tensor((Field.END,), LOWEST_SCORE * SCORE_SCALE, INT32_MAX)

    def evaluate(
        self, combs: Integers, spectra: Integers, shafts: Integers, cells: Integers, machines: Integers
    ) -> Integers:
        verdicts = np.zeros((len(combs), Field.END), np.int64)
        orders = fastest_order(machines).tolist()
        for window, verdict in enumerate(verdicts):
            means, shaft = spectra[window, :-1, 0].tolist(), shafts[window].tolist()
            baseline = np.minimum(machines[window, Word.BASELINE :], 255).astype(np.int64)
            rows = combs[window].astype(np.int64)
            columns = _limit_columns(means)
            bearings = min(int(machines[window, Word.BEARING_COUNT]), MAX_BEARINGS)
            healthy = baseline.reshape(SOURCES, BANDS)[:, : len(means)]
            margins, uncertain = self._margins(rows, columns, healthy, shaft, bearings)
            source, band = _strongest(rows, margins >= 0)
            verdict[Field.SCORES : Field.ABNORMAL] = _scores(margins, source)
            verdict[Field.ABNORMAL] = source == OTHER_SOURCE
            verdict[Field.WINNER] = source
            findings = verdict[Field.FINDINGS : Field.DEPTHS]
            findings[Finding.BEARING], findings[Finding.ALIKE_BEARING] = _bearings(
                rows, margins, source, band
            )
            cell = int(cells[window, 0])
            findings[Finding.IMPACT_CENTI_COUNTS] = self._size(rows, means, source, cell)
            if source < 0:
                source, band = _strongest(rows, rows[:, :, Comb.HEIGHT] >= CLEAR_HEIGHT)
                cause = _cause(shaft, uncertain, source >= 0, orders[window], spectra.shape[2])
                findings[Finding.UNKNOWN_CAUSE], verdict[Field.UNKNOWN] = cause, cause != Cause.NONE
                verdict[Field.STOPPED] = not shaft[Shaft.HAS_LINE]
            findings[Finding.BAND] = band
            self._rates(findings, int(rows[source, band, Comb.POSITION]) if source >= 0 else 0, shaft, cell)
            depths = verdict[Field.DEPTHS : Field.STOPPED].reshape(SOURCES, BANDS)
            depths[:, : len(means)] = np.minimum(rows[:, :, Comb.DEPTH], 255)
        return verdicts

    def _margins(
        self, combs: Integers, columns: list[int], healthy: Integers, shaft: list[int], bearings: int
    ) -> tuple[Integers, bool]:
        """By how much each comb passes its limits, and whether any makes the answer `unknown`."""
        parts = [part_of(source) for source in range(SOURCES)]
        usual = self.least_depths.take(columns, axis=1, mode="clip")[parts].astype(np.int64)
        usual[:, WHITENED] -= WHITENED_GAIN
        is_outer_or_ball = np.isin(parts, (OUTER, BALL))[:, None]
        usual += FOUND_SPEED_DEPTH * is_outer_or_ball * (shaft[Shaft.SOURCE] == Speed.FOUND)
        is_inner, is_synchronous = np.equal(parts, INNER)[:, None], combs[:, :, Comb.IS_SYNCHRONOUS]
        usual += SYNCHRONOUS_DEPTH * is_synchronous * ~is_inner
        # Any peak can pass for impacts of no part, so a baseline may only raise their limit.
        of_part = (healthy > 0) & (np.arange(SOURCES) != OTHER_SOURCE)[:, None]
        gains = BASELINE_GAIN * of_part + combs[:, :, Comb.DILUTION]
        gains[np.equal(parts, OUTER), WAVY_BAND:] = 0  # its waviness varies with the load
        least_depths = np.maximum(usual - gains, healthy + BASELINE_MARGIN)
        higher = combs[:, :, Comb.HEIGHT] - np.where(
            of_part, BASELINE_HEIGHT, self.least_heights[parts, None]
        )
        higher -= SYNCHRONOUS_HEIGHT * is_synchronous * is_inner
        higher -= BEARING_HEIGHT * is_outer_or_ball * max(bearings - 1, 0) // 2
        deeper = combs[:, :, Comb.DEPTH] - least_depths
        uncertain = (higher >= 0) & (deeper >= -self.unknown_margin) & (healthy == 0)
        has_grown = combs[:, :, Comb.DEPTH] >= healthy + BASELINE_MARGIN
        uncertain |= (
            has_grown & (combs[:, :, Comb.HEIGHT] >= CLEAR_HEIGHT) & (combs[:, :, Comb.IS_MASKED] != 0)
        )
        margins = np.minimum(higher, deeper)
        is_doubtful = combs[:, :, Comb.IS_DOUBTFUL] != 0
        strengths = combs[:, :, Comb.HEIGHT] + combs[:, :, Comb.DEPTH]
        is_dwarfed = strengths < strengths.max(where=is_doubtful, initial=0) - ALIAS_LOSS
        doubtful = (margins >= 0) & (is_doubtful | is_dwarfed)
        return np.where(doubtful, -1, margins), bool((uncertain | doubtful).any())

    def _rates(self, findings: Integers, position: int, shaft: list[int], cell: int) -> None:
        findings[Finding.SPEED_SOURCE] = shaft[Shaft.SOURCE]
        if shaft[Shaft.SOURCE] != Speed.NOT_FOUND:
            findings[Finding.CENTI_RPM] = shaft[Shaft.CENTI_RPM]
        if tells_orders(shaft):
            findings[Finding.IMPACT_MILLI_ORDER] = position * MILLI // shaft[Shaft.POSITION]
        findings[Finding.IMPACT_CENTI_HZ] = self.centi_rpm(position, cell) // 60

    def _size(self, combs: Integers, means: list[int], winner: int, cell: int) -> int:
        """The impacts' amplitude in their loudest band: the winner's, or else the largest of any part."""
        sources = [winner] if winner >= 0 else range(OTHER_SOURCE)
        level = 0
        for band in range(TOP_BAND, len(means)):
            heights, depths = combs[sources, band, Comb.HEIGHT], combs[sources, band, Comb.DEPTH]
            depth = int((np.minimum(depths, 255) + np.minimum(heights - CLEAR_HEIGHT, 0)).max())
            # Each octave has half the samples of the last, and a real signal half a complex one's energy.
            doublings = 1 if band == TOP_BAND else band - FIRST_OCTAVE
            level = max(level, means[band] + STEPS_PER_DOUBLING * doublings + max(depth, SMALLEST_DEPTH))
        level = min(max(level - int(power_level(np.array(cell))), 0), 30 * AMPLITUDE_STEPS)
        return int(self.sizes[level % AMPLITUDE_STEPS]) << level // AMPLITUDE_STEPS >> SIZE_BITS


def _limit_columns(means: list[int]) -> list[int]:
    """Each band's column of least depths. Leakage from a louder band below lowers a band's frequency."""
    columns = list(COLUMNS[: len(means)])
    for band in reversed(range(len(means) - 1)):
        own = max(band, TOP_BAND)
        louder = means[own + 1] - means[own] - LEAKS[band]
        columns[band] += min(max(louder, 0) // DB_PER_STEP, MOST_STEPS)
        if columns[band] > COLUMNS[own + 1]:  # both hold the same leakage from below
            columns[band] = columns[own + 1] = max(columns[band], columns[own + 1])
    return columns


def _cause(shaft: list[int], uncertain: bool, has_line: bool, order: int, bins: int) -> Cause:
    """Why a window with no fault is not `normal`. A comb is sought only where its second line shows."""
    if uncertain or not shaft[Shaft.RUNNING]:
        return Cause.DOUBTFUL_LINE if uncertain or has_line else Cause.STOPPED
    turn = shaft[Shaft.POSITION if tells_orders(shaft) else Shaft.HIGHEST]
    return Cause.TOO_FAST if times_order(turn, order) > bins * BIN // 2 else Cause.NONE


def _strongest(combs: Integers, eligible: NDArray[np.bool_]) -> tuple[int, int]:
    """The source and the band, or -1 and 0."""
    penalties = np.array([PENALTIES[part_of(source)] for source in range(SOURCES)])
    strengths = np.where(eligible, combs[:, :, Comb.HEIGHT] + combs[:, :, Comb.DEPTH] - penalties[:, None], 0)
    return divmod(int(strengths.argmax()), combs.shape[1]) if strengths.max() > 0 else (-1, 0)


def _scores(margins: Integers, winner: int) -> list[int]:
    """Each part's best margin. Only the winner's is above `normal`'s, which is zero."""
    best = np.maximum(
        margins[:OTHER_SOURCE].reshape(-1, len(PARTS), margins.shape[1]).max((0, 2)), LOWEST_SCORE
    )
    won = part_of(winner) if winner >= 0 else NO_PART
    parts = [
        SCORE_SCALE * (margin + 1 if part == won else min(margin, -1)) for part, margin in enumerate(best)
    ]
    return [0, *parts, 0, max(parts)]


def _bearings(combs: Integers, margins: Integers, winner: int, band: int) -> tuple[int, int]:
    """The bearing that is blamed, and the first other one that has a fault on the same lines."""
    if winner in (-1, OTHER_SOURCE):
        return -1, -1
    blamed, position = winner // len(PARTS), int(combs[winner, band, Comb.POSITION])
    for source in range(OTHER_SOURCE):
        same = abs(combs[source, band, Comb.POSITION] - position) <= BIN + per_mille(position, 2)
        if same and margins[source, band] >= 0 and source // len(PARTS) != blamed:
            return blamed, source // len(PARTS)
    return blamed, -1
