"""Training a spectral detector: choose the band and the lines, fit the network, and build its graph."""

import logging
from collections.abc import Sequence

import numpy as np

from ballpass.codegen.errors import InputError
from ballpass.codegen.model import Model
from ballpass.codegen.operators.base import Floats, Integers
from ballpass.trainer.bearings import PARTS
from ballpass.trainer.families.base import Family, Fitted, Progress, Stretch, Task
from ballpass.trainer.families.onnx_writer import OnnxWriter
from ballpass.trainer.families.spectral.examples import Examples, cut_examples
from ballpass.trainer.families.spectral.front_end import FrontEnd, candidate_front_ends
from ballpass.trainer.families.spectral.generalising import shows_its_line, with_any_loudness
from ballpass.trainer.families.spectral.guard import add_guard
from ballpass.trainer.families.spectral.inputs import ALWAYS, Inputs
from ballpass.trainer.families.spectral.layout import choose_layout
from ballpass.trainer.families.spectral.lines import Line, collisions
from ballpass.trainer.families.spectral.mlp import fit_mlp, layer_sizes
from ballpass.trainer.families.spectral.network import Network
from ballpass.trainer.families.spectral.rbf import fit_rbf
from ballpass.trainer.families.spectral.selection import choose_lines, cost_of_lines
from ballpass.trainer.families.spectral.som import fit_som, map_size

log = logging.getLogger(__name__)

FITS = {"mlp": fit_mlp, "rbf": fit_rbf, "som": fit_som}
_INPUTS = 7
_GENERAL_INPUTS = 5  # the three fundamentals; further lines mostly tell one bearing from another
_JUDGED_WINDOWS = 600
_NAMED_COLLISIONS = 16
_CHOOSING_SHARE = 0.5  # of the progress bar


class SpectralFamily(Family):
    gain_invariant = False
    uses_speed = True

    def __init__(self, task: Task) -> None:
        self.settings, self.labels = task.settings, task.labels
        self.layout = choose_layout(task)
        self.window = self.layout.window
        most = len(self.layout.lines) + len(ALWAYS)
        count = self.settings.inputs or min(most, _GENERAL_INPUTS if self.settings.generalise else _INPUTS)
        if not len(ALWAYS) < count <= most:
            raise InputError(
                f"--inputs cannot be {count}. The inputs are the noise floor, shaft speed and some of the "
                f"{len(self.layout.lines)} lines that this rate shows, so give {len(ALWAYS) + 1} to {most}."
            )
        self.line_count = count - len(ALWAYS)
        # Sizes that cannot work are refused before any signal is processed.
        if self.settings.model == "mlp":
            layer_sizes(self.settings, count, len(self.labels))
        if self.settings.model == "som":
            map_size(self.settings, len(self.labels))

    def fit(self, stretches: Sequence[Stretch], progress: Progress) -> Fitted:
        samples, centi_rpm, examples = cut_examples(stretches, self.labels, self.window)
        front_end, lines = self.choose(samples, centi_rpm, examples, progress)
        self._name_collisions(lines)
        levels = front_end.levels(samples, centi_rpm, lines)
        inputs = Inputs.centred_on(front_end, lines, levels)
        summary = [
            f"Orders: {self.layout.orders}",
            f"Front end: {front_end.describe()}",
            f"Inputs: {', '.join(inputs.names)}",
        ]
        kept = np.ones(len(levels), bool)
        if self.settings.generalise:
            kept = shows_its_line(levels, lines, examples, self.labels)
            levels = with_any_loudness(levels, centi_rpm, examples, self.labels, self.settings.seed)
            if dropped := len(np.unique(examples.recordings[~kept])):
                summary.append(f"Left out: {dropped} race-fault recording(s) that show no line")
        values = inputs.from_levels(levels, centi_rpm)
        network = FITS[str(self.settings.model)](
            values[kept],
            examples.take(kept),
            len(self.labels),
            self.settings,
            lambda share: progress(_CHOOSING_SHARE + (1 - _CHOOSING_SHARE) * share),
        )
        return Fitted(
            self.assemble(inputs, network, values, samples, examples.classes),
            lambda windows, speeds: network.scores(inputs.from_samples(windows, speeds)),
            network.parameters,
            (*summary, f"Network: {network.describe()}"),
        )

    def choose(
        self, samples: Integers, centi_rpm: Integers, examples: Examples, progress: Progress
    ) -> tuple[FrontEnd, list[Line]]:
        """A band is judged on the fundamentals alone: with a free choice, some line flatters any band."""
        rows = examples.spread_over_classes(_JUDGED_WINDOWS)
        samples, centi_rpm, examples = samples[rows], centi_rpm[rows], examples.take(rows)
        lines, candidates, fundamentals = (
            self.layout.lines,
            candidate_front_ends(self.layout),
            range(len(PARTS)),
        )
        values = {}
        for done, front_end in enumerate(candidates, 1):
            levels = front_end.levels(samples, centi_rpm, lines)
            values[front_end] = Inputs.centred_on(front_end, lines, levels).from_levels(levels, centi_rpm)
            progress(_CHOOSING_SHARE * done / len(candidates))
        best = min(values, key=lambda front_end: cost_of_lines(values[front_end], examples, fundamentals))
        given = fundamentals if self.settings.generalise else ()
        return best, [
            lines[column] for column in choose_lines(values[best], examples, self.line_count, given)
        ]

    def assemble(
        self, inputs: Inputs, network: Network, values: Floats, samples: Integers, classes: Integers
    ) -> Model:
        """The guard learns what is familiar from `samples`, and from their inputs' `values`."""
        builder = inputs.start_graph()
        network.add_to(builder)
        unknown = add_guard(builder, values, inputs.weights, samples, classes, self.settings.seed)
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
            gain_invariant=False,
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
