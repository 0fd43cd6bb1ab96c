"""The `unknown` guard of the networks that read a waveform."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.checks.likeness import OutsideBoxes, StepRatios
from ballpass.codegen.operators.network.affine import Dense
from ballpass.codegen.operators.signal.standardise import Standardise
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families import boxes
from ballpass.trainer.families.likeness import with_guard
from support.firmware import assert_equal_bits, model_of, probe_windows
from support.networks import add_random_layer
from support.strangers import KINDS, strange_windows


def test_the_ratios_of_a_ramp_are_those_of_the_lags():
    ramp = np.arange(40, dtype=np.int8)[None]
    # The steps sum to 29 for each of 16 samples, and the samples from 12 to 27 to 312. The filter gives 48.
    shares = [min(127, 360 * 16 * lag // 465) for lag in (4, 5, 7, 12)]
    expected = [*shares, 14 * 464 // 313, 90 * 32 * 48 // (32 * 48 + 465)]
    assert StepRatios(16).evaluate(ramp).tolist() == [expected]


def test_a_box_counts_only_where_its_class_leads():
    guard = OutsideBoxes(
        np.outer([10, 30], np.ones(6, int)),
        np.outer([20, 40], np.ones(6, int)),
        np.array([[1, 0], [0, 0], [0, 1]]),
    )
    points = np.outer([10, 20, 20, 21, 20, 20, 30, 40, 41], np.ones(6, int))
    scores = np.eye(3, dtype=int)[[0, 0, 0, 0, 1, 2, 2, 2, 2]]
    scores[2] = 1  # a tie goes to the first class, as the answer does
    assert guard.evaluate(points, scores)[:, 0].tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("target", "optimize", "window"),
    [
        ("host", "speed", 21),
        ("cortex-m0", "speed", 99),
        ("cortex-m3", "speed", 1000),
        ("cortex-m4", "speed", 5000),
        ("cortex-m4", "size", 96),
        ("cortex-m55", "speed", 96),
    ],
)
def test_firmware_gives_the_same_bits_on_each_face_of_a_box(tmp_path, target, optimize, window):
    random = np.random.default_rng(0)
    colours = np.linspace(-0.9, 0.9, 14)  # so that no window lies in another's box
    noises = [signal.lfilter([1], [1, colour], random.integers(-3000, 3000, window)) for colour in colours]
    windows = np.vstack([probe_windows(window), np.array(noises, np.int16)])
    builder = GraphBuilder(window)
    builder.add("standardise", Standardise.quantise((window - 1,), deviation=60))
    builder.add("ratios", StepRatios.for_window(window - 1))
    # A box round each of the last windows. Twelve of them miss it by one count on one face.
    points, beyond = builder.run(windows)[-14:].astype(int), np.eye(14, 12, dtype=int)
    low, high = (points + beyond[:, :6]).clip(0, 127), (points - beyond[:, 6:]).clip(0, 127)
    add_random_layer(builder, "scores", random, Dense, (3, 6), -2, 2)
    allowed = np.ones((3, 14), np.uint8)
    allowed[builder.run(windows)[-1].argmax(), -1] = 0  # the last box allows only classes that do not lead
    builder.add("flag", OutsideBoxes(low, high, allowed), "ratios", "scores")
    assert builder.run(windows)[-14:, 0].tolist() == [1] * 12 + [0, 1]
    assert_equal_bits(builder.build("scores", unknown="flag"), windows, tmp_path, target, optimize)


@pytest.mark.parametrize("target", ["cortex-m0", "cortex-m3"])
def test_the_largest_steps_do_not_overflow_a_lane(tmp_path, target):
    """The first of these square waves falls by 255 at every second sample."""
    squares = [np.where(np.arange(2048) // half % 2, 9000, -9000) for half in (1, 2, 4, 12)]
    windows = np.array([*squares, *np.negative(squares)], np.int16)
    builder = GraphBuilder(2048)
    builder.add("standardise", Standardise.quantise((2048,), deviation=200))
    builder.add("ratios", StepRatios.for_window(2048))
    assert_equal_bits(builder.build("ratios"), windows, tmp_path, target)


def test_boxes_shut_out_decoys_and_still_hold_unseen_points(monkeypatch):
    """The points fill a cube evenly, so boxes of four deviations would reach far beyond it."""
    random = np.random.default_rng(0)
    seen, unseen = np.rint(random.uniform(30, 60, (2, 4000, 6)))
    decoys, strangers = np.rint(random.uniform(15, 75, (2, 8000, 6)))

    def held(points):
        return boxes.holding(points, *boxes.cover(seen, decoys, 2, 1)).any(axis=1).mean()

    tight = held(strangers)
    assert held(unseen) > 0.995
    monkeypatch.setattr(boxes, "_STEPS", 0)
    assert tight < 0.7 * held(strangers)


def ringing(hertz, count, seed):
    noise = np.random.default_rng(seed).normal(0, 500, (count, 1024))
    return signal.lfilter([1], [1, -1.8 * np.cos(2 * np.pi * hertz / 12000), 0.81], noise).astype(np.int16)


def first_class():
    """A network that gives the first of two classes for any window."""
    builder = GraphBuilder(1024)
    add_random_layer(builder, "zeros", np.random.default_rng(0), Dense, (2, 1024), 0, 1, reads=SAMPLES)
    builder.add("scores", Dense(*(np.zeros(shape, np.int8) for shape in ((2, 2), 2, 2)), 0, 1))
    return builder.build()


@cache
def guarded():
    """In training, the lower resonance got the second class."""
    segments = [Segment(ringing(hertz, 300, hertz).ravel(), "", 0, 0) for hertz in (3300, 1200)]
    graph, notes = with_guard(
        first_class(), ("outer", "inner"), segments, lambda rows: np.eye(2).repeat(len(rows) // 2, axis=0)
    )
    assert not notes
    return model_of(graph)


def unknown_share(windows, model=None):
    model = model or guarded()
    return np.mean(np.array(model.answers)[model.diagnose(windows).answers] == "unknown")


def test_fresh_windows_are_familiar_at_any_gain_and_offset():
    fresh = ringing(3300, 1000, 2)
    assert max(map(unknown_share, (fresh, fresh // 16 + 2048, fresh * 3))) <= 0.005


def test_what_is_only_like_another_class_is_unknown():
    assert unknown_share(ringing(1200, 100, 3)) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_other_signals_are_unknown(kind):
    assert unknown_share(strange_windows(kind, 100)) >= 0.95


def test_a_resonance_is_unknown_without_the_low_band_that_it_had_in_training():
    """The low band is 20 dB down, which is too faint to show in the steps."""
    random = np.random.default_rng(0)

    def noise(edges, kind):
        sections = signal.butter(4, edges, kind, fs=12000, output="sos")
        values = signal.sosfilt(sections, random.normal(size=500 * 1024))
        return (values * 2000 / values.std()).reshape(-1, 1024)

    def machine(rumble):
        return (noise((2600, 3600), "bandpass") + rumble * noise(600, "lowpass")).astype(np.int16)

    segments = [Segment(machine(0.1).ravel(), "")]
    graph, _ = with_guard(first_class(), ("outer", "inner"), segments, lambda rows: np.ones((len(rows), 2)))
    assert unknown_share(machine(0.1), model_of(graph)) <= 0.005
    assert unknown_share(machine(0), model_of(graph)) >= 0.95
