"""The names and units of a text table's columns, from its header rows or from comments."""

import re
from statistics import median_high

from ballpass.trainer.recordings.formats.cells import (
    SEPARATORS,
    Row,
    count_up,
    is_value,
    numbers_in,
    padded,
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
from ballpass.trainer.recordings.formats.roles import goes_up_and_down
from ballpass.trainer.recordings.names import tidy, words
from ballpass.trainer.recordings.units import looks_like_unit


def names_and_units(
    above: list[str], footer: list[str], separator: str, value_columns: list[int], data: list[Row]
) -> tuple[Row, Row]:
    """From the header rows and comments `above` the table, or those below it. Either may be empty."""
    lengths = [len(trimmed(row)) for row in data]
    width = max(median_high(lengths), value_columns[-1] + 1)
    names, units = _tell_apart(_find_headers(above, footer, separator, width, data), value_columns)
    if len(trimmed(names)) > max(lengths) and _lacks_its_time(names, data):
        return [], []
    return names, units


def _find_headers(
    above: list[str], footer: list[str], separator: str, width: int, data: list[Row]
) -> list[Row]:
    """Up to two rows: the names, and perhaps the units below them."""
    above = [*numbered_names([*above, *footer]), *above]
    lines = [*above, *footer]
    time_first = rises(data, 0) and not rises(data, 1)
    rows = [_one_for_each_column(line, separator, width, time_first) for line in lines]
    # The candidates, by their place in `lines`: true header rows, comments that look like names, and the
    # lines just above the table.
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
    if not chosen:
        return []
    for at, row in enumerate(rows):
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


def _tell_apart(headers: list[Row], value_columns: list[int]) -> tuple[Row, Row]:
    """The names and the units. Of two rows, the upper may also be a title."""
    headers = [list(map(tidy, row)) for row in headers]
    if len(headers) < 2:
        return (headers[0] if headers else []), []
    upper, lower = (padded(row, value_columns[-1] + 1) for row in headers)
    known = sum(looks_like_unit(lower[place]) for place in value_columns)
    has_time_below = any({"time", "timestamp", "t"} & set(words(cell)) for cell in lower)
    under_time = any("time" in words(upper[place]) for place in value_columns)
    spans = all(upper[place] for place in value_columns[1:])
    if spans and known and not has_time_below and (under_time or 2 * known >= len(value_columns)):
        return upper, lower
    return lower, []
