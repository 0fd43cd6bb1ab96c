"""Signals that lie exactly on the limits of the sensor check."""

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.vectors.synthesis import noise

_PERIOD = 62  # a signal that repeats takes little room in golden.json
_RAIL = 3000


def sensor_faults(check: SensorCheck, window: int, raised: bool) -> dict[str, Integers]:
    """Each breaks one limit and no other. Unless `raised`, one sample is one count short of doing so."""
    blocks, short = window // check.block, int(not raised)

    def samples_of(count: int) -> Integers:
        """One in each of this many blocks, from the first sample to the last that is checked."""
        return np.linspace(0, blocks * check.block - 1, count).astype(int)

    flat = _between(window, -3, check.flat_range - 3)
    flat[samples_of(2)] = -3, check.flat_range - 3 + short

    stuck = _between(window, -_RAIL, _RAIL)
    for sample in samples_of(check.stuck_blocks):
        start = sample - sample % check.block
        stuck[start : start + check.block] = 5
    stuck[blocks * check.block - 1] += short
    stuck[check.block : check.block + 2] = -_RAIL, _RAIL

    clipped = _between(window, -_RAIL, _RAIL)
    visits = samples_of(check.rail_visits)
    clipped[visits] = np.resize([_RAIL, -_RAIL], len(visits))
    clipped[0] -= short
    return {"flat": flat, "stuck": stuck, "clipped": clipped}


def _between(window: int, low: int, high: int) -> Integers:
    """Strictly between the two, and never the same twice running."""
    half = max(1, (high - low - 1) // 2)
    period = low + 1 + noise(_PERIOD, 3) % half + np.arange(_PERIOD) % 2 * half
    return np.resize(period, window).astype(np.int16)
