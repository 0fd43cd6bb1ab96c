"""The status message: 11 bytes, which is the smallest LoRaWAN payload."""

import struct
from collections.abc import Sequence
from typing import Any

from ballpass.codegen.errors import InputError
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.options import ZONES
from ballpass.codegen.monitor.report import Alarm, Report, State

MESSAGE_VERSION = 1
_LAYOUT = struct.Struct(">BBBHHHBB")
MESSAGE_BYTES = _LAYOUT.size
_NO_ZONE = 7


def encode_message(report: Report) -> bytes:
    learned = report.baseline_rms_micro_g != NONE
    return _LAYOUT.pack(
        MESSAGE_VERSION << 4 | report.alarms,
        report.state << 4 | min(report.zone, _NO_ZONE) << 1 | learned,
        min(report.answer if report.cause == NONE else report.cause, 0xFF),
        _field(report.centi_rpm, 100, 0xFFFF),
        _field(report.velocity_um_s, 10, 0xFFFF),
        _field(report.rms_micro_g, 1000, 0xFFFF),
        _field(report.centi_kurtosis, 20, 0xFF),
        report.overruns & 0xFF,
    )


def _field(value: int, step: int, none: int) -> int:
    return none if value == NONE else min((value + step // 2) // step, none - 1)


def decode_message(message: bytes, answers: Sequence[str] = ()) -> dict[str, Any]:
    """With the model's `answers`, the answer is a name and not an index."""
    if len(message) != MESSAGE_BYTES:
        raise InputError(f"A status message has {MESSAGE_BYTES} bytes, and this has {len(message)}.")
    first, second, answer, rpm, velocity, rms, kurtosis, overruns = _LAYOUT.unpack(message)
    state, zone = second >> 4, second >> 1 & 7
    if first >> 4 != MESSAGE_VERSION or state >= len(State) or len(ZONES) <= zone < _NO_ZONE:
        raise InputError(f"{message.hex()} is no status message of version {MESSAGE_VERSION}.")
    if answers and answer >= len(answers):
        raise InputError(f"{message.hex()} is from another model: this one has no answer {answer}.")
    return {
        "state": State(state).name.lower(),
        "alarm": bool(first & 15),
        "alarms": alarm_names(first & 15),
        "answer": answers[answer] if answers else answer,
        "zone": None if zone == _NO_ZONE else ZONES[zone],
        "baseline_learned": bool(second & 1),
        "rpm": None if rpm == 0xFFFF else rpm,
        "velocity_rms_mm_s": None if velocity == 0xFFFF else velocity / 100,
        "acceleration_rms_g": None if rms == 0xFFFF else rms / 1000,
        "kurtosis": None if kurtosis == 0xFF else kurtosis / 5,
        "overruns": overruns,
    }


def alarm_names(alarms: int) -> list[str]:
    return [name.lower() for name, alarm in Alarm.__members__.items() if alarms & alarm]
