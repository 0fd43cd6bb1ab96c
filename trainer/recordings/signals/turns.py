"""Clocks and counters that reach a round value and start again, such as mm:ss at the hour."""

import numpy as np

from ballpass.trainer.recordings.formats.roles import DAY
from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.signals.arrivals import Times

# No capture is as long as these by chance, in any unit.
SURE_TURNS = (
    *(seconds * scale for seconds in (3600, DAY // 2, DAY) for scale in (1, 1e3, 1e6, 1e9)),
    *(2**bits / scale for bits in (16, 24, 31, 32) for scale in (1, 1e3, 1e6)),
)
_MINUTE_AND_HOUR_SKIPS, _LONGEST_STEP = (40, 4040), 0.1
_BYTE_TURNS = {2**bits for bits in (4, 5, 8)}
_TURNS = np.unique([*SURE_TURNS, *2.0 ** np.arange(4, 32), *10.0 ** np.arange(10), *60 * 1e3 ** np.arange(4)])


def turns_between(above: Times, times: Times) -> Times:
    """For each of the `times`, the round value whose loss made it fall below the one `above`, or 0."""
    jumps, turns = times - above, np.zeros(len(times))
    if not len(back := np.flatnonzero(jumps < 0)) or len(forward := jumps[jumps > 0]) < 4 * len(back):
        return turns
    usual, longest = np.quantile(forward, [0.5, 0.99], method="lower")
    nearest = _TURNS[np.searchsorted((_TURNS[1:] + _TURNS[:-1]) / 2, usual - jumps[back])]
    # A pause may hide a sure turn's last values.
    slack = np.maximum(1.5 * longest, np.isin(nearest, SURE_TURNS) * nearest / 1000)
    steps, reach = jumps[back] + nearest, np.maximum(np.abs(above[back]), np.abs(times[back]))
    fits = (steps > 0) & (steps <= slack) & (8 * usual < nearest) & (reach < 1.1 * nearest)
    turns[back[fits]] = nearest[fits]
    return turns


def skipped_between(above: Times, times: Times) -> Times:
    """What a clock that is written as one number, hhmmss.s, skips at a minute or an hour, or 0."""
    jumps, skipped = times - above, np.zeros(len(times))
    for skip in _MINUTE_AND_HOUR_SKIPS:
        at = np.flatnonzero((jumps > skip) & (jumps < skip + _LONGEST_STEP))
        skipped[at[(above[at] % 100 > 59) & (times[at] % 100 < 1)]] = skip
    return skipped


def seam_at(turn: float, step: float, starts_alike: bool) -> Seam:
    """Captures may have a round length too, but then the first one starts as the others do."""
    if turn in SURE_TURNS and turn != 3600 * step:
        return Seam.NONE
    return Seam.LIKELY if starts_alike and turn not in _BYTE_TURNS else Seam.POSSIBLE
