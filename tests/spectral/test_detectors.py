"""Whole detectors, from recordings to verified firmware."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import signal

from ballpass.codegen.graph.graph import Status
from ballpass.trainer import TrainSettings, read_dataset, read_windows, train
from ballpass.trainer.bearings import CATALOGUE, PARTS
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.families.spectral.family import SpectralFamily
from ballpass.trainer.families.spectral.network import INPUT_SCALE
from ballpass.trainer.simulator.demo import save_recordings, simulated_recordings
from support.firmware import assert_equal_bits
from support.spectral import CENTI_RPM, LABELS, make_task
from support.strangers import strange_windows

MODELS = ["mlp", "rbf", "som"]


@cache
def segments(speeds, seconds, seed):
    """Impacts at the fault's frequency ring a resonance, over a dull noise. The faults are equally loud."""
    random, count, found = np.random.default_rng(seed), round(seconds * 12000), []
    for rpm in speeds:
        for label in LABELS:
            wave = signal.lfilter([100], [1, -0.5], random.normal(size=count))
            if label != "normal":
                turns = np.arange(count + 1) * CATALOGUE["6205"].hertz(label, rpm) / 12000 + random.random()
                wave += signal.lfilter([1000], [1, 0, 0.85], np.diff(np.floor(turns)))
            found.append(Segment(np.rint(wave).astype(np.int16), label, 100 * rpm, len(found)))
    return found


@cache
def fitted(model, features="envelope", **settings):
    task = make_task(
        model=model, features=features, rpm_range=(1200, 2400), window=4096, epochs=20, **settings
    )
    return SpectralFamily(task).fit(segments((1200, 1600, 2000, 2400), 1.2, 0), lambda share: None)


def answers(model, samples, centi_rpm):
    return np.array(model.answers)[model.diagnose(samples, centi_rpm).answers]


@pytest.mark.parametrize(("name", "features"), [*((name, "envelope") for name in MODELS), ("rbf", "hilbert")])
def test_it_is_right_at_speeds_that_it_was_not_trained_at(name, features):
    detector, test = fitted(name, features), cut_windows(segments((1400, 2200), 2.1, 1), 4096)
    floating = np.array(LABELS)[detector.float_scores(test.samples, test.centi_rpm).argmax(axis=1)]
    integer = answers(detector.model, test.samples, test.centi_rpm)
    assert np.mean(integer == test.labels) > 0.9
    assert np.mean(integer == floating) > 0.95


@pytest.mark.parametrize(("name", "scale"), [("mlp", 2**-12), ("rbf", 2**-12), ("som", INPUT_SCALE**2)])
def test_the_onnx_network_gives_the_integer_scores(name, scale):
    model, test = fitted(name).model, cut_windows(segments((1400, 2200), 2.1, 1), 4096)
    onnx.checker.check_model(model.network, full_check=True)
    stages = model.graph.run(test.samples, test.centi_rpm)
    session = onnxruntime.InferenceSession(model.network.SerializeToString())
    (scores,) = session.run(None, {"inputs": (stages["inputs"] * INPUT_SCALE).astype(np.float32)})
    assert stages["scores"] * scale == pytest.approx(scores, rel=0.02, abs=0.02)


def answers_at_gain(model, gain):
    test = cut_windows(segments((1400, 2200), 2.1, 1), 4096)
    return answers(model, np.rint(test.samples * gain).astype(np.int16), test.centi_rpm)


@pytest.mark.parametrize("name", MODELS)
def test_the_gain_changes_no_answer(name):
    model = fitted(name).model
    assert model.gain_invariant
    for gain in (1 / 16, 1 / 2, 2, 16):
        assert np.mean(answers_at_gain(model, gain) == answers_at_gain(model, 1)) >= 0.98


def test_the_papers_inputs_read_the_absolute_level(tmp_path):
    detector = fitted("som", absolute_level=True)
    model, test = detector.model, cut_windows(segments((1400, 2200), 2.1, 1), 4096)
    assert not model.gain_invariant and "noise floor, shaft speed" in " ".join(detector.summary)
    assert np.mean(answers_at_gain(model, 1) == test.labels) > 0.9
    assert np.mean(answers_at_gain(model, 16) == test.labels) < 0.5
    assert_equal_bits(model, test.samples[::12], tmp_path, "host", centi_rpm=test.centi_rpm[::12])


@pytest.mark.parametrize("name", MODELS)
def test_strange_signals_get_no_class(name):
    random, time = np.random.default_rng(0), np.arange(4096) / 12000
    shapes = [random.normal(size=4096), np.sin(2 * np.pi * 997 * time), signal.square(2 * np.pi * 61 * time)]
    shapes.append(signal.chirp(time, 10, time[-1], 5500))
    samples = np.rint([level * shape for shape in shapes for level in (30, 300, 3000)]).astype(np.int16)
    assert set(answers(fitted(name).model, samples, CENTI_RPM)) <= {"unknown", "sensor_fault"}


def test_outside_the_range_of_speeds_there_is_a_status_and_no_class():
    model, samples = fitted("mlp").model, segments((1400, 2200), 2.1, 1)[0].windows(4096)
    found = model.diagnose(samples, np.array([0, 119_999, 120_000, 240_000, 240_001, 2**32 - 1]))
    outside = found.statuses == Status.SPEED_OUT_OF_RANGE
    assert outside.tolist() == [True, True, False, False, True, True]
    assert {model.answers[answer] for answer in found.answers[outside]} == {"unknown"}


def test_the_same_seed_gives_the_same_bits():
    test = segments((1400, 2200), 2.1, 1)[0].windows(4096)
    first, again = fitted("rbf").model, fitted.__wrapped__("rbf").model
    assert np.array_equal(first.diagnose(test, 140_000).scores, again.diagnose(test, 140_000).scores)


def test_the_commands_lead_from_recordings_to_verified_firmware(ballpass, tmp_path):
    # A damaged ball touches a race only now and then, so many of its windows are healthy ones.
    races = [item for item in simulated_recordings(seconds=3)[::2] if item.label != "ball"]
    save_recordings(races, tmp_path / "data")
    options = ["--model", "mlp", "--bearing", "6205", "--split", "random", "--window", 4096, "--json"]
    trained = ballpass("train", tmp_path / "data", *options, "--out", tmp_path / "m.onnx")
    assert trained.json["integer"]["mean_recall"] >= 0.9
    assert any(line.startswith("Inputs:") and line.count(",") == 6 for line in trained.json["summary"])
    assert "collide" in trained.err
    assert ballpass("generate", tmp_path / "m.onnx", "--out", tmp_path / "pump").status == 0
    assert ballpass("verify", tmp_path / "pump", "--json").json["mismatches"] == 0


@pytest.mark.parametrize(("model", "kind", "least"), [("mlp", 2, 0.99), ("rbf", 1, 0.995), ("som", 2, 0.97)])
def test_the_scores_on_real_recordings(model, kind, least, shared):
    settings = TrainSettings(model=model, type=kind, orders=CATALOGUE["6205"], split="time")
    assert train(shared / "data/cwru", settings).integer.mean_recall >= least


@cache
def trained_on_cwru(folder):
    return train(folder, TrainSettings(model="rbf", orders=CATALOGUE["6205"], split="time")).model


def share_of_faults(model, samples):
    return np.isin(answers(model, samples, CENTI_RPM), PARTS).mean()


@pytest.mark.parametrize("kind", ["elliptic band of noise", "hopping tone", "Chebyshev band and rumble"])
def test_the_shape_of_a_fault_with_no_line_does_not_name_it_in_other_signals(kind, shared):
    model = trained_on_cwru(shared / "data/cwru")
    assert share_of_faults(model, strange_windows(kind, 100, model.window)) <= 0.05


@pytest.mark.parametrize("part", ["outer", "inner"])
def test_tones_that_beat_at_a_faults_frequency_do_not_get_its_name(part, shared):
    model, random = trained_on_cwru(shared / "data/cwru"), np.random.default_rng(0)
    beat, turns = getattr(CATALOGUE["6205"], part) * CENTI_RPM / 6000, np.arange(model.window) / 12000
    carriers = random.uniform(1500, 5500, (100, 1))
    tones = sum(np.sin(2 * np.pi * (carriers + n * beat) * turns + n * n) / (1 + n) for n in range(3))
    samples = np.rint(8000 * tones + random.normal(0, 1000, tones.shape)).astype(np.int16)
    assert share_of_faults(model, samples) <= 0.05


@pytest.mark.parametrize("rig", ["gearbox", "hit"])
def test_another_healthy_machine_gets_no_faults_name(rig, shared):
    model = trained_on_cwru(shared / "data/cwru")
    healthy = [
        replace(item, rpm=1750) for item in read_dataset(shared / "data" / rig) if item.label == "normal"
    ]
    assert share_of_faults(model, read_windows(model, healthy).samples) <= 0.05


def test_a_high_line_names_its_race_on_a_machine_with_other_resonances(shared):
    model = trained_on_cwru(shared / "data/cwru")
    (outer,) = [item for item in read_dataset(shared / "data/cwru") if item.path.stem == "236"]
    windows = read_windows(model, [outer])
    # Turning the spectrum round 3,750 Hz moves every resonance, and keeps the band's envelope.
    carrier = np.exp(2j * np.pi * 7500 / 12000 * np.arange(model.window))
    moved = (signal.hilbert(windows.samples).conj() * carrier).real
    samples = np.rint((moved + 0.1 * windows.samples) / 2).astype(np.int16)
    support = model.graph.nodes[-1].operator
    unlike = model.graph.run(samples, windows.centi_rpm)["resemblance"][:, 0] < support.least_resemblance
    named = answers(model, samples, windows.centi_rpm) == "outer"
    assert unlike.mean() > 0.9 and named.mean() > 0.9


def test_a_clear_line_names_the_race_of_a_bearing_that_was_left_out(shared):
    """Of the 392 windows of an outer fault, 336 show its line."""
    settings = TrainSettings(model="mlp", orders=CATALOGUE["6205"], split="bearing_id")
    scored = train(shared / "data/cwru", settings).integer
    assert scored.pairs["outer", "outer"] >= 280 and scored.mean_recall >= 0.8


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("case", ["one window each", "silence", "a class is absent", "every input"])
def test_scant_or_odd_data_still_gives_a_model(name, case):
    given = [replace(item, samples=item.samples[:4096]) for item in segments((1400, 2200), 2.1, 1)[:4]]
    if case == "silence":
        given = [replace(item, samples=np.zeros(5000, np.int16)) for item in given]
    settings = {"bayesian": False, "generalise": True, "inputs": 38 if case == "every input" else 3}
    task = make_task(model=name, rpm_range=(1400, 1400), window=4096, epochs=8, **settings)
    learned = given[1:] if case == "a class is absent" else given
    with np.errstate(divide="raise", invalid="raise"):
        model = SpectralFamily(task).fit(learned, lambda share: None).model
    test = cut_windows(learned, 4096)
    found = answers(model, test.samples, test.centi_rpm)
    assert set(found) == {"sensor_fault"} if case == "silence" else set(found) <= set(test.labels)
