"""Leaving out the samples that a logger read twice, because it asks more often than its sensor measures.

Each such sample is a slip in time, and the slips come at an even pace, as a fault's impacts do.
"""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ballpass.trainer.recordings import Recording
from ballpass.trainer.recordings.formats.seams import FEWEST_JUDGED, Sign, jumps_at
from ballpass.trainer.recordings.recording import Samples

log = logging.getLogger(__name__)

_JUDGED_SAMPLES = 1 << 17
_MOST_BY_CHANCE = 0.03  # of the samples; with more, too many true ones would be left out as well
_OVER_CHANCE = 3


def without_stale_samples(recording: Recording) -> Recording:
    """At the sensor's own rate, or else the recording itself."""
    samples = recording.samples
    if not (longest := _longest_hold(samples[:_JUDGED_SAMPLES])):
        return recording
    starts, lengths = _holds(samples)
    # A longer hold is a stuck or a clipping sensor, and stays for the sensor check to see.
    kept = np.repeat(lengths > longest + 2, lengths)
    kept[starts] = True
    rate = recording.rate * kept.mean()
    log.warning(
        f"{recording.path}: {1 - kept.mean():.2%} of its samples repeat the one before, as if the logger "
        f"read faster than the sensor measured. They are left out, which gives {rate:.5g} Hz."
    )
    places = np.flatnonzero(kept)
    gaps = sorted(set(np.searchsorted(places, recording.gaps).tolist()) - {len(places)})
    return replace(recording, samples=samples[kept], rate=float(rate), gaps=tuple(gaps))


def _holds(samples: Samples) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The start and the length of each run of one value."""
    starts = np.flatnonzero(np.append(True, samples[1:] != samples[:-1]))
    return starts, np.diff(starts, append=len(samples))


def _longest_hold(samples: Samples) -> int:
    """How often the logger may read one sample, or 0 if it gives no sign of reading any twice."""
    starts, lengths = _holds(samples)
    values = samples[starts]
    if len(values) < FEWEST_JUDGED**2:
        return 0
    longest = int(np.median(lengths)) + 1
    inside = (values > values.min()) & (values < values.max())
    held, overlong = (np.flatnonzero(inside & (lengths > least)) for least in (1, longest + 1))
    steps = np.abs(np.diff(values))
    # By chance, a step of nothing is about as common as a least one up, or as a return after two steps.
    least_steps, returns = steps < 1.5 * steps.min(), inside[2:] & (values[2:] == values[:-2])
    by_chance = max(np.count_nonzero(least_steps) / 2, np.count_nonzero(returns))
    if len(held) < _OVER_CHANCE * by_chance + FEWEST_JUDGED or by_chance > _MOST_BY_CHANCE * len(values):
        return 0
    if len(overlong) > len(held) / 20:
        return 0
    # Where a logger held a value in place of a lost sample, the signal jumps once that is left out.
    return 0 if jumps_at(values, held + 1) is Sign.JUMPS else longest
