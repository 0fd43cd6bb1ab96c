"""Columns that state a fact of each row: the rate, the time since the last row, the unit, or the capture."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.roles import INTERVAL, SAMPLE_RATE, Roles, assign_roles, time_unit
from ballpass.trainer.recordings.formats.sensor_columns import SHORTEST_BLOCK, is_capture_name
from ballpass.trainer.recordings.formats.table import Block, Column, Table, rows_where
from ballpass.trainer.recordings.names import squashed
from ballpass.trainer.recordings.rates import RateClaim, step_claim
from ballpass.trainer.recordings.recording import rates_agree
from ballpass.trainer.recordings.units import known_unit


def with_intervals_summed(table: Table) -> Table:
    """They are then a clock, unless the table has one."""
    roles = assign_roles(table.columns)
    place = next((place for place, role in roles.ignored.items() if role == INTERVAL), None)
    if place is None or roles.times:
        return table
    columns, column = list(table.columns), table.columns[place]
    head, unit = np.asarray(column.head)[1:], time_unit(column)
    step = None if np.ptp(head) else _rounded_step(column, head[0] * (unit.factor if unit else 1))
    columns[place] = replace(
        column, name=f"time: sum of {column.name}", unit=unit, head=head.cumsum(), rounded_step=step
    )
    return replace(table, columns=columns, scan=partial(_summed, table, place))


def _rounded_step(column: Column, seconds: float) -> RateClaim | None:
    """For intervals that never change, whose sum is as rounded as each of them."""
    digits = re.sub(r"\D", "", column.written.casefold().partition("e")[0])
    # A binary number has lost its zeros, and is taken to have had the microseconds.
    claim = step_claim(seconds, f"column {column.name!r}", digits or re.sub("0{1,3}$", "", f"{seconds:.9f}"))
    return None if claim.hz else claim


def _summed(table: Table, summed: int, places: Sequence[int]) -> Iterator[tuple[int, Block]]:
    times = np.zeros(1)
    for place, block in table.scan(places):
        if place == summed and len(block):
            block = times = times[-1] + np.cumsum(block, dtype=float)
        yield place, block


def with_stated_units(table: Table) -> Table:
    """A column `unit` is for every channel that names none, and `x_unit` is for `x`."""
    columns = list(table.columns)
    for title, series in sorted(table.texts.items(), key=lambda text: -len(text[0])):
        owner, is_unit, rest = squashed(title).removesuffix("s").rpartition("unit")
        if not is_unit or rest:
            continue
        changes = rows_where(np.not_equal, series.blocks())[0]
        cells = (next(filter(len, series.blocks()))[0], *changes.values())
        units = list(dict.fromkeys(filter(None, map(known_unit, cells))))
        if len(units) > 1 and columns[0].on_request:
            return replace(table, columns=[])  # its rows are not from one sensor, then
        if len(units) > 1:
            raise InputError(
                f"column {title!r} changes from {units[0].name} to {units[1].name}. Split the file there."
            )
        for place in range(len(columns)) if owner else assign_roles(columns).channels:
            if units and not columns[place].unit and owner in ("", squashed(columns[place].name)):
                columns[place] = replace(columns[place], unit=units[0])
    return replace(table, columns=columns)


def check_one_rate(table: Table, roles: Roles) -> None:
    """A column that states the rate is judged by its first rows."""
    for place in (place for place, role in roles.ignored.items() if role == SAMPLE_RATE):
        for row, value in rows_where(np.not_equal, table.blocks(place))[0].items():
            if not rates_agree(value, np.asarray(table.columns[place].head)[0]):
                raise InputError(
                    f"column {table.columns[place].name!r} changes to {value:g} at sample {row + 1:,}. "
                    "Split the file where the rate changes."
                )


def capture_starts(table: Table) -> set[int]:
    """The rows at which a column such as `run` changes, unless it does so too often to mark captures."""
    numbers = (table.series(place) for place in range(len(table.columns)))
    starts: set[int] = set()
    for series in (*table.texts.values(), *numbers):
        if series.column.head is not None and is_capture_name(series.column.name):
            changes, length = rows_where(np.not_equal, series.blocks())
            starts.update(changes if len(changes) * SHORTEST_BLOCK < length else ())
    return starts
