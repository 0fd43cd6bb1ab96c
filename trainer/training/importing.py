"""`import`: quantising a float network that was trained elsewhere, and scoring it like any other model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Model
from ballpass.codegen.importing.integer_network import WEIGHT_BITS, quantise_network
from ballpass.codegen.importing.layers import Scale
from ballpass.codegen.importing.reader import FloatNetwork, read_network
from ballpass.codegen.operators.base import GraphError
from ballpass.trainer.data.conversion import counts_offset
from ballpass.trainer.data.labels import match_label
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.data.windows import Data, recordings_of
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.progress import Progress
from ballpass.trainer.recordings import ReadOptions, Recording
from ballpass.trainer.recordings.units import parse_unit
from ballpass.trainer.settings import TrainSettings
from ballpass.trainer.training.results import Training
from ballpass.trainer.training.steps import train

log = logging.getLogger(__name__)

_SHORTEST_WINDOW = 16
_CALIBRATION_WINDOWS = 1024
_MOST_CONTRAST = 200  # of full scale over the quietest recording
_LEAST_HEADROOM = 1.5
_PROMISED_LOSS = 0.003
_SIGNIFICANT_GAIN = 0.1  # in accuracy, from renaming the outputs
_EXPLANATION = (
    "Split: {}. The windows that were scored took no part in choosing the scales. The network may well have "
    "been trained on them, so the score shows what quantising costs, not how it does on a new bearing."
)


def import_network(
    network: Path | str,
    data: Data,
    settings: TrainSettings | None = None,
    options: ReadOptions | None = None,
    progress: Progress = lambda _: None,
    *,
    labels: Sequence[str] | None = None,
    network_unit: str | None = None,
    weight_bits: int | None = None,
) -> Training:
    """`labels` names the network's outputs, by default the data's labels in sorted order.

    Of `settings`, the window, model rate, scale, label, split, folds and seed apply.
    """
    settings = settings or TrainSettings()
    if weight_bits is not None and not WEIGHT_BITS[0] <= weight_bits <= WEIGHT_BITS[-1]:
        raise InputError(
            f"--weight-bits cannot be {weight_bits}. Give {WEIGHT_BITS[0]} to {WEIGHT_BITS[-1]}."
        )
    floating = read_network(Path(network), settings.window)
    if floating.window < _SHORTEST_WINDOW:
        raise InputError(
            f"{network}: it takes {floating.window} values, too few to be a window of samples. Import a "
            f"network that reads at least {_SHORTEST_WINDOW} raw samples, not features."
        )
    options = replace(options or ReadOptions(), label=settings.label)
    recordings = recordings_of(data, options)
    if not any(recording.label for recording in recordings):
        raise InputError(
            f"{data if isinstance(data, Path | str) else 'the data'}: no recording has a label. "
            f"Give a manifest with a {settings.label} column, or a folder for each class."
        )
    family = partial(_Imported, floating, recordings, labels, network_unit, weight_bits)
    settings = replace(settings, split=settings.split or "random")
    training = train(recordings, settings, options, progress, family=family)
    if (loss := training.float.accuracy - training.integer.accuracy) > _PROMISED_LOSS:
        log.warning(
            f"Quantising lost {100 * loss:.2f} points of accuracy. Try --weight-bits {WEIGHT_BITS[-2]}, or "
            "data more like that which the network was trained on."
        )
    _check_output_order(training)
    explanation = (_EXPLANATION.format(training.split),)
    facts = {**training.model.facts, "split_explanation": list(explanation)}
    return replace(training, explanation=explanation, model=replace(training.model, facts=facts))


def _check_output_order(training: Training) -> None:
    """Nothing in an ONNX file names its outputs, but the data shows when they are in another order."""
    labels, scored = training.model.labels, training.float
    counts = np.array([[scored.pairs[label, output] for label in labels] for output in labels])
    outputs, order = linear_sum_assignment(counts, maximize=True)
    accuracy = counts[outputs, order].sum() / scored.windows
    if accuracy >= scored.accuracy + _SIGNIFICANT_GAIN:
        log.warning(
            f"The network scores {scored.accuracy:.0%} with its outputs taken as {', '.join(labels)}. If "
            f"they are in another order, say so: --labels {','.join(labels[index] for index in order)} "
            f"would score {accuracy:.0%}."
        )


class _Imported(Family):
    gain_invariant = False
    uses_speed = False

    def __init__(
        self,
        network: FloatNetwork,
        recordings: Sequence[Recording],
        labels: Sequence[str] | None,
        unit: str | None,
        weight_bits: int | None,
        task: Task,
    ) -> None:
        labelled = [recording for recording in recordings if recording.label]
        self.network, self.weight_bits, self.rate = network, weight_bits, task.sample_rate_hz
        self.window, self.labels = network.window, _output_labels(network, labels, _in_sorted_order(labelled))
        self.unit, self.per_unit = _network_unit(labelled, unit)
        self.offset, self.headroom = _offset(labelled), _headroom(labelled)

    def fit(self, segments: Sequence[Segment], progress: Progress) -> Fitted:
        network = self.network
        # Of the network's own unit. Counts reach the model unscaled.
        counts_per_unit = 1 if self.unit == "counts" else (self.counts_per_unit or 1) / self.per_unit
        restore = [Scale(np.ones(1, np.float32), np.full(1, self.offset, np.float32))] if self.offset else []
        samples = _calibration_windows(segments, self.window)
        network.run(samples[:1] / counts_per_unit)  # a file that onnxruntime refuses fails before the wait
        try:
            graph, bits = quantise_network(
                [*restore, *network.layers],
                samples,
                counts_per_unit,
                progress,
                self.weight_bits,
                self.headroom,
            )
        except GraphError as error:
            raise InputError(
                f"{network.path}: cannot quantise it: {error}. Check the network and the data's unit."
            ) from error
        summary = (
            f"Outputs, in order: {', '.join(self.labels)}.",
            f"The network takes {self.unit or 'the numbers in the files'}, so gain and offset matter. "
            f"Weights have {bits} bits; scales come from {len(samples):,} windows.",
        )
        return Fitted(
            Model(graph, self.labels, self.rate, network.proto),
            lambda windows, _: network.run(windows / counts_per_unit + self.offset),
            network.parameters,
            summary,
        )


def _in_sorted_order(recordings: Sequence[Recording]) -> tuple[str, ...]:
    """Sorted as the user wrote them, since that is what their training script saw."""
    written = {str(item.label): item.written_label or str(item.label) for item in recordings}
    return tuple(sorted(written, key=written.__getitem__))


def _output_labels(
    network: FloatNetwork, named: Sequence[str] | None, found: tuple[str, ...]
) -> tuple[str, ...]:
    labels = tuple(label.strip() for label in named) if named else found
    if len(labels) != network.outputs:
        source = "--labels names" if named else "the data has"
        raise InputError(
            f"{network.path}: it has {network.outputs} output(s), but {source} {len(labels)} classes "
            f"({', '.join(labels)}). Name a class for each output, in order, with --labels."
        )
    if len(set(labels)) < len(labels) or not all(labels):
        raise InputError("--labels has a blank or repeated name. Give each output a name of its own.")
    if unknown := [label for label in found if match_label(label, labels) not in labels]:
        raise InputError(
            f"--labels does not name {', '.join(unknown)}, which the data has. Correct the spelling, or "
            "leave those recordings out."
        )
    return labels


def _network_unit(recordings: Sequence[Recording], given: str | None) -> tuple[str | None, float]:
    """The unit that the network takes, and how many of it make the one that recordings are read in."""
    if given:
        unit = parse_unit(given)
        if other := next((item for item in recordings if item.unit != unit.base), None):
            raise InputError(
                f"{other.path}: its unit, {other.unit or 'which it does not state'}, does not convert to "
                f"--network-unit {unit.name}. Give --unit or --sensitivity."
            )
        return unit.name, 1 / unit.factor
    units = {
        (written.name, 1 / written.factor)
        if (written := item.written_unit) and written.base == item.unit
        else (item.unit, 1.0)
        for item in recordings
        if item.unit
    }
    if len(units) > 1:
        raise InputError(
            f"The recordings are in {' and '.join(sorted(name for name, _ in units))}. "
            "Say which unit the network takes, with --network-unit."
        )
    return next(iter(units), (None, 1.0))


def _offset(recordings: Sequence[Recording]) -> int:
    """Unsigned 16-bit counts are moved to fit int16, and the network expects them unmoved."""
    offsets = {counts_offset(item) or 0: item.path for item in recordings if item.unit == "counts"}
    if len(offsets) > 1:
        raise InputError(
            f"{offsets[max(offsets)]} has counts above 32767 and {offsets[0]} has none, so they cannot share "
            "one offset. Leave out --unit counts, and they will be scaled to fit."
        )
    return next(iter(offsets), 0)


def _headroom(recordings: Sequence[Recording]) -> float:
    """Room for louder signals is given up where the quietest recordings need those bits."""
    swings = [swing for item in recordings if (swing := float(np.ptp(item.samples)))] or [1.0]
    return float(np.clip(_MOST_CONTRAST * min(swings) / max(swings), _LEAST_HEADROOM, Family.headroom))


def _calibration_windows(segments: Sequence[Segment], window: int) -> NDArray[np.int16]:
    """The loudest of each class, which set the ranges, and others spread evenly over the data."""
    windows = cut_windows(segments, window)
    swing = windows.samples.max(axis=1).astype(np.int32) - windows.samples.min(axis=1)
    loudest = [
        members[np.argsort(swing[members], kind="stable")[-8:]]
        for members in (np.flatnonzero(windows.labels == label) for label in np.unique(windows.labels))
    ]
    spread = np.linspace(0, len(swing) - 1, _CALIBRATION_WINDOWS).astype(np.int64)
    return windows.samples[np.unique(np.concatenate([spread, *loudest]))]
