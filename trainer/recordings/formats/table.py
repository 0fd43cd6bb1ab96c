"""What every format is turned into: columns of numbers that can be read block by block."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.limits import BLOCK_VALUES
from ballpass.trainer.recordings.names import column_title
from ballpass.trainer.recordings.rates import RateClaim
from ballpass.trainer.recordings.units import Unit

Block = NDArray[Any]
Scan = Callable[[Sequence[int]], Iterator[tuple[int, Block]]]

HEAD_VALUES = 2048
MOST_TOTALS = 16  # rows such as a mean, which people add below a column


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # empty where the file gives none
    unit: Unit | None = None
    head: Block | None = None  # its first values; None where the format says that it is a channel
    prefix: str = ""  # the sheet, group or struct that holds it
    written: str = ""  # one of its first cells, where they are text
    rates: tuple[RateClaim, ...] = ()
    rounded_step: RateClaim | None = None  # if it sums a constant interval that has too few digits
    gaps: tuple[int, ...] = ()
    runs: tuple[tuple[int, ...], float] | None = None  # each row's first sample, and their pace in Hz
    seams: dict[int, Seam] = field(default_factory=dict)  # count only where no times tell
    full_scale_counts: int | None = None  # for whole numbers that are read as shares of full scale
    assumed: tuple[str, ...] = ()  # where the form has a second meaning: what was taken, and the remedy
    on_request: bool = False  # it is that second meaning, and is read only if it is asked for


@dataclass(frozen=True, eq=False)
class Table:
    """Columns that lie side by side, so that a time column among them describes the others."""

    columns: list[Column]
    scan: Scan  # takes columns by their place, and yields each one's blocks in order
    texts: dict[str, "Series"] = field(default_factory=dict)  # the columns of text, which may name sensors

    def blocks(self, place: int) -> Iterator[Block]:
        return (block for _, block in self.scan([place]))

    def whole(self, place: int) -> Block:
        return np.concatenate(list(self.blocks(place)))

    def values_at(self, places: list[int], rows: Block) -> dict[int, Block]:
        """Each column's values in these `rows`, or NaN where it has ended."""
        values = {place: np.full(rows.shape, np.nan) for place in places}
        done: Counter[int] = Counter()
        for place, block in self.scan(places):
            within = (rows >= done[place]) & (rows < done[place] + len(block))
            values[place][within] = block[rows[within] - done[place]]
            done[place] += len(block)
            if min(done[place] for place in places) > rows.max():
                break
        return values

    def title(self, place: int) -> str:
        return column_title(self.columns[place].name, place)

    def series(self, place: int) -> "Series":
        return Series(self.columns[place], partial(self.blocks, place))


@dataclass(eq=False)
class Contents:
    tables: list[Table]
    rates: list[RateClaim] = field(default_factory=list)
    rpm: float | None = None
    ignored: dict[str, str] = field(default_factory=dict)  # name to reason
    unit: Unit | None = None  # of the channels that state none

    def with_own_rates(self) -> list[Table]:
        """The tables, for joining with others to which these rates do not apply."""
        return [
            replace(table, columns=[replace(one, rates=(*one.rates, *self.rates)) for one in table.columns])
            for table in self.tables
        ]


@dataclass(frozen=True, eq=False)
class Series:
    """A column that is read apart from its neighbours."""

    column: Column
    blocks: Callable[[], Iterator[Block]]


def in_blocks(values: Any) -> Callable[[], Iterator[Block]]:
    """For anything with a length that can be sliced."""
    return lambda: (np.asarray(values[at : at + BLOCK_VALUES]) for at in range(0, len(values), BLOCK_VALUES))


def side_by_side(series: Sequence[Series]) -> Table:
    return Table(
        [one.column for one in series],
        lambda places: ((place, block) for place in places for block in series[place].blocks()),
    )


def with_columns(table: Table, **changes: Any) -> Table:
    return replace(table, columns=[replace(column, **changes) for column in table.columns])


def rows_where(
    differs: Callable[[Block, Block], Block], blocks: Iterator[Block]
) -> tuple[dict[int, Any], int]:
    """The rows that differ from the one above, each with its value, and the number of all rows."""
    rows: dict[int, Any] = {}
    done, last = 0, None
    for block in filter(len, blocks):
        above = np.concatenate([block[:1] if last is None else last, block[:-1]])
        found = np.flatnonzero(differs(block, above))
        rows.update(zip((done + found).tolist(), block[found].tolist(), strict=True))
        done, last = done + len(block), block[-1:]
    return rows, done
