"""Files of named variables (NumPy, MATLAB, HDF5, JSON): which are signals, and which state a rate or unit."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ballpass.trainer.recordings.formats.runs import FEWEST_IN_A_RUN, MOST_CHANNELS
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    Block,
    Column,
    Contents,
    Series,
    side_by_side,
)
from ballpass.trainer.recordings.limits import BLOCK_VALUES
from ballpass.trainer.recordings.names import squashed, tidy
from ballpass.trainer.recordings.rates import RateClaim, rates_among
from ballpass.trainer.recordings.units import known_unit, split_heading, stated_unit

_FEWEST_SAMPLES = 8
_LONGEST_WINDOW = 4096
DEEPEST_NESTING = 8

Place = tuple[str, ...]  # a variable's name, after those of the structs that hold it


@dataclass(frozen=True)
class Matrix:
    """Numbers that stay in the file until they are wanted."""

    shape: tuple[int, ...]
    blocks: Callable[[int, int], Iterator[Block]]  # one channel's, in blocks of about the given length


@dataclass(frozen=True)
class Other:
    description: str


Variable = Matrix | Other | float | str


def length_and_channels(shape: tuple[int, ...]) -> tuple[int, int]:
    """Time runs along the longest axis."""
    length = max(shape, default=1)
    return length, math.prod(shape) // length if length else 0


def from_array(array: Any) -> Variable:
    """For numpy's arrays, and for HDF5's, which are read only as they are sliced."""
    if array.dtype.kind == "U" and array.size == 1:
        return str(array.item())
    if array.dtype.kind not in "iuf":
        kinds = {"c": "complex numbers", "b": "true or false", "U": "text", "S": "text"}
        return Other(kinds.get(array.dtype.kind, "not numbers"))
    if array.size == 1:
        return float(np.asarray(array).item())

    def blocks(channel: int, size: int) -> Iterator[Block]:
        axis = int(np.argmax(array.shape))
        index: list[Any] = [channel if extent > 1 else 0 for extent in array.shape]
        for start in range(0, array.shape[axis], size):
            index[axis] = slice(start, start + size)
            yield array[tuple(index)]

    return Matrix(tuple(array.shape), blocks)


def flatten(value: Any, place: Place = ()) -> Iterator[tuple[Place, Variable]]:
    """The variables in nested structs, cells and lists."""
    if len(place) > DEEPEST_NESTING:
        yield place, Other("nested too deeply")
    elif isinstance(value, Mapping):
        for name, member in value.items():
            yield from flatten(member, (*place, str(name)))
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, member in enumerate(value if isinstance(value, list) else value.ravel(), 1):
            yield from flatten(member, (*place, str(number)))
    elif isinstance(value, np.ndarray | np.generic | int | float | str):
        yield place, from_array(np.asarray(value))
    else:
        yield place, Other("not numbers")


def sort_variables(variables: Iterable[tuple[Place, Variable]]) -> Contents:
    contents = Contents([])
    matrices: dict[Place, Matrix] = {}
    facts: dict[Place, list[tuple[str, float | str]]] = defaultdict(list)
    for place, variable in variables:
        if isinstance(variable, Matrix) and is_signal(variable.shape):
            matrices[place] = variable
            continue
        contents.ignored[".".join(place) or "an array"] = _describe(variable)
        if isinstance(variable, float | str) and place:
            facts[place[:-1]].append((place[-1], variable))
    groups: dict[tuple[Place, int], list[Series]] = defaultdict(list)
    for place, matrix in matrices.items():
        # A struct's own facts come before those of the structs around it.
        scopes = [(place[:depth], facts.get(place[:depth], [])) for depth in range(len(place), -1, -1)]
        series, own = _series(place, matrix, scopes), dict(facts.get(place[:-1], []))
        if "Raster" not in own or len(series) > 1:
            groups[place[:-1], max(matrix.shape)] += series
            continue
        # dSPACE, which recorded Paderborn's data, keeps one unnamed time vector in X for each raster in Y.
        column = replace(series[0].column, name=tidy(str(own.get("Name", ""))), prefix="")
        if "X" in place[-3:-1]:
            column = replace(column, name=f"time {own['Raster']}", unit=known_unit("s"))
        groups[(str(own["Raster"]),), max(matrix.shape)].append(replace(series[0], column=column))
    contents.tables = [side_by_side(series) for series in _share_time(groups)]
    speeds = {
        value
        for scope in facts.values()
        for name, value in scope
        if squashed(name).endswith("rpm") and isinstance(value, float) and 0 < value < math.inf
    }
    contents.rpm = speeds.pop() if len(speeds) == 1 else None
    return contents


def is_signal(shape: tuple[int, ...]) -> bool:
    length, channels = length_and_channels(shape)
    return length >= _FEWEST_SAMPLES and 0 < channels <= MOST_CHANNELS and sum(n > 1 for n in shape) <= 2


def _describe(variable: Variable) -> str:
    if isinstance(variable, Matrix):
        size = " by ".join(str(extent) for extent in variable.shape if extent != 1)
        short = length_and_channels(variable.shape)[0] < _FEWEST_SAMPLES
        return f"only {size} numbers" if short else f"{size} numbers, not up to {MOST_CHANNELS} channels"
    if isinstance(variable, Other):
        return variable.description
    return "text" if isinstance(variable, str) else f"the number {variable:g}"


def _series(
    place: Place, matrix: Matrix, scopes: list[tuple[Place, list[tuple[str, float | str]]]]
) -> list[Series]:
    name, unit = split_heading(place[-1]) if place else ("", None)
    prefix = "".join(f"{tidy(part)}." for part in place[:-1])
    # The members of a struct array have only numbers, so those that carry a name go by it.
    given = [value for fact, value in scopes[1][1] if squashed(fact) == "name"] if place else []
    if given and len(place) > 1 and place[-2].isdigit():
        prefix = f"{tidy(str(given[0]))}."
    rates: tuple[RateClaim, ...] = ()
    stated = None
    for scope, facts in scopes:
        rates = rates or rates_among(dict(facts), "variable", scope)
        units = (stated_unit(value) for fact, value in facts if squashed(fact) in ("unit", "units"))
        stated = stated or next(units, None)
    length, channels = length_and_channels(matrix.shape)
    could_be_windows = channels >= FEWEST_IN_A_RUN and length <= _LONGEST_WINDOW
    said = (
        f"an array is read as {channels} channels. If it holds a window in each row, save it flat or as CSV, "
        "and give --interleaved."
    )
    assumed = (said,) if could_be_windows else ()
    series = []
    for channel in range(channels):
        head = np.asarray(next(matrix.blocks(channel, HEAD_VALUES))[:HEAD_VALUES], dtype=np.float64)
        title = f"{name}.{channel + 1}" if name and channels > 1 else name
        column = Column(title, unit or stated, head, prefix, rates=rates, assumed=assumed)
        series.append(Series(column, partial(matrix.blocks, channel, BLOCK_VALUES)))
    return series


def _share_time(groups: dict[tuple[Place, int], list[Series]]) -> list[list[Series]]:
    """Simulink keeps `time` beside the struct that holds the signals, not in it."""
    for place, length in sorted(groups, key=lambda key: -len(key[0])):
        outer = next((groups[key] for n in range(len(place)) if (key := (place[:n], length)) in groups), None)
        if outer and [squashed(one.column.name) for one in outer] in (["time"], ["t"]):
            groups[place, length] = [*outer, *groups[place, length]]
    return list(groups.values())
