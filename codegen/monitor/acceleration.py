"""RMS, peak, crest factor and kurtosis of each window, about its own mean."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import NONE, root, saturate

_FRACTION = 256  # the RMS and peak are worked out in 256ths of a count


@dataclass(frozen=True)
class Acceleration:
    span: int  # counts from the lowest sample to the highest
    rms_micro_g: int
    peak_micro_g: int
    centi_crest: int
    centi_kurtosis: int


def measure_acceleration(windows: NDArray[np.int16], nano_g_per_count: int) -> list[Acceleration]:
    return [_measure(window, nano_g_per_count) for window in windows]


def _measure(window: NDArray[np.int16], nano_g_per_count: int) -> Acceleration:
    count, lowest, highest = len(window), int(window.min()), int(window.max())
    if lowest == highest:
        return Acceleration(0, 0, 0, NONE, NONE)
    deviations = window.astype(np.int64)
    total = int(deviations.sum())
    mean = (total + 32768 * count + count // 2) // count - 32768
    deviations -= mean
    squares = (deviations * deviations).view(np.uint64)
    second, fourths = int(squares.sum()), squares * squares
    high = int((fourths >> 32).sum()) << 32
    fourth = high + (int(fourths.sum()) - high) % 2**64

    excess = total - mean * count  # what rounding the mean left over
    variance = (second * _FRACTION - excess * excess * _FRACTION // count) // count
    rms = max(1, root(variance * _FRACTION))
    peak = max(highest * count - total, total - lowest * count) * _FRACTION // count
    dropped = max(0, fourth.bit_length() - 55)
    ratio = (fourth >> dropped) * _FRACTION // (second >> dropped)
    return Acceleration(
        span=highest - lowest,
        rms_micro_g=saturate(rms * nano_g_per_count // (1000 * _FRACTION)),
        peak_micro_g=saturate(peak * nano_g_per_count // (1000 * _FRACTION)),
        centi_crest=saturate(peak * 100 // rms),
        centi_kurtosis=saturate(ratio * 100 // max(1, second * _FRACTION // count)),
    )
