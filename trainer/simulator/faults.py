"""The train of blows that a spall makes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from ballpass.trainer.bearings import Orders
from ballpass.trainer.simulator.signals import Path, Random, Signal, cosine, impulses, log_uniform


@dataclass(frozen=True)
class Fault:
    part: str
    path: Path
    slip: float  # of the cage, as a share of its ideal speed
    jitter: float  # of the time between blows, as a share of it
    depth: float  # of the modulation by the load zone

    @classmethod
    def draw(cls, random: Random, part: str, rate: float) -> Fault:
        depth = random.uniform(0, 0.3) if part == "outer" else random.uniform(0.4, 1)
        slip, jitter = random.normal(0, 0.003), log_uniform(random, 0.002, 0.01)
        return cls(part, Path.draw(random, 0.12, 0.42), slip, jitter, depth)

    def vibration(
        self,
        orders: Orders,
        turns: Signal,
        noise_density: Callable[[Signal], Signal],
        severity_db: float,
        random: Random,
    ) -> Signal:
        order = orders.of(self.part) * (1 + self.slip)
        steps = 1 + self.jitter * random.standard_normal(int(turns[-1] * order * 1.02) + 2)
        angles = (np.cumsum(steps) - random.random()) / order
        zone = cosine(angles * (orders.cage if self.part == "ball" else 1) + random.random())
        heights = (1 + self.depth * zone) * random.lognormal(0, 0.2, len(angles))
        blows = impulses(np.interp(angles, turns, np.arange(len(turns)), -1, -1), heights, len(turns))
        frequencies = fft.rfftfreq(256)
        clearest = (np.abs(self.path.response(frequencies)) / noise_density(frequencies)).max()
        power = max(float(np.mean(blows**2)), 1e-12)
        return self.path.ring(blows) * np.float32(10 ** (severity_db / 20) / (clearest * power**0.5))
