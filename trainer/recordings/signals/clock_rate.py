"""The sample rate that a time column gives."""

import re
from dataclasses import replace

import numpy as np

from ballpass.trainer.recordings.formats.roles import likely_seconds, seconds_in
from ballpass.trainer.recordings.formats.table import Column
from ballpass.trainer.recordings.rates import (
    LONGEST_STEP_IN_SECONDS,
    RateClaim,
    check_rate,
    from_step,
    step_claim,
    without_unit,
)
from ballpass.trainer.recordings.signals.clock import Clock

_ARRIVAL_ERROR = 0.05
_FASTEST_TIMER = 1000  # Hz


def clock_for(column: Column) -> Clock:
    """With no sign of a unit, fractions are most likely seconds, and whole numbers milliseconds."""
    has_fractions = np.any(np.asarray(column.head)[:64] % 1)
    return Clock(1 / (likely_seconds(column) or (1 if has_fractions else 1e-3)))


def rate_from_clock(column: Column, clock: Clock) -> RateClaim | None:
    claim = _from_times(column, clock)
    if not (claim and claim.hz and column.rounded_step):
        return claim
    # Firmware that logs its intervals mostly measures them, and its timer is set to a round one.
    (hz,) = column.rounded_step.readings
    if hz <= _FASTEST_TIMER and hz == float(f"{hz:.4g}"):
        return replace(claim, advice=" Its intervals may be rounded, as 1 ms is for 1,024 Hz.")
    return column.rounded_step


def _from_times(column: Column, clock: Clock) -> RateClaim | None:
    step = clock.step()
    if step is None:
        return None
    origin = f"time column {column.name!r}" if column.name else "the time column"
    seconds = seconds_in(column, clock.first or 0, step)
    if seconds and clock.in_bursts:
        return RateClaim(f"{origin}, stamped in bursts", from_step(step * seconds), tolerance=_ARRIVAL_ERROR)
    if seconds:
        return step_claim(step * seconds, origin)
    # It may count samples, or the ticks of any timer, and then no rate can contradict it.
    if step == 1 or column.unit or re.search(r"[(\[]|tick", column.name.casefold()):
        return None
    unsure = without_unit(step, origin)
    if step > LONGEST_STEP_IN_SECONDS:
        return unsure
    return RateClaim(f"{origin} in seconds", check_rate(unsure.readings[0], origin), unsure.readings[:2])
