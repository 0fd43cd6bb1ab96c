"""The `unknown` guard of the networks that read a waveform."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

from ballpass.codegen.graph.graph import SAMPLES, GraphBuilder
from ballpass.codegen.operators.checks.likeness import RADIUS, RATIOS, OutsideEllipsoids, StepRatios
from ballpass.codegen.operators.network.affine import Dense
from ballpass.codegen.operators.signal.standardise import Standardise
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families import ellipsoids
from ballpass.trainer.families.likeness import with_guard
from support.firmware import assert_equal_bits, model_of, probe_windows
from support.networks import add_random_layer
from support.strangers import KINDS, strange_windows


def test_the_ratios_of_a_ramp_are_those_of_the_lags():
    ramp = np.arange(40, dtype=np.int8)[None]
    # The steps sum to 29 for each of 16 samples, and the samples from 12 to 27 to 312. The filter gives 48.
    shares = [min(127, 360 * 16 * lag // 465) for lag in (4, 5, 7, 12)]
    expected = [*shares, 14 * 464 // 313, 90 * 32 * 48 // (32 * 48 + 465), 4 * 312 // 16]
    assert StepRatios(16).evaluate(ramp).tolist() == [expected]


def test_an_ellipsoid_counts_only_where_its_class_leads():
    guard = OutsideEllipsoids(
        np.outer([20, 40], np.ones(RATIOS, int)),
        np.stack([64 * np.eye(RATIOS, dtype=int)] * 2),
        np.array([[1, 0], [0, 0], [0, 1]]),
    )
    points = np.outer([20, 20, 20, 20, 20, 20, 40, 40, 40], np.ones(RATIOS, int))
    points[:, 3] += [-3, 3, 0, 4, 0, 0, 0, 3, -4]
    scores = np.eye(3, dtype=int)[[0, 0, 0, 0, 1, 2, 2, 2, 2]]
    scores[2] = 1  # a tie goes to the first class, as the answer does
    assert guard.evaluate(points, scores)[:, 0].tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 1]


def test_a_slanted_ellipsoid_keeps_its_shape_in_integers():
    random = np.random.default_rng(0)
    centres, matrices = np.full((1, RATIOS), 60), random.normal(0, 0.05, (1, RATIOS, RATIOS))
    points = random.integers(52, 69, (2000, RATIOS))
    guard = OutsideEllipsoids.quantise(centres, matrices, np.ones((1, 1), np.uint8))
    lengths = 1 + guard.excess(points, np.zeros((2000, 1), int)) / RADIUS
    assert lengths == pytest.approx(ellipsoids.radii(points, centres, matrices)[:, 0], abs=0.06)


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
def test_firmware_gives_the_same_bits_on_either_side_of_a_surface(tmp_path, target, optimize, window):
    random, count = np.random.default_rng(0), 2 * RATIOS + (8 if window < 100 else 2)
    colours = np.linspace(-0.9, 0.9, count)  # so that no window lies in another's ellipsoid
    noises = [signal.lfilter([1], [1, colour], random.integers(-3000, 3000, window)) for colour in colours]
    windows = np.vstack([probe_windows(window), np.array(noises, np.int16)])
    builder = GraphBuilder(window)
    builder.add("standardise", Standardise.quantise((window - 1,), deviation=60))
    builder.add("ratios", StepRatios.for_window(window - 1))
    # An ellipsoid near each of the last windows, with the heaviest rows. Each row in turn decides for two.
    points, missed = builder.run(windows)[-count:].astype(int), np.arange(count) < RATIOS
    weights = np.tril(random.choice([-64, 64], (count, RATIOS, RATIOS)))
    for at in range(2 * RATIOS):
        row = at % RATIOS
        weights[at, row:, row] = np.eye(RATIOS - row)[0] * (64 if missed[at] else 63)
        points[at, row] += 4 if points[at, row] < 64 else -4
    add_random_layer(builder, "scores", random, Dense, (3, RATIOS), -2, 2)
    allowed = np.ones((3, count), np.uint8)
    allowed[builder.run(windows)[-1].argmax(), -1] = 0  # the last allows only classes that do not lead
    builder.add("flag", OutsideEllipsoids(points, weights, allowed), "ratios", "scores")
    assert builder.run(windows)[-count:, 0].tolist() == [*missed[:-1], 1]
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


def test_ellipsoids_shut_out_decoys_and_still_hold_unseen_points(monkeypatch):
    """Decoys crowd one side of the points, and the other side can stay wide."""
    random = np.random.default_rng(0)
    seen, unseen = np.rint(random.normal(50, 3, (2, 4000, RATIOS)))
    decoys, strangers = np.rint(random.normal([68, *[50] * (RATIOS - 1)], 3, (2, 8000, RATIOS)))

    def held(points):
        return np.mean(ellipsoids.radii(points, *ellipsoids.cover(seen, decoys, 1, 1, 110)) <= 1)

    tight = held(strangers)
    assert held(unseen) > 0.995
    monkeypatch.setattr(ellipsoids, "_STEPS", 0)
    assert tight < 0.5 * held(strangers)


@pytest.mark.parametrize(("count", "is_narrower"), [(400, False), (8000, True)])
def test_a_measured_width_grows_or_shrinks_to_hold_unseen_points(count, is_narrower):
    random = np.random.default_rng(0)
    centres = random.uniform(40, 80, (12, RATIOS))
    seen, unseen, decoys, strangers = (
        np.rint(random.normal(random.choice(centres, size), spread)).astype(np.float32)
        for size, spread in ((count, 2), (20_000, 2), (8000, 7), (20_000, 7))
    )
    usual, measured = (ellipsoids.cover(seen, decoys, 14, 1, 110, lost) for lost in (0, 0.003))

    def held(points, cover):
        return np.mean(ellipsoids.radii(points, *cover).min(axis=1) <= 1)

    assert held(unseen, measured) > 0.995
    assert (held(unseen, usual) > 0.995) == is_narrower
    assert (held(strangers, measured) < held(strangers, usual)) == is_narrower


@pytest.mark.parametrize("count", [1, 2, 30, 300])
@pytest.mark.parametrize("lost", [0, 0.003])
def test_a_few_points_that_are_all_alike_are_held(count, lost):
    points = np.full((count, RATIOS), 50, np.float32)
    assert ellipsoids.radii(points, *ellipsoids.cover(points, points[:1] + 60, 14, 1, 110, lost)).max() < 0.5


def ringing(hertz, count, seed):
    noise = np.random.default_rng(seed).normal(0, 500, (count, 1024))
    return signal.lfilter([1], [1, -1.8 * np.cos(2 * np.pi * hertz / 12000), 0.81], noise).astype(np.int16)


def first_class(window=1024):
    """A network that gives the first of two classes for any window."""
    builder = GraphBuilder(window)
    add_random_layer(builder, "zeros", np.random.default_rng(0), Dense, (2, window), 0, 1, reads=SAMPLES)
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


@pytest.mark.parametrize("window", [256, 512])
def test_in_a_short_window_knocks_are_unknown_where_noise_rang_the_same_resonance(window):
    random = np.random.default_rng(0)

    def rung(share):
        drive = random.normal(size=600 * window) * (random.random(600 * window) < share)
        values = signal.lfilter([1], [1, 0.3, 0.81], drive + random.normal(0, 0.01, len(drive)))
        return (values * 1000 / values.std()).astype(np.int16).reshape(-1, window)

    segments = [Segment(rung(1).ravel(), "")]
    graph, _ = with_guard(first_class(window), ("outer", "inner"), segments, lambda x: np.ones((len(x), 2)))
    assert unknown_share(rung(1), model_of(graph)) <= 0.005
    assert unknown_share(rung(0.04), model_of(graph)) >= 0.95
