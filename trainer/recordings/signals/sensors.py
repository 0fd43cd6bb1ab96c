"""Parting a table whose rows come from several sensors, which one column tells apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.formats.sensor_columns import (
    HEADINGS,
    JOINED,
    SHORTEST_BLOCK,
    is_sensor_name,
    numbers_name_sensors,
    rows_of_sensors,
    text_names_sensors,
)
from ballpass.trainer.recordings.formats.table import Block, Series, Table, side_by_side, with_columns
from ballpass.trainer.recordings.signals.doubtful_columns import Keys, Parting, by_doubtful_column, is_a_state

_JUDGED_ROWS = 512


def by_sensor(table: Table, ignored: dict[str, str]) -> list[Table]:
    """One table for each sensor, if there may be several. Columns that name them are added to `ignored`."""
    if not table.columns or any(column.head is None for column in table.columns):
        return []
    keys = _plain_keys(table)
    sensors = rows_of_sensors([*keys.values()])
    keys, sensors, is_state, gaps = Parting(keys, sensors) if sensors else by_doubtful_column(table, keys)
    if not sensors:
        return []
    if HEADINGS in keys or not any(is_sensor_name(key.column.name) for key in keys.values()):
        sensors[JOINED] = np.ones_like(next(iter(sensors.values())))
    titles = [key if isinstance(key, str) else table.title(key) for key in keys]
    parts = list(_parts(table, [place for place in range(len(table.columns)) if place not in keys], sensors))
    if is_state and parts:
        return _as_one_sensor(table, parts, titles[0], gaps)
    ignored |= dict.fromkeys(titles, "sensor")
    return parts


def _plain_keys(table: Table) -> Keys:
    """The columns whose name or first rows show that they name sensors."""
    channels = assign_roles(table.columns).channels
    keys: Keys = {
        title: tag
        for title, tag in table.texts.items()
        if is_sensor_name(tag.column.name)
        or (title != HEADINGS and text_names_sensors(tag.column) and not is_a_state(table, tag, channels))
    }
    heads = [np.asarray(column.head) for column in table.columns]
    for place, column in enumerate(table.columns):
        others = heads[:place] + heads[place + 1 :]
        if others and numbers_name_sensors(column.name, heads[place], others):
            keys[place] = table.series(place)
    return keys


def _as_one_sensor(table: Table, parts: list[Table], title: str, gaps: tuple[int, ...]) -> list[Table]:
    """The whole table, which states that assumption, and its `parts` for those who ask."""
    example = next(part.columns[at] for part in parts for at in assign_roles(part.columns).channels)
    assumed = (
        f"{title!r} is read as a state of one sensor{', with a gap at each change' if gaps else ''}. If it "
        f"tells sensors apart, choose one, as in --channel {example.prefix + example.name!r}."
    )
    if gaps:
        assumed += f" {JOINED + example.name!r} has no such gaps."
    columns = [replace(one, gaps=gaps, assumed=(*one.assumed, assumed)) for one in table.columns]
    return [replace(table, columns=columns), *(with_columns(part, on_request=True) for part in parts)]


def _parts(table: Table, places: list[int], sensors: dict[str, Block]) -> Iterator[Table]:
    """Each has the columns that it fills."""
    firsts = [np.flatnonzero(own)[:_JUDGED_ROWS] for own in sensors.values()]
    values = table.values_at(places, np.concatenate(firsts))
    channels, ends = set(assign_roles(table.columns).channels), np.cumsum([0, *map(len, firsts)])
    for (prefix, own), (start, stop) in zip(sensors.items(), pairwise(ends), strict=True):
        heads = {place: values[place][start:stop] for place in places}
        kept = [place for place, head in heads.items() if 2 * np.isfinite(head).sum() > len(head)]
        seams = _own_seams(table, own)
        columns = [replace(table.columns[place], head=heads[place], seams=seams) for place in kept]
        for number, at in enumerate(assign_roles(columns).channels, 1):
            columns[at] = replace(columns[at], name=columns[at].name or f"ch{number}")
        columns = [replace(one, prefix=one.prefix + prefix, on_request=prefix == JOINED) for one in columns]
        if set(kept) & channels and assign_roles(columns).channels:
            texts = {title: _own_rows(series, own) for title, series in table.texts.items()}
            yield Table(columns, partial(_scan, table, kept, own), texts)


def _own_seams(table: Table, own: Block) -> dict[int, Seam]:
    """The table's, counted in one sensor's rows. A multiplexer's sensor is not read while the others are."""
    returns = np.flatnonzero(own[1:] > own[:-1]) + 1
    is_away = len(returns) * SHORTEST_BLOCK <= np.count_nonzero(own)
    seams = dict.fromkeys(returns.tolist() if is_away else (), Seam.POSSIBLE) | table.columns[0].seams
    rows = np.searchsorted(np.flatnonzero(own), list(seams)).tolist() if seams else []
    return dict(sorted(zip(rows, seams.values(), strict=True)))


def _own_rows(series: Series, own: Block) -> Series:
    return Table([series.column], partial(_scan, side_by_side([series]), [0], own)).series(0)


def _scan(table: Table, kept: list[int], own: Block, places: Sequence[int]) -> Iterator[tuple[int, Block]]:
    done: Counter[int] = Counter()
    for place, block in table.scan([kept[place] for place in places]):
        yield kept.index(place), block[own[done[place] :][: len(block)]]
        done[place] += len(block)
