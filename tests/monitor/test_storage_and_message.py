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
from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.memory import BLOCK_BYTES, Band, Memory
from ballpass.codegen.monitor.message import MESSAGE_BYTES, decode_message, encode_message
from ballpass.codegen.monitor.options import AlarmOptions, MonitorOptions
from ballpass.codegen.monitor.planning import plan_monitor
from ballpass.codegen.monitor.reference import Monitor
from ballpass.codegen.monitor.report import Alarm, Report, State
from support.monitors import pushes, toy_model, toy_window

WHOLE = BLOCK_BYTES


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
    reference.alarms.restore(output.blocks[0])
    reference.push(window[0][1])
    assert reference.poll()[0].baseline_rms_micro_g == learned != NONE


def test_any_damage_is_refused_and_changes_nothing(toy):
    good, other = block_of(toy, 1000), block_of(toy, 7)
    bits = int.from_bytes(other, "little")
    damaged = [(bits ^ 1 << bit).to_bytes(WHOLE, "little") for bit in range(8 * WHOLE)]
    damaged += [other[:-1], other + b"\0", b"", bytes(WHOLE), b"\xff" * WHOLE]
    damaged += [
        sealed(b"bpm\x02" + other[4:-4]),
        Memory().block(replace(toy.plan.design, sensor_ids=("another",))),
    ]
    output = toy.run([("import", block) for block in (good, *damaged)] + [("export",)])
    assert (output.words[:-1], output.blocks) == ([1] + [0] * len(damaged), [good])
    for block in damaged[::50] + damaged[-7:]:
        with pytest.raises(InputError, match="Learn a new one"):
            Memory.from_block(block, toy.plan.design)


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
        assert Memory.from_block(memory.block(saving), loading) == memory


def test_a_baseline_signed_with_the_unrounded_sensitivity_loads(toy):
    """The first release signed so."""
    block = Memory(alarms=Alarm.LEVEL).block(replace(toy.plan.design, sensor_ids=("custom z 1000",)))
    output = toy.run([("import", block), ("export",)])
    assert output.blocks == [Memory.from_block(block, toy.plan.design).block(toy.plan.design)] != [block]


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
    heading, window = block_of(toy, 0)[:12], pushes(toy_window(random))
    calls = [
        call for _ in range(50) for call in [("import", sealed(heading + random.bytes(WHOLE - 16))), *window]
    ]
    assert len(toy.run(calls).reports) == 50


def test_the_status_message():
    report = Report(0, 0, 258, State.RUNNING, answer=0, alarms=Alarm.BEARING | Alarm.ZONE, cause=2, zone=3)
    report = replace(report, centi_rpm=179_651, velocity_um_s=7344, rms_micro_g=10**9, centi_kurtosis=612)
    message = encode_message(report)
    assert message.hex() == "150602070502defffe1f02"
    assert MESSAGE_BYTES == 11
    assert decode_message(message, ("normal", "inner", "outer")) == {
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


def test_the_command_decodes(ballpass):
    assert ballpass("monitor", "--decode", "150602070502defffe1f02", "--json").json["rpm"] == 1797
    for text in ("1506", "zz", "250602070502defffe1f02"):
        assert ballpass("monitor", "--decode", text).status == 2
