"""Velocity RMS in the ISO band, and at one and two times shaft speed.

The signal is decimated to about 3 kHz and cut into half-overlapping frames of about a third of a second.
Each frame loses its straight-line trend and is tapered, and its spectrum is weighted by 1/f. Nothing is
integrated over time, so an offset leaves no trace and there is no filter to settle after a gap.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import NONE, root, saturate
from ballpass.codegen.operators.signal.fft import complex_fft

LOWEST_HZ, HIGHEST_HZ = 10, 1000
ORDER = 4  # of the decimating CIC filter, whose nulls lie just where aliases would weigh most
SHAFT_ORDERS = (1, 2)
LINE_BINS = 4  # hold a tone's power wherever it falls between two bins

_GRAVITY = 9.80665
_LOWEST_DECIMATED_HZ = 2600
_SHORTEST_FRAME_SECONDS = 0.3
_USABLE_SHARE_OF_RATE = 0.45
_FRACTION = 64  # decimated samples are in up to 64ths of a count
TREND_FRACTION = 256  # which also makes a frame fill the 30 bits that the FFT takes
_FIRST_BIN = 3  # the bins below hold what is left of drift
_LARGEST_DROOP = 16
_FRAMES_AT_ONCE = 32  # small enough to stay in a processor's cache

Wide = NDArray[np.int64]
Powers = NDArray[np.uint64]


@dataclass(frozen=True)
class Velocity:
    """In micrometres a second, RMS."""

    overall: int = NONE
    once: int = NONE
    twice: int = NONE


@dataclass(frozen=True)
class VelocityMeter:
    rate_hz: float
    bandwidth_hz: float = math.inf

    @property
    def top_hz(self) -> float:
        return min(HIGHEST_HZ, self.bandwidth_hz, _USABLE_SHARE_OF_RATE * self.rate_hz)

    @cached_property
    def milli_hz(self) -> int:
        return round(self.rate_hz * 1000)

    @cached_property
    def decimation(self) -> int:
        return max(1, int(self.rate_hz // _LOWEST_DECIMATED_HZ))

    @property
    def decimation_shift(self) -> int:
        return (self.decimation**ORDER - 1).bit_length()

    @cached_property
    def length(self) -> int:
        return 1 << math.ceil(math.log2(_SHORTEST_FRAME_SECONDS * self.rate_hz / self.decimation))

    @property
    def hop_samples(self) -> int:
        return self.length // 2 * self.decimation

    @property
    def first_frame_samples(self) -> int:
        return (self.length + ORDER - 1) * self.decimation

    @property
    def bin_hz(self) -> float:
        return self.rate_hz / (self.decimation * self.length)

    @cached_property
    def bins(self) -> int:
        return int(self.top_hz / self.bin_hz + 0.5) + 1

    @cached_property
    def sines(self) -> Wide:
        """In Q15, for each bin and a quarter of a period more, which gives the cosines."""
        angles = 2 * np.pi * np.arange(self.bins + self.length // 4) / self.length
        return np.rint(2**15 * np.sin(angles)).clip(max=2**15 - 1).astype(np.int64)

    @cached_property
    def taper(self) -> Wide:
        """The Vorbis window. Its overlapping squares add up to one, so every sample weighs the same."""
        rising = np.sin(np.pi * (np.arange(self.length // 2) + 0.5) / self.length) ** 2
        half = np.rint((2**31 - 1) * np.sin(np.pi / 2 * rising)).astype(np.int64)
        return np.concatenate([half, half[::-1]])

    @cached_property
    def droop_compensation(self) -> Powers:
        """For each bin's power, in Q32: undoes the decimating filter's droop."""
        return _q32(self._droop / _LARGEST_DROOP)

    @cached_property
    def weights(self) -> Powers:
        """For each bin's power, in Q32: from acceleration to velocity, within the band."""
        return _q32(self._weights * self._weight_scale)

    @cached_property
    def divisor(self) -> int:
        return round(self._amplitude_per_hz * self.bin_hz * math.sqrt(self._weight_scale))

    @cached_property
    def line_divisor(self) -> int:
        """In Q8, for each hundredth of an rpm."""
        return round(256 * self._amplitude_per_hz / 6000 / math.sqrt(_LARGEST_DROOP))

    def frames_in(self, samples: int) -> int:
        return max(0, (samples - self.first_frame_samples) // self.hop_samples + 1)

    def frame_powers(self, samples: NDArray[np.int16], centi_rpm: Wide, milli_hz: Wide) -> Powers:
        """A row for each frame: its overall power and each shaft line's. Speeds and rates are by frame."""
        count = self.frames_in(len(samples))
        rows = np.empty((count, 1 + len(SHAFT_ORDERS)), np.uint64)
        for start in range(0, count, _FRAMES_AT_ONCE):
            part = slice(start, start + _FRAMES_AT_ONCE)
            reach = self.first_frame_samples + (_FRAMES_AT_ONCE - 1) * self.hop_samples
            powers = self._spectra(samples[start * self.hop_samples :][:reach])
            rows[part, 0] = _weigh(powers, self.weights[:, None]).sum(axis=0)
            for order in SHAFT_ORDERS:
                first = self._first_line_bin(order * centi_rpm[part], milli_hz[part])
                inside = np.where(first > 0, first, 0)
                line = np.take_along_axis(powers, inside + np.arange(LINE_BINS)[:, None], 0).sum(axis=0)
                rows[part, order] = _weigh(line, self.droop_compensation[inside + 1]) * (first > 0)
        return rows

    def segment_powers(self, samples: NDArray[np.int16], centi_rpm: int) -> Powers:
        """For a finished recording. Frames are laid from each end, so that no tail goes unmeasured."""
        ones = np.ones(self.frames_in(len(samples)), np.int64)
        tail = (len(samples) - self.first_frame_samples) % self.hop_samples
        parts = (samples, samples[tail:])
        return np.concatenate(
            [self.frame_powers(part, ones * centi_rpm, ones * self.milli_hz) for part in parts]
        )

    def velocity(self, powers: Powers, centi_rpm: int, milli_hz: int, nano_g_per_count: int) -> Velocity:
        """Over some rows of `frame_powers`."""
        totals = [sum(column) for column in powers.T.tolist()]
        overall, *lines = (root(total // len(powers)) * nano_g_per_count for total in totals)
        return Velocity(
            _rounded(overall, self.divisor * milli_hz // self.milli_hz),
            *(
                _rounded(line, self.line_divisor * order * centi_rpm >> 8)
                if self._first_line_bin(np.int64(order * centi_rpm), np.int64(milli_hz)) > 0
                else NONE
                for order, line in zip(SHAFT_ORDERS, lines, strict=True)
            ),
        )

    def _first_line_bin(self, centi_rpm: Wide | np.int64, milli_hz: Wide | np.int64) -> Wide:
        """Not positive for a line outside the spectrum."""
        first = centi_rpm * (self.length * self.decimation) // (6 * milli_hz) - 1
        return np.where((first + LINE_BINS <= self.bins) & (centi_rpm < NONE), first, 0)

    def _spectra(self, samples: NDArray[np.int16]) -> Powers:
        sums = samples.astype(np.int64)  # may wrap around, which the differences undo
        for _ in range(ORDER):
            np.cumsum(sums, out=sums)
        decimated = np.diff(sums[self.decimation - 1 :: self.decimation], ORDER, prepend=[0] * ORDER)
        decimated = decimated[ORDER - 1 :] * _FRACTION >> self.decimation_shift

        half = self.length // 2
        frames = sliding_window_view(decimated, self.length)[::half].T.copy()
        early, late = frames[:half].sum(axis=0) // half, frames[half:].sum(axis=0) // half
        slope = (late - early) * TREND_FRACTION // half
        trend = early * TREND_FRACTION + slope * (np.arange(half)[:, None] - half // 2)
        frames[half:] -= late - early
        return self._bin_powers(
            (frames * TREND_FRACTION - np.tile(trend, (2, 1))) * self.taper[:, None] >> 32
        )

    def _bin_powers(self, frames: Wide) -> Powers:
        """Even and odd samples are one complex signal. A bin and its mirror part them again."""
        real, imaginary = (part.T for part in complex_fft(frames[0::2].T, frames[1::2].T))
        up = np.arange(self.bins)
        sine, cosine = self.sines[up, None], self.sines[up + self.length // 4, None]
        odd_real, odd_imaginary = imaginary[up] + imaginary[-up], real[-up] - real[up]
        real = (real[up] + real[-up] >> 1) + (odd_real * cosine >> 16) + (odd_imaginary * sine >> 16)
        imaginary = (imaginary[up] - imaginary[-up] >> 1) + (odd_imaginary * cosine >> 16)
        real, imaginary = real >> 2, imaginary - (odd_real * sine >> 16) >> 2
        return (real * real + imaginary * imaginary).view(np.uint64)

    @cached_property
    def _droop(self) -> NDArray[np.float64]:
        """The factor by which the decimating filter lowers each bin's power."""
        cycles = np.arange(self.bins) / self.length
        return (np.sinc(cycles / self.decimation) / np.sinc(cycles)) ** (2 * ORDER)

    @cached_property
    def _weights(self) -> NDArray[np.float64]:
        """The lower edge lies where a tone of 10 Hz comes out 3 dB down."""
        index, taper = np.arange(self.bins), self.taper / 2**31
        # The taper spreads a tone over its neighbours, where 1/f^2 alone would overrate it.
        spread = np.sum(np.diff(taper) ** 2) / np.sum(taper**2) * (self.length / (2 * np.pi)) ** 2
        weights = (
            self._droop / (index**2 + 3 * spread) * np.clip(self.top_hz / self.bin_hz + 0.5 - index, 0, 1)
        )
        weights[:_FIRST_BIN] = 0
        edge = LOWEST_HZ / self.bin_hz
        tone = np.abs(np.fft.fft(taper * np.exp(2j * np.pi * edge * np.arange(self.length) / self.length)))
        responses = weights * (tone**2 / np.sum(tone**2))[: self.bins] * edge**2
        above = np.cumsum(responses[::-1])[::-1] - responses
        return weights * np.clip((0.5 - above) / np.maximum(responses, 1e-300), 0, 1)

    @property
    def _weight_scale(self) -> float:
        return 0.99 / float(self._weights.max())

    @property
    def _amplitude_per_hz(self) -> float:
        """The root of a tone's summed power, times nano-g a count, at one micrometre a second."""
        decimated = _FRACTION * self.decimation**ORDER / 2**self.decimation_shift
        per_count = decimated * TREND_FRACTION / 8  # the taper halves it, and a bin drops two bits
        return per_count * 2 * math.pi / (_GRAVITY * 1e-3)


def _rounded(value: int, divisor: int) -> int:
    return saturate((value + divisor // 2) // max(1, divisor))


def _q32(values: NDArray[np.float64]) -> Powers:
    return np.rint(values * 2**32).astype(np.uint64)


def _weigh(powers: Powers, weights: Powers) -> Powers:
    return (powers >> 32) * weights + ((powers & 0xFFFFFFFF) * weights >> 32)
