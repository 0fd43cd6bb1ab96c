"""Edge Impulse's data acquisition format, in JSON or CBOR, and plain JSON of named lists."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.trainer.recordings.formats.table import Block, Column, Contents, Series, in_blocks, side_by_side
from ballpass.trainer.recordings.formats.variables import DEEPEST_NESTING, flatten, sort_variables
from ballpass.trainer.recordings.names import quoted, tidy
from ballpass.trainer.recordings.rates import step_claim
from ballpass.trainer.recordings.units import stated_unit


def open_json(path: Path, files: ExitStack) -> Contents:
    document = json.loads(path.read_bytes())
    if isinstance(document, dict) and "payload" in document:
        return _from_payload(document["payload"])
    return sort_variables(flatten(_with_arrays(document, "the list", 0)))


def open_cbor(path: Path, files: ExitStack) -> Contents:
    import cbor2

    document = cbor2.loads(path.read_bytes())
    return _from_payload(document.get("payload"))


def _from_payload(payload: Any) -> Contents:
    for key in ("interval_ms", "sensors", "values"):
        if not hasattr(payload, "keys") or key not in payload:
            raise InputError(f"it has no payload.{key}, as Edge Impulse's files do. Export it again.")
    sensors = payload["sensors"]
    values = _numbers(payload["values"], "payload.values")
    if len(values) and values.size != len(values) * len(sensors):
        raise InputError(
            f"payload.sensors names {len(sensors)} channels, but the rows of payload.values hold "
            f"{values.size // len(values)}. Export it again."
        )
    series = [
        Series(
            Column(tidy(str(sensor.get("name", ""))), stated_unit(sensor.get("units"))), in_blocks(samples)
        )
        for sensor, samples in zip(sensors, values.reshape(-1, len(sensors)).T, strict=True)
    ]
    rate = step_claim(float(payload["interval_ms"]) / 1000, "interval_ms")
    return Contents([side_by_side(series)], [rate])


def _numbers(rows: list[Any], title: str) -> Block:
    """A list of numbers, or of equally long lists of them."""
    width = len(rows[0]) if rows and isinstance(rows[0], list | tuple) else None
    for number, row in enumerate(rows, 1):
        cells = row if width is not None and isinstance(row, list | tuple) else [row]
        if width is not None and len(cells) != width:
            raise InputError(
                f"row {number} of {title} has {len(cells)} values, not {width}. Correct or remove it."
            )
        for cell in cells:
            if type(cell) not in (int, float):
                shown = (
                    quoted(cell) if isinstance(cell, str) else "null" if cell is None else type(cell).__name__
                )
                raise InputError(
                    f"row {number} of {title} holds {shown}, not a number. Correct or remove it."
                )
    return np.array(rows, dtype=np.float64)


def _with_arrays(value: Any, title: str, depth: int) -> Any:
    if isinstance(value, dict) and depth < DEEPEST_NESTING:
        return {name: _with_arrays(member, repr(name), depth + 1) for name, member in value.items()}
    if not isinstance(value, list) or not value:
        return value
    if all(isinstance(row, dict) for row in value):
        return _with_arrays({name: [row.get(name) for row in value] for name in value[0]}, title, depth + 1)
    first = value[0][0] if isinstance(value[0], list) and value[0] else value[0]
    return _numbers(value, title) if type(first) in (int, float) else None
