"""Training a spectral detector: choose the band and the lines, fit the network, and build its graph."""

import logging
from collections.abc import Sequence

from ballpass.codegen.errors import InputError
from ballpass.codegen.graph.model import Model
from ballpass.trainer.data.segments import Segment
from ballpass.trainer.families.base import Family, Fitted, Task
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.guard import add_guard
from ballpass.trainer.families.spectral.layout import choose_layout
from ballpass.trainer.families.spectral.lines import Line, collisions
from ballpass.trainer.families.spectral.mlp import fit_mlp, mlp_seconds
from ballpass.trainer.families.spectral.network import Network
from ballpass.trainer.families.spectral.rbf import fit_rbf, rbf_seconds
from ballpass.trainer.families.spectral.som import fit_som, som_seconds
from ballpass.trainer.families.spectral.support import add_support
from ballpass.trainer.families.spectral.training_set import TrainingSet, prepare_training_set
from ballpass.trainer.progress import Progress, part_of

log = logging.getLogger(__name__)

FITS = {"mlp": fit_mlp, "rbf": fit_rbf, "som": fit_som}
_SECONDS = {"mlp": mlp_seconds, "rbf": rbf_seconds, "som": som_seconds}
_FRONT_END_SECONDS = 3
_INPUTS = 7
_ALWAYS = 2  # inputs that are no lines: the spectral shape or the noise floor, and shaft speed
_GENERAL_INPUTS = 5  # the three fundamentals; further lines mostly tell one bearing from another
_NAMED_COLLISIONS = 16


class SpectralFamily(Family):
    uses_speed = True

    def __init__(self, task: Task) -> None:
        self.task, self.settings, self.labels = task, task.settings, task.labels
        self.gain_invariant = not self.settings.absolute_level
        self.layout = choose_layout(task)
        self.window = self.layout.window
        most = len(self.layout.lines) + _ALWAYS
        count = self.settings.inputs or min(most, _GENERAL_INPUTS if self.settings.generalise else _INPUTS)
        if not _ALWAYS < count <= most:
            raise InputError(
                f"--inputs cannot be {count}. The inputs are the spectral shape, shaft speed and some of "
                f"the {len(self.layout.lines)} lines that this rate shows, so give {_ALWAYS + 1} to {most}."
            )
        self.input_count = count
        # This also refuses sizes that cannot work, before any signal is processed.
        self._network_seconds = _SECONDS[str(self.settings.model)](self.settings, count, len(self.labels))

    def estimate_seconds(self, windows: int, fits: int) -> float:
        return fits * (_FRONT_END_SECONDS + self._network_seconds)

    def fit(self, segments: Sequence[Segment], progress: Progress) -> Fitted:
        training_set = prepare_training_set(
            self.task, self.layout, self.input_count, segments, part_of(progress, 0, 0.5)
        )
        inputs, learned = training_set.inputs, training_set.learned
        self._name_collisions(inputs.lines)
        network = FITS[str(self.settings.model)](
            training_set.values[learned],
            training_set.examples.take(learned),
            len(self.labels),
            self.settings,
            part_of(progress, 0.5, 1),
        )
        summary = [
            f"Orders: {self.layout.orders}",
            f"Front end: {inputs.front_end.describe()}",
            f"Inputs: {', '.join(inputs.names)}",
            f"Network: {network.describe()}",
        ]
        if not self.gain_invariant:
            summary.append(
                "Gain matters: the noise floor is a level, so keep to the recordings' sensor and scale"
            )
        if dropped := len(set(training_set.examples.recordings[~learned])):
            summary.append(f"Left out: {dropped} race-fault recording(s) that show no line")
        return Fitted(
            self.assemble(training_set, network),
            lambda windows, speeds: network.scores(inputs.from_samples(windows, speeds)),
            network.parameters,
            tuple(summary),
        )

    def assemble(self, training_set: TrainingSet, network: Network) -> Model:
        inputs = training_set.inputs
        builder = inputs.start_graph()
        network.add_to(builder)
        add_guard(builder, training_set, self.settings.seed)
        unknown = add_support(builder, inputs, training_set.ripples, training_set.examples, self.labels)
        writer = OnnxWriter("inputs", len(inputs.names))
        facts = {
            "features": self.layout.features,
            "band_hz": inputs.front_end.band_hz,
            "bin_hz": self.layout.bin_hz,
            "inputs": inputs.names,
            "line_orders": [line.order for line in inputs.lines],
        }
        return Model(
            builder.build(
                "scores", "lines", sensor_fault="sensor", speed_out_of_range="speed", unknown=unknown
            ),
            self.labels,
            self.layout.rate,
            writer.finish(network.write(writer, "inputs"), len(self.labels)),
            gain_invariant=self.gain_invariant,
            rpm_range=self.layout.rpm_range,
            line_names=tuple(line.name for line in inputs.lines),
            facts={"spectral": facts, **network.facts()},
        )

    def _name_collisions(self, lines: Sequence[Line]) -> None:
        slowest = self.layout.rpm_range[0]
        bin_order = self.layout.rate / self.window / (slowest / 60)
        if found := collisions(lines, self.layout.lines, bin_order):
            more = f"; and {len(found) - _NAMED_COLLISIONS} more" if len(found) > _NAMED_COLLISIONS else ""
            log.info(f"At {slowest:g} rpm these lines collide: {'; '.join(found[:_NAMED_COLLISIONS])}{more}.")
