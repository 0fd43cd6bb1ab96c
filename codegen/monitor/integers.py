"""Arithmetic that the reference and the C share."""

import math

NONE = 2**32 - 1  # in place of a value that is not known
LARGEST = NONE - 1


def saturate(value: int) -> int:
    return min(value, LARGEST)


def root(value: int) -> int:
    """The square root of a 64-bit value, to 24 significant bits."""
    halvings = max(0, value.bit_length() - 47) // 2
    return math.isqrt(value >> 2 * halvings) << halvings
