"""A healthy machine, with everything that a detector might mistake for a bearing fault."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ballpass.trainer.simulator.signals import Random, Signal, TransferPath, cosine, impulses, log_uniform

NOISE_G = 0.05


@dataclass(frozen=True)
class Machine:
    rate: float
    structure: TransferPath
    sensor_noise: float  # relative to the structure's highest resonance
    shaft_tones: tuple[tuple[float, float], ...]  # order and amplitude: imbalance, misalignment, blades
    fixed_tones: tuple[tuple[float, float], ...]  # hertz and amplitude: mains hum, neighbours

    @classmethod
    def draw(cls, random: Random, rate: float) -> Machine:
        mains = random.choice([50, 60])
        orders = [*range(1, random.integers(2, 7)), random.integers(7, 40)]
        hertz = [mains, 2 * mains, log_uniform(random, 0.01, 0.45) * rate]
        return cls(
            rate,
            TransferPath.draw(random, 0.02, 0.45, most=4),
            log_uniform(random, 0.05, 0.5),
            tuple((float(order), log_uniform(random, 0.05, 1.5)) for order in orders),
            tuple((float(tone), log_uniform(random, 0.02, 0.5)) for tone in hertz),
        )

    def noise_density(self, frequencies: Signal) -> Signal:
        """The noise's amplitude at shares of the sample rate, as a gain on white noise of unit power."""
        return NOISE_G * (np.abs(self.structure.response(frequencies)) + self.sensor_noise)

    def vibration(self, turns: Signal, random: Random) -> Signal:
        count = len(turns)
        length = fft.next_fast_len(count, real=True)
        white = fft.rfft(random.standard_normal(length, np.float32))
        total = fft.irfft(white * self.noise_density(fft.rfftfreq(length)), length)[:count]
        fastest = np.diff(turns).max(initial=0)
        for order, amplitude in self.shaft_tones:
            if order * fastest < 0.5:
                total += NOISE_G * amplitude * cosine(order * turns + random.random())
        for hertz, amplitude in self.fixed_tones:
            total += NOISE_G * amplitude * cosine(np.arange(count) * (hertz / self.rate) + random.random())
        return total

    def knocks(self, count: int, per_second: float, random: Random) -> Signal:
        """Impacts from outside, at random times."""
        impacts = random.poisson(per_second * count / self.rate)
        heights = NOISE_G * random.uniform(20, 200, impacts)
        return self.structure.ring(impulses(random.uniform(0, count, impacts), heights, count))
