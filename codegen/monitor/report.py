"""What the monitor says about each window."""

from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.monitor.integers import NONE


class State(IntEnum):
    """Only a running machine's diagnoses count towards an alarm, or clear one."""

    RUNNING = 0
    STOPPED = 1
    STARTING = 2
    SPEED_CHANGING = 3
    SPEED_OUT_OF_RANGE = 4
    SENSOR_FAULT = 5
    OVERRUN = 6


class Alarm(IntFlag):
    BEARING = 1  # the model's answer is not healthy
    LEVEL = 2  # vibration is well above the baseline
    ZONE = 4
    SENSOR = 8


@dataclass
class Report:
    """`<name>_monitor_report`, member for member. NONE stands for a value that is not known."""

    samples: int  # taken since the start
    number: int
    overruns: int
    state: int
    answer: int
    alarms: int = 0
    cause: int = NONE  # the answer behind the bearing alarm
    zone: int = NONE
    centi_rpm: int = NONE
    milli_hz: int = NONE  # the measured sample rate
    velocity_um_s: int = NONE
    shaft_1x_um_s: int = NONE
    shaft_2x_um_s: int = NONE
    rms_micro_g: int = NONE
    peak_micro_g: int = NONE
    centi_crest: int = NONE
    centi_kurtosis: int = NONE
    baseline_velocity_um_s: int = NONE
    baseline_rms_micro_g: int = NONE
    scores: tuple[int, ...] = ()
    lines: tuple[int, ...] = ()  # each line's fields in turn, with its frequency corrected for the clock

    @classmethod
    def from_words(cls, words: tuple[int, ...], classes: int) -> "Report":
        """From the unsigned words of the C structure, in order."""
        low, high, *rest = words
        signed = tuple(word - (word >> 31 << 32) for word in rest[len(WORDS) :])
        named = dict(zip(WORDS, rest, strict=False))
        return cls(low | high << 32, **named, scores=signed[:classes], lines=signed[classes:])


@dataclass(frozen=True, eq=False)
class Waveform:
    """The sensor's own counts, with no gap."""

    samples: NDArray[np.int16]
    slowest: int  # in hundredths of an rpm, or NONE
    fastest: int
    milli_hz: int  # the measured rate, or NONE


WORDS = tuple(field.name for field in fields(Report))[1:-2]
