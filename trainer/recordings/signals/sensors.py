"""Parting a table whose rows come from several sensors, which one column tells apart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np

from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.seams import Seam, jumps_at, parted_by
from ballpass.trainer.recordings.formats.sensor_columns import (
    HEADINGS,
    JOINED,
    MOST_SENSORS,
    SHORTEST_BLOCK,
    entries_of,
    in_strict_turns,
    is_sensor_name,
    may_name_sensors,
    names_things,
    numbers_name_sensors,
    rows_of_sensors,
    text_names_sensors,
)
from ballpass.trainer.recordings.formats.table import Block, Series, Table, side_by_side, with_columns
from ballpass.trainer.recordings.signals.turns import SURE_TURNS, turns_between

Keys = dict[str | int, Series]  # columns of text by their title, and of numbers by their place

_JUDGED_ROWS, _JUDGED_SIGNAL = 512, 16384
_MOST_JUDGED = 6  # channels
_FEW_CHANGES = 8  # a gap at each still leaves room for windows


def by_sensor(table: Table, ignored: dict[str, str]) -> list[Table]:
    """One table for each sensor, if there may be several. Columns that name them are added to `ignored`."""
    heads = [column.head for column in table.columns if column.head is not None]
    if not heads or len(heads) < len(table.columns):
        return []
    channels = assign_roles(table.columns).channels
    keys: Keys = {
        title: tag
        for title, tag in table.texts.items()
        if is_sensor_name(tag.column.name)
        or (title != HEADINGS and text_names_sensors(tag.column) and not _is_a_state(table, tag, channels))
    }
    for place, column in enumerate(table.columns) if len(heads) > 1 else ():
        if numbers_name_sensors(column.name, heads[place], heads[:place] + heads[place + 1 :]):
            keys[place] = table.series(place)
    state: tuple[int, ...] | None = None
    if not (sensors := rows_of_sensors([*keys.values()])):
        keys, state = _doubtful_key(table, keys)
        sensors = rows_of_sensors([*keys.values()])
    if not sensors:
        return []
    if HEADINGS in keys or not any(is_sensor_name(key.column.name) for key in keys.values()):
        sensors[JOINED] = np.ones_like(next(iter(sensors.values())))
    titles = [key if isinstance(key, str) else table.columns[key].name or f"column {key + 1}" for key in keys]
    parts = list(_parts(table, [place for place in range(len(heads)) if place not in keys], sensors))
    if state is None or not parts:
        ignored |= dict.fromkeys(titles, "sensor")
        return parts
    example = next(part.columns[at] for part in parts for at in assign_roles(part.columns).channels)
    assumed = (
        f"{titles[0]!r} is read as a state of one sensor{', with a gap at each change' * bool(state)}. If it "
        f"tells sensors apart, choose one, as in --channel {example.prefix + example.name!r}."
    )
    assumed += f" {JOINED + example.name!r} has no such gaps." * bool(state)
    columns = [replace(one, gaps=state, assumed=(*one.assumed, assumed)) for one in table.columns]
    return [replace(table, columns=columns), *(with_columns(part, on_request=True) for part in parts)]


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
        columns = [replace(one, prefix=one.prefix + prefix, on_request=prefix == JOINED) for one in columns]
        if set(kept) & channels and assign_roles(columns).channels:
            texts = {title: _own_rows(series, own) for title, series in table.texts.items()}
            yield Table(columns, partial(_scan, table, kept, own), texts)


def _doubtful_key(table: Table, tried: Keys) -> tuple[Keys, tuple[int, ...] | None]:
    """A column of a few entries that may name sensors. If it more likely is a state, the gaps for that."""
    roles = assign_roles(table.columns)
    places = (at for at in range(len(table.columns)) if roles.ignored.get(at, "index") == "index")
    candidates: Keys = dict([*table.texts.items(), *((at, table.series(at)) for at in places)])
    keys = {key: one for key, one in candidates.items() if key not in tried and may_name_sensors(one.column)}
    channels = [place for place in roles.channels if place not in keys][:_MOST_JUDGED]
    # Beside channels that are as coarse, a column of numbers is one of them.
    heads = (np.asarray(table.columns[place].head) for place in channels)
    are_fine = any(len(set(head)) > min(16, len(head) / 2) for head in heads)
    found: tuple[Keys, tuple[int, ...] | None] = {}, None
    keys = {key: one for key, one in keys.items() if are_fine or isinstance(key, str)}
    keys = {key: one for key, one in keys.items() if key == HEADINGS or not _is_a_state(table, one, channels)}
    # Each scan parses the whole file, so the columns of numbers share one.
    numbers = [key for key in keys if isinstance(key, int)]
    texts = ((key, block) for key in keys if key not in numbers for block in keys[key].blocks())
    contents = entries_of(chain(texts, table.scan(numbers) if numbers else ()))
    for key in keys:
        entries, codes = contents[key]
        # A few stray rows, such as a misspelt one or a total, part nothing.
        fewest = 1 if key == HEADINGS else np.clip(len(codes) // 16, 4, SHORTEST_BLOCK)
        if len(common := np.flatnonzero(np.bincount(codes) >= fewest)) < 2:
            continue
        rows = np.flatnonzero(np.isin(codes, common))
        starts, entries = rows[1:][np.diff(codes[rows]) != 0], [entries[code] for code in common]
        lengths = np.diff(starts, prepend=0, append=len(codes))
        if key != HEADINGS and lengths.mean() < SHORTEST_BLOCK and 4 * lengths.max() < len(codes):
            are_sensors = _turns_are_sensors(table, channels, entries, codes[:_JUDGED_SIGNAL])
        else:
            are_sensors = _blocks_are_sensors(table, channels, entries, lengths, key == HEADINGS)
        if are_sensors:
            return {key: keys[key]}, None
        is_open = not found[0] and len(common) <= 8 and key != HEADINGS
        if is_open and not _is_plainly_one(table, channels, entries, lengths):
            found = {key: keys[key]}, tuple(starts.tolist()) if len(starts) <= _FEW_CHANGES else ()
    return found


def _is_a_state(table: Table, key: Series, channels: list[int]) -> bool:
    """Whether the first rows show that the signal sets the column, or takes no notice of it."""
    entries, codes = np.unique(next(key.blocks(), np.empty(0))[:_JUDGED_SIGNAL], return_inverse=True)
    if len(entries) > MOST_SENSORS or np.count_nonzero(np.diff(codes)) <= _FEW_CHANGES:
        return False
    # Sensors that hear one signal can pass for one sensor, but they keep step, and mostly in equal shares.
    is_switch, in_step = _is_a_switch(entries.tolist()), _keep_step(codes)
    share = 0.5 - abs(codes.mean() - 0.5) if is_switch else 0.5
    if in_step and share > 0.45:
        return False
    signals, needed = (
        _signals(table, channels, np.arange(len(codes))),
        -2 if in_step and share > 1 / 8 else -1,
    )
    return (is_switch and _set_a_flag(signals, codes)) or parted_by(signals, codes) <= needed


def _keep_step(codes: Block) -> bool:
    """Whether an entry's rows keep closer to an even pace than chance would let them."""
    rows = np.flatnonzero(codes == np.argsort(np.bincount(codes))[-2])
    late = rows - np.linspace(rows[0], rows[-1], len(rows))
    return bool(np.ptp(late) < 0.4 * len(codes) / np.sqrt(1 + np.count_nonzero(np.diff(rows) > 1)))


def _is_a_switch(entries: list[Any]) -> bool:
    return (isinstance(entries[0], str) or 0 in entries) and not names_things(entries)


def _is_plainly_one(table: Table, channels: list[int], entries: list[Any], lengths: Block) -> bool:
    """A reading first comes in another order than sensors' numbers would, and a switch leaves no seam."""
    if not _is_a_switch(entries):
        return len(entries) > 2 and not names_things(entries) and entries != sorted(entries)
    if np.ptp(lengths) <= 1 or len(starts := np.cumsum(lengths)[:-1]) > _FEW_CHANGES:
        return False
    rows = np.arange(max(0, starts[0] - _JUDGED_SIGNAL), min(lengths.sum(), starts[0] + _JUDGED_SIGNAL))
    signs = {jumps_at(one, starts - rows[0]) for one in _signals(table, channels, rows)}
    return starts[-1] <= rows[-1] and -1 in signs and 1 not in signs


def _turns_are_sensors(table: Table, channels: list[int], entries: list[Any], codes: Block) -> bool:
    """Entries that change every few rows name sensors, unless they are a switch's or a counter's."""
    starts = np.flatnonzero(np.diff(codes)) + 1
    signals = _signals(table, channels, np.arange(len(codes)))
    if len(starts) < 4 or not signals or _set_a_flag(signals, codes):
        return False
    periods, is_text = starts[2:] - starts[:-2], isinstance(entries[0], str)
    are_pulses = periods.mean() > 8 and periods.std() < periods.mean() / 8  # as a tachometer's are
    if (is_text or are_pulses) and _is_a_switch(entries):
        return parted_by(signals, codes) > 0
    may_count = min(entries) in (0, 1) and in_strict_turns(codes[starts])
    return not may_count or parted_by(signals, codes) > -2


def _signals(table: Table, channels: list[int], rows: Block) -> list[Block]:
    values = _values_at(table, channels[:_MOST_JUDGED], rows).values()
    return [one for one in values if np.isfinite(one).all()]


def _set_a_flag(signals: list[Block], codes: Block) -> bool:
    """Whether the rows with an unusual code are those at which one of them passes a limit."""
    is_usual = codes == np.bincount(codes).argmax()
    for usual, others in ((one[is_usual], one[~is_usual]) for one in signals):
        beyond = np.maximum(usual.min() - others, others - usual.max())
        if np.mean(beyond < 0) < 0.01 and beyond.min() < np.ptp(usual) / 16:
            return True
    return False


def _blocks_are_sensors(
    table: Table, channels: list[int], entries: list[Any], lengths: Block, are_remarks: bool
) -> bool:
    """A state or a slow reading also changes seldom, but it neither breaks the times nor moves the zero."""
    roles, starts, runs_on = assign_roles(table.columns), np.cumsum(lengths)[:-1], False
    is_planned = np.ptp(lengths) <= 1 or len(starts) > _FEW_CHANGES
    is_multiplexed = np.ptp(lengths) <= 1 and len(lengths) > len(entries) and not _is_a_switch(entries)
    may_be_named = are_remarks or is_multiplexed or names_things(entries)
    # Across each change, so that a drift or a slow wave is no step.
    span = int(np.clip(np.median(lengths) // 2, SHORTEST_BLOCK // 2, 128))
    rows = starts[:_JUDGED_ROWS, None, None] + np.arange(-span, span).reshape(2, span)
    clock = roles.clock_of(len(table.columns))
    near = _values_at(table, [*{*channels, *roles.times, *roles.counters}], rows.clip(0, lengths.sum() - 1))
    is_telling = clock is not None and (may_be_named or near[clock][0, 1, 0] < near[clock][0, 0, -1])
    if clock is not None and is_telling and len(times := np.concatenate(list(table.blocks(clock)))) > 1:
        jumps, at = np.diff(times), np.minimum(starts, len(times) - 1) - 1
        back = (jumps < 0) & ~np.isin(turns_between(times[:-1], times[1:]), SURE_TURNS)
        if back[at].all() and 2 * len(at) > np.count_nonzero(back):
            return True
        runs_on = bool(
            roles.times and 0 <= jumps[at].min() <= jumps[at].max() <= 4 * np.quantile(jumps, 0.98)
        )
    if may_be_named and (not runs_on or (is_planned and not are_remarks)):
        return True
    for sides in map(near.__getitem__, channels):
        spreads = sides.std(axis=2)
        steps = np.ptp(sides.mean(axis=2), axis=1) > spreads.max(axis=1)
        if np.mean(steps & (spreads.min(axis=1) > 0)) > 0.5:
            return True
    return False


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


def _own_rows(series: Series, own: Block) -> Series:
    return Table([series.column], partial(_scan, side_by_side([series]), [0], own)).series(0)


def _scan(table: Table, kept: list[int], own: Block, places: Sequence[int]) -> Iterator[tuple[int, Block]]:
    done: Counter[int] = Counter()
    for place, block in table.scan([kept[place] for place in places]):
        yield kept.index(place), block[own[done[place] :][: len(block)]]
        done[place] += len(block)
