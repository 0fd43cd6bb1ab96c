"""The cells of a text table, and what each may hold."""

import csv
import re

from ballpass.trainer.recordings.names import tidy

SEPARATORS = "\t;,| "

NUMBER = re.compile(r"[-+\u2212]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+\u2212]?\d+)?")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})+")
TIMESTAMP = re.compile(
    r"(?:\d{1,4}[-/. ]\w{1,3}[-/. ]\d{1,4}[ T_]+|0 days )?\d{1,2}:\d\d(?::\d\d(?::\d{3})?)?(?:[.,]\d+)?"
    r" ?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?"
)
# These stand where a number should be, so they mark a data row, and are refused later with their place.
_FAILED_NUMBER = re.compile(
    r"[-+]?(?:nan|inf|infinity|null|#[A-Z/0]+[!?])|#?n/a|-?\d+[.,]\d+ (?:[mu]?[gsv]|m/s\S*)", re.IGNORECASE
)
_VALUE = re.compile(f"{NUMBER.pattern}|{TIMESTAMP.pattern}|(?i:{_FAILED_NUMBER.pattern})")

Row = list[str]


def split(line: str, separator: str) -> Row:
    if separator == " ":
        cells = re.findall(r'"[^"]*"|\S+(?: [(\[](?!\d+[)\]])[^)\]]*[)\]])?', line)
    else:
        cells = next(
            csv.reader([line.replace("\0", "\ufffd")], delimiter=separator, skipinitialspace=True), []
        )
    return [cell.strip().strip('"') for cell in cells]


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell if cell.isascii() else tidy(cell)))


def is_label(cell: str) -> bool:
    return cell[:1].isalpha() and not is_value(cell)


def padded(row: Row, width: int) -> Row:
    return row + [""] * (width - len(row))


def trimmed(row: Row) -> Row:
    return row[: max((place + 1 for place, cell in enumerate(row) if cell), default=0)]


def count_up(cells: Row) -> bool:
    """Whether they are 0, 1, 2 and so on, or 1, 2, 3."""
    return any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def numbers_in(rows: list[Row], place: int) -> list[float]:
    cells = (cell_at(row, place).replace(",", ".") for row in rows)
    return [float(cell) for cell in cells if cell.isascii() and NUMBER.fullmatch(cell)]


def rises(rows: list[Row], place: int) -> bool:
    numbers = numbers_in(rows, place)
    return numbers == sorted(numbers) and len({cell_at(row, place) for row in rows}) > 1
