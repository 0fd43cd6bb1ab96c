"""The C of every spectral stage gives the reference's bits, on every instruction set."""

import numpy as np
import pytest

from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.checks.novelty import RelativeLevels, StepLevels
from ballpass.codegen.operators.checks.resonances import Breadth, Excerpt, Resemblance
from ballpass.codegen.operators.network.distance import WeightedDistance
from ballpass.codegen.operators.network.lookup import Lookup
from ballpass.codegen.operators.signal.envelope import BandEnvelope, HilbertEnvelope
from ballpass.codegen.operators.signal.fft import REAL_LENGTHS
from ballpass.codegen.operators.signal.lines import NoiseFloor
from ballpass.codegen.operators.signal.spectrum import LogSpectrum
from support.firmware import CORES, assert_equal_bits, probe_windows
from support.spectral import CENTI_RPM, random_detector

SPEEDS = [CENTI_RPM, 170_000, 180_000, 0, 2**32 - 1, 169_999, 180_001, CENTI_RPM]


def hard_windows(window):
    """With a square wave of one period, which gives the Hilbert transform its largest values."""
    edge = np.where(np.arange(window) < window // 2, 32767, -32768)
    return np.vstack([probe_windows(window), edge]).astype(np.int16)


def check_detector(model, features, folder, target, optimize="speed", **options):
    detector = random_detector(model, features, 2048)
    assert_equal_bits(detector, hard_windows(2048), folder, target, optimize, centi_rpm=SPEEDS, **options)


@pytest.mark.parametrize("target", [*CORES, "host"])
@pytest.mark.parametrize(("model", "features"), [("mlp", "envelope"), ("rbf", "hilbert"), ("som", "fft")])
def test_detectors(model, features, target, tmp_path):
    check_detector(model, features, tmp_path, target)


@pytest.mark.parametrize(
    ("features", "target", "optimize", "options"),
    [
        ("envelope", "cortex-m0", "size", {"flags": ["-O0"]}),
        ("envelope", "cortex-m0plus", "speed", {"compiler": "clang"}),
        ("envelope", "cortex-m33", "speed", {"compiler": "clang", "flags": ["-O0"]}),
        ("envelope", "cortex-m7", "size", {"float_abi": "hard", "flags": ["-O3"]}),
        ("envelope", "cortex-m55", "size", {"compiler": "clang"}),
        ("hilbert", "cortex-m55", "speed", {"flags": ["-O0"]}),
    ],
)
def test_other_compilers_and_levels(features, target, optimize, options, tmp_path):
    check_detector("som", features, tmp_path, target, optimize, **options)


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_every_length_of_fft(target, tmp_path):
    builder = GraphBuilder(REAL_LENGTHS[-1])
    for length in REAL_LENGTHS:
        bins = min(length // 2, 150) - length % 3
        spectrum = LogSpectrum.design(builder.tensors[SAMPLES], length - length % 7, length, bins)
        builder.add(f"spectrum{length}", spectrum, SAMPLES)
    assert_equal_bits(builder.build(), hard_windows(builder.window)[[0, 2, 3, 7]], tmp_path, target)


@pytest.mark.parametrize("target", [*CORES, "host"])
def test_random_bands_in_ragged_blocks(target, tmp_path):
    random = np.random.default_rng([*target.encode()])
    builder = GraphBuilder(int(random.integers(700, 900)))
    for number, taps in enumerate((4, 6, 16, 20, 72, 190)):
        low, decimation = random.uniform(0, 0.35), int(random.integers(1, taps + 1))
        builder.add(f"band{number}", BandEnvelope.design(low, low + 0.15, decimation, taps), SAMPLES)
    builder.add("step_levels", StepLevels(int(random.integers(5, 40))), SAMPLES)
    builder.add("floor", NoiseFloor(1))
    builder.add("shape", RelativeLevels(int(random.integers(-9000, 9000))), "step_levels", "floor")
    for pool, bands in ((1, 9), (3, 20), (8, 64)):
        builder.add(f"excerpt{pool}", Excerpt(pool * bands), SAMPLES)
        builder.add(f"resemblance{pool}", Resemblance(pool, random.integers(-128, 128, bands - 8, np.int8)))
        builder.add(f"breadth{pool}", Breadth(int(random.integers(bands))), f"excerpt{pool}")
    assert_equal_bits(builder.build(), hard_windows(builder.window), tmp_path, target)


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m4", "cortex-m55"])
def test_the_shortest_hilbert_envelope_and_distances_of_any_width(target, tmp_path):
    random, builder = np.random.default_rng(0), GraphBuilder(32)
    envelope = builder.add("envelope", HilbertEnvelope.design(32))
    for width in (1, 2, 9, 16):
        builder.add(f"spectrum{width}", LogSpectrum.design(envelope, 32, 32, width, 256), "envelope")
        builder.add(f"narrow{width}", Lookup(np.array([-3000, 3000]), -8192, 14))
        builder.add(f"distance{width}", WeightedDistance(random.integers(-3000, 3000, (5, width))))
    assert_equal_bits(builder.build(), hard_windows(32), tmp_path, target)
