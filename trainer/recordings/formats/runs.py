"""Rows that each hold a run of samples, of one channel or of several in turn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.roles import assign_roles, is_counter
from ballpass.trainer.recordings.formats.seams import jumps_at, surely_runs_on
from ballpass.trainer.recordings.formats.sensor_columns import JOINED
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
_MOST_IN_TURN = 9
_CLEAR_LEAD = 0.06  # in Fisher's z
_LIKELY_CHANNELS = 5  # with no names
_JUDGED_SAMPLES = 6000
_FEW_ROWS, _LONGEST_WINDOW = 8, 1024  # so few rows that are longer may each be a recording
_CHANNEL = re.compile(r"(?i)ch|ai|sens|acc|mic")
_NAME_THE_ROWS = "start each row with its channel's name, such as x, and give --interleaved 1."
_REMEDY = (
    "Give --interleaved N, or `interleaved` in the manifest, where N is the number of channels that "
    "alternate along a row: 1 for one channel, 3 for x, y and z"
)


def as_channels(names: Sequence[str], rows: Block, has_time: bool) -> tuple[str, ...]:
    """Asks if a table's first `rows` seem to hold successive samples, and says if they could."""
    stems, width = set(map(_stem, names)), len(names)
    is_named = len(stems) == 1 and bool(_CHANNEL.search(next(iter(stems))))
    steady = rows[np.isfinite(rows).all(axis=1)]
    steady = steady[:, in_order_of_time(names, steady, MOST_AXES)] if len(steady) >= 16 else steady[:0]
    turns = [turn for turn in range(len(stems), min(_MOST_IN_TURN, width // 2) + 1) if width % turn == 0]
    # A tone may keep step with the rows for a while, and so unsettle their places.
    turn = next((turn for turn in turns if len(steady) and _is_steady(steady, turn, slack=2)), 0)
    if _is_alike_along(names, rows, has_time) or (turn and _is_a_run(names, steady, turn, is_named=is_named)):
        more = f" If each row is a channel, {_NAME_THE_ROWS}" * (len(rows) <= _FEW_ROWS)
        raise InputError(
            f"each row has {width:,} numbers, which look like successive samples and not like channels. "
            f"{_REMEDY}, or {width} if every column is a channel.{more}"
        )
    if not turn and len(stems) == 1 and len(steady):  # an ADC's offset may alternate, so near is enough
        spreads = steady.std(axis=0)
        turn = int(max(np.ptp(steady.mean(axis=0)), 2 * np.ptp(spreads)) < spreads.min() / 2)
    if is_named or not turn:
        return ()
    if _follows_itself(*_likeness(steady.reshape(-1, turn), width // turn), 3 * _chance(steady)):
        return ()
    remedy = f"If each row holds successive samples, give --interleaved {turn}."
    return (f"its {width} columns are read as channels, though they look alike. {remedy}",)


def _is_a_run(names: Sequence[str], rows: Block, turn: int, *, is_named: bool) -> bool:
    """For `rows` whose places `turn` apart are alike. A few such columns are nearly always channels."""
    width, axes = rows.shape[1], [rows[:, axis::turn] for axis in range(turn)]
    if len(rows) >= 32 and any(map(_is_one_signal, axes)):
        return True
    along, down = _likeness(rows.reshape(-1, turn), width // turn)
    if _follows_itself(along, down, chance := _chance(rows)):
        return False
    is_wide = width > _LIKELY_CHANNELS
    varies = np.ptp([*along[: width // turn - 1], down[0]], axis=0).max() > chance
    if width > MOST_AXES and varies and np.abs(along).max() > chance and _is_steady(rows, turn, 1 + is_wide):
        return True
    if is_named or not _is_steady(rows, turn):
        return False
    # The levels of real sensors differ, unless they are all zero.
    if turn > 1:
        return width >= 3 * turn or not any(names)
    has_level = is_wide and abs(rows.mean()) > chance * rows.std()
    return width >= FEWEST_IN_A_RUN or "sample" in names[0].casefold() or (has_level and not any(names))


def _is_one_signal(rows: Block) -> bool:
    """Whether each number follows from those before it by one rule, across the end of a row too."""
    width, flat = rows.shape[1], rows.ravel().astype(float)
    order, chance = 2 * width + 4, _chance(rows)
    along, down = (part[:, 0] for part in _likeness(flat[:, None], width))
    past = np.lib.stride_tricks.sliding_window_view(flat, order + 1)
    together, apart = _error_of(past), np.mean([_error_of(past[place::width]) for place in range(width)])
    # What the other columns add to its own. Tones in unrelated channels add a little by chance.
    gain = np.log(_error_of(past[:, order % width :: width]) / together)
    if gain < (order + 40) / len(past) + min(0.08, np.square(down).max()):
        return False
    # One rule can follow any pure tones, so the neighbours must also be equally alike at each place.
    pairs = past[:, -2:].clip(*np.quantile(flat, [0.1, 0.9]))
    neighbours = [np.corrcoef(pairs[place::width].T)[0, 1] for place in range(width)]
    has_seam = np.ptp(np.arctanh(np.clip(neighbours, -0.9999, 0.9999))) > 1.5 * chance
    if has_seam or np.log(together / apart) > max(30 * np.sqrt(width * order) / len(past), gain / 6):
        return False
    # Sensors that hear one slow signal are about as alike at any lag, along or down.
    varies = np.ptp(along.reshape(4, -1), axis=0).max() > chance
    leads = np.abs(along).max() > np.abs(down).max() + _CLEAR_LEAD
    return bool(varies or leads or (gain > 0.5 and np.abs(along).max() < chance))


def _error_of(rows: Block) -> float:
    """The variance of the last column's errors, if the others predict it and a constant."""
    rows = rows - rows.mean(axis=0)
    errors = rows[:, -1] - rows[:, :-1] @ np.linalg.lstsq(rows[:, :-1], rows[:, -1])[0]
    return float(np.square(errors).sum() / max(1, len(rows) - rows.shape[1]) + 1e-12 * rows[:, -1].var())


def _chance(rows: Block) -> float:
    """A correlation that so many rows of unrelated noise hardly reach."""
    return float(5 / np.sqrt(len(rows)))


def _is_steady(rows: Block, turn: int, slack: float = 1) -> bool:
    """Whether places `turn` apart in a row are alike in level, in spread and in the steps that follow."""
    flat, width = rows.ravel(), rows.shape[1]
    steps = (np.abs(flat[lag:] - flat[:-lag]) for lag in range(turn, 4 * turn, turn))
    for values in (flat, np.abs(rows - rows.mean(axis=0)).ravel(), *steps):
        places = values[: len(values) // width * width].reshape(-1, width // turn, turn)
        chance = slack * (5 + width / turn / 8) * places.std(axis=0).mean(axis=0) / np.sqrt(len(places))
        if np.any(np.ptp(places.mean(axis=0), axis=0) > chance):
            return False
    return bool(np.ptp(rows, axis=0).any())


def _likeness(axes: Block, period: int) -> tuple[Block, Block]:
    """Each axis's correlations with itself as Fisher's z: at other lags, and at multiples of `period`."""
    lags = np.arange(1, 4 * period + 1)
    steps = np.array([np.mean(np.square(axes[lag:] - axes[:-lag]), axis=0) for lag in lags])
    likeness = np.arctanh(np.clip(np.nan_to_num(1 - steps / (2 * axes.var(axis=0))), -1 + 1e-9, 1 - 1e-9))
    return likeness[lags % period > 0], likeness[lags % period == 0]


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


def mixed_channels(samples: Block) -> str | None:
    """A warning if the level repeats in a short cycle, as it does where axes or sensors take turns."""
    head = samples[: min(len(samples), _JUDGED_SAMPLES) // 6 * 6].astype(float)
    for turn in (3, 2) if len(head) >= 240 else ():
        if head.reshape(-1, turn).mean(axis=0).var() > head.var() / 4 > 0:
            return (
                f"its level repeats every {turn} samples, as if several axes or sensors took turns. If they "
                "do, add a column `sensor`, or for a single column give their number as --interleaved."
            )
    return None


def check_one_channel(samples: Block) -> None:
    """Refuses a file's only row, unless each number is shown to follow on from the one before."""
    samples = samples[:_JUDGED_SAMPLES]
    for turn in (2, 3, 5, 7):  # any number of axes is a multiple of one of these
        rows = samples[: len(samples) // turn * turn].reshape(-1, turn)
        along, down = (np.abs(part).max() for part in _likeness(samples[:, None], turn))
        is_linked = along > max(4.5 / np.sqrt(len(samples)), down / 4)
        if not (is_linked and _is_steady(rows, 1)) or roughness(samples, 2) < roughness(samples, 1):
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
    gaps = tuple(starts[1:]) if sign > 0 else ()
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
        if _channels_among(rows, count, has_gaps=bool(gaps)):
            raise InputError(f"its rows seem to hold one channel each. If so, {_NAME_THE_ROWS}")
        return [table]
    turn = _channels_among(rows, 1, has_gaps=True) if gaps else 0
    if 1 < len(rows) <= _FEW_ROWS and rows.shape[1] > _LONGEST_WINDOW and not period:
        turn = 0 if sign < 0 and len(rows) > MOST_AXES else len(rows)
    if turn:
        return [*_by_row(rows, turn, columns[0]), with_columns(table, name=JOINED[:-1], on_request=True)]
    is_open = len(rows) > 1 and sign >= 0
    assumed = f"its rows are read as runs of one channel. If they are of several, {_NAME_THE_ROWS}"
    return [with_columns(table, assumed=(assumed,)) if is_open else table]


def _by_row(rows: Block, turn: int, column: Column) -> Iterator[Table]:
    """`turn` channels, which take the rows in turn."""
    for first in range(turn):
        own = rows[first::turn].ravel()
        starts = np.arange(rows.shape[1], len(own), rows.shape[1])
        name = f"row {first + 1}" if turn == len(rows) else f"row {first + 1} of every {turn}"
        gaps = tuple(starts.tolist()) if jumps_at(own, starts) > 0 else ()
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
    run = np.concatenate([block for _, block in contents.tables[0].scan([0])])
    (table,) = from_runs([run], [], count, "", 0, is_named=True)
    named = [replace(columns[0], name=column.name, head=None) for column in table.columns]
    return replace(contents, tables=[Table(named, table.scan)])


def _channels_among(rows: Block, count: int, *, has_gaps: bool) -> int:
    """How many take the rows in turn, or 0. Then the rows differ, and the places within a row do not."""

    def contrast(channels: Block) -> float:
        # Captures of one channel may differ in spread, but hardly in level.
        return float(channels.mean(axis=1).std() + (count > 1) * channels.std(axis=1).std())

    places, length = rows.reshape(-1, count)[: _JUDGED_SAMPLES // count], rows.shape[1] // count
    if count > 1 and len(places) >= 32 and _is_steady(places, 1, slack=2) and _is_one_signal(places):
        return count
    are_channels = count > 1 and _follows_itself(*_likeness(places.reshape(-1, 1), count), _chance(places))
    for turn in (count,) if count > 1 else (3, 2):
        head = rows[: min(len(rows), 32 * turn) // turn * turn, : _JUDGED_SAMPLES // count * count]
        if len(head) and len(rows) % turn == 0:
            by_row = contrast(head.reshape(-1, turn, head.shape[1]).swapaxes(0, 1).reshape(turn, -1))
            least = max(5 * contrast(head.reshape(-1, count).T), head.std() / (8 if count > 1 else 2))
            own = np.vstack([rows[first : 512 * turn : turn, ::count] for first in range(turn)]).ravel()
            runs_on_below = has_gaps and surely_runs_on(own, np.arange(length, len(own), length))
            # The signal of each place may show that it is a channel.
            if runs_on_below or (by_row > least and not are_channels):
                return turn
    return 0


def _follows_itself(along: Block, down: Block, chance: float) -> bool:
    """Whether each column does, and not its neighbours, by their `_likeness`."""
    return bool(np.abs(down).max() > 3 * np.abs(along).max() + chance / 4)


def _stem(name: str) -> str:
    """The name without its number, but with its unit."""
    return re.sub(r"(?<![\^\d])(?<!/s)[_ ]?\[?\d+\]?", "", name)


def roughness(values: Block, step: int) -> float:
    return float(np.nanmean(np.square(values[step:] - values[:-step])))
