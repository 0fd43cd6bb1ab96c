"""Whether a column says which sensor each row is from, judged by its name and its first values."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from ballpass.trainer.recordings.formats.comments import names_axis
from ballpass.trainer.recordings.formats.table import Block, Column, Series
from ballpass.trainer.recordings.names import squashed, tidy
from ballpass.trainer.recordings.units import known_unit

Entries = tuple[list[Any], Block]  # a column's different values, and each row's code: its place among them

MOST_SENSORS = 64
SHORTEST_BLOCK = 32  # rows
ALL_ROWS = "all rows"  # the name of the whole table, where its rows may be from one sensor after all
JOINED = f"{ALL_ROWS}/"  # the prefix of its channels
HEADINGS = "comments"  # the title of the column that comments between the rows amount to
_SENSOR = re.compile(
    r"(?:sensor|device|dev|node|imu|board|chip|source|channel|axis|mac|i2c|addr|address|serial"
    r"|slave|probe|peripheral|module)+"
    r"(?:id|no|nr|num|number|name|type|index|idx|location|position)?"
)
_PLACE = re.compile(r"id|name|tag|type|location|position|side")
_NO_SENSOR = re.compile(
    r"label|class|target|fault|stat(?!ion|or)|event|remark|comment|note|flag|quality|activity|date"
    r"|seq|count|index|idx|sample|packet|pkt|frame|tach|trig|pulse"
)
_OWN_CAPTURE = re.compile(r"(?:run|trial|take|capture|recording|session|file)(?:id|no|nr|num|number|name)?")
_STATE = re.compile(r"\b(?:on|off|ok|true|false|idle|run(?:ning)?|stop(?:ped)?|normal|healthy|good|bad)\b")
_OTHER = re.compile(
    f"{_NO_SENSOR.pattern}|run|trial|test(?!point)|capture|record|segment|window|burst|session|file|rpm"
    "|speed|load|cond|temp|bat|humid|press|rssi|mode(?!l)|phase|step|gain|range|btn|button|switch|mark|gate"
    "|alarm|armed|valid|err|sync|rev|turn|accuracy"
)
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+$")
_IDENTIFIER = re.compile(r"[A-Za-z_ ]+-?\d{1,3}:?|.+:|[xyzXYZ]|0x\w+|(?:\w\w:){5}\w\w")


def rows_of_sensors(keys: list[Series]) -> dict[str, Block]:
    """Each sensor's prefix, and which rows are its own. Empty unless the `keys` name several."""
    return rows_by_entry((key.column, entries_of((0, block) for block in key.blocks())[0]) for key in keys)


def rows_by_entry(keys: Iterable[tuple[Column, Entries]]) -> dict[str, Block]:
    """As `rows_of_sensors`, for columns that have been read."""
    names, codes = [""], np.zeros(1, dtype=np.intp)
    for column, (entries, own_codes) in keys:
        if len(entries) > 1:
            cells = (tidy(cell).strip(":") if isinstance(cell, str) else f"{cell:.15g}" for cell in entries)
            title = column.name or "sensor"
            own = [f"{title} {cell}" if re.fullmatch(r"-?\d+(?:\.\d+)?", cell) else cell for cell in cells]
            pairs, codes = np.unique(codes * len(own) + own_codes, return_inverse=True)
            names = [f"{names[pair // len(own)]} {own[pair % len(own)]}".strip() for pair in pairs]
    folded = np.array([name.casefold() for name in names])
    # A name may be spelt in another case now and then.
    usual = {folded[code]: names[code] for code in np.argsort(np.bincount(codes), kind="stable")}
    return {f"{usual[key]}/": (folded == key)[codes] for key in dict.fromkeys(folded) if len(usual) > 1}


def entries_of(scan: Iterable[tuple[Any, Block]]) -> dict[Any, Entries]:
    """Of each column in the `scan`. They are empty if there are too many for sensors."""
    seen: dict[Any, dict[str | float, int]] = defaultdict(lambda: defaultdict(count().__next__))
    parts = defaultdict(list)
    for key, block in scan:
        if len(block) and len(seen[key]) <= MOST_SENSORS:
            starts = np.flatnonzero(np.append(True, block[1:] != block[:-1]))
            codes = np.fromiter(map(seen[key].__getitem__, block[starts].tolist()), np.int32)
            parts[key].append(np.repeat(codes.astype(np.uint8), np.diff(starts, append=len(block))))
    found = {
        key: (list(seen[key]), np.concatenate(parts[key])) for key in parts if len(seen[key]) <= MOST_SENSORS
    }
    return defaultdict(lambda: ([], np.empty(0, np.uint8)), found)


def is_sensor_name(name: str) -> bool:
    return bool(_SENSOR.fullmatch(squashed(name)))


def is_capture_name(name: str) -> bool:
    return bool(_OWN_CAPTURE.fullmatch(squashed(name)))


def text_names_sensors(column: Column) -> bool:
    name, head = squashed(column.name), np.asarray(column.head)
    if _SENSOR.fullmatch(name):
        return True
    if _NO_SENSOR.search(name) or not all(head):
        # No class or state changes on every row.
        return all(head) and in_strict_turns(head)
    is_likely = _PLACE.fullmatch(name) or (not name and all(map(_IDENTIFIER.fullmatch, head)))
    return bool(is_likely) or _take_turns(head)


def numbers_name_sensors(name: str, head: Block, others: list[Block]) -> bool:
    """A coarse channel has few values too, and so has a counter within a packet."""
    if not len(head) or head.min() < 0 or np.any(head % 1):
        return False
    counts, name = np.unique(head, return_counts=True)[1], squashed(name)
    in_blocks = np.count_nonzero(np.diff(head)) < len(counts)
    if _SENSOR.fullmatch(name) and (len(counts) <= 3 or in_blocks):
        return True
    if len(counts) > MOST_SENSORS or 20 * counts.min() < counts.max():
        return False
    if _SENSOR.fullmatch(name):
        return True
    if _NO_SENSOR.search(name) or not _take_turns(head) or any(len(other) != len(head) for other in others):
        return False
    # Whether a sample is far nearer to its own sensor's last one than to the row above.
    order = np.argsort(head, kind="stable")
    after_another = (np.diff(head[order]) == 0) & (np.diff(order) > 1)
    rows, own = order[1:][after_another], order[:-1][after_another]
    signals = (other for other in others if len(set(other)) > 2)  # a second flag may repeat the first
    distances = ([np.mean(np.square(one[rows] - one[to])) for to in (own, rows - 1)] for one in signals)
    return any(4 * to_own < to_above for to_own, to_above in distances)


def in_strict_turns(head: Block) -> bool:
    turn = len(set(head))
    return 1 < turn <= min(8, len(head) / 4) and bool(np.all(head[turn:] == head[:-turn]))


def _take_turns(head: Block) -> bool:
    """Row by row, or in bursts that return steadily."""
    starts = np.flatnonzero(head[1:] != head[:-1]) + 1
    if len(starts) <= 4 * len(set(head)):
        return False
    returns = np.diff(starts[head[starts] == head[starts[0]]])
    return len(starts) > 0.4 * len(head) or bool(len(returns) > 2 and returns.std() < returns.mean() / 2)


def may_name_sensors(column: Column) -> bool:
    """Whether neither its name nor its first values rule that out."""
    name, head = squashed(column.name), np.asarray(column.head)
    if column.unit or not len(head) or names_axis(column.name) or _OTHER.search(name):
        return False
    if head.dtype.kind != "f":
        is_unit = "unit" in name and any(map(known_unit, set(head)))
        return len(set(head)) <= MOST_SENSORS and not (is_unit or _DATE.match(head[0]))
    entries, counts = np.unique(head, return_counts=True)
    if entries[0] < 0 or np.any(entries % 1):
        return in_strict_turns(head)  # such as heights
    if 16 * np.count_nonzero(np.diff(head)) < len(head):
        return len(entries) <= MOST_SENSORS
    # A coarse channel takes neighbouring values, and seldom its extremes.
    is_peaked = entries[0] > 1 and 2 * counts[[0, -1]].max() < counts.max()
    is_peaked |= len(entries) > 3 and 8 * counts.min() < counts.max()
    is_coarse = is_peaked and np.median(np.diff(entries)) == 1
    return len(entries) <= 8 and not is_coarse


def names_things(entries: list[Any]) -> bool:
    """Whether they are names or addresses, and not a switch's states or a reading that moves by ones."""
    if isinstance(entries[0], str):
        return all(entry and not _STATE.search(entry.casefold()) for entry in entries)
    low, high, count = min(entries), max(entries), len(entries)
    return count <= 8 and (low, count) != (0, 2) and (high - low >= count or low <= 1)
