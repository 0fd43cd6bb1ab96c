"""Parquet tables, read a column and a block at a time."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl

from ballpass.trainer.recordings.formats.runs import FEWEST_IN_A_RUN, check_not_runs
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    Block,
    Column,
    Contents,
    Series,
    side_by_side,
)
from ballpass.trainer.recordings.formats.text import read_table
from ballpass.trainer.recordings.limits import BLOCK_VALUES, FILE_BYTES, WHOLE_FILE_BYTES, check_size
from ballpass.trainer.recordings.units import known_unit, split_heading


def open_parquet(path: Path, files: ExitStack, interleaved: int | None) -> Contents:
    table = pl.scan_parquet(path.resolve(), glob=False)
    head, length = table.head(HEAD_VALUES).collect(), table.select(pl.len()).collect().item()
    check_size(4 * length * head.width, WHOLE_FILE_BYTES if interleaved else FILE_BYTES, "unpacked, it")
    if interleaved:
        return read_table(io.StringIO(table.collect().write_csv()), "", interleaved, line_word="row")

    def blocks(values: pl.Expr) -> Iterator[Block]:
        for start in range(0, length, BLOCK_VALUES):
            yield table.slice(start, BLOCK_VALUES).select(values).collect().to_series().to_numpy()

    contents, numbers, texts = Contents([]), [], {}
    for title, kind in head.schema.items():
        (name, unit), values = split_heading(title), pl.nth(head.get_column_index(title))
        if kind in (pl.Datetime, pl.Duration, pl.Time):
            values = (values - pl.lit(head[title][:1]).first()).dt.total_nanoseconds() / 1e9
            unit = known_unit("s")
        elif not kind.is_numeric():
            contents.ignored[title] = "not numbers"
            if kind in (pl.String, pl.Categorical, pl.Enum):
                values = values.cast(pl.String).fill_null("")
                column = Column(name, head=head.select(values).to_series().to_numpy())
                texts[title] = Series(column, partial(blocks, values))
            continue
        values = values.cast(pl.Float64)
        column = Column(name, unit, head.select(values).to_series().to_numpy())
        numbers.append(Series(column, partial(blocks, values)))
    samples = head.select(pl.selectors.numeric())
    if samples.width >= FEWEST_IN_A_RUN:
        check_not_runs(samples.columns, samples.cast(pl.Float64).to_numpy(), has_time=True)
    contents.tables.append(side_by_side(numbers))
    contents.tables[0].texts.update(texts)
    return contents
