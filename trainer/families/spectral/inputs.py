"""What a network reads, and how that comes from samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ballpass.codegen.graph.graph import CENTI_RPM, SAMPLES, GraphBuilder
from ballpass.codegen.operators.base import INT32_MAX, Floats, Integers
from ballpass.codegen.operators.checks.sensor import SensorCheck
from ballpass.codegen.operators.checks.speed import SpeedOutside
from ballpass.codegen.operators.signal.lines import FEATURE_LIMIT, SPEED_BITS, LineFeatures
from ballpass.trainer.families.spectral.front_end import FrontEnd
from ballpass.trainer.families.spectral.lines import Line
from ballpass.trainer.families.spectral.network import CENTI_DB_PER_UNIT, INPUT_SCALE

ALWAYS = ("noise floor", "shaft speed")
_SPEED_WEIGHT = 2  # input units for a change as large as the middle speed; vibration grows about as fast
_FLOOR_WEIGHT = 3  # an average over all bins scatters far less than one line, so a decibel of it says more


@dataclass(frozen=True)
class Inputs:
    front_end: FrontEnd
    lines: Sequence[Line]
    scaling: LineFeatures

    @classmethod
    def centred_on(cls, front_end: FrontEnd, lines: Sequence[Line], levels: Integers) -> "Inputs":
        middle = round(50 * sum(front_end.layout.rpm_range))
        gain = min(round(_SPEED_WEIGHT / INPUT_SCALE / middle * 2**SPEED_BITS), INT32_MAX)
        centres = np.rint(levels.mean(axis=0)).astype(np.int32)
        return cls(front_end, lines, LineFeatures(centres, _FLOOR_WEIGHT, middle, gain))

    @property
    def names(self) -> list[str]:
        return [*(line.name for line in self.lines), *ALWAYS]

    @property
    def weights(self) -> Integers:
        return np.r_[self.scaling.weights, 1]

    def from_levels(self, levels: Floats | Integers, centi_rpm: Integers) -> Floats:
        """What the stage `inputs` gives, in the float network's units and without rounding."""
        scaling, limit = self.scaling, FEATURE_LIMIT * INPUT_SCALE
        speed = (centi_rpm - scaling.middle_speed) * (scaling.speed_gain / 2**SPEED_BITS * INPUT_SCALE)
        heights = (levels - scaling.centres) * scaling.weights / CENTI_DB_PER_UNIT
        return np.column_stack([heights, speed]).clip(-limit, limit)

    def from_samples(self, samples: Integers, centi_rpm: Integers) -> Floats:
        """In floats all the way."""
        return self.from_levels(self.front_end.float_levels(samples, centi_rpm, self.lines), centi_rpm)

    def start_graph(self) -> GraphBuilder:
        """The flags `sensor` and `speed`, the front end, and last the stage `inputs`."""
        layout = self.front_end.layout
        builder = GraphBuilder(layout.window)
        builder.add("sensor", SensorCheck.for_window(layout.window), SAMPLES)
        builder.add("speed", SpeedOutside.for_range(layout.rpm_range), CENTI_RPM)
        self.front_end.add_to(builder, self.lines)
        builder.add("inputs", self.scaling, "lines", "floor", CENTI_RPM)
        return builder
