"""Finding the table in a text file: its separator, decimal mark, header, units row and first data row."""

import csv
import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.limits import CHANNELS
from ballpass.trainer.recordings.names import quoted, tidy, words
from ballpass.trainer.recordings.units import looks_like_unit

SEPARATORS = "\t;,| "

NUMBER = re.compile(r"[-+\u2212]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+\u2212]?\d+)?")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+")
TIMESTAMP = re.compile(
    r"(?:\d{1,4}[-/. ]\w{1,3}[-/. ]\d{1,4}[ T_]+|0 days )?\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r" ?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?"
)
# These stand where a number should be, so they mark a data row, and are refused later with their place.
_FAILED_NUMBER = re.compile(
    r"[-+]?(?:nan|inf|infinity|null|#[A-Z/0]+[!?]?)|n/a|-?\d+[.,]\d+ (?:[mu]?[gsv]|m/s\S*)", re.IGNORECASE
)
_VALUE = re.compile(f"{NUMBER.pattern}|{TIMESTAMP.pattern}|(?i:{_FAILED_NUMBER.pattern})")
_JUDGED_ROWS = 64
_NOTE_ROWS = 32
_JUDGED_LINES = 500

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal_comma: bool | None  # None if the first rows hold only whole numbers
    first_row: int  # the line on which data starts, from 0
    width: int
    value_columns: list[int]
    names: Row
    units: Row
    preamble: list[str]
    rows: list[Row]  # the first data rows, each at least `width` long


def find_layout(lines: list[str]) -> Layout:
    lines = lines[:_JUDGED_LINES]
    separator = _find_separator(lines)
    rows = [split(line, separator) for line in lines]
    judged = [row for row in rows if any(map(_is_value, row))]
    judged = judged[:: -1 - len(judged) // _JUDGED_ROWS]
    if not judged:
        shown = next((line for line in lines if line.strip()), "")
        raise InputError(
            f"it has no rows of numbers near its top; it starts with {quoted(shown)}. "
            "Save one sample on each line."
        )
    width = max(map(len, judged))
    if width > CHANNELS:
        raise InputError(f"its rows have over {CHANNELS:,} cells. Save it with one column for each channel.")
    value_columns = [place for place in range(width) if _holds_values([_cell(row, place) for row in judged])]
    if not value_columns:
        raise InputError("none of its columns holds mostly numbers. Save one sample on each line.")
    first_row, header_rows = _find_start(rows, value_columns)
    names, units = _names_and_units([rows[at] for at in header_rows], value_columns)
    data = [row for row in rows[first_row:] if any(row)]
    # A column with few entries, such as remarks, may first be filled far down.
    width = max(len(names), value_columns[-1] + 1, *map(len, data[1:][:_JUDGED_ROWS] if not names else []))
    data = [row + [""] * (width - len(row)) for row in data]
    return Layout(
        separator,
        _has_decimal_comma(data, value_columns, separator),
        first_row,
        width,
        value_columns,
        names + [""] * (width - len(names)),
        units + [""] * (width - len(units)),
        lines[:first_row],
        data,
    )


def split(line: str, separator: str) -> Row:
    if separator == " ":
        cells = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', line.lstrip("#% "))
    else:
        cells = next(
            csv.reader([line.replace("\0", "\ufffd")], delimiter=separator, skipinitialspace=True), []
        )
    return [cell.strip().strip('"') for cell in cells]


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell if cell.isascii() else tidy(cell)))


def _holds_values(cells: Row) -> bool:
    """A column with many bad cells still counts, so that they are reported and it does not just vanish."""
    filled = [cell for cell in cells if cell]
    return 2 * len(filled) >= len(cells) and 8 * sum(map(_is_value, filled)) > len(filled)


def _find_separator(lines: list[str]) -> str:
    """The one that gives the most values, and then the fewest other cells."""
    judged = [line for line in lines if re.search(r"\d", line)][-_JUDGED_ROWS:]

    def score(separator: str) -> tuple[int, int]:
        rows = [[cell for cell in split(line, separator) if cell] for line in judged] or [[]]
        return median_high((sum(map(_is_value, row)), -len(row)) for row in rows)

    best = max(SEPARATORS, key=score)
    return ";" if best == "," and _is_one_column_with_decimal_comma(lines) else best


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
    values = {at: sum(_is_value(_cell(rows[at], c)) for c in value_columns) for at in filled}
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
    if late and not _is_value(rows[start][0]):
        start = next((at for at in full if at > late[-1]), start)
    above = [at for at in filled if at < start]
    headers = [at for at in headers if at < start]
    if not headers:
        while above and (values[above[-1]] > 1 or _is_value(_cell(rows[above[-1]], value_columns[0]))):
            start = above.pop()
        return start, []
    below = [at for at in above if at > headers[-1] and values[at] and not rows[at][0].startswith("#")]
    if below and not values[above[-1]]:
        return start, []  # they were notes, which a line such as "Data" ends
    upper = [at for at in headers[-2:-1] if above.index(at) + 1 == above.index(headers[-1])]
    return min([start, *below]), [*upper, headers[-1]]


def _is_header(row: Row, values: int, value_columns: list[int]) -> bool:
    named = sum(bool(_cell(row, place)) for place in value_columns)
    spans = len(row) > value_columns[-1] and 2 * named >= len(value_columns)
    numbered = row[0].casefold() in ("", "t", "time", "x-axis") and _count_up(row[1:])
    is_note = named == 1 and re.search(r"[:=]( |$|\d|[,;])", row[value_columns[0]])
    return spans and not is_note and (numbered or not values)


def _count_up(cells: Row) -> bool:
    return any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def _numbers_the_columns(row: Row, below: Row) -> bool:
    """pandas writes "0,1,2" above columns that have no names."""
    return len(row) > 1 and row[0] == "0" and _count_up(row) and not any(map(str.isdigit, below))


def _names_and_units(headers: list[Row], value_columns: list[int]) -> tuple[Row, Row]:
    headers = [[tidy(row[0].lstrip("#% ")), *map(tidy, row[1:])] for row in headers]
    if len(headers) < 2:
        return (headers[0] if headers else []), []
    upper, lower = headers
    known = sum(looks_like_unit(lower[place]) for place in value_columns)
    names_time = any({"time", "timestamp", "t"} & set(words(cell)) for cell in lower)
    under_time = any("time" in words(upper[place]) for place in value_columns)
    spans = all(upper[place] for place in value_columns[1:])
    if spans and known and not names_time and (under_time or 2 * known >= len(value_columns)):
        return upper, lower
    return lower, []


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
            f"the mark in {quoted(marked[0])} could be for decimals or thousands. "
            "Save the numbers without thousands separators."
        )
    return marked is commas
