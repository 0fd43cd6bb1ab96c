"""The windows that firmware is checked on when the user gives none."""

from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.model import Model
from ballpass.codegen.operators.base import Integers

_LOW, _HIGH = -32768, 32767


@dataclass(frozen=True, eq=False)
class Window:
    name: str
    samples: Integers
    centi_rpm: int = 0


def usual_speed(model: Model) -> int:
    return round(50 * sum(model.rpm_range)) if model.rpm_range else 0


def example_windows(model: Model) -> list[Window]:
    if model.examples is None:
        return []
    speeds = np.broadcast_to(model.examples.centi_rpm, len(model.examples.samples))
    pairs = enumerate(zip(model.examples.samples, speeds, strict=True))
    return [Window(f"example {number}", samples, int(speed)) for number, (samples, speed) in pairs]


def noise(count: int, seed: int) -> Integers:
    """Uniform over int16. Unlike numpy's distributions, a raw bit stream is the same in every release."""
    return (np.random.PCG64(seed).random_raw(count) >> np.uint64(48)).astype(np.int32) + _LOW


def hard_windows(model: Model) -> list[Window]:
    """The inputs most likely to overflow or to trip a guard, and the ends of the speed range."""
    time, loud = np.arange(model.window), noise(model.window, 0)
    impulse = time == model.window // 3
    signals = {
        "full scale": np.full(model.window, _HIGH),
        "negative full scale": np.full(model.window, _LOW),
        "constant": np.full(model.window, 1234),
        "alternating": np.where(time % 2, _HIGH, _LOW),
        "impulse": np.where(impulse, _HIGH, 0),
        # The rest vary enough to pass the sensor check.
        "full-scale noise": loud,
        "faint noise on an offset": 30000 + loud // 4096,
        "alternating with noise": np.where(time % 2, 31000, -31000) + loud // 32,
        "impulse in noise": np.where(impulse, _LOW, loud // 1024),
        "sawtooth": time * 977 % 65536 + _LOW,
    }
    windows = [
        Window(name, samples.astype(np.int16), usual_speed(model)) for name, samples in signals.items()
    ]
    if model.rpm_range:
        lowest, highest = (round(100 * rpm) for rpm in model.rpm_range)
        samples = (loud // 8).astype(np.int16)
        windows += [
            Window(f"noise at {speed / 100} rpm", samples, speed) for speed in (0, lowest, highest, 2**32 - 1)
        ]
    return windows


def built_in_windows(model: Model) -> list[Window]:
    return example_windows(model) + hard_windows(model)
