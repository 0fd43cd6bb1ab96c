"""Rows of numbers above a table that hold a rate, a count, channels' numbers or sensitivities."""

import re
from collections import Counter
from enum import Enum, auto

from ballpass.trainer.recordings.formats.cells import Row, cell_at, count_up, is_value, numbers_in, rises

_MOST_ROWS = 8
_FEWEST_SAMPLES = 32  # rows to compare them with
_MOST_COLUMNS = 64
# How far a number must lie outside its column's range to be a setting, in lengths of that range.
_FAR_IF_ROUND, _FAR = 1.5, 8


class _Cell(Enum):
    SETTING = auto()
    SAMPLE = auto()
    TIME = auto()  # it leads up to the times below, so its whole row is a sample
    PADDING = auto()  # it says nothing, as a zero or a word does


def count_settings(rows: list[Row], value_columns: list[int]) -> int:
    """How many of the first `rows` are no samples."""
    samples = rows[_MOST_ROWS:]
    if len(samples) < _FEWEST_SAMPLES or len(value_columns) > _MOST_COLUMNS:
        return 0
    widths, count = set(map(len, samples[:-1])), 0
    for at, row in enumerate(rows[:_MOST_ROWS]):
        cells = Counter(_judge(cell_at(row, place), samples, place) for place in value_columns)
        is_unlike = cells[_Cell.SETTING] > cells[_Cell.SAMPLE] and not cells[_Cell.TIME]
        is_short = len(widths) == 1 and len(row) <= value_columns[-1] < min(widths)
        is_numbered = len(row) > 2 and count_up(row) and not any(map(count_up, samples))
        if is_unlike or is_short or (is_numbered and rows[at + 1][0] != row[1]):
            count = at + 1
        elif set(cells) != {_Cell.PADDING}:
            break
    return count


def _judge(cell: str, samples: list[Row], place: int) -> _Cell:
    """It is a setting if its size or its decimals set it apart from the column at that `place`."""
    if not (own := numbers_in([[cell]], 0)):
        return _Cell.SAMPLE if is_value(cell) or not cell else _Cell.PADDING
    number, column = own[0], numbers_in(samples, place)
    if number < 0:
        return _Cell.SAMPLE
    if len(set(column)) < 2:
        return _Cell.SAMPLE if number in column else _Cell.PADDING
    beyond = max(number - max(column), min(column) - number) / (max(column) - min(column))
    if rises(samples, place) and beyond < 1 and number <= max(0, column[0]):
        return _Cell.TIME
    if number == 0:
        return _Cell.PADDING
    decimals, usual = _decimals(cell), {_decimals(cell_at(row, place)) for row in samples[:-1]}
    # Where the decimals vary, zeros at the end were dropped, so one fewer is no surprise.
    has_other_decimals = decimals not in usual if len(usual) == 1 else decimals < min(usual) - 1
    is_round = number % 1 == 0 or decimals < max(usual) - 1
    is_far = beyond > (_FAR_IF_ROUND if is_round else _FAR)
    return _Cell.SETTING if has_other_decimals or is_far else _Cell.SAMPLE


def _decimals(cell: str) -> int:
    return len(match[1]) if (match := re.search(r"[.,](\d+)", cell)) else 0
