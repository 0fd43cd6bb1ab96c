"""What is wrong with a machine, from its recordings alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ballpass.codegen.graph.model import Model
from ballpass.codegen.monitor.options import DEFAULT_MACHINE_CLASS, AlarmOptions
from ballpass.trainer.analysis.condition import Condition, assess
from ballpass.trainer.analysis.detector import Detector, fit_detector
from ballpass.trainer.analysis.history import History
from ballpass.trainer.analysis.reading import Reading, read_machine
from ballpass.trainer.analysis.replaying import Replay, replay
from ballpass.trainer.analysis.summary import cautions, headline, sentences
from ballpass.trainer.data.machines import MachineOptions
from ballpass.trainer.data.windows import Data
from ballpass.trainer.notices import held_notices, release
from ballpass.trainer.progress import Progress, no_progress
from ballpass.trainer.recordings import ReadOptions, Recording, common_unit


@dataclass(frozen=True, eq=False)
class Analysis:
    reading: Reading
    detector: Detector
    machine: MachineOptions
    machine_class: str | None  # as it was given
    condition: Condition  # of the recording that gives the verdict
    details: Mapping[str, Condition]  # that one, and a history's first finding and last recording, by role
    history: History | None  # where there are several recordings

    @property
    def verdict(self) -> str:
        return self.condition.clearest.verdict

    @property
    def headline(self) -> str:
        return " ".join([headline(self.condition), *self._history_cautions])

    @property
    def has_cautions(self) -> bool:
        return any([*cautions(self.condition), *self._history_cautions])

    @property
    def _history_cautions(self) -> list[str]:
        return self.history.cautions if self.history else []

    @property
    def sentences(self) -> list[str]:
        trend = self.history.sentences if self.history else []
        return [*self.reading.omissions, *trend, *sentences(self.condition, self.machine_class)]

    @property
    def firmware_advice(self) -> str:
        assert self.detector.model.graph.machine
        advice = "These commands turn this detector into firmware"
        if self.history:
            advice += " with a monitor (for levels in g and mm/s, add your sensor's --sensitivity)"
        if self.machine.bearings and not self.detector.model.graph.machine.bearings:
            return f"{advice}, whose detector_run_on() is given the bearings and the speed:"
        return f"{advice}:"

    @property
    def firmware_commands(self) -> list[str]:
        """They build the very detector that gave this analysis, and for a history the monitor too."""
        monitor = f" --sensor custom --machine-class {self.machine_class or DEFAULT_MACHINE_CLASS}"
        return [
            self.detector.train_command("detector.onnx"),
            f"ballpass generate detector.onnx --out firmware{monitor if self.history else ''}",
        ]

    def as_dict(self) -> dict[str, Any]:
        result = {
            **self.condition.as_dict(),
            "headline": self.headline,
            "summary": self.sentences,
            "machine_class": self.machine_class or DEFAULT_MACHINE_CLASS,
            "limitations": self.detector.model.facts["limitations"],
            "firmware_commands": self.firmware_commands,
        }
        return {**result, **self.history.as_dict()} if self.history else result


def analyse(
    data: Data,
    options: ReadOptions | None = None,
    machine: MachineOptions | None = None,
    *,
    axes: Sequence[str] = (),
    machine_class: str | None = None,
    progress: Progress = no_progress,
) -> Analysis:
    """Several recordings are one machine's history, ordered by their `hours` or dates, or else as listed.

    With no channel in the options or the manifest, and no `axes`, it reads every accelerometer channel.
    """
    notices: Iterable[Any] = ()
    try:
        with held_notices() as notices:
            reading = read_machine(data, options or ReadOptions(), axes)
            return _analyse(reading, machine or MachineOptions(), machine_class, progress)
    finally:
        release(dict.fromkeys(notices))  # each axis gives the same ones


def _analyse(
    reading: Reading, machine: MachineOptions, machine_class: str | None, progress: Progress
) -> Analysis:
    axes = reading.axes
    detector = fit_detector([recording for axis in axes for recording in axis], machine)
    model, alarms = detector.model, AlarmOptions(machine_class or DEFAULT_MACHINE_CLASS)
    if len(axes[0]) == 1:
        condition = assess([(model, axis[0]) for axis in axes], machine, alarms)
        return Analysis(reading, detector, machine, machine_class, condition, {"": condition}, None)

    def replay_axis(number: int, axis: list[Recording]) -> Replay:
        zoned = alarms if common_unit(axis) == "g" else AlarmOptions()
        with held_notices():  # the summary says what is missing without a unit
            return replay(
                model, axis, None, zoned, lambda share: progress((number + share) / len(axes)), machine
            )

    replays = [replay_axis(number, axis) for number, axis in enumerate(axes)]
    history = History(axes, replays, reading.is_timed)
    conditions = {
        at: assess(
            [
                (_with_baseline(model, one.recordings[at].baseline_depths), axis[at])
                for axis, one in zip(axes, replays, strict=True)
            ],
            machine,
            alarms,
            is_in_history=True,
        )
        for at in history.roles
    }
    details = {role: conditions[at] for at, role in history.roles.items()}
    return Analysis(reading, detector, machine, machine_class, conditions[history.deciding], details, history)


def _with_baseline(model: Model, depths: tuple[int, ...]) -> Model:
    assert model.graph.machine
    return replace(model, graph=replace(model.graph, machine=replace(model.graph.machine, baseline=depths)))
