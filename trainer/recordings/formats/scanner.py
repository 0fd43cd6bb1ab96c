"""Reading the rows of a text table whose layout is known, block by block."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, pairwise, repeat
from typing import TextIO

import numpy as np
import polars as pl

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.cells import NUMBER, TIMESTAMP, is_label, split, trimmed
from ballpass.trainer.recordings.formats.comments import (
    bare_comment,
    without_comments,
)
from ballpass.trainer.recordings.formats.headings import Notes
from ballpass.trainer.recordings.formats.layout import Layout
from ballpass.trainer.recordings.formats.table import (
    MOST_TOTALS,
    Block,
    Column,
    Series,
)
from ballpass.trainer.recordings.formats.timestamps import Timestamps
from ballpass.trainer.recordings.names import quoted
from ballpass.trainer.recordings.units import known_unit, split_heading, stated_unit

EDGE_COLUMNS = 8  # those at the left, where a row's time, label or sensor may stand
_BLOCK_CHARACTERS = 1 << 22
_SHORTEST_BLOCK = 8  # rows between empty ones
_TOTAL = re.compile(
    r"(?i)(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|rms|std?\W*(?:dev\w*)?|sum|total|variance)\W*"
)


class Scanner:
    def __init__(self, text: TextIO, layout: Layout, line_word: str) -> None:
        """`line_word` is what messages call a line, such as "row" in a workbook."""
        self._text, self.layout, self.line_word = text, layout, line_word
        self._parsers: dict[int, Callable[[pl.Series], pl.Series]] = {}

    def describe(self, place: int, prefix: str) -> Column:
        """It also chooses the column's parser, and so must come before a `scan` of it."""
        layout = self.layout
        name, unit = split_heading(layout.names[place])
        cells = pl.Series(layout.cells(place), dtype=pl.String)
        unit = stated_unit(layout.units[place]) or unit
        self._parsers[place] = _hexadecimal if place == layout.hexadecimal else self._numbers
        if sum(bool(TIMESTAMP.fullmatch(cell)) for cell in cells.head(9)) * 2 > min(9, len(cells)):
            self._parsers[place] = Timestamps(next(filter(TIMESTAMP.fullmatch, cells)), self._title(place))
            name, unit = name or "time", known_unit("s")
        head = self._parsers[place](cells).to_numpy()
        head = head if layout.has_holes else head[~np.isnan(head)]
        return Column(name, unit, head, prefix, written=next(filter(NUMBER.fullmatch, cells[1:]), ""))

    def text_column(self, place: int, default_name: str) -> Series:
        head = np.array(self.layout.cells(place), dtype=object)
        return Series(
            Column(self.layout.names[place] or default_name, head=head),
            lambda: (_as_objects(rows[str(place)]) for rows in self._blocks([place])),
        )

    def first_rows(self, places: list[int]) -> Block:
        cells = pl.Series([row[place] for row in self.layout.rows for place in places], dtype=pl.String)
        return self._numbers(cells).to_numpy().reshape(-1, len(places))

    def runs(self, places: list[int], count: int, own: Block | None) -> Iterator[Block]:
        """The samples of each row, or of each that is a sensor's `own`. A single column is one run."""
        if len(places) > 1 or len(self.layout.rows) == 1:
            return compress(self._runs(places, count), repeat(True) if own is None else own)
        blocks = self.scan([self.layout.value_columns.index(places[0])])
        run = np.concatenate([block for _, block in blocks])
        return iter([run if own is None else run[own[: len(run)]]])

    def _runs(self, places: list[int], count: int) -> Iterator[Block]:
        layout = self.layout
        # Rows may differ in length, so what follows the samples is counted from the end.
        after = len(trimmed(layout.rows[0])[places[-1] + 1 :])
        self._text.seek(0)
        for line, text in islice(enumerate(self._text, 1), layout.first_row, None):
            row = trimmed(split(without_comments(text, layout.separator).rstrip("\n\x1a"), layout.separator))
            cells = row[places[0] : len(row) - after]
            values = self._numbers(pl.Series(cells, dtype=pl.String)).to_numpy()
            for at in np.flatnonzero(~np.isfinite(values))[:1].tolist():
                raise self._fault(line, places[0] + at, f"holds {quoted(cells[at])}, which is not a number")
            if len(cells) % count:
                raise InputError(
                    f"{self.line_word} {line} has {len(cells):,} numbers, which do not divide into {count} "
                    "interleaved channels. Check --interleaved, or remove that row."
                )
            if row:
                yield values

    def scan(self, wanted: Sequence[int]) -> Iterator[tuple[int, Block]]:
        layout = self.layout
        ended: dict[int, int] = {}  # the line of a column's first empty cell
        first_rows = last_rows = pl.DataFrame()
        for rows in self._blocks([layout.value_columns[index] for index in wanted]):
            self._check_width(rows)
            first_rows = first_rows if len(first_rows) else rows.head(MOST_TOTALS)
            last_rows = pl.concat([last_rows, rows.tail(MOST_TOTALS)], how="diagonal").tail(MOST_TOTALS)
            for index in wanted:
                yield index, self._values(rows, layout.value_columns[index], ended)
        if not layout.has_holes:
            self._check_not_cut_off(last_rows)
            self._check_no_labels(pl.concat([first_rows, last_rows], how="diagonal"))

    def _check_not_cut_off(self, last_rows: pl.DataFrame) -> None:
        """A channel may be shorter than its neighbours, but one short row at the end is a broken file."""
        if len(last_rows) < 2:
            return
        for place in self.layout.value_columns:
            before, last = (bool(cell and cell.strip()) for cell in last_rows[str(place)][-2:])
            if before and not last:
                raise self._fault(last_rows["line"][-1], place, "has no value, so the file seems cut off")

    def _check_no_labels(self, rows: pl.DataFrame) -> None:
        """A label such as "Mean" marks its whole row as no sample, whichever channel is read."""
        layout = self.layout
        usual = {cell for row in layout.rows[MOST_TOTALS:-MOST_TOTALS] for cell in row[:EDGE_COLUMNS]}
        if not usual:
            return
        starts_with_numbers = layout.value_columns[0] == 0 and layout.hexadecimal != 0
        for line, *cells in rows.rows():
            for place, cell in enumerate((cell or "").strip() for cell in cells[:EDGE_COLUMNS]):
                is_word = place == 0 and starts_with_numbers and is_label(cell)
                if cell not in usual and (is_word or _TOTAL.fullmatch(cell)):
                    raise self._fault(line, place, f"holds {quoted(cell)}, so its row seems to be no sample")

    def comments(self, footer: int) -> dict[int, str]:
        """Those between the rows, by their line. Empty rows count as empty comments, unless they abound.

        The last `footer` comments are below the table, and are left out.
        """
        found: dict[int, str] = {}
        line = self.layout.first_row + 1
        for block, plain in self._texts():
            ends = np.frombuffer(block.encode(), dtype=np.uint8) == ord("\n")
            inner = ends[: len(block.rstrip("\n"))]
            count, blanks = int(np.count_nonzero(ends)), int(np.count_nonzero(inner[1:] & inner[:-1]))
            has_blanks = 0 < _SHORTEST_BLOCK * blanks < count
            if has_blanks or len(plain) < len(block):
                lines = enumerate(
                    zip(block.split("\n"), plain.removesuffix("\n").split("\n"), strict=False), line
                )
                found |= {at: text for at, (text, kept) in lines if not kept and (text or has_blanks)}
            line += count
        for _ in range(footer):
            while found and not found.popitem()[1]:  # with the empty rows below it
                continue
        return {at: bare_comment(text) for at, text in found.items()}

    def by_row(self, comments: dict[int, str]) -> tuple[Notes, int]:
        """Those with rows below them, and the number of all rows."""
        lines, length = np.array(list(comments)), 0
        rows = np.zeros(len(lines), dtype=int)
        for block in self._blocks([]):
            rows += np.searchsorted(block["line"].to_numpy(), lines)
            length += len(block)
        notes: Notes = {}
        for row, text in zip(rows.tolist(), comments.values(), strict=True):
            notes.setdefault(row, []).extend([text] if text else [])
        return {row: texts for row, texts in notes.items() if 0 < row < length}, length

    def _texts(self) -> Iterator[tuple[str, str]]:
        """Each block of lines, with and without its comments."""
        text = self._text
        text.seek(0)
        for _ in range(self.layout.first_row):
            text.readline()
        while block := text.read(_BLOCK_CHARACTERS):
            block += text.readline(_BLOCK_CHARACTERS)
            yield block, without_comments(block, self.layout.separator)

    def _blocks(self, places: list[int]) -> Iterator[pl.DataFrame]:
        """Cells as text, with one more column than the table has, and without empty rows and comments.

        Away from the table's ends, only the `places` are sure to be there.
        """
        layout = self.layout
        names = [str(place) for place in range(layout.width + 1)]
        header = layout.separator.join(names) + "\n"
        line = layout.first_row + 1
        needed = [names[place] for place in sorted({*places, layout.value_columns[0], layout.width})]
        for at, ((_, plain), (_, following)) in enumerate(pairwise(chain(self._texts(), [("", "")]))):
            content = (header + plain).encode()
            content = _single_spaces(content) if layout.separator == " " else content
            is_inner = at > 0 and len(following) >= _BLOCK_CHARACTERS
            rows = self._parse(content, line, needed if is_inner else names)
            # Nearly always the first value column is full of numbers, and no row needs a closer look.
            if rows[str(layout.value_columns[0])].str.contains(r"^\s*[-+\d]").sum() < len(rows):
                blank = pl.all_horizontal(pl.col(names).str.strip_chars(" \t\x1a").fill_null("") == "")
                rows = rows if rows.width == len(names) else self._parse(content, line, names)
                yield rows.with_row_index("line", line).filter(~blank)
            else:
                yield rows.with_row_index("line", line)
            line += len(rows)

    def _parse(self, content: bytes, line: int, columns: list[str]) -> pl.DataFrame:
        with suppress(pl.exceptions.ComputeError):
            rows = pl.read_csv(
                content,
                separator=self.layout.separator,
                columns=columns,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
            if b'"' not in content or len(rows) >= content.count(b"\n") - 1:
                return rows
        lines = content.split(b"\n")[1:]
        line += next((at for at, text in enumerate(lines) if text.count(b'"') % 2), 0)
        raise InputError(
            f"{self.line_word} {line:,} has a quotation mark that is not closed on that line. "
            "Remove it, or the line break in that cell."
        )

    def _check_width(self, rows: pl.DataFrame) -> None:
        """Extra cells mean that the others may have shifted. Oscilloscopes add some to the first row."""
        layout = self.layout
        extra = pl.col(str(layout.width)).str.strip_chars() != ""
        if rows[str(layout.width)].null_count() < len(rows):
            for line in rows.filter(extra & (pl.col("line") > layout.first_row + 1))["line"].head(1):
                raise InputError(
                    f"{self.line_word} {line:,} has more than the table's {layout.width} cells. Correct or "
                    "remove it; a decimal comma needs a semicolon or tab as the separator."
                )

    def _values(self, rows: pl.DataFrame, place: int, ended: dict[int, int]) -> Block:
        """A column may end early, which is noted in `ended`, but may not go on after that."""
        cells, parse = rows[str(place)], self._parsers[place]
        values = parse(cells)
        if values.null_count():
            cells = cells.str.strip_chars(' \t"\xa0').str.replace_all("\u2212", "-").fill_null("")
            values = parse(cells)
        good = values.is_finite().fill_null(False)
        if self.layout.has_holes or (place not in ended and good.all()):
            return values.to_numpy()
        count = 0 if place in ended else int(good.arg_min() or 0)
        if count < len(rows) and cells[count] and place not in ended:
            kind = "a time like those above it" if isinstance(parse, Timestamps) else "a number"
            raise self._fault(
                rows["line"][count], place, f"holds {quoted(cells[count])}, which is not {kind}"
            )
        if place not in ended:
            ended[place] = rows["line"][count]
        if (cells.slice(count) != "").any():
            raise self._fault(ended[place], place, "is empty")
        return values.head(count).to_numpy()

    def _numbers(self, cells: pl.Series) -> pl.Series:
        comma = self.layout.decimal_comma
        # Beside decimal commas a point marks thousands, so such a cell must fail.
        if comma and cells.str.contains(".", literal=True).any():
            cells = cells.str.replace(".", "?", literal=True)
        if comma or (comma is None and self.layout.separator == ";"):
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _title(self, place: int) -> str:
        name = "".join(self.layout.names[place : place + 1])
        return f"column {place + 1} ({name})" if name else f"column {place + 1}"

    def _fault(self, line: int, place: int, cause: str) -> InputError:
        self._text.seek(0)
        cells = split(next(islice(self._text, line - 1, None), ""), self.layout.separator)
        is_title = re.match(r"\W*[^\W\d]", "".join(cells)) and not any(map(NUMBER.fullmatch, cells))
        remedy = ", or put # before it if it heads a sensor's or a capture's rows" if is_title else ""
        return InputError(
            f"{self.line_word} {line}, {self._title(place)} {cause}. Correct or remove that row{remedy}."
        )


def _as_objects(cells: pl.Series) -> Block:
    """A run of like cells shares one string."""
    lengths, values = cells.rle().struct.unnest()
    return np.repeat(values.str.strip_chars().fill_null("").to_numpy(), lengths.to_numpy())


def _hexadecimal(cells: pl.Series) -> pl.Series:
    digits = cells.str.to_lowercase().str.strip_prefix("0x")
    return digits.str.to_integer(base=16, strict=False).cast(pl.Float64)


def _single_spaces(content: bytes) -> bytes:
    """Columns that are aligned with runs of spaces become cells with one space between them."""
    codes = np.frombuffer(content.replace(b"\t", b" "), dtype=np.uint8)
    surplus = (codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))
    return content[:1] + codes[1:][~surplus].tobytes()
