"""The best comb for one part of one bearing, in one band."""

from dataclasses import replace

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, WHITENED
from ballpass.codegen.operators.detector.levels import DB
from ballpass.codegen.operators.detector.lines import BIN, at, per_mille, times_order
from ballpass.codegen.operators.detector.measuring import (
    FEWEST_BINS,
    LEAST_LEAD,
    NEAR_SYNCHRONOUS,
    SLIP,
    STEP,
    Found,
    best_position,
    measure,
)
from ballpass.codegen.operators.detector.mimics import SYNCHRONOUS, VISIBLE_HEIGHT, Band
from ballpass.codegen.operators.detector.settings import MILLI
from ballpass.codegen.operators.detector.shaft import Shaft
from ballpass.codegen.operators.machine import BEARING_FIELDS, HIGHEST_COUNT_STEP, PARTS

OUTER, INNER, BALL, NO_PART = range(len(PARTS) + 1)
SIDEBAND_HEIGHT = 11 * DB
HUMP_ORDER = 50  # in thousandths: the line of a ball that strikes in bursts spreads twice this far
HUMP_BONUS = 3 * DB  # five high bins are as unlikely in noise as three that are this much higher


def part_comb(band: Band, part: int, bearing: list[int], most_dilution: int) -> Found:
    positions = _tried(band, bearing[part], 0 if part == BALL else min(bearing[-1], HIGHEST_COUNT_STEP))
    if not len(positions):
        return Found()
    position = best_position(band.unexplained, positions)
    cage = times_order(band.turn, bearing[BEARING_FIELDS.index("cage")])
    comb = measure(band, position, 1, {OUTER: 0, INNER: band.turn, BALL: cage}[part])
    comb = _without_mimics(band, comb, part, bearing[part])
    # A ball's sidebands are at cage speed, and an inner race's at shaft speed.
    by_cage = min(band.height(position - cage), band.height(position + cage))
    lower, higher = sorted(band.sidebands(position))
    if part != BALL:
        ball = times_order(band.turn, bearing[BALL])
        if abs(position - ball) <= per_mille(ball, SLIP) and by_cage >= max(higher, VISIBLE_HEIGHT):
            comb = replace(comb, height=0)
        is_masked = most_dilution > 0 and band.is_masked(position)
        return replace(comb, dilution=min(_dilution(band, position), most_dilution), is_masked=is_masked)
    is_inner = lower >= SIDEBAND_HEIGHT or higher >= band.height(position) - LEAST_LEAD
    if is_inner or (by_cage < VISIBLE_HEIGHT and band.is_shaft_or_drive(position)):
        comb = replace(comb, height=0)
    if band.row < FIRST_OCTAVE and (hump := _hump(band, positions)).strength > comb.strength:
        return hump
    return comb


def _without_mimics(band: Band, comb: Found, part: int, order: int) -> Found:
    """The comb has no height if something else explains it better, and is in doubt if something may."""
    position = comb.position
    has_sidebands = band.has_sidebands(position, band.turn)
    # A load that comes and goes cannot raise the sidebands above their line, but a rattle can.
    first_pair = int(at(band.heights, [position - band.turn, position + band.turn]).sum())
    lead = 2 * int(at(band.heights, position)) - first_pair
    is_loaded = part == INNER and has_sidebands and lead > 0
    is_rattle = band.is_rattle(position, SYNCHRONOUS if part == INNER else 2 * SYNCHRONOUS)
    is_explained = (
        (is_rattle and not (is_loaded and band.has_load_zone(position)))
        or (not is_loaded and band.is_shaft_instead(position, order))
        or (part == INNER and band.is_outer_sideband(position))
        or (part == OUTER and has_sidebands and lead < 0)
        or (
            comb.height >= VISIBLE_HEIGHT
            and (band.is_known(position) or (part != BALL and band.is_lone_second(position)))
        )
    )
    height = 0 if is_explained else comb.height
    is_near = band.is_synchronous(position, 2 * SYNCHRONOUS if part == INNER else SYNCHRONOUS)
    may_shake = (part != INNER and is_near) or (part == OUTER and band.may_be_wavy(position, height))
    is_doubtful = (not has_sidebands and (band.is_hum(position) or band.is_beat(position))) or (
        may_shake and band.is_tone(position, height)
    )
    return replace(comb, height=height, is_doubtful=is_doubtful, is_synchronous=is_near and not is_loaded)


def _dilution(band: Band, position: int) -> int:
    """Tones lower a line's depth more than the floor's. Those that whitening removes hide nothing."""
    return max(int(band.dilutions(position)[[WHITENED, band.row]].min()), 0) * 3 // 2


def _tried(band: Band, order: int, count_step: int) -> Integers:
    """The places that an order may have, up to where its second harmonic leaves the spectrum."""
    spans = []
    for change in (0, -count_step, count_step) if count_step else (0,):
        low, high = (
            times_order(times_order(band.shaft[end], order), MILLI + change)
            for end in (Shaft.LOWEST, Shaft.HIGHEST)
        )
        low = max(low - per_mille(low, SLIP), FEWEST_BINS * BIN)
        high = min(high + per_mille(high, SLIP), len(band.levels) * BIN // 2)
        spans.append(np.arange(low, high + 1, STEP))
    return np.concatenate(spans)


def _hump(band: Band, positions: Integers) -> Found:
    """A ball that strikes in bursts gives one broad peak in place of a comb."""
    spacing = max(BIN, times_order(band.turn, HUMP_ORDER))
    places = positions[:, None] + np.arange(-2, 3) * spacing
    sums = at(band.unexplained, places).sum(axis=1)
    best = sums.argmax()
    position, height = int(positions[best]), int(sums[best]) // 5 + HUMP_BONUS
    if band.is_synchronous(position, NEAR_SYNCHRONOUS) or max(band.sidebands(position)) >= height:
        return Found()
    depth = int(at(band.levels, places[best]).sum()) // 5
    # The skirts of loud hum are a hump too.
    return Found(position, height, depth, band.is_hum(position, 2 * spacing + BIN))
