"""Rows that each hold a run of samples, of one channel or of several in turn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.likeness import (
    Likeness,
    chance_correlation,
    is_one_signal,
    is_steady,
    likeness_of,
    roughness,
    takes_turns,
)
from ballpass.trainer.recordings.formats.roles import assign_roles, is_counter
from ballpass.trainer.recordings.formats.seams import Sign, jumps_at, surely_runs_on
from ballpass.trainer.recordings.formats.sensor_columns import ALL_ROWS
from ballpass.trainer.recordings.formats.table import (
    Block,
    Column,
    Contents,
    Series,
    Table,
    in_blocks,
    side_by_side,
    with_columns,
)
from ballpass.trainer.recordings.units import split_heading

FEWEST_IN_A_RUN = 12
MOST_AXES = 3
MOST_CHANNELS = 64
_MOST_IN_TURN = 9  # channels that alternate along a row; their number is called a turn
_LIKELY_CHANNELS = 5  # with no names
_JUDGED_SAMPLES = 6000
_FEW_ROWS, _LONGEST_WINDOW = 8, 1024  # so few rows that are longer may each be a recording
_CHANNEL = re.compile(r"(?i)ch|ai|sens|acc|mic")
_NAME_THE_ROWS = "start each row with its channel's name, such as x, and give --interleaved 1."
_AS_IF_IN_TURN = (
    "as if several axes or sensors took turns. If they do, add a column `sensor`, or for a single column "
    "give their number as --interleaved."
)
_REMEDY = (
    "Give --interleaved N, or `interleaved` in the manifest, where N is the number of channels that "
    "alternate along a row: 1 for one channel, 3 for x, y and z"
)


def as_channels(names: Sequence[str], rows: Block, has_time: bool) -> tuple[str, ...]:
    """Asks if a table's first `rows` seem to hold successive samples, and says if they could."""
    stems, width = set(map(_stem, names)), len(names)
    is_named = len(stems) == 1 and bool(_CHANNEL.search(next(iter(stems))))
    if _is_alike_along(names, rows, has_time):
        raise _ask_about_runs(rows)
    finite = rows[np.isfinite(rows).all(axis=1)]
    if len(finite) < 16:
        return ()
    finite = finite[:, in_order_of_time(names, finite, MOST_AXES)]
    turns = [turn for turn in range(len(stems), min(_MOST_IN_TURN, width // 2) + 1) if width % turn == 0]
    # A tone may keep step with the rows for a while, and so unsettle their places.
    steady_turn = next((turn for turn in turns if is_steady(finite, turn, slack=2)), None)
    if not steady_turn and not (len(stems) == 1 and _are_nearly_alike(finite)):
        return ()
    turn = steady_turn or 1
    likeness = likeness_of(finite.reshape(-1, turn), width // turn)
    if steady_turn and _is_a_run(names, finite, turn, likeness, is_named=is_named):
        raise _ask_about_runs(rows)
    if is_named or likeness.is_by_column(3 * chance_correlation(finite)):
        return ()
    remedy = f"If each row holds successive samples, give --interleaved {turn}."
    return (f"its {width} columns are read as channels, though they look alike. {remedy}",)


def _ask_about_runs(rows: Block) -> InputError:
    count, width = rows.shape
    more = f" If each row is a channel, {_NAME_THE_ROWS}" if count <= _FEW_ROWS else ""
    return InputError(
        f"each row has {width:,} numbers, which look like successive samples and not like channels. "
        f"{_REMEDY}, or {width} if every column is a channel.{more}"
    )


def _are_nearly_alike(rows: Block) -> bool:
    """The columns, in level and in spread. An ADC's offset may alternate, so near is enough."""
    spreads = rows.std(axis=0)
    return bool(max(np.ptp(rows.mean(axis=0)), 2 * np.ptp(spreads)) < spreads.min() / 2)


def _is_a_run(names: Sequence[str], rows: Block, turn: int, likeness: Likeness, *, is_named: bool) -> bool:
    """For `rows` whose places `turn` apart are alike. A few such columns are nearly always channels."""
    width, axes = rows.shape[1], [rows[:, axis::turn] for axis in range(turn)]
    if len(rows) >= 32 and any(map(is_one_signal, axes)):
        return True
    if likeness.is_by_column(chance := chance_correlation(rows)):
        return False
    (along, down), is_wide = likeness, width > _LIKELY_CHANNELS
    slack = 2 if is_wide else 1
    varies = np.ptp([*along[: width // turn - 1], down[0]], axis=0).max() > chance
    if width > MOST_AXES and varies and np.abs(along).max() > chance and is_steady(rows, turn, slack):
        return True
    if is_named or not is_steady(rows, turn):
        return False
    # The levels of real sensors differ, unless they are all zero.
    if turn > 1:
        return width >= 3 * turn or not any(names)
    has_level = is_wide and abs(rows.mean()) > chance * rows.std()
    return width >= FEWEST_IN_A_RUN or "sample" in names[0].casefold() or (has_level and not any(names))


def _is_alike_along(names: Sequence[str], rows: Block, has_time: bool) -> bool:
    """Successive samples are more alike than those of a column, and channels are not."""
    width = rows.shape[1]
    if width < FEWEST_IN_A_RUN or len(set(map(_stem, names))) > min(_MOST_IN_TURN, width // 4):
        return False
    if len(rows) == 1 or (width > MOST_CHANNELS and not (any(names) and has_time)):
        return True
    down = roughness(rows, 1)
    along = min(roughness(rows.T, step) for step in range(1, min(_MOST_IN_TURN, width // 4) + 1))
    far = max(roughness(rows.T, step) for step in (width // 3, width // 2))
    is_unlikely = width > MOST_CHANNELS or (not any(names) and (width >= 2 * FEWEST_IN_A_RUN or not has_time))
    return along < (1.5 * down if is_unlikely else min(down, far) / 2)


class Mixture(NamedTuple):
    message: str
    may_be_a_tone: bool


def mixed_channels(samples: Block) -> Mixture | None:
    """If the level or the signal repeats in a short cycle, as it does where axes or sensors take turns."""
    head = samples[: min(len(samples), _JUDGED_SAMPLES) // 6 * 6].astype(float)
    if len(head) < 240:
        return None
    for turn in (3, 2):
        if head.reshape(-1, turn).mean(axis=0).var() > head.var() / 4 > 0:
            # A tone at a half or a third of the rate repeats too, but around zero.
            around_zero = bool(abs(head.mean()) <= head.std() / 4)
            return Mixture(f"its level repeats every {turn} samples, {_AS_IF_IN_TURN}", around_zero)
    if takes_turns(head):
        return Mixture(f"its samples fall into separate signals, {_AS_IF_IN_TURN}", may_be_a_tone=False)
    return None


def check_one_channel(samples: Block) -> None:
    """Refuses a file's only row, unless each number is shown to follow on from the one before."""
    samples = samples[:_JUDGED_SAMPLES]
    for turn in (2, 3, 5, 7):  # any number of axes is a multiple of one of these
        rows = samples[: len(samples) // turn * turn].reshape(-1, turn)
        along, down = (np.abs(part).max() for part in likeness_of(samples[:, None], turn))
        is_linked = along > max(4.5 / np.sqrt(len(samples)), down / 4)
        if not (is_linked and is_steady(rows, 1)) or roughness(samples, 2) < roughness(samples, 1):
            raise InputError(f"it is one row of numbers, which may be of several channels. {_REMEDY}.")


def role_beside(values: Block, samples: Block, likely: str | None) -> str | None:
    """What an unnamed column at the end of a run is, if it behaves as no column of samples does."""
    steps, (low, high) = np.diff(values), (np.nanmin(samples), np.nanmax(samples))
    is_apart = values.max() > 2 * high - low
    if is_counter(values):
        return likely or "index"
    if np.all(steps > 0) or (len(values) >= 8 and np.all(steps < 0) and is_apart):
        is_even = likely == "index" or (len(values) > 4 and np.allclose(steps, steps[0], rtol=0.02, atol=0))
        alone = len(values) >= 8 and not np.all(np.diff(samples, axis=0) > 0, axis=0).any()
        if is_apart or is_even or alone:
            return likely or "time"
    if len(values) < 4:
        return None
    if not 2 * low - high <= np.median(values) <= 2 * high - low:
        return "beside the samples"
    is_whole = np.all(values % 1 == 0) and np.mean(samples % 1 == 0) < 0.1
    has_few_values = 3 * len(set(values)) < min(len(set(column)) for column in samples.T[:64])
    return "class" if has_few_values or (is_whole and np.ptp(values)) else None


def in_order_of_time(names: Sequence[str], rows: Block, count: int) -> Block | slice:
    """A row may hold one channel after another. Names such as x0, x1, y0, y1 show that, or a jump between."""
    stems, length = list(map(_stem, names)), len(names) // count
    own = list(dict.fromkeys(stems))
    if count < 2 or length < 2 or len(names) % count:
        return slice(None)
    steps, ends = np.nanmean(np.square(np.diff(rows)), axis=0), np.s_[length - 1 :: length]
    jumps = len(own) == 1 and steps[ends].max() > 2 * np.delete(steps, ends).max()
    is_smoother = roughness(rows.T, 1) < roughness(rows.T, count)
    if (jumps and is_smoother) or stems == [stem for stem in own for _ in range(length)]:
        return np.arange(len(stems)).reshape(count, -1).T.ravel()
    return slice(None)


def is_lone_name(name: str, names: Sequence[str]) -> bool:
    """Whether it stands among numbered names, as "rpm" does beside s0, s1 and so on."""
    return _stem(name) == name and sum(_stem(other) != other for other in names) >= FEWEST_IN_A_RUN


def from_runs(
    runs: Iterable[Block], names: Sequence[str], count: int, prefix: str, period: float, *, is_named: bool
) -> list[Table]:
    """`count` channels. `names` are those of the first columns. `period` is a row's, in seconds, if known.

    Unless the rows' sensor `is_named`, each row may be a channel's own.
    """
    store, starts = bytearray(), []
    for run in filter(len, runs):
        starts.append(len(store) // 4 // count)
        store += np.ascontiguousarray(run, dtype=np.float32).data
    values = np.frombuffer(store, dtype=np.float32)
    if len(values) % count:
        raise InputError(
            f"its {len(values):,} numbers do not divide into {count} interleaved channels. Check "
            "--interleaved."
        )
    samples = values.reshape(-1, count)
    # Rows are separate captures if the signal jumps between them.
    sign = max(jumps_at(axis, np.array(starts[1:], dtype=int)) for axis in samples.T)
    gaps = tuple(starts[1:]) if sign is Sign.JUMPS else ()
    stems = [_stem(name) for name in names[:count]]
    if len(set(filter(None, stems))) < count:
        stems = list("xyz") if count == 3 else [""] * count
    paced = (tuple(starts[1:]), len(samples) / len(starts) / period) if period and starts else None
    columns = [Column(*split_heading(stem), prefix=prefix, gaps=gaps, runs=paced) for stem in stems]
    table = side_by_side([Series(column, in_blocks(samples[:, at])) for at, column in enumerate(columns)])
    if is_named or len(set(np.diff([*starts, len(samples)]))) != 1:
        return [table]
    rows = values.reshape(len(starts), -1)
    if count > 1:
        if _rows_are_channels(rows, count, has_gaps=bool(gaps)):
            raise InputError(f"its rows seem to hold one channel each. If so, {_NAME_THE_ROWS}")
        return [table]
    turn = _turn_of_rows(rows) if gaps else 0
    if 1 < len(rows) <= _FEW_ROWS and rows.shape[1] > _LONGEST_WINDOW and not period:
        turn = 0 if sign is Sign.RUNS_ON and len(rows) > MOST_AXES else len(rows)
    if turn:
        return [*_by_row(rows, turn, columns[0]), with_columns(table, name=ALL_ROWS, on_request=True)]
    is_open = len(rows) > 1 and sign is not Sign.RUNS_ON
    assumed = f"its rows are read as runs of one channel. If they are of several, {_NAME_THE_ROWS}"
    return [with_columns(table, assumed=(assumed,)) if is_open else table]


def _by_row(rows: Block, turn: int, column: Column) -> Iterator[Table]:
    """`turn` channels, which take the rows in turn."""
    for first in range(turn):
        own = rows[first::turn].ravel()
        starts = np.arange(rows.shape[1], len(own), rows.shape[1])
        name = f"row {first + 1}" if turn == len(rows) else f"row {first + 1} of every {turn}"
        gaps = tuple(starts.tolist()) if jumps_at(own, starts) is Sign.JUMPS else ()
        yield side_by_side([Series(replace(column, name=name, gaps=gaps), in_blocks(own))])


def in_turn(contents: Contents, count: int) -> Contents:
    """For formats without rows, in which only a single array can hold channels in turn."""
    columns = [column for table in contents.tables for column in table.columns]
    if not columns or count in (len(columns), len(assign_roles(columns).channels)):
        return contents
    if len(columns) != 1:
        raise InputError(
            f"it has {len(columns)} channels of its own, so --interleaved {count} does not fit. "
            "Leave it out, or save the samples as one flat array or as CSV."
        )
    run = contents.tables[0].whole(0)
    (table,) = from_runs([run], [], count, "", 0, is_named=True)
    named = [replace(columns[0], name=column.name, head=None) for column in table.columns]
    return replace(contents, tables=[Table(named, table.scan)])


def _rows_are_channels(rows: Block, count: int, *, has_gaps: bool) -> bool:
    """Whether the `count` channels take the rows in turn, and not the places within a row."""
    places = rows.reshape(-1, count)[: _JUDGED_SAMPLES // count]
    if len(places) >= 32 and is_steady(places, 1, slack=2) and is_one_signal(places):
        return True
    if len(rows) % count:
        return False
    if has_gaps and _runs_on_below(rows[:, ::count], count):
        return True
    # The signal of each place may show that it is a channel.
    likeness = likeness_of(places.reshape(-1, 1), count)
    return not likeness.is_by_column(chance_correlation(places)) and _rows_differ(rows, count, count)


def _turn_of_rows(rows: Block) -> int:
    """For rows that were given as one channel's: how many channels take them in turn, or 0."""
    turns = (turn for turn in (3, 2) if len(rows) % turn == 0)
    return next((turn for turn in turns if _runs_on_below(rows, turn) or _rows_differ(rows, turn, 1)), 0)


def _runs_on_below(rows: Block, turn: int) -> bool:
    """Whether each row's signal goes on in the row that is `turn` below it."""
    own = np.vstack([rows[first : 512 * turn : turn] for first in range(turn)]).ravel()
    return surely_runs_on(own, np.arange(rows.shape[1], len(own), rows.shape[1]))


def _rows_differ(rows: Block, turn: int, count: int) -> bool:
    """Whether `turn` channels that take the rows differ far more than `count` that take the places would."""

    def contrast(channels: Block) -> float:
        # Captures of one channel may differ in spread, but hardly in level.
        return float(channels.mean(axis=1).std() + (channels.std(axis=1).std() if count > 1 else 0))

    head = rows[: 32 * turn, : _JUDGED_SAMPLES // count * count]
    by_row = contrast(head.reshape(-1, turn, head.shape[1]).swapaxes(0, 1).reshape(turn, -1))
    by_place = contrast(head.reshape(-1, count).T)
    return bool(by_row > max(5 * by_place, head.std() / (8 if count > 1 else 2)))


def _stem(name: str) -> str:
    """The name without its number, but with its unit."""
    return re.sub(r"(?<![\^\d])(?<!/s)[_ ]?\[?\d+\]?", "", name)
