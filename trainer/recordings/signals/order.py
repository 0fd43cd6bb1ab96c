"""A table that was stored newest first, as databases and dashboards export one."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ballpass.trainer.recordings.formats.roles import FIRST_UNIX_TIME, assign_roles, is_even, names_a_clock
from ballpass.trainer.recordings.formats.table import Block, Column, Series, Table, side_by_side, with_columns

log = logging.getLogger(__name__)

_FALLS_TO_A_RISE = 8


def oldest_first(table: Table) -> Table:
    """Each head is only turned round, and so holds its column's last values."""
    if any(column.head is None for column in table.columns) or not _is_newest_first(table):
        return table
    log.warning("The times or the index fall from row to row, so the table is read from its last row up.")
    seams = table.columns[0].seams
    length = sum(map(len, table.blocks(0))) if seams else 0
    seams = {length - row: seam for row, seam in seams.items()}
    table = with_columns(table, seams=seams)
    # An index that was added after sorting must go on rising.
    counters, series = assign_roles(table.columns).counters, map(table.series, range(len(table.columns)))
    turned = side_by_side([one if place in counters else _turned(one) for place, one in enumerate(series)])
    return replace(turned, texts={title: _turned(series) for title, series in table.texts.items()})


def _is_newest_first(table: Table) -> bool:
    roles = assign_roles(turned := [_with_head_turned(column) for column in table.columns])
    has_clock = assign_roles(table.columns).clock_of(0) is not None
    # A channel may drift down too, but not in even steps, nor from as high as Unix time.
    clocks = [
        table.series(place)
        for place in roles.times or roles.counters
        if names_a_clock(column := turned[place])
        or (not has_clock and (is_even(column) or np.min(np.asarray(column.head)) > FIRST_UNIX_TIME))
    ]
    return bool(clocks) and all(map(_falls, clocks))


def _falls(clock: Series) -> bool:
    """Far more often than it rises. The head is too short to tell, for a coarse clock or a slow wave."""
    if np.sign(np.diff(np.asarray(clock.column.head))).sum() > 0:
        return False
    jumps = np.diff(next(clock.blocks(), np.empty(0)))
    return bool(np.sum(jumps < 0) >= _FALLS_TO_A_RISE * np.sum(jumps > 0) + 2)


def _with_head_turned(column: Column) -> Column:
    return replace(column, head=np.asarray(column.head)[::-1])


def _turned(series: Series) -> Series:
    return Series(_with_head_turned(series.column), partial(_backwards, series))


def _backwards(series: Series) -> Iterator[Block]:
    return (block[::-1] for block in reversed(list(series.blocks())))
