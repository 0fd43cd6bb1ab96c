"""The spectrum of each band's envelope and of the signal itself, and how far its lines rise."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.operators.base import Integers, Operator, Tensor, require
from ballpass.codegen.operators.detector.aliasing import is_aliased, possible_alias
from ballpass.codegen.operators.detector.bands import FIRST_OCTAVE, TOP_BAND, WHITENED
from ballpass.codegen.operators.detector.levels import (
    DB,
    FULL_DEPTH,
    HIGHEST_HEIGHT,
    STEPS_PER_DOUBLING,
    power_level,
)
from ballpass.codegen.operators.detector.phasors import MOST_CELLS
from ballpass.codegen.operators.detector.tracking import steady_steps
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS, complex_fft
from ballpass.codegen.operators.signal.polar import bit_length, multiply_16
from ballpass.codegen.operators.signal.spectrum import split_twiddles

CLIPPED_BITS = 7  # the loudest 128th of the cells is cut off, so that a knock or a bad sample buries nothing
DEVIATIONS_KEPT = 8  # likewise for the signal itself, in mean deviations
VALUE_BITS = 15
TAPERED_SHARE = 5  # a fifth at each end. Hann's taper would hide a burst near either end of the window.
CENTRED_ALLOWANCE = 2 * DB  # off the mean of a few bins, which a line among them raises
# A cell's amplitude, by how many steps its energy lies below the ceiling.
AMPLITUDES = np.rint(32767 * 2 ** (-np.arange(128) / 8)).astype(np.int16)


@dataclass(frozen=True, eq=False)
class BandSpectra(Operator, stored_as="BandSpectra"):
    """A row of levels for each band of `BandCells`, and a last row for the signal itself.

    A band's levels are depths: they compare a line with the envelope's mean. Its bin 0 holds the level of
    that mean, as an energy in one cell. The signal's bin 0 is 1 if the whitened band's deepest line is an
    alias.

    Where the whitened band shows that the speed moved, the other rows are resampled to a steady one. That
    band is not, since a second FFT of it finds no more faults.
    """

    length: int  # of the FFT
    taper: Integers  # Q15: the rising end
    twiddles: Integers  # for the first quarter of the FFT and one more
    offset: int  # calibrates the depths

    @classmethod
    def design(cls, count: int, length: int) -> "BandSpectra":
        edge = count // TAPERED_SHARE
        taper = np.sin(np.pi / 2 * (np.arange(edge) + 0.5) / edge) ** 2
        # A line as large as the mean has this share of the mean's size, after the shift in `_levels`.
        gain = (count - edge) / length / 2
        offset = FULL_DEPTH - round(20 * DB * np.log10(gain))
        twiddles = split_twiddles(length, length // 4 + 1)
        return cls(length, np.rint(32767 * taper).astype(np.int16), twiddles, offset)

    @property
    def bins(self) -> int:
        return self.length // 2

    def output(self, cells: Tensor) -> Tensor:
        require(
            len(cells.shape) == 2 and cells.dtype == np.uint8 and cells.shape[0] - 2 > FIRST_OCTAVE,
            "its input must be cells",
        )
        rows, count = cells.shape
        require(
            self.length in REAL_LENGTHS and 1 << CLIPPED_BITS <= count <= min(self.length, MOST_CELLS),
            "its FFT has a length that does not fit",
        )
        require(self.taper.ndim == 1 and 0 < 2 * len(self.taper) <= count, "its taper does not fit")
        require(self.twiddles.shape == (self.length // 4 + 1, 2), "its twiddles do not fit")
        require(self.taper.dtype == self.twiddles.dtype == np.int16, "its tables are not of int16")
        require(self.taper.min() >= 0 and 0 <= self.offset < 512, "its taper or its offset is out of range")
        return Tensor((rows - 1, self.bins), 0, 255)

    def evaluate(self, cells: Integers) -> Integers:
        windows, rows, count = cells.shape
        logs = cells[:, :-2].astype(np.int64)
        kept = count - (count >> CLIPPED_BITS)
        ceilings = np.partition(logs, kept, axis=2)[:, :, kept, None]
        amplitudes = AMPLITUDES.take(ceilings - logs, mode="clip").astype(np.int64)
        means = amplitudes.sum(axis=2, keepdims=True) // count
        signal, deviation = _centred(cells[:, -2] + 256 * cells[:, -1].astype(np.int8).astype(np.int64))
        values = np.concatenate([amplitudes - means, signal[:, None]], axis=1)
        references = np.concatenate([means, deviation[:, None]], axis=1)
        tapered = self._tapered(values)
        first = self._levels(tapered[:, WHITENED], references[:, WHITENED])
        aliased = np.zeros(windows, np.int64)
        for window, spectrum in enumerate(first):
            envelope, mean = values[window, WHITENED], int(means[window, WHITENED, 0])
            if line := possible_alias(spectrum):
                aliased[window] = is_aliased(values[window], line, self.length)
            elif (steps := steady_steps(spectrum, envelope, mean)) is not None:
                tapered[window, TOP_BAND:, : len(steps)] = tapered[window, TOP_BAND:][:, steps]
        rest = self._levels(
            tapered[:, TOP_BAND:].reshape(-1, self.length), references[:, TOP_BAND:].reshape(-1, 1)
        )
        levels = np.concatenate([first[:, None], rest.reshape(windows, rows - 2, self.bins)], axis=1)
        mean_levels = (3 * ceilings >> 1) + power_level(means * means) - 2 * VALUE_BITS * STEPS_PER_DOUBLING
        levels[:, :-1, :1], levels[:, -1, 0] = np.clip(mean_levels, 0, 255), aliased
        return levels

    def _tapered(self, values: Integers) -> Integers:
        weights = np.full(values.shape[2], 1 << VALUE_BITS)
        weights[: len(self.taper)], weights[-len(self.taper) :] = self.taper, self.taper[::-1]
        tapered = np.zeros((*values.shape[:2], self.length), np.int64)
        tapered[:, :, : len(weights)] = values * weights
        return tapered

    def _levels(self, tapered: Integers, references: Integers) -> Integers:
        """No line exceeds twice its reference, so scaling that to 15 bits leaves the lines within 16."""
        shifts = bit_length(references) + 1
        parts = self._unpack(*complex_fft(tapered[:, 0::2], tapered[:, 1::2]))
        real, imaginary = (np.clip(part >> shifts, -32768, 32767) for part in parts)
        scaled = references << VALUE_BITS + 1 >> shifts
        levels = power_level(real * real + imaginary * imaginary) + self.offset - power_level(scaled * scaled)
        return np.clip(levels, 0, 255)

    def _unpack(self, real: Integers, imaginary: Integers) -> tuple[Integers, Integers]:
        """From the spectrum of even and odd values as one complex signal. A bin and its mirror share work."""
        bins = np.arange(len(self.twiddles))
        (x, mirror_x), (y, mirror_y) = ((part[:, bins], part[:, -bins]) for part in (real, imaginary))
        across, up = x - mirror_x, y + mirror_y
        cosine, sine = self.twiddles.T
        even = np.stack([x + mirror_x >> 1, y - mirror_y >> 1])
        odd = np.stack(
            [
                multiply_16(up, cosine) - multiply_16(across, sine),
                -multiply_16(across, cosine) - multiply_16(up, sine),
            ]
        )
        both = np.concatenate([even + odd, (even - odd)[:, :, -2:0:-1]], axis=2)
        return both[0], both[1]


def _centred(signal: Integers) -> tuple[Integers, Integers]:
    """The signal less its mean and filling 16 bits, and its mean deviation on that scale."""
    count = signal.shape[1]
    signal = signal - ((signal + 32768).sum(axis=1, keepdims=True) // count - 32768)
    deviation = np.abs(signal).sum(axis=1, keepdims=True) // count + 1
    limit = np.minimum(DEVIATIONS_KEPT * deviation, 32767)
    shift = VALUE_BITS - bit_length(limit)
    return np.clip(signal, -limit, limit) << shift, np.minimum(deviation, 32767) << shift


@dataclass(frozen=True, eq=False)
class Heights(Operator, stored_as="Heights"):
    """How far each bin rises above the floor: the mean level of the `2**width_bits` bins around it.

    The lowest bins have fewer below them. Their floor also follows the bins that are centred on them, or
    the slope of any drift or rumble would pass for lines.
    """

    width_bits: int

    def output(self, spectra: Tensor) -> Tensor:
        require(len(spectra.shape) == 2 and spectra.dtype == np.uint8, "its input must be spectra")
        require(
            1 <= self.width_bits <= 8 and 1 << self.width_bits < spectra.shape[1], "its floor is too wide"
        )
        return Tensor(spectra.shape, 0, HIGHEST_HEIGHT)

    def evaluate(self, spectra: Integers) -> Integers:
        """Bin 0 is no line: it has no height, and no part in any floor."""
        width, bins = 1 << self.width_bits, spectra.shape[2]
        totals = np.cumsum(spectra, axis=2, dtype=np.int32)
        floors = totals[:, :, width:] - totals[:, :, :-width] >> self.width_bits
        starts = np.clip(np.arange(bins) - width // 2, 0, bins - width - 1)
        floors, counts = floors[:, :, starts], np.arange(1, width - 1, 2)
        centred = (totals[:, :, counts] - totals[:, :, :1]) // counts - CENTRED_ALLOWANCE
        floors[:, :, 1 : width // 2] = np.maximum(floors[:, :, 1 : width // 2], centred)
        heights = np.clip(spectra - floors, 0, HIGHEST_HEIGHT)
        heights[:, :, 0] = 0
        return heights
