"""Order tracking with no tachometer: the phase of an envelope's smeared line tells how the speed moved.

Resampling at even steps of that phase makes the lines of the other rows sharp.
"""

import numpy as np

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.detector.levels import DB, FULL_DEPTH, power_level
from ballpass.codegen.operators.detector.phasors import (
    SEGMENTS,
    TURN,
    cosine,
    phase,
    phase_steps,
    phasors,
    quotient,
)

LOWEST_SHARE, HIGHEST_SHARE = 8, 2  # of the spectrum. The races' first or second lines lie between them.
HUMP_BINS = 7
# A line is smeared if those bins are this far above the floor, and no further than this below the highest.
HUMP_HEIGHT, HUMP_DROP = 6 * DB, 10 * DB
# The speed counts as steady within each segment. A hump this deep has a clear phase in twice as many.
DEEP_HUMP = FULL_DEPTH - 24 * DB
MOST_SEGMENTS = 2 * SEGMENTS
MOST_ENDS = MOST_SEGMENTS + 1
# Followed by its phase, the line must rise this far above the floor, and above the highest line.
SHARP_HEIGHT, SHARP_GAIN = 17 * DB, 1 * DB

LEAST_SWAY = TURN // 2  # a line whose phase strays less is spread by its changing size, not by the speed
PLACE_BITS = 18  # fraction bits of a place among the cells


def steady_steps(spectrum: Integers, envelope: Integers, mean: int) -> Integers | None:
    """The cell to take at each step, or None if the speed seems steady. The envelope is less its mean."""
    first, length = len(spectrum) // LOWEST_SHARE, 2 * len(spectrum)
    levels = spectrum[first : len(spectrum) // HIGHEST_SHARE]
    floor, highest = int(levels.sum()) // len(levels), int(levels.max())
    humps = np.convolve(levels, np.ones(HUMP_BINS, np.int64), "valid")
    hump = int(humps.max()) // HUMP_BINS
    if hump < max(floor + HUMP_HEIGHT, highest - HUMP_DROP):
        return None
    line = first + int(humps.argmax()) + HUMP_BINS // 2
    segments = MOST_SEGMENTS if hump >= DEEP_HUMP else SEGMENTS
    span = len(envelope) // segments
    real, imaginary = phasors(envelope, line, length, segments)
    phases = np.cumsum(np.r_[0, phase_steps(phase(real, imaginary))])
    amplitude = 4 * _coherent_sum(real, imaginary, phases) // (segments * span)
    depth = FULL_DEPTH + int(power_level(np.array(amplitude**2)) - power_level(np.array(mean**2)))
    leads = phases - quotient(np.arange(segments + 1) * phases[-1], segments)  # the mean speed is kept
    if depth < max(floor + SHARP_HEIGHT, highest + SHARP_GAIN) or np.ptp(leads) < LEAST_SWAY:
        return None
    # No step takes an earlier cell than its own, so the C can work in place.
    return _steps((leads.max() - leads) * ((length << PLACE_BITS) // TURN // line), span, len(envelope))


def _coherent_sum(real: Integers, imaginary: Integers, phases: Integers) -> int:
    """Each phasor counts as far as its neighbours foretell its phase. By its own, noise would add up too."""
    larger, smaller = np.maximum(abs(real), abs(imaginary)), np.minimum(abs(real), abs(imaginary))
    misses = np.pad(np.abs(np.diff(phases, 2)) // 2, 1, "edge")
    return max(int(((larger + smaller * 3 // 8) * cosine(misses) >> 7).sum()), 0)


def _steps(lags: Integers, span: int, count: int) -> Integers:
    places = (np.arange(len(lags)) * span << PLACE_BITS) + lags + (1 << PLACE_BITS - 1)
    places = np.minimum(places, (count << PLACE_BITS) - 1)
    strides = np.maximum(np.diff(places), 0) // span
    return (places[:-1, None] + strides[:, None] * np.arange(span)).ravel() >> PLACE_BITS
