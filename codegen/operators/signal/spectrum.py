"""The amplitude spectrum of a signal or an envelope, in decibels."""

import math
from dataclasses import dataclass, field

import numpy as np

from ballpass.codegen.operators.base import INT32_MAX, Floats, Integers, Operator, Tensor, require
from ballpass.codegen.operators.signal.fft import INPUT_BITS, REAL_LENGTHS, complex_fft
from ballpass.codegen.operators.signal.polar import (
    CENTI_DB_PER_BIT,
    HIGHEST_LEVEL,
    centi_db,
    multiply_16,
    spare_bits,
)

LARGEST_SHIFT = 24


def _q15(values: Floats) -> Integers:
    return np.rint(values * 2**15).clip(-32767, 32767).astype(np.int16)


def split_twiddles(length: int, count: int) -> Integers:
    """Rows of Q15 cosine and sine, for the first `count` bins of a transform."""
    angles = 2 * np.pi * np.arange(count) / length
    return _q15(np.stack([np.cos(angles), np.sin(angles)], axis=1))


def filling_shift(swing: Integers, largest: int) -> Integers:
    """Moves a range of this width to the top of the FFT's input."""
    return np.minimum(spare_bits(swing) - (31 - INPUT_BITS), largest)


def hann(count: int) -> Floats:
    """Symmetric, and without the two zeros at its ends."""
    return np.hanning(count + 2)[1:-1]


@dataclass(frozen=True, eq=False)
class LogSpectrum(Operator, stored_as="LogSpectrum"):
    """Takes the first `count` values less their mean, tapers them, and pads them with zeros to `length`.

    It gives the level of the first bins of their spectrum, in hundredths of a decibel. The FFT divides by
    its length and rounds down, so each window is first shifted to fill its 30 bits.
    """

    count: int
    length: int
    taper: Integers  # Q15: the first half of a symmetric window
    twiddles: Integers = field(metadata={"stored_as": "turns"})  # a row for each bin
    offset: int  # is added to each level

    @classmethod
    def design(cls, source: Tensor, count: int, length: int, bins: int, gain: float = 1) -> "LogSpectrum":
        """With a Hann window. A sine of amplitude `gain` in the middle of a bin has the level 0."""
        taper = hann(count)
        offset = -round(2000 * math.log10(gain * taper.sum() / (2 * length)))
        spectrum = cls(count, length, _q15(taper[: (count + 1) // 2]), split_twiddles(length, bins), offset)
        spectrum.output(source)
        return spectrum

    @property
    def bins(self) -> int:
        return len(self.twiddles)

    @property
    def count_bits(self) -> int:
        return (self.count - 1).bit_length()

    @property
    def reciprocal(self) -> int:
        """Of the count, with `count_bits + 30` fraction bits: the mean needs no 64-bit division."""
        return (1 << self.count_bits + 30) // self.count

    def output(self, source: Tensor) -> Tensor:
        require(self.length in REAL_LENGTHS, f"there is no FFT of {self.length} values")
        require(1 < self.count <= min(self.length, source.size), f"it cannot take {self.count} values")
        require(
            self.bins <= self.length // 2 and self.twiddles.shape[1:] == (2,), "its bins do not fit the FFT"
        )
        require(self.taper.shape == ((self.count + 1) // 2,), "its taper does not fit its input")
        require(self.taper.dtype == self.twiddles.dtype == np.int16, "its tables are not of int16")
        require(
            source.high - source.low < 2**INPUT_BITS and source.high <= INT32_MAX, "its input exceeds 30 bits"
        )
        low, high = self.offset - CENTI_DB_PER_BIT * LARGEST_SHIFT, self.offset + HIGHEST_LEVEL
        require(low >= -(2**15) and high < 2**15, "its levels exceed int16")
        return Tensor((self.bins,), low, high)

    def evaluate(self, values: Integers) -> Integers:
        values = values.reshape(len(values), -1)[:, : self.count].astype(np.int64)
        values -= values.min(axis=1, keepdims=True)
        shift = filling_shift(values.max(axis=1, keepdims=True), LARGEST_SHIFT)
        values <<= shift
        values -= (values.sum(axis=1, keepdims=True) >> self.count_bits) * self.reciprocal >> 30
        tapered = np.zeros((len(values), self.length), np.int64)
        tapered[:, : self.count] = multiply_16(values, np.r_[self.taper, self.taper[: self.count // 2][::-1]])
        levels = centi_db(*self._unpack(*complex_fft(tapered[:, 0::2], tapered[:, 1::2])))
        return levels + self.offset - CENTI_DB_PER_BIT * shift

    def _unpack(self, real: Integers, imaginary: Integers) -> tuple[Integers, Integers]:
        """From the spectrum of even and odd values as one complex signal, to that of the real signal."""
        bins = np.arange(self.bins)
        (x, mirror_x), (y, mirror_y) = ((part[:, bins], part[:, -bins]) for part in (real, imaginary))
        across, up = x - mirror_x, y + mirror_y
        cosine, sine = self.twiddles.T
        return (
            ((x + mirror_x) >> 1) + multiply_16(up, cosine) - multiply_16(across, sine),
            ((y - mirror_y) >> 1) - multiply_16(across, cosine) - multiply_16(up, sine),
        )
