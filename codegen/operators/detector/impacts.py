"""The best comb of impacts that fit no part, in one band."""

from dataclasses import replace

import numpy as np

from ballpass.codegen.operators.detector.bands import WHITENED
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH, TOWERING_DEPTH
from ballpass.codegen.operators.detector.lines import (
    BIN,
    at,
    nearest_bin,
    peak_position,
    per_mille,
    times_order,
)
from ballpass.codegen.operators.detector.measuring import (
    FEWEST_BINS,
    LEAST_LEAD,
    MISSING_LINE,
    NEAR_SYNCHRONOUS,
    SLIP,
    SLOWEST_ORDER,
    STEP,
    Found,
    best_position,
    measure,
)
from ballpass.codegen.operators.detector.mimics import (
    HARMONICS,
    SYNCHRONOUS,
    VIOLENT_DEPTH,
    VISIBLE_HEIGHT,
    Band,
)
from ballpass.codegen.operators.detector.shaft import Shaft, tells_orders
from ballpass.codegen.operators.detector.strikes import UNEVEN

FASTEST_ORDER = 20_000  # in thousandths
SEED_STEPS = 2
EXACT_HEIGHT = 18 * DB  # noise hardly moves the top of a peak this high
ALIASED = 10 * DB
# Below this order, a few harmonics are only a swaying load. Impacts have the fourth to the sixth too.
SWAY_ORDER, SWAY_HARMONIC = 2300, 4
# Impacts that show in other ways than by a comb's height get the least that passes, so that any part wins.
VIOLENT_HEIGHT = 14 * DB
STRUCK_DEPTH = FULL_DEPTH - 17 * DB  # at least, since cutting off the loudest cells flattens slow strikes
# A towering line must also be this high, and lead the lines two orders away by this much. A rattle raises
# those too.
TOWERING_HEIGHT, TOWERING_LEAD = 26 * DB, 15 * DB
# Above a coupling's orders, in thousandths, a violent line needs less height, and may lead those three orders
# away instead, as under a narrow load zone.
FAST_ORDER, HAMMERING_HEIGHT = 4500, 21 * DB
# Two tones beat at most 3.5 dB below their mean, so in any band a deeper line is from impacts.
CRUSHING_DEPTH, CRUSHING_GAIN = FULL_DEPTH - 5 * DB // 2, 5 * DB // 2  # whitening lowers that limit


def other_comb(band: Band, races: list[int], strikes: int, towering: int) -> Found:
    """`races` holds the positions of the bearings' races, and the others are positions or 0."""
    last = min(nearest_bin(times_order(band.shaft[Shaft.HIGHEST], FASTEST_ORDER)), len(band.levels) // 2 - 1)
    found = (*_peaks(band, last), _violent(band, last, races), _struck(band, strikes), _lone(band, towering))
    return max((Found(), *found), key=lambda comb: comb.strength)


def towering_line(band: Band) -> int:
    """The position of impacts whose harmonics may lie on the shaft's or beyond the spectrum, or 0."""
    levels, lowest = band.levels, _swaying(band)
    # The harmonics and sidebands of sharp impacts may be about as deep as their first line.
    first = lowest + int((levels[lowest:] >= levels[lowest:].max() - LEAST_LEAD).argmax())
    peak = first + int(levels[first : first + nearest_bin(band.turn) + 3].argmax())
    if not (lowest < peak < len(levels) - 1 and levels[peak] >= levels[peak + 1]):
        return 0
    position, is_whitened = int(peak_position(levels, peak)), band.row == WHITENED
    is_crushing = levels[peak] >= CRUSHING_DEPTH - CRUSHING_GAIN * is_whitened
    if not (
        (is_crushing and band.heights[peak] >= EXACT_HEIGHT) or (is_whitened and _towers(band, position))
    ):
        return 0
    return 0 if band.is_known(position) or band.is_known(_alias(band, position)) else position


def _towers(band: Band, position: int) -> bool:
    """Whether a line of the whitened band stands far above the shaft's other harmonics."""
    height, depth, in_signal = (
        int(at(row, position)) for row in (band.heights, band.levels, band.all_heights[-1])
    )
    is_fast = position > times_order(band.turn, FAST_ORDER)
    beside = min(
        at(band.heights, [position - turns * band.turn, position + turns * band.turn]).max()
        for turns in (2, 2 + is_fast)
    )
    least_height = HAMMERING_HEIGHT if is_fast and depth >= VIOLENT_DEPTH else TOWERING_HEIGHT
    is_hum = band.is_hum(position) or band.is_hum(_alias(band, position))
    is_gear = in_signal > at(band.all_heights[:-1], position).max()
    is_clear = depth >= TOWERING_DEPTH and height >= max(least_height, beside + TOWERING_LEAD)
    return bool(is_clear and not (is_gear or is_hum))


def _alias(band: Band, position: int) -> int:
    """The rate beyond the spectrum that shows there too."""
    return 2 * len(band.levels) * BIN - position


def _swaying(band: Band) -> int:
    """The bin below which a few harmonics are only a swaying load."""
    return min(nearest_bin(times_order(band.turn, SWAY_ORDER)), len(band.levels) - 1)


def _peaks(band: Band, last: int) -> list[Found]:
    """Each peak is tried as the first harmonic."""
    row = band.unexplained
    first = max(nearest_bin(times_order(band.shaft[Shaft.LOWEST], SLOWEST_ORDER)), FEWEST_BINS)
    bins = np.arange(first, last + 1)
    peaks = bins[(row[bins] >= VISIBLE_HEIGHT) & (row[bins] > row[bins - 1]) & (row[bins] >= row[bins + 1])]
    # The high harmonics of sharp impacts alias, and form combs far weaker than their first line.
    peaks = peaks[band.levels[peaks] >= band.levels[_swaying(band) :].max() - ALIASED]
    return [_from_peak(band, peak) for peak in peaks.tolist()]


def _from_peak(band: Band, peak: int) -> Found:
    row, has_speed = band.unexplained, tells_orders(band.shaft)
    nudges = STEP // 2 * np.arange(-SEED_STEPS, SEED_STEPS + 1)
    # Places that tie on three harmonics may be a bin apart on the sixth, so an exact top wins a tie.
    offsets = np.r_[0, nudges] if row[peak] >= EXACT_HEIGHT else nudges
    position = best_position(row, peak_position(row, peak) + offsets)
    is_hum = band.is_hum(position) or band.is_hum(position // 2)
    if is_hum or band.is_beat(position) or band.is_known(position):
        return Found()
    sways = position < times_order(band.turn, SWAY_ORDER)
    is_shaft = has_speed and band.is_shaft_or_drive(position)
    is_rattle = not sways and band.is_rattle(position, 2 * SYNCHRONOUS)
    is_sideband = not sways and max(band.sidebands(position)) >= row[peak]
    if is_sideband or ((is_shaft or is_rattle) and not band.has_load_zone(position)):
        return Found()
    comb = measure(band, position, SWAY_HARMONIC, 0) if sways else measure(band, position, 1, band.turn)
    creeps = sways and has_speed and band.is_synchronous(position, NEAR_SYNCHRONOUS)
    if comb.height < VISIBLE_HEIGHT or (creeps and comb.depth < VIOLENT_DEPTH):  # a rattle in each turn
        return Found()
    is_near = band.is_synchronous(position, SYNCHRONOUS * 2 // 3) or not has_speed
    may_shake = is_near or not band.has_sidebands(position, band.turn)
    return replace(
        comb, is_synchronous=is_near, is_doubtful=may_shake and band.is_tone(position, comb.height)
    )


def _violent(band: Band, last: int, races: list[int]) -> Found:
    """The comb of the deepest line, if the shaft or the mains may hide a fault there."""
    first = _swaying(band)
    if first > last:
        return Found()
    peak = first + int(band.levels[first : last + 1].argmax())
    position = best_position(band.heights, peak * BIN + STEP * np.arange(-SEED_STEPS, SEED_STEPS + 1))
    height, depth = (int(at(row, position * HARMONICS).sum()) // 3 for row in (band.heights, band.levels))
    if height < VIOLENT_HEIGHT or depth < VIOLENT_DEPTH:
        return Found()
    fits_a_race = any(abs(position - race) <= per_mille(position, SLIP) for race in races)
    is_hum = band.is_hum(position) or band.is_hum(position // 2)
    is_hidden = is_hum or band.is_synchronous(position, SLIP)
    is_shaft = band.is_shaft_or_drive(position) and not band.is_clear_of_the_shaft(position)
    if band.is_known(position) or not is_hidden or (is_shaft and not fits_a_race):
        return Found()
    return Found(position, VIOLENT_HEIGHT, depth, is_hum or (band.is_drive(position) and not fits_a_race))


def _struck(band: Band, position: int) -> Found:
    """The comb of slow impacts that were found by their times, unless a known order explains them."""
    if not 0 < position < times_order(band.turn, SWAY_ORDER) or band.is_known(position):
        return Found()
    depth = int(at(band.levels, position * HARMONICS).sum()) // 3
    return _combless(
        band, position, max(depth, STRUCK_DEPTH if band.row == WHITENED else 0), position == UNEVEN
    )


def _lone(band: Band, position: int) -> Found:
    """A towering line, as a comb whose other harmonics are missing."""
    if not position:
        return Found()
    depth = max(int(at(band.levels, position)) - MISSING_LINE, 0)
    is_aliased = band.all_levels[-1, 0] and 2 * position > len(band.levels) * BIN
    rate = _alias(band, position) if is_aliased else position
    return _combless(band, rate, depth, band.is_hum(_alias(band, rate)) or band.is_among_tones(position))


def _combless(band: Band, position: int, depth: int, is_doubtful: bool = False) -> Found:
    """Impacts with no clear comb. They are in doubt where a drive or the mains may cause them."""
    may_hum = band.is_hum(position) or band.is_drive(position) or not band.shaft[Shaft.HAS_LINE]
    return Found(position, VIOLENT_HEIGHT, depth, is_doubtful or may_hum)
