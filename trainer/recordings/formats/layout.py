"""Finding the table in a text file: its separator, decimal mark, header, units row and first data row."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.cells import (
    NUMBER,
    SEPARATORS,
    THOUSANDS,
    Row,
    cell_at,
    count_up,
    is_value,
    padded,
    split,
    trimmed,
)
from ballpass.trainer.recordings.formats.column_names import names_and_units
from ballpass.trainer.recordings.formats.comments import (
    comment_in,
)
from ballpass.trainer.recordings.formats.roles import is_counter
from ballpass.trainer.recordings.formats.sensor_columns import is_sensor_name
from ballpass.trainer.recordings.formats.settings import count_settings
from ballpass.trainer.recordings.names import column_title, quoted
from ballpass.trainer.recordings.units import known_unit

_JOINED_CELLS = re.compile(r'[-+\d.,;|]*\d[,;|](?:"|[^\W\d])')
_HEXADECIMAL = re.compile(r"(?i)(?:0x)?[0-9a-f]{1,8}")
_COUNTER_COLUMNS = 8
_JUDGED_ROWS = 64
_NOTE_ROWS = 32
_JUDGED_LINES = 500


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal_comma: bool | None  # None if the first rows hold only whole numbers
    first_row: int  # the line on which data starts, from 0
    width: int
    value_columns: list[int]
    names: Row
    units: Row
    rows: list[Row]  # the first data rows, each at least `width` long
    hexadecimal: int | None  # the column of a counter that is written so
    passed_over: int  # rows of numbers above the first, which are no samples
    has_holes: bool = False  # whether each sensor fills only its own columns

    def title(self, place: int) -> str:
        return column_title(self.names[place], place)

    def cells(self, place: int) -> Row:
        """The first ones of a column."""
        return [row[place] for row in self.rows]


def find_layout(lines: list[str], footer: list[str]) -> Layout:
    """From the file's first lines, and the comments at its end."""
    lines = lines[:_JUDGED_LINES]
    plain = [line if comment_in(line) is None else "" for line in lines]
    separator = _find_separator(plain)
    written = [split(line, separator) for line in plain]
    rows, hexadecimal = _without_hex_counter(written)
    judged = [row for row in rows if any(map(is_value, row))]
    judged = judged[:: -1 - len(judged) // _JUDGED_ROWS]
    if not judged:
        shown = next((line for line in lines if line.strip()), "")
        raise InputError(
            f"it has no rows of numbers near its top; it starts with {quoted(shown)}. "
            "Save one sample on each line."
        )
    width = max(map(len, judged))
    value_columns = [
        place for place in range(width) if _holds_values([cell_at(row, place) for row in judged])
    ]
    if not value_columns:
        raise InputError("none of its columns holds mostly numbers. Save one sample on each line.")
    if separator == "," and _splits_decimals(judged):
        raise InputError("its commas seem to mark both decimals and cells. Save it with points as decimals.")
    first_row, header_rows = _find_start(rows, value_columns)
    filled = [at for at in range(first_row, len(written)) if any(written[at])]
    if passed_over := count_settings([trimmed(rows[at]) for at in filled], value_columns):
        first_row = filled[passed_over]
    data = [written[at] for at in filled[passed_over:]]
    above = [line for at, line in enumerate(lines[:first_row]) if at in header_rows or plain[at] != line]
    above = [line for line in above if re.search(r"\w", line)]
    names, units = names_and_units(above, footer, separator, value_columns, data)
    # A column with few entries, such as remarks, may first be filled far down.
    width = max(len(names), value_columns[-1] + 1, *map(len, data[1:][:_JUDGED_ROWS] if not names else []))
    data = [padded(row, width) for row in data]
    return Layout(
        separator=separator,
        decimal_comma=_has_decimal_comma(data, value_columns, separator),
        first_row=first_row,
        width=width,
        value_columns=value_columns,
        names=padded(names, width),
        units=padded(units, width),
        rows=data,
        hexadecimal=hexadecimal,
        passed_over=passed_over,
    )


def _without_hex_counter(rows: list[Row]) -> tuple[list[Row], int | None]:
    """The rows with a plain number in its place, and that place."""
    for place in range(_COUNTER_COLUMNS):
        cells = [cell_at(row, place) for row in rows]
        own = [at for at, cell in enumerate(cells) if _HEXADECIMAL.fullmatch(cell)]
        if 2 * len(own) < sum(map(any, rows)) or all(cells[at].isdecimal() for at in own[1:]):
            continue
        if is_counter(np.array([int(cells[at], 16) for at in own[1:]])) and not any(
            map(is_sensor_name, cells)
        ):
            data = {at for at in own if any(map(is_value, rows[at]))}
            return [
                [*row[:place], "0", *row[place + 1 :]] if at in data else row for at, row in enumerate(rows)
            ], place
    return rows, None


def with_holes(layout: Layout) -> Layout:
    """A column then holds values if any sensor has numbers in it, or may have further down."""
    width = max(map(len, layout.rows))
    names, units, *rows = (padded(row, width) for row in (layout.names, layout.units, *layout.rows))
    columns = ([row[place] for row in rows if row[place]] for place in range(width))
    places = [place for place, cells in enumerate(columns) if not cells or any(map(is_value, cells))]
    return replace(
        layout, width=width, value_columns=places, names=names, units=units, rows=rows, has_holes=True
    )


def _holds_values(cells: Row) -> bool:
    """A column with many bad cells still counts, so that they are reported and it does not just vanish."""
    filled = [cell for cell in cells if cell]
    return 2 * len(filled) >= len(cells) and 8 * sum(map(is_value, filled)) > len(filled)


def _find_separator(lines: list[str]) -> str:
    """The one that gives the most values, and then the fewest other cells."""
    judged = [line for line in lines if re.search(r"\d", line)][-_JUDGED_ROWS:]

    def score(separator: str) -> tuple[int, int]:
        rows = [[cell for cell in split(line, separator) if cell] for line in judged] or [[]]
        # Spaces may part a remark's numbers, but would leave the true cells joined.
        rows = [[] if separator == " " and _JOINED_CELLS.match("".join(row[:1])) else row for row in rows]
        return median_high((sum(map(is_value, row)), -sum(map(_pieces, row))) for row in rows)

    best = max(SEPARATORS, key=score)
    return ";" if best == "," and _is_one_column_with_decimal_comma(lines) else best


def _pieces(cell: str) -> int:
    return 1 if is_value(cell) else len(re.split(r"[,;|]", cell))


def _splits_decimals(rows: list[Row]) -> bool:
    """As "-0,0125" does in a program that follows the computer's language and parts cells with commas."""
    return any(a == "-0" and re.fullmatch(r"0\d+", b) for row in rows for a, b in pairwise(row))


def _is_one_column_with_decimal_comma(lines: list[str]) -> bool:
    """Whether "0,125" is one number, or two channels of whole numbers."""
    filled = [line.strip() for line in lines if line.strip()]
    pairs = [at for at, line in enumerate(filled) if re.fullmatch(r"-?\d+,\d+(?:[eE][-+]?\d+)?", line)]
    if not pairs or len(pairs) < sum("," in line for line in filled[pairs[0] :]):
        return False
    if any(re.match(r"-0,|-?\d+,(?:0\d|\d+[eE])", filled[at]) for at in pairs):
        return True
    above = [line for line in filled[: pairs[0]] if not NUMBER.fullmatch(line)]
    climbs = all(int(filled[a].split(",")[0]) < int(filled[b].split(",")[0]) for a, b in pairwise(pairs))
    return bool(above) and "," not in above[-1] and not climbs


def _find_start(rows: list[Row], value_columns: list[int]) -> tuple[int, list[int]]:
    """The first data row, and up to two header rows above it. Data with a bad cell is never passed over."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    values = {at: sum(is_value(cell_at(rows[at], c)) for c in value_columns) for at in filled}
    most = max(values.values(), default=0)
    headers = [at for at in filled if _is_header(rows[at], values[at], value_columns)]
    full = [at for at in filled if values[at] == most and at not in headers]
    if not full:
        raise InputError("it has no row of numbers near its start. Save one sample on each line.")
    start = full[0]
    if len(filled) > 1 and start == filled[0] and _numbers_the_columns(rows[start], rows[filled[1]]):
        return start + 1, [start]
    # A note such as "Rate,12000" can look like data, so a header of several cells may still follow.
    late = [at for at in headers if start < at <= start + _NOTE_ROWS and sum(map(bool, rows[at])) > 1]
    if late and not is_value(rows[start][0]):
        start = next((at for at in full if at > late[-1]), start)
    above = [at for at in filled if at < start]
    headers = [at for at in headers if at < start]
    if not headers:
        while above and (values[above[-1]] > 1 or is_value(cell_at(rows[above[-1]], value_columns[0]))):
            start = above.pop()
        return start, []
    flawed = [at for at in above if at > headers[-1] and values[at]]  # data rows with bad cells
    if flawed and not values[above[-1]]:
        return start, []  # they were notes, which a line such as "Data" ends
    start = min([start, *flawed])
    if len(headers) > 2 and _qualifies_the_units(rows[headers[-2]], rows[headers[-1]], value_columns):
        return start, headers[-3:-1]
    upper = [at for at in headers[-2:-1] if above.index(at) + 1 == above.index(headers[-1])]
    return start, [*upper, headers[-1]]


def _qualifies_the_units(upper: Row, lower: Row, value_columns: list[int]) -> bool:
    """Below the units, a third header row may say how each value was taken, as "Smp" or "Avg" does."""

    def has_units(row: Row) -> bool:
        return any(known_unit(cell_at(row, place)) for place in value_columns)

    return has_units(upper) and not has_units(lower) and len(set(lower)) < len(value_columns)


def _is_header(row: Row, values: int, value_columns: list[int]) -> bool:
    named = sum(bool(cell_at(row, place)) for place in value_columns)
    spans = len(row) > value_columns[-1] and 2 * named >= len(value_columns)
    numbered = row[0].casefold() in ("", "t", "time", "x-axis") and count_up(row[1:])
    is_note = named == 1 and re.search(r"[:=]( |$|\d|[,;])", row[value_columns[0]])
    return spans and not is_note and (numbered or not values)


def _numbers_the_columns(row: Row, below: Row) -> bool:
    """pandas writes "0,1,2" above columns that have no names."""
    if len(row) >= 8:
        return count_up(row) and not count_up(below)
    return len(row) > 1 and row[0] == "0" and count_up(row) and not any(map(str.isdigit, below))


def _has_decimal_comma(rows: list[Row], value_columns: list[int], separator: str) -> bool | None:
    numbers = [row[place] for row in rows for place in value_columns if NUMBER.fullmatch(row[place])]
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    marked = max(points, commas, key=len)
    if not marked:
        return None
    # Among whole numbers such as 999, "1,004" and "1.004" are most likely a thousand and four.
    beside_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in numbers)
    could_group = all(THOUSANDS.fullmatch(cell.replace(".", ",")) for cell in marked)
    if beside_hundreds and could_group and (marked is commas or separator == ";"):
        raise InputError(
            f"the separator in {quoted(marked[0])} could mark decimals or thousands. Save the numbers "
            "without thousands separators."
        )
    return marked is commas
