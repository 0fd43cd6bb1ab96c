"""The noise up to about 6 kHz: the level of its top octave, which is called the treble, and its shape.

Both come from the signal's sums over short blocks. The treble is their second difference, as the RMS of white
noise that is as dense. The shape is a coarse spectrum, from their autocorrelation. A sensor's noise and a
floor's are flat or fall with frequency, so a rise is a resonance of the machine.
"""

import math
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import root, saturate

LAGS = 24  # the spectrum has one more point than this, about 250 Hz apart
CHUNK = 128  # blocks are correlated this many at a time
LARGEST = 2047  # a block's sum is clipped to this, so that a chunk's products fit 32 bits
CLIPPED_NANO_G = 500_000_000  # and it is shifted, so that this much is not clipped
KEPT_EIGHTHS = 7  # of the average, at each window
STEADY_PARTS = 8  # a change in power of one part in this many starts a new average
CHANCE = 18  # by chance, one point's amplitude is up to 1 + CHANCE / root(blocks) times another's
FEWEST_BLOCKS = 400  # with fewer, chance reaches further than that
LEAK_PARTS = 128  # of the highest point may leak into any other
FAINT_RISE_MICRO_G = 3000
LINE_GAIN = 16  # a line's power raises the points near it by less than this many times as much
# In Q12. It is smooth enough to leave a falling spectrum falling. Each lag but the first stands for two.
LAG_WINDOW = np.rint(4096 * np.kaiser(2 * LAGS + 1, 7)[LAGS:-1] * np.r_[0.5, np.ones(LAGS - 1)]).astype(int)
COSINES = np.rint(4096 * np.cos(np.pi / LAGS * np.arange(2 * LAGS))).astype(int)

_TREBLE_HZ = 6000  # where it peaks, if the sensor reaches that far
_LONGEST_BLOCK = 16  # so that the sums of squares fit 64 bits
_BLOCKS = 4608  # for all axes together, which bounds the cycles of a wake-up
_NOISE_GAIN = 6
_FRACTION = 8


@dataclass(frozen=True)
class Noise:
    resonant: bool = False  # it rises somewhere
    ringing: bool = False  # it does so well above the velocity's band
    dull: bool = False  # its treble is under half of its RMS, as through a floor


@dataclass
class Shape:
    """One axis's autocorrelation, summed over the latest windows of about the same power."""

    lags: NDArray[np.int64] = field(default_factory=lambda: np.zeros(LAGS, np.int64))
    blocks: int = 0

    def add(self, lags: NDArray[np.int64], blocks: int) -> None:
        now, before = int(lags[0]) * self.blocks, int(self.lags[0]) * blocks
        kept = 0 if abs(now - before) > before // STEADY_PARTS else KEPT_EIGHTHS
        self.lags, self.blocks = (self.lags * kept >> 3) + lags, (self.blocks * kept >> 3) + blocks

    def powers(self) -> list[int]:
        """White noise gives half of its summed squares at each point."""
        phases = np.outer(np.arange(LAGS + 1), np.arange(LAGS)) % (2 * LAGS)
        return [max(int(power) >> 12, 0) for power in COSINES[phases] @ (self.lags * LAG_WINDOW >> 12)]


@dataclass(frozen=True)
class WideBand:
    block: int  # in samples
    blocks: int  # only the first so many are used
    line_points: int  # those that a line in the velocity's band can raise
    least_ripple: int  # in 16ths: a smaller rise in power may be the sensor's own

    @classmethod
    def of(cls, rate_hz: float, bandwidth_hz: float, lines_hz: float, axes: int) -> "WideBand":
        block = min(max(1, round(rate_hz / (2 * min(_TREBLE_HZ, bandwidth_hz)))), _LONGEST_BLOCK)
        top_hz = rate_hz / (2 * block)
        aliased = block > 1 and bandwidth_hz > top_hz  # which can almost double the power at the top
        return cls(block, _BLOCKS // axes, math.ceil(lines_hz / top_hz * LAGS) + 3, 28 if aliased else 20)

    @property
    def samples(self) -> int:
        return self.blocks * self.block

    def shift(self, nano_g_per_count: int) -> int:
        return (CLIPPED_NANO_G // LARGEST * self.block // max(1, nano_g_per_count)).bit_length()

    def sums(self, samples: NDArray[np.int16]) -> NDArray[np.int64]:
        used = samples[: min(len(samples) // self.block, self.blocks) * self.block]
        return used.reshape(-1, self.block).sum(axis=1, dtype=np.int64)

    def treble(self, sums: NDArray[np.int64], nano_g_per_count: int) -> int:
        """In millionths of a g."""
        bends = np.diff(sums, 2)
        power = int(bends @ bends) * _FRACTION**2 // (_NOISE_GAIN * max(1, len(bends)))
        return saturate(root(power) * nano_g_per_count // (1000 * _FRACTION * self.block))

    def describe(self, shape: Shape, shift: int, hum_micro_g: int, nano_g_per_count: int) -> Noise:
        """Hum lies in the velocity's band, and does not count."""

        def power(micro_g: int) -> int:
            eighths = micro_g * 1000 * _FRACTION * self.block // max(1, nano_g_per_count) >> shift
            return min(eighths, _FRACTION * LARGEST) ** 2 * shape.blocks // (2 * _FRACTION**2)

        powers = shape.powers()
        ripple = max((64 + 64 * CHANCE // max(1, root(shape.blocks))) ** 2 // 256, self.least_ripple)
        faint, hum = power(FAINT_RISE_MICRO_G) + max(powers) // LEAK_PARTS, power(hum_micro_g)
        risen = [
            shape.blocks >= FEWEST_BLOCKS
            and each > faint + LINE_GAIN * hum * (point < self.line_points) + least * ripple // 16
            for point, (each, least) in enumerate(zip(powers, accumulate(powers, min), strict=True))
        ]
        whole, first, second = shape.lags[:3].tolist()
        dull = 4 * (3 * whole - 4 * first + second) < 3 * (whole - 2 * hum)
        return Noise(any(risen), any(risen[self.line_points :]), dull)


def autocorrelation(sums: NDArray[np.int64], shift: int) -> NDArray[np.int64]:
    """About the first chunk's mean. What is left of the offset adds only to the lowest points."""
    values = sums - sums[:1] >> shift
    first = values[:CHUNK].clip(~LARGEST, LARGEST)
    mean = (int(first.sum()) + len(first) // 2) // max(1, len(first))
    values = np.concatenate([first - mean, (values[CHUNK:] - mean).clip(~LARGEST, LARGEST)])
    return np.array([values[lag:] @ values[: max(len(values) - lag, 0)] for lag in range(LAGS)])
