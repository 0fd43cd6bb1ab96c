"""Whether a column of a few entries names sensors or one machine's states, judged by the whole table."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.seams import Follows, Sign, jumps_at, rows_follow
from ballpass.trainer.recordings.formats.sensor_columns import (
    HEADINGS,
    MOST_SENSORS,
    SHORTEST_BLOCK,
    entries_of,
    in_strict_turns,
    may_name_sensors,
    names_things,
    rows_by_entry,
)
from ballpass.trainer.recordings.formats.table import Block, Series, Table
from ballpass.trainer.recordings.signals.turns import SURE_TURNS, turns_between

Keys = dict[str | int, Series]  # columns of text by their title, and of numbers by their place

_JUDGED_CHANGES, _JUDGED_SIGNAL = 512, 16384
_MOST_JUDGED = 6  # channels
_FEW_CHANGES = 8  # a gap at each still leaves room for windows


class Parting(NamedTuple):
    keys: Keys  # the columns that may name sensors
    sensors: dict[str, Block]  # as `rows_of_sensors` gives them
    is_state: bool = False  # whether the keys more likely hold the states of one sensor
    gaps: tuple[int, ...] = ()  # for that reading


def by_doubtful_column(table: Table, tried: Keys) -> Parting:
    """Of those not `tried` yet, the first column that names sensors, or else the first that still may."""
    keys, channels = _candidates(table, tried)
    found = Parting({}, {})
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
        is_open = not found.keys and len(common) <= 8 and key != HEADINGS
        if are_sensors or (is_open and not _is_plainly_one(table, channels, entries, lengths)):
            parting = Parting({key: keys[key]}, rows_by_entry([(keys[key].column, contents[key])]))
            if are_sensors:
                return parting
            gaps = tuple(starts.tolist()) if len(starts) <= _FEW_CHANGES else ()
            found = parting._replace(is_state=True, gaps=gaps)
    return found


def _candidates(table: Table, tried: Keys) -> tuple[Keys, list[int]]:
    """The columns that their first rows do not rule out, and the channels by which to judge them."""
    roles = assign_roles(table.columns)
    places = (at for at in range(len(table.columns)) if roles.ignored.get(at, "index") == "index")
    every: Keys = dict([*table.texts.items(), *((at, table.series(at)) for at in places)])
    keys = {key: one for key, one in every.items() if key not in tried and may_name_sensors(one.column)}
    channels = [place for place in roles.channels if place not in keys][:_MOST_JUDGED]
    # Beside channels that are as coarse, a column of numbers is one of them.
    heads = (np.asarray(table.columns[place].head) for place in channels)
    if not any(len(set(head)) > min(16, len(head) / 2) for head in heads):
        keys = {key: one for key, one in keys.items() if isinstance(key, str)}
    keys = {key: one for key, one in keys.items() if key == HEADINGS or not is_a_state(table, one, channels)}
    return keys, channels


def is_a_state(table: Table, key: Series, channels: list[int]) -> bool:
    """Whether the first rows show that the signal sets the column, or takes no notice of it."""
    entries, codes = np.unique(next(key.blocks(), np.empty(0))[:_JUDGED_SIGNAL], return_inverse=True)
    if len(entries) > MOST_SENSORS or np.count_nonzero(np.diff(codes)) <= _FEW_CHANGES:
        return False
    # Sensors that hear one signal can pass for one sensor, but they keep step, and mostly in equal shares.
    is_switch, in_step = _is_a_switch(entries.tolist()), _keep_step(codes)
    share = 0.5 - abs(codes.mean() - 0.5) if is_switch else 0.5  # of the rarer entry
    if in_step and share > 0.45:
        return False
    signals = _signals(table, channels, np.arange(len(codes)))
    if is_switch and _set_a_flag(signals, codes):
        return True
    follows, could_be_sensors = rows_follow(signals, codes), in_step and share > 1 / 8
    return follows is Follows.ABOVE_EVENLY or (follows is Follows.ABOVE and not could_be_sensors)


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
    return starts[-1] <= rows[-1] and Sign.RUNS_ON in signs and Sign.JUMPS not in signs


def _turns_are_sensors(table: Table, channels: list[int], entries: list[Any], codes: Block) -> bool:
    """Entries that change every few rows name sensors, unless they are a switch's or a counter's."""
    starts = np.flatnonzero(np.diff(codes)) + 1
    signals = _signals(table, channels, np.arange(len(codes)))
    if len(starts) < 4 or not signals or _set_a_flag(signals, codes):
        return False
    periods, is_text = starts[2:] - starts[:-2], isinstance(entries[0], str)
    are_pulses = periods.mean() > 8 and periods.std() < periods.mean() / 8  # as a tachometer's are
    if (is_text or are_pulses) and _is_a_switch(entries):
        return rows_follow(signals, codes) is Follows.OWN_CODE
    may_count = min(entries) in (0, 1) and in_strict_turns(codes[starts])
    return not may_count or rows_follow(signals, codes) is not Follows.ABOVE_EVENLY


def _signals(table: Table, channels: list[int], rows: Block) -> list[Block]:
    values = table.values_at(channels[:_MOST_JUDGED], rows).values()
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
    # Rows by change, by side of it and by distance. They are few, so that a drift or a slow wave is no step.
    span = int(np.clip(np.median(lengths) // 2, SHORTEST_BLOCK // 2, 128))
    rows = starts[:_JUDGED_CHANGES, None, None] + np.arange(-span, span).reshape(2, span)
    clock = roles.clock_of(len(table.columns))
    near = table.values_at([*{*channels, *roles.times, *roles.counters}], rows.clip(0, lengths.sum() - 1))
    is_telling = clock is not None and (may_be_named or near[clock][0, 1, 0] < near[clock][0, 0, -1])
    if clock is not None and is_telling and len(times := table.whole(clock)) > 1:
        jumps, at = np.diff(times), np.minimum(starts, len(times) - 1) - 1
        back = (jumps < 0) & ~np.isin(turns_between(times[:-1], times[1:]), SURE_TURNS)
        if back[at].all() and 2 * len(at) > np.count_nonzero(back):
            return True
        runs_on = bool(
            roles.times and 0 <= jumps[at].min() <= jumps[at].max() <= 4 * np.quantile(jumps, 0.98)
        )
    if may_be_named and (not runs_on or (is_planned and not are_remarks)):
        return True
    return any(_level_steps(near[place]) for place in channels)


def _level_steps(sides: Block) -> bool:
    """Whether it does at most changes, by more than the spread on either side."""
    spreads = sides.std(axis=2)
    steps = np.ptp(sides.mean(axis=2), axis=1) > spreads.max(axis=1)
    return bool(np.mean(steps & (spreads.min(axis=1) > 0)) > 0.5)
