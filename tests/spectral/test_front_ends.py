"""The integer front ends against the same steps in SciPy's floats."""

import numpy as np
import pytest
from scipy import fft, signal

from ballpass.codegen.graph.graph import GraphBuilder
from ballpass.codegen.operators.signal import polar
from ballpass.codegen.operators.signal.envelope import BandEnvelope
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS, complex_fft
from ballpass.trainer.families.spectral.front_end import candidate_front_ends
from ballpass.trainer.families.spectral.layout import choose_layout
from support.spectral import CENTI_RPM, make_task

RATE = 12000


def front_end_of(features, window):
    candidates = candidate_front_ends(choose_layout(make_task(features=features, window=window)))
    return candidates[len(candidates) // 2]


def integer_db(front_end, samples):
    builder = GraphBuilder(front_end.layout.window)
    front_end.add_to(builder, front_end.layout.lines)
    return builder.run(samples, CENTI_RPM, "spectrum") / 100


def scipy_db(front_end, samples):
    layout, values = front_end.layout, signal.detrend(samples.astype(float), type="constant")
    if layout.features == "hilbert":
        values = np.abs(signal.hilbert(values))
    elif layout.features == "envelope":
        taps = front_end.envelope().float_taps[None]
        values = np.abs(signal.convolve(values, taps, "valid"))[:, :: layout.decimation]
    taper = signal.windows.hann(values.shape[1] + 2)[1:-1]
    spectrum = fft.rfft(signal.detrend(values, type="constant") * taper, layout.length)
    return 20 * np.log10(np.abs(spectrum) * 2 / taper.sum())


def vibrations(window):
    """Lines over 40 dB at deep and shallow modulation, impacts on a resonance, and plain noise."""
    random, time = np.random.default_rng(0), np.arange(window) / RATE
    lines = sum(
        10 ** (-db / 20) * np.sin(2 * np.pi * hz * time) for hz, db in ((104, 0), (211, 20), (395, 39))
    )
    carrier = np.sin(2 * np.pi * 3011 * time)
    ringing = np.exp(-time[:120] * 700) * carrier[:120]
    impacts = signal.lfilter(ringing, 1, np.arange(window) % 113 == 0) + random.normal(0, 0.01, window)
    rows = np.array([(1 + 0.8 * lines) * carrier, (1 + 0.05 * lines) * carrier, lines, impacts])
    rows = np.vstack([rows, random.normal(size=window)])
    return rows / np.abs(rows).max(axis=1, keepdims=True)


def worst_error_db(front_end, samples):
    exact = scipy_db(front_end, samples)[:, 2:]
    strong = exact >= exact.max(axis=1, keepdims=True) - 40
    found = integer_db(front_end, samples)[:, 2:]
    shown = slice(found.shape[1])
    return np.abs(found - exact[:, shown])[strong[:, shown]].max()


@pytest.mark.parametrize("level", [1, 0.1, 0.01])
@pytest.mark.parametrize("window", [2048, 4096, 8192])
@pytest.mark.parametrize("features", ["fft", "hilbert", "envelope"])
def test_amplitudes_are_within_half_a_decibel_down_to_40_db(features, window, level):
    samples = np.rint(vibrations(window) * 32767 * level + 9000 * (1 - level)).astype(np.int16)
    assert worst_error_db(front_end_of(features, window), samples) < 0.5


@pytest.mark.parametrize("features", ["fft", "hilbert", "envelope"])
def test_amplitudes_hold_on_real_recordings(features, shared):
    rows = np.array([np.load(shared / f"data/cwru/{n}.npz")["DE"][:8192] for n in (105, 118, 130, 3005)])
    rows /= np.abs(rows).max(axis=1, keepdims=True)
    samples = np.rint(np.vstack([rows * 32767, rows * 327])).astype(np.int16)
    assert worst_error_db(front_end_of(features, 8192), samples) < 0.5


@pytest.mark.parametrize("features", ["hilbert", "envelope"])
def test_a_level_is_the_modulation_in_counts_whatever_the_offset(features):
    front_end, time = front_end_of(features, 4096), np.arange(4096) / RATE
    wave = (4000 + 1000 * np.sin(2 * np.pi * 12 * front_end.layout.bin_hz * time)) * np.sin(
        2 * np.pi * 3000 * time
    )
    plain, shifted = integer_db(front_end, np.rint([wave, wave + 20000]).astype(np.int16))
    assert plain[12] == pytest.approx(60, abs=0.1)
    assert plain.argmax() == 12
    assert np.array_equal(plain, shifted)


@pytest.mark.parametrize(("low", "high", "decimation"), [(0, 0.25, 1), (0.375, 0.5, 8), (0.2, 0.215, 64)])
def test_a_band_passes_its_middle_and_neither_a_constant_nor_far_tones(low, high, decimation):
    band = BandEnvelope.design(low, high, decimation, max(16, 3 * decimation))
    frequencies = np.array([0, (low + high) / 2, (low + high) / 2 + 2 * (high - low)])
    constant, middle, far = np.abs(signal.freqz(band.float_taps, worN=frequencies, fs=1)[1]) / 2
    assert constant < 1e-12
    assert middle == pytest.approx(1, abs=0.01)
    assert far < 0.02


@pytest.mark.parametrize("length", REAL_LENGTHS)
def test_the_fft_is_a_fourier_transform(length):
    real, imaginary = np.random.default_rng(length).integers(-(2**30), 2**30, (2, 3, length // 2))
    found = complex_fft(real, imaginary)
    assert np.abs(found[0] + 1j * found[1] - fft.fft(real + 1j * imaginary, norm="forward")).max() < 64


def test_magnitude_and_level_are_accurate_at_every_size():
    random = np.random.default_rng(0)
    real, imaginary = random.integers(-(2**31), 2**31, (2, 20000)) >> random.integers(0, 31, 20000)
    real[:2] = imaginary[:2] = -(2**31), 2**31 - 1
    exact = np.hypot(real, imaginary)
    assert (np.abs(polar.magnitude(real, imaginary) - exact / 4) <= 1 + exact / 4 * 2.5e-4).all()
    assert np.abs(polar.centi_db(real, imaginary) - 2000 * np.log10(exact.clip(min=1))).max() < 4
