"""CSV, TSV and other tables in text."""

import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain, compress, islice, pairwise, repeat, takewhile
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.cells import NUMBER, TIMESTAMP, is_label, split, trimmed
from ballpass.trainer.recordings.formats.comments import (
    comment_in,
    stated_rates,
    without_caption,
    without_comments,
)
from ballpass.trainer.recordings.formats.decoding import open_decoded
from ballpass.trainer.recordings.formats.headings import Notes, headings_among, restates, seams_among
from ballpass.trainer.recordings.formats.layout import Layout, find_layout, with_holes
from ballpass.trainer.recordings.formats.printed import hides_samples, printed_form
from ballpass.trainer.recordings.formats.roles import assign_roles, likely_seconds
from ballpass.trainer.recordings.formats.runs import (
    FEWEST_IN_A_RUN,
    as_channels,
    check_one_channel,
    from_runs,
    in_order_of_time,
    is_lone_name,
    role_beside,
)
from ballpass.trainer.recordings.formats.seams import Seam
from ballpass.trainer.recordings.formats.sensor_columns import (
    HEADINGS,
    JOINED,
    MOST_SENSORS,
    in_strict_turns,
    numbers_name_sensors,
    rows_of_sensors,
    text_names_sensors,
)
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    MOST_TOTALS,
    Block,
    Column,
    Contents,
    Series,
    Table,
    in_blocks,
    with_columns,
)
from ballpass.trainer.recordings.formats.timestamps import Timestamps
from ballpass.trainer.recordings.names import quoted, words
from ballpass.trainer.recordings.rates import unless_decimated
from ballpass.trainer.recordings.units import Unit, known_unit, split_heading, stated_unit

log = logging.getLogger(__name__)

_HEAD_CHARACTERS = 1 << 16
_BLOCK_CHARACTERS = 1 << 22
_LINE_CHARACTERS = 1 << 18
_EDGE_COLUMNS = 8
_SHORTEST_BLOCK = 8  # rows between empty ones
_TAIL_BYTES = 1 << 12
_UNIT_STATEMENT = re.compile(r'\W{0,9}(?:acc[a-z]*[ _])?units?["\s:=,;]+([^,;\t"]+)[,;"\s]*', re.IGNORECASE)
# One that spans lines holds no numbers beside separators, or its marks may be two rows' ditto or inch marks.
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n])"(?:[^"\n]*|(?:(?![,;\t]\d|\d[,;\t])[^"]|""){1,999})"(?![^,;\t\n])')
_TOTAL = re.compile(
    r"(?i)(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|rms|std?\W*(?:dev\w*)?|sum|total|variance)\W*"
)
_ONE_ROW = re.compile(r"(?:[-+.\deE]+[,;\t ]+){32}")


def open_text(path: Path, files: ExitStack, interleaved: int | None) -> Contents:
    text = files.enter_context(open_decoded(path, _HEAD_CHARACTERS))
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read().decode(text.encoding, errors="replace")
    return read_table(text, tail, interleaved)


def read_table(
    text: TextIO,
    tail: str,
    interleaved: int | None,
    *,
    prefix: str = "",
    line_word: str = "line",
    labels: Sequence[str] = (),
) -> Contents:
    """`tail` is the end of the text, where comments may follow the table. `labels` name the columns."""
    head = text.read(_HEAD_CHARACTERS) + text.readline(_LINE_CHARACTERS) + text.readline(_LINE_CHARACTERS)
    if _cells_on_one_line(head) != head:
        whole = io.StringIO(_cells_on_one_line(head + text.read()))
        return read_table(whole, tail, interleaved, prefix=prefix, line_word="row", labels=labels)
    if not labels and (printed := printed_form(head)):
        table = io.StringIO(printed.as_table(head + text.read()))
        return read_table(table, printed.as_table(tail), interleaved, prefix=prefix, labels=printed.names)
    if "\n" not in head.strip() and _ONE_ROW.match(head):
        separator = "[;\t ]+" if re.search(r"\d[;\t ]", head) else ", ?"
        values = io.StringIO(re.sub(separator, "\n", head + text.read()))
        contents = read_table(values, "", interleaved, line_word="value")
        if not interleaved:
            check_one_channel(next(contents.tables[0].scan([0]))[1])
        return contents
    lines = head.split("\n")
    last_lines = list(filter(str.strip, tail.splitlines()[:0:-1]))
    footer = list(takewhile(lambda line: comment_in(line) is not None, last_lines))[::-1]
    layout = find_layout(lines[:-1] if text.read(1) and len(lines) > 1 else lines, footer)
    layout = replace(layout, names=[*labels, *layout.names[len(labels) :]])
    _check_no_hidden_samples(layout)
    key = _sensor_of_unlike_rows(layout, interleaved)
    if key is not None:
        layout = layout if interleaved else with_holes(layout)
        layout = replace(layout, value_columns=[place for place in layout.value_columns if place != key])
    notes = [(f"{line_word} {number}", line) for number, line in enumerate(lines[: layout.first_row], 1)]
    notes += [("a comment below the table", line) for line in footer]
    scanner = _Scanner(text, layout, line_word)
    top = lines[: layout.first_row]
    headed, seams, restated = _between_the_rows(scanner, layout, top, len(footer), line_word)
    notes += restated
    ignored = {
        layout.names[place] or f"column {place + 1}": "text"
        if 2 * filled > len(layout.rows)
        else "mostly empty"
        for place in range(layout.width)
        if place not in layout.value_columns
        and ((filled := sum(bool(row[place]) for row in layout.rows)) or layout.names[place])
    }
    for name, reason in ignored.items():
        if reason == "text" and name.casefold().startswith("time"):
            log.warning(
                "Column %r is neither numbers nor timestamps, so it gives no rate and shows no gaps.", name
            )
    beside = scanner.beside_the_samples() if interleaved or len(layout.value_columns) > 1 else {}
    places = [place for place in layout.value_columns if place not in beside]
    names = [layout.names[place] for place in places]
    if places and interleaved not in (None, len(places)):
        order = in_order_of_time(names, scanner.first_rows(places), interleaved)
        keys = [*headed.values()] if key is None else [scanner.text_column(key, "sensor")]
        clocks = (scanner.describe(place, "") for place, role in beside.items() if role == "time")
        period = next(map(_period, clocks), 0) if key is None else 0
        tables, in_order = [], np.array(names)[order].tolist()
        sensors = rows_of_sensors(keys)
        joined = [(JOINED, None)] if sensors and key is None else []
        for name, own in [*sensors.items(), *joined] or [("", None)]:
            rows = scanner.runs(places, interleaved, own)
            runs = (run[order] if len(run) == len(names) else run for run in rows)
            tables += from_runs(runs, in_order, interleaved, prefix + name, period, is_named=bool(name))
        beside |= {} if key is None else {key: "sensor"}
        ignored |= {layout.names[place] or f"column {place + 1}": why for place, why in beside.items()}
    else:
        is_open = not interleaved and len(places) > 1
        assumed = as_channels(names, scanner.first_rows(places), "time" in beside.values()) if is_open else ()
        texts = {
            title: scanner.text_column(place, "sensor" if place == key else "")
            for place in range(layout.width)
            if ignored.get(title := layout.names[place] or f"column {place + 1}") == "text"
            and layout.names.count(title) < 2
        }
        columns = [scanner.describe(place, prefix) for place in layout.value_columns]
        tables = [with_columns(Table(columns, scanner.scan, headed | texts), seams=seams, assumed=assumed)]
    if layout.passed_over:
        said = (
            f"the {layout.passed_over} row(s) of numbers above {line_word} {layout.first_row + 1} are "
            "unlike the rest, and are read as settings. If they are samples, only they are lost."
        )
        tables = [with_columns(table, assumed=(*table.columns[0].assumed, said)) for table in tables]
    rates = unless_decimated(stated_rates(notes, layout.decimal_comma), (line[:200] for _, line in notes))
    return Contents(tables, rates, ignored=ignored, unit=_stated_unit(notes))


def _cells_on_one_line(text: str) -> str:
    """A spreadsheet quotes a heading or a remark that has line breaks."""
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)


def _period(clock: Column) -> float:
    """In seconds, or 0 if that is not known. A coarse clock spoils the median, and a long pause the mean."""
    jumps = np.diff(np.asarray(clock.head))
    return float(min(np.median(jumps), jumps.mean()) * (likely_seconds(clock) or 0)) if len(jumps) else 0


def _between_the_rows(
    scanner: "_Scanner", layout: Layout, above: list[str], footer: int, line_word: str
) -> tuple[dict[str, Series], dict[int, Seam], list[tuple[str, str]]]:
    """The column that headings amount to, the seams, and each note that states a fact anew."""
    if not (comments := scanner.comments(footer)):
        return {}, {}, []
    _check_same_columns(comments, layout, line_word)
    top = [_bare(line) for line in above if comment_in(line) or (line and line in comments.values())]
    between, length = scanner.by_row(comments)
    headings, are_sensors = headings_among(notes := {0: top} | between)
    seams = seams_among(notes) | dict.fromkeys(headings, Seam.SURE)
    restated = [(f"{line_word} {at}", line) for at, line in comments.items() if restates(top, line)]
    if not headings:
        return {}, seams, restated
    if words(" ".join(layout.names)) == words(headings[0]):
        layout.names[:] = [""] * len(layout.names)  # the first heading was taken for them
    entries = np.repeat(np.array(list(headings.values()), dtype=object), np.diff([*headings, length]))
    column = Column("sensor" if are_sensors else "", head=entries[:HEAD_VALUES])
    return {HEADINGS: Series(column, in_blocks(entries))}, seams, restated


def _bare(line: str) -> str:
    """A comment without its mark and any rule around it, unless the rule is all there is."""
    text = line.strip('"').lstrip(" \t#%/;")
    return text.strip(' \t-=*_,;"') or line.strip(' \t";,')[:1]


def _check_same_columns(comments: dict[int, str], layout: Layout, line_word: str) -> None:
    names = [split_heading(name)[0].casefold() for name in layout.names if name]
    for line, text in comments.items() if len(names) > 1 else ():
        cells = [split_heading(cell)[0].casefold() for cell in split(without_caption(text), layout.separator)]
        if len(cells) == len(names) and cells != names and 2 * len(set(cells) & set(names)) >= len(names) > 1:
            raise InputError(f"{line_word} {line:,} names the columns anew. Split the file there.")


def _check_no_hidden_samples(layout: Layout) -> None:
    """With no names, the other channels would move up into the place of one that is taken for text."""
    for place in () if any(layout.names) else set(range(layout.width)) - set(layout.value_columns):
        if hides_samples(cells := [row[place] for row in layout.rows]):
            raise InputError(
                f"column {place + 1} has text joined to its numbers, as in {quoted(cells[-1])}. Put a comma "
                "between them, or remove the text."
            )


def _sensor_of_unlike_rows(layout: Layout, interleaved: int | None) -> int | None:
    """The column that names the sensors, if their rows are runs of samples, or fill different columns."""
    shapes = [tuple(map(bool, trimmed(row))) for row in layout.rows[:-1]]
    for place in range(min(layout.width, _EDGE_COLUMNS)) if interleaved or len(set(shapes)) > 1 else ():
        name, cells = layout.names[place], np.array([row[place] for row in layout.rows], dtype=object)
        kinds = len(set(cells))
        if kinds > MOST_SENSORS or (not interleaved and len(set(zip(cells, shapes, strict=False))) > kinds):
            continue
        if place not in layout.value_columns:
            is_tag = not (name or interleaved) and all(cells) and min(Counter(cells).values()) > 1
            if is_tag or text_names_sensors(Column(name, head=cells)):
                return place
        elif len(layout.value_columns) > 1 and all(map(str.isdecimal, cells)):
            samples = np.array([row[layout.width // 2] for row in layout.rows])
            is_lone_cycle = not name and in_strict_turns(cells) and not in_strict_turns(samples)
            if is_lone_cycle or numbers_name_sensors(name, cells.astype(float), []):
                return place
    return None


def _stated_unit(lines: list[tuple[str, str]]) -> Unit | None:
    """From a note such as "Unit: mg". Several that differ could each mean any column."""
    notes = filter(None, (_UNIT_STATEMENT.fullmatch(line[:200]) for _, line in lines))
    units = {unit for note in notes if (unit := known_unit(note[1])) and unit.base in ("g", "V", "counts")}
    return units.pop() if len(units) == 1 else None


class _Scanner:
    def __init__(self, text: TextIO, layout: Layout, line_word: str) -> None:
        self._text, self._layout, self._line_word = text, layout, line_word
        self._parsers: dict[int, Callable[[pl.Series], pl.Series]] = {}

    def describe(self, place: int, prefix: str) -> Column:
        layout = self._layout
        name, unit = split_heading(layout.names[place])
        cells = pl.Series([row[place] for row in layout.rows], dtype=pl.String)
        unit = stated_unit(layout.units[place]) or unit
        self._parsers[place] = _hexadecimal if place == layout.hexadecimal else self._numbers
        if sum(bool(TIMESTAMP.fullmatch(cell)) for cell in cells.head(9)) * 2 > min(9, len(cells)):
            self._parsers[place] = Timestamps(next(filter(TIMESTAMP.fullmatch, cells)), self._title(place))
            name, unit = name or "time", known_unit("s")
        head = self._parsers[place](cells).to_numpy()
        head = head if layout.has_holes else head[~np.isnan(head)]
        return Column(name, unit, head, prefix, written=next(filter(NUMBER.fullmatch, cells[1:]), ""))

    def text_column(self, place: int, default_name: str) -> Series:
        head = np.array([row[place] for row in self._layout.rows], dtype=object)
        return Series(
            Column(self._layout.names[place] or default_name, head=head),
            lambda: (_as_objects(rows[str(place)]) for rows in self._blocks([place])),
        )

    def first_rows(self, places: list[int]) -> Block:
        cells = pl.Series([row[place] for row in self._layout.rows for place in places], dtype=pl.String)
        return self._numbers(cells).to_numpy().reshape(-1, len(places))

    def beside_the_samples(self) -> dict[int, str]:
        """The times, indices and classes at either end of a wide row, each with its role."""
        places = self._layout.value_columns
        edges = sorted({*places[:_EDGE_COLUMNS], *places[-2:]})
        columns = [self.describe(place, "") for place in edges]
        roles, samples = assign_roles(columns).ignored, self.first_rows(places[len(places) // 4 :])
        beside: dict[int, str | None] = {}
        for at, (place, column) in enumerate(zip(edges, columns, strict=True)):
            if place == self._layout.hexadecimal:
                beside[place] = "index"
            elif column.name or len(places) < FEWEST_IN_A_RUN:
                is_lone = column.name and is_lone_name(self._layout.names[place], self._layout.names)
                beside[place] = roles.get(at, "beside the samples" if is_lone else None)
            elif column.head is not None and len(column.head):
                beside[place] = role_beside(column.head, samples[:, :-2], roles.get(at))
        return {place: role for place, role in beside.items() if role}

    def runs(self, places: list[int], count: int, own: Block | None) -> Iterator[Block]:
        """The samples of each row, or of each that is a sensor's `own`. A single column is one run."""
        if len(places) > 1 or len(self._layout.rows) == 1:
            return compress(self._runs(places, count), repeat(True) if own is None else own)
        blocks = self.scan([self._layout.value_columns.index(places[0])])
        run = np.concatenate([block for _, block in blocks])
        return iter([run if own is None else run[own[: len(run)]]])

    def _runs(self, places: list[int], count: int) -> Iterator[Block]:
        layout = self._layout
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
                    f"{self._line_word} {line} has {len(cells):,} numbers, which do not divide into {count} "
                    "interleaved channels. Check --interleaved, or remove that row."
                )
            if row:
                yield values

    def scan(self, wanted: Sequence[int]) -> Iterator[tuple[int, Block]]:
        layout = self._layout
        ended: dict[int, int] = {}  # the line of a column's first empty cell
        last_rows = ends = pl.DataFrame()
        for rows in self._blocks([layout.value_columns[index] for index in wanted]):
            self._check_width(rows)
            ends = ends if len(ends) else rows.head(MOST_TOTALS)
            last_rows = pl.concat([last_rows, rows.tail(MOST_TOTALS)], how="diagonal").tail(MOST_TOTALS)
            for index in wanted:
                yield index, self._values(rows, layout.value_columns[index], ended)
        # A channel may be shorter than its neighbours, but one short row at the end is a broken file.
        for place in layout.value_columns if len(last_rows) > 1 and not layout.has_holes else ():
            before, last = (bool(cell and cell.strip()) for cell in last_rows[str(place)][-2:])
            if before and not last:
                raise self._fault(last_rows["line"][-1], place, "has no value, so the file seems cut off")
        self._check_no_labels(pl.concat([ends, last_rows], how="diagonal"))

    def _check_no_labels(self, rows: pl.DataFrame) -> None:
        """A label such as "Mean" marks its whole row as no sample, whichever channel is read."""
        layout = self._layout
        usual = {cell for row in layout.rows[MOST_TOTALS:-MOST_TOTALS] for cell in row[:_EDGE_COLUMNS]}
        for line, *cells in rows.rows() if usual and not layout.has_holes else ():
            for place, cell in enumerate((cell or "").strip() for cell in cells[:_EDGE_COLUMNS]):
                is_word = place == layout.value_columns[0] == 0 != layout.hexadecimal and is_label(cell)
                if cell not in usual and (is_word or _TOTAL.fullmatch(cell)):
                    raise self._fault(line, place, f"holds {quoted(cell)}, so its row seems to be no sample")

    def comments(self, footer: int) -> dict[int, str]:
        """Those between the rows, by their line. Empty rows count as empty comments, unless they abound."""
        found: dict[int, str] = {}
        line = self._layout.first_row + 1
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
            while found and not found.popitem()[1]:
                continue
        return {at: _bare(text) for at, text in found.items()}

    def by_row(self, comments: dict[int, str]) -> tuple[Notes, int]:
        """Those with rows below them, and the number of all rows."""
        lines, length = np.array(list(comments)), 0
        rows = np.zeros(len(lines), dtype=int)
        for block in self._blocks([]):
            rows += np.searchsorted(block["line"].to_numpy(), lines)
            length += len(block)
        notes: Notes = {}
        for row, text in zip(rows.tolist(), comments.values(), strict=True):
            notes.setdefault(row, []).extend([text] * bool(text))
        return {row: texts for row, texts in notes.items() if 0 < row < length}, length

    def _texts(self) -> Iterator[tuple[str, str]]:
        """Each block of lines, with and without its comments."""
        text = self._text
        text.seek(0)
        for _ in range(self._layout.first_row):
            text.readline()
        while block := text.read(_BLOCK_CHARACTERS):
            block += text.readline(_BLOCK_CHARACTERS)
            yield block, without_comments(block, self._layout.separator)

    def _blocks(self, places: list[int]) -> Iterator[pl.DataFrame]:
        """Cells as text, with one more column than the table has, and without empty rows and comments.

        Away from the table's ends, only the `places` are sure to be there.
        """
        layout = self._layout
        names = [str(place) for place in range(layout.width + 1)]
        header = layout.separator.join(names) + "\n"
        line = layout.first_row + 1
        needed = [names[place] for place in sorted({*places, layout.value_columns[0], layout.width})]
        for at, ((_, plain), (_, following)) in enumerate(pairwise(chain(self._texts(), [("", "")]))):
            content = (header + plain).encode()
            content = _single_spaces(content) if layout.separator == " " else content
            rows = self._parse(content, line, needed if at and len(following) >= _BLOCK_CHARACTERS else names)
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
                separator=self._layout.separator,
                columns=columns,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
            if b'"' not in content or len(rows) >= content.count(b"\n") - 1:
                return rows
        lines = content.split(b"\n")[1:]
        line += next((at for at, text in enumerate(lines) if text.count(b'"') % 2), 0)
        raise InputError(
            f"{self._line_word} {line:,} has a quotation mark that is not closed on that line. "
            "Remove it, or the line break in that cell."
        )

    def _check_width(self, rows: pl.DataFrame) -> None:
        """Extra cells mean that the others may have shifted. Oscilloscopes add some to the first row."""
        layout = self._layout
        extra = pl.col(str(layout.width)).str.strip_chars() != ""
        if rows[str(layout.width)].null_count() < len(rows):
            for line in rows.filter(extra & (pl.col("line") > layout.first_row + 1))["line"].head(1):
                raise InputError(
                    f"{self._line_word} {line:,} has more than the table's {layout.width} cells. Correct or "
                    "remove it; a decimal comma needs a semicolon or tab as the separator."
                )

    def _values(self, rows: pl.DataFrame, place: int, ended: dict[int, int]) -> Block:
        cells, parse = rows[str(place)], self._parsers[place]
        values = parse(cells)
        if values.null_count():
            cells = cells.str.strip_chars(' \t"\xa0').str.replace_all("\u2212", "-").fill_null("")
            values = parse(cells)
        good = values.is_finite().fill_null(False)
        if self._layout.has_holes or (place not in ended and good.all()):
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
        comma = self._layout.decimal_comma
        # Beside decimal commas a point marks thousands, so such a cell must fail.
        if comma and cells.str.contains(".", literal=True).any():
            cells = cells.str.replace(".", "?", literal=True)
        if comma or (comma is None and self._layout.separator == ";"):
            cells = cells.str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _title(self, place: int) -> str:
        name = "".join(self._layout.names[place : place + 1])
        return f"column {place + 1} ({name})" if name else f"column {place + 1}"

    def _fault(self, line: int, place: int, cause: str) -> InputError:
        self._text.seek(0)
        cells = split(next(islice(self._text, line - 1, None), ""), self._layout.separator)
        is_title = re.match(r"\W*[^\W\d]", "".join(cells)) and not any(map(NUMBER.fullmatch, cells))
        remedy = ", or put # before it if it heads a sensor's or a capture's rows" if is_title else ""
        return InputError(
            f"{self._line_word} {line}, {self._title(place)} {cause}. Correct or remove that row{remedy}."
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
