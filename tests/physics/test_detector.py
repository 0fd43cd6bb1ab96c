"""The trained detector, on signals that its simulator did not make."""

from collections import Counter

import numpy as np
import onnxruntime
import pytest

from ballpass.codegen.graph.graph import Status, run_in_batches
from ballpass.codegen.graph.model_file import load_model, save_model
from ballpass.trainer import predict, read_dataset
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.families.physics.hyperparameters import Hyperparameters
from ballpass.trainer.families.physics.network import SCALES
from support.firmware import assert_equal_bits
from support.physics import ORDERS, Bench, physics_family, physics_model

RPM = 1750
SHAFT_HZ = RPM / 60
NOT_FAULTS = {
    "noise": lambda bench: bench,
    "imbalance": lambda bench: bench.modulated(SHAFT_HZ, 0.4).tones(SHAFT_HZ, [30, 3]),
    "misalignment": lambda bench: bench.modulated(2 * SHAFT_HZ, 0.4).tones(SHAFT_HZ, [10, 30, 10, 20, 5, 8]),
    "bent shaft": lambda bench: bench.struck(np.arange(26) / SHAFT_HZ, np.full(26, 20)).tones(
        SHAFT_HZ, [20, 10]
    ),
    "50 Hz mains": lambda bench: bench.modulated(100, 0.4).tones(50, [10, 20, 5, 8]),
    "60 Hz mains": lambda bench: bench.modulated(120, 0.4).tones(60, [10, 20, 5, 8]),
    "knock": lambda bench: bench.struck([0.9 * bench.random.random()], [200]),
    "knock while learning": lambda bench: bench.struck([0.01], [200]),
    "whistle": lambda bench: bench.tones(bench.random.uniform(300, 5000), [50]),
}


@pytest.fixture(scope="module")
def family():
    return physics_family(machines=Hyperparameters().machines)


@pytest.fixture(scope="module")
def model(family):
    return physics_model(family)


@pytest.fixture(scope="module")
def with_baseline(family):
    return physics_model(family, [Bench(family.window * 4, seed=100).tones(SHAFT_HZ, [10]).counts()])


def windows(model, make, **scale):
    return np.array([make(Bench(model.window, seed=seed)).counts(**scale) for seed in range(6)])


def answers(model, make, stated_rpm=RPM, **scale):
    diagnoses = model.diagnose(windows(model, make, **scale), round(100 * stated_rpm))
    return {model.answers[index] for index in diagnoses.answers}


@pytest.mark.parametrize("error", [0, -0.03, 0.03])
@pytest.mark.parametrize("part", PARTS)
def test_it_names_the_part_even_if_the_stated_speed_is_off(model, part, error):
    assert answers(model, lambda bench: bench.fault(part), RPM * (1 + error)) == {part}


@pytest.mark.parametrize(("gain", "offset"), [(3, 2048), (1000, -5000)])
def test_gain_and_offset_do_not_matter(model, gain, offset):
    assert answers(model, lambda bench: bench.fault("inner"), gain=gain, offset=offset) == {"inner"}


@pytest.mark.parametrize("name", NOT_FAULTS)
def test_other_troubles_are_not_bearing_faults(model, name):
    assert answers(model, NOT_FAULTS[name]) == {"normal"}


def test_the_evidence_gives_each_lines_true_frequency(model):
    lines = model.diagnose(windows(model, lambda bench: bench.fault("inner")), 102 * RPM).lines[0]
    evidence = dict(zip(model.line_names, lines.tolist(), strict=True))
    for name, order in (("inner 1x", ORDERS.inner), ("inner 1x + shaft", ORDERS.inner + 1)):
        found, centi_hz, centi_db = evidence[name]
        assert found and centi_db > 1500
        assert centi_hz / 100 == pytest.approx(order * SHAFT_HZ, rel=0.003)
    assert not model.diagnose(windows(model, NOT_FAULTS["noise"]), 100 * RPM).lines[:, :, 0].any()


def test_a_dead_sensor_or_a_speed_out_of_range_gets_no_class(model):
    samples = np.array([np.zeros(model.window, np.int16), Bench(model.window).counts()])
    statuses = model.diagnose(samples, np.array([175000, 200000])).statuses
    assert statuses.tolist() == [Status.SENSOR_FAULT, Status.SPEED_OUT_OF_RANGE]


def surging(bench):
    bench.signal *= np.where(bench.seconds % 0.3 < 0.1, 1.6, 1)
    return bench


def test_healthy_recordings_add_abnormal_for_a_change_that_fits_no_part(with_baseline):
    assert answers(with_baseline, NOT_FAULTS["noise"], gain=300) == {"abnormal"}
    assert answers(with_baseline, surging) == {"abnormal"}
    assert answers(with_baseline, lambda bench: bench.fault("outer"), gain=300) == {"outer"}


@pytest.mark.parametrize("name", ["noise", "imbalance", "knock", "knock while learning"])
@pytest.mark.parametrize("gain", [20, 140])
def test_a_knock_or_a_small_change_is_not_abnormal(with_baseline, name, gain):
    assert answers(with_baseline, NOT_FAULTS[name], gain=gain) == {"normal"}


def test_type_1_takes_healthy_recordings_too(tmp_path):
    family = physics_family(type=1, hidden=(8,))
    model = physics_model(family, [Bench(family.window * 4, seed=100).counts()])
    assert answers(model, NOT_FAULTS["noise"], gain=300) == {"abnormal"}
    samples = np.vstack([windows(model, NOT_FAULTS["noise"], gain=gain)[:1] for gain in (100, 300)])
    assert_equal_bits(model, samples, tmp_path, "host", centi_rpm=100 * RPM)


@pytest.mark.parametrize("settings", [{}, {"type": 1, "hidden": (8,)}])
def test_the_saved_float_network_agrees_with_the_integers(settings, tmp_path):
    save_model(physics_model(physics_family(**settings)), tmp_path / "pump.onnx")
    model = load_model(tmp_path / "pump.onnx")
    samples = windows(model, lambda bench: bench.fault("outer", 4))
    stages = run_in_batches(model.graph, samples, 100 * RPM, ("features", "scores"))
    session = onnxruntime.InferenceSession(tmp_path / "pump.onnx")
    (floats,) = session.run(None, {"features": stages["features"].astype(np.float32)})
    assert stages["scores"].reshape(floats.shape) * SCALES.scores == pytest.approx(floats, abs=0.3)


def test_it_is_right_on_a_real_rig_that_it_never_saw(model, shared):
    right = Counter()
    for item in read_dataset(shared / "data" / "cwru"):
        prediction = predict(model, item)
        if item.label == "normal":
            assert set(prediction.answers) == {"normal"}
        right[item.columns["diagnosable"]] += prediction.verdict == item.label
    # One recording is decided by one window, which another processor's rounding in training can tip.
    assert right["yes"] >= 40


def test_healthy_recordings_that_show_a_fault_are_questioned(family, caplog):
    physics_model(family, [Bench(family.window * 2).fault("outer").counts()])
    assert "100% of the healthy windows look like `outer`" in caplog.text
