"""Tones, hum, drift and strikes that mimic or hide a fault. Each function adds a random one to a `Bench`."""

import numpy as np
from scipy.signal import lfilter, resample_poly


def two_tones(bench):
    random = bench.random
    pitch, size = random.uniform(1000, 4500), random.uniform(0.5, 10)
    return bench.tones(pitch, [size]).tones(pitch + random.uniform(40, 400), [size * random.uniform(0.3, 1)])


def inverter(bench):
    """The sidebands of a carrier and of its second harmonic, on a motor that slips by up to 5%."""
    random = bench.random
    line_hz = random.integers(1, 4) * bench.shaft_hz * random.uniform(1.005, 1.05)
    carrier_hz, size = random.choice([2000, 2500, 3000, 4000, 5000]), random.uniform(0.5, 8)
    for harmonic, sides in ((1, (-4, -2, 2, 4)), (2, (-5, -1, 1, 5))):
        for hertz in harmonic * carrier_hz + line_hz * np.array(sides):
            bench.tones(hertz, [size / harmonic * random.uniform(0.3, 1) * (hertz < bench.rate / 2)])
    return bench


def another_shaft(bench):
    random = bench.random
    sizes = random.uniform(1, 10) * random.random(random.integers(3, 30))
    return bench.tones(bench.shaft_hz * random.uniform(0.3, 3), sizes)


def gears(bench):
    """Five harmonics of a mesh, with sidebands. The first is up to 19 dB above all the noise."""
    random = bench.random
    mesh_hz = random.integers(17, 60) * bench.shaft_hz
    for harmonic in range(1, min(int(0.45 * bench.rate / mesh_hz), 5) + 1):
        size = random.uniform(1, 12) / harmonic
        for side in range(-2, 3):
            share = random.uniform(0, 0.3) if side else 1
            bench.tones(harmonic * mesh_hz + side * bench.shaft_hz, [size * share])
    return bench


def wavering_strikes(bench, order):
    """Their times vary by 2% of a gap, and their sizes by 30%."""
    random, gap = bench.random, 1 / (order * bench.shaft_hz)
    times = gap * np.arange(random.uniform(0.1, 1), bench.seconds[-1] / gap - 0.1)
    return bench.struck(random.normal(times, 0.02 * gap), 30 * random.lognormal(0, 0.3, len(times)))


def at_moving_speed(signal, swing, period):
    """As if the machine's speed rose and fell evenly by `swing` of itself, in `period` samples each time."""
    speeds = 1 + swing * (np.abs(np.arange(len(signal)) / period % 1 * 2 - 1) - 0.5)
    fine = resample_poly(signal - signal.mean(), 8, 1)
    return np.interp(8 * np.cumsum(speeds), np.arange(len(fine)), fine).astype(signal.dtype)


def rumble(bench):
    """Noise that falls by 3 or 6 dB in each octave, as a floor's or a sensor's does."""
    random, count = bench.random, len(bench.signal)
    slope = np.arange(1, count // 2 + 2) ** -random.choice([0.5, 1])
    noise = np.fft.irfft(np.fft.rfft(random.normal(size=count)) * slope, count)
    bench.signal += random.uniform(1, 10) * noise / noise.std()
    return bench


def drift(bench):
    """A sensor that warms up, one that settles after it was switched on, or a cable that sways."""
    random, seconds = bench.random, bench.seconds
    shapes = seconds, np.exp(-seconds / random.uniform(0.02, 1)), bench.wave(random.uniform(0.3, 3))
    bench.signal += random.uniform(1, 150) * shapes[random.integers(3)]
    return bench


def gusts(bench):
    """The noise swells and fades."""
    bench.signal *= np.exp(sum(bench.random.uniform(0, 0.5) / n * bench.wave(0.4 * n) for n in range(1, 9)))
    return bench


def a_lone_tone(bench):
    """A neighbour's or a drive's, of any pitch."""
    hertz, size = np.exp(bench.random.uniform(np.log([15, 0.3]), np.log([0.45 * bench.rate, 30])))
    return bench.tones(hertz, [size])


def a_ringing_floor(bench):
    """Noise in one sharp resonance."""
    random, count = bench.random, len(bench.signal)
    hertz, quality = np.exp(random.uniform(np.log([10, 10]), np.log([500, 200])))
    pole = np.exp(np.pi * hertz / bench.rate * (2j - 1 / quality))
    ringing = lfilter([1], [1, -pole], random.normal(size=2 * count))[count:].real
    bench.signal += random.uniform(0.3, 10) * ringing / ringing.std()
    return bench


def _mains_hz(bench):
    return bench.random.choice([50, 60]) * bench.random.normal(1, 0.0005)


def hum(bench):
    random, count = bench.random, bench.random.integers(5, 40)
    sizes = random.uniform(1, 30) * random.random(count) / np.arange(1, count + 1) ** random.random()
    return bench.tones(_mains_hz(bench) * random.integers(1, 3), sizes)


def buzz(bench):
    """Loose laminations or a rectifier's spikes, after the sensor's anti-aliasing filter."""
    random, mains_hz = bench.random, _mains_hz(bench)
    hertz = mains_hz * random.choice([1, 2, 2, 6])
    harmonics, phase = int(0.45 * bench.rate / hertz), np.pi * (hertz * bench.seconds + random.random())
    impacts = (np.sin((2 * harmonics + 1) * phase) / np.sin(phase) - 1) * hertz / bench.rate
    bench.signal += random.uniform(3, 40) * lfilter([1], bench.poles, impacts)
    return bench.tones(mains_hz, random.uniform(0, 5, 4))
