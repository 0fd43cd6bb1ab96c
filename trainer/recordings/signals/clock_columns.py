"""Joining a clock that is spread over several columns, such as hour, minute, second and microsecond."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise, repeat

import numpy as np

from ballpass.trainer.recordings.formats.roles import FIRST_UNIX_TIME
from ballpass.trainer.recordings.formats.table import Block, Column, Table
from ballpass.trainer.recordings.names import words
from ballpass.trainer.recordings.units import known_unit

# The date is left out, since a clock may pass midnight anyway.
_SECONDS_IN: dict[str, float] = dict.fromkeys(("year", "yyyy", "month", "day", "dd"), 0)
_SECONDS_IN |= dict.fromkeys(("h", "hh", "hr", "hour", "hours", "stunde"), 3600)
_SECONDS_IN |= {"m": 60, "mm": 60, "ss": 1, "sekunde": 1}
_SECONDS_IN |= {"milli": 1e-3, "millisekunde": 1e-3, "micro": 1e-6, "nano": 1e-9}
_WHOLE_UNITS = (1, 60, 3600)  # seconds, minutes and hours
_FILLERS = {"t", "ts", "tv", "time", "timestamp", "stamp", "header", "unix", "epoch", "utc", "rtc"}


@dataclass(frozen=True)
class _Part:
    seconds: float  # in one of its units
    turn: float = np.inf  # the value at which the next coarser part takes over


def with_one_clock(table: Table) -> Table:
    heads = [column.head for column in table.columns if column.head is not None and len(column.head) > 2]
    if len(heads) < max(3, len(table.columns)):
        return table
    parts = max(_by_name(table.columns, heads), _by_carry(table, heads), key=len)
    if not parts or len({len(heads[place]) for place in parts}) > 1:
        return table
    kept = [place for place in range(len(heads)) if place not in parts or place == min(parts)]
    name = " + ".join(table.title(place) for place in sorted(parts))
    clock = Column(f"time: {name}", known_unit("s"), _seconds(parts, [heads[place] for place in parts]))
    columns = [clock if place in parts else table.columns[place] for place in kept]
    return Table(columns, partial(_scan, table, kept, parts), table.texts)


def _by_name(columns: list[Column], heads: list[Block]) -> dict[int, _Part]:
    units = {place: unit for place, column in enumerate(columns) if (unit := _named_unit(column)) is not None}
    places = sorted((place for place in units if units[place]), key=lambda place: -units[place])
    if len({units[place] for place in places}) < max(2, len(places)) or units[places[-1]] > 1:
        return {}
    parts = {place: _Part(unit) for place, unit in units.items()}
    for coarse, fine in pairwise(places):
        turn = round(units[coarse] / units[fine])
        if np.any(heads[coarse] % 1) or not 0 <= heads[fine].min() <= heads[fine].max() <= turn:
            return {}
        parts[fine] = _Part(units[fine], turn)
    return parts


def _named_unit(column: Column) -> float | None:
    word = "".join(word for word in words(column.name) if word not in _FILLERS)
    unit = known_unit(word) or column.unit
    return unit.factor if unit and unit.base == "s" else _SECONDS_IN.get(word)


def _by_carry(table: Table, heads: list[Block]) -> dict[int, _Part]:
    """A column that climbs, right of whole numbers that change only as it starts again."""
    for fine in range(len(heads) - 1, 0, -1):
        steps = np.diff(heads[fine])
        falls = steps < 0
        if heads[fine].min() < 0 or falls.mean() > 0.1 or np.sum(steps > 0) <= falls.sum():
            continue
        first = fine
        while first and fine - first < 7 and _is_carried(table.columns[first - 1], heads[first - 1], falls):
            first -= 1
        is_clock = heads[fine - 1][0] > FIRST_UNIX_TIME or _named_unit(table.columns[fine - 1])
        if first < fine and (units := _units(table, fine, fine - first, steps, bool(is_clock))):
            # Any columns left of the hours hold the date.
            places = range(fine, first - 1, -1)
            return dict(zip(places, map(_Part, chain(units, repeat(0))), strict=False))
    return {}


def _is_carried(column: Column, head: Block, falls: Block) -> bool:
    if len(head) != len(falls) + 1 or np.any(head % 1):
        return False
    changes = np.diff(head) != 0
    is_unnamed = set(words(column.name)) <= {"", *_FILLERS}
    return not np.any(changes & ~falls) and bool(
        changes.any() or is_unnamed or _named_unit(column) is not None
    )


def _units(table: Table, place: int, coarser: int, steps: Block, is_clock: bool) -> list[float]:
    """The seconds in each part's unit, from the finest at `place` leftwards, or none if it is no clock.

    They show in the value at which the finest starts again, perhaps far down. `coarser` parts lie left of it,
    and `is_clock` says that the nearest of those is known to be a time.
    """
    highest, restarts, is_whole, carries = 0.0, False, True, set()
    for at, block in table.scan([place - 1, place]):
        if at < place:  # the next coarser part
            carries |= {block.min(), block.max()} if len(block) else set()
            continue
        highest = block.max(initial=highest)
        restarts = restarts or bool(np.any(np.diff(block) < -highest / 2))
        is_whole = is_whole and not np.any(block % 1)
    step, counts_rows = float(np.median(steps[steps > 0])), np.mean(steps == 1) > 0.5
    if restarts != (len(carries) > 1):
        return []
    # A sensor's or a run's number also changes as the time starts again, but at no round value.
    is_round = any(turn - 2 * step <= highest <= turn for turn in (1, 60, 1e3, 1e6, 1e9)) and not counts_rows
    if not (is_clock or coarser > 1 or (restarts and is_round)):
        return []
    if restarts and highest <= 1:
        return [1, *_WHOLE_UNITS]  # fractions of a second
    if highest < 60 and not counts_rows and (coarser > 1 or (restarts and not is_whole)) and step <= 1:
        return [*_WHOLE_UNITS]
    if unit := _named_unit(table.columns[place]):
        return [unit, *_WHOLE_UNITS] if highest * unit <= 1 else []
    if coarser > 3 and highest <= 1e3 and 60 < max(carries) < 1e3:
        return [1e-6, 1e-3, *_WHOLE_UNITS]
    if restarts:
        turn = 10 ** np.ceil(np.log10(highest))
        return [1 / (turn if highest > 0.9 * turn else highest + step), *_WHOLE_UNITS]
    # With no restart, a count of rows could be anything, and small numbers are milliseconds.
    if counts_rows or highest > 1e9 or (highest <= 1e3 and coarser < 3):
        return []
    return [1e-3 if highest <= 1e3 else 1e-6 if highest <= 1e6 else 1e-9, *_WHOLE_UNITS]


def _seconds(parts: dict[int, _Part], blocks: list[Block]) -> Block:
    seconds = np.zeros(len(blocks[0]))
    for part, block in zip(parts.values(), blocks, strict=True):
        # A part that passes its turn is a whole clock, and repeats what the coarser ones hold.
        seconds += np.where(block > part.turn, block % part.turn, block) * float(part.seconds)
    return seconds


def _scan(
    table: Table, kept: list[int], parts: dict[int, _Part], places: Sequence[int]
) -> Iterator[tuple[int, Block]]:
    wanted = {kept[place] for place in places}
    waiting: dict[int, deque[Block]] = {place: deque() for place in parts}
    for place, block in table.scan(sorted(wanted | set(parts) if min(parts) in wanted else wanted)):
        if place not in parts:
            yield kept.index(place), block
            continue
        waiting[place].append(block)
        if all(waiting.values()):
            yield kept.index(min(parts)), _seconds(parts, [blocks.popleft() for blocks in waiting.values()])
