"""The oracle's windows. They come from the bearing simulator, and none from `verify`'s synthesiser."""

import numpy as np
from scipy.signal import lfilter, resample_poly

from ballpass.trainer.bearings import CATALOGUE
from ballpass.trainer.simulator import LABELS, demo, simulate

_PER_RECORDING, _STEPS = 10, 20


def simulated_windows(model, random, count):
    """Samples and speeds. Half are of the machine that the stored models learned, which they recognise."""
    slowest, fastest = model.rpm_range or (1700, 1800)
    rows, speeds = [], []
    while len(rows) < count:
        familiar = random.random() < 0.5
        rpm = random.uniform(slowest, fastest)
        seconds = 3 * model.window / model.sample_rate_hz
        seed, machine = random.integers(1, 1 << 30, 2).tolist()
        severity = random.uniform(12, 24) if familiar else random.uniform(-10, 40)
        knocks = 0 if familiar else random.choice([0, 3, 30])
        label, orders = random.choice(LABELS), CATALOGUE[demo.BEARING]
        signal = simulate(
            label, orders, rpm, demo.RATE_HZ, seconds, seed, 0 if familiar else machine, severity, knocks
        )
        signal = resample_poly(signal, round(model.sample_rate_hz), demo.RATE_HZ) * model.counts_per_unit
        for start in random.integers(0, len(signal) - model.window, _PER_RECORDING):
            row, speed = signal[start : start + model.window], 100 * rpm
            if random.random() < 0.6:
                row = row * 2 ** random.uniform(*[(-1.5, 1.5), (-10, 7)][random.integers(2)])
                row = row + random.choice([0, 2048, random.uniform(-32768, 32767)])
            if random.random() < 0.35:
                row = _spoiled(np.rint(row), random)
            if random.random() < 0.3:
                limit = 100 * random.choice([slowest, fastest]) + random.integers(-2, 3)
                factor = 2 ** (random.uniform(-1, 1) * random.choice([0.15, 4]))
                speed = random.choice([limit, speed * factor, speed * factor, 2 ** random.uniform(-1, 32)])
            rows.append(np.rint(row).clip(-32768, 32767))
            speeds.append(speed)
    return np.array(rows[:count], np.int16), np.array(speeds[:count], np.uint32)


def _spoiled(row, random):
    """By a broken sensor, or by interference."""
    time, level = np.arange(len(row)), 2 ** random.uniform(0, 16)
    first = random.integers(len(row))
    tone = np.sin(np.pi * time * random.choice([random.random(), 2 ** random.uniform(-11, 0)]) + first)
    match random.integers(10):
        case 0:
            return row[0] + random.integers(0, random.integers(1, 12), len(row))
        case 1:
            return np.where(
                (time - first) % len(row) < len(row) * 2 ** random.uniform(-6, -2), row[first], row
            )
        case 2:
            return row.clip(*np.quantile(row, [2 ** random.uniform(-9, -4), 1 - 2 ** random.uniform(-9, -4)]))
        case 3:
            return row + level * random.choice([-1, 1], len(row)) * (random.random(len(row)) < 3 / len(row))
        case 4:
            return row * random.choice([1, 0.01]) + level * tone
        case 5:
            return row / 16 + level * np.sign(tone)
        case 6:
            return row * 2 ** (random.uniform(0, 4) * tone)
        case 7:
            return row * np.where(time < first, *random.permutation([1, 2 ** random.uniform(-12, 0)]))
        case 8:
            return lfilter([0.3], [1, random.uniform(-1, 1)], row)
    return level * random.normal(size=len(row))


def windows_near_decisions(samples, speeds, decide, random, paths, each):
    """Blends pairs that `decide` tells apart until it just does, and scatters windows around that point."""
    decisions = decide(samples, speeds)
    kinds, members = np.unique(decisions[:, :2], axis=0, return_inverse=True)
    groups = [np.flatnonzero(members.ravel() == kind) for kind in range(len(kinds))]
    ends = [random.choice(groups[kind]) for kind in random.integers(len(groups), size=2 * paths)]
    one, other = np.reshape(ends, (2, paths))
    # Between windows of one answer, the decision is whether a line is found.
    watched = (decisions[one] != decisions[other]).argmax(axis=1)
    start, span = samples[one].astype(np.float32), samples[other].astype(np.float32) - samples[one]

    def blended(shares):
        dither = random.random(span.shape, np.float32)
        return (
            np.floor(start + span * shares.clip(0, 1)[:, None] + dither).clip(-32768, 32767).astype(np.int16)
        )

    shares = np.zeros(paths)
    for step in 0.5 ** np.arange(1, _STEPS):
        unchanged = decide(blended(shares + step), speeds[one]) == decisions[one]
        shares += step * unchanged[np.arange(paths), watched]
    scatter = random.normal(size=(each, paths)) * 2 ** random.uniform(-16, -6, (each, paths))
    return np.vstack([blended(shares + offsets) for offsets in scatter]), np.tile(speeds[one], each)
