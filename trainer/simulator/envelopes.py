"""The envelope of a whitened signal, simulated directly.

Whitening removes what is particular to a machine's resonances, and leaves how its noise is modulated. So
thousands of machines can be drawn at the envelope's low rate, whatever the sensor's rate is. A depth is
the mean level of a modulation's first three harmonics, in decibels relative to the envelope's mean.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ballpass.trainer.bearings import PARTS, Orders
from ballpass.trainer.simulator.faults import Fault
from ballpass.trainer.simulator.signals import Random, Signal, cosine, log_uniform

MAINS_HZ = (50, 60)
NARROW_RATE = 5000  # below it, tones fill most of a sensor's band
_RECTIFIED_SPREAD = math.sqrt(math.pi / 2 - 1)  # of the magnitude of Gaussian noise, relative to its mean


def narrowing_db(rate: float) -> float:
    """How much deeper a healthy machine's lines are in a narrow band, where less noise covers them."""
    return min(9, 2.5 * max(0, math.log2(12000 / rate)))


def on_shaft_harmonic(order: float) -> bool:
    """So near one that an error in the stated speed could hide the difference."""
    return abs(order - round(order)) < 0.03 * order


@dataclass(frozen=True)
class EnvelopeSimulator:
    """One window. `turns` and `seconds` are taken at the edges of the envelope's cells."""

    orders: Orders
    turns: Signal
    seconds: Signal
    decimation: int
    random: Random

    @classmethod
    def draw(
        cls, orders: Orders, rpm: float, cell_rate: float, count: int, decimation: int, random: Random
    ) -> EnvelopeSimulator:
        seconds = np.arange(count + 1) / cell_rate
        wander = cosine(seconds * log_uniform(random, 0.1, 2) + random.random())
        speed = rpm / 60 * (1 + log_uniform(random, 1e-4, 5e-3) * (wander - wander.mean(dtype=np.float64)))
        return cls(orders, np.cumsum(speed * seconds[1]), seconds, decimation, random)

    @property
    def count(self) -> int:
        return len(self.turns) - 1

    @property
    def rate(self) -> float:
        return self.decimation / self.seconds[1]

    def _faint(self, lowest_db: float, highest_db: float) -> float:
        return self.random.uniform(lowest_db, highest_db) + narrowing_db(self.rate)

    def healthy(self, healthy_db: Mapping[str, float]) -> Signal:
        """Healthy bearings show their races' lines too, but no deeper than `healthy_db`."""
        random = self.random
        total = np.ones(self.count)
        for share, source in (
            (0.7, self._imbalance),
            (0.35, self._looseness),
            (0.2, self._coupling),
            (0.15, self._blades),
            (0.35, self._mains),
            (0.15, self._drive),
            (0.4, self._neighbour),
            (0.2, self._neighbour),
            (0.4, self._knocks),
        ):
            if random.random() < share:
                total += source()
        for part in ("outer", "inner"):
            if random.random() < 0.5:
                total += self._healthy_lines(part, healthy_db[part] - random.exponential(3))
        return self.with_noise(np.maximum(total, 0.1) * self._surges())

    def with_noise(self, level: Signal) -> Signal:
        """The noise of a cell is wider than that of independent samples where whitening is incomplete."""
        spread = _RECTIFIED_SPREAD / math.sqrt(self.decimation) * log_uniform(self.random, 0.9, 2)
        return level * np.abs(1 + spread * self.random.standard_normal(self.count, np.float32))

    def fault(self, fault: Fault, depth_db: float) -> Signal:
        angles, heights = fault.impacts(self.orders, self.turns[-1], self.random)
        return self._pulses(self.turns, angles, heights, depth_db)

    def _healthy_lines(self, part: str, depth_db: float) -> Signal:
        """A slight mark gives faint impacts. A wavy race, or the balls' passing, modulates smoothly."""
        fault = Fault.draw(self.random, part)
        if self.random.random() < 0.5:
            return self.fault(fault, depth_db)
        levels = self.random.normal(0, 3, 3) + self.random.uniform(0, 8) * np.array([1, 0, -1])
        cycles = self.turns * (self.orders.of(part) * (1 + fault.slip))
        return self._harmonics(cycles, depth_db + levels - levels.mean())

    def _pulses(self, clock: Signal, times: Signal, heights: Signal, depth_db: float) -> Signal:
        """Impacts at `times`, which are about evenly spaced, with a random rise, ringing and echo."""
        random = self.random
        period = (times[-1] - times[0]) / (len(times) - 1) / (clock[-1] - clock[0]) * self.count
        ages = np.arange(int(1.5 * period) + 2) / period
        decay, rise = log_uniform(random, 0.01, 0.4), log_uniform(random, 0.003, 0.3)
        shape = np.exp(-ages / decay) * (1 - np.exp(-(ages + 0.5 / period) / rise))
        # A ball strikes once as it enters a spall, and again as it leaves.
        echo = int(random.uniform(0, 0.35) * period)
        shape[echo:] += random.uniform(0, 0.8) * shape[: len(shape) - echo]
        # An impact that is felt through the structure, or a wide spall, rises and falls smoothly instead.
        if random.random() < 0.2:
            shape = np.exp(-0.5 * ((ages - 0.5) / random.uniform(0.05, 0.14)) ** 2) + 1e-6
        gains = np.abs(np.exp(-2j * np.pi * np.outer([1, 2, 3], ages)) @ shape)
        depth, depth_per_mean = 10 ** (depth_db / 20), 2 * gains.prod() ** (1 / 3) / shape.sum()
        # The impacts raise the mean that their depth is measured against.
        mean = depth / max(depth_per_mean - depth, 0.05)

        places = np.interp(times, clock, np.arange(self.count + 1))
        cell = places.astype(np.intp)
        late = heights * (places - cell)
        impacts = np.bincount(cell, heights - late, self.count + 2) + np.bincount(
            cell + 1, late, self.count + 2
        )
        impacts[0] = 0  # those from before the window
        cells = np.convolve(impacts[: self.count], shape)[: self.count]
        return cells * (mean / max(cells.mean(), 1e-9))

    def _periodic(self, cycles: Signal, depth_db: float, jitter: float = 0) -> Signal:
        count = int(cycles[-1]) + 4
        scatter, drift = self.random.normal(0, jitter, (2, count))
        times = (
            np.arange(count) - 1 - self.random.random() + scatter + self.random.random() * np.cumsum(drift)
        )
        return self._pulses(cycles, times, self.random.lognormal(0, 15 * jitter, count), depth_db)

    def _tones(self, cycles: Signal, harmonics: int, depth_db: float) -> Signal:
        """Harmonics of uneven heights, of which the first is at most `depth_db`."""
        slope = self.random.uniform(0, 20) * np.log10(np.arange(1, harmonics + 1))
        return self._harmonics(cycles, depth_db - slope - self.random.exponential(4, harmonics))

    def _harmonics(self, cycles: Signal, levels_db: Signal) -> Signal:
        """Those above the envelope's band fold back, as they do in firmware."""
        numbers = np.arange(1, len(levels_db) + 1)
        heights = 10 ** (levels_db / 20) * np.sinc(numbers * (cycles[1] - cycles[0]))
        phases = np.outer(numbers, cycles[1:]) + self.random.random((len(numbers), 1))
        return heights.astype(np.float32) @ cosine(phases)

    def _imbalance(self) -> Signal:
        """Misalignment and a bent shaft look alike here: the load varies with the shaft's angle."""
        return self._tones(self.turns, int(self.random.integers(2, 13)), self.random.uniform(-34, -10))

    def _looseness(self) -> Signal:
        """Rubs or rattles at a few angles of a turn. A loose part may creep, or strike every other turn."""
        random = self.random
        # The creep that matters is the one that puts a harmonic on a fault's frequency.
        mimicked = self.orders.of(PARTS[random.integers(len(PARTS))])
        creep = mimicked / round(mimicked) if on_shaft_harmonic(mimicked) else 1
        orders = (0.5, random.normal(1, 0.02), random.normal(creep, 0.003), 1)
        cycles = self.turns * orders[random.choice(4, p=(0.1, 0.15, 0.35, 0.4))]
        depth_db, jitter = random.uniform(-26, -8), log_uniform(random, 0.002, 0.05)
        places = range(int(log_uniform(random, 1, 5)))
        return np.sum(
            [self._periodic(cycles, depth_db - random.uniform(0, 8), jitter) for _ in places], axis=0
        )

    def _coupling(self) -> Signal:
        """The jaws of a misaligned coupling bind and slip, unsteadily."""
        jaws = (2, 3, 4, 4, 6)[self.random.integers(5)]
        tones = self._tones(self.turns * jaws, 4, self._faint(-28, -15))
        knots = self.random.normal(
            self.random.random(), 0.7, int(self.turns[-1] / log_uniform(self.random, 1, 8)) + 2
        )
        return tones * self._interpolated(knots)

    def _blades(self) -> Signal:
        return self._tones(self.turns * self.random.integers(2, 17), 3, self._faint(-34, -14))

    def _mains(self) -> Signal:
        """Magnetic forces pulse at twice the mains frequency. In a narrow band its harmonics also beat."""
        random = self.random
        narrow = self.rate < NARROW_RATE
        multiple = 1 if random.random() < (0.5 if narrow else 0.1) else 2
        cycles = self.seconds * (multiple * MAINS_HZ[random.integers(2)] * random.normal(1, 0.0005))
        depth_db = random.uniform(-24, -6) if narrow else random.uniform(-36, -12)
        if random.random() < 0.5:
            return self._periodic(cycles, depth_db)
        return self._tones(cycles, int(random.integers(1, 9)), depth_db + 4)

    def _drive(self) -> Signal:
        """A variable-speed drive hums at the number of poles times the speed that the rotor slips behind."""
        order = 2 * self.random.integers(1, 4) * self.random.uniform(1.002, 1.03)
        return self._tones(self.turns * order, 6, self._faint(-34, -18))

    def _neighbour(self) -> Signal:
        """A belt, another shaft, or the beat of two tones."""
        cycles = self.turns * log_uniform(self.random, 0.2, 4 * self.orders.inner)
        return self._tones(cycles, int(self.random.integers(1, 4)), self._faint(-36, -16))

    def _knocks(self) -> Signal:
        """A few heavy impacts, or a crackle of light ones."""
        random = self.random
        impacts = int(log_uniform(random, 1, 200))
        heights = random.exponential(log_uniform(random, 1, 40) / math.sqrt(impacts), impacts)
        cells = np.bincount(random.integers(0, self.count, impacts), heights, self.count).astype(np.float64)
        decay = log_uniform(random, 0.3, 12)
        return np.convolve(cells, np.exp(-np.arange(int(4 * decay) + 1) / decay))[: self.count]

    def _surges(self) -> Signal:
        """Flow and load vary at random."""
        knots = int(log_uniform(self.random, 2, 16 * self.turns[-1] + 3))
        return self._interpolated(self.random.lognormal(0, log_uniform(self.random, 0.005, 0.25), knots))

    def _interpolated(self, knots: Signal) -> Signal:
        return np.interp(np.linspace(0, len(knots) - 1, self.count), np.arange(len(knots)), knots)
