"""The scale of all levels, heights and depths."""

from ballpass.codegen.operators.base import Integers
from ballpass.codegen.operators.signal.polar import LOG_BITS, rough_log2

DB = 2  # levels are in half decibels
STEPS_PER_DOUBLING = 6  # of power
FULL_DEPTH = 160  # the level of a line as large as the envelope's mean
HIGHEST_HEIGHT = 40 * DB
TOWERING_DEPTH = FULL_DEPTH - 13 * DB  # from here, one line of the whitened band may show impacts by itself


def power_level(power: Integers) -> Integers:
    return rough_log2(power) * STEPS_PER_DOUBLING >> LOG_BITS
