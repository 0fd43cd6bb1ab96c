"""The windows that a model's firmware would diagnose, from any recording or data set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Examples, Model
from ballpass.codegen.operators.machine import Machine
from ballpass.trainer.data.conversion import InputFormat, convert
from ballpass.trainer.data.error_values import without_error_values
from ballpass.trainer.data.machines import MachineOptions, cell_stages, centi_rpm, machine_for
from ballpass.trainer.data.retraining import fitting_command
from ballpass.trainer.data.stale_samples import without_stale_samples
from ballpass.trainer.recordings import ReadOptions, Recording, read_dataset

Data = Path | str | Recording | Sequence[Recording]


@dataclass(frozen=True)
class Batch:
    samples: NDArray[np.int16]  # (windows, window)
    centi_rpm: int  # the middle of the machine's range, where the speed is to be found
    start_seconds: NDArray[np.float64]  # of each window, not counting gaps
    machine: Machine | None
    counts_per_unit: float


def recordings_of(data: Data, options: ReadOptions | None = None) -> list[Recording]:
    data = [data] if isinstance(data, Recording) else data
    recordings = read_dataset(data, options) if isinstance(data, Path | str) else data
    # Repaired now, before a scale or a rate is chosen from them.
    return [without_stale_samples(without_error_values(recording)) for recording in recordings]


def name_of(data: Data | None) -> str:
    return str(data) if isinstance(data, Path | str) else "the data"


def centi_rpm_of(recording: Recording) -> int:
    if recording.rpm is None and recording.rpm_range:
        slowest, fastest = recording.rpm_range
        raise InputError(
            f"{recording.path}: its speed is a range, {slowest:g} to {fastest:g} rpm, and this model cannot "
            "find a speed. Give the speed itself, or train a new physics model, which finds it."
        )
    if recording.rpm is None:
        raise InputError(
            f"{recording.path}: the model needs the shaft speed, and none is stated. "
            "Give --rpm, or an rpm column in the manifest."
        )
    return centi_rpm(recording.rpm)


def samples_read(model: Model, machine: Machine | None) -> int:
    """How many of a window's samples the model reads, for this machine."""
    if machine and (stages := cell_stages(model)):
        cell, cells = stages
        if cell.shortest < cell.longest:
            return cells.samples_used(int(cell.evaluate(machine.words()[None])[0, 0]))
    return model.window


def window_batches(
    model: Model, recording: Recording, options: MachineOptions | None = None
) -> Iterator[Batch]:
    """Windows in order, with no overlap and never across a gap, in batches of a bounded size."""
    machine = machine_for(model, options, recording.speeds, recording.path)
    if machine:
        speed = (machine.centi_rpm_min + machine.centi_rpm_max) // 2
    else:
        speed = centi_rpm_of(recording) if model.rpm_range else 0
    hop, retrain = samples_read(model, machine), partial(_remedy, model)
    form = InputFormat(
        model.sample_rate_hz, hop, model.gain_invariant, model.counts_per_unit, model.unit, retrain
    )
    for block in convert(recording, form):
        if count := len(block.samples) // hop:
            starts = (block.start + hop * np.arange(count)) / model.sample_rate_hz
            samples = block.samples[: count * hop].reshape(count, hop)
            padded = np.pad(samples, ((0, 0), (0, model.window - hop)), "wrap")
            yield Batch(padded, speed, starts, machine, block.counts_per_unit)


def _remedy(model: Model, samples: int) -> str | None:
    command = fitting_command(model, samples)
    return command and f"train a model that fits it: {command}"


def read_windows(model: Model, data: Data, options: ReadOptions | None = None) -> Examples:
    """Every window of a recording or data set, labelled or not, with its stated speed."""
    recordings = recordings_of(data, options)
    for recording in recordings if model.graph.machine else ():
        if recording.rpm is None:
            raise InputError(f"{recording.path}: each window needs one speed. Give it, or use `predict`.")
    batches = [batch for item in recordings for batch in window_batches(model, item)]
    speeds = np.repeat([batch.centi_rpm for batch in batches], [len(batch.samples) for batch in batches])
    return Examples(np.concatenate([batch.samples for batch in batches]), speeds.astype(np.uint32))
