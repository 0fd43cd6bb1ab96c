"""The amplitude spectrum of a signal or an envelope, in decibels."""

import math
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import INT32_MAX, Floats, Integers, Operator, Tensor, require
from ballpass.codegen.operators.fft import INPUT_BITS, REAL_LENGTHS, complex_fft
from ballpass.codegen.operators.polar import HIGHEST_LEVEL, centi_db, multiply_16


def _q15(values: Floats) -> Integers:
    return np.rint(values * 2**15).clip(-32767, 32767).astype(np.int16)


def turns(length: int, count: int) -> Integers:
    """Rows of Q15 cosine and sine, for the first `count` bins of a transform."""
    angles = 2 * np.pi * np.arange(count) / length
    return _q15(np.stack([np.cos(angles), np.sin(angles)], axis=1))


def hann(count: int) -> Floats:
    """Symmetric, and without the two zeros at its ends."""
    return np.hanning(count + 2)[1:-1]


@dataclass(frozen=True, eq=False)
class LogSpectrum(Operator):
    """Takes the first `count` values less their mean, tapers them, and pads them with zeros to `length`.

    It gives the level of the first bins of their spectrum, in hundredths of a decibel. The widest possible
    swing fills the FFT's 30 bits. Its rounding then lies far below one count of a sensor, so no window
    needs a scale of its own.
    """

    count: int
    length: int
    taper: Integers  # Q15: the first half of a symmetric window
    turns: Integers  # a row for each bin
    mean_shift: int  # right, on each term of the mean, so that their sum fits 32 bits
    shift: int  # left, on the input; negative is right
    offset: int  # is added to each level

    @classmethod
    def design(cls, source: Tensor, count: int, length: int, bins: int, gain: float = 1) -> "LogSpectrum":
        """With a Hann window. A sine of amplitude `gain` in the middle of a bin has the level 0."""
        taper = hann(count)
        mean_shift = max(0, (count * source.peak).bit_length() - 30)
        shift = INPUT_BITS - _swing(source, mean_shift).bit_length()
        offset = -round(2000 * math.log10(gain * 2.0**shift * taper.sum() / (2 * length)))
        half = _q15(taper[: (count + 1) // 2])
        return cls(count, length, half, turns(length, bins), mean_shift, shift, offset)

    @property
    def bins(self) -> int:
        return len(self.turns)

    def output(self, source: Tensor) -> Tensor:
        require(self.length in REAL_LENGTHS, f"there is no FFT of {self.length} values")
        require(1 < self.count <= min(self.length, source.size), f"it cannot take {self.count} values")
        require(self.bins <= self.length // 2 and self.turns.shape[1:] == (2,), "its bins do not fit the FFT")
        require(self.taper.shape == ((self.count + 1) // 2,), "its taper does not fit its input")
        require(self.taper.dtype == self.turns.dtype == np.int16, "its tables are not of int16")
        swing = _swing(source, self.mean_shift)
        fits = swing <= INT32_MAX and swing * 2.0**self.shift <= 2**INPUT_BITS
        require(fits and self.count * (source.peak >> self.mean_shift) <= 2**30, "its input could overflow")
        require(-(2**15) <= self.offset < 2**15 - HIGHEST_LEVEL, "its levels exceed int16")
        return Tensor((self.bins,), self.offset, self.offset + HIGHEST_LEVEL)

    def evaluate(self, values: Integers) -> Integers:
        values = values.reshape(len(values), -1)[:, : self.count].astype(np.int64)
        total = (values >> self.mean_shift).sum(axis=1, keepdims=True)
        centred = values - ((total + self.count // 2) // self.count << self.mean_shift)
        scaled = centred << self.shift if self.shift >= 0 else centred >> -self.shift
        tapered = np.zeros((len(values), self.length), np.int64)
        tapered[:, : self.count] = multiply_16(scaled, np.r_[self.taper, self.taper[: self.count // 2][::-1]])
        return centi_db(*self._unpack(*complex_fft(tapered[:, 0::2], tapered[:, 1::2]))) + self.offset

    def _unpack(self, real: Integers, imaginary: Integers) -> tuple[Integers, Integers]:
        """From the spectrum of even and odd values as one complex signal, to that of the real signal."""
        bins = np.arange(self.bins)
        (x, mirror_x), (y, mirror_y) = ((part[:, bins], part[:, -bins]) for part in (real, imaginary))
        across, up = x - mirror_x, y + mirror_y
        cosine, sine = self.turns.T
        return (
            ((x + mirror_x) >> 1) + multiply_16(up, cosine) - multiply_16(across, sine),
            ((y - mirror_y) >> 1) - multiply_16(across, cosine) - multiply_16(up, sine),
        )


def _swing(source: Tensor, mean_shift: int) -> int:
    """The furthest that a value can lie from the mean, whose lowest bits are dropped."""
    return source.high - source.low + (1 << mean_shift) - 1
