"""The example application on an emulated nRF52840, fed real recordings."""

import json
import os
import shutil
from functools import cache
from itertools import takewhile

import numpy as np
import pytest

from ballpass.codegen import AlarmOptions, GenerateOptions, MonitorOptions, build, generate
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.hil_tests import FramePort, MonitorLink
from ballpass.trainer import ReadOptions, read_dataset, read_recording
from ballpass.trainer.families import physics
from support.monitor_detectors import QUICK_TUNING, quick_detector
from support.monitor_rig import TACHOMETER_RPM, open_rig, sensor_counts
from support.monitors import reference_reports

pytestmark = [
    pytest.mark.xdist_group("monitor in Renode"),
    pytest.mark.skipif(
        not (os.environ.get("BALLPASS_RENODE") or shutil.which("renode")),
        reason="no Renode; `make test` installs it",
    ),
]
PATIENCE = 120


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    @cache
    def built(sensor, rate):
        options = MonitorOptions(
            sensor,
            volts_per_g=0.1 if sensor == "adc" else None,
            speed="tachometer",
            alarms=AlarmOptions("I", alarm_zone="B", persistence=2, settle=0),
        )
        generated = generate(
            quick_detector(rate),
            tmp_path_factory.mktemp(sensor),
            GenerateOptions(name="pump", monitor=options),
        )
        build(generated.project)
        return generated.project.folder, generated.monitor

    return built


@pytest.fixture(scope="module")
def rig(project, tmp_path_factory, shared):
    with open_rig(project("adc", 12000)[0], tmp_path_factory.mktemp("rig")) as opened:
        yield opened


@pytest.fixture(scope="module")
def cwru(shared):
    """A healthy bearing, and one at the same speed whose outer race fault shows even below 800 Hz."""
    folder = shared / "data" / "cwru"
    return [
        read_recording(folder / file, ReadOptions(rate, "DE", "g"))
        for file, rate in (("97.npz", 48000), ("234.npz", 12000))
    ]


@pytest.mark.parametrize(
    ("sensor", "bus", "rate"),
    [("adxl345", "I2C", 1600), ("adxl345", "SPI", 3200), ("lis2dw12", "I2C", 1600), ("adc", "ADC", 12000)],
)
def test_the_board_equals_the_reference(rig, project, cwru, sensor, bus, rate):
    folder, plan = project(sensor, rate)
    clock = rate if sensor == "adc" else round(rate * 1.02)
    parts = zip(cwru, np.array([2, 2.1]) * plan.design.model.window / clock, strict=True)
    counts = np.concatenate(
        [sensor_counts(part, clock, plan.sensor.counts_per_g, 900, s) for part, s in parts]
    )
    rig.flash(folder, sensor, bus, clock)
    rig.load(counts)
    rig.log_calls("pump")
    with FramePort(rig.renode.url) as port, rig.running():
        link = MonitorLink(port, PATIENCE)
        reports = list(takewhile(lambda report: not report.alarms & Alarm.SENSOR, link.reports()))

    assert link.connection == bus
    assert reports == reference_reports(plan, rig.calls(counts))[0][: len(reports)]
    *judged, silence = reports
    assert (len(judged), silence.state) == (len(counts) // plan.design.model.window, State.SENSOR_FAULT)
    assert [report.alarms for report in judged[:2]] == [0, 0]
    assert judged[-1].alarms & Alarm.BEARING
    assert judged[-1].milli_hz == pytest.approx(1000 * clock, rel=0.004)
    assert judged[-1].centi_rpm == pytest.approx(100 * TACHOMETER_RPM, rel=0.002)


def test_record_train_generate_build_and_monitor(rig, project, cwru, ballpass, tmp_path, monkeypatch):
    folder, plan = project("adc", 12000)
    healthy, faulty = (sensor_counts(part, 12000, plan.sensor.counts_per_g, 2048, 5) for part in cwru)
    data, model, out = tmp_path / "data", tmp_path / "pump.onnx", tmp_path / "pump"
    port = ("--port", rig.renode.url, "--timeout", PATIENCE)

    def succeed(*arguments):
        outcome = ballpass(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def watch(count, *options):
        with rig.running():
            lines = succeed("monitor", *port, "--json", "--count", count, *options)
        return [json.loads(line) for line in lines.splitlines()]

    rig.flash(folder, "adc", "ADC", 0)
    rig.load(healthy, repeat=True)
    with rig.running():
        succeed("record", *port, "--out", data, "--seconds", 4, "--count", 2)
    for recording in read_dataset(data):
        assert (recording.label, recording.unit, recording.rate) == ("normal", "g", 12000)
        assert recording.rpm == pytest.approx(TACHOMETER_RPM, rel=0.002)
        assert np.load(recording.path).tobytes() in np.tile(healthy, 2).tobytes()

    monkeypatch.setattr(physics, "Hyperparameters", QUICK_TUNING)
    succeed("train", data, "--bearing", 6205, "--rpm", "1750:1850", "--out", model)
    succeed("generate", model, "--out", out, "--sensor", "adc", "--sensitivity", "100 mV/g", "--speed", 1797)
    succeed("build", out)
    rig.flash(out, "adc", "ADC", 0)
    assert {(line["answer"], line["alarm"]) for line in watch(4)} == {("normal", False)}

    rig.load(faulty, repeat=True)
    last = watch(12)[-1]
    assert (last["cause"], last["rpm"], last["overruns"]) == ("outer", 1797, 0)
    assert last["acceleration_rms_g"] == pytest.approx(cwru[1].samples.std(), rel=0.05)

    # The alarm was saved in flash, so a reset keeps it, even with the sensor silent. Relearning drops it.
    rig.load(healthy[:0])
    rig.renode.run("machine Reset")
    assert watch(1)[0]["cause"] == "outer"
    assert watch(1, "--relearn")[0]["cause"] is None
