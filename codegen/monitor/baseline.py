"""Learning what is usual for a machine: its levels in each band of speed, and the detector's lines."""

from dataclasses import replace

import numpy as np

from ballpass.codegen.monitor.design import Design
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import MOST_STEPS, Band, Batch, LineBaseline, Lines, Memory
from ballpass.codegen.monitor.report import Report
from ballpass.codegen.operators.detector.baseline import learn_depths

NEAR_SPEED_PARTS = 64  # levels hold this near to the speeds at which they were learned
REACH = 3  # a lone wake-up may lie this many times as far from them
READY_BATCHES = 2
FINAL_BATCHES = 32
LARGEST_LEARNED = 2**26 - 1  # so that a batch's sum fits 32 bits
NEAR_LINES_PARTS = 25  # lines change less with speed than levels do
ROUND_BATCHES = 3  # a line must show in every batch of a round, so a brief disturbance is not learned
FINAL_ROUNDS = 6
LONGEST_WAIT_BATCHES = 4
_BATCH, _ROUND = range(2)  # their places in a memory's waits


def _is_near(band: Band, centi_rpm: int, reach: int) -> bool:
    slack = centi_rpm // NEAR_SPEED_PARTS * reach
    return band.slowest - slack <= centi_rpm <= band.fastest + slack


def covers(band: Band, centi_rpm: int) -> bool:
    """On the flank of a resonance, a few percent of speed can double the vibration."""
    return band.batches > 0 and _is_near(band, centi_rpm, 1)


def is_ready(band: Band, centi_rpm: int) -> bool:
    return band.batches >= READY_BATCHES and covers(band, centi_rpm)


def may_learn(band: Band, seen: Band) -> bool:
    """Learning stops once the band is final, and while the machine is running down."""
    unfinished = band.batches < FINAL_BATCHES or band.velocity == NONE
    if band.faulty or not is_ready(band, seen.slowest):
        return True
    return unfinished and 2 * seen.rms >= band.rms


def start_waits(memory: Memory) -> None:
    """A machine may run at another of its speeds at each wake-up, and would never finish a batch."""
    memory.waits = [max(wait, 1) for wait in memory.waits]


def _waits(memory: Memory, design: Design, work: int, left_unfinished: bool) -> bool:
    """Whether to pass over a window at another speed, in the hope that the last one returns."""
    waiting = left_unfinished and 0 < memory.waits[work] <= LONGEST_WAIT_BATCHES * design.batch
    memory.waits[work] = memory.waits[work] + 1 if waiting else 0
    return waiting


def levels_of(report: Report, centi_rpm: int, faulty: bool, treble: int) -> Band:
    """One window, as a band that was learned from it alone."""
    rms, velocity = (min(each % NONE, LARGEST_LEARNED) for each in (report.rms_micro_g, report.velocity_um_s))
    return Band(1, rms, velocity, centi_rpm, centi_rpm, int(faulty), treble)


def learn_levels(memory: Memory, design: Design, seen: Band, woken: bool) -> bool:
    """Takes one window's levels. Gives whether to save."""
    batch, centi_rpm = memory.batch, seen.slowest
    index = design.band_of(centi_rpm)
    elsewhere = batch.band != index or abs(batch.centi_rpm - centi_rpm) > centi_rpm // NEAR_SPEED_PARTS
    if _waits(memory, design, _BATCH, elsewhere and batch.windows > 0):
        return woken and _take_wake_up(memory.bands[index], seen)
    if elsewhere:
        batch = memory.batch = Batch(index, centi_rpm)
    # Windows of one level are of one state, so any of them can show that it is no standstill.
    # Otherwise, if any of them was one, it is the one with the least treble.
    alike = 8 * seen.rms >= 7 * batch.rms_max and 8 * seen.rms * batch.windows <= 9 * batch.rms_sum
    least, most = sorted((batch.treble, seen.treble))
    batch.treble = most if not batch.windows or (alike and most == MOST_STEPS) else least
    batch.faulty |= seen.faulty
    batch.windows += 1
    batch.rms_sum, batch.rms_max = batch.rms_sum + seen.rms, max(batch.rms_max, seen.rms)
    batch.velocity_sum += seen.velocity
    batch.velocity_max = max(batch.velocity_max, seen.velocity)
    if batch.windows < design.batch:
        return False
    kept = design.batch - 1  # the loudest window may be a knock
    rms, velocity = (batch.rms_sum - batch.rms_max) // kept, (batch.velocity_sum - batch.velocity_max) // kept
    memory.batch = Batch()
    speed = batch.centi_rpm
    learned = Band(1, rms, velocity, speed, speed, batch.faulty, batch.treble)
    return _take(memory.bands[index], learned)


def _take_wake_up(band: Band, seen: Band) -> bool:
    """On a drive no speed may recur often enough for a batch, so a wake-up stands in for one.

    It may have met a knock, so it raises a level by half at most. It must lie next to the speeds that are
    known, so that no resonance hides between them.
    """
    if band.batches == 1 and (3 * seen.rms < 2 * band.rms or not _is_near(band, seen.slowest, REACH)):
        band.batches = 0
    if band.batches:
        if not _is_near(band, seen.slowest, REACH):
            return False
        rms, velocity = min(seen.rms, band.rms * 3 // 2), min(seen.velocity, band.velocity * 3 // 2)
        seen = replace(seen, rms=rms, velocity=velocity)
    return _take(band, seen)


def _take(band: Band, seen: Band) -> bool:
    """The baseline is the mean at one speed, and the maximum over several. Gives whether to save.

    Healthy levels replace faulty ones.
    """
    if not band.batches or band.faulty > seen.faulty:
        known = band.batches > 0
        vars(band).update(vars(replace(seen, batches=READY_BATCHES if known else 1)))
        return known
    widens, lacking = not covers(band, seen.slowest), band.velocity == NONE
    # Unless these levels are louder, the band is theirs, even if a few of its first windows were idle.
    if seen.treble < band.treble or seen.rms < band.rms + band.rms // 16:
        band.treble = seen.treble
    band.faulty |= seen.faulty
    if lacking:
        band.velocity = seen.velocity
    if widens:
        band.rms, band.velocity = max(band.rms, seen.rms), max(band.velocity, seen.velocity)
        band.slowest, band.fastest = min(band.slowest, seen.slowest), max(band.fastest, seen.fastest)
    elif band.fastest == band.slowest:
        band.rms = (band.rms * band.batches + seen.rms) // (band.batches + 1)
        band.velocity = (band.velocity * band.batches + seen.velocity) // (band.batches + 1)
    band.batches = min(band.batches + 1, FINAL_BATCHES)
    return lacking or widens or band.batches in (READY_BATCHES, FINAL_BATCHES)


def _band_bit(design: Design, centi_rpm: int) -> int:
    """A machine whose speed was never found has a bit of its own."""
    return 1 << design.band_of(centi_rpm)


def lines_hold(lines: LineBaseline, design: Design, centi_rpm: int) -> bool:
    slack = centi_rpm // NEAR_LINES_PARTS
    return any(lines.bands & _band_bit(design, (centi_rpm + step) % 2**32) for step in (-slack, 0, slack))


def lines_are_final(lines: LineBaseline, design: Design) -> bool:
    return lines.rounds >= FINAL_ROUNDS and lines_hold(lines, design, lines.centi_rpm)


def _largest(one: Lines, other: Lines) -> Lines:
    return Lines(max(one.impact, other.impact), bytes(map(max, one.depths, other.depths)))


def _least(one: Lines, other: Lines) -> Lines:
    return Lines(min(one.impact, other.impact), bytes(map(min, one.depths, other.depths)))


def learn_lines(memory: Memory, design: Design, seen: Lines, weight: int) -> bool:
    """Takes a window with no fault. Gives whether the baseline has changed."""
    lines = memory.lines
    elsewhere = abs(lines.centi_rpm - lines.round_centi_rpm) > lines.centi_rpm // NEAR_LINES_PARTS
    if _waits(memory, design, _ROUND, elsewhere and lines.windows > 0):
        return False
    if elsewhere:
        lines.windows, lines.round_centi_rpm = 0, lines.centi_rpm
    before = lines.batch if lines.windows % design.batch else Lines()
    depths = learn_depths(*(np.frombuffer(each.depths, np.uint8) for each in (before, seen)))
    lines.batch = Lines(max(before.impact, seen.impact), depths.tobytes())
    lines.windows += 1
    if lines.windows % design.batch == 0:
        first = lines.windows == design.batch
        lines.recurring = lines.batch if first else _least(lines.recurring, lines.batch)
    if lines.windows < ROUND_BATCHES * design.batch:
        return False
    learned = _largest(lines.learned, lines.recurring)
    # At a known speed the first round's impacts are kept, so that slow growth is not absorbed.
    known = lines_hold(lines, design, lines.round_centi_rpm) and lines.learned.impact
    lines.learned = replace(learned, impact=lines.learned.impact) if known else learned
    lines.bands |= _band_bit(design, lines.round_centi_rpm)
    lines.rounds, lines.windows = min(lines.rounds + weight, FINAL_ROUNDS), 0
    return True
