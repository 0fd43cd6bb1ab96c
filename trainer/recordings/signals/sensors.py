"""Parting a table whose rows come from several sensors, which one column tells apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.table import Block, Column, Series, Table
from ballpass.trainer.recordings.names import squashed, tidy

_MOST_SENSORS = 64
_SENSOR = re.compile(
    r"(?:sensor|device|dev|node|imu|board|chip|source|channel|axis|mac|i2c|addr|address)+"
    r"(?:id|no|nr|num|number|name|type|index|idx)?"
)
_PLACE = re.compile(r"id|name|tag|type|location|position|side")
_NO_SENSOR = re.compile(
    r"label|class|target|fault|stat|event|remark|comment|note|flag|quality|activity|date"
    r"|seq|count|index|idx|sample|packet|pkt|frame|tach|trig|pulse"
)
_IDENTIFIER = re.compile(r"[A-Za-z_ ]+-?\d{1,3}:?|.+:|0x\w+|(?:\w\w:){5}\w\w")


def by_sensor(table: Table, ignored: dict[str, str]) -> list[Table]:
    """One table for each sensor. The columns that name them are added to `ignored`."""
    heads = [column.head for column in table.columns if column.head is not None]
    if not heads or len(heads) < len(table.columns):
        return [table]
    texts = {title: tag for title, tag in table.texts.items() if _text_names_sensors(tag.column)}
    numbers = {
        place: Series(column, partial(_blocks, table, place))
        for place, column in enumerate(table.columns)
        if _numbers_name_sensors(column.name, heads[place], heads[:place] + heads[place + 1 :])
    }
    names, codes = _coded([*texts.values(), *numbers.values()])
    if len(names) < 2:
        return [table]
    titles = [*texts, *(table.columns[place].name or f"column {place + 1}" for place in numbers)]
    ignored |= dict.fromkeys(titles, "sensor")
    kept = [place for place in range(len(heads)) if place not in numbers]
    # The first rows may hold no other sensor, so the first one's show what each column is.
    columns = [replace(table.columns[at], head=heads[at][codes[: len(heads[at])] == 0]) for at in kept]
    for number, place in enumerate(assign_roles(columns).channels, 1):
        columns[place] = replace(columns[place], name=columns[place].name or f"ch{number}")
    return [
        Table(
            [replace(column, prefix=f"{column.prefix}{name}/") for column in columns],
            partial(_scan, table, kept, codes == code),
        )
        for code, name in enumerate(names)
    ]


def _text_names_sensors(column: Column) -> bool:
    name, head = squashed(column.name), np.asarray(column.head)
    if _SENSOR.fullmatch(name):
        return True
    if _NO_SENSOR.search(name) or not all(head):
        return False
    is_likely = _PLACE.fullmatch(name) or (not name and all(map(_IDENTIFIER.fullmatch, head)))
    return bool(is_likely) or _take_turns(head)


def _numbers_name_sensors(name: str, head: Block, others: list[Block]) -> bool:
    """A coarse channel has few values too, and so has a counter within a packet."""
    if not others or not len(head) or head.min() < 0 or np.any(head % 1):
        return False
    counts, name = np.unique(head, return_counts=True)[1], squashed(name)
    if len(counts) > _MOST_SENSORS or 20 * counts.min() < counts.max():
        return False
    if _SENSOR.fullmatch(name):
        return True
    if not _take_turns(head) or _NO_SENSOR.search(name) or any(len(other) != len(head) for other in others):
        return False
    # A sample is nearer to its own sensor's last one than to the row above it.
    order = np.argsort(head, kind="stable")
    after_another = (np.diff(head[order]) == 0) & (np.diff(order) > 1)
    rows, own = order[1:][after_another], order[:-1][after_another]
    distances = [[np.mean(np.square(other[rows] - other[to])) for to in (own, rows - 1)] for other in others]
    ratio = min((to_own / to_above for to_own, to_above in distances if to_above), default=np.inf)
    in_order = np.mean(head[len(counts) :] == head[: -len(counts)]) > 0.8
    return bool(ratio < (1.3 if in_order and len(counts) <= 8 else 0.25))


def _take_turns(head: Block) -> bool:
    """Row by row, or in bursts that return steadily."""
    starts = np.flatnonzero(head[1:] != head[:-1]) + 1
    if len(starts) <= 4 * len(set(head)):
        return False
    returns = np.diff(starts[head[starts] == head[starts[0]]])
    return len(starts) > 0.4 * len(head) or bool(len(returns) > 2 and returns.std() < returns.mean() / 2)


def _coded(keys: list[Series]) -> tuple[list[str], Block]:
    """The sensors, and each row's number among them."""
    names, codes = [""], np.zeros(1, dtype=np.intp)
    for key in keys:
        seen: dict[str | float, int] = {}
        parts = [
            np.fromiter((seen.setdefault(cell, len(seen)) for cell in block.tolist()), np.int32)
            for block in key.blocks()
        ]
        if 1 < len(seen) <= _MOST_SENSORS:
            own = [
                tidy(cell).strip(":")
                if isinstance(cell, str)
                else f"{key.column.name or 'sensor'} {cell:.0f}"
                for cell in seen
            ]
            pairs, codes = np.unique(codes * len(own) + np.concatenate(parts), return_inverse=True)
            names = [f"{names[pair // len(own)]} {own[pair % len(own)]}".strip() for pair in pairs]
    return names, codes


def _blocks(table: Table, place: int) -> Iterator[Block]:
    return (block for _, block in table.scan([place]))


def _scan(table: Table, kept: list[int], own: Block, places: Sequence[int]) -> Iterator[tuple[int, Block]]:
    done: Counter[int] = Counter()
    for place, block in table.scan([kept[place] for place in places]):
        yield kept.index(place), block[own[done[place] :][: len(block)]]
        done[place] += len(block)
