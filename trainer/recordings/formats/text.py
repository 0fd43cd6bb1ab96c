"""CSV, TSV and other tables in text."""

import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.cells import split, trimmed
from ballpass.trainer.recordings.formats.comments import (
    bare_comment,
    comment_in,
    stated_rates,
    unit_in_notes,
    without_caption,
)
from ballpass.trainer.recordings.formats.decoding import open_decoded
from ballpass.trainer.recordings.formats.headings import headings_among, restates, seams_among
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
from ballpass.trainer.recordings.formats.scanner import EDGE_COLUMNS, Scanner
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
    Block,
    Column,
    Contents,
    Series,
    Table,
    in_blocks,
    with_columns,
)
from ballpass.trainer.recordings.names import quoted, words
from ballpass.trainer.recordings.rates import unless_decimated
from ballpass.trainer.recordings.units import split_heading

log = logging.getLogger(__name__)

_HEAD_CHARACTERS = 1 << 16
_LINE_CHARACTERS = 1 << 18
_NOTE_CHARACTERS = 200
_TAIL_BYTES = 1 << 12
# One that spans lines holds no numbers beside separators, or its marks may be two rows' ditto or inch marks.
_QUOTED_CELL = re.compile(r'(?<![^,;\t\n])"(?:[^"\n]*|(?:(?![,;\t]\d|\d[,;\t])[^"]|""){1,999})"(?![^,;\t\n])')
_ONE_ROW = re.compile(r"(?:[-+.\deE]+[,;\t ]+){32}")


class _Between(NamedTuple):
    """What the comments and empty lines between the rows amount to."""

    headings: dict[str, Series]  # as a column of text, if they name sensors or the like
    seams: dict[int, Seam]
    restated: list[tuple[str, str]]  # the place and text of each note that states a fact anew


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
    """`tail` is the end of the text, where comments may follow the table. `labels` name the columns.

    Text that is no plain table is first rewritten as one.
    """
    head = text.read(_HEAD_CHARACTERS) + text.readline(_LINE_CHARACTERS) + text.readline(_LINE_CHARACTERS)
    if _cells_on_one_line(head) != head:
        whole = io.StringIO(_cells_on_one_line(head + text.read()))
        return read_table(whole, tail, interleaved, prefix=prefix, line_word="row", labels=labels)
    if not labels and (printed := printed_form(head)):
        table = io.StringIO(printed.as_table(head + text.read()))
        return read_table(table, printed.as_table(tail), interleaved, prefix=prefix, labels=printed.names)
    if "\n" not in head.strip() and _ONE_ROW.match(head):
        return _read_one_row(head + text.read(), head, interleaved)
    lines, footer = head.split("\n"), _comments_at_end(tail)
    is_partial = bool(text.read(1)) and len(lines) > 1  # then the last line may be too
    layout = find_layout(lines[:-1] if is_partial else lines, footer)
    layout = replace(layout, names=[*labels, *layout.names[len(labels) :]])
    _check_no_hidden_samples(layout)
    if (key := _sensor_of_unlike_rows(layout, interleaved)) is not None:
        layout = layout if interleaved else with_holes(layout)
        layout = replace(layout, value_columns=[place for place in layout.value_columns if place != key])
    scanner, top = Scanner(text, layout, line_word), lines[: layout.first_row]
    between = _between_the_rows(scanner, top, len(footer))
    tables, ignored = _tables(scanner, between, key, interleaved, prefix)
    if layout.passed_over:
        said = (
            f"the {layout.passed_over} row(s) of numbers above {line_word} {layout.first_row + 1} are "
            "unlike the rest, and are read as settings. If they are samples, only they are lost."
        )
        tables = [with_columns(table, assumed=(*table.columns[0].assumed, said)) for table in tables]
    notes = [(f"{line_word} {number}", line) for number, line in enumerate(top, 1)]
    notes += [("a comment below the table", line) for line in footer] + between.restated
    notes = [(place, line[:_NOTE_CHARACTERS]) for place, line in notes]
    rates = unless_decimated(stated_rates(notes, layout.decimal_comma), (line for _, line in notes))
    return Contents(tables, rates, ignored=ignored, unit=unit_in_notes(line for _, line in notes))


def _read_one_row(row: str, head: str, interleaved: int | None) -> Contents:
    """As a column."""
    separator = "[;\t ]+" if re.search(r"\d[;\t ]", head) else ", ?"
    contents = read_table(io.StringIO(re.sub(separator, "\n", row)), "", interleaved, line_word="value")
    if not interleaved:
        check_one_channel(next(contents.tables[0].blocks(0)))
    return contents


def _comments_at_end(tail: str) -> list[str]:
    upwards = filter(str.strip, reversed(tail.splitlines()[1:]))  # the first line may be cut
    return list(takewhile(lambda line: comment_in(line) is not None, upwards))[::-1]


def _tables(
    scanner: Scanner, between: _Between, key: int | None, interleaved: int | None, prefix: str
) -> tuple[list[Table], dict[str, str]]:
    """And why each other column is left out. `key` is the column that names the sensors, if it is known."""
    layout, ignored = scanner.layout, _other_columns(scanner.layout)
    beside = _beside_the_samples(scanner) if interleaved or len(layout.value_columns) > 1 else {}
    places = [place for place in layout.value_columns if place not in beside]
    if places and interleaved not in (None, len(places)):
        tables = _tables_of_runs(scanner, between, key, interleaved, prefix, beside)
        beside |= {} if key is None else {key: "sensor"}
        return tables, ignored | {layout.title(place): role for place, role in beside.items()}
    assumed: tuple[str, ...] = ()
    if not interleaved and len(places) > 1:
        names = [layout.names[place] for place in places]
        assumed = as_channels(names, scanner.first_rows(places), "time" in beside.values())
    texts = {
        title: scanner.text_column(place, "sensor" if place == key else "")
        for place in range(layout.width)
        if ignored.get(title := layout.title(place)) == "text" and layout.names.count(title) < 2
    }
    columns = [scanner.describe(place, prefix) for place in layout.value_columns]
    table = Table(columns, scanner.scan, between.headings | texts)
    return [with_columns(table, seams=between.seams, assumed=assumed)], ignored


def _tables_of_runs(
    scanner: Scanner, between: _Between, key: int | None, count: int, prefix: str, beside: dict[int, str]
) -> list[Table]:
    """Each row is a run of `count` channels in turn, and the columns `beside` it are left out."""
    places = [place for place in scanner.layout.value_columns if place not in beside]
    names = [scanner.layout.names[place] for place in places]
    order = in_order_of_time(names, scanner.first_rows(places), count)
    names = np.array(names)[order].tolist()
    sensors: dict[str, Block | None]  # each one's rows, or None for all
    if key is None:
        sensors = {**rows_of_sensors([*between.headings.values()])}
        sensors |= {JOINED: None} if sensors else {}
        clocks = (scanner.describe(place, "") for place, role in beside.items() if role == "time")
        period = next(map(_period, clocks), 0)
    else:
        sensors, period = {**rows_of_sensors([scanner.text_column(key, "sensor")])}, 0
    tables = []
    for sensor, own in (sensors or {"": None}).items():
        runs = (run[order] if len(run) == len(names) else run for run in scanner.runs(places, count, own))
        tables += from_runs(runs, names, count, prefix + sensor, period, is_named=bool(sensor))
    return tables


def _other_columns(layout: Layout) -> dict[str, str]:
    """The title of each that holds no values, with what it holds instead."""
    others = {}
    for place in range(layout.width):
        filled = sum(map(bool, layout.cells(place)))
        if place not in layout.value_columns and (filled or layout.names[place]):
            others[layout.title(place)] = "text" if 2 * filled > len(layout.rows) else "mostly empty"
    for title, holds in others.items():
        if holds == "text" and title.casefold().startswith("time"):
            log.warning(
                "Column %r is neither numbers nor timestamps, so it gives no rate and shows no gaps.", title
            )
    return others


def _beside_the_samples(scanner: Scanner) -> dict[int, str]:
    """The times, indices and classes at either end of a wide row, each with its role."""
    layout, places = scanner.layout, scanner.layout.value_columns
    edges = sorted({*places[:EDGE_COLUMNS], *places[-2:]})
    columns = [scanner.describe(place, "") for place in edges]
    roles, samples = assign_roles(columns).ignored, scanner.first_rows(places[len(places) // 4 :])
    beside: dict[int, str | None] = {}
    for at, (place, column) in enumerate(zip(edges, columns, strict=True)):
        if place == layout.hexadecimal:
            beside[place] = "index"
        elif column.name or len(places) < FEWEST_IN_A_RUN:
            is_lone = column.name and is_lone_name(layout.names[place], layout.names)
            beside[place] = roles.get(at, "beside the samples" if is_lone else None)
        elif column.head is not None and len(column.head):
            beside[place] = role_beside(column.head, samples[:, :-2], roles.get(at))
    return {place: role for place, role in beside.items() if role}


def _cells_on_one_line(text: str) -> str:
    """A spreadsheet quotes a heading or a remark that has line breaks."""
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text)


def _period(clock: Column) -> float:
    """In seconds, or 0 if that is not known. A coarse clock spoils the median, and a long pause the mean."""
    jumps = np.diff(np.asarray(clock.head))
    return float(min(np.median(jumps), jumps.mean()) * (likely_seconds(clock) or 0)) if len(jumps) else 0


def _between_the_rows(scanner: Scanner, above: list[str], footer: int) -> _Between:
    layout, line_word = scanner.layout, scanner.line_word
    if not (comments := scanner.comments(footer)):
        return _Between({}, {}, [])
    _check_same_columns(comments, layout, line_word)
    top = [bare_comment(line) for line in above if comment_in(line) or (line and line in comments.values())]
    between, length = scanner.by_row(comments)
    notes = {0: top} | between
    headings, are_sensors = headings_among(notes)
    seams = seams_among(notes) | dict.fromkeys(headings, Seam.SURE)
    restated = [(f"{line_word} {at}", line) for at, line in comments.items() if restates(top, line)]
    if not headings:
        return _Between({}, seams, restated)
    if words(" ".join(layout.names)) == words(headings[0]):
        layout.names[:] = [""] * len(layout.names)  # the first heading was taken for them
    entries = np.repeat(np.array(list(headings.values()), dtype=object), np.diff([*headings, length]))
    column = Column("sensor" if are_sensors else "", head=entries[:HEAD_VALUES])
    return _Between({HEADINGS: Series(column, in_blocks(entries))}, seams, restated)


def _check_same_columns(comments: dict[int, str], layout: Layout, line_word: str) -> None:
    names = [split_heading(name)[0].casefold() for name in layout.names if name]
    if len(names) < 2:
        return
    for line, text in comments.items():
        cells = [split_heading(cell)[0].casefold() for cell in split(without_caption(text), layout.separator)]
        if len(cells) == len(names) and cells != names and 2 * len(set(cells) & set(names)) >= len(names):
            raise InputError(f"{line_word} {line:,} names the columns anew. Split the file there.")


def _check_no_hidden_samples(layout: Layout) -> None:
    """With no names, the other channels would move up into the place of one that is taken for text."""
    if any(layout.names):
        return
    for place in set(range(layout.width)) - set(layout.value_columns):
        if hides_samples(cells := layout.cells(place)):
            raise InputError(
                f"column {place + 1} has text joined to its numbers, as in {quoted(cells[-1])}. Put a comma "
                "between them, or remove the text."
            )


def _sensor_of_unlike_rows(layout: Layout, interleaved: int | None) -> int | None:
    """The column that names the sensors, if their rows are runs of samples, or fill different columns."""
    shapes = [tuple(map(bool, trimmed(row))) for row in layout.rows[:-1]]
    if not interleaved and len(set(shapes)) < 2:
        return None
    for place in range(min(layout.width, EDGE_COLUMNS)):
        name, cells = layout.names[place], np.array(layout.cells(place), dtype=object)
        kinds = len(set(cells))
        if kinds > MOST_SENSORS or (not interleaved and len(set(zip(cells, shapes, strict=False))) > kinds):
            continue
        if place not in layout.value_columns:
            is_tag = not (name or interleaved) and all(cells) and min(Counter(cells).values()) > 1
            if is_tag or text_names_sensors(Column(name, head=cells)):
                return place
        elif len(layout.value_columns) > 1 and all(map(str.isdecimal, cells)):
            samples = np.array(layout.cells(layout.width // 2))
            is_lone_cycle = not name and in_strict_turns(cells) and not in_strict_turns(samples)
            if is_lone_cycle or numbers_name_sensors(name, cells.astype(float), []):
                return place
    return None
