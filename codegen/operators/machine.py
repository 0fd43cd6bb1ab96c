"""What the physics detector is told about a machine at run time, and what it finds out.

The graph reads the settings as one row of 32-bit words. `<name>_machine` in C has the same fields.
"""

from dataclasses import astuple, dataclass, fields
from enum import IntEnum

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.operators.base import Integers, Tensor

PARTS = ("outer", "inner", "ball")
MAX_BEARINGS = 4
MAX_KNOWN_ORDERS = 4
BANDS = 5  # the whitened whole, then the octaves from the highest down
SOURCES = MAX_BEARINGS * len(PARTS) + 1  # each part of each bearing, then impacts that fit no part
LOWEST_ORDER, HIGHEST_ORDER = 10, 200_000  # in thousandths
HIGHEST_COUNT_STEP = 250
MAINS_HZ = (50, 60)


@dataclass(frozen=True)
class Bearing:
    """Orders are in thousandths."""

    outer: int
    inner: int
    ball: int  # twice the spin
    cage: int
    # Where the number of rolling elements is an estimate, 1000 divided by it: one more and one fewer are then
    # tried too. It is 0 where the orders are known.
    count_step: int = 0


BEARING_FIELDS = tuple(field.name for field in fields(Bearing))


class Word(IntEnum):
    """Where each setting starts in the row."""

    CENTI_RPM_MIN = 0
    CENTI_RPM_MAX = 1
    # The highest speed as it was known when the window began. A speed that is measured during the window
    # replaces only the two above.
    CENTI_RPM_AT_START = 2
    BEARING_COUNT = 3
    BEARINGS = 4
    MAINS_HZ = BEARINGS + MAX_BEARINGS * len(BEARING_FIELDS)
    KNOWN_ORDERS = MAINS_HZ + 1
    BASELINE = KNOWN_ORDERS + MAX_KNOWN_ORDERS


WORDS = Word.BASELINE + SOURCES * BANDS
# Any words at all may come in. The detector's first stage checks them, and passes on only safe ones.
MACHINE_WORDS = Tensor((WORDS,), 0, 2**32 - 1)


@dataclass(frozen=True)
class Machine:
    centi_rpm_min: int
    centi_rpm_max: int  # equal where the speed is known
    bearings: tuple[Bearing, ...] = ()
    mains_hz: int = 0  # 0 allows for both 50 and 60
    known_orders: tuple[int, ...] = ()  # of gear meshes, blades and other shafts, in thousandths
    # The depth of the machine's healthy lines, a byte for each source and band, as `Diagnoses.depths` gives
    # them. A 0 is not known.
    baseline: tuple[int, ...] = ()

    def words(self) -> Integers:
        if len(self.bearings) > MAX_BEARINGS or len(self.known_orders) > MAX_KNOWN_ORDERS:
            raise InputError(
                f"A machine has at most {MAX_BEARINGS} bearings and {MAX_KNOWN_ORDERS} known orders. "
                "Give those nearest to the sensor."
            )
        row = np.zeros(WORDS, np.uint32)
        for start, values in (
            (Word.CENTI_RPM_MIN, (self.centi_rpm_min, self.centi_rpm_max, self.centi_rpm_max)),
            (Word.BEARING_COUNT, (len(self.bearings),)),
            (Word.BEARINGS, [value for bearing in self.bearings for value in astuple(bearing)]),
            (Word.MAINS_HZ, (self.mains_hz,)),
            (Word.KNOWN_ORDERS, self.known_orders),
            (Word.BASELINE, self.baseline),
        ):
            row[start : start + len(values)] = values
        return row


def at_speeds(words: Integers, centi_rpm: Integers) -> Integers:
    """A row of settings for each measured speed."""
    rows = np.array(np.broadcast_to(words, (len(centi_rpm), WORDS)))
    rows[:, Word.CENTI_RPM_MIN] = rows[:, Word.CENTI_RPM_MAX] = centi_rpm
    return rows


class Speed(IntEnum):
    """Where the speed in a result came from."""

    NOT_FOUND = 0
    STATED = 1
    FOUND = 2  # from the vibration, within the range that was given
    CORRECTED = 3  # the shaft's own lines contradict the stated speed, and were used instead


class Cause(IntEnum):
    """Why the detector answered `unknown`."""

    NONE = 0
    STOPPED = 1  # there is no sign of a running machine
    DOUBTFUL_LINE = 2  # it may be mains hum, a beat of tones, a sound bearing's, or uneven knocks
    TOO_FAST = 3  # an inner race's fault would strike too fast for the sample rate


class Finding(IntEnum):
    """The columns of `Diagnoses.findings`, and the members that `<name>_result` gains."""

    CENTI_RPM = 0  # 0 if it was not found
    SPEED_SOURCE = 1  # a Speed
    BEARING = 2  # which one is blamed, from 0, or -1
    ALIKE_BEARING = 3  # another that fits as well, or -1
    IMPACT_MILLI_ORDER = 4  # of the strongest repeating impacts; 0 without any, or without a speed
    IMPACT_CENTI_HZ = 5  # 0 without any
    IMPACT_CENTI_COUNTS = 6  # their size, in hundredths of a sample's count
    BAND = 7  # in which they are clearest
    UNKNOWN_CAUSE = 8  # a Cause
