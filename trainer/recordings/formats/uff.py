"""The Universal File Format's data sets 58 and 58b."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyuff

from ballpass.trainer.recordings.failures import cut_off, not_a_time_signal
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    Column,
    Contents,
    Series,
    Table,
    in_blocks,
    side_by_side,
)
from ballpass.trainer.recordings.names import listed, tidy
from ballpass.trainer.recordings.rates import step_claim
from ballpass.trainer.recordings.units import known_unit, split_heading, stated_unit

_GENERAL, _TIME_RESPONSE = 0, 1
_SPECTRA = {
    2: "auto",
    3: "cross",
    4: "frequency response",
    9: "power density",
    10: "energy density",
    12: "linear",
}
_FREQUENCY_AXIS = 18
_COMPLEX = (5, 6)
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z"}


def open_uff(path: Path, files: ExitStack) -> Contents:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - 512))
        if not file.read().rstrip(b" \r\n\x00\x1a").endswith(b"    -1"):
            raise cut_off(f"it ends at byte {size:,}, without the -1 that closes a data set")
    uff = pyuff.UFF(str(path))
    contents = Contents([])
    for index, kind in enumerate(uff.get_set_types()):
        title = f"data set {index + 1}"
        if kind != 58:
            contents.ignored[title] = f"type {kind}"
        elif other := _other_function(function := uff.read_sets(index)):
            contents.ignored[title] = other
        else:
            contents.tables.append(_time_history(function, title))
    if not contents.tables and contents.ignored:
        raise not_a_time_signal(listed(f"{what} in {title}" for title, what in contents.ignored.items()))
    return contents


def _other_function(function: dict[str, Any]) -> str | None:
    kind, axis = function["func_type"], known_unit(function["abscissa_axis_units_lab"])
    if kind in _SPECTRA:
        return f"a spectrum ({_SPECTRA[kind]})"
    if function["abscissa_spec_data_type"] == _FREQUENCY_AXIS or (axis and axis.base == "Hz"):
        return "a spectrum"
    if kind not in (_GENERAL, _TIME_RESPONSE) or function["ord_data_type"] in _COMPLEX:
        return f"a function of type {kind}"
    return None


def _time_history(function: dict[str, Any], title: str) -> Table:
    count = function["num_pts"]
    if len(function["data"]) < count:
        raise cut_off(f"{title} promises {count:,} samples, and holds {len(function['data']):,}")
    time_unit = known_unit(function["abscissa_axis_units_lab"]) or known_unit("s")
    unit = stated_unit(function["ordinate_axis_units_lab"]) or split_heading(function["ordinate_axis_lab"])[1]
    samples = in_blocks(function["data"][:count])
    if not function["abscissa_spacing"]:
        times = function["x"][:count]
        clock = Series(Column("time", time_unit, times[:HEAD_VALUES]), in_blocks(times))
        return side_by_side([clock, Series(Column(_name(function), unit), samples)])
    step = function["abscissa_inc"] * (time_unit.factor if time_unit else 1)
    rates = (step_claim(step, f"the step of {title}"),)
    return side_by_side([Series(Column(_name(function), unit, rates=rates), samples)])


def _name(function: dict[str, Any]) -> str:
    point, label, title = (
        "" if (text := tidy(function[key])) == "NONE" else text
        for key in ("rsp_ent_name", "ordinate_axis_lab", "id1")
    )
    if point or function["rsp_node"]:
        direction = _DIRECTIONS.get(abs(function["rsp_dir"]), "")
        return f"{point or function['rsp_node']} {direction}".strip()
    return title or label
