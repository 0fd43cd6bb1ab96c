"""Telling channels from the time, index and other columns beside them."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ballpass.trainer.recordings.failures import not_a_time_signal
from ballpass.trainer.recordings.formats.table import Block, Column
from ballpass.trainer.recordings.names import squashed, words
from ballpass.trainer.recordings.rates import TIME_SCALES, RateClaim, named_rate
from ballpass.trainer.recordings.units import Unit, known_unit

_TIME_NAMES = {"time", "times", "timestamp", "timestamps", "datetime", "date", "xvalue", "elapsed", "epoch"}
_TIME_NAMES |= {"zeit", "temps", "tiempo", "tempo", "tijd", "时间", "時間", "время"}
TIME_WORDS = _TIME_NAMES | {"t", "ts", "tick", "ticks", "clock", "uptime"}
_INDEX_NAMES = {"index", "idx", "row", "rownumber", "id", "no", "nr", "seq", "sequence", "unnamed0"}
_INDEX_NAMES |= {"sampleindex", "samplenumber", "sampleno", "samplenr", "sampleid", "counter"}
_INDEX_WORDS = _INDEX_NAMES | {"sample", "samples", "n", "i", "k", "count", "frame", "packet"}
_LABEL_NAMES = {"label", "class", "target", "fault"}
_INTERVAL_WORDS = {"delta", "interval", "diff", "period", "step"}
INTERVAL, SAMPLE_RATE = "interval", "sample rate"  # reasons in `Roles.ignored`
DAY, FIRST_UNIX_TIME = 86400, 1.3e9
# In seconds, a shorter step would be over 2 MHz. An oscilloscope's times may be, but they start near zero.
_LONGEST_STEP_IN_DAYS, _EARLIEST_DAY = 5e-7, 0.1


@dataclass
class Roles:
    channels: list[int] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    counters: list[int] = field(default_factory=list)
    rates: list[RateClaim] = field(default_factory=list)
    ignored: dict[int, str] = field(default_factory=dict)

    def clock_of(self, channel: int) -> int | None:
        """The nearest time column on the channel's left, else the first, else a running index."""
        on_left = [place for place in self.times if place < channel]
        return next(iter(on_left[-1:] + self.times + self.counters), None)


def assign_roles(columns: list[Column]) -> Roles:
    roles = Roles()
    ramps: dict[int, Block] = {}
    for place, column in enumerate(columns):
        if column.head is None:
            roles.channels.append(place)
        elif not _place_by_name(roles, place, column, column.head):
            roles.channels.append(place)
            if (_is_ramp(column.head) or is_counter(column.head)) and _could_be_an_axis(column):
                ramps[place] = column.head
    # A column that only climbs is no vibration, unless there is nothing else and it is no unnamed index.
    if len(ramps) == len(roles.channels):
        ramps = {
            place: head
            for place, head in ramps.items()
            if len(columns) > 1
            and not columns[place].name
            and (place == 0 or (roles.times and _counts_up(head)))
        }
    for place, head in ramps.items():
        if _is_frequency(columns[place]):
            raise not_a_time_signal(f"a spectrum (column {columns[place].name!r} is its frequency)")
        roles.channels.remove(place)
        if not _is_ramp(head) and not (_counts_up(head) and head.max() == 255):
            roles.ignored[place] = "index"  # it may overflow or start again, so it shows no gaps
        elif _counts_up(head):
            roles.counters.append(place)
        elif roles.times:
            roles.ignored[place] = "it only rises"
        else:
            roles.times.append(place)
    roles.ignored |= dict.fromkeys(roles.times, "time") | dict.fromkeys(roles.counters, "index")
    # A date, or the time at which the file began, is no clock beside one that runs.
    roles.times = [at for at in roles.times if np.diff(np.asarray(columns[at].head)).any()] or roles.times
    # A sensor's own clock is better than the times of arrival beside it.
    for left, right in pairwise(list(roles.times)):
        if (
            right == left + 1
            and time_unit(columns[left])
            and is_even(columns[left]) > is_even(columns[right])
        ):
            roles.times.remove(right)
    return roles


def names_a_clock(column: Column) -> bool:
    """Or an index. A lone T may be a temperature."""
    is_time = set(words(column.name)) & (TIME_WORDS - {"t"}) or time_unit(column)
    return bool(is_time) or squashed(column.name) in _INDEX_WORDS


def is_even(column: Column) -> bool:
    jumps = np.diff(np.asarray(column.head))
    return len(jumps) > 8 and bool(np.mean(np.abs(jumps - jumps.mean()) < jumps.mean() / 2) > 0.9)


def _is_frequency(column: Column) -> bool:
    return column.unit.base == "Hz" if column.unit else words(column.name)[0] in ("frequency", "freq", "f")


def _could_be_an_axis(column: Column) -> bool:
    return column.unit is None or known_unit(column.unit.name) is None or _is_frequency(column)


def _place_by_name(roles: Roles, place: int, column: Column, head: Block) -> bool:
    key, parts, unit = squashed(column.name), set(words(column.name)), time_unit(column)
    signs, origin = np.sign(np.diff(head)), f"column {column.name!r}"
    rises = signs.sum() > 0 and np.mean(signs >= 0) >= 0.9
    if _holds_intervals(column, head):
        roles.ignored[place] = INTERVAL
    elif key in _TIME_NAMES or (unit and parts & TIME_WORDS) or (rises and (unit or parts & TIME_WORDS)):
        roles.times.append(place)
    elif key in _INDEX_WORDS and _counts_up(head):
        roles.counters.append(place)
    elif key in _INDEX_NAMES:
        roles.ignored[place] = "index"
    elif key in _LABEL_NAMES and np.all(head == np.round(head)):
        roles.ignored[place] = "class"
    elif len(set(head)) == 1 and (rate := named_rate(column.name, head[0], origin, unit=column.unit)):
        roles.rates.append(rate)
        roles.ignored[place] = SAMPLE_RATE
    else:
        return False
    return True


def _holds_intervals(column: Column, head: Block) -> bool:
    """A "delta" that only rises is the time since the start, and a bare "period" may be a shaft's."""
    parts = set(words(column.name))
    is_time = parts & {*TIME_WORDS, "sample", "sampling"} or (time_unit(column) and "period" not in parts)
    is_named = parts & {"dt", "deltat", "timedelta"} or (is_time and parts & _INTERVAL_WORDS)
    return bool(is_named and len(head) > 2 and head.min() >= 0 and head[1:].any() and not _is_ramp(head))


def time_unit(column: Column) -> Unit | None:
    units = [column.unit] if column.unit else map(known_unit, words(column.name))
    return next((unit for unit in units if unit and unit.base == "s"), None)


def seconds_in(column: Column, start: float, step: float) -> float | None:
    """The seconds in one unit of a time column, as it names it or as a date that is kept as a number shows.

    Unix time between 2011 and 2049 shows its unit by its size. A board's uptime can be as large in
    microseconds, but its step would then be seconds long. Spreadsheets and MATLAB count days.
    """
    if unit := time_unit(column):
        return unit.factor
    for scale in TIME_SCALES:
        if FIRST_UNIX_TIME <= start * scale < 2.5e9 and step * scale < 0.5:
            return scale
    return DAY if start >= _EARLIEST_DAY and step < _LONGEST_STEP_IN_DAYS else None


def likely_seconds(column: Column) -> float | None:
    head = np.asarray(column.head)[:64]
    # Any step will do for Unix time, since a pause or a coarse tick may lie among these few.
    step = min(0.1, np.ptp(head) / len(head)) if len(head) > 1 else 0.1
    return seconds_in(column, head.max(initial=0), step)


def goes_up_and_down(values: list[float], count: int) -> bool:
    """As a signal does: each way in over a fifth of `count` steps."""
    steps = np.diff(values)
    return bool(5 * min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > count)


def _counts_up(head: Block) -> bool:
    jumps = np.diff(head)
    return bool(len(jumps) and np.all(head == np.round(head)) and np.mean(jumps == 1) >= 0.75)


def is_counter(head: Block) -> bool:
    """Of rows or of packets. If it starts again, it does so from the bottom."""
    values = head[np.diff(head, prepend=np.nan) != 0]
    return len(set(values)) > 8 and _counts_up(values) and bool(np.all(values[1:][np.diff(values) < 0] < 4))


def _is_ramp(head: Block) -> bool:
    jumps = np.diff(head)
    if len(jumps) < 2 or np.sign(jumps).sum() <= 0:
        return False
    if len(jumps) < 16:
        return bool(np.allclose(jumps, jumps[0], rtol=0.02, atol=0))
    # A drifting or stuck channel seldom falls either, but it does not rise all along.
    climbs = np.diff(head[:: max(1, len(head) // 16)]) > 0
    return bool(np.mean(jumps >= 0) >= 0.98 and np.mean(climbs) >= 0.85)
