"""Files as each release wrote them. They are never written again: add, do not replace.

Those of format 1 come from commit b59748a and simulated recordings of a 6205 bearing at 6 kHz: a trained
model of each family with its golden vectors, a whole generated folder, and a monitor's record and baseline.
Those of format 2 hold the operators that came later, and a folder with a monitor that release 0.2 generated.
"""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from ballpass.codegen import GenerateOptions, MonitorOptions, generate, load_model, open_project, plan_monitor
from ballpass.codegen.graph.model_file import model_bytes, operator_types
from ballpass.codegen.monitor.memory import Saved
from ballpass.codegen.monitor.report import Alarm
from ballpass.codegen.vectors.golden import read_golden, with_expected
from ballpass.codegen.vectors.windows import reference_inputs
from ballpass.hil_tests import verify
from support.firmware import CORES, assert_equal_bits

FORMAT_1 = Path(__file__).parent / "format-1"
MODELS = sorted(Path(__file__).parent.glob("format-*/*.onnx"))
each_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")


@each_model
def test_a_stored_model_keeps_its_bits(path):
    model = load_model(path)
    stored = read_golden(path.with_suffix(".json"), model)
    today = with_expected(model, [vector.window for vector in stored])
    assert [vector.expected for vector in today] == [vector.expected for vector in stored]
    assert {model.answers[vector.expected[1]] for vector in stored} > set(model.labels)


@each_model
def test_a_stored_model_opens_whole(path):
    assert model_bytes(load_model(path)) == path.read_bytes()


@each_model
def test_todays_c_gives_a_stored_models_bits(path, tmp_path):
    model = load_model(path)
    windows = [vector.window for vector in read_golden(path.with_suffix(".json"), model)]
    samples, speeds, machines = reference_inputs(model, windows[::3])
    core = CORES[MODELS.index(path) % len(CORES)]
    assert_equal_bits(model, samples, tmp_path, core, centi_rpm=speeds, machines=machines)


def test_every_operator_is_in_a_stored_model():
    """A new operator needs a stored model, and one that no model holds is dead."""
    stored = {node.operator.stored_name for path in MODELS for node in load_model(path).graph.nodes}
    assert stored == set(operator_types())


def test_golden_vectors_of_version_2_open():
    model = load_model(FORMAT_1 / "ann.onnx")
    stored = read_golden(FORMAT_1.parent / "golden" / "ann-version-2.json", model)
    today = with_expected(model, [vector.window for vector in stored])
    assert [vector.expected for vector in today] == [vector.expected for vector in stored]


def test_a_stored_record_opens():
    record = open_project(FORMAT_1 / "monitor").record
    assert (record.name, record.target, record.board) == ("pump", "cortex-m4", "mps2-an386")
    assert "pump_monitor.c" in record.files


def test_a_stored_baseline_loads_whole():
    options = MonitorOptions(counts_per_g=540.0, speed=1740)
    design = plan_monitor(load_model(FORMAT_1 / "physics-baseline.onnx"), options).design
    block = (FORMAT_1 / "monitor" / "baseline.bin").read_bytes()
    (memory,) = Saved.from_block(block, design).memories
    (band,) = (asdict(band) for band in memory.bands if band.batches)
    # With no treble known, it is never taken for a standstill.
    assert band.pop("faulty") == band.pop("treble") == 0
    assert band == {"batches": 5, "rms": 57603, "velocity": 1632, "slowest": 174000, "fastest": 174000}
    assert (memory.alarms, design.model.answers[memory.cause]) == (Alarm.BEARING | Alarm.LEVEL, "outer")
    assert np.array(memory.words(), "<u4").tobytes().startswith(block[12:-4])


def test_a_stored_folder_verifies_and_is_generated_again_in_place(tmp_path):
    shutil.unpack_archive(FORMAT_1 / "ann-project.zip", tmp_path)
    assert verify(tmp_path).passed
    options = GenerateOptions("pump", monitor=MonitorOptions(counts_per_g=1400, speed=1740))
    generate(FORMAT_1 / "ann.onnx", tmp_path, options)
    assert verify(tmp_path).passed
