"""The example application on an emulated nRF52840, fed simulated vibration."""

import json
import os
import shutil
from functools import cache
from itertools import takewhile

import numpy as np
import pytest

from ballpass.codegen import AlarmOptions, GenerateOptions, MonitorOptions, build, generate, load_model
from ballpass.codegen.monitor.report import Alarm, State
from ballpass.hil_tests import FramePort, MonitorLink
from ballpass.trainer import find_bearing, read_dataset
from ballpass.trainer.families import physics
from ballpass.trainer.simulator import simulate
from support.monitor_detectors import QUICK_TUNING, quick_detector
from support.monitor_rig import PULSES_A_TURN, TACHOMETER_RPM, open_rig
from support.monitors import reference_reports

pytestmark = [
    pytest.mark.xdist_group("monitor in Renode"),
    pytest.mark.skipif(
        not (os.environ.get("BALLPASS_RENODE") or shutil.which("renode")),
        reason="no Renode; `make test` installs it",
    ),
]
PATIENCE = 120
SLOTS = (0xFE000, 0xFF000)


def sensor_counts(label, rate, counts_per_g, offset, seconds):
    vibration = simulate(label, find_bearing("6205"), TACHOMETER_RPM, rate, seconds, severity_db=18)
    return np.rint(vibration * counts_per_g + offset).astype(np.int16)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    @cache
    def built(sensor, rate):
        options = MonitorOptions(
            sensor,
            volts_per_g=0.1 if sensor == "adc" else None,
            speed="tachometer",
            pulses=PULSES_A_TURN,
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
def rig(project, tmp_path_factory):
    with open_rig(project("adc", 12000)[0], tmp_path_factory.mktemp("rig")) as opened:
        yield opened


@pytest.mark.parametrize(
    ("sensor", "bus", "rate"),
    [("adxl345", "I2C", 1600), ("adxl345", "SPI", 3200), ("lis2dw12", "I2C", 1600), ("adc", "ADC", 12000)],
)
def test_the_board_equals_the_reference_through_a_save(rig, project, sensor, bus, rate):
    """The alarm is saved while the last window is being sampled, and erasing keeps halting the core."""
    folder, plan = project(sensor, rate)
    clock = rate if sensor == "adc" else round(rate * 1.02)
    seconds = plan.design.model.window / clock
    counts = np.concatenate(
        [
            sensor_counts(label, clock, plan.sensor.counts_per_g, 900, windows * seconds)
            for label, windows in (("normal", 1), ("outer", 3.1))
        ]
    )
    rig.flash(folder / "build/firmware.elf", sensor, bus, clock)
    rig.load(counts)
    rig.log_calls("pump")
    with FramePort(rig.renode.url) as port, rig.running():
        link = MonitorLink(port, PATIENCE)
        reports = list(takewhile(lambda report: not report.alarms & Alarm.SENSOR, link.reports()))

    assert link.connection == bus
    assert reports == reference_reports(plan, rig.calls(counts))[0][: len(reports)]
    *diagnosed, silence = reports
    assert (len(diagnosed), silence.state) == (len(counts) // plan.design.model.window, State.SENSOR_FAULT)
    assert [bool(report.alarms & Alarm.BEARING) for report in diagnosed] == [False, False, True, True]
    assert any(rig.read_word(slot + 4092) == 0xFFFFFFFF for slot in SLOTS)
    assert silence.overruns == 0
    assert diagnosed[-1].milli_hz == pytest.approx(1000 * clock, rel=0.002)
    assert diagnosed[-1].centi_rpm == pytest.approx(100 * TACHOMETER_RPM, rel=0.001)


@pytest.mark.parametrize("image", ["monitor.elf", "harness.elf"])
def test_only_revisions_that_lock_have_their_debug_port_opened(rig, project, image):
    folder, _ = project("adc", 12000)
    build(folder, harness=True)
    copy = 0x10001FFC  # of what is written to APPROTECT.DISABLE, which Renode lacks
    hook = f"cpu.Bus.WriteDoubleWord({copy}, value)"
    rig.renode.run(f'sysbus AddWatchpointHook 0x40000558 DoubleWord Write "{hook}"')
    for family, revision, uicr, written in [
        (8, 4, 0x5A, 1),
        (8, 5, 0x5A, 0x5A),
        (8, 6, 0, 0),
        (13, 5, 0x5A, 1),
    ]:
        rig.flash(folder / "build/nrf52840-dk" / image)
        words = {0x10000130: family, 0x10000134: revision, 0x10001208: uicr, copy: 1}
        rig.renode.run(*(f"sysbus WriteDoubleWord {address} {word}" for address, word in words.items()))
        rig.renode.run('emulation RunFor "0.02"')
        assert rig.read_word(copy) == written


def test_record_train_generate_build_and_monitor(rig, project, ballpass, tmp_path, monkeypatch):
    folder, plan = project("adc", 12000)
    healthy, faulty = (
        sensor_counts(label, 12000, plan.sensor.counts_per_g, 2048, 5) for label in ("normal", "outer")
    )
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

    rig.flash(folder / "build/firmware.elf")
    rig.load(healthy, repeat=True)
    with rig.running():
        succeed("record", *port, "--out", data, "--seconds", 4, "--count", 2)
    for recording in read_dataset(data):
        assert (recording.label, recording.unit, recording.rate) == ("normal", "g", 12000)
        assert recording.rpm == pytest.approx(TACHOMETER_RPM, rel=0.002)
        assert np.load(recording.path).tobytes() in np.tile(healthy, 2).tobytes()

    monkeypatch.setattr(physics, "Hyperparameters", QUICK_TUNING)
    succeed("train", data, "--bearing", 6205, "--rpm", "1720:1820", "--out", model)
    succeed("generate", model, "--out", out, "--sensor", "adc", "--sensitivity", "100 mV/g", "--speed", 1765)
    succeed("build", out)
    rig.flash(out / "build/firmware.elf")
    assert {(line["answer"], line["alarm"]) for line in watch(4)} == {("normal", False)}

    rig.load(faulty, repeat=True)
    last = watch(12)[-1]
    assert (last["cause"], last["rpm"], last["overruns"]) == ("outer", 1765, 0)
    # Which part of the signal the window held depends on when it was loaded.
    windows = np.lib.stride_tricks.sliding_window_view(np.tile(faulty, 2), load_model(model).window)
    levels = windows[::100].std(axis=1) / plan.sensor.counts_per_g
    assert 0.99 * levels.min() < last["acceleration_rms_g"] < 1.01 * levels.max()

    # The alarm was saved in flash, so a reset keeps it, even with the sensor silent. Relearning drops it.
    rig.load(healthy[:0])
    rig.renode.run("machine Reset")
    assert watch(1)[0]["cause"] == "outer"
    assert watch(1, "--relearn")[0]["cause"] is None
