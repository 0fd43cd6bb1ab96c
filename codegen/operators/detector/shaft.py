"""The shaft's speed, from its harmonics in the signal and in the envelopes.

The score of a speed is the sum of its harmonics less what lies halfway between them, as in SWIPE (Camacho and
Harris, JASA 124, 2008). No line is assumed to be any one order (Leclère, André and Antoni, MSSP 81, 2016).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ballpass.codegen.operators.base import Integers, Tensor, require
from ballpass.codegen.operators.detector.bands import TOP_BAND
from ballpass.codegen.operators.detector.levels import DB, HIGHEST_HEIGHT
from ballpass.codegen.operators.detector.lines import (
    BIN,
    Scaled,
    at,
    nearest_bin,
    peak_near,
    peak_position,
    per_mille,
    times_order,
)
from ballpass.codegen.operators.machine import BEARING_FIELDS, MACHINE_WORDS, Speed, Word

HIGHEST_CENTI_RPM = 2**24 - 1
LOWEST_POSITION = 3 * BIN
# These are per mille.
STATED_ERROR = 35
GROSS_ERROR = 145  # the shaft's own lines may overrule a stated speed by this much
RANGE_ERROR = 10
HUM_PUSH = 20  # how far attenuating the hum may move a speed that lies on it
PULL = 18  # how far a fault's sidebands may pull the speed that is found
WIDEST_SPAN = 150  # the most uncertainty in a speed at which orders can still be told apart
RIVAL_DISTANCE = 50  # a nearer speed is the same one
# If a speed below this share of the best also scores well, the best may be its third harmonic, or a fault's
# rate if its line is this high in an envelope. Otherwise the slower one is a belt or a geared shaft.
FAULT_SHARE, THIRD_ERROR, FAULT_HEIGHT = 385, 25, 19 * DB

SIGNAL_NOISE, ENVELOPE_NOISE = 4 * DB, 6 * DB  # heights that are no evidence
MOST_EVIDENCE = 16 * DB  # from either kind of spectrum, so that a fault's huge lines cannot outvote the shaft
STEP, WEIGHTS = BIN // 8, np.array([5, 3, 2, 1])
LEAST_SCORE = 220  # to accept a speed: one line of 15 dB, or several lower ones
SURE_SCORE = 460  # to overrule the stated speed
CONFIRMING_SCORE = 750  # of the signal's own heights, at which nothing overrules it
# A speed up to twice or half the stated one, as after a mix-up of the mains or the poles, must show in both
# kinds of spectrum. A race's lines must fit it too, or it may be another shaft's.
FAR_RATIO, FAR_SCORE, FAR_RACE_LINES, FAR_STEP = 2, 800, 36 * DB, BIN // 4
FAR_LEAD = 100  # over the best speed nearer to the stated one
RIVAL_LEAD = 50
# Even a sound bearing shows its races' lines. They choose among speeds that have some lines of their own.
CANDIDATE_SCORE, RACE_WEIGHT, RACE_ERROR = 150, 3, 6
# Refining trusts the signal and the low harmonics most: a fault's sidebands often lie close to the others.
FINE_STEP, FINE_STEPS, FINE_WEIGHTS, SIGNAL_WEIGHT = BIN // 32, 16, np.array([3, 2, 1, 1]), 9

RUNNING_HEIGHT = 31 * DB // 2  # noise reaches it in under one window of a thousand
# With no speed found, the signal must hold two lines of this height, further apart than one tone spreads.
PAIR_HEIGHT, PAIR_BINS = 13 * DB, 16
LOUD_HUM = 25 * DB  # its higher harmonics and their aliases then stand out too
FIRST_LINE = 4  # the bins below hold drift
HUM_HARMONICS = 10
HUM_ERROR = 4  # per mille, of the mains and of the sensor's clock
LEAST_SLIP = 2  # per mille, of a motor with no load
TURNING_HEIGHT = 9 * DB  # in the top band's envelope
SHAKING_HEIGHT = 15 * DB  # of the first harmonic and the best other one together, in the signal itself
CHANCE_HEIGHT = 4 * DB  # is added to both for a range, in which some speed fits the noise
ALIAS_GAP = 10 * DB  # a line this far below the top band's highest may be an alias of that one
# After so many harmonics, a shaft's next four have at most this per mille of its first four's height.
EARLY_HARMONICS, FADED_SHARE = 6, 750
SKIRT_SLOPE = 6 * DB  # by which a line's skirt falls in each bin

# A tone this high spreads over so many bins each way. They keep only a little evidence.
TONE_HEIGHT, TONE_BINS, SKIRT_EVIDENCE = 30 * DB, 5, 4 * DB
STRADDLING = 4 * DB  # a neighbour that is no further below the top shares the tone with it


class Shaft(IntEnum):
    """The columns that ShaftSearch gives."""

    POSITION = 0  # the best guess, whatever the source
    LOWEST = 1  # this and the next bound the true position
    HIGHEST = 2
    SOURCE = 3  # a Speed
    HAS_LINE = 4  # 1 if any line stands out that cannot be the mains'
    CENTI_RPM = 5  # of the position
    RUNNING = 6  # 1 if that is more than a lone tone, which a stopped machine may hear from elsewhere


def tells_orders(shaft: list[int]) -> bool:
    """Whether the speed is known well enough to tell one order from another."""
    return shaft[Shaft.HIGHEST] - shaft[Shaft.LOWEST] <= per_mille(shaft[Shaft.POSITION], WIDEST_SPAN)


@dataclass(frozen=True, eq=False)
class ShaftSearch(Scaled, stored_as="ShaftSearch"):
    """Refines or overrules a stated speed, or finds one within a range."""

    slowest: int  # a range is cut to these, in hundredths of an rpm
    fastest: int

    def output(self, heights: Tensor, cell: Tensor, machine: Tensor) -> Tensor:
        self.check_scale(cell)
        require(machine == MACHINE_WORDS and heights.high == HIGHEST_HEIGHT, "it needs heights and a machine")
        require(heights.shape[0] > 1 and 32 <= heights.shape[1] <= 4096, "its spectra are out of range")
        require(0 < self.slowest <= self.fastest <= HIGHEST_CENTI_RPM, "its speeds are out of range")
        require(self.fastest * cell.high * self.scale < 2**63, "its top speed could overflow")
        return Tensor((len(Shaft),), 0, 2**31 - 1)

    def evaluate(self, heights: Integers, cells: Integers, machines: Integers) -> Integers:
        rows = zip(heights.astype(np.int32), cells[:, 0].tolist(), machines.tolist(), strict=True)
        return np.array([self._search(*row) for row in rows])

    def _search(self, heights: Integers, cell: int, machine: list[int]) -> list[int]:
        slowest = min(max(machine[Word.CENTI_RPM_MIN], self.slowest), self.fastest)
        fastest = min(max(machine[Word.CENTI_RPM_MAX], slowest), self.fastest)
        top = heights.shape[1] * BIN // 2
        low, high = (
            min(max(self.position(speed, cell), LOWEST_POSITION), top) for speed in (slowest, fastest)
        )
        signal, envelope = heights[-1], heights[:-1].max(axis=0)
        tallest = np.maximum(signal, envelope)
        signal, envelope = np.maximum(signal - SIGNAL_NOISE, 0), np.maximum(envelope - ENVELOPE_NOISE, 0)
        lines = np.minimum(signal, MOST_EVIDENCE) + np.minimum(envelope, MOST_EVIDENCE)
        _quieten_skirts(lines, heights[-1])
        with_hum = lines.copy()
        mains = self.mains(machine, cell)
        hum = max((_quieten_hum(lines, tallest, rate) for rate in mains), default=0)

        middle, races = (low + high) // 2, _races(machine)
        lowest, highest = _widened(low, high, STATED_ERROR)
        # What is slower than the shaft may be a swaying floor or cable.
        first = max(lowest // BIN, FIRST_LINE)
        running = tallest[first:].max() >= RUNNING_HEIGHT
        is_narrow = high - low <= per_mille(middle, 2 * STATED_ERROR)
        if not is_narrow:
            found, score = _within(lines, envelope, *_widened(low, high, RANGE_ERROR), races)
            source = Speed.FOUND if found else Speed.NOT_FOUND
        else:
            found, score = _best(lines, lowest, highest)
            other, other_score = _best(lines, *_widened(low, high, GROSS_ERROR))
            # Another shaft's impacts show in both kinds of spectrum, and so can outscore a quiet shaft.
            is_confirmed = score >= SURE_SCORE and _best(heights[-1], found, found)[1] >= CONFIRMING_SCORE
            # Where the stated speed is far off, a fault's sideband near it may seem to be the shaft.
            far = 0
            if score < FAR_SCORE and not is_confirmed:
                stated, nearby = score + _race_score(lines, found, races), _race_score(lines, other, races)
                span = max(lowest // FAR_RATIO, LOWEST_POSITION), min(highest * FAR_RATIO, top)
                far = _far(lines, *span, races, max(stated * 3 // 2, other_score + nearby + FAR_LEAD))
            if far:
                found, score, source = far, FAR_SCORE, Speed.CORRECTED
            elif other_score >= max(SURE_SCORE, score * 3 // 2) and not is_confirmed:
                found, score, source = other, other_score, Speed.CORRECTED
            else:
                found = found if score >= LEAST_SCORE else 0
                source = Speed.STATED if slowest == fastest else Speed.FOUND if found else Speed.NOT_FOUND
        if not found:
            # Under loud hum any line may be the mains', so only the shaft's own count.
            has_line = running and hum < LOUD_HUM
            running = has_line and _has_pair(heights[-1, first:] * (tallest[first:] > 0))
            return [middle, lowest, highest, source, has_line, (slowest + fastest) // 2, running]
        # Attenuating the hum biases a speed that lies on it, so centre that again with the hum left in.
        centred, centred_score = _best(with_hum, *_widened(found, found, HUM_PUSH))
        is_better = source == Speed.STATED and _best(with_hum, middle, middle)[1] > centred_score
        found = middle if is_better else centred or found
        rough, found = found, _refined(SIGNAL_WEIGHT * signal + envelope, found)
        # A motor slips, so hum lies just above its harmonics and can only pull its speed up.
        without_hum = signal * (tallest > 0)
        is_sharp = at(heights[-1], rough) < HIGHEST_HEIGHT  # or its top is flat
        if hum and is_sharp and at(without_hum, rough) == at(signal, rough):
            found = min(found, _refined(SIGNAL_WEIGHT * without_hum + envelope, rough))
        # Other lines may have pulled the speed off, so a stated one nearby is still allowed for.
        is_near = source == Speed.STATED and abs(found - middle) <= per_mille(middle, PULL)
        lowest, highest = sorted((found, middle if is_near else found))
        if hum < LOUD_HUM:
            running = running or score >= SURE_SCORE
        else:
            running = _turns(found, middle * is_narrow, mains, heights, tallest)
        return [found, lowest, highest, source, running, self.centi_rpm(found, cell), running]


def _widened(low: int, high: int, share: int) -> tuple[int, int]:
    return low - per_mille(low, share), high + per_mille(high, share)


def _has_pair(signal: Integers) -> bool:
    bins = np.flatnonzero(signal >= PAIR_HEIGHT)
    return bool(len(bins) and bins[-1] - bins[0] > PAIR_BINS)


def _quieten_skirts(lines: Integers, signal: Integers) -> None:
    """Or every speed on the skirt of a strong imbalance would score as well as the true one."""
    for tone in np.flatnonzero(signal >= TONE_HEIGHT).tolist():
        near = np.arange(max(tone - TONE_BINS, 0), min(tone + TONE_BINS + 1, len(signal)))
        skirt = near[signal[near] < signal[tone] - STRADDLING * (np.abs(near - tone) == 1)]
        lines[skirt] = np.minimum(lines[skirt], SKIRT_EVIDENCE)


def _quieten_hum(lines: Integers, tallest: Integers, mains: int) -> int:
    """Returns the height of the tallest line that was taken for hum."""
    loudest = 0
    for hum in (harmonic * mains for harmonic in range(1, HUM_HARMONICS + 1)):
        # An induction motor turns just below the mains, so these lines may yet be its own.
        lines[hum // BIN : hum // BIN + 2] >>= 1
        if FIRST_LINE * BIN <= hum < (len(lines) - FIRST_LINE) * BIN and (peak := _hum_peak(tallest, hum)):
            height = int(tallest[peak])
            skirt = 1 + height // SKIRT_SLOPE
            tallest[max(peak - skirt, 0) : peak + skirt + 1] = 0
            loudest = max(loudest, height)
    return loudest


def _hum_peak(tallest: Integers, hum: int) -> int:
    """The bin of a line that lies on the hum, or 0. At the highest height a line's top is flat."""
    if at(tallest, hum) == HIGHEST_HEIGHT:
        return int(nearest_bin(hum))
    peak = int(peak_near(tallest, hum))
    reach = BIN // 4 + per_mille(hum, HUM_ERROR)
    return peak if peak and abs(peak_position(tallest, peak) - hum) <= reach else 0


def _turns(found: int, stated: int, mains: list[int], heights: Integers, tallest: Integers) -> bool:
    """Whether a speed is a shaft's, though loud hum has beats and aliases that fit many speeds.

    Its tones do not reach the top band, and a core buzzes mostly at even multiples.
    `stated` is 0 for a range.
    """
    harmonics = found * np.arange(1, len(WEIGHTS) + 1)
    rows = heights[[TOP_BAND, -1]]
    in_top, own = at(rows, harmonics)
    error = HUM_ERROR if own[0] == HIGHEST_HEIGHT else LEAST_SLIP  # a flat top's middle is less sure
    if any(
        abs(found - rate) <= per_mille(rate, error) and abs(stated - rate) > per_mille(rate, HUM_ERROR)
        for rate in mains
    ):
        # A shaft wavers, so its later harmonics fade. Those of the mains do not.
        early, late = (at(rows, harmonics + skip * found).sum(axis=1) for skip in (0, EARLY_HARMONICS))
        return bool(in_top[::2].max() >= TURNING_HEIGHT and (late <= per_mille(early, FADED_SHARE)).all())
    is_free = at(tallest, harmonics) > 0
    chance = 0 if stated else CHANCE_HEIGHT
    # In a range, the skirt of the hum's own line fits a speed just beside it.
    first = own[0] if stated or is_free[0] else min(own[0], TURNING_HEIGHT)
    shakes = first + (own * is_free)[1:].max() >= SHAKING_HEIGHT + chance
    odd = max(in_top[0], in_top[2] * is_free[2])
    return bool(shakes or odd >= max(TURNING_HEIGHT + chance, heights[TOP_BAND].max() - ALIAS_GAP))


def _races(machine: list[int]) -> list[int]:
    """The orders of each bearing's outer and inner race."""
    starts = range(Word.BEARINGS, Word.MAINS_HZ, len(BEARING_FIELDS))
    return [
        order for at_word in starts[: machine[Word.BEARING_COUNT]] for order in machine[at_word : at_word + 2]
    ]


def _within(lines: Integers, envelope: Integers, low: int, high: int, races: list[int]) -> tuple[int, int]:
    """The position is 0 where no speed stands out. The score is that of the shaft's own lines."""
    position, score = _best(lines, low, high, races)
    slower, slower_score = _best(lines, low, per_mille(position, FAULT_SHARE), races)
    is_third = abs(position - 3 * slower) <= per_mille(position, THIRD_ERROR)
    is_fault = at(envelope, position) >= FAULT_HEIGHT - ENVELOPE_NOISE
    if (is_third or is_fault) and slower_score >= max(LEAST_SCORE, score * 2 // 3):
        position = slower
    else:
        gap = per_mille(position, RIVAL_DISTANCE) + BIN
        below, above = _best(lines, low, position - gap, races), _best(lines, position + gap, high, races)
        if score < max(below[1], above[1]) + RIVAL_LEAD:
            position = 0
    own_score = _best(lines, position, position)[1]
    return (position if own_score >= LEAST_SCORE else 0), own_score


def _far(lines: Integers, low: int, high: int, races: list[int], to_beat: int) -> int:
    """The best position that both the shaft's lines and a race's show clearly, or 0."""
    positions, best = np.arange(low, high + 1, FAR_STEP), 0
    scores = _scores(lines, positions)
    for index in np.flatnonzero(scores >= FAR_SCORE):
        fit = _race_score(lines, int(positions[index]), races)
        if fit >= RACE_WEIGHT * FAR_RACE_LINES and scores[index] + fit > to_beat:
            best, to_beat = int(positions[index]), int(scores[index]) + fit
    return best


def _race_score(lines: Integers, position: int, races: Sequence[int]) -> int:
    """For the race whose first two lines are highest at this speed."""

    def highest(line: int) -> int:
        low, high = map(nearest_bin, _widened(line, line, RACE_ERROR))
        return int(lines[low : high + 1].max(initial=0))

    firsts = (times_order(position, order) for order in races)
    return RACE_WEIGHT * max((highest(first) + highest(2 * first) for first in firsts), default=0)


def _scores(lines: Integers, positions: Integers) -> Integers:
    harmonics = positions[:, None] * np.arange(1, len(WEIGHTS) + 1)
    evidence, between = at(lines, harmonics), at(lines, harmonics - positions[:, None] // 2)
    # A fault's comb alone fits the second, third or fourth harmonic of some speed, but never two neighbours.
    # So no harmonic counts for much more than the first, or than the second and the third together.
    support = np.maximum(evidence[:, 0], evidence[:, 1:3].min(axis=1))[:, None]
    return (2 * np.minimum(evidence, support * 3 // 2) - between) @ WEIGHTS


def _best(lines: Integers, low: int, high: int, races: Sequence[int] = ()) -> tuple[int, int]:
    """The lowest of the best positions, and its score. Both are zero where no score is above zero."""
    positions = np.arange(low, high + 1, STEP)
    scores = _scores(lines, positions)
    for index in np.flatnonzero(scores >= CANDIDATE_SCORE) if races else ():
        scores[index] += _race_score(lines, int(positions[index]), races)
    if scores.max(initial=0) <= 0:
        return 0, 0
    return int(positions[scores.argmax()]), int(scores.max())


def _refined(lines: Integers, position: int) -> int:
    """To a 32nd of a bin, on the parabola through the three bins nearest to each harmonic."""
    positions = position + FINE_STEP * np.arange(-FINE_STEPS, FINE_STEPS + 1)
    harmonics = positions[:, None] * np.arange(1, len(FINE_WEIGHTS) + 1)
    before, here, after = (at(lines, harmonics + side * BIN) for side in (-1, 0, 1))
    offset = harmonics - nearest_bin(harmonics) * BIN
    slope, bend = after - before, after + before - 2 * here
    parabolas = 2 * BIN * BIN * here + (BIN * slope + offset * bend) * offset
    return int(positions[(parabolas @ FINE_WEIGHTS).argmax()])
