"""The size and the phase of one line of an envelope, along the window."""

import numpy as np

from ballpass.codegen.operators.base import Integers

MOST_CELLS = 4096  # so that the sums fit 32 bits
SEGMENTS = 16  # the fewest that a window is cut into
QUARTER = 256  # of a turn, in the unit of phases
TURN = 4 * QUARTER
COSINE_STEP = 16
# A quarter more than a turn, so that the C finds each sine without wrapping round.
COSINES = np.rint(127 * np.cos(2 * np.pi * np.arange(0, TURN + QUARTER, COSINE_STEP) / TURN)).astype(np.int8)


def quotient(values: Integers, divisor: int) -> Integers:
    """Rounded towards zero, as in C."""
    return np.sign(values) * (np.abs(values) // divisor)


def cosine(phases: Integers) -> Integers:
    return COSINES[phases % TURN // COSINE_STEP].astype(np.int64)


def phasors(envelope: Integers, line: int, length: int, segments: int) -> Integers:
    """The two parts of a bin of an FFT of that length, at each end of a segment.

    Weights fall to the ends on either side. The size is the line's amplitude times a quarter of a segment.
    """
    span = len(envelope) // segments
    phases = np.arange(segments * span) * line * TURN // length
    parts = envelope[: len(phases)] * cosine(np.stack([phases, phases + QUARTER])) >> 8
    sums = np.zeros((2, segments + 1), np.int64)
    sums[:, :-1] = parts.reshape(2, segments, span) @ np.arange(span, 0, -1)
    sums[:, 1:] += parts.reshape(2, segments, span) @ np.arange(span)
    return quotient(sums, span)


def phase(real: Integers, imaginary: Integers) -> Integers:
    """The way round a diamond, which is within 4 degrees of the angle."""
    sides = QUARTER * np.abs(imaginary) // (np.abs(real) + np.abs(imaginary) + 1)
    upper = np.where(real < 0, 2 * QUARTER - sides, sides)
    return np.where(imaginary < 0, -upper, upper)


def phase_steps(phases: Integers) -> Integers:
    """From each to the next, the shorter way round."""
    return (np.diff(phases) + TURN // 2) % TURN - TURN // 2
