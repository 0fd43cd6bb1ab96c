"""LabVIEW's measurement files: .tdms and .lvm."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.failures import cut_off, not_a_time_signal
from ballpass.trainer.recordings.formats.decoding import open_decoded
from ballpass.trainer.recordings.formats.table import (
    HEAD_VALUES,
    Block,
    Column,
    Contents,
    Series,
    in_blocks,
    side_by_side,
)
from ballpass.trainer.recordings.names import tidy
from ballpass.trainer.recordings.rates import RateClaim, rates_among, step_claim
from ballpass.trainer.recordings.units import known_unit, split_heading, stated_unit

_SECONDS = known_unit("s")


def _step_claim(step: float | None, origin: str, written: str | None = None) -> tuple[RateClaim, ...]:
    # LabVIEW writes a step of 1 for data that has no timing.
    if not step or step == 1 or math.isnan(step):
        return ()
    return (step_claim(step, origin, written),)


def open_tdms(path: Path, files: ExitStack) -> Contents:
    from nptdms import TdmsFile
    from nptdms.log import log_manager

    log_manager.set_level(logging.ERROR)
    tdms = files.enter_context(TdmsFile.open(files.enter_context(path.open("rb"))))
    if tdms.file_status.incomplete_final_segment:
        raise cut_off(f"it ends at byte {path.stat().st_size:,}, within its last segment")
    contents = Contents([])
    groups = [group for group in tdms.groups() if group.channels()]
    for group in groups:
        by_length: dict[int, list[Series]] = defaultdict(list)
        for channel in group.channels():
            prefix = f"{tidy(group.name)}/" if len(groups) > 1 else ""
            if not len(channel) or channel.dtype.kind not in "iufM":
                contents.ignored[prefix + channel.name] = "not numbers" if len(channel) else "empty"
            elif "freq" in str(channel.properties.get("wf_xname", "")).casefold():
                contents.ignored[prefix + channel.name] = "a spectrum, not a time signal"
            else:
                around = {**tdms.properties, **group.properties}
                by_length[len(channel)].append(_tdms_series(channel, prefix, around))
        contents.tables += map(side_by_side, by_length.values())
    return contents


def _tdms_series(channel: Any, prefix: str, around: dict[str, Any]) -> Series:
    properties, head = channel.properties, channel[:HEAD_VALUES]
    name, unit = split_heading(channel.name)
    unit = stated_unit(properties.get("unit_string") or properties.get("NI_UnitDescription")) or unit
    zero = head[0] if head.dtype.kind == "M" else None

    def numbers(values: Block) -> Block:
        return values if zero is None else (values - zero) / np.timedelta64(1, "s")

    def blocks() -> Iterator[Block]:
        return (numbers(chunk[:]) for chunk in channel.data_chunks())

    step_unit = known_unit(str(properties.get("wf_xunit_string", "s")))
    step = properties.get("wf_increment", 0) * (step_unit.factor if step_unit else 1)
    rates = _step_claim(step, "property 'wf_increment'") or rates_among(around | properties, "property")
    column = Column(
        name, unit if zero is None else _SECONDS, numbers(head).astype(np.float64), prefix, rates=rates
    )
    return Series(column, blocks)


def open_lvm(path: Path, files: ExitStack) -> Contents:
    import lvm_read

    text = _as_lvm_read_expects(files.enter_context(open_decoded(path)).read())
    # Not lvm_read.read, which unpickles any file that lies beside this one.
    lvm = lvm_read.read_str(text)
    segments = [lvm[number] for number in range(lvm["Segments"]) if len(lvm[number].get("data", ()))]
    if not segments:
        raise cut_off("it has a header, but no rows of data")
    first, names = segments[0], segments[0]["Channel names"]
    for number, segment in enumerate(segments, 1):
        if segment["Channel names"] != names or str(segment.get("Delta_X")) != str(first.get("Delta_X")):
            raise InputError(
                f"segment {number} has other channels or another rate than the first. Save it as a separate "
                "file."
            )
    if "Frequency" in first.get("X_Dimension", ()):
        raise not_a_time_signal("a spectrum")
    has_time = lvm.get("X_Columns") != "No"
    gaps = () if has_time else tuple(_segment_breaks(segments))
    contents, series = Contents([]), []
    for place, name in enumerate(names):
        values = np.concatenate([_lvm_column(segment["data"], place, name) for segment in segments])
        if not len(values):
            contents.ignored |= {} if name in ("Comment", "X_Value", "") else {name: "empty"}
        elif name == "X_Value":
            if _field(first, "Delta_X", place) != 1:
                series.append(Series(Column(name, _SECONDS, values[:HEAD_VALUES]), in_blocks(values)))
        elif name != "Comment":
            # The header's fields leave out the first X column.
            step = _field(first, "Delta_X", place - has_time)
            rates = _step_claim(step, "Delta_X", _written_steps(text).get(step))
            unit = stated_unit(_field(first, "Y_Unit_Label", place - has_time))
            series.append(Series(Column(tidy(name), unit, rates=rates, gaps=gaps), in_blocks(values)))
    contents.tables.append(side_by_side(series))
    return contents


def _as_lvm_read_expects(text: str) -> str:
    """It takes any empty line for the end of a segment, and would drop the rows after it without a word."""
    if "\nX_Value" not in text:
        raise cut_off(f"it ends on line {len(text.splitlines())}, before the names of its columns")
    text = re.sub(r"(?s)\*\*\*Start_Special.*?End_Special[^\n]*\n", "", text.rstrip("\t, \n")) + "\n"
    text = re.sub(r"\n(?:[\t, ]*\n)+(?=[\t,]*[-+\d]|X_Value)", "\n", text)
    text = re.sub(r"\n(?:[\t, ]*\n)+", "\n\n", text)
    # Early versions do not name their decimal mark.
    if "\nDecimal_Separator" not in text and re.search(r"\nDelta_X\t\d+,", text):
        text = text.replace("\n", "\nDecimal_Separator\t,\n", 1)
    return text


def _written_steps(text: str) -> dict[float, str]:
    """The digits of each Delta_X, which lvm_read does not keep."""
    line = re.search(r"\nDelta_X(.*)", text)
    cells = line[1].replace(",", "." if line[1].startswith("\t") else " ").split() if line else []
    return {float(cell): cell for cell in cells}


def _field(segment: dict[str, Any], name: str, place: int) -> Any:
    values = segment.get(name, ())
    return values[place] if place < len(values) else None


def _lvm_column(data: Block, place: int, name: str) -> Block:
    """Empty cells and text arrive as NaN. Those at the end are dropped; the others are refused later."""
    if place >= data.shape[1] or name == "Comment":
        return np.empty(0)
    filled = np.flatnonzero(~np.isnan(data[:, place]))
    if not len(filled):
        return np.empty(0)
    if filled[-1] == len(data) - 2:
        raise cut_off(f"its last row, {len(data):,}, has no number for {name!r}")
    return data[: filled[-1] + 1, place]


def _segment_breaks(segments: list[dict[str, Any]]) -> Iterator[int]:
    """A segment continues the one before if its X0, or its time of day, follows on."""
    count = 0
    for before, after in pairwise(segments):
        rows, step = len(before["data"]), _field(before, "Delta_X", 0) or 0
        count += rows
        starts = zip(_starts(before), _starts(after), strict=True)
        slack = step / 2 + (rows * 5e-7 if round(step, 6) == step else 0)
        if not any(abs(later - earlier - rows * step) <= slack for earlier, later in starts):
            yield count


def _starts(segment: dict[str, Any]) -> tuple[float, float]:
    clock = re.match(r"(\d+):(\d+):(\d+[.,]?\d*)", _field(segment, "Time", 0) or "")
    seconds = int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")) if clock else 0
    return _field(segment, "X0", 0) or 0, seconds
