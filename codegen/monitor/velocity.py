"""Velocity RMS in the ISO band, and at one and two times shaft speed.

The signal is decimated to about 3 kHz and cut into half-overlapping frames of about a third of a second.
Each frame loses its straight-line trend and is tapered, and its spectrum is weighted by 1/f. Nothing is
integrated over time, so an offset leaves no trace and there is no filter to settle after a gap.
For a slow machine, `SlowBand` adds what lies below.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import NONE, root, saturate
from ballpass.codegen.monitor.slow_band import SlowBand
from ballpass.codegen.monitor.wide_band import Noise
from ballpass.codegen.operators.signal.fft import complex_fft

LOWEST_HZ, HIGHEST_HZ = 10, 1000
# ISO 10816-3 and 20816-3 measure slow machines from 2 Hz, and give no zones for the slowest.
SLOW_LOWEST_HZ, SLOW_CENTI_RPM, ZONED_CENTI_RPM = 2, 60_000, 12_000
STOPPED_CENTI_RPM = 3000
ORDER = 4  # of the decimating CIC filter, whose nulls lie just where aliases would weigh most
SHAFT_ORDERS = (1, 2)
LINE_BINS = 4  # hold a tone's power wherever it falls between two bins
# The highest bin of noise is at most FLAT_RATIO + ONE_FRAME_RATIO / frames times the mean.
FLAT_RATIO, ONE_FRAME_RATIO = 3, 12
# Lines below this velocity, and below 3 mg, may be hum or a neighbour's. At this speed the two are equal.
FAINT_LINES_UM_S, FAINT_LINES_CENTI_RPM = 150, 187_000
MICRO_G_PER_UM_S = 20  # at that speed
FLOOR_BINS = 24  # a line must also stand that far above most of these, which lie below it
PART_BINS = 32  # about 100 Hz, the width of the parts in which a hump shows
# By chance, a part of flat noise has up to RIPPLE + ONE_FRAME_RIPPLE / frames 16ths of another's power.
RIPPLE, ONE_FRAME_RIPPLE = 22, 48
FAINT_HUMP_UM_S = 50  # as for lines, so 1 mg
PEAKS = 10  # the band is cut into this many ranges, and the highest peak of each is noted
DRIFT_PARTS = 32  # a line may move by one part in this many
MOST_FRAMES = 12  # a line must stand out no less after more, since a hump of noise does not average away
EDGE_BINS = 12  # a line also stands out from a third of so many above it, where a band of noise does not

_GRAVITY = 9.80665
_LOWEST_DECIMATED_HZ = 2600
_SHORTEST_FRAME_SECONDS = 0.3
_USABLE_SHARE_OF_RATE = 0.45
_FRACTION = 64  # decimated samples are in up to 64ths of a count
TREND_FRACTION = 256  # which also makes a frame fill the 30 bits that the FFT takes
FIRST_BIN = 3  # the bins below hold what is left of drift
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
    lowest_hz: int = NONE


@dataclass(frozen=True)
class Spectrum:
    """The shape of the acceleration's spectrum."""

    flat: bool = False  # the velocity's band has no line, or only faint ones
    humped: bool = False  # the noise between them rises somewhere, where a sensor's only falls
    hum_micro_g: int = 0  # the RMS of lines that may be hum: loud ones only in the bass
    peaks_micro_g: tuple[int, ...] = (0,) * PEAKS  # the highest in each range, or near enough to drift in
    lines_micro_g: tuple[int, ...] = (0,) * PEAKS  # the highest within each range, or 0 if that is no line
    treble_micro_g: int = 0
    noise: Noise = field(default_factory=Noise)


@dataclass
class RecentPowers:
    """One axis's bins, summed over the latest frames, since one frame alone hides a faint line."""

    sums: Powers
    frames: int = 0
    treble: int = 0  # of the latest

    def add(self, rows: Powers, treble: int, averaging: bool) -> None:
        """A treble that changes by half starts a new sum."""
        steady = averaging and 2 * max(treble, self.treble) <= 3 * min(treble, self.treble)
        kept, self.treble = min(self.frames, MOST_FRAMES - 1) if steady else 0, treble
        self.sums = self.sums // max(1, self.frames) * kept + rows.sum(axis=0)
        self.frames = kept + len(rows)


def is_slow(centi_rpm: int) -> bool:
    return STOPPED_CENTI_RPM <= centi_rpm <= SLOW_CENTI_RPM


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

    @cached_property
    def slow(self) -> SlowBand:
        return SlowBand(
            self.rate_hz / self.decimation, TREND_FRACTION / 8 * self.bin_hz * self._weight_scale**0.5
        )

    @property
    def first_slow_samples(self) -> int:
        return (self.slow.inputs + ORDER - 1) * self.decimation

    @cached_property
    def slow_shares(self) -> Powers:
        """For each of the slow band's bins, in Q32: the share of a tone's power that `weights` leave out."""
        half, hertz = self.length // 2, self.slow.hertz
        phases = 2 * np.pi * np.outer(np.arange(self.length), hertz / self.bin_hz) / self.length
        tones = np.rint(2**16 * np.hstack([np.sin(phases), np.cos(phases)])).astype(np.int64)
        weighted = self._weights @ self._bin_powers(self._tapered(tones, half)).astype(np.float64)
        whole = (2**16 * TREND_FRACTION / 8 * self.bin_hz) ** 2
        taken = weighted.reshape(2, -1).sum(axis=0) * hertz**2 / whole
        return _q32(np.round((1 - taken) * (hertz < 2 * LOWEST_HZ), 3).clip(0, 0.999))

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

    def frame_powers(self, samples: NDArray[np.int16]) -> Powers:
        """A row for each frame: each bin's power, and in the first bin's place the band's velocity."""
        count = self.frames_in(len(samples))
        rows = np.empty((count, self.bins), np.uint64)
        for start in range(0, count, _FRAMES_AT_ONCE):
            reach = self.first_frame_samples + (_FRAMES_AT_ONCE - 1) * self.hop_samples
            powers = self._spectra(self._decimated(samples[start * self.hop_samples :][:reach]))
            powers[0] = _weigh(powers, self.weights[:, None]).sum(axis=0)
            rows[start : start + _FRAMES_AT_ONCE] = powers.T
        return rows

    def slow_start(self, samples: int) -> int:
        """Where the latest slow frame begins, after this many samples. Negative until there is one."""
        groups = (samples // self.decimation - (ORDER - 1)) // self.slow.decimation
        return (groups * self.slow.decimation - self.slow.inputs) * self.decimation

    def slow_powers(self, samples: NDArray[np.int16]) -> Powers:
        """The bins' powers in the slow frame that begins with these samples."""
        return self.slow.powers(self._decimated(samples[: self.first_slow_samples]))

    def velocity(
        self, rows: Powers, slow: Powers | None, centi_rpm: int, milli_hz: int, nano_g_per_count: int
    ) -> Velocity:
        """Over some rows of `frame_powers`, and for a slow machine its `slow_powers`."""
        powers = rows.sum(axis=0)
        band, divisor = int(powers[0]) // len(rows), self.divisor * milli_hz // self.milli_hz
        spectrum, samples = powers, self.length * self.decimation
        if slow is not None:
            band += int(_weigh(slow, self.slow_shares).sum())
            spectrum, samples = slow, self.slow.length * self.slow.decimation * self.decimation
        values = [_rounded(root(band) * nano_g_per_count, divisor)]
        for order in SHAFT_ORDERS:
            first = order * centi_rpm * samples // (6 * milli_hz) - 1
            if not 0 < first <= len(spectrum) - LINE_BINS:
                values.append(NONE)
                continue
            line = int(spectrum[first : first + LINE_BINS].sum())
            if slow is None:
                line = (line // len(rows)) * int(self.droop_compensation[first + 1]) >> 32
                divisor = self.line_divisor * order * centi_rpm >> 8
            values.append(_rounded(root(line) * nano_g_per_count, divisor))
        overall, once, twice = values
        return Velocity(overall, once, twice, LOWEST_HZ if slow is None else SLOW_LOWEST_HZ)

    def spectrum(self, rows: Powers, found: Velocity, nano_g: int) -> Spectrum:
        """Within the velocity's band. A line is a bin that stands out further than one of noise would."""

        def level(power: int, divisor: int | None = None) -> int:
            return self._level(int(power) // len(rows), nano_g, divisor)

        sums = rows.sum(axis=0)
        powers = _weigh(sums, self.droop_compensation)[FIRST_BIN:]
        allowed = self._allowed(len(rows))
        lines = powers > int(powers.sum()) // len(powers) * allowed
        lines[lines] = [_tops_floor(sums, FIRST_BIN + int(index), allowed) for index in np.flatnonzero(lines)]
        velocity = level(_weigh(sums, self.weights)[FIRST_BIN:][lines].sum(), self.divisor)
        size, shaft = level(powers[lines].sum()), found.once % NONE
        faint = max(size, velocity, shaft) < FAINT_LINES_UM_S
        # A slow shaft's line lies below these bins.
        slow_shaft = found.lowest_hz == SLOW_LOWEST_HZ and 8 * shaft > 7 * found.overall

        parts = np.where(lines, 0, powers)[: len(powers) // PART_BINS * PART_BINS].reshape(-1, PART_BINS)
        heights, ripple = parts.sum(axis=1).tolist(), RIPPLE + ONE_FRAME_RIPPLE // len(rows)
        rises = [
            each - least // 16 * ripple for each, least in zip(heights, accumulate(heights, min), strict=True)
        ]
        hump = max(max(rises, default=0) - int(powers[lines].sum()) // 4, 0)  # a line has skirts
        bass = saturate(level(powers[: len(powers) // 2].sum()) * MICRO_G_PER_UM_S)
        return Spectrum(
            flat=found.overall != NONE and (faint or not (lines.any() or slow_shaft)),
            humped=level(hump) >= FAINT_HUMP_UM_S,
            hum_micro_g=min(size * MICRO_G_PER_UM_S, max(bass, FAINT_LINES_UM_S * MICRO_G_PER_UM_S)),
        )

    def with_peaks(self, spectrum: Spectrum, sums: Powers, frames: int, nano_g: int) -> Spectrum:
        """From each bin's power, summed over so many frames."""

        def tone(at: int) -> int:
            """With the higher of its neighbours, since it may fall between two bins."""
            beside = max(undrooped[max(at - 1, FIRST_BIN)], undrooped[min(at + 1, self.bins - 1)])
            return saturate(self._level(int(undrooped[at] + beside) // frames, nano_g) * MICRO_G_PER_UM_S)

        def highest(first: int, last: int) -> int:
            return first + int(sums[first : last + 1].argmax())

        undrooped, peaks, tones = _weigh(sums, self.droop_compensation), [], []
        # The ranges widen upwards, so that hum does not hide a shaft's line.
        span, parts = self.bins - FIRST_BIN - 1, PEAKS * (PEAKS + 2)
        for first, last in pairwise(FIRST_BIN + span * at * (at + 2) // parts for at in range(PEAKS + 1)):
            drift, top = last // DRIFT_PARTS, highest(first, last)
            peaks.append(tone(highest(max(first - drift, FIRST_BIN), last + drift)))
            tones.append(tone(top) if _stands_out(sums, top, self._allowed(min(frames, MOST_FRAMES))) else 0)
        return replace(spectrum, peaks_micro_g=tuple(peaks), lines_micro_g=tuple(tones))

    def _allowed(self, frames: int) -> int:
        return min(FLAT_RATIO + ONE_FRAME_RATIO // frames, (self.bins - FIRST_BIN) // 4)

    def _level(self, power: int, nano_g: int, divisor: int | None = None) -> int:
        """By default, the velocity that this power would be at the speed of the faintest lines."""
        return _rounded(root(power) * nano_g, divisor or self.line_divisor * FAINT_LINES_CENTI_RPM >> 8)

    def whole_velocity(
        self, segments: Sequence[NDArray[np.int16]], centi_rpm: int, nano_g: int, slow: bool
    ) -> Velocity:
        """The velocity of a whole recording. Frames are laid from each end, so that no tail is missed."""
        tails = [part[(len(part) - self.first_frame_samples) % self.hop_samples :] for part in segments]
        rows = np.concatenate([self.frame_powers(part) for part in (*segments, *tails)])
        below, size = [], self.first_slow_samples
        for part in segments if slow else ():
            spare = len(part) - size
            starts = np.linspace(0, spare, 1 + math.ceil(3 * spare / size), dtype=int) if spare >= 0 else ()
            below += [self.slow_powers(part[start:]) for start in starts]
        if not len(rows) or (slow and not below):
            return Velocity()
        mean = np.mean(below, axis=0).astype(np.uint64) if below else None
        return self.velocity(
            np.mean(rows, 0, keepdims=True).astype(np.uint64), mean, centi_rpm, self.milli_hz, nano_g
        )

    def _decimated(self, samples: NDArray[np.int16]) -> Wide:
        sums = samples.astype(np.int64)  # may wrap around, which the differences undo
        for _ in range(ORDER):
            np.cumsum(sums, out=sums)
        decimated = np.diff(sums[self.decimation - 1 :: self.decimation], ORDER, prepend=[0] * ORDER)
        return decimated[ORDER - 1 :] * _FRACTION >> self.decimation_shift

    def _spectra(self, decimated: Wide) -> Powers:
        half = self.length // 2
        frames = sliding_window_view(decimated, self.length)[::half].T.copy()
        return self._bin_powers(self._tapered(frames, half))

    def _tapered(self, frames: Wide, half: int) -> Wide:
        early, late = frames[:half].sum(axis=0) // half, frames[half:].sum(axis=0) // half
        slope = (late - early) * TREND_FRACTION // half
        trend = early * TREND_FRACTION + slope * (np.arange(half)[:, None] - half // 2)
        frames[half:] -= late - early
        return (frames * TREND_FRACTION - np.tile(trend, (2, 1))) * self.taper[:, None] >> 32

    def _bin_powers(self, frames: Wide) -> Powers:
        """Even and odd samples are one complex signal. A bin and its mirror separate them again."""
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
        weights[:FIRST_BIN] = 0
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


def _tops_floor(powers: Powers, index: int, allowed: int) -> bool:
    """Noise does not rise with frequency, so the bins below bound the floor.

    Where there are too few, some above stand in, since noise falls no faster than 1/f^2.
    """
    bar, start = int(powers[index]) // max(1, allowed), max(index - FLOOR_BINS, FIRST_BIN)
    near = list(enumerate(powers[start : min(start + FLOOR_BINS, 3 * index + 2)].tolist(), start))
    shares = [(index**2 << 16) // min(max(at, index), 2 * index) ** 2 for at, _ in near]
    below = sum(power < bar * share >> 16 for (_, power), share in zip(near, shares, strict=True))
    return 2 * below > len(near)


def _stands_out(powers: Powers, index: int, allowed: int) -> bool:
    above = powers[index + 1 :][:EDGE_BINS]
    lower = int((above < int(powers[index]) // max(1, allowed)).sum())
    return 3 * lower >= len(above) and _tops_floor(powers, index, allowed)


def _rounded(value: int, divisor: int) -> int:
    return saturate((value + divisor // 2) // max(1, divisor))


def _q32(values: NDArray[np.float64]) -> Powers:
    return np.rint(values * 2**32).astype(np.uint64)


def _weigh(powers: Powers, weights: Powers) -> Powers:
    return (powers >> 32) * weights + ((powers & 0xFFFFFFFF) * weights >> 32)
