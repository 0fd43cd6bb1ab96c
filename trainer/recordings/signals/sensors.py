"""Parting a table whose rows come from several sensors, which one column tells apart."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.formats.sensor_columns import (
    HEADINGS,
    MOST_SENSORS,
    SHORTEST_BLOCK,
    may_name_blocks,
    may_number_any_order,
    names_things,
    numbers_name_sensors,
    parts_a_signal,
    rows_of_sensors,
    text_names_sensors,
)
from ballpass.trainer.recordings.formats.table import Block, Series, Table, rows_where, side_by_side
from ballpass.trainer.recordings.signals.turns import SURE_TURNS, turns_between

log = logging.getLogger(__name__)

_JUDGED_ROWS = 512
_MOST_JUDGED = 6  # channels


def by_sensor(table: Table, ignored: dict[str, str]) -> list[Table]:
    """One table for each sensor, if there are several. The columns that name them are added to `ignored`."""
    heads = [column.head for column in table.columns if column.head is not None]
    if not heads or len(heads) < len(table.columns):
        return []
    texts = {
        title: tag
        for title, tag in table.texts.items()
        if (tag.column.name if title == HEADINGS else text_names_sensors(tag.column))
    }
    numbers = {
        place: table.series(place)
        for place, column in enumerate(table.columns)
        if len(heads) > 1
        and numbers_name_sensors(column.name, heads[place], heads[:place] + heads[place + 1 :])
    }
    if not (sensors := rows_of_sensors([*texts.values(), *numbers.values()], is_sure=HEADINGS not in texts)):
        texts, numbers, is_sure = _by_behaviour(table)
        sensors = rows_of_sensors([*texts.values(), *numbers.values()], is_sure=is_sure)
    if not sensors:
        return []
    titles = [*texts, *(table.columns[place].name or f"column {place + 1}" for place in numbers)]
    ignored |= dict.fromkeys(titles, "sensor")
    return list(_parts(table, [place for place in range(len(heads)) if place not in numbers], sensors))


def _parts(table: Table, places: list[int], sensors: dict[str, Block]) -> Iterator[Table]:
    """Each has the columns that it fills."""
    firsts = [np.flatnonzero(own)[:_JUDGED_ROWS] for own in sensors.values()]
    values = _values_at(table, places, np.concatenate(firsts))
    channels, ends = set(assign_roles(table.columns).channels), np.cumsum([0, *map(len, firsts)])
    for (prefix, own), (start, stop) in zip(sensors.items(), pairwise(ends), strict=True):
        heads = {place: values[place][start:stop] for place in places}
        kept = [place for place, head in heads.items() if 2 * np.isfinite(head).sum() > len(head)]
        # A multiplexer's sensor is not read while the others are.
        returns = np.flatnonzero(own[1:] > own[:-1]) + 1
        is_away = len(returns) * SHORTEST_BLOCK <= np.count_nonzero(own)
        seams = dict.fromkeys(returns.tolist() if is_away else (), Seam.POSSIBLE) | table.columns[0].seams
        rows = np.searchsorted(np.flatnonzero(own), list(seams)).tolist() if seams else []
        seams = dict(sorted(zip(rows, seams.values(), strict=True)))
        columns = [replace(table.columns[place], head=heads[place], seams=seams) for place in kept]
        for number, at in enumerate(assign_roles(columns).channels, 1):
            columns[at] = replace(columns[at], name=columns[at].name or f"ch{number}")
        columns = [replace(column, prefix=column.prefix + prefix) for column in columns]
        if set(kept) & channels:
            texts = {title: _own_rows(series, own) for title, series in table.texts.items()}
            yield Table(columns, partial(_scan, table, kept, own), texts)


def _by_behaviour(table: Table) -> tuple[dict[str, Series], dict[int, Series], bool]:
    """A column of text or numbers that parts the rows, and whether its parts surely are sensors."""
    roles = assign_roles(table.columns)
    heads = {at: np.asarray(table.columns[at].head) for at in roles.channels[:_MOST_JUDGED]}
    for place in roles.channels:
        column, others = table.columns[place], [head for at, head in heads.items() if at != place]
        if may_number_any_order(column, others) or parts_a_signal(column, others):
            return {}, {place: table.series(place)}, False
    for title, tag in table.texts.items():
        if title != HEADINGS and parts_a_signal(tag.column, [*heads.values()]):
            return {title: tag}, {}, False
    keys: dict[str | int, Series] = {
        title: tag for title, tag in table.texts.items() if title == HEADINGS or may_name_blocks(tag.column)
    }
    for place, column in enumerate(table.columns):
        if place not in roles.times and may_name_blocks(column) and not np.any(np.asarray(column.head) % 1):
            keys[place] = table.series(place)
    clock = roles.clock_of(len(table.columns))
    back = rows_where(_goes_back, table.blocks(clock))[0] if keys and clock is not None else {}
    channels = [place for place in roles.channels if place not in keys][:_MOST_JUDGED]
    for key, series in keys.items():
        if not back and series.column.ends_as_it_starts:
            continue
        changes, length = rows_where(np.not_equal, series.blocks())
        is_sure = changes.keys() <= back.keys() and 2 * len(changes) > len(back)
        blocks = _long_blocks({0: next(filter(len, series.blocks()))[0]} | changes, length)
        if key == HEADINGS:
            # Among unbroken times they may be remarks, so being text is no sign of sensors.
            if not roles.times or changes.keys() & back.keys():
                return {HEADINGS: series}, {}, False
            is_sure, blocks = (
                False,
                {start: -[*blocks.values()].index(entry) for start, entry in blocks.items()},
            )
        if is_sure or _are_unlike(table, roles.times[:1], channels, blocks, length):
            return ({key: series}, {}, is_sure) if isinstance(key, str) else ({}, {key: series}, is_sure)
        if key in roles.channels and channels and 1 < len(set(blocks.values())) <= 8:
            log.warning(
                "Column %r changes only %d time(s), and is read as a channel. If it tells sensors apart, "
                "name it `sensor`.",
                series.column.name or f"column {int(key) + 1}",
                len(blocks) - 1,
            )
    return {}, {}, False


def _long_blocks(entries: dict[int, Any], length: int) -> dict[int, Any]:
    """Their first rows and entries. A few stray rows, such as a misspelt one or a total, part nothing."""
    long = [start for start, stop in pairwise([*entries, length]) if stop - start >= SHORTEST_BLOCK]
    if len(entries) > len(long) + 4:
        return {}
    return {next(starts): entry for entry, starts in groupby(long, entries.get)}


def _are_unlike(
    table: Table, times: list[int], channels: list[int], blocks: dict[int, Any], length: int
) -> bool:
    """Whether the blocks show more than a state or a slow reading would, which also changes seldom."""
    if not (1 < len(blocks) <= MOST_SENSORS and channels):
        return False
    starts, entries = np.array(list(blocks)[1:]), list(blocks.values())
    lengths = np.diff([0, *starts, length])
    # The rows on either side of each start, and of other places to compare them with.
    span = min(256, lengths.min() // 4)
    others = np.linspace(span, length - span, 128, dtype=int)
    places = np.concatenate([starts, others[np.abs(others[:, None] - starts).min(axis=1) >= span]])
    rows = places[:, None] + np.arange(-span, span)
    near = _values_at(table, [*times, *channels], rows)
    steps = [_steps(near[place].reshape(-1, 2, span), len(starts)) for place in channels]
    level, spread = np.mean(np.any(steps, axis=0), axis=1) >= 0.5
    if len(set(entries)) < len(entries):
        # A state returns too, but it neither keeps time as a multiplexer does nor moves the zero.
        keeps_time = len(lengths) > 3 and np.ptp(lengths[1:-1]) <= 1
        return bool(level or (keeps_time and names_things([*set(entries)])))
    signs = int(np.ptp(lengths) <= 1) + names_things(entries) + max(2 * level, spread)
    for jumps in (np.diff(near[place]) for place in times):
        # Nobody moves a sensor between two samples, so unbroken times speak for one.
        signs += 2 if np.all(jumps[: len(starts), span - 1] > 4 * np.quantile(jumps, 0.98)) else -1
    return bool(signs > 0)


def _steps(sides: Block, count: int) -> Block:
    """Whether the level, and the spread, change far more at the first `count` places than at the others."""
    # Of neighbours' differences, since a slow wave would pass for a change of spread.
    spreads = np.abs(np.diff(sides)).mean(axis=2)
    changes = np.abs(np.diff([sides.mean(axis=2), np.log(spreads)]))[..., 0]
    usual = np.median(changes[:, count:], axis=1, keepdims=True)
    return (changes[:, :count] > 7 * usual) & (spreads[:count].min(axis=1) > 0)


def _values_at(table: Table, places: list[int], rows: Block) -> dict[int, Block]:
    """Each column's values in these `rows`, or NaN where it has ended."""
    values = {place: np.full(rows.shape, np.nan) for place in places}
    done: Counter[int] = Counter()
    for place, block in table.scan(places):
        within = (rows >= done[place]) & (rows < done[place] + len(block))
        values[place][within] = block[rows[within] - done[place]]
        done[place] += len(block)
        if min(done[place] for place in places) > rows.max():
            break
    return values


def _goes_back(times: Block, above: Block) -> Block:
    """But not as a time of day does at midnight."""
    return (times < above) & ~np.isin(turns_between(above, times), SURE_TURNS)


def _own_rows(series: Series, own: Block) -> Series:
    return Table([series.column], partial(_scan, side_by_side([series]), [0], own)).series(0)


def _scan(table: Table, kept: list[int], own: Block, places: Sequence[int]) -> Iterator[tuple[int, Block]]:
    done: Counter[int] = Counter()
    for place, block in table.scan([kept[place] for place in places]):
        yield kept.index(place), block[own[done[place] :][: len(block)]]
        done[place] += len(block)
