"""Reading the channels of one file, with what the file itself says about them."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings import limits
from ballpass.trainer.recordings.failures import parsing
from ballpass.trainer.recordings.formats import identify
from ballpass.trainer.recordings.formats.roles import Roles, assign_roles, is_even
from ballpass.trainer.recordings.formats.seams import breaks_among
from ballpass.trainer.recordings.formats.sensor_columns import JOINED
from ballpass.trainer.recordings.formats.table import MOST_TOTALS, Block, Column, Contents, Table
from ballpass.trainer.recordings.rates import RateClaim
from ballpass.trainer.recordings.recording import Samples
from ballpass.trainer.recordings.signals.choosing import Offer, choose, likely_axes, name_channels
from ballpass.trainer.recordings.signals.clock import Clock
from ballpass.trainer.recordings.signals.clock_columns import with_one_clock
from ballpass.trainer.recordings.signals.clock_rate import clock_for
from ballpass.trainer.recordings.signals.fact_columns import (
    capture_starts,
    check_one_rate,
    with_intervals_summed,
    with_stated_units,
)
from ballpass.trainer.recordings.signals.order import oldest_first
from ballpass.trainer.recordings.signals.sensors import by_sensor

log = logging.getLogger(__name__)

_REGISTER_BITS = range(10, 25)
_FEWEST_VALUES = 8  # on each side of zero, where an error value or a switch has one


@dataclass(frozen=True, eq=False)
class Channel:
    name: str
    column: Column
    samples: Samples  # in the file's own unit
    rates: list[RateClaim]
    gaps: set[int]
    times: tuple[Column, Clock] | None  # its rate and gaps are apart from those above, and can be overruled


@dataclass(frozen=True, eq=False)
class FileReading:
    format: str
    channels: list[Channel]
    ignored: dict[str, str]  # what else the file holds: name to reason
    rpm: float | None


def read_channels(
    path: Path, wanted: str | None, interleaved: int | None = None, *, every: bool = False
) -> FileReading:
    """The channel that is `wanted`. With no name, the only one, or with `every`, all of them."""
    with _opened(path, interleaved) as (format_name, contents, roles, ignored):
        offers = name_channels(roles, ignored)
        if wanted is not None or not every:
            offers = [choose(offers, wanted, ignored)]
        else:
            offers = [offer for offer in offers if offer.is_usual]
        channels = [
            channel
            for table in contents.tables
            if (chosen := [offer for offer in offers if offer.table is table])
            for channel in _load(chosen, table, roles[table], contents)
        ]
    return FileReading(format_name, channels, ignored, contents.rpm)


def accelerometer_channels(path: Path, interleaved: int | None = None) -> tuple[list[str], list[str]]:
    """Those that their units or names show to be an accelerometer's, and the others that might be.

    None are given where there are too many to be axes.
    """
    with _opened(path, interleaved) as (_, _, roles, ignored):
        offers = name_channels(roles, ignored)
    joined = [offer.name for offer in offers if JOINED in offer.name]
    if joined and "/" in offers[0].name:
        log.info(f"{path}: its rows are read as several sensors'. For one, give --channel {joined[0]!r}.")
    return likely_axes(offers)


@contextmanager
def _opened(
    path: Path, interleaved: int | None
) -> Iterator[tuple[str, Contents, dict[Table, Roles], dict[str, str]]]:
    """The format's name, the tables, their columns' roles, and why each other column is no channel."""
    file_format = identify(path)
    with parsing(file_format.name, path.stat().st_size), ExitStack() as files:
        contents = file_format.open(path, files, interleaved)
        tables = (oldest_first(with_one_clock(table)) for table in contents.tables)
        # Among several sensors, an interval may be since any row or since the sensor's own last one.
        parts = [by_sensor(table, contents.ignored) or [with_intervals_summed(table)] for table in tables]
        contents.tables = [with_stated_units(part) for own in parts for part in own]
        roles = {table: assign_roles(table.columns) for table in contents.tables}
        ignored = contents.ignored | {
            table.title(place): reason
            for table in contents.tables
            for place, reason in roles[table].ignored.items()
        }
        yield file_format.name, contents, roles, ignored


def _load(offers: Sequence[Offer], table: Table, roles: Roles, contents: Contents) -> Iterator[Channel]:
    clock_places = {offer.place: roles.clock_of(offer.place) for offer in offers}
    clocks = {place: clock_for(table.columns[place]) for place in clock_places.values() if place is not None}
    # A bytearray grows in place, where joining blocks would hold every sample twice.
    stores = {offer.place: bytearray() for offer in offers}
    names = {offer.place: offer.name for offer in offers}
    counts: Counter[int] = Counter()
    for place, block in table.scan([*stores, *clocks]):
        values: Block = np.ascontiguousarray(block, dtype=np.float64 if place in clocks else np.float32)
        _check_finite(values, block, names.get(place, table.columns[place].name), counts[place])
        counts[place] += len(values)
        if place in clocks:
            clocks[place].add(values)
        else:
            stores[place] += values.data
    # Times of arrival hide a lost row, and so does rounding. A counter beside them shows it.
    for place, clock in clocks.items():
        if roles.counters and roles.times and (clock.skips or not is_even(table.columns[place])):
            clock.add_skips(table.whole(roles.counters[0]))
    check_one_rate(table, roles)
    captures = capture_starts(table)
    for offer in offers:
        column, samples = offer.column, np.frombuffer(stores[offer.place], dtype=np.float32)
        if not len(samples):
            raise InputError(f"channel {offer.name!r} has no samples. Record or export it again.")
        _restore_sign(samples, offer.name)
        rates, gaps = [*column.rates, *contents.rates, *roles.rates], {*column.gaps}
        gaps.update(start for start in captures if start < len(samples))
        times = None
        if (clock_place := clock_places[offer.place]) is not None and clock_place in roles.times:
            times = (table.columns[clock_place], clocks[clock_place])
            _check_all_timed(len(samples), counts[clock_place], offer.name)
        elif clock_place is not None:
            gaps.update(clocks[clock_place].gaps, breaks_among(clocks[clock_place].seams, samples))
        _check_no_totals(samples, offer.name)
        if not times:
            gaps.update(breaks_among(column.seams, samples))
        column = replace(column, unit=column.unit or contents.unit)
        yield Channel(offer.name, column, samples, rates, gaps, times)


def _check_all_timed(samples: int, times: int, name: str) -> None:
    if 0 < (untimed := samples - times) <= min(MOST_TOTALS, samples / 4):
        raise InputError(
            f"the last {untimed} value(s) of {name!r} have no time, and may be totals. Remove those rows."
        )


def _check_no_totals(samples: Samples, name: str) -> None:
    """Last rows with no label, among which the least and the greatest sample come again."""
    if len(samples) < 8 * MOST_TOTALS:
        return
    rest, last = np.split(samples, [-MOST_TOTALS // 2])
    extremes = [rest.min(), rest.max()]
    # A clipped, coarse or repeating signal reaches them often.
    if all(value in last and np.count_nonzero(rest == value) <= 2 for value in extremes):
        raise InputError(
            f"the last rows of {name!r} repeat its least and greatest values, and may be totals. Remove "
            "those rows."
        )


def _restore_sign(samples: Samples, name: str) -> None:
    """A signed register that was saved as unsigned lies at both ends of its range, and never between."""
    if samples[0] < 0 or samples[0] % 1 or samples.min() < 0:
        return
    if (bits := int(samples.max()).bit_length()) not in _REGISTER_BITS:
        return
    high, low = samples >= 2**bits * 3 // 4, samples < 2**bits // 4
    if not (high | low).all() or np.any(samples % 1):
        return
    sides = (np.unique(samples[side][: limits.BLOCK_VALUES]) for side in (high, low))
    if min(int(np.count_nonzero(high[1:] != high[:-1])), *map(len, sides)) >= _FEWEST_VALUES:
        samples[high] -= 2**bits
        log.warning(
            "Channel %r wraps from 0 to %d, so it is read as signed %d-bit numbers.", name, 2**bits - 1, bits
        )


def _check_finite(values: Block, original: Block, name: str, offset: int) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        at = int(np.argmin(finite))
        found = "NaN (not a number)" if np.isnan(values[at]) else f"{original[at]:g}"
        raise InputError(
            f"sample {offset + at + 1:,} of {name!r} is {found}. Remove that part, or export the file again."
        )
