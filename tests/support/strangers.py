"""Signals that no bearing gives, at 12 kHz. The likeness guard was not designed on the UNTUNED ones."""

import numpy as np
from scipy import signal

RATE = 12000
_SETTLING = 512


class Draws:
    def __init__(self, window, seed):
        self.random, self.time = np.random.default_rng(seed), np.arange(window + _SETTLING) / RATE
        self.uniform = self.random.uniform

    def hertz(self, low=20, high=5900):
        """Half of the time on a logarithmic scale."""
        return self.uniform(low, high) if self.uniform() < 0.5 else low * (high / low) ** self.uniform()

    def phase(self, hertz):
        return 2 * np.pi * hertz * self.time + self.uniform(0, 2 * np.pi)

    def tone(self, *span):
        return np.sin(self.phase(self.hertz(*span)))

    def noise(self):
        return self.random.normal(size=len(self.time))

    def filtered(self, edges, kind, order=4):
        return signal.sosfilt(signal.butter(order, edges, kind, fs=RATE, output="sos"), self.noise())

    def band(self, kind):
        middle, width = self.hertz(200, 5000), self.uniform(0.05, 0.5)
        return self.filtered([middle * (1 - width), min(5900, middle * (1 + width))], kind, 2)

    def sheer_band(self, low, width):
        hertz = np.fft.rfftfreq(len(self.time), 1 / RATE)
        return np.fft.irfft(np.fft.rfft(self.noise()) * (hertz > low) * (hertz < low + width), len(self.time))

    def ring(self, drive, radius):
        cosine = np.cos(2 * np.pi * self.hertz(200) / RATE)
        return signal.lfilter([1], [1, -2 * radius * cosine, radius**2], drive)

    def modes(self, count, drive, low=200, high=5500):
        peaks = (signal.iirpeak(self.hertz(low, high), self.uniform(8, 60), fs=RATE) for _ in range(count))
        return sum(self.uniform(0.2, 1) * signal.lfilter(*peak, drive) for peak in peaks)

    def gear_mesh(self):
        mesh, wobble = self.hertz(200, 1900), 1 + self.uniform(0.1, 0.6) * self.tone(10, 60)
        teeth = sum(self.uniform() * np.sin(self.phase(n * mesh)) for n in (1, 2, 3))
        return teeth * wobble + self.uniform(0.05, 0.6) * self.noise()

    def coloured(self, exponent):
        spectrum = np.fft.rfft(self.noise())
        return np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** (exponent / 2), len(self.time))

    def harmonics(self):
        hertz = self.hertz(20, 1000)
        return sum(
            self.uniform() * np.sin(self.phase(n * hertz)) for n in range(1, 13) if n * hertz < RATE / 2
        )

    def clicks(self):
        return np.diff(self.phase(self.hertz(20, 500)) // (2 * np.pi), prepend=0) + 0.02 * self.noise()

    def vowel(self):
        voice = self.clicks()
        for low, high in ((300, 900), (900, 2300), (2300, 3200)):
            voice = signal.lfilter(
                [1], [1, -1.92 * np.cos(2 * np.pi * self.uniform(low, high) / RATE), 0.92], voice
            )
        return voice


TUNED = {
    "white noise": Draws.noise,
    "tone": Draws.tone,
    "square wave": lambda d: np.sign(d.tone()),
    "two tones": lambda d: d.tone() + d.uniform(0.3, 1) * d.tone(),
    "hum in noise": lambda d: d.uniform(0.3, 4) * d.tone(50, 60) + d.noise(),
    "tone in noise": lambda d: d.uniform(0.5, 3) * d.tone() + d.noise(),
    "modulated tone": lambda d: d.tone(300) * (1 + d.uniform(0.3, 1) * d.tone(10, 300)),
    "low-passed noise": lambda d: d.filtered(d.hertz(100, 5500), "lowpass"),
    "band-passed noise": lambda d: d.band("bandpass"),
    "five tones": lambda d: sum(d.uniform(0.3, 1) * d.tone() for _ in range(5)),
    "chirp": lambda d: signal.chirp(d.time, d.hertz(), d.time[-1], d.hertz()),
    "three tones in noise": lambda d: d.tone() + d.tone() + d.tone() + d.uniform(0, 1) * d.noise(),
    "two bands of noise": lambda d: d.band("bandpass") + d.band("bandpass"),
    "noise in a steep band": lambda d: d.filtered(
        d.uniform(300, 4000) + np.array([0, d.uniform(200, 1800)]), "bandpass"
    ),
    "noise with an echo": lambda d: (
        (x := d.noise()) + d.uniform(-1, 1) * np.roll(x, d.random.integers(1, 40))
    ),
    "pink to brown noise": lambda d: d.coloured(-d.uniform(1, 2)),
    "blue to violet noise": lambda d: d.coloured(d.uniform(1, 2)),
    "high-passed noise": lambda d: d.filtered(d.hertz(100, 5500), "highpass"),
    "notched noise": lambda d: d.band("bandstop"),
    "heavy-tailed noise": lambda d: d.random.standard_t(3, len(d.time)),
    "bursts of noise": lambda d: d.noise() * (0.05 + (d.tone(10, 200) > 0.5)),
    "harmonics in noise": lambda d: d.harmonics() + d.uniform(0, 0.5) * d.noise(),
    "sawtooth": lambda d: signal.sawtooth(d.phase(d.hertz())),
    "frequency-modulated tone": lambda d: np.sin(d.phase(d.hertz(300)) + d.uniform(1, 10) * d.tone(10, 300)),
    "clicks": Draws.clicks,
    "vowel": Draws.vowel,
    "random telegraph": lambda d: (
        (-1) ** np.cumsum(d.uniform(size=len(d.time)) < d.uniform(0.02, 0.5)) + 0.1 * d.noise()
    ),
    "noise in a sheer band": lambda d: d.sheer_band(d.uniform(100, 4500), d.uniform(100, 2500)),
    "steep band and hum": lambda d: (
        d.sheer_band(d.uniform(500, 4500), d.uniform(300, 1500)) + d.uniform(0.02, 0.4) * d.tone(50, 300)
    ),
    "steep band in pink noise": lambda d: (
        d.sheer_band(d.uniform(500, 4500), d.uniform(300, 1500)) + d.uniform(0.3, 5) * d.coloured(-1)
    ),
    "resonating noise": lambda d: d.ring(d.noise(), d.uniform(0.7, 0.99)),
    "noise through a random filter": lambda d: np.convolve(
        d.noise(), d.noise()[: d.random.integers(3, 40)], "same"
    ),
    "clipped band of noise": lambda d: np.sign(d.band("bandpass")),
    "held noise": lambda d: d.noise().repeat(d.random.integers(2, 12))[: len(d.time)],
    "gear mesh": Draws.gear_mesh,
    "pulse-width modulation": lambda d: np.sign(
        0.8 * d.tone(20, 100) - signal.sawtooth(d.phase(d.hertz(1000)))
    ),
    "hopping tone": lambda d: np.sin(np.cumsum(d.uniform(0.1, 3, 64).repeat(256)[: len(d.time)])),
    "plucked string": lambda d: signal.lfilter(
        [1], [1, *[0] * d.random.integers(10, 100), -0.5, -0.5], d.noise() * (d.time < 0.01)
    ),
    "random knocks": lambda d: (
        d.ring(d.noise() * (d.uniform(size=len(d.time)) < 0.01), 0.95) + 0.02 * d.noise()
    ),
    "band of noise in white noise": lambda d: d.band("bandpass") + d.uniform(0.02, 0.5) * d.noise(),
    "two resonances and rumble": lambda d: (
        d.ring(d.noise(), 0.95) + d.ring(d.noise(), 0.95) + d.uniform(0, 5) * d.filtered(300, "lowpass")
    ),
    "elliptic band of noise": lambda d: signal.sosfilt(
        signal.ellip(4, 2, 30, np.cumsum(d.uniform(300, 2900, 2)), "bandpass", fs=RATE, output="sos"),
        d.noise(),
    ),
    "twenty tones": lambda d: sum(d.uniform() ** 2 * d.tone() for _ in range(20)),
    "beating tones and hum": lambda d: d.tone(1000) * d.tone(20, 400) + d.uniform(0, 1) * d.tone(50, 60),
    "warbling tone in noise": lambda d: (
        np.sin(d.phase(d.hertz(1000)) + d.uniform(1, 6) * d.tone(30, 200)) + d.uniform(0.1, 0.7) * d.noise()
    ),
    "rectified noise": lambda d: np.abs(d.band("bandpass")),
    "noise fed back through a delay": lambda d: signal.lfilter(
        [1], [1, *[0] * d.random.integers(1, 15), d.uniform(-0.9, 0.9)], d.noise()
    ),
    "phase-keyed carrier": lambda d: (
        d.tone(500) * np.sign(d.noise()).repeat(d.random.integers(4, 40))[: len(d.time)]
    ),
    "fading noise with spikes": lambda d: (
        d.band("bandpass") * np.exp(-d.uniform(0, 40) * d.time) + (d.uniform(size=len(d.time)) < 0.003)
    ),
}
UNTUNED = {
    "Chebyshev band and rumble": lambda d: (
        signal.sosfilt(
            signal.cheby1(3, 3, np.cumsum(d.uniform(300, 2900, 2)), "bandpass", fs=RATE, output="sos"),
            d.noise(),
        )
        + d.uniform(0, 1) * d.filtered(d.hertz(50, 800), "lowpass")
    ),
    "inverter's sidebands": lambda d: (
        d.tone(1500) * (d.tone(30, 120) + d.uniform(0, 1) * d.tone(100, 400)) + d.uniform(0, 0.3) * d.noise()
    ),
    "two chirps in noise": lambda d: (
        sum(signal.chirp(d.time, d.hertz(), d.time[-1], d.hertz()) for _ in range(2))
        + d.uniform(0, 0.7) * d.noise()
    ),
    "noise on a carrier": lambda d: d.tone(500) * d.filtered(d.hertz(50, 1500), "lowpass", 1),
    "band of noise in steps of a coarse converter": lambda d: np.rint(
        d.uniform(0.7, 3) * (x := d.band("bandpass")) / x.std()
    ),
    "whistle in wind": lambda d: d.ring(d.noise(), 0.995) + d.uniform(1, 60) * d.coloured(-1),
    "three resonances": lambda d: sum(d.ring(d.noise(), d.uniform(0.85, 0.98)) for _ in range(3)),
    "serial data": lambda d: np.convolve(
        np.sign(d.noise()).repeat(d.random.integers(2, 10))[: len(d.time)], [1, d.uniform(-1, 1)], "same"
    ),
    "distorted pair of tones": lambda d: np.tanh(d.uniform(1, 5) * (d.tone(200) + d.tone() + d.uniform())),
    "gusts in a band": lambda d: (
        d.band("bandpass") * np.abs(d.filtered(60, "lowpass", 2)) + 0.002 * d.noise()
    ),
}
KINDS = TUNED | UNTUNED
# Like other machines, these have resonances of their own. No guard's limit was chosen on them.
RESONANT = {
    "eight modes": lambda d: d.modes(8, d.noise()) + 0.01 * d.noise(),
    "twenty modes": lambda d: d.modes(20, d.noise()),
    "three modes where faults ring": lambda d: d.modes(3, d.noise(), 2400, 3900) + 0.05 * d.noise(),
    "rain on a plate": lambda d: d.modes(6, d.noise() * (d.noise() > d.uniform(1.6, 2.6))),
    "an echo": lambda d: signal.lfilter(
        [1], np.r_[1, np.zeros(d.random.integers(4, 30)), -d.uniform(0.5, 0.9)], d.ring(d.noise(), 0.8)
    ),
    "harmonics and three modes": lambda d: d.harmonics() + 5 * d.modes(3, d.noise()),
    "a reverberant resonance": lambda d: np.convolve(
        d.ring(d.noise(), 0.8), d.noise()[:64] * np.exp(-np.arange(64) / d.uniform(5, 25)), "same"
    ),
    "cavitation": lambda d: d.ring(d.random.standard_t(2.5, len(d.time)), 0.8),
}


def strange_windows(kind, count, window=1024, seed=1):
    """Each with frequencies and proportions of its own."""
    draws = Draws(window, seed)
    rows = np.array([(KINDS | RESONANT)[kind](draws)[_SETTLING:] for _ in range(count)])
    return np.rint(rows * 20000 / np.abs(rows).max(axis=1, keepdims=True)).astype(np.int16)
