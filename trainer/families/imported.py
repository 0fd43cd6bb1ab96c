"""A float network that was trained elsewhere. Fitting it is only quantising it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.graph import Graph
from ballpass.codegen.graph.model import Model
from ballpass.codegen.importing.integer_network import quantise_network
from ballpass.codegen.importing.layers import Scale
from ballpass.codegen.importing.reader import FloatNetwork
from ballpass.codegen.operators.base import Floats, GraphError, Integers
from ballpass.codegen.operators.network.affine import Affine
from ballpass.trainer.data.conversion import counts_offset, default_counts_per_unit
from ballpass.trainer.data.labels import match_label
from ballpass.trainer.data.segments import Segment, cut_windows
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.families.likeness import with_guard
from ballpass.trainer.progress import Progress
from ballpass.trainer.recordings import Recording
from ballpass.trainer.recordings.units import parse_unit

_CALIBRATION_WINDOWS = 1024
_MOST_CONTRAST = 200  # of full scale over the quietest recording
_LEAST_HEADROOM = 1.5
_AMPLE_WINDOW, _MANY_PRODUCTS = 1024, 1000  # samples, and products for each


class ImportedFamily(Family):
    gain_invariant = False
    uses_speed = False

    def __init__(
        self,
        task: Task,
        network: FloatNetwork,
        recordings: Sequence[Recording],
        labels: Sequence[str] | None,
        unit: str | None,
        weight_bits: int | None,
    ) -> None:
        self.network, self.weight_bits, self.rate = network, weight_bits, task.sample_rate_hz
        self.window = network.window
        self.labels = _output_labels(network, labels, _in_sorted_order(recordings))
        self.unit, per_unit = _network_unit(recordings, unit)
        self.offset, self.headroom = _offset(recordings), _headroom(recordings)
        scale = task.settings.counts_per_unit or default_counts_per_unit(recordings, self.headroom)
        # Of the network's own unit. Counts reach the model unscaled.
        self.counts_per_unit = 1 if self.unit == "counts" else scale / per_unit

    def fit(self, segments: Sequence[Segment], progress: Progress) -> Fitted:
        network, counts_per_unit = self.network, self.counts_per_unit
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

        def float_scores(windows: Integers, _: object = None) -> Floats:
            return network.run(windows / counts_per_unit + self.offset)

        graph, notes = with_guard(graph, self.labels, segments, float_scores, _affords_whole_guard(graph))
        summary = (
            f"Outputs, in order: {', '.join(self.labels)}.",
            f"The network takes {self.unit or 'the numbers in the files'}, so gain and offset matter. "
            f"Weights have up to {bits} bits; scales come from {len(samples):,} windows.",
            *notes,
        )
        return Fitted(
            Model(graph, self.labels, self.rate, network.proto),
            float_scores,
            network.parameters,
            summary,
        )


def _affords_whole_guard(graph: Graph) -> bool:
    """A short window needs all its samples to be judged, which adds about 1% at most to a large network."""
    layers = ((node.operator, graph.tensors[node.name]) for node in graph.nodes)
    products = sum(layer.weights[0].size * out.size for layer, out in layers if isinstance(layer, Affine))
    return graph.window < _AMPLE_WINDOW and products >= _MANY_PRODUCTS * graph.window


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
