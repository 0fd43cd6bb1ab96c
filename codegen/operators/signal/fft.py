"""The bits of CMSIS-DSP's scalar `arm_cfft_q31`, computed without it, so that they are equal on any host."""

from functools import cache

import numpy as np

from ballpass.codegen.operators.base import Integers

REAL_LENGTHS = tuple(2**bits for bits in range(5, 14))  # a real transform is a complex one of half the length
INPUT_BITS = 30  # parts up to 2**30 cannot overflow it


@cache
def twiddles(points: int) -> Integers:
    """Rows of cosine and sine. The library's tables add 0.05 and round down.

    No value lies within 7e-5 of a step, a hundred times the error of any host's cosine.
    """
    angles = 2 * np.pi * np.arange(points * 3 // 4) / points
    exact = np.stack([np.cos(angles), np.sin(angles)], axis=1) * 2**31
    return np.floor(exact + 0.05).clip(max=2**31 - 1).astype(np.int64)


def complex_fft(real: Integers, imaginary: Integers) -> tuple[Integers, Integers]:
    """The forward transform of each row, divided by its length."""
    # Points lead and windows follow, which keeps NumPy's inner loops long in the late stages.
    values: Integers = np.stack([real.T, imaginary.T]).astype(np.int64, order="C")
    points = values.shape[1]
    table = twiddles(points)
    if points.bit_length() % 2:
        values = _radix4(values[:, None], table)
    else:
        values = _radix4(_radix2(values, table), table[::2]) << 1
    ordered = values.reshape(2, points, -1)[:, _bit_reversal(points)]
    return ordered[0].T, ordered[1].T


@cache
def _bit_reversal(points: int) -> Integers:
    bits = points.bit_length() - 1
    return np.array([int(f"{index:0{bits}b}"[::-1], 2) for index in range(points)])


def _radix2(values: Integers, table: Integers) -> Integers:
    first, second = np.split(values >> 2, 2, axis=1)
    turned = _turn(first - second, table[: first.shape[1]], rounding=2**31) << 1
    return np.stack([first + second, turned], axis=1)


def _turn(values: Integers, table: Integers, rounding: int = 0) -> Integers:
    """Half of each value turned clockwise by its row of the table. Each product is rounded by itself."""
    (real, imaginary), (cosine, sine) = values, table.T[..., None]
    by_cosine = (values * cosine + rounding) >> 32
    by_cosine[0] += (imaginary * sine + rounding) >> 32
    by_cosine[1] += (rounding - real * sine) >> 32 if rounding else -((real * sine) >> 32)
    return by_cosine


def _radix4(values: Integers, table: Integers) -> Integers:
    """`values` is (2, transforms, points, windows). The output is in bit-reversed order."""
    span, step = values.shape[2] // 4, 1
    values = values >> 4
    while True:
        a, b, c, d = np.moveaxis(values.reshape(2, -1, 4, span, values.shape[-1]), 2, 0)
        outer_sum, inner_sum, outer, inner = a + c, b + d, a - c, b - d
        quarter_turned = np.stack([inner[1], -inner[0]])
        legs = [outer_sum + inner_sum, outer_sum - inner_sum, outer + quarter_turned, outer - quarter_turned]
        if span == 1:
            return np.stack(legs, axis=2)
        for leg, multiple in ((1, 2), (2, 1), (3, 3)):
            turned = _turn(legs[leg], table[:: step * multiple][:span])
            legs[leg] = turned << 1 if step == 1 else turned >> 1
        if step > 1:
            legs[0] >>= 2
        values, span, step = np.stack(legs, axis=2), span // 4, step * 4
