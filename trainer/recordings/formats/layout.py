"""Finding the table in a text file: its separator, decimal mark, header, units row and first data row."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_high

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.cells import NUMBER as NUMBER
from ballpass.trainer.recordings.formats.cells import (
    THOUSANDS,
    Row,
    cell_at,
    count_up,
    is_value,
    numbers_in,
    rises,
    split,
    trimmed,
)
from ballpass.trainer.recordings.formats.comments import (
    comment_in,
    is_prose,
    likeness_to_names,
    names_axis,
    names_time,
    numbered_names,
    without_caption,
)
from ballpass.trainer.recordings.formats.roles import goes_up_and_down, is_counter
from ballpass.trainer.recordings.formats.sensor_columns import is_sensor_name
from ballpass.trainer.recordings.names import quoted, tidy, words
from ballpass.trainer.recordings.units import known_unit, looks_like_unit

SEPARATORS = "\t;,| "

_JOINED_CELLS = re.compile(r'[-+\d.,;|]*\d[,;|](?:"|[^\W\d])')
_HEXADECIMAL = re.compile(r"(?i)(?:0x)?[0-9a-f]{1,8}")
_COUNTER_COLUMNS = 8
_JUDGED_ROWS = 64
_NOTE_ROWS = 32
_SETTING_ROWS = 8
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
    places = [at for at in range(first_row, len(written)) if any(written[at])]
    if passed_over := _count_settings([trimmed(rows[at]) for at in places], value_columns):
        first_row = places[passed_over]
    data = [written[at] for at in places[passed_over:]]
    filled = median_high(len(trimmed(row)) for row in data or judged)
    above = [line for at, line in enumerate(lines[:first_row]) if at in header_rows or plain[at] != line]
    above = [line for line in above if re.search(r"\w", line)]
    headers = _find_headers(above, footer, separator, max(filled, value_columns[-1] + 1), data)
    names, units = _names_and_units(headers, value_columns)
    if len(trimmed(names)) > max(map(len, map(trimmed, data)), default=0) and _lacks_its_time(names, data):
        names, units = [], []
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
        data,
        hexadecimal,
        passed_over,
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
    names, units, *rows = (
        row + [""] * (width - len(row)) for row in (layout.names, layout.units, *layout.rows)
    )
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
    below = [at for at in above if at > headers[-1] and values[at]]
    if below and not values[above[-1]]:
        return start, []  # they were notes, which a line such as "Data" ends
    has_units = [sum(bool(known_unit(cell_at(rows[at], c))) for c in value_columns) for at in headers[-2:]]
    if (
        len(headers) > 2
        and has_units[0]
        and not has_units[1]
        and len(set(rows[headers[-1]])) < len(value_columns)
    ):
        return min([start, *below]), headers[-3:-1]  # a third row says how each value was taken
    upper = [at for at in headers[-2:-1] if above.index(at) + 1 == above.index(headers[-1])]
    return min([start, *below]), [*upper, headers[-1]]


def _count_settings(rows: list[Row], value_columns: list[int]) -> int:
    """The first rows that hold a rate, a count, channels' numbers or sensitivities, and no samples."""
    rest = rows[_SETTING_ROWS:]
    if len(rest) < _NOTE_ROWS or len(value_columns) > _JUDGED_ROWS:
        return 0
    widths, count = set(map(len, rest[:-1])), 0
    for at, row in enumerate(rows[:_SETTING_ROWS]):
        votes = [_is_a_setting(cell_at(row, place), rest, place) for place in value_columns]
        is_short = len(widths) == 1 and len(row) <= value_columns[-1] < min(widths)
        is_numbered = len(row) > 2 and count_up(row) and not any(count_up(other) for other in rest)
        if is_short or (is_numbered and rows[at + 1][0] != row[1]) or sum(votes) > 0:
            count = at + 1
        elif any(votes):
            break
    return count


def _is_a_setting(cell: str, rows: list[Row], place: int) -> int:
    """1 if its size or its decimals set it apart from the column, 0 if it may be padding, and else -1."""
    numbers, own = numbers_in(rows, place), numbers_in([[cell]], 0)
    if not own:
        return -(is_value(cell) or not cell)
    if own[0] < 0 or len(set(numbers)) < 2:
        return -(own[0] < 0 or own[0] in numbers)
    beyond = max(own[0] - max(numbers), min(numbers) - own[0]) / (max(numbers) - min(numbers))
    if not own[0] or (rises(rows, place) and own[0] <= numbers[0] and beyond < 1):
        return -(rises(rows, place) and beyond < 1) * len(rows[0])  # a row with its time is a sample
    decimals, usual = _decimals(cell), {_decimals(cell_at(row, place)) for row in rows[:-1]}
    is_unlike = decimals < min(usual) - (len(usual) > 1) or (len(usual) == 1 and decimals not in usual)
    is_round = own[0] % 1 == 0 or decimals < max(usual) - 1
    return 1 if is_unlike or beyond > (1.5 if is_round else 8) else -1


def _decimals(cell: str) -> int:
    return len(match[1]) if (match := re.search(r"[.,](\d+)", cell)) else 0


def _find_headers(
    above: list[str], footer: list[str], separator: str, width: int, data: list[Row]
) -> list[Row]:
    """Up to two rows of names and units, from the header rows and comments `above` the table, or below it."""
    above = [*numbered_names([*above, *footer]), *above]
    lines = [*above, *footer]
    time_first = rises(data, 0) and not rises(data, 1)
    rows = [_one_for_each_column(line, separator, width, time_first) for line in lines]
    plain = [at for at, line in enumerate(lines) if comment_in(line) is None and rows[at]]
    scores = list(map(likeness_to_names, lines, rows))
    likely = [at for at, score in enumerate(scores) if score and (score == max(scores) or at in plain)]
    nearest = [at for at in range(len(above))[-2:] if rows[at] and (width == 1 or separator in lines[at])]
    if len(above) - 1 not in nearest:
        nearest = []
    if set(plain) & set(likely) or (plain and not (likely and min(likely) < len(above))):
        chosen = plain
    else:
        chosen = [at for at in likely if at < len(above)][-1:] or likely[:1] or nearest
    for at, row in enumerate(rows) if chosen else ():
        is_units = at == chosen[-1] + 1 or re.match(r"(?i)\W*units\b", lines[at])
        if is_units and at not in chosen and row and all(map(looks_like_unit, row)):
            return [rows[chosen[-1]], row]
    return [rows[at] for at in chosen]


def _one_for_each_column(line: str, separator: str, width: int, time_first: bool) -> Row:
    """The line's names, or none if it is unclear which column each belongs to."""
    comment = comment_in(line)
    text = line if comment is None else comment
    bare = without_caption(text)

    def shifted(cells: Row) -> Row:
        """A first cell that names no column would put the name of the time on the second."""
        is_caption = len(trimmed(cells)) == width + 1 and names_time(cells[1]) and not names_time(cells[0])
        return cells[1:] if is_caption and time_first else cells

    if comment is None and separator != " ":
        cells = split(line, separator)
        return shifted(split(bare, separator) if len(trimmed(cells)) > width else cells)
    readings = [trimmed(split(bare.lstrip("\t"), mark)) for mark in separator.strip(" ") + SEPARATORS]
    readings.append(re.split(r"\s{2,}", bare.strip()))
    # The mark may head an index column, which pandas leaves unnamed.
    if line.startswith(";" if separator == ";" else "#\t"):
        readings.append(trimmed(split(line, separator)))
    for cells in map(shifted, filter(None, readings)):
        # Axes' names leave the time unnamed, but "x,y" above two columns is a plot's.
        if time_first and names_axis(cells[0]) and not len(cells) == width == 2:
            cells = ["", *cells]
        # Some loggers name columns that they fill only now and then.
        fits = len(cells) == width or (cells is readings[0] and separator != " " and names_time(cells[0]))
        has_values = any(map(is_value, cells)) and not count_up(cells[1:])
        is_note = (
            has_values or is_prose(cells) or (width == 1 and (bare != text or re.search(r"[ ,]\d", text)))
        )
        if fits and len(cells) >= width and (comment is None or not is_note):
            return cells
    return []


def _lacks_its_time(names: Row, rows: list[Row]) -> bool:
    """The column that is named as the time goes up and down like a signal."""
    place = next((place for place, name in enumerate(names) if names_time(name)), len(names))
    numbers = numbers_in(rows, place)
    return bool(numbers) and goes_up_and_down(numbers, len(numbers) - 1)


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


def _names_and_units(headers: list[Row], value_columns: list[int]) -> tuple[Row, Row]:
    headers = [list(map(tidy, row)) for row in headers]
    if len(headers) < 2:
        return (headers[0] if headers else []), []
    upper, lower = (row + [""] * (value_columns[-1] + 1 - len(row)) for row in headers)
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
            f"the separator in {quoted(marked[0])} could mark decimals or thousands. Save the numbers "
            "without thousands separators."
        )
    return marked is commas
