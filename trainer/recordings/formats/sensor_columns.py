"""Whether a column says which sensor each row is from, judged by its name and its first values."""

import re
from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from ballpass.trainer.recordings.formats.seams import error_of, jumps_at
from ballpass.trainer.recordings.formats.table import Block, Column, Series
from ballpass.trainer.recordings.names import squashed, tidy

MOST_SENSORS = 64
SHORTEST_BLOCK = 32  # rows
JOINED = "all rows/"  # the prefix of the whole table, where its rows may be from one sensor after all
HEADINGS = "comments"  # the title of the column that comments between the rows amount to
_ORDER = 8  # of the samples that predict the next
_SENSOR = re.compile(
    r"(?:sensor|device|dev|node|imu|board|chip|source|channel|axis|mac|i2c|addr|address|serial"
    r"|slave|probe|peripheral|module)+"
    r"(?:id|no|nr|num|number|name|type|index|idx|location|position)?"
)
_PLACE = re.compile(r"id|name|tag|type|location|position|side")
_NO_SENSOR = re.compile(
    r"label|class|target|fault|stat|event|remark|comment|note|flag|quality|activity|date"
    r"|seq|count|index|idx|sample|packet|pkt|frame|tach|trig|pulse"
)
_CAPTURE = re.compile(r"run|trial|test|capture|record|segment|window|burst|session|file|rpm|speed|load|cond")
_OWN_CAPTURE = re.compile(r"(?:run|trial|take|capture|recording|session|file)(?:id|no|nr|num|number|name)?")
_STATE = re.compile(r"\b(?:on|off|ok|true|false|idle|run(?:ning)?|stop(?:ped)?|normal|healthy|good|bad)\b")
_SLOW_READING = re.compile(r"temp|batt|humid|press|rssi|mode|phase|step|gain|range")
_IDENTIFIER = re.compile(r"[A-Za-z_ ]+-?\d{1,3}:?|.+:|[xyzXYZ]|0x\w+|(?:\w\w:){5}\w\w")


def rows_of_sensors(keys: list[Series], *, is_sure: bool = True) -> dict[str, Block]:
    """Each sensor's prefix, and which rows are its own. Empty unless the `keys` name several."""
    names, codes = [""], np.zeros(1, dtype=np.intp)
    for key in keys:
        seen: dict[str | float, int] = defaultdict(count().__next__)
        parts = [np.fromiter(map(seen.__getitem__, block.tolist()), np.int32) for block in key.blocks()]
        if 1 < len(seen) <= MOST_SENSORS:
            cells = (tidy(cell).strip(":") if isinstance(cell, str) else f"{cell:.0f}" for cell in seen)
            own = [f"{key.column.name or 'sensor'} {cell}" if cell.isdecimal() else cell for cell in cells]
            pairs, codes = np.unique(codes * len(own) + np.concatenate(parts), return_inverse=True)
            names = [f"{names[pair // len(own)]} {own[pair % len(own)]}".strip() for pair in pairs]
    folded = np.array([name.casefold() for name in names])
    # A name may be spelt in another case now and then.
    usual = {folded[code]: names[code] for code in np.argsort(np.bincount(codes), kind="stable")}
    sensors = {f"{usual[key]}/": (folded == key)[codes] for key in dict.fromkeys(folded)}
    return (
        {} if len(usual) < 2 else sensors if is_sure else sensors | {JOINED: np.ones(len(codes), dtype=bool)}
    )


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
    if (
        not others
        or not _take_turns(head)
        or _NO_SENSOR.search(name)
        or any(len(other) != len(head) for other in others)
    ):
        return False
    ratio = _nearness(head, others)
    in_order = np.mean(head[len(counts) :] == head[: -len(counts)]) > 0.8
    return ratio < (1.3 if in_order and len(counts) <= 8 else 0.25)


def may_number_any_order(column: Column, others: list[Block]) -> bool:
    """Like sensors whose rows come in any order have about equal shares, as a flag's values do not."""
    head = np.asarray(column.head)
    entries, counts = np.unique(head, return_counts=True)
    # Any other numbers must change too often for a switch or a slow reading.
    are_addresses = len(entries) <= 8 and not np.any(entries % 1) and np.mean(head[1:] != head[:-1]) > 0.4
    if not (are_addresses or are_numbered(entries.tolist())) or counts.max() > 1.5 * counts.min():
        return False
    is_finer = all(len(other) == len(head) and len(set(other)) > 4 * len(entries) for other in others)
    is_likely = bool(others) and is_finer and _may_name_sensors(column) and _take_turns(head)
    return is_likely and _nearness(head, others) < 1.3


def parts_a_signal(column: Column, others: list[Block]) -> bool:
    """Whether the rows of its commonest entry follow from each other, and not from the rows between them."""
    head = np.asarray(column.head)
    entries, counts = np.unique(head, return_counts=True)
    if not (1 < len(entries) <= 8 and counts.max() > 16 * _ORDER and _may_name_sensors(column)):
        return False
    if head.dtype.kind == "f" and np.any(entries % 1):
        return False
    own = np.flatnonzero(head == entries[counts.argmax()])
    returns = np.flatnonzero(np.diff(own) > 1) + 1
    pasts = np.lib.stride_tricks.sliding_window_view(own, _ORDER + 1)
    pasts = pasts[(pasts[:, 0] > 4 * _ORDER) & (pasts[:, -1] - pasts[:, 0] > _ORDER)]
    above = pasts[:, -1:] + np.arange(-4 * _ORDER, 1)  # more, since its own reach further back

    def is_parted(signal: Block) -> bool:
        low, high = np.quantile(signal[own], [0.25, 0.75])
        if np.mean((np.delete(signal, own) - low) * (high - np.delete(signal, own)) > 0) < 0.1:
            return False  # it may be a flag that the signal itself sets
        if len(pasts) > 16 * _ORDER and error_of(signal[above]) > error_of(signal[pasts]) * (
            1.03 + 30 / len(pasts)
        ):
            return True
        return len(returns) >= 8 and jumps_at(signal, own[returns]) > 0 > jumps_at(signal[own], returns)

    whole = (other for other in others if len(other) == len(head) and np.isfinite(other).all())
    return any(len(set(other)) > 4 * len(entries) and is_parted(other) for other in whole)


def are_numbered(entries: list[Any]) -> bool:
    """From 1, or from 0 if they are more than a switch has."""
    orders = (list(range(first, first + len(entries))) for first in (0, 1))
    return 1 < len(entries) <= 8 and sorted(entries) != [0, 1] and sorted(entries) in orders


def _nearness(head: Block, others: list[Block]) -> float:
    """How far a sample is from its own sensor's last one, as a share of its distance from the row above."""
    order = np.argsort(head, kind="stable")
    after_another = (np.diff(head[order]) == 0) & (np.diff(order) > 1)
    rows, own = order[1:][after_another], order[:-1][after_another]
    distances = [[np.mean(np.square(other[rows] - other[to])) for to in (own, rows - 1)] for other in others]
    return float(min((to_own / to_above for to_own, to_above in distances if to_above), default=np.inf))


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


def names_things(cells: list[object]) -> bool:
    """Whether they are numbered in order, or are text and not words for a state."""
    return are_numbered(cells) or all(
        isinstance(cell, str) and cell and not _STATE.search(cell.casefold()) for cell in cells
    )


def may_name_blocks(column: Column) -> bool:
    head = np.asarray(column.head)
    return _may_name_sensors(column) and 16 * int(np.count_nonzero(head[1:] != head[:-1])) < len(head)


def _may_name_sensors(column: Column) -> bool:
    name = squashed(column.name)
    return not (column.unit or any(kind.search(name) for kind in (_NO_SENSOR, _CAPTURE, _SLOW_READING)))
