"""The windows that a model's firmware would diagnose, from any recording or data set."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Examples, Model
from ballpass.trainer.data.conversion import InputFormat, convert
from ballpass.trainer.recordings import ReadOptions, Recording, read_dataset

log = logging.getLogger(__name__)

Data = Path | str | Sequence[Recording]


@dataclass(frozen=True)
class Batch:
    samples: NDArray[np.int16]  # (windows, window)
    centi_rpm: int
    start_seconds: NDArray[np.float64]  # of each window, not counting gaps


def recordings_of(data: Data, options: ReadOptions | None = None) -> list[Recording]:
    return read_dataset(data, options) if isinstance(data, Path | str) else list(data)


def name_of(data: Data | None) -> str:
    return str(data) if isinstance(data, Path | str) else "the data"


def centi_rpm_of(recording: Recording) -> int:
    if recording.rpm is None:
        raise InputError(
            f"{recording.path}: the model needs the shaft speed, and none is stated. "
            "Give --rpm, or an rpm column in the manifest."
        )
    return min(round(recording.rpm * 100), 2**32 - 1)


def window_batches(model: Model, recording: Recording) -> Iterator[Batch]:
    """Windows in order, with no overlap and never across a gap, in batches of a bounded size."""
    centi_rpm = 0
    if model.rpm_range:
        centi_rpm = centi_rpm_of(recording)
        lowest, highest = model.rpm_range
        if not round(lowest * 100) <= centi_rpm <= round(highest * 100):
            log.warning(
                f"{recording.path}: {recording.rpm:g} rpm is outside the model's {lowest:g} to {highest:g}, "
                "so it names no class. Train with a wider --rpm."
            )
    form = InputFormat(
        model.sample_rate_hz, model.window, model.gain_invariant, model.counts_per_unit, model.unit
    )
    for block in convert(recording, form):
        if count := len(block.samples) // model.window:
            starts = (block.start + model.window * np.arange(count)) / model.sample_rate_hz
            yield Batch(block.samples[: count * model.window].reshape(count, -1), centi_rpm, starts)


def read_windows(model: Model, data: Data, options: ReadOptions | None = None) -> Examples:
    """Every window of a recording or data set, labelled or not, with its speed."""
    batches = [batch for item in recordings_of(data, options) for batch in window_batches(model, item)]
    speeds = np.repeat([batch.centi_rpm for batch in batches], [len(batch.samples) for batch in batches])
    return Examples(np.concatenate([batch.samples for batch in batches]), speeds.astype(np.uint32))
