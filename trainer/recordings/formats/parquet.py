"""Parquet tables, read a column and a block at a time."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from ballpass.trainer.recordings.formats.cells import TIMESTAMP
from ballpass.trainer.recordings.formats.roles import assign_roles
from ballpass.trainer.recordings.formats.runs import as_channels
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    Block,
    Column,
    Contents,
    Series,
    side_by_side,
    with_columns,
)
from ballpass.trainer.recordings.formats.text import read_table
from ballpass.trainer.recordings.limits import BLOCK_VALUES, FILE_BYTES, WHOLE_FILE_BYTES, check_size
from ballpass.trainer.recordings.units import known_unit, split_heading


def open_parquet(path: Path, files: ExitStack, interleaved: int | None) -> Contents:
    table = pl.scan_parquet(path.resolve(), glob=False)
    table = table.unnest(pl.selectors.struct())
    head, length = table.head(HEAD_VALUES).collect(), table.select(pl.len()).collect().item()
    lists = pl.selectors.list(pl.selectors.numeric()) | pl.selectors.array(pl.selectors.numeric())
    first_texts = head.head(1).select(pl.selectors.string().fill_null("")).to_numpy().ravel()
    as_text = interleaved or head.select(lists).width or any(map(TIMESTAMP.fullmatch, first_texts))
    check_size(4 * length * head.width, WHOLE_FILE_BYTES if as_text else FILE_BYTES, "unpacked, it")
    if as_text:
        cells = table.with_columns(("[" + lists.cast(pl.List(pl.String)).list.join(",") + "]").name.keep())
        return read_table(io.StringIO(cells.collect().write_csv()), "", interleaved, line_word="row")

    def blocks(values: pl.Expr) -> Iterator[Block]:
        for start in range(0, length, BLOCK_VALUES):
            yield table.slice(start, BLOCK_VALUES).select(values).collect().to_series().to_numpy()

    contents, numbers, texts = Contents([]), [], {}
    for title, kind in head.schema.items():
        (name, unit), values = split_heading(title), pl.nth(head.get_column_index(title))
        if kind in (pl.Datetime, pl.Duration, pl.Time):
            values = (values - pl.lit(head[title][:1]).first()).dt.total_nanoseconds() / 1e9
            unit = known_unit("s")
        elif not kind.is_numeric() or head[title].null_count() == len(head):
            contents.ignored[title] = "not numbers"
            if kind in (pl.String, pl.Categorical, pl.Enum):
                values = values.cast(pl.String).fill_null("")
                column = Column(name, head=head.select(values).to_series().to_numpy())
                texts[title] = Series(column, partial(blocks, values))
            continue
        values = values.cast(pl.Float64)
        column = Column(name, unit, head.select(values).to_series().to_numpy())
        numbers.append(Series(column, partial(blocks, values)))
    whole = replace(side_by_side(numbers), texts=texts)
    channels = [whole.columns[place] for place in assign_roles(whole.columns).channels]
    if len(channels) > 1:
        rows = np.column_stack([np.asarray(one.head) for one in channels])
        whole = with_columns(whole, assumed=as_channels([one.name for one in channels], rows, has_time=True))
    contents.tables.append(whole)
    return contents
