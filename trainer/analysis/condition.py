"""A machine's condition in one recording, from all of its axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ballpass.codegen.graph.labels import is_healthy
from ballpass.codegen.graph.model import Model
from ballpass.codegen.monitor.design import Design
from ballpass.codegen.monitor.integers import NONE
from ballpass.codegen.monitor.options import ZONES, AlarmOptions
from ballpass.trainer.analysis.replaying import hours_of
from ballpass.trainer.data.labels import ABNORMAL
from ballpass.trainer.data.machines import MachineOptions, centi_rpm
from ballpass.trainer.recordings import Recording
from ballpass.trainer.scoring.levels import Levels, least_rpm, measure_levels
from ballpass.trainer.scoring.prediction import Prediction, predict
from ballpass.trainer.scoring.verdict import UNDIAGNOSED, is_fault

LONE_WINDOW_DB = 20  # a healthy bearing's own lines come near this now and then
_CONTRADICTED_DB = 24  # the same, for a window whose neighbours are normal


@dataclass(frozen=True, eq=False)
class Axis:
    prediction: Prediction
    rpm: float | None  # its own, or else the one that another axis found
    levels: Levels
    zone: str | None
    imbalance: bool

    @property
    def name(self) -> str:
        return self.prediction.recording.channel

    @property
    def verdict(self) -> str:
        return self.prediction.verdict

    @property
    def agreeing(self) -> tuple[int, int]:
        """How many windows gave the verdict, and how many could be diagnosed."""
        counts = self.prediction.counts
        return counts[self.verdict], sum(
            count for answer, count in counts.items() if answer not in UNDIAGNOSED
        )

    @property
    def highest_line_db(self) -> float:
        return max((line.above_floor_db for line in self.prediction.evidence), default=0)

    def as_dict(self) -> dict[str, Any]:
        found = {"channel": self.name, "verdict": self.verdict, **vars(self.prediction.findings)}
        return {**found, **vars(self.levels), "zone": self.zone, "imbalance": self.imbalance}


@dataclass(frozen=True, eq=False)
class Condition:
    """As in the monitor, a fault on any axis counts, and the highest velocity decides the zone."""

    axes: Sequence[Axis]
    is_in_history: bool = False  # where the monitor has weighed it with the recordings before it

    @property
    def stray(self) -> Axis | None:
        """An axis whose fault is one faint window that the others outvote, which would alarm no monitor."""
        answers = [answer for axis in self.axes for answer in axis.prediction.answers]
        is_outvoted = sum(map(is_fault, answers)) == 1 and sum(map(is_healthy, answers)) > 1
        if self.is_in_history or not is_outvoted or not any(is_healthy(axis.verdict) for axis in self.axes):
            return None
        axis = next(axis for axis in self.axes if any(map(is_fault, axis.prediction.answers)))
        faint_db = LONE_WINDOW_DB if axis.agreeing == (1, 1) else _CONTRADICTED_DB
        return axis if is_fault(axis.verdict) and axis.highest_line_db < faint_db else None

    @property
    def clearest(self) -> Axis:
        def rank(axis: Axis) -> tuple[float, ...]:
            faulty, (agreeing, _) = is_fault(axis.verdict), axis.agreeing
            kind = faulty, faulty and axis.verdict != ABNORMAL, axis.verdict not in UNDIAGNOSED
            return *kind, bool(axis.prediction.findings.rpm), agreeing, axis.highest_line_db

        stray = self.stray
        return max((axis for axis in self.axes if axis is not stray), key=rank)

    @property
    def roughest(self) -> Axis:
        return max(
            self.axes, key=lambda axis: (axis.levels.velocity_rms_mm_s or 0, axis.verdict != "sensor_fault")
        )

    @property
    def file(self) -> str:
        return self.axes[0].prediction.recording.file

    @property
    def hours(self) -> float | None:
        return hours_of(self.axes[0].prediction.recording)

    def as_dict(self) -> dict[str, Any]:
        roughest = self.roughest
        return {
            "file": self.file,
            "channel": self.clearest.name,
            **self.clearest.prediction.as_dict(),
            **vars(roughest.levels),
            "zone": roughest.zone,
            "imbalance": roughest.imbalance,
            "axes": [axis.as_dict() for axis in self.axes],
        }


def assess(
    axes: Sequence[tuple[Model, Recording]],
    machine: MachineOptions,
    alarms: AlarmOptions,
    is_in_history: bool = False,
) -> Condition:
    """Each axis has a model of its own, since each has its own baseline."""
    predictions = [predict(model, recording, machine=machine) for model, recording in axes]
    found = next(filter(None, (one.findings.rpm for one in predictions)), None)
    return Condition(
        [_axis(one, one.findings.rpm or found or one.recording.rpm, alarms) for one in predictions],
        is_in_history,
    )


def _axis(prediction: Prediction, rpm: float | None, alarms: AlarmOptions) -> Axis:
    """The levels of a flat or clipped signal are not the machine's, and a standstill has no zone."""
    levels = Levels() if prediction.verdict == "sensor_fault" else measure_levels(prediction.recording, rpm)
    if levels.velocity_rms_mm_s is None:
        return Axis(prediction, rpm, levels, None, False)
    settings = Design.for_model(prediction.model).settings(alarms, counts_per_g=1)
    overall, once = round(1000 * levels.velocity_rms_mm_s), round(1000 * (levels.shaft_1x_mm_s or 0))
    zone = settings.zone_of(overall, centi_rpm(least_rpm(prediction.recording, rpm) or 0))
    name = None if zone == NONE or (prediction.seems_stopped and ZONES[zone] == "A") else ZONES[zone]
    return Axis(prediction, rpm, levels, name, settings.is_imbalance(overall, once))
