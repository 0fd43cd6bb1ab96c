import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ballpass.cli.options.monitoring import monitor_options
from ballpass.codegen import load_model, older_formats
from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import Band, Memory, Saved, block_bytes
from ballpass.codegen.monitor.message import decode_message, encode_message
from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
from ballpass.codegen.monitor.planning import plan_monitor
from ballpass.codegen.monitor.reference import Monitor
from ballpass.codegen.monitor.report import Alarm, Report, State
from support.monitors import STREAMING, CompiledMonitor, pushes, toy_model, toy_window

WHOLE = block_bytes(1)


def block_of(toy, rms):
    return Memory(bands=[Band(5, rms, 2 * rms, 180_000, 180_000)] * 16).block(toy.plan.design)


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def test_a_baseline_is_restored(toy):
    random = np.random.default_rng(0)
    learning, window = pushes(*(toy_window(random) for _ in range(20))), pushes(toy_window(random))
    output = toy.run(
        [("pause",), *learning, ("export",), ("save", WHOLE), ("init",), *window, ("load",), *window]
    )
    learned, fresh, restored = (report.baseline_rms_micro_g for report in output.reports[-3:])
    assert (fresh, restored) == (NONE, learned)
    reference = Monitor(toy.plan.design, toy.plan.settings)
    reference.restore(output.blocks[0])
    reference.push(window[0][1])
    assert reference.poll()[0].baseline_rms_micro_g == learned != NONE


def test_any_damage_is_refused_and_changes_nothing(toy):
    good, other = block_of(toy, 1000), block_of(toy, 7)
    bits = int.from_bytes(other, "little")
    damaged = [(bits ^ 1 << bit).to_bytes(WHOLE, "little") for bit in range(0, 8 * WHOLE, 3)]
    damaged += [other[:-1], other + b"\0", b"", bytes(WHOLE), b"\xff" * WHOLE]
    damaged += [
        *(sealed(version + other[4:-4]) for version in (b"bpm\x02", b"bpm\x04")),
        Memory().block(replace(toy.plan.design, sensor_ids=("another",))),
    ]
    output = toy.run([("import", block) for block in (good, *damaged)] + [("export",)])
    assert (output.words[:-1], output.blocks) == ([1] + [0] * len(damaged), [good])
    for block in damaged[::50] + damaged[-7:]:
        with pytest.raises(InputError, match="Learn a new one"):
            Saved.from_block(block, toy.plan.design)


@pytest.mark.parametrize(
    ("options", "spellings"),
    [
        (MonitorOptions(counts_per_g=256), ["256 counts/g", "3.90625 mg/LSB"]),
        (MonitorOptions(counts_per_g=49.0), ["49 counts/g"]),
        (MonitorOptions("adc", volts_per_g=0.009), ["9 mV/g", "0.009 V/g"]),
    ],
)
def test_a_baseline_outlives_another_spelling_of_the_sensitivity(options, spellings):
    model, memory = toy_model(rate=8000), Memory(alarms=Alarm.LEVEL)
    typed = (monitor_options(options.sensor, text, None, "z", None, 1, AlarmOptions()) for text in spellings)
    designs = [plan_monitor(model, each).design for each in (options, *typed)]
    for saving, loading in permutations(designs, 2):
        assert Saved.from_block(memory.block(saving), loading).memories == [memory]


def test_a_baseline_signed_with_the_unrounded_sensitivity_loads(toy):
    """The first release signed so."""
    block = Memory(alarms=Alarm.LEVEL).block(replace(toy.plan.design, sensor_ids=("custom z 1000",)))
    output = toy.run([("import", block), ("export",)])
    assert output.blocks == [Saved.from_block(block, toy.plan.design).block(toy.plan.design)] != [block]


def test_a_power_cut_at_any_byte_keeps_the_last_good_block(toy):
    calls, expected = [("load",)], []
    for cut in range(WHOLE - 3):
        good = block_of(toy, 1000 + cut)
        calls += [("import", good), ("save", WHOLE)]
        calls += [
            ("import", block_of(toy, 7)),
            ("save", cut),
            ("save", cut),
            ("init",),
            ("load",),
            ("export",),
        ]
        expected.append(good)
    output = toy.run(calls)
    assert output.blocks == expected
    assert output.words[:8] == [0, 1, 1, 1, 0, 0, 1, 0]


def test_a_sound_block_of_nonsense_is_survived(toy):
    random = np.random.default_rng(0)
    heading, window = block_of(toy, 0)[:16], pushes(toy_window(random))
    calls = [
        call for _ in range(50) for call in [("import", sealed(heading + random.bytes(WHOLE - 20))), *window]
    ]
    assert len(toy.run(calls).reports) == 50


def test_the_status_message():
    report = Report(0, 0, 258, State.RUNNING, answer=0, alarms=Alarm.BEARING | Alarm.ZONE, cause=2, zone=3)
    report = replace(report, centi_rpm=179_651, velocity_um_s=7344, centi_kurtosis=612)
    message = encode_message(replace(report, rms_micro_g=65_534_000, severity=2, impact_micro_g=23_449))
    assert len(message) == 11
    news = {"severity": "warning", "imbalance": False, "impact_g": 0.0234, "acceleration_rms_g": 65.536}
    first_version = decode_message(bytes.fromhex("150602070502defffe1f02"), ("normal", "inner", "outer"))
    assert decode_message(message, ("normal", "inner", "outer")) == {**first_version, **news}
    assert first_version == {
        "state": "running",
        "alarm": True,
        "alarms": ["bearing", "zone"],
        "answer": "outer",
        "zone": "D",
        "baseline_learned": False,
        "rpm": 1797,
        "velocity_rms_mm_s": 7.34,
        "acceleration_rms_g": 65.534,
        "kurtosis": 6.2,
        "overruns": 2,
    }


def test_unknown_values_stay_unknown():
    fields = decode_message(encode_message(Report(0, 0, 0, State.OVERRUN, 0)))
    assert [fields[name] for name in ("zone", "rpm", "velocity_rms_mm_s", "kurtosis")] == [None] * 4


@given(st.binary(min_size=9, max_size=11))
def test_any_bytes_decode_or_are_refused(tail):
    with suppress(InputError):
        assert decode_message(b"\x11" + tail, ("normal",))["alarms"] == ["bearing"]
    with suppress(InputError):
        assert decode_message(b"\x23" + tail, ("normal",))["overruns"] == 3


def test_the_command_decodes(ballpass):
    assert ballpass("monitor", "--decode", "150602070502defffe1f02", "--json").json["rpm"] == 1797
    for text in ("1506", "zz", "350602070502defffe1f02"):
        assert ballpass("monitor", "--decode", text).status == 2


def test_a_baseline_of_the_first_release_loads_whole_in_the_c(tmp_path):
    model = load_model(STREAMING.with_stem("physics-baseline"))
    compiled = CompiledMonitor(plan_monitor(model, MonitorOptions(counts_per_g=540.0, speed=1740)), tmp_path)
    block = (STREAMING.parent / "monitor/baseline.bin").read_bytes()
    slot = block.ljust(WHOLE, b"\xff")
    output = compiled.run([("import", block), ("export",), ("init",), ("import", slot), ("export",)])
    design = compiled.plan.design
    assert output.blocks == [Saved.from_block(block, design).block(design)] * 2
    assert block[12:-4] in output.blocks[0]


def test_a_slow_machines_velocity_is_learned_again_after_the_first_release(toy):
    """That one measured it from 10 Hz, so today's would look like a rise."""
    memory = Memory(bands=[Band(32, 60_000, 90, 60_000, 60_000)] * 16)
    random, monitor = np.random.default_rng(0), Monitor(toy.plan.design, toy.plan.settings)
    monitor.restore(older_formats.as_baseline_1(toy.plan.design.signatures[0], memory.words()))
    monitor.set_speed(60_000)
    monitor.push(np.concatenate([toy_window(random) for _ in range(30)]))
    reports = monitor.poll()
    assert {(report.alarms, report.baseline_rms_micro_g // 5000) for report in reports} <= {(0, 11), (0, 12)}
    assert reports[-1].baseline_velocity_um_s == pytest.approx(reports[-1].velocity_um_s, rel=0.5)
