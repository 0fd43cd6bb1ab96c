"""Training a spectral detector: choose the band and the lines, fit the network, and build its graph."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph import CENTI_RPM, SAMPLES, Graph, GraphBuilder
from ballpass.codegen.model import Model
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.codegen.operators.lines import FEATURE_LIMIT, SPEED_BITS, LineFeatures
from ballpass.codegen.operators.sensor import SensorCheck
from ballpass.codegen.operators.speed import SpeedOutside
from ballpass.trainer.families.base import Family, Fitted, Progress, Stretch, Task
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.examples import Examples, cut_examples
from ballpass.trainer.families.spectral.front_end import FrontEnd, candidate_front_ends
from ballpass.trainer.families.spectral.guard import add_guard
from ballpass.trainer.families.spectral.layout import choose_layout
from ballpass.trainer.families.spectral.lines import Line, collisions
from ballpass.trainer.families.spectral.mlp import fit_mlp, layer_sizes
from ballpass.trainer.families.spectral.network import CENTI_DB_PER_UNIT, INPUT_SCALE, Network
from ballpass.trainer.families.spectral.rbf import fit_rbf
from ballpass.trainer.families.spectral.selection import choose_lines
from ballpass.trainer.families.spectral.som import fit_som, map_size

log = logging.getLogger(__name__)

_INPUTS = 7
_ALWAYS = ("noise floor", "shaft speed")
_FITS = {"mlp": fit_mlp, "rbf": fit_rbf, "som": fit_som}
_SPEED_WEIGHT = 2  # input units for a change as large as the middle speed; vibration grows about as fast
_JUDGED_WINDOWS = 600
_LINES_TO_JUDGE_A_BAND = 3
_CHOOSING_SHARE = 0.5  # of the progress bar


@dataclass(frozen=True)
class Inputs:
    """What a network reads, and how it comes from samples."""

    front_end: FrontEnd
    lines: Sequence[Line]
    scaling: LineFeatures

    @property
    def names(self) -> list[str]:
        return [*(line.name for line in self.lines), *_ALWAYS]

    def floats(self, samples: Integers, centi_rpm: Integers) -> Floats:
        return _scaled(self.front_end.float_levels(samples, centi_rpm, self.lines), centi_rpm, self.scaling)


def _scaled(levels: Floats | Integers, centi_rpm: Integers, scaling: LineFeatures) -> Floats:
    """What `scaling` gives, in the float network's units and without rounding."""
    pace = (centi_rpm - scaling.middle_speed) * (scaling.speed_gain / 2**SPEED_BITS * INPUT_SCALE)
    inputs = np.column_stack([(levels - scaling.centres) / CENTI_DB_PER_UNIT, pace])
    return inputs.clip(-FEATURE_LIMIT * INPUT_SCALE, FEATURE_LIMIT * INPUT_SCALE)


class SpectralFamily(Family):
    gain_invariant = False
    uses_speed = True

    def __init__(self, task: Task) -> None:
        self.settings, self.labels = task.settings, task.labels
        self.layout = choose_layout(task)
        self.window = self.layout.window
        most = len(self.layout.lines) + len(_ALWAYS)
        self.inputs = self.settings.inputs or min(_INPUTS, most)
        if not len(_ALWAYS) < self.inputs <= most:
            raise InputError(
                f"--inputs cannot be {self.inputs}. The inputs are the noise floor, shaft speed and some of the "
                f"{len(self.layout.lines)} lines that this rate shows, so give {len(_ALWAYS) + 1} to {most}."
            )
        if self.settings.model == "mlp":
            layer_sizes(self.settings, self.inputs, len(self.labels))
        if self.settings.model == "som":
            map_size(self.settings, len(self.labels))

    def fit(self, stretches: Sequence[Stretch], progress: Progress) -> Fitted:
        samples, centi_rpm, examples = cut_examples(stretches, self.labels, self.window)
        front_end, lines = self._choose(samples, centi_rpm, examples, progress)
        levels = front_end.levels(samples, centi_rpm, lines)
        inputs = Inputs(front_end, lines, self._scaling(levels))
        values = _scaled(levels, centi_rpm, inputs.scaling)
        network: Network = _FITS[str(self.settings.model)](
            values,
            examples,
            len(self.labels),
            self.settings,
            lambda share: progress(_CHOOSING_SHARE + (1 - _CHOOSING_SHARE) * share),
        )
        self._name_collisions(lines)
        graph = self._graph(inputs, network, values, samples, examples)
        return Fitted(
            self._model(graph, inputs, network),
            lambda windows, speeds: network.scores(inputs.floats(windows, speeds)),
            network.parameters,
            summary=(
                f"Orders: {self.layout.orders}",
                f"Front end: {front_end.describe()}",
                f"Inputs: {', '.join(inputs.names)}",
                f"Network: {network.describe()}",
            ),
        )

    def _scaling(self, levels: Integers) -> LineFeatures:
        middle = round(50 * sum(self.layout.rpm_range))
        gain = min(round(_SPEED_WEIGHT / INPUT_SCALE / middle * 2**SPEED_BITS), 2**31 - 1)
        return LineFeatures(np.rint(levels.mean(axis=0)).astype(np.int32), middle, gain)

    def _choose(
        self, samples: Integers, centi_rpm: Integers, examples: Examples, progress: Progress
    ) -> tuple[FrontEnd, list[Line]]:
        rows = examples.spread_over_classes(_JUDGED_WINDOWS)
        samples, centi_rpm, examples = samples[rows], centi_rpm[rows], examples.take(rows)
        count, candidates = self.inputs - len(_ALWAYS), candidate_front_ends(self.layout)
        values, costs = {}, {}
        for done, front_end in enumerate(candidates, 1):
            levels = front_end.levels(samples, centi_rpm, self.layout.lines)
            values[front_end] = _scaled(levels, centi_rpm, self._scaling(levels))
            costs[front_end] = choose_lines(values[front_end], examples, min(count, _LINES_TO_JUDGE_A_BAND))[
                1
            ]
            progress(_CHOOSING_SHARE * done / len(candidates))
        best = min(costs, key=costs.__getitem__)
        return best, [self.layout.lines[column] for column in choose_lines(values[best], examples, count)[0]]

    def _name_collisions(self, lines: Sequence[Line]) -> None:
        slowest = self.layout.rpm_range[0]
        bin_order = self.layout.rate / self.window / (slowest / 60)
        if found := collisions(lines, self.layout.lines, bin_order):
            log.info(f"At {slowest:g} rpm, these inputs collide with other lines: {'; '.join(found)}.")

    def _graph(
        self, inputs: Inputs, network: Network, values: Floats, samples: Integers, examples: Examples
    ) -> Graph:
        builder = GraphBuilder(self.window)
        builder.add("sensor", SensorCheck.for_window(self.window), SAMPLES)
        builder.add("speed", SpeedOutside.for_range(self.layout.rpm_range), CENTI_RPM)
        inputs.front_end.add_to(builder, inputs.lines)
        builder.add("inputs", inputs.scaling, "lines", "floor", CENTI_RPM)
        network.add_to(builder)
        strange = add_guard(builder, values, samples, examples.classes, self.settings.seed)
        return builder.build(
            "scores", "lines", sensor_fault="sensor", speed_out_of_range="speed", unknown=strange
        )

    def _model(self, graph: Graph, inputs: Inputs, network: Network) -> Model:
        writer = OnnxWriter("inputs", len(inputs.names))
        facts = {
            "features": self.layout.features,
            "band_hz": inputs.front_end.band_hz,
            "bin_hz": self.layout.bin_hz,
            "inputs": inputs.names,
            "line_orders": [line.order for line in inputs.lines],
        }
        return Model(
            graph,
            self.labels,
            self.layout.rate,
            writer.finish(network.write(writer, "inputs"), len(self.labels)),
            gain_invariant=False,
            rpm_range=self.layout.rpm_range,
            line_names=tuple(line.name for line in inputs.lines),
            facts={"spectral": facts, **network.facts()},
        )
